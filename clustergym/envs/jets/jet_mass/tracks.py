"""JetMassTracks-v0's kernels. Tracks are settled by their vertex, and each other particle gets a weight."""

import math

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.envs.jets.jet_mass.features import limited, pt_of, squashed, surroundings
from clustergym.envs.jets.jet_mass.kernel import DROP_SLOT, final_reward, read_order
from clustergym.envs.jets.jet_mass.state import (
    SOURCE_CUT,
    add_source,
    find_axis,
    from_axis,
    leverage,
    mass_of,
    open_grooming,
    standing_out,
    weigh_truth,
)
from clustergym.envs.slots import START, open_slots, show_nothing
from clustergym.jets.engine.recombination import BEAM, DROP, apply, is_current, load, open_engine
from clustergym.jets.events import OTHER, PRIMARY, UNTRACKED
from clustergym.jets.groomers import PHOTON_MASS

_OF_SLOT = ("linear", "square")
_PLAIN = (
    "stands_out",
    "off_axis",
    "forward",
    "share",
    "share_around",
    "share_far",
    "has_masses",
    "photon",
    "mass",
)
_SQUASHED = ("pt", "rho", "threshold", "activity", "lone", "pileup_tracks")
_SUMS = tuple(
    f"{group}_{scale}"
    for group in ("primary", "pileup", "neutral")
    for scale in ("flow", "near", "around", "far")
)
FEATURES = _OF_SLOT + _PLAIN + _SQUASHED + _SUMS
_N_OF_SLOT, _N_FEATURES = len(_OF_SLOT), len(FEATURES)
_FIRST_SQUASHED, _FIRST_SUM = FEATURES.index(_SQUASHED[0]), FEATURES.index(_SUMS[0])
N_WEIGHTS = 10
#: Above 1, so that a particle that is all but certain is kept whole, and a clean jet is left alone.
_HARD_PAY = 1.08
#: In GeV. A kaon or a neutron of less energy, where rounding fakes no mass, shows that masses are given.
_KAON_MASS, _PRECISE_ENERGY = 0.4, 30.0
#: Nothing is merged, so the engine is spared its search for neighbours.
_NO_REACH = 1e-9
#: A primary track counts as lone below about this flow, which a 300 GeV prong gives at ΔR = 0.3.
_LONE_FLOW = 3000.0


@inlined
def slot_weight(slot: int, n_slots: int) -> float:
    """1, 0, then rising squares: most particles deserve little, and there the steps must be fine."""
    return ((slot - 1) / (n_slots - 1)) ** 2 if slot else 1.0


@subroutine
def _settle(dynamics: np.ndarray, particle: int, weight: float) -> None:
    jet = open_grooming(dynamics)
    jet.weight[particle] = weight
    for axis in range(4):
        jet.finished[axis] += weight * open_engine(jet.engine).momenta[4 * particle + axis]
    apply(jet.engine, particle, np.int64(BEAM if weight else DROP))


@inlined
def _own_mass(engine: np.ndarray, particle: int) -> float:
    momenta, at = open_engine(engine).momenta, 4 * particle
    return mass_of(momenta[at], momenta[at + 1], momenta[at + 2], momenta[at + 3])


@subroutine
def _list_sources(dynamics: np.ndarray, vertex: np.ndarray) -> None:
    """Primary tracks, then pile-up tracks, then the other particles that stand out."""
    jet = open_grooming(dynamics)
    head = jet.head
    for group, kind in enumerate((PRIMARY, OTHER, UNTRACKED)):
        jet.group_start[group] = head.n_sources
        for row in range(len(vertex)):
            if vertex[row] == kind and is_current(jet.engine, row):
                pt = pt_of(jet.engine, row)
                if kind != UNTRACKED:
                    add_source(dynamics, row, pt, 1.0)
                elif pt > SOURCE_CUT * head.threshold:
                    add_source(dynamics, row, pt, standing_out(pt, head.threshold))
    jet.group_start[3], head.lone, n_primary = head.n_sources, 0.0, jet.group_start[1]
    for at in range(n_primary):
        flow = surroundings(dynamics, jet.source_along[at], jet.source_around[at], np.int64(0), n_primary)[0]
        head.lone += 1 / (1 + (flow / _LONE_FLOW) ** 2)


