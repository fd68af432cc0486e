"""PUPPI, pile-up per particle identification: Bertolini, Harris, Low and Tran, JHEP 10 (2014) 059."""

import math

import numpy as np

from clustergym.core.compiled.jit import kernel, simd_kernel
from clustergym.core.errors import real_number
from clustergym.jets.events import OTHER, PRIMARY, UNTRACKED, Events
from clustergym.jets.kinematics import TWO_PI, direction, transverse_momentum
from clustergym.jets.pileup.tracks import TRACKER_EDGE, vertices

#: Neighbours closer than this are left out, as a detector would not resolve them.
LEAST_ANGLE = 0.02
_UNWANTED = 2


@simd_kernel
def _cone_sum(sources: np.ndarray, first: int, end: int, at: np.ndarray, cone: float, squared: bool) -> float:
    """Σ pT/ΔR, or the sum of its squares, over columns of rapidity, azimuth and pT."""
    total, rapidity, azimuth, pt = np.float32(0), sources[0], sources[1], sources[2]
    inner, outer = np.float32(LEAST_ANGLE**2), np.float32(cone * cone)
    for index in range(np.uint64(first), np.uint64(end)):
        around = abs(azimuth[index] - at[1])
        apart = (rapidity[index] - at[0]) ** 2 + min(around, np.float32(TWO_PI) - around) ** 2
        term = pt[index] * pt[index] / max(apart, inner) * np.float32((inner <= apart) & (apart <= outer))
        total += term if squared else np.sqrt(term)
    return np.float64(total)


@kernel
def _alphas(points: np.ndarray, sources: np.ndarray, cone: float, squared: bool) -> np.ndarray:
    """The paper's alpha of each point, or -inf where no source is in reach."""
    columns = np.ascontiguousarray(sources[np.argsort(sources[:, 0])].T)
    # Strips of rapidity, half a cone wide, tell where the sources in reach begin and end.
    starts = np.searchsorted(columns[0], np.arange(-64, 65) * cone / 2)
    starts[0], starts[-1] = 0, len(sources)
    alphas = np.empty(len(points))
    for index in range(len(points)):
        strip = math.floor(2 * points[index, 0] / cone) + 64
        first, end = starts[min(max(strip - 2, 0), 127)], starts[min(max(strip + 3, 1), 128)]
        total = _cone_sum(columns, first, end, points[index], cone, squared)
        alphas[index] = math.log(total) if total > 0 else -np.inf
    return alphas


@kernel
def _against_pileup(
    points: np.ndarray, pileup: np.ndarray, sources: np.ndarray, cone: float, squared: bool
) -> np.ndarray:
    """How far each point's alpha lies above the median of the pile-up tracks', as a χ² probability."""
    weights = np.ones(len(points))
    if not len(points) or not len(pileup):
        return weights
    usual = _alphas(pileup, sources, cone, squared)
    usual = usual[usual > -np.inf]
    median = np.median(usual) if len(usual) else -np.inf
    below = usual[usual < median]
    spread = math.sqrt(2 * np.mean((below - median) ** 2)) if len(below) else 0.0
    for index, alpha in enumerate(_alphas(points, sources, cone, squared)):
        weights[index] = math.erf((alpha - median) / spread) if alpha > median else 0.0
    return weights


@kernel
def _shape_weights(
    momenta: np.ndarray, offsets: np.ndarray, vertex: np.ndarray, edge: float, cone: float, squared: bool
) -> np.ndarray:
    weights = (vertex == PRIMARY).astype(np.float64)
    for event in range(len(offsets) - 1):
        start, own = offsets[event], vertex[offsets[event] : offsets[event + 1]]
        points, central = np.empty((len(own), 3), np.float32), np.empty(len(own), np.bool_)
        for row in range(len(own)):
            px, py, pz, energy = momenta[start + row]
            points[row, 0], points[row, 1] = direction(px, py, pz, energy)
            points[row, 2] = math.sqrt(px * px + py * py)
            central[row] = abs(pz) <= edge * points[row, 2]
        pileup, primary = points[own == OTHER], points[own == PRIMARY]
        for region, sources in (central, primary), (~central, points):
            rows = np.flatnonzero(region & (own == UNTRACKED))
            weights[start + rows] = _against_pileup(points[rows], pileup, sources, cone, squared)
    return weights


def shape_weights(
    events: Events,
    cone: float,
    squared: bool,
    max_eta: float = TRACKER_EDGE,
    wanted: np.ndarray | None = None,
) -> np.ndarray:
    """PUPPI's weights before its cuts. Untracked particles that are not `wanted` get 0, which saves time."""
    vertex = vertices(events)
    if wanted is not None:
        vertex = np.where(wanted | (vertex != UNTRACKED), vertex, np.int8(_UNWANTED))
    edge, cone = math.sinh(real_number("max_eta", max_eta, 0, 100)), real_number("cone", cone, LEAST_ANGLE, 3)
    return _shape_weights(events.momenta, events.offsets, vertex, edge, cone, bool(squared))


def after_cuts(
    weights: np.ndarray, pt: np.ndarray, vertex: np.ndarray, min_weight: float, min_pt: float, sure_pt: float
) -> np.ndarray:
    """Tracks keep their weights."""
    passed = weights * ((weights >= min_weight) & (weights * pt >= min_pt))
    return np.where(vertex == UNTRACKED, np.maximum(passed, pt > sure_pt), weights)


def puppi_weights(
    events: Events,
    *,
    min_pt: float = 0.45,
    min_weight: float = 0.1,
    cone: float = 0.3,
    squared: bool = False,
    sure_pt: float | None = None,
    max_eta: float = TRACKER_EDGE,
) -> np.ndarray:
    """PUPPI's weight for each particle. The defaults are the paper's, for 50 collisions.

    Tracks get 1 or 0 by their vertex. Any other particle has alpha = log Σ pT/ΔR over the primary tracks
    from 0.02 to `cone` away, or beyond the tracker over all particles. Its weight is the χ² probability of
    alpha's excess over the median of the pile-up tracks, in units of their RMS below that median. In an
    event with no pile-up tracks it is 1.

    Args:
        events: whole events with `per_particle["vertex"]`.
        min_pt: a weight becomes 0 if it leaves less pT, in GeV. The paper has 0.1 + 0.007 a collision.
        min_weight: so does a weight below this.
        cone: the reach of the sum.
        squared: sum (pT/ΔR)², as CMS does with a cone of 0.4.
        sure_pt: an untracked particle above this pT gets the weight 1, whatever its alpha.
        max_eta: the tracker's edge in pseudorapidity.

    Returns:
        A weight from 0 to 1 for each row of `events.momenta`.

    Example:
        >>> busy = with_tracks(overlay(sample_events("qcd"), sample_events("minbias"), 50, seed=0))
        >>> jets = cluster_jets(busy.changed(busy.momenta * puppi_weights(busy)[:, None]), min_pt=30)
    """
    cuts = real_number("min_weight", min_weight, 0, 1), real_number("min_pt", min_pt, 0)
    sure = math.inf if sure_pt is None else real_number("sure_pt", sure_pt, 0)
    weights = shape_weights(events, cone, squared, max_eta)
    return after_cuts(
        weights, transverse_momentum(events.momenta), events.per_particle["vertex"], *cuts, sure
    )
