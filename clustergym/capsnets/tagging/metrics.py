"""How well scores tell signal from background, with bootstrap uncertainties."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from clustergym.capsnets.samples.sample import Sample, balanced_weights
from clustergym.core.errors import InputError
from clustergym.core.options import one_of

ESTIMATORS = ("difference", "signal")
_RESAMPLES = 200
#: Of a jet's mass, in GeV.
TOP_WINDOW = 140.0, 200.0


def estimate(lengths: np.ndarray, estimator: str = "difference") -> np.ndarray:
    """Eq. 15 for capsule lengths of (events, classes): the signal's length, less all the others' or alone."""
    one_of("estimator", estimator, ESTIMATORS)
    return lengths[:, 0] - (lengths[:, 1:].sum(axis=1) if estimator == "difference" else 0)


class Roc(NamedTuple):
    """The efficiencies for signal and background as the threshold falls, from 0 to 1."""

    signal: np.ndarray
    background: np.ndarray

    def auc(self) -> float:
        return float(np.trapezoid(self.signal, self.background))

    def background_at(self, efficiency: float) -> float:
        """Where the curve first reaches this signal efficiency; tied scores are shared out evenly."""
        after = int(np.argmax(self.signal >= efficiency - 1e-12))  # negative weights can make it dip
        around = slice(after - 1, after + 1)
        return float(np.interp(efficiency, self.signal[around], self.background[around]))


def roc_curves(
    scores: np.ndarray, is_signal: np.ndarray, resamples: int = 0, weights: ArrayLike = 1.0
) -> list[Roc]:
    """The curve, then those of resampled events. Scores of the same events get the same resamples."""
    scores, is_signal = np.asarray(scores), np.asarray(is_signal, bool)
    if is_signal.all() or not is_signal.any():
        raise InputError("a ROC curve needs both signal and background events, and there is only one class")
    if not np.isfinite(scores).all():
        raise InputError(f"the score of event {np.isfinite(scores).argmin()} is not finite")
    levels, rank = np.unique(-scores, return_inverse=True)
    rng, counted = np.random.default_rng(0), np.broadcast_to(weights, scores.shape)

    def efficiencies(events: np.ndarray, resampled: bool) -> np.ndarray:
        drawn = rng.choice(events, len(events)) if resampled else events
        passed = np.bincount(rank[drawn] + 1, counted[drawn], len(levels) + 1).cumsum()
        return passed / passed[-1] if passed[-1] > 0 else efficiencies(events, False)

    sides = np.flatnonzero(is_signal), np.flatnonzero(~is_signal)
    balanced_weights(counted, ~is_signal * 1, ("signal", "background"))
    return [Roc(*(efficiencies(side, draw > 0) for side in sides)) for draw in range(1 + resamples)]


def resampled_aucs(scores: np.ndarray, is_signal: np.ndarray, weights: ArrayLike = 1.0) -> np.ndarray:
    """The AUC and then its bootstrap replicas. Subtract two taggers' for the error on their difference."""
    return np.array([curve.auc() for curve in roc_curves(scores, is_signal, _RESAMPLES, weights)])


class Measured(TypedDict):
    """A value and its standard error. A 95% lower limit has no error."""

    value: float
    error: float | None
    lower_limit: NotRequired[bool]


class Performance(TypedDict):
    events: int
    auc: Measured
    accuracy: Measured
    rejection_30: Measured
    rejection_50: Measured


def _rejection(curves: list[Roc], efficiency: float, background_events: float) -> Measured:
    rates = np.array([curve.background_at(efficiency) for curve in curves])
    if rates[0] <= 0:  # nothing passed, so fewer than three were expected, at 95% confidence
        return {"value": background_events / 3, "error": None, "lower_limit": True}
    return {"value": float(1 / rates[0]), "error": float(rates[1:].std() / rates[0] ** 2)}


