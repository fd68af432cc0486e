"""Figures of how well a tagger does, and of what its cut does to the background."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.capsnets.samples.sample import Sample
from clustergym.capsnets.tagging.metrics import TOP_WINDOW, Roc, passes_half
from clustergym.core.figures import legend_beside, new_figure, plain_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLES, _COLOURS = ("-", "--", ":"), 10


def _panels(count: int, width: float = 6.6) -> tuple["Figure", Any]:
    figure = new_figure(width * count, 4)
    return figure, figure.subplots(1, count, squeeze=False)[0]


def _draw_shares(axes: Any, values: np.ndarray, weights: np.ndarray, edges: np.ndarray, label: str) -> None:
    if weights.sum() > 0:
        axes.stairs(
            np.histogram(values, edges, weights=weights)[0] / weights.sum(), edges, label=plain_text(label)
        )


def roc_figure(panels: Mapping[str, Mapping[str, Roc]]) -> "Figure":
    """Rejection against efficiency: a panel for each background, and in it a curve for each tagger."""
    figure, row = _panels(len(panels), 8)
    for axes, (background, curves) in zip(row, panels.items(), strict=True):
        for number, (name, curve) in enumerate(curves.items()):
            shown, style = (curve.background > 0) & (curve.signal >= 0.1), _STYLES[number // _COLOURS % 3]
            label = f"{plain_text(name)}, AUC {curve.auc():.3f}"
            axes.plot(curve.signal[shown], 1 / curve.background[shown], style, label=label)
        axes.set(xlim=(0.1, 1), yscale="log", xlabel="signal efficiency")
        axes.set_ylabel(f"rejection of {plain_text(background)}")
        axes.set_ylim(bottom=1)
        axes.grid(alpha=0.3)
        legend_beside(axes)
    return figure


def score_figure(scores: Mapping[str, np.ndarray], sample: Sample) -> "Figure":
    """A panel for each score, with its distribution in each class."""
    figure, row = _panels(len(scores), 5.6)
    for axes, (name, values) in zip(row, scores.items(), strict=True):
        edges = np.histogram_bin_edges(values, 40)
        for label, own in enumerate(sample.classes):
            _draw_shares(axes, values, sample.weights * (sample.labels == label), edges, own)
        axes.set(xlabel=f"score of {name}", ylabel="share of the class in a bin", yscale="log")
        legend_beside(axes)
    return figure


def sculpting_figure(scores: Mapping[str, np.ndarray], sample: Sample) -> "Figure":
    """The background's leading-jet mass, before and after each score's cut at 50% signal efficiency."""
    (figure, (axes,)), mass, is_signal = _panels(1, 8), sample.jets[:, 0, 3], sample.labels == 0
    edges, weights = np.linspace(0, max(np.quantile(mass, 0.995), 250), 21), sample.weights * ~is_signal
    axes.axvspan(*TOP_WINDOW, color="0.92", label="top mass window")
    _draw_shares(axes, mass, weights, edges, "before the cut")
    for name, values in scores.items():
        passed = passes_half(values, is_signal, sample.weights) & ~is_signal
        _draw_shares(axes, mass, weights * passed, edges, f"after {name} ({passed.sum():,} events)")
    axes.set(xlabel="leading jet mass (GeV)", ylabel="share of the background in a bin")
    legend_beside(axes)
    return figure


def learning_figure(history: Sequence[Mapping[str, float]]) -> "Figure":
    """The training loss and the validation accuracy after each epoch."""
    figure, row = _panels(2, 4.6)
    for axes, (key, words) in zip(
        row, (("loss", "training loss"), ("accuracy", "validation accuracy")), strict=True
    ):
        axes.plot(range(1, len(history) + 1), [epoch[key] for epoch in history], "o-")
        axes.set(xlabel="epoch", ylabel=words)
        axes.locator_params(axis="x", integer=True)
        axes.grid(alpha=0.3)
    return figure


def data_figure(curves: Mapping[str, Sequence[Mapping[str, float]]]) -> "Figure":
    """Each tagger's AUC against the number of its training events."""
    figure, (axes,) = _panels(1, 8)
    for name, points in curves.items():
        events, aucs, errors = ([point[key] for point in points] for key in ("events", "value", "error"))
        axes.errorbar(events, aucs, errors, fmt="o-", markersize=4, label=name)
        axes.set(xscale="log", xlabel="training events", ylabel="AUC")
        axes.set_xticks(events, [f"{count:,}" for count in events])
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    legend_beside(axes)
    return figure
