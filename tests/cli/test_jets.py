import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.jets import cluster_jets, draw_event, sample_events, write_events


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


@pytest.mark.parametrize(("name", "read"), [("jets.csv", pd.read_csv), ("jets.parquet", pd.read_parquet)])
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
    assert imread(tmp_path / "event.png").std() > 0.05
    jets = cluster_jets(events[-1], min_pt=20)
    rest, hardest, *_ = draw_event(events[-1], jets).axes[0].collections
    assert len(rest.get_offsets()) == np.count_nonzero(jets.labels < 0)
    assert np.abs(hardest.get_offsets()[:, 0] - jets.rapidity[0]).max() < 0.45


def test_a_failure_keeps_the_old_table_and_the_input(tmp_path, file):
    (tmp_path / "cut.dat").write_text("9 0 0 9\n#END\n" * 600 + "9 0")
    (tmp_path / "jets.csv").write_text("old")
    with pytest.raises(InputError, match="line 1201 is cut short"):
        run(tmp_path / "cut.dat", "-o", tmp_path / "jets.csv")
    assert (tmp_path / "jets.csv").read_text() == "old"
    with pytest.raises(InputError, match="is an input"):
        run(file, "-o", file)
    with pytest.raises(InputError, match="no event 5 to draw"):
        run(file, "--limit", 2, "--draw", tmp_path / "event.png", "--event", 5)
