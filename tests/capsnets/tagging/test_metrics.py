from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from clustergym.capsnets import measure
from clustergym.capsnets.evaluation.trees import (
    BASELINES,
    baseline_lengths,
    baselines_for,
    jet_variables,
)
from clustergym.capsnets.evaluation.variables import bottom_variables
from clustergym.capsnets.tagging.metrics import estimate, over_seeds, roc_curves
from clustergym.core.errors import InputError
from tests.capsnets.toys import toy_tth


@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
def test_auc_is_scikit_learns_also_with_ties(signal, background):
    scores, truth = np.array(signal + background), np.arange(len(signal + background)) < len(signal)
    assert roc_curves(scores, truth)[0].auc() == pytest.approx(roc_auc_score(truth, scores))


def test_both_estimators_with_three_classes():
    lengths = np.array([[0.9, 0.2, 0.3]])
    assert estimate(lengths, "signal") == pytest.approx([0.9]) and estimate(lengths) == pytest.approx([0.4])


def test_figures_and_errors_match_repeated_gaussian_experiments():
    rng, labels = np.random.default_rng(0), np.repeat([0, 1], 1500)
    experiments = [rng.normal(0.5 - labels) for _ in range(300)]
    figures = measure(np.column_stack([experiments[0], np.zeros(3000)]), labels)
    repeated = {
        "auc": [roc_curves(scores, labels == 0)[0].auc() for scores in experiments],
        "accuracy": [np.mean((scores > 0) == (labels == 0)) for scores in experiments],
        "rejection_50": [1 / np.mean(scores[1500:] > np.median(scores[:1500])) for scores in experiments],
    }
    exact = {"auc": norm.cdf(0.5**0.5), "accuracy": norm.cdf(0.5), "rejection_50": 1 / norm.sf(1)}
    for name, values in repeated.items():
        assert figures[name]["error"] == pytest.approx(np.std(values), rel=0.3)
        assert figures[name]["value"] == pytest.approx(exact[name], abs=3 * np.std(values))


def test_perfect_scores_give_a_limit_and_flat_ones_give_chance():
    labels = np.repeat([0, 1], 30)
    assert measure(np.eye(2)[labels], labels)["rejection_30"] == {
        "value": 10,
        "error": None,
        "lower_limit": True,
    }
    assert measure(np.ones((60, 2)), labels)["rejection_50"]["value"] == pytest.approx(2)


def test_one_class_has_no_roc_curve():
    with pytest.raises(InputError, match="only one class"):
        measure(np.ones((5, 2)), np.zeros(5, int))


def test_the_pair_mass_of_back_to_back_jets():
    jets = np.array([[[400, 0.5, 1, 0], [400, -0.5, 1 + np.pi, 0]]])
    assert jet_variables(jets)[0] == pytest.approx([800 * np.cosh(0.5), 400, 400, 0.5, -0.5, 0, 0])


def test_only_the_trees_with_masses_see_a_jets_width(toy):
    labels = toy.labels[toy.part("test")]
    five, seven = (
        measure(baseline_lengths(name, toy), labels)["auc"]["value"] for name in ("adaboost", "trees")
    )
    assert five < 0.9 and seven > 0.99


def test_seeds_add_their_spread_to_the_error_and_a_limit_stays_a_limit():
    runs = [
        {"events": 9, "auc": {"value": auc, "error": 0.03}, "rejection_30": {"value": 10, "error": error}}
        for auc, error in ((0.7, 1), (0.78, None))
    ]
    mean = over_seeds(runs)
    assert mean["events"] == 9 and mean["auc"] == pytest.approx({"value": 0.74, "error": 0.05})
    assert mean["rejection_30"]["lower_limit"] and over_seeds(runs[:1])["auc"] == pytest.approx(
        runs[0]["auc"]
    )


def test_only_the_truth_trees_know_which_b_jets_come_from_no_top(toy):
    sample = toy_tth("tth", 1.0, 20)
    np.testing.assert_allclose(bottom_variables(sample, truth=True)[:, -9], 120 * np.sin(0.5), rtol=1e-4)
    kinds = np.roll(sample.hits.kind.reshape(-1, 4), 1, axis=1).ravel()
    relabelled = replace(sample, hits=sample.hits._replace(kind=kinds))
    for view, is_blind in ("event", True), ("objects", True), ("truth", False):
        parts = BASELINES[baselines_for(view)[-1]]
        assert (
            all(np.array_equal(seen(sample), seen(relabelled), equal_nan=True) for seen in parts) == is_blind
        )
    with pytest.raises(InputError, match="need four in each event"):
        bottom_variables(toy)
