"""`tag_jets` and the shipped top tagger."""

import subprocess
import sys
import warnings

import awkward as ak
import dask_awkward as dak
import numpy as np
import onnxruntime
import pytest
from sklearn.metrics import roc_auc_score

from clustergym import InputError, tag_jets
from clustergym.capsnets import Schedule, draw, load_tagger, select, train
from clustergym.capsnets.simulation.top_jets import leading_jets
from clustergym.capsnets.tagging.stored import SHIPPED
from clustergym.jets import cluster_jets, concatenate, sample_events
from tests.capsnets.toys import massless


@pytest.fixture(scope="module")
def jets():
    return concatenate(
        [leading_jets(sample_events(name), label) for name, label in (("boosted-top", "top"), ("qcd", "qcd"))]
    )


@pytest.fixture(scope="module")
def sample(jets):
    return select(jets, "constituents")[0].relabelled(
        np.where(jets.per_event["label"] == "qcd", "qcd", "top").tolist()
    )


def test_it_is_small_and_tells_tops_from_qcd(jets, sample):
    assert SHIPPED["top"].stat().st_size < 1_000_000
    assert roc_auc_score(sample.labels == 0, tag_jets(jets, "top", outside="ignore")) > 0.97


def test_it_tags_the_public_top_jets(shared):
    stored = np.load(shared / "data/events/top_tagging/jets.npz")
    with warnings.catch_warnings(action="error"):
        assert roc_auc_score(stored["is_top"], tag_jets(stored["momenta"], "top")) >= 0.983


def test_numpy_torch_and_onnx_agree(jets, sample, tmp_path):
    tagger, scores = load_tagger("top", "cpu"), tag_jets(jets, outside="ignore", n_jobs=2)
    np.testing.assert_allclose(tagger.scores(sample), scores, atol=1e-5)
    ranks = tag_jets(jets, decorrelate=True, outside="ignore")
    np.testing.assert_allclose(tagger.scores(sample, decorrelate=True), ranks, atol=1e-3)
    tagger.export_onnx(tmp_path / "top.onnx")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(tmp_path / "top.onnx", options)
    for count in 1, 9:
        found = session.run(["score"], {"images": draw(sample[:count], "jet-graph")})[0]
        np.testing.assert_allclose(found, scores[:count], atol=1e-5)


def test_every_form_of_jets_gives_the_same_scores():
    events = sample_events("boosted-top")[:6]
    found = cluster_jets(events, "antikt", 0.8, min_pt=400)
    expected = tag_jets(found, outside="ignore")
    particles = ak.unflatten(
        ak.zip(dict(zip(("px", "py", "pz", "E"), events.momenta.T, strict=True))), events.counts
    )
    nested = found.to_awkward(particles)
    for array in nested, dak.from_awkward(nested, 2):
        scores = tag_jets(array, outside="ignore")
        scores = scores.compute() if isinstance(scores, dak.Array) else scores
        assert ak.num(scores).tolist() == found.counts.tolist()
        np.testing.assert_allclose(ak.flatten(scores), expected, atol=1e-5)
    first = events[0][found[0].constituents[0]]
    np.testing.assert_allclose(tag_jets(found[0], outside="ignore"), expected[: found.counts[0]], atol=1e-5)
    np.testing.assert_allclose(tag_jets(1000 * first, unit="MeV", outside="ignore"), expected[:1], atol=1e-4)
    assert np.isnan(tag_jets([first, np.zeros((2, 4))], outside="ignore")).tolist() == [False, True]
    assert tag_jets(cluster_jets(events, min_pt=1e5)).shape == (0,)


@pytest.mark.parametrize(
    ("pt", "eta", "spread", "count", "words"),
    [
        (200, 0, 0.6, 20, "pT below"),
        (600_000, 0, 0.6, 20, "pT above"),
        (600, 3.2, 0.6, 20, r"\|eta\| above"),
        (600, 0, 0.6, 400, "more than .* constituents"),
        (800, 0, 1.4, 20, "from the axis"),
    ],
)
def test_it_says_which_jets_it_was_not_trained_on(pt, eta, spread, count, words):
    usual = massless(30, np.linspace(-0.6, 0.6, 20), 0)
    both = [usual, massless(pt / count, eta, np.linspace(-spread, spread, count))]
    with pytest.warns(UserWarning, match=f"of 2 jets.* 1 with .*{words}"):
        tag_jets(both)
    assert np.isnan(tag_jets(both, outside="nan")).tolist() == [False, True]


def test_it_notices_another_radius():
    found = cluster_jets(sample_events("boosted-top")[:30], "antikt", 0.4, min_pt=400)
    bare = [found.events[event][own] for event, jets in enumerate(found) for own in jets.constituents]
    with pytest.warns(UserWarning, match="a smaller radius"):
        tag_jets(bare)
    for radius in 0.4, 1.0:
        with pytest.warns(UserWarning, match=f"the radius {radius}"):
            tag_jets(cluster_jets(found.events[0], "antikt", radius, min_pt=100))


def test_fine_tuning_starts_from_the_tagger_and_follows_the_new_labels(jets, sample, toy, tmp_path):
    start, path = load_tagger("top", "cpu"), tmp_path / "mine.tagger"
    tuned, _ = train(sample.with_signal("qcd"), None, Schedule(1), start=start, checkpoint=path, device="cpu")
    scores = tag_jets(jets, path, outside="ignore")
    assert tuned.classes == ("top", "qcd") and tuned.checksum() != start.checksum()
    assert np.corrcoef(scores, start.scores(sample))[0, 1] > 0.95
    narrow = toy.with_signal("narrow")  # which the top tagger ranks the wrong way
    other, _ = train(narrow, None, Schedule(12, patience=12), start=start, device="cpu")
    test = narrow[narrow.part("test")]
    before, after = (roc_auc_score(test.labels == 0, own.scores(test)) for own in (start, other))
    assert before < 0.5 and after > 0.9
    with pytest.raises(InputError, match="keeps its own model"):
        train(sample, "cnn", start=start)


def test_other_taggers_are_refused(jets, trained, tmp_path):
    trained.save(tmp_path / "images.tagger")
    for tagger, words in (
        ("higgs", "nor a shipped tagger: top"),
        (tmp_path / "images.tagger", "a pooling tagger"),
        (trained, "a name or a file"),
    ):
        with pytest.raises(InputError, match=words):
            tag_jets(jets, tagger)


def test_it_loads_no_torch():
    code = "import clustergym, sys; clustergym.tag_jets([[500.0, 0, 0, 500]]); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
