import json

import awkward as ak
import numpy as np
import pandas as pd
import pytest
import uproot
from typer.testing import CliRunner

from clustergym import InputError
from clustergym.cli import app
from clustergym.jets import as_events, cluster_jets, read_events, write_events

CANDIDATES = {
    "pt": [[10.0, 20.0, 30.0], [40.0]],
    "eta": [[0.0, 0.0, 0.0], [0.0]],
    "phi": [[0.0, 0.0, 0.0], [0.0]],
    "mass": [[0.0, 0.0, 0.0], [0.0]],
    "charge": [[1, -1, 0], [0]],
    "puppiWeight": [[1.0, 0.0, 0.5], [0.0]],
}


def root_file(path, tree, branches):
    with uproot.recreate(path) as file:
        file.mktree(tree, {name: ak.Array(values) for name, values in branches.items()})
    return path


@pytest.fixture
def nano(tmp_path):
    return root_file(tmp_path / "nano.root", "Events", {f"PFCands_{k}": v for k, v in CANDIDATES.items()})


def test_cms_candidates_give_tracks_and_weights_from_any_source(nano, tmp_path):
    frame = pd.DataFrame({name: np.concatenate(values) for name, values in CANDIDATES.items()})
    frame["event"] = [0, 0, 0, 1]
    frame.to_csv(tmp_path / "table.csv", index=False)
    for ending in "parquet", "npz":
        write_events(read_events(nano), tmp_path / f"own.{ending}")
    files = [tmp_path / name for name in ("table.csv", "own.parquet", "own.npz")]
    for source in nano, ak.zip(CANDIDATES), frame, read_events(nano), *files:
        assert as_events(source).per_particle["vertex"].tolist() == [1, -1, 0, 0]
        assert as_events(source).momenta[:, 0].tolist() == [10, 20, 30, 40]
        assert as_events(source, puppi=True).momenta[:, 0].tolist() == [10, 0, 15, 0]


def test_weights_are_not_applied_twice_or_where_there_are_none(nano):
    for source in read_events(nano, puppi=True), np.array([[1.0, 0, 0, 1]]):
        with pytest.raises(InputError, match=r"puppi= \(--puppi\) needs"):
            as_events(source, puppi=True)
    with pytest.raises(InputError, match="event 1: particle 0 has the PUPPI weight -1"):
        as_events(ak.zip(CANDIDATES | {"puppiWeight": [[1, 1, 1], [-1]]}), puppi=True)


def test_a_column_named_vertex_counts_only_if_it_holds_tracks():
    momenta = {name: CANDIDATES[name] for name in ("pt", "eta", "phi", "charge")}
    tracked = as_events(ak.zip(momenta | {"vertex": [[0, 1, -1], [1]]}))
    assert tracked.per_particle["vertex"].tolist() == [0, 1, -1, 1]
    for other in {}, {"vertex": [[0, 1, 5], [1]]}, {"vertex": ak.zip({"x": CANDIDATES["pt"]})}:
        assert "vertex" not in as_events(ak.zip(momenta | other)).per_particle


def test_delphes_tracks_go_by_the_reconstructed_vertex(tmp_path):
    names = {"PT": "pt", "Eta": "eta", "Phi": "phi"}
    kinds = "EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"
    branches = {f"{kind}.{field}": CANDIDATES[name] for kind in kinds for field, name in names.items()}
    branches |= {"EFlowTrack.Charge": [[1, -1, 1], [1]], "EFlowTrack.IsRecoPU": [[0, 1, 0], [1]]}
    events = read_events(root_file(tmp_path / "delphes.root", "Delphes", branches), collection="eflow")
    assert events.per_particle["vertex"].tolist() == [1, -1, 1, *[0] * 6, -1, 0, 0]


def test_the_summary_says_whether_the_weights_were_used(nano):
    def run(*flags):
        return CliRunner().invoke(app, ["jets", str(nano), *flags], catch_exceptions=False).output

    assert "without their PUPPI weights (--puppi" in run()
    assert "with their PUPPI weights" in run("--puppi")
    for flags, pts in ((), [60, 40]), (("--puppi",), [25]):
        summary = json.loads(run("--json", *flags))
        assert (summary["puppi"], [jet["pt"] for jet in summary["table"]]) == (bool(flags), pts)


def test_weighted_candidates_give_the_masses_that_cms_stored(shared):
    file = shared / "data/events/root/pfnano.root"
    stored, checked = uproot.open(file)["Events"].arrays(filter_name="FatJet_*"), 0
    for jets, own in zip(cluster_jets(file, "antikt", 0.8, min_pt=100, puppi=True), stored, strict=True):
        raw = 1 - own.FatJet_rawFactor
        for pt, mass in zip(raw * own.FatJet_pt, raw * own.FatJet_mass, strict=True):
            assert jets.mass[np.abs(jets.pt - pt).argmin()] == pytest.approx(mass, rel=0.01)
            checked += 1
    assert checked > 3
