"""ROOT, LHE and HepMC files as other programs write them."""

from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

from clustergym.core.errors import InputError
from clustergym.jets import read_events, stream_events

FILES = Path(__file__).parents[2] / "cases/files"
PT = ak.Array([[30.0, 40], [10]])


def collection(prefix, pt="pt", scale=1, **others):
    return {prefix + name: v for name, v in ({pt: scale * PT, "eta": 0 * PT, "phi": 0 * PT} | others).items()}


@pytest.fixture
def read(tmp_path):
    def read(branches, tree="Events", kind="mktree", **options):
        with uproot.recreate(tmp_path / "events.root") as file:
            getattr(file, kind)(tree, branches)
        return read_events(tmp_path / "events.root", **options)

    return read


@pytest.mark.parametrize("kind", ["mktree", "mkrntuple"])
def test_nanoaod_keeps_its_numbers(read, kind):
    about = {"run": [3, 3], "event": np.array([2**63 + 1, 5], np.uint64), "genWeight": [0.5, -1]}
    events = read(collection("PFCands_") | {name: np.array(v) for name, v in about.items()}, kind=kind)
    assert events.momenta[:, 0].tolist() == [30, 40, 10]
    assert [events.per_event[name].tolist() for name in ("run", "event", "weight")] == list(
        map(list, about.values())
    )


def test_an_rntuple_of_several_records_streams(read, tmp_path):
    records = {"PFCands": ak.zip(collection("")), "Jet": ak.zip(collection("", scale=2))}
    assert read(records, kind="mkrntuple", collection="Jet").momenta[:, 0].tolist() == [60, 80, 20]
    assert [batch[0][0, 0] for batch in stream_events(tmp_path / "events.root", 1)] == [30, 10]


@pytest.mark.parametrize("others", [{}, collection("FatJet_")])
def test_fat_jet_constituents_are_read_only_when_asked_for(read, others):
    with pytest.raises(InputError, match=r"constituents of fat jets.*--collection"):
        read(collection("PFCand_") | others)
    assert read(collection("PFCand_") | others, collection="PFCand").counts.tolist() == [2, 1]


def test_delphes_towers_have_no_truth_but_tracks_do(read):
    flags = ak.Array([[0, 1], [1]])
    branches = {"Event.Number": ak.Array([[11], [12]]), "Event.Weight": ak.Array([[2.0], [3]])}
    branches = {"Event": np.ones(2, int)} | branches  # Delphes's parent branch reads as a count
    for name in "Tower.", "EFlowPhoton.", "EFlowNeutralHadron.":
        branches |= collection(name, "ET", IsPU=0 * flags)
    branches |= collection("Track.", IsPU=flags) | collection("EFlowTrack.", IsPU=flags)
    for name in "towers", "eflow":
        assert "collision" not in read(branches, "Delphes", collection=name).per_particle
    tracks = read(branches, "Delphes", collection="tracks")
    assert tracks.per_particle["collision"].tolist() == [0, 1, 1]
    np.testing.assert_equal(tracks.per_event, {"event": [11, 12], "weight": [2, 3]})


def test_only_a_generators_status_selects(read):
    status = ak.Array([[2, 1], [1]])
    edm4hep = {f"MC.momentum.{axis}": PT * (axis == "x") for axis in "xyz"} | {"MC.generatorStatus": status}
    for branches in collection("GenPart_", status=status), edm4hep:
        assert read(branches).momenta[:, 0].tolist() == [40, 10]
    assert read(collection("GenVisTau_", status=status)).counts.tolist() == [2, 1]  # a decay mode


def test_mev_is_known_for_atlas_and_asked_about_elsewhere(read):
    assert read(collection("JetsAuxDyn.", scale=1000)).momenta[:, 0].tolist() == [30, 40, 10]
    with pytest.raises(InputError, match=r"unit= \(--unit\)"):
        read(collection("jet_", scale=1000))
    assert read(collection("jet_", scale=1000), unit="MeV").momenta[:, 0].tolist() == [30, 40, 10]
    assert read(collection("jet_", scale=1000), unit="GeV").momenta[0, 0] == 30_000


def test_a_flat_tree_with_no_key_may_have_an_event_an_entry(read):
    branches = {name: ak.flatten(values) for name, values in collection("").items()}
    with pytest.raises(InputError, match="to entry if each is an event"):
        read(branches)
    assert read(branches, event_column="entry").counts.tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: "<!-- <header> -->\n" + text,
        lambda text: text.replace("<event>\n", "<event> ").replace("\n</event>", "</event>"),
        lambda text: text.replace("<event>\n", "<event a='1'><!-- </event>\n<event> -->\n"),
        lambda text: text.replace("<init>", "<header><!-- no end\n<event></header><init>"),
        lambda text: text.replace("</init>\n", "</init><!--<event>--><header/>"),
    ],
)
def test_lhe_tags_and_comments_anywhere(tmp_path, edit):
    (tmp_path / "events.lhe").write_text(edit((FILES / "sameline.lhe").read_text()))
    events = read_events(tmp_path / "events.lhe")
    assert (events.counts.tolist(), events.per_event["weight"].tolist()) == ([2, 2, 2], [1, 2, 3])


def test_an_lhe_comment_with_no_end_is_a_cut(tmp_path):
    (tmp_path / "events.lhe").write_text((FILES / "comment.lhe").read_text().replace("-->", ""))
    with pytest.raises(InputError, match="comment that starts on line 11 has no end"):
        read_events(tmp_path / "events.lhe")


def test_hepmc_weight_names_are_no_weights_of_an_event_that_has_none(tmp_path):
    lines = (FILES / "rerun_num1.hepmc3").read_text().splitlines(keepends=True)
    (tmp_path / "events.hepmc").write_text("".join(line for line in lines if not line.startswith("W 2.5")))
    assert read_events(tmp_path / "events.hepmc").per_event["weight"].tolist() == [1, 1]


@pytest.mark.parametrize("size", [1, 2, 3])
def test_skipped_events_keep_the_others_places_in_any_batches(size):
    batches = list(stream_events(FILES / "one_bad_gluon.lhe", size, skip_bad_events=True))
    assert [entry for batch in batches for entry in batch.entries] == [0, 2]
    assert sum(batch.skipped for batch in batches) == 1
