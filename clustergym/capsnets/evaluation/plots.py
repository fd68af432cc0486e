"""Figures of events, and of what capsules learned. They are matplotlib figures."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.capsnets.evaluation.variables import jet_variables
from clustergym.capsnets.samples.images import (
    JET_REACH,
    JET_SIZE,
    MAX_ETA,
    POOLED_SIZE,
    VIEWS,
    draw,
    event_images,
)
from clustergym.capsnets.samples.sample import Sample
from clustergym.capsnets.tagging.metrics import estimate
from clustergym.core.errors import InputError, require
from clustergym.core.figures import legend_beside, new_figure, plain_text, save_figure
from clustergym.core.files import PathLike
from clustergym.jets.kinematics import TWO_PI

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BACKGROUND = "#0b0b1e"
_MOST_AVERAGED = 2000
_ET = "$E_T$ (GeV)"


def _show(axes: Any, image: np.ndarray, title: str, decades: float) -> Any:
    """An event's or a jet's image, on a logarithmic scale that spans `decades` below its hottest pixel."""
    if len(image) == JET_SIZE:
        extent, across, up = (-JET_REACH, JET_REACH) * 2, "minor axis", "major axis"
    else:
        extent, across, up = (0, TWO_PI, -MAX_ETA, MAX_ETA), "$\\phi$", "$\\eta$"
    hottest = float(image.max()) or 1.0
    norm = require("matplotlib.colors", "tagger").LogNorm(hottest * 10**-decades, hottest)
    axes.set(title=title, xlabel=across, ylabel=up, facecolor=_BACKGROUND)
    return axes.imshow(image, "plasma", norm, origin="lower", extent=extent, interpolation="nearest")


def event_figure(sample: Sample, view: str = "event") -> "Figure":
    """The first event of each class as a tagger sees it, one row a class and one column a map.

    In place of a graph, it shows the image of the same scope.
    """
    view = VIEWS[view].scope if VIEWS[view].graph else view
    unit = {"jet": "share of $E_T$", "jets": "share of $E_T$", "pooled": "log(1 + $E_T$ / GeV)"}.get(
        view, _ET
    )
    labels, firsts = np.unique(sample.labels, return_index=True)
    images = draw(sample[firsts], view)
    figure = new_figure(4.4 * images.shape[1], 3.2 * len(images))
    for row, label, maps in zip(
        figure.subplots(*images.shape[:2], squeeze=False), labels, images, strict=True
    ):
        for number, (axes, image) in enumerate(zip(row, maps, strict=True)):
            title = plain_text(sample.classes[label]) + (f", map {number}" if len(maps) > 1 else "")
            figure.colorbar(_show(axes, image, title, 3), ax=axes, shrink=0.8, label=unit)
    return figure


def in_plane(capsules: np.ndarray) -> np.ndarray:
    """One class's capsules in two dimensions: as they are, or along the two axes that hold most of them."""
    if capsules.shape[1] < 2:
        raise InputError("this model has no capsules to draw")
    return (
        capsules if capsules.shape[1] == 2 else capsules @ np.linalg.eigh(capsules.T @ capsules)[1][:, :-3:-1]
    )


def _angles(points: np.ndarray) -> np.ndarray:
    """Polar angles from the mean direction, so that an arc of points is not cut at ±π."""
    as_complex = points[:, 0] + 1j * points[:, 1]
    return np.angle(as_complex * as_complex.sum().conjugate())


def _regions(points: np.ndarray) -> dict[str, np.ndarray]:
    """The shortest quarter of the capsules, and the rest in four equal sectors."""
    by_length = np.argsort(np.hypot(*points.T))
    short, long = np.split(by_length, [len(points) // 4])
    return dict(
        zip("ABCDE", [short, *np.array_split(long[np.argsort(_angles(points[long]))], 4)], strict=True)
    )


def capsule_plane_figure(sample: Sample, capsules: np.ndarray, label: int = 0) -> "Figure":
    """One class's capsule for its own events, and the average event image in five regions of that plane."""
    own = np.flatnonzero(sample.labels == label)
    points, figure = in_plane(capsules[own, label]), new_figure(14.5, 4.6)
    panels = figure.subplot_mosaic("PPABC;PPDE.")
    for name, members in _regions(points).items():
        if len(members):
            panels["P"].scatter(*points[members].T, s=4, alpha=0.5, linewidths=0, label=name, rasterized=True)
            average = event_images(sample[own[members[:_MOST_AVERAGED]]], size=POOLED_SIZE).mean(axis=0)[0]
            shown = _show(panels[name], average, f"{name}: {len(members)} events", 1.7)
            figure.colorbar(shown, ax=panels[name], shrink=0.8, label=f"mean {_ET}")
    panels["P"].add_patch(require("matplotlib.patches", "tagger").Circle((0, 0), 1, fill=False, color="grey"))
    title = f"the {plain_text(sample.classes[label])} capsule"
    panels["P"].set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect="equal", title=title)
    panels["P"].set(xlabel="first axis of the capsule", ylabel="second axis of the capsule")
    legend_beside(panels["P"], markerscale=4, title="region")
    return figure


def correlation_figure(sample: Sample, capsules: np.ndarray) -> "Figure":
    """The score against jet mass, m_jj, Δη and mean η, and each class's capsule angle against mean η."""
    pair_mass, _, _, eta, other_eta, mass, _ = jet_variables(sample.jets).T
    scores, mean_eta = estimate(np.linalg.norm(capsules, axis=-1)), (eta + other_eta) / 2
    variables = {
        "leading jet mass (GeV)": mass,
        "$m_{jj}$ (GeV)": pair_mass,
        "$|\\Delta\\eta_{jj}|$": np.abs(eta - other_eta),
        "mean $\\eta_j$": mean_eta,
    }
    labels = np.unique(sample.labels)
    figure = new_figure(17, 2.6 * len(labels))
    for row, label in zip(figure.subplots(len(labels), 5, squeeze=False, sharex="col"), labels, strict=True):
        own, name = sample.labels == label, plain_text(sample.classes[label])
        panels = [
            (words, values, f"score of {name} events", scores[own]) for words, values in variables.items()
        ]
        angles = _angles(in_plane(capsules[own, label]))
        panels.append(("mean $\\eta_j$", mean_eta, f"angle of the {name} capsule", angles))
        for axes, (across, values, up, heights) in zip(row, panels, strict=True):
            spans = np.quantile(values, [0, 0.99]), (heights.min(), heights.max())
            counts = axes.hist2d(values[own], heights, bins=30, range=spans, cmin=1, norm="log")[3]
            figure.colorbar(counts, ax=axes, label="events")
            axes.set(xlabel=across, ylabel=up)
    return figure


def save_capsule_figures(sample: Sample, capsules: np.ndarray, folder: PathLike, prefix: str = "") -> None:
    """The plane of each class that has events, by its number, and the correlations."""
    for label in np.unique(sample.labels):
        save_figure(
            capsule_plane_figure(sample, capsules, label), Path(folder, f"{prefix}capsule-{label}.png")
        )
    save_figure(correlation_figure(sample, capsules), Path(folder, f"{prefix}correlations.png"))
