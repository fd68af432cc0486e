"""Recombination schemes: how two momenta become one.

Each function puts the merged momentum into the lower of two pseudojets, and zeros into the other, so that
adding them again, as an engine does, changes nothing.
`momenta` holds px, py, pz, E of pseudojet i from 4 * i.
"""

import math

import numpy as np

from clustergym.core.compiled.jit import inlined, subroutine
from clustergym.jets.kinematics import direction


@inlined
def momentum_of(momenta: np.ndarray, pseudojet: int) -> tuple[float, float, float, float]:
    at = np.uint64(4 * pseudojet)
    return momenta[at], momenta[at + np.uint64(1)], momenta[at + np.uint64(2)], momenta[at + np.uint64(3)]


@inlined
def hand_over(momenta: np.ndarray, a: int, b: int, merged: tuple[float, float, float, float]) -> None:
    kept, leaving = np.uint64(4 * min(a, b)), np.uint64(4 * max(a, b))
    for axis in range(4):
        momenta[kept + np.uint64(axis)], momenta[leaving + np.uint64(axis)] = merged[axis], 0.0


@inlined
def add_up(momenta: np.ndarray, a: int, b: int) -> None:
    """The E-scheme."""
    p, q = momentum_of(momenta, a), momentum_of(momenta, b)
    hand_over(momenta, a, b, (p[0] + q[0], p[1] + q[1], p[2] + q[2], p[3] + q[3]))


@subroutine
def winner_by_pt(momenta: np.ndarray, a: int, b: int) -> None:
    """The sum of their pT, with the rapidity, azimuth and mass of the one that has more."""
    first, second = momentum_of(momenta, min(a, b)), momentum_of(momenta, max(a, b))
    pts = math.sqrt(first[0] ** 2 + first[1] ** 2), math.sqrt(second[0] ** 2 + second[1] ** 2)
    px, py, pz, energy = first if pts[0] >= pts[1] else second
    if max(pts) > 0:
        mass2 = abs((energy + pz) * (energy - pz) - (px * px + py * py))  # as FastJet reads a negative one
        pt, rapidity = pts[0] + pts[1], direction(px, py, pz, energy)[0]
        grown, mt = pt / max(pts), math.sqrt(pt * pt + mass2)
        hand_over(momenta, a, b, (px * grown, py * grown, mt * math.sinh(rapidity), mt * math.cosh(rapidity)))
    else:
        hand_over(momenta, a, b, (0.0, 0.0, first[2] + second[2], first[3] + second[3]))


@subroutine
def winner_by_size(momenta: np.ndarray, a: int, b: int) -> None:
    """The sum of their |p|, with the direction and mass of the one that has more."""
    first, second = momentum_of(momenta, min(a, b)), momentum_of(momenta, max(a, b))
    sizes = (
        math.sqrt(first[0] ** 2 + first[1] ** 2 + first[2] ** 2),
        math.sqrt(second[0] ** 2 + second[1] ** 2 + second[2] ** 2),
    )
    px, py, pz, energy = first if sizes[0] >= sizes[1] else second
    size, own = sizes[0] + sizes[1], max(sizes)
    grown = size / own if own > 0 else 0.0
    energy = math.sqrt(size * size + (energy + own) * (energy - own))
    hand_over(momenta, a, b, (px * grown, py * grown, pz * grown, energy))
