"""N-subjettiness: how closely a jet's pT lies around N axes."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, simd_kernel, subroutine
from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.jets.algorithms.exact import recombine
from clustergym.jets.definition import JetDefinition, one_of
from clustergym.jets.engine.recombination import MAX_RADIUS, checked_radius
from clustergym.jets.events import Events
from clustergym.jets.inputs import for_each_list
from clustergym.jets.kinematics import TWO_PI, direction
from clustergym.jets.nested import Awkward
from clustergym.jets.results import History
from clustergym.jets.substructure.points import Points, fill_points, room_for_points
from clustergym.jets.substructure.sources import Plain, constituents_of, nested_constituents, on_threads

AXES = ("one-pass-kt", "kt", "wta-kt")
#: The axes have settled once they move by less than this on average. It also softens 1/ΔR.
_PRECISION, _MAX_MOVES = 1e-4, 1000
MAX_AXES = 20


class _Task(NamedTuple):
    ns: np.ndarray
    beta: float
    minimises: bool
    winner_takes_all: bool


class _Room(NamedTuple):
    """For one jet."""

    sums: np.ndarray  # by pseudojet: its momentum; or its pT, and the row of the particle that it points at
    is_current: np.ndarray
    gap: np.ndarray  # by particle: the ΔR² to the nearest axis
    nearest: np.ndarray
    axes: np.ndarray  # the rapidity and azimuth of each


@simd_kernel
def _assign(points: Points, count: int, axes: np.ndarray, gap: np.ndarray, nearest: np.ndarray) -> None:
    _, rapidity, azimuth = points
    for axis in range(len(axes)):
        y, phi = axes[axis, 0], axes[axis, 1]
        for at in range(count):
            around = abs(azimuth[at] - phi)
            apart = (rapidity[at] - y) ** 2 + min(around, TWO_PI - around) ** 2
            least = gap[at] if axis else np.inf
            nearest[at] = max(nearest[at] if axis else 0.0, axis if apart < least else 0.0)
            gap[at] = min(apart, least)


@simd_kernel
def _move(
    points: Points, count: int, beta: float, axes: np.ndarray, gap: np.ndarray, nearest: np.ndarray
) -> float:
    """Move each axis to the mean of its particles, weighted by pT ΔR^(β-2). Returns the mean move."""
    (share, rapidity, azimuth), weights, moved = points, gap, 0.0
    if beta == 1:
        for at in range(count):
            weights[at] = share[at] / math.sqrt(gap[at] + _PRECISION**2)
    else:
        for at in range(count):
            weights[at] = share[at] * (1.0 if beta == 2 else (gap[at] + _PRECISION**2) ** (beta / 2 - 1))
    for axis in range(len(axes)):
        y, phi = axes[axis, 0], axes[axis, 1]
        total = along = around = 0.0
        for at in range(count):
            weight, turn = weights[at] * (nearest[at] == axis), azimuth[at] - phi
            turn -= math.copysign(TWO_PI if abs(turn) > math.pi else 0.0, turn)
            total += weight
            along += weight * (rapidity[at] - y)
            around += weight * turn
        if total > 0:
            phi += around / total
            axes[axis, 0], axes[axis, 1] = y + along / total, phi - TWO_PI * math.floor(phi / TWO_PI)
            moved += math.sqrt(along * along + around * around) / total
    return moved / len(axes)


@subroutine
def _tau(points: Points, count: int, task: _Task, room: _Room, n: int) -> float:
    axes, total = room.axes[:n], 0.0
    _assign(points, count, axes, room.gap, room.nearest)
    for _ in range(_MAX_MOVES if task.minimises else 0):
        moved = _move(points, count, task.beta, axes, room.gap, room.nearest)
        _assign(points, count, axes, room.gap, room.nearest)
        if moved <= _PRECISION:
            break
    for at in range(count):
        apart = math.sqrt(room.gap[at])
        total += points.share[at] * (apart if task.beta == 1 else apart**task.beta)
    return total


@subroutine
def _start_axes(particles: np.ndarray, task: _Task, room: _Room) -> None:
    """Put an axis on each current pseudojet."""
    axis = 0
    for row in range(len(particles)):
        if room.is_current[row]:
            p = particles[int(room.sums[row, 1])] if task.winner_takes_all else room.sums[row]
            room.axes[axis, 0], room.axes[axis, 1] = direction(p[0], p[1], p[2], p[3])
            axis += 1


@lean_kernel
def _fill_taus(
    momenta: np.ndarray,
    offsets: np.ndarray,
    history: History,
    task: _Task,
    points: Points,
    room: _Room,
    taus: np.ndarray,
) -> None:
    """Replay each jet's kt merges, and measure whenever as many pseudojets are left as axes are asked for."""
    sums = room.sums
    for jet in range(len(taus)):
        particles = momenta[offsets[jet] : offsets[jet + 1]]
        count = left = fill_points(particles, points)
        for column in range(len(task.ns)):
            taus[jet, column] = 0.0 if count else np.nan
        for row in range(len(particles)):
            room.is_current[row] = particles[row, 0] ** 2 + particles[row, 1] ** 2 > 0
            for axis in range(4):
                sums[row, axis] = particles[row, axis]
            if task.winner_takes_all:
                sums[row, 0], sums[row, 1] = math.sqrt(sums[row, 0] ** 2 + sums[row, 1] ** 2), row
        for step in range(offsets[jet], offsets[jet + 1]):
            kept, absorbed = history.pseudojet[step], history.partner[step]
            if kept < 0 or absorbed < 0 or not room.is_current[absorbed]:
                continue
            if task.winner_takes_all and sums[absorbed, 0] > sums[kept, 0]:
                sums[kept, 1] = sums[absorbed, 1]
            for axis in range(1 if task.winner_takes_all else 4):
                sums[kept, axis] += sums[absorbed, axis]
            left -= room.is_current[kept]
            room.is_current[kept], room.is_current[absorbed] = True, False
            for column in range(len(task.ns)):
                if task.ns[column] == left:
                    _start_axes(particles, task, room)
                    taus[jet, column] = _tau(points, count, task, room, left)


