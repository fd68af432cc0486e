"""How well scores tell signal from background, with bootstrap uncertainties."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.errors import InputError
from clustergym.core.options import one_of

ESTIMATORS = ("difference", "signal")
_RESAMPLES = 200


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
        after = int(np.searchsorted(self.signal, efficiency - 1e-12))
        around = slice(after - 1, after + 1)
        return float(np.interp(efficiency, self.signal[around], self.background[around]))


def roc_curves(scores: np.ndarray, is_signal: np.ndarray, resamples: int = 0) -> list[Roc]:
    """The curve, then those of resampled events. Scores of the same events get the same resamples."""
    scores, is_signal = np.asarray(scores), np.asarray(is_signal, bool)
    if is_signal.all() or not is_signal.any():
        raise InputError("a ROC curve needs both signal and background events, and there is only one class")
    if not np.isfinite(scores).all():
        raise InputError(f"the score of event {np.isfinite(scores).argmin()} is not finite")
    levels, rank = np.unique(-scores, return_inverse=True)
    rng = np.random.default_rng(0)

    def efficiencies(ranks: np.ndarray, resampled: bool) -> np.ndarray:
        drawn = rng.choice(ranks, len(ranks)) if resampled else ranks
        return np.bincount(drawn + 1, minlength=len(levels) + 1).cumsum() / len(ranks)

    sides = rank[is_signal], rank[~is_signal]
    return [Roc(*(efficiencies(side, draw > 0) for side in sides)) for draw in range(1 + resamples)]


def resampled_aucs(scores: np.ndarray, is_signal: np.ndarray) -> np.ndarray:
    """The AUC and then its bootstrap replicas. Subtract two taggers' for the error on their difference."""
    return np.array([curve.auc() for curve in roc_curves(scores, is_signal, _RESAMPLES)])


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


def _rejection(curves: list[Roc], efficiency: float, background_events: int) -> Measured:
    rates = np.array([curve.background_at(efficiency) for curve in curves])
    if rates[0] == 0:  # nothing passed, so fewer than three were expected, at 95% confidence
        return {"value": background_events / 3, "error": None, "lower_limit": True}
    return {"value": float(1 / rates[0]), "error": float(rates[1:].std() / rates[0] ** 2)}


def measure(lengths: np.ndarray, labels: np.ndarray, estimator: str = "difference") -> Performance:
    """How well a tagger tells class 0 from the rest.

    Args:
        lengths: (events, classes), as `Tagger.lengths` gives them.
        labels: each event's true class.
        estimator: the score is the signal's length less the others' ("difference"), or alone ("signal").

    Returns:
        The AUC, the longest capsule's accuracy, and the rejection at signal efficiencies of 30% and 50%.

    Example:
        >>> measure(np.array([[0.9, 0.1], [0.2, 0.7]]), np.array([0, 1]))["auc"]
        {'value': 1.0, 'error': 0.0}
    """
    curves = roc_curves(estimate(lengths, estimator), labels == 0, _RESAMPLES)
    aucs, right = np.array([curve.auc() for curve in curves]), lengths.argmax(axis=1) == labels
    return {
        "events": len(labels),
        "auc": {"value": float(aucs[0]), "error": float(aucs[1:].std())},
        "accuracy": {"value": float(right.mean()), "error": float(right.std() / np.sqrt(len(right)))},
        "rejection_30": _rejection(curves, 0.3, int((labels != 0).sum())),
        "rejection_50": _rejection(curves, 0.5, int((labels != 0).sum())),
    }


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
