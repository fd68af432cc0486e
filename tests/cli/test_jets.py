import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import uproot
from matplotlib.image import imread
from typer.testing import CliRunner

from clustergym import tag_jets
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.jets import (
    Events,
    active_areas,
    cluster_jets,
    draw_event,
    overlay,
    sample_events,
    subtract_pileup,
    write_events,
)

FILES = Path(__file__).parents[1] / "cases/files"


def run(*arguments):
    return CliRunner().invoke(app, ["jets", *map(str, arguments)], catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def events():
    """More than one batch of them."""
    return sample_events("qcd", "minbias")[::-1]


@pytest.fixture(scope="module")
def file(tmp_path_factory, events):
    path = tmp_path_factory.mktemp("cli") / "events.parquet"
    write_events(events, path)
    return path


def read_root(path):
    with uproot.open(path) as file:
        assert file["jets"].classname == "TTree"
        return pd.DataFrame(file["jets"].arrays(library="np"))


@pytest.mark.parametrize(
    ("name", "read"), [("jets.csv", pd.read_csv), ("jets.parquet", pd.read_parquet), ("jets.root", read_root)]
)
def test_the_table_holds_every_jet(tmp_path, file, events, name, read):
    summary = json.loads(
        run(file, "-a", "kt", "-R", 0.7, "--min-pt", 20, "-o", tmp_path / name, "--constituents", "--json")
    )
    table, jets = read(tmp_path / name), cluster_jets(events, "kt", 0.7, min_pt=20)
    assert (summary["events"], summary["jets"]) == (len(events), len(jets.momenta))
    assert table[["px", "py", "pz", "E"]].to_numpy() == pytest.approx(jets.momenta, rel=1e-12)
    assert np.array_equal(np.bincount(table["event"]), jets.counts)
    last = table.iloc[-1]
    members = json.loads(last["constituents"]) if name.endswith("csv") else last["constituents"].tolist()
    assert members == jets[-1].constituents[last["jet"]].tolist()


def test_printed_tables(tmp_path):
    (tmp_path / "two.csv").write_text("pt;eta;phi\n30,5;0;1\n10;0;1\n7;2;3\n")
    header, *rows = run(tmp_path / "two.csv").splitlines()
    assert header.split()[:3] == ["event", "jet", "pt"]
    assert [row.split()[2] for row in rows] == ["40.500", "7.000"]
    table = json.loads(run(tmp_path / "two.csv", "--json", "--constituents"))["table"]
    assert [jet["constituents"] for jet in table] == [[0, 1], [2]]


def test_drawing(tmp_path, file, events):
    run(file, "--draw", tmp_path / "event.png", "--event", len(events) - 1)
    inside_axes = imread(tmp_path / "event.png")[:, :600, :3]  # without the legend
    assert np.count_nonzero(np.ptp(inside_axes, axis=2) > 0.2) > 300  # empty axes have no colour
    jets = cluster_jets(events[-1], min_pt=20)
    rest, hardest, *_ = draw_event(events[-1], jets).axes[0].collections
    assert len(rest.get_offsets()) == np.count_nonzero(jets.labels < 0)
    assert np.abs(hardest.get_offsets()[:, 0] - jets.rapidity[0]).max() < 0.45


def test_a_failure_keeps_the_old_table_and_the_input(tmp_path, file):
    (tmp_path / "cut.dat").write_text("9 0 0 9\n#END\n" * 600 + "9 0")
    (tmp_path / "jets.csv").write_text("old")
    with pytest.raises(InputError, match="line 1201: pz is missing"):
        run(tmp_path / "cut.dat", "-o", tmp_path / "jets.csv")
    assert (tmp_path / "jets.csv").read_text() == "old"
    with pytest.raises(InputError, match="is an input"):
        run(file, "-o", file)
    with pytest.raises(InputError, match="no event 5 to draw"):
        run(file, "--limit", 2, "--draw", tmp_path / "event.png", "--event", 5)


def table_of(*arguments):
    return pd.DataFrame(json.loads(run(*arguments, "--json"))["table"])


def test_tables_carry_the_files_own_numbers_and_weights(tmp_path):
    frame = pd.read_csv(FILES / "event_numbers.csv").assign(run=7, weight=[0.5, -1, 2])
    frame.to_parquet(tmp_path / "flat.parquet")
    write_events(frame, tmp_path / "ours.npz")
    run(tmp_path / "ours.npz", "-o", tmp_path / "jets.root")
    assert read_root(tmp_path / "jets.root")[["run", "weight"]].to_numpy().tolist() == [
        [7, 0.5],
        [7, -1],
        [7, 2],
    ]
    for name in "flat.parquet", "ours.npz":
        run(tmp_path / name, "-o", tmp_path / "jets.csv")
        table = pd.read_csv(tmp_path / "jets.csv")[["event", "entry", "run", "weight"]]
        assert table.to_numpy().tolist() == [[1, 0, 7, 0.5], [2, 1, 7, -1], [3, 2, 7, 2]]
    assert run(tmp_path / "ours.npz").splitlines()[2].split()[6:] == ["7", "-1", "1"]
    table = table_of(FILES / "rerun_names.hepmc3")
    assert (table["event"].tolist(), set(table["weight"])) == ([-1, -1, 0, 0], {2.5})


def test_several_files_make_one_table(tmp_path):
    frame = pd.read_csv(FILES / "event_numbers.csv")
    frame.assign(run=7, weight=[0.5, -1, 2]).to_parquet(tmp_path / "weighted.parquet")
    for name, read in ("jets.parquet", pd.read_parquet), ("jets.root", read_root):
        run(FILES / "event_numbers.csv", tmp_path / "weighted.parquet", "--limit", 5, "-o", tmp_path / name)
        table = read(tmp_path / name)[["file", "entry", "event", "run", "weight"]].to_numpy().tolist()
        assert table == [
            [0, 0, 1, 0, 1],
            [0, 1, 2, 0, 1],
            [0, 2, 3, 0, 1],
            [1, 0, 1, 7, 0.5],
            [1, 1, 2, 7, -1],
        ]


def test_a_root_table_may_be_empty(tmp_path):
    run(FILES / "event_numbers.csv", "--min-pt", 1e6, "--constituents", "-o", tmp_path / "jets.root")
    table = read_root(tmp_path / "jets.root")
    assert (len(table), "constituents" in table) == (0, True)


def test_durham_with_winner_take_all(file, events):
    table = table_of(file, "--limit", 9, "-a", "durham", "--up-to", 3, "--recombination", "wta")
    jets = cluster_jets(events[:9], "durham", up_to=3, recombination="winner-take-all")
    assert (table["E"].tolist(), table["eta"].tolist()) == (jets.momenta[:, 3].tolist(), jets.eta.tolist())


def test_areas_and_subtraction(tmp_path):
    piled = overlay(sample_events("qcd")[:2], sample_events("minbias"), 20, seed=0).visible()
    write_events(piled, path := tmp_path / "piled.parquet")
    jets = cluster_jets(piled, min_pt=20)
    assert table_of(path, "--min-pt", 20, "--areas")["area"].tolist() == active_areas(jets).area.tolist()
    for rho in None, 30:
        table = table_of(path, "--min-pt", 20, "--subtract", *(["--rho", rho] if rho else []))
        subtracted = subtract_pileup(jets, rho, min_pt=20)
        assert table["pt"].tolist() == subtracted.pt.tolist()
        assert table["original_pt"].tolist() == subtracted.original.pt.tolist()
    with pytest.raises(InputError, match="--ghost-area is for"):
        run(path, "--ghost-area", 0.1)


def test_neutrinos_are_left_out_and_the_others_keep_their_indices(tmp_path):
    rows = [[0, 50, 0, 50], [30, 0, 0, 30], [10, 1, 0, 10.1]]
    write_events(Events(rows, [0, 3], {"pdg_id": [-14, 211, 22]}), path := tmp_path / "event.parquet")
    for flags in [], ["--visible"]:
        assert table_of(path, "--constituents", *flags)["constituents"].tolist() == [[1, 2]]
    assert table_of(path, "--constituents", "--keep-neutrinos")["constituents"].tolist() == [[0], [1, 2]]


@pytest.mark.parametrize(
    "arguments", [[FILES / "one_bad_gluon.lhe"], [FILES / "one_small_event.csv", "-a", "kt", "--n-jets", 2]]
)
def test_bad_events_are_named_or_skipped_and_counted(tmp_path, arguments):
    with pytest.raises(InputError, match=r"event 1: .*--skip-bad-events"):
        run(*arguments)
    summary = json.loads(run(*arguments, "--skip-bad-events", "--json"))
    assert (summary["events"], summary["skipped"]) == (2, 1)
    assert [jet.get("entry", jet["event"]) for jet in summary["table"]] == [0, 0, 2, 2]
    assert "1 skipped" in run(*arguments, "--skip-bad-events", "-o", tmp_path / "jets.csv")


def test_the_advice_on_the_event_column_works(tmp_path):
    pd.read_csv(FILES / "evcol_jet_id.csv").to_parquet(path := tmp_path / "flat.parquet")
    with pytest.raises(InputError, match="--event-column"):
        run(path)
    assert table_of(path, "--event-column", "jet_id")["event"].tolist() == [1, 2, 2]


@pytest.mark.parametrize(
    ("outputs", "message"),
    [
        (["-o", "x.csv.gz"], "ends in .csv, .parquet or .root"),
        (["-o", "x.png", "--draw", "./x.png"], "its own file"),
        (["-o", "x.csv", "--draw", "x.txt"], "cannot write a figure to x.txt"),
    ],
)
def test_bad_outputs_are_refused_before_reading(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    Path("empty.dat").touch()
    with pytest.raises(InputError, match=message):
        run("empty.dat", *outputs)
    assert [path.name for path in tmp_path.iterdir()] == ["empty.dat"]


def test_tag_scores_large_jets_and_marks_those_outside_its_range(tmp_path):
    events = sample_events("boosted-top")[:10]
    write_events(events, path := tmp_path / "tops.parquet")
    table = pd.DataFrame(json.loads(run(path, "--tag", "top", "--json"))["table"])
    expected = tag_jets(cluster_jets(events, "antikt", 0.8, min_pt=350), outside="ignore")
    np.testing.assert_allclose(table.score, expected, atol=1e-6)
    softer = json.loads(run(path, "--tag", "top", "--decorrelate", "--min-pt", 20, "--json"))
    table = pd.DataFrame(softer["table"])
    assert softer["outside"]["pT below 350 GeV"] == (table.pt < 350).sum() > 0
    assert (
        not table.in_range[table.pt < 350].any() and table.in_range.any() and table.score.between(0, 1).all()
    )
    with pytest.raises(InputError, match="--decorrelate is for"):
        run(path, "--decorrelate")