def _measure(task: _Task, momenta: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray]:
    kt = JetDefinition("kt", MAX_RADIUS, recombination="wta" if task.winner_takes_all else "e-scheme")
    most, taus = int(np.diff(offsets).max(initial=0)), np.empty((len(offsets) - 1, len(task.ns)))
    room = _Room(
        np.empty((most, 4)), np.empty(most, bool), np.empty(most), np.empty(most), np.empty((MAX_AXES, 2))
    )
    history = recombine(momenta, offsets, kt).history
    _fill_taus(momenta, offsets, history, task, room_for_points(most), room, taus)
    return (taus,)


def _taus(task: _Task, radius: float, is_one: bool, n_jobs: int, jets: Events) -> np.ndarray:
    taus = on_threads(partial(_measure, task), jets, n_jobs)[0] / radius**task.beta
    return taus[:, 0] if is_one else taus


@overload
def n_subjettiness(
    jets: Plain, n: int | Sequence[int] = ..., beta: float = ..., radius: float = ..., **options: Any
) -> np.ndarray: ...
@overload
def n_subjettiness(
    jets: Awkward, n: int | Sequence[int] = ..., beta: float = ..., radius: float = ..., **options: Any
) -> Awkward: ...
def n_subjettiness(
    jets: Any,
    n: int | Sequence[int] = (1, 2, 3, 4),
    beta: float = 1.0,
    radius: float = 0.8,
    *,
    axes: str = "one-pass-kt",
    n_jobs: int = 1,
    **reading: Any,
) -> np.ndarray | Awkward:
    """τ_N: the pT-weighted mean of (ΔR/R)^β from each particle to the nearest of N axes.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        n: N, or several.
        beta: β.
        radius: R.
        axes: "kt" for the N exclusive kt subjets, "wta-kt" for those with winner-take-all recombination, or
            "one-pass-kt", which moves the kt axes to a local minimum of τ_N.
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        A value for each jet, with a last axis over `n` if that is several. It is 0 for up to N particles,
        and NaN for none. An awkward or dask-awkward array gives one of its own kind and shape.

    Example:
        tau = n_subjettiness(jets, (2, 3))
        tau32 = tau[..., 1] / tau[..., 0]
    """
    ns = np.array([whole_number("n", each, 1, MAX_AXES) for each in np.ravel(n).tolist()], np.int64)
    if not len(ns):
        raise InputError("n must be a number of axes, or a list of some")
    axes = one_of("axes", axes, AXES)
    task = _Task(ns, real_number("beta", beta, 0.01, 100), axes == "one-pass-kt", axes == "wta-kt")
    measure = partial(_taus, task, checked_radius(radius), np.ndim(n) == 0, n_jobs)
    if (nested := nested_constituents(jets)) is not None:
        return for_each_list(nested, measure, reading)
    return measure(constituents_of(jets, reading))