def measure(
    lengths: np.ndarray, labels: np.ndarray, estimator: str = "difference", weights: ArrayLike | None = None
) -> Performance:
    """How well a tagger tells class 0 from the rest.

    Args:
        lengths: (events, classes), as `Tagger.lengths` gives them.
        labels: each event's true class.
        estimator: the score is the signal's length less the others' ("difference"), or alone ("signal").
        weights: the events', such as `sample.weights`. For the accuracy, each class's have a mean of 1.

    Returns:
        The AUC, the longest capsule's accuracy, and the rejection at signal efficiencies of 30% and 50%.

    Example:
        >>> measure(np.array([[0.9, 0.1], [0.2, 0.7]]), np.array([0, 1]))["auc"]
        {'value': 1.0, 'error': 0.0}
    """
    counted = np.ones(len(labels)) if weights is None else np.asarray(weights, np.float64)
    if counted.shape != labels.shape or not np.isfinite(counted).all():
        raise InputError(f"the weights must be {len(labels):,} finite numbers, one for each event")
    curves = roc_curves(estimate(lengths, estimator), labels == 0, _RESAMPLES, counted)
    aucs, right = np.array([curve.auc() for curve in curves]), lengths.argmax(axis=1) == labels
    balanced, background = balanced_weights(counted, labels), counted[labels != 0]
    accuracy = np.average(right, weights=balanced)
    error = np.linalg.norm(balanced * (right - accuracy)) / len(labels)
    worth = background.sum() ** 2 / (background**2).sum()  # in unweighted events
    return {
        "events": len(labels),
        "auc": {"value": float(aucs[0]), "error": float(aucs[1:].std())},
        "accuracy": {"value": float(accuracy), "error": float(error)},
        "rejection_30": _rejection(curves, 0.3, float(worth)),
        "rejection_50": _rejection(curves, 0.5, float(worth)),
    }


def passes_half(scores: np.ndarray, is_signal: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mask of the events above the cut that keeps half of the signal."""
    order = np.argsort(-scores[is_signal])
    kept = np.cumsum(weights[is_signal][order])
    return scores >= scores[is_signal][order[np.argmax(kept >= kept[-1] / 2)]]


def window_change(scores: np.ndarray, sample: Sample) -> Measured | None:
    """The relative change, at 50% signal efficiency, in the share of the background in `TOP_WINDOW`.

    It is None if no background is in the window, or none passes.
    """
    background, mass = sample.labels != 0, sample.jets[:, 0, 3]
    inside = (mass > TOP_WINDOW[0]) & (mass < TOP_WINDOW[1])
    passed = passes_half(scores, ~background, sample.weights)
    before, after = sample.weights * background, sample.weights * (background & passed)
    if before @ inside <= 0 or after.sum() <= 0:
        return None
    usual, share = before @ inside / before.sum(), after @ inside / after.sum()
    error = np.linalg.norm(after * (inside - share)) / after.sum()
    return {"value": float(share / usual - 1), "error": float(error / usual)}


def variance_of_mean(values: ArrayLike) -> float:
    """Of the mean over seeds; 0 for one seed, whose spread is unknown."""
    values = np.asarray(values)
    return float(values.var(ddof=1) / len(values)) if len(values) > 1 else 0.0


def over_seeds(measured: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The mean of what `measure` gave for several trainings, on the same events.

    An error joins that of the events, which more seeds do not shrink, with that of the seeds' mean.
    """

    def mean(figures: list[dict[str, Any]]) -> dict[str, Any]:
        values, errors = ([figure[key] for figure in figures] for key in ("value", "error"))
        if None in errors:
            return {"value": float(np.mean(values)), "error": None, "lower_limit": True}
        of_seeds = variance_of_mean(values)
        return {"value": float(np.mean(values)), "error": float(np.sqrt(np.mean(errors) ** 2 + of_seeds))}

    first = dict(measured[0])
    return first | {name: mean([own[name] for own in measured]) for name in first if name != "events"}