@lean_kernel
def load_tracked(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    (particles, hard, vertex), dynamics = read_order(state, address), open_slots(state).dynamics
    jet = open_grooming(dynamics)
    jet.head.in_hand, jet.head.has_masses = 0, 0.0
    if load(jet.engine, particles, _NO_REACH, 0.0):
        find_axis(dynamics, particles)
        _list_sources(dynamics, vertex)
        weigh_truth(dynamics, particles, hard)
        for row in range(len(particles)):
            if vertex[row] != UNTRACKED and is_current(jet.engine, row):
                _settle(dynamics, row, 1.0 if vertex[row] == PRIMARY else 0.0)
            elif particles[row, 3] < _PRECISE_ENERGY and _own_mass(jet.engine, row) > _KAON_MASS:
                jet.head.has_masses = 1.0
    return 0.0, False


@inlined
def _stake(dynamics: np.ndarray) -> float:
    """Errors count squared, so with this root a particle counts by its leverage, and all jets about alike."""
    jet = open_grooming(dynamics)
    crowding = (open_engine(jet.engine).head.particles + 100) / 400
    return math.sqrt((min(leverage(dynamics, jet.head.in_hand), 1.0) + 0.01) / crowding)


@inlined
def _share(primary: float, pileup: float) -> float:
    return 4 * (primary + 1e-9) / (primary + pileup + 1e-9)


@inlined
def _describe_hand(dynamics: np.ndarray, row: np.ndarray) -> None:
    jet = open_grooming(dynamics)
    head, starts, sums = jet.head, jet.group_start, row[_FIRST_SUM:]
    pt, (along, around) = pt_of(jet.engine, head.in_hand), from_axis(dynamics, head.in_hand)
    for group in range(3):
        flow, near, middle, far = surroundings(dynamics, along, around, starts[group], starts[group + 1])
        own = sums[4 * group :]
        own[0], own[1], own[2], own[3] = flow / 2000, near / 100, middle / 1000, far / 300
    plain, n_pileup = row[_N_OF_SLOT:], starts[2] - starts[1]
    plain[0], plain[1] = (
        4 * pt / (pt + 2 * head.threshold + 1e-9),
        limited(2 * math.sqrt(along**2 + around**2)),
    )
    plain[2], plain[3] = (
        min(max(2 * abs(along + head.axis_rapidity) - 4, 0.0), 3.0),
        _share(head.lone + 1, n_pileup),
    )
    plain[4], plain[5] = _share(sums[2], sums[6]), _share(sums[3], sums[7])
    mass, known = _own_mass(jet.engine, head.in_hand), 2 * head.has_masses
    plain[6], plain[7], plain[8] = known, known * (mass < PHOTON_MASS), known * min(mass, 1.0)
    raw = row[_FIRST_SQUASHED:]
    raw[0], raw[1], raw[2] = pt / 0.2, head.rho / 20, head.threshold
    raw[3], raw[4], raw[5] = 8 * head.activity, head.lone / 4, n_pileup / 40
    for feature in range(_FIRST_SQUASHED, _N_FEATURES):
        row[feature] = squashed(row[feature])


@subroutine
def _observe(dynamics: np.ndarray, n_slots: int, observation: np.ndarray) -> None:
    _describe_hand(dynamics, observation)
    stake = _stake(dynamics)
    for slot in range(n_slots):
        weight, row = slot_weight(slot, n_slots), observation[slot * _N_FEATURES :]
        row[0], row[1] = stake * weight, stake * weight * weight
        for feature in range(_N_OF_SLOT, _N_FEATURES):
            row[feature] = observation[feature]


@lean_kernel
def step_tracked(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, reward = open_slots(state), 0.0
    jet, n_slots = open_grooming(slots.dynamics), len(slots.target)
    head, acted = jet.head, action != START and not slots.head.terminated
    if acted:
        weight, is_hard = slot_weight(action, n_slots), jet.is_hard[head.in_hand]
        reward = head.shaping * _stake(slots.dynamics) * weight * (2 * _HARD_PAY * is_hard - weight)
        _settle(slots.dynamics, head.in_hand, weight)
    else:
        for slot in range(n_slots):
            slots.target[slot], jet.listed[slot] = slot, DROP if slot == DROP_SLOT else BEAM
    if not open_engine(jet.engine).head.remaining:
        show_nothing(state, observation)
        return reward + final_reward(slots.dynamics) if acted else 0.0, True
    while not is_current(jet.engine, head.in_hand):
        head.in_hand += 1
    rule = 0 if pt_of(jet.engine, head.in_hand) > head.threshold else DROP_SLOT
    slots.head.n_shown, slots.head.terminated, slots.head.stage = n_slots, False, 0
    slots.head.expert, slots.head.shortcut, slots.head.best = rule, rule, np.uint64(1) << np.uint64(rule)
    _observe(slots.dynamics, n_slots, observation)
    return reward, False
