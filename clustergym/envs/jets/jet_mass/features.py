"""What JetMass-v0 shows. Nothing here reads the truth."""

import math
from typing import Any

import numpy as np

from clustergym.core.compiled.jit import inlined, simd_kernel, subroutine
from clustergym.envs.jets.jet_mass.state import from_axis, leverage, open_grooming
from clustergym.envs.slots import open_slots, pad
from clustergym.jets.engine.recombination import DROP, open_engine, position
from clustergym.jets.kinematics import separation

_OF_SLOT = ("merges", "drops", "closeness", "partner_pt")
_OF_HAND = (
    "pt",
    "stands_out",
    "size",
    "off_axis",
    "flow",
    "near",
    "around",
    "far",
    "rho",
    "threshold",
    "leverage",
)
FEATURES = _OF_SLOT + _OF_HAND
HIGHEST = 16.0
_N_OF_SLOT, _N_FEATURES = len(_OF_SLOT), len(FEATURES)


@inlined
def pt_of(engine: np.ndarray, pseudojet: int) -> float:
    momenta = open_engine(engine).momenta
    return math.sqrt(momenta[4 * pseudojet] ** 2 + momenta[4 * pseudojet + 1] ** 2)


@inlined
def angle_between(engine: np.ndarray, pseudojet: int, other: int) -> float:
    return math.sqrt(separation(*position(engine, pseudojet), *position(engine, other)))


@simd_kernel
def surroundings(
    dynamics: np.ndarray, along: np.float32, around: np.float32, first: int, end: int
) -> tuple[Any, ...]:
    """Sums over these sources that fall off with ΔR, on four scales. One at the very point is left out."""
    jet, one = open_grooming(dynamics), np.float32(1)
    flow = near = middle = far = np.float32(0)
    for at in range(np.uint64(first), np.uint64(end)):
        apart = (jet.source_along[at] - along) ** 2 + (jet.source_around[at] - around) ** 2
        counted = np.float32(apart > 0)
        weight, closest = counted * jet.source_weight[at], one / (apart + np.float32(0.002))
        flow += counted * jet.source_pt[at] * closest
        near += weight * closest
        middle += weight / (apart + np.float32(0.02)) ** 2
        far += weight / (apart + np.float32(0.1)) ** 2
    return flow, near, middle, far


@inlined
def limited(value: float) -> float:
    return value if value < HIGHEST else HIGHEST


@inlined
def squashed(value: float) -> float:
    return limited(np.log(np.float32(1 + value)))


@inlined
def _describe_hand(dynamics: np.ndarray, row: np.ndarray) -> None:
    jet = open_grooming(dynamics)
    head, in_hand = jet.head, jet.head.in_hand
    pt, (along, around) = pt_of(jet.engine, in_hand), from_axis(dynamics, in_hand)
    flow, near, middle, far = surroundings(dynamics, along, around, np.int64(0), head.n_sources)
    row[0], row[1] = squashed(pt), 4 * pt / (pt + 2 * head.threshold + 1e-9)
    row[2], row[3] = squashed(jet.size[in_hand] - 1), limited(2 * math.sqrt(along**2 + around**2))
    row[4], row[5] = squashed(flow / 2000), squashed(near / 100)
    row[6], row[7] = squashed(middle / 1000), squashed(far / 300)
    row[8], row[9] = squashed(head.rho / 20), squashed(head.threshold)
    row[10] = squashed(leverage(dynamics, in_hand) / 0.02) / 2


@subroutine
def observe(state: np.ndarray, observation: np.ndarray) -> None:
    slots = open_slots(state)
    jet = open_grooming(slots.dynamics)
    pad(observation)
    _describe_hand(slots.dynamics, observation[_N_OF_SLOT:])
    for slot in range(slots.head.n_shown):
        partner, row = np.int64(jet.listed[slots.target[slot]]), observation[slot * _N_FEATURES :]
        row[0], row[1], row[2], row[3] = partner >= 0, partner == DROP, 0.0, 0.0
        if partner >= 0:
            row[2] = squashed(0.1 / (angle_between(jet.engine, jet.head.in_hand, partner) + 0.001))
            row[3] = squashed(pt_of(jet.engine, partner))
        for feature in range(_N_OF_SLOT, _N_FEATURES):
            row[feature] = observation[feature]
