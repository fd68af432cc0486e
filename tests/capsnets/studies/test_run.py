import json

import numpy as np
import pandas as pd
import pytest

from clustergym.capsnets.studies import run as studies
from clustergym.capsnets.studies.catalogue import STUDIES
from clustergym.capsnets.studies.run import Setup, run_study, verdict
from tests.capsnets.toys import drawn_plots, toy_dijets, toy_tth

WIDTHS = {"zprime": 0.25, "qcd": 0.04, "tt": 0.15, "tth": 0.25, "ttbb": 0.04}


@pytest.fixture
def toy_generator(monkeypatch):
    def simulate(process, count, **_):
        return (toy_tth if process in ("tth", "ttbb") else toy_dijets)(process, WIDTHS[process], count)

    monkeypatch.setattr(studies, "simulate", simulate)


@pytest.mark.parametrize("name", STUDIES)
def test_every_study_runs(name, toy_generator, tmp_path):
    summary = run_study(name, Setup(tmp_path, "small", events=10, device="cpu"))
    study = STUDIES[name]
    rows = {(row["tagger"], row["background"]): row for row in summary["results"]}
    assert set(rows) == {(entry.name, other) for entry in study.entries for other in study.processes[1:]}
    for claim in summary["claims"]:
        first, second = (rows[claim[side], claim["background"]] for side in ("first", "second"))
        assert claim["difference"] == pytest.approx(first["auc"]["value"] - second["auc"]["value"])
        by_signal = first["auc_of_signal_capsule"] - second["auc_of_signal_capsule"]
        assert claim["by_signal_capsule"]["difference"] == pytest.approx(by_signal)
    assert json.loads((tmp_path / f"{name}.json").read_text()) == summary
    assert drawn_plots(tmp_path) == {"inside": 5, "tth": 3}.get(name, 2)
    for entry, points in summary.get("curves", {}).items():
        assert [own["events"] for own in points] == [6, 12]
        assert points[-1]["value"] == pytest.approx(rows[entry, "ttbb"]["auc"]["value"])


def test_a_part_of_a_study_keeps_the_claims_that_it_can_judge():
    part = STUDIES["continuum"].only(["adaboost", "pooling"])
    assert [entry.name for entry in part.entries] == ["pooling", "AdaBoost"]
    assert [(claim.first, claim.second) for claim in part.claims] == [("pooling", "AdaBoost")]


def test_merging_backgrounds_trains_on_no_test_event(toy_generator, tmp_path):
    study, setup = STUDIES["mixed"], Setup(tmp_path)
    merged, full = (
        studies._merged(study, 42, setup),
        studies._simulated(dict.fromkeys(study.processes, 42), setup),
    )
    assert merged.class_sizes() == {"zprime": 63, "background": 60}
    seen = merged.jets[np.concatenate([merged.part("train"), merged.part("validation")]), 0, 0]
    assert not np.isin(full.jets[full.part("test"), 0, 0], seen).any()


@pytest.mark.filterwarnings("ignore:serializing objects")
def test_top_jets_reads_the_public_layout(toy, tmp_path):
    jets = toy[::-5].towers()
    names = [f"{axis}_{index}" for index in range(6) for axis in ("PX", "PY", "PZ", "E")]
    table = pd.DataFrame([event[:6].ravel() for event in jets], columns=names)
    table.assign(is_signal_new=1 - toy.labels[::-5]).to_hdf(tmp_path / "top.h5", key="table")
    summary = run_study("top-jets", Setup(tmp_path, "small", seeds=2, file=tmp_path / "top.h5", device="cpu"))
    assert list(summary["events"].items()) == [("top", 15), ("qcd", 15)]
    assert len(summary["results"][0]["auc_of_seeds"]) == 2
    for row in summary["results"]:
        assert row["auc"]["value"] == pytest.approx(np.mean(row["auc_of_seeds"]))


@pytest.mark.parametrize(
    ("relation", "difference", "error", "expected"),
    [
        ("above", 0.03, 0.01, "confirmed"),
        ("above", 0.01, 0.01, "undecided"),
        ("above", -0.03, 0.01, "refuted"),
        ("level", -0.002, 0.001, "confirmed"),
        ("level", 0.0, 0.01, "undecided"),
        ("level", -0.02, 0.001, "refuted"),
    ],
)
def test_verdicts(relation, difference, error, expected):
    assert verdict(relation, difference, error) == expected
