"""Energy correlation functions, and their ratios C2, D2 and N2."""

import math
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, simd_kernel
from clustergym.core.errors import InputError, real_number
from clustergym.jets.events import Events
from clustergym.jets.inputs import for_each_list
from clustergym.jets.kinematics import separation
from clustergym.jets.nested import Awkward, as_records
from clustergym.jets.substructure.points import Points, fill_points, room_for_points
from clustergym.jets.substructure.sources import Plain, constituents_of, nested_constituents, on_threads

#: The sums run over all triples: a larger jet would take minutes, and gigabytes.
MAX_CONSTITUENTS = 10_000
#: Rows of angles are filled up with zeros to a multiple of this, so that no vector loop has a remainder.
_BLOCK = 8


class Correlators(NamedTuple):
    """Energy correlators, one entry a jet. z is a particle's share of the summed pT, and θ is ΔR^β.

    Attributes:
        e2: the sum of z z θ over pairs.
        e3: the sum of z z z θ θ θ over triples.
        c2: e3 / e2².
        d2: e3 / e2³.
        n2: as `c2`, with only the two smallest θ of each triple.

    Example:
        energy_correlators(jets).d2
    """

    e2: np.ndarray
    e3: np.ndarray
    c2: np.ndarray
    d2: np.ndarray
    n2: np.ndarray


@simd_kernel
def _sums(share: np.ndarray, angles: np.ndarray, count: int) -> tuple[float, float, float]:
    """e2, e3, and e3 of the two smallest angles. `angles` is zero from the diagonal on."""
    pairs = triples = narrow = 0.0
    for j in range(1, count):
        near, end = angles[j], (j + _BLOCK - 1) // _BLOCK * _BLOCK
        for k in range(end):
            pairs += share[j] * share[k] * near[k]
        for i in range(j + 1, count, 2):  # two at a time; the second may be beyond the jet, with no share
            first, second = angles[i], angles[i + 1]
            a, b, weight_a, weight_b = first[j], second[j], share[j] * share[i], share[j] * share[i + 1]
            for k in range(end):
                low_a, high_a = min(first[k], near[k]), max(first[k], near[k])
                low_b, high_b = min(second[k], near[k]), max(second[k], near[k])
                triples += share[k] * near[k] * (weight_a * a * first[k] + weight_b * b * second[k])
                narrow += share[k] * (weight_a * low_a * min(high_a, a) + weight_b * low_b * min(high_b, b))
    return pairs, triples, narrow


@lean_kernel
def _fill_sums(
    momenta: np.ndarray,
    offsets: np.ndarray,
    beta: float,
    points: Points,
    angles: np.ndarray,
    sums: np.ndarray,
) -> None:
    share, rapidity, azimuth = points
    for jet in range(len(sums)):
        count = fill_points(momenta[offsets[jet] : offsets[jet + 1]], points)
        share[count] = 0.0
        for i in range(count):
            row, y, phi = angles[i], rapidity[i], azimuth[i]
            for j in range(i):
                row[j] = math.sqrt(separation(y, phi, rapidity[j], azimuth[j]))
            for j in range(0 if beta == 1 else i):
                row[j] = row[j] * row[j] if beta == 2 else row[j] ** beta
        sums[jet, 0], sums[jet, 1], sums[jet, 2] = _sums(share, angles, count)


def _measure(beta: float, momenta: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray]:
    most = int(np.diff(offsets).max(initial=0))
    room, sums = (most // _BLOCK + 1) * _BLOCK, np.empty((len(offsets) - 1, 3))
    _fill_sums(momenta, offsets, beta, room_for_points(room), np.zeros((room, room)), sums)
    return (sums,)


def _correlators(beta: float, n_jobs: int, jets: Events) -> Correlators:
    for jet in np.flatnonzero(jets.counts > MAX_CONSTITUENTS)[:1]:
        raise InputError(
            f"jet {jet} has {jets.counts[jet]:,} constituents; energy correlators take {MAX_CONSTITUENTS:,}"
        )
    e2, e3, narrow = on_threads(partial(_measure, beta), jets, n_jobs)[0].T.copy()
    with np.errstate(invalid="ignore", divide="ignore"):
        return Correlators(e2, e3, e3 / e2**2, e3 / e2**3, narrow / e2**2)


def _as_records(beta: float, n_jobs: int, jets: Events) -> Awkward:
    return as_records(_correlators(beta, n_jobs, jets)._asdict())


@overload
def energy_correlators(jets: Plain, beta: float = ..., **options: Any) -> Correlators: ...
@overload
def energy_correlators(jets: Awkward, beta: float = ..., **options: Any) -> Awkward: ...
def energy_correlators(
    jets: Any, beta: float = 1.0, *, n_jobs: int = 1, **reading: Any
) -> Correlators | Awkward:
    """The two- and three-point energy correlators, and the ratios that are small for two-pronged jets.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        beta: the power of each ΔR.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        `Correlators`: `e2`, `e3`, `c2`, `d2` and `n2`. The ratios are NaN for fewer than two particles.
        An awkward or dask-awkward array gives records of those, in an array of its own kind and shape.

    Example:
        energy_correlators(soft_drop(jets)).n2
    """
    beta = real_number("beta", beta, 0.01, 100)
    if (nested := nested_constituents(jets)) is not None:
        return for_each_list(nested, partial(_as_records, beta, n_jobs), reading)
    return _correlators(beta, n_jobs, constituents_of(jets, reading))
