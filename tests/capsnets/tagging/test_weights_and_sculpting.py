from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, roc_auc_score

from clustergym.capsnets import Schedule, join, load_sample, load_tagger, measure, read_sample, train
from clustergym.capsnets.evaluation.trees import baseline_lengths
from clustergym.capsnets.tagging.decorrelation import Decorrelation
from clustergym.capsnets.tagging.metrics import window_change
from clustergym.core.errors import InputError
from clustergym.jets import concatenate, write_events
from tests.capsnets.toys import toy_dijets


@given(st.integers(0, 10**6))
def test_weighted_figures_equal_scikit_learns(seed):
    rng, labels = np.random.default_rng(seed), np.arange(30) % 2
    lengths, weights = rng.integers(5, size=(30, 2)) / 4, rng.exponential(1, 30) * 1e6**labels
    found = measure(lengths, labels, weights=weights)
    expected = roc_auc_score(labels == 0, lengths[:, 0] - lengths[:, 1], sample_weight=weights)
    balanced = weights / np.bincount(labels, weights)[labels]
    assert found["auc"]["value"] == pytest.approx(expected)
    assert found["accuracy"]["value"] == pytest.approx(
        accuracy_score(labels, lengths.argmax(1), sample_weight=balanced)
    )


def test_a_negative_weight_cancels_an_event():
    lengths, labels = np.random.default_rng(0).random((40, 2)), np.arange(40) % 2
    twice = np.r_[np.arange(40), 1, 2]
    found, expected = (
        measure(lengths[twice], labels[twice], weights=[1] * 40 + [-1, -1]),
        measure(np.delete(lengths, [1, 2], 0), np.delete(labels, [1, 2])),
    )
    for name in "auc", "accuracy", "rejection_50":
        assert found[name]["value"] == pytest.approx(expected[name]["value"])
    with pytest.raises(InputError, match="'background' add up to -20"):
        measure(lengths, labels, weights=1 - 2 * labels)


def test_weights_decide_what_is_learned():
    """Most of each class looks like the other class, but has no weight."""
    parts = [
        toy_dijets(name, width, count, count)
        for name, width, count in (("a", 0.25, 60), ("a", 0.04, 120), ("b", 0.04, 60), ("b", 0.25, 120))
    ]
    sample = replace(join(parts), weights=np.repeat([1e-9, 0, 50, 0], [60, 120, 60, 120]))
    test, tagger = (
        sample[sample.part("test")],
        train(sample, "deep-sets", Schedule(3, batch_size=16), device="cpu")[0],
    )
    for lengths in tagger.lengths(test), baseline_lengths("trees", sample):
        assert measure(lengths, test.labels, weights=test.weights)["auc"]["value"] > 0.9
        assert measure(lengths, test.labels)["auc"]["value"] < 0.5


def test_a_files_weights_and_efficiency_reach_the_stored_sample(tmp_path):
    events = toy_dijets("qcd", 0.1, 4).towers()
    events = concatenate([events, events.changed(events.momenta / 10)])
    events.per_event["weight"] = np.arange(1.0, 9)
    write_events(events, tmp_path / "events.parquet")
    read_sample(tmp_path / "events.parquet").save(tmp_path / "events.sample")
    sample = load_sample(tmp_path / "events.sample")
    assert sample.weights.tolist() == [1, 2, 3, 4] and sample[::2].efficiencies() == {"qcd": 10 / 36}
    assert read_sample(tmp_path / "events.parquet", "none", weighted=False).weights.tolist() == [1] * 8
    own = read_sample(tmp_path / "events.parquet", "Jet, min-pt=20.0, algorithm=antikt")
    assert (own.selection, own.efficiencies()) == ("jet,algorithm=antikt,min_pt=20", {"qcd": 1})


@pytest.mark.parametrize(
    ("selection", "words"),
    [
        ("jet,pt=5", "setting of a selection"),
        ("jet,min_pt=high", "min_pt must be a number"),
        ("tth,radius=1", "no radius"),
        ("jet,algorithm=kT2", "algorithm"),
    ],
)
def test_a_wrong_selection_is_refused(selection, words, tmp_path):
    write_events(toy_dijets("qcd", 0.1, 1).towers(), tmp_path / "events.parquet")
    with pytest.raises(InputError, match=words):
        read_sample(tmp_path / "events.parquet", selection)


def mass_biased(count, seed):
    """Jets whose score peaks at the top mass."""
    rng = np.random.default_rng(seed)
    jets = np.column_stack([rng.uniform(400, 900, count), np.zeros((count, 2)), rng.gamma(3, 35, count)])
    return np.tanh(
        np.exp(-(((jets[:, 3] - 170) / 40) ** 2)) + jets[:, 0] / 2000 - 1 + rng.normal(0, 0.3, count)
    ), jets


def test_a_decorrelated_cut_passes_as_much_at_every_mass():
    (scores, jets), fitted = (
        mass_biased(60_000, 1),
        Decorrelation.of(*mass_biased(60_000, 0), np.ones(60_000)),
    )
    ranks, bins = fitted.ranks(scores, jets), np.digitize(jets[:, 3], [50, 100, 140, 200])
    sculpted, flat = (
        np.bincount(bins, own > np.quantile(own, 0.9)) / np.bincount(bins) for own in (scores, ranks)
    )
    assert sculpted.max() > 0.3 and flat == pytest.approx([0.1] * 5, rel=0.15)
    assert np.quantile(ranks, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.02)


def test_the_windows_change_by_hand(toy):
    sample = toy[[0, 1, 100, 101, 102, 103]]
    sample.jets[:, 0, 3] = 0, 0, 170, 50, 50, 50
    assert window_change(np.array([5, 0, 6, 7, 1, 1]), sample)["value"] == pytest.approx(
        (1 / 2) / (1 / 4) - 1
    )
    assert window_change(np.array([9, 0, 6, 7, 1, 1]), sample) is None


def test_a_tagger_without_a_calibration_gets_one_from_its_own_command(toy, tmp_path):
    path, arguments = tmp_path / "toy.tagger", (toy[::4], "cnn", Schedule(1))

    def stop(progress):
        if progress.history:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(*arguments, checkpoint=path, device="cpu", report=stop)
    with pytest.raises(InputError, match="run the command that trained it again"):
        load_tagger(path).scores(toy, decorrelate=True)
    expected = train(*arguments, checkpoint=path, device="cpu")[0].scores(toy, decorrelate=True)
    np.testing.assert_array_equal(load_tagger(path, "cpu").scores(toy, decorrelate=True), expected)
