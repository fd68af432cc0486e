"""One step of JetMass-v0. A slot's target is its place in the list of partners."""

import math

import numpy as np

from clustergym.core.compiled.intrinsics import arena_at, array_at
from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.envs.jets.jet_mass.features import angle_between, observe, pt_of
from clustergym.envs.jets.jet_mass.state import (
    LEAST_MASS,
    SOURCE_CUT,
    add_source,
    find_axis,
    mass_of,
    open_grooming,
    standing_out,
    weigh_truth,
)
from clustergym.envs.orders import MOST_WORDS, OWN, lay_out
from clustergym.envs.slots import START, chosen_slot, open_slots, show_nothing, shuffle_slots
from clustergym.jets.engine.recombination import (
    BEAM,
    DROP,
    MAX_RADIUS,
    apply,
    closest,
    is_current,
    neighbours,
    open_engine,
)
from clustergym.jets.engine.recombination import load as load_engine

DROP_SLOT, FIRST_MERGE = 1, 2
#: What a jet knows of its event. Only an event with tracks has the last.
LEVELS = ("rho", "threshold", "activity")
#: The expert's soft drop, with β = 1.
Z_CUT = 0.05
#: Soft radiation that looks like pile-up is lost. Charging more for a loss offsets part of that bias.
LOSS_WEIGHT = 1.25
#: A step's reward levels off above this leverage, in GeV, or hard prongs would drown the rest.
SMALL_EFFECT = 0.1


@inlined
def read_order(state: np.ndarray, address: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order has the number of particles, the addresses of them, `hard` and `vertex`, and the `LEVELS`."""
    order = arena_at(address, MOST_WORDS)
    own, numbers = order[OWN:].view(np.int64), order[OWN:].view(np.float64)
    lay_out(state, order)
    jet = open_grooming(open_slots(state).dynamics)
    jet.head.rho, jet.head.threshold, jet.head.activity = numbers[4], numbers[5], numbers[6]
    for axis in range(4):
        jet.finished[axis] = 0.0
    particles = array_at(own[1], (own[0], 4), np.float64)
    return particles, array_at(own[2], own[0], np.bool_), array_at(own[3], own[0], np.int8)


@lean_kernel
def load(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    """Start on a jet. One that does not fit counts as empty."""
    (particles, hard, _vertex), dynamics = read_order(state, address), open_slots(state).dynamics
    jet = open_grooming(dynamics)
    # Cambridge/Aachen with no beam in reach, so that the jet is put together from its smallest angles up.
    if load_engine(jet.engine, particles, MAX_RADIUS, 0.0):
        find_axis(dynamics, particles)
        for row in range(len(particles)):
            pt, threshold = math.sqrt(particles[row, 0] ** 2 + particles[row, 1] ** 2), jet.head.threshold
            if pt > SOURCE_CUT * threshold and is_current(jet.engine, row):
                add_source(dynamics, row, pt, standing_out(pt, threshold))
        weigh_truth(dynamics, particles, hard)
    return 0.0, False


@lean_kernel
def masses(dynamics: np.ndarray) -> tuple[float, float]:
    """Of all that has gone to the beam, and the truth."""
    jet = open_grooming(dynamics)
    return mass_of(jet.finished[0], jet.finished[1], jet.finished[2], jet.finished[3]), jet.head.true_mass


@subroutine
def _carry_out(dynamics: np.ndarray, in_hand: int, partner: int) -> float:
    """Return the step's shaped reward."""
    jet = open_grooming(dynamics)
    hard, pileup = jet.hard_effect[in_hand], jet.pileup_effect[in_hand]
    apply(jet.engine, in_hand, partner)
    if partner >= 0:
        kept = min(in_hand, partner)
        jet.size[kept] = jet.size[in_hand] + jet.size[partner]
        jet.hard_effect[kept] = hard + jet.hard_effect[partner]
        jet.pileup_effect[kept] = pileup + jet.pileup_effect[partner]
        return 0.0
    if partner == BEAM:
        for axis in range(4):
            jet.finished[axis] += open_engine(jet.engine).momenta[4 * in_hand + axis]
    gain = pileup - LOSS_WEIGHT * hard if partner == DROP else -pileup
    return jet.head.shaping * gain / (hard + abs(pileup) + SMALL_EFFECT)


@subroutine
def _take_in_hand(dynamics: np.ndarray) -> int:
    """Take the softer end of the closest pair, and list its partners. Return how many, or 0 at the end."""
    jet = open_grooming(dynamics)
    engine, listed = jet.engine, jet.listed
    in_hand, partner, _ = closest(engine)
    while partner == BEAM:
        if in_hand == BEAM:
            return 0
        _carry_out(dynamics, in_hand, np.int64(BEAM))
        in_hand, partner, _ = closest(engine)
    if pt_of(engine, in_hand) > pt_of(engine, partner):
        in_hand, partner = partner, in_hand
    jet.head.in_hand, listed[0], listed[DROP_SLOT], listed[FIRST_MERGE] = in_hand, BEAM, DROP, partner
    if len(listed) == FIRST_MERGE + 1:
        return len(listed)
    others = listed[FIRST_MERGE:]
    return FIRST_MERGE + neighbours(engine, in_hand, MAX_RADIUS, np.bool_(True), others, jet.distances)


@inlined
def _judge_slots(state: np.ndarray) -> None:
    """The shortcut is SoftKiller, and the expert also asks soft drop's condition of every merge."""
    slots = open_slots(state)
    head, jet, nearest_slot = slots.head, open_grooming(slots.dynamics), FIRST_MERGE
    for slot in range(FIRST_MERGE, head.n_shown):
        nearest_slot = slot if slots.target[slot] == FIRST_MERGE else nearest_slot
    in_hand, nearest = jet.head.in_hand, np.int64(jet.listed[FIRST_MERGE])
    pt, angle = pt_of(jet.engine, in_hand), angle_between(jet.engine, in_hand, nearest)
    passes = pt > (pt + pt_of(jet.engine, nearest)) * Z_CUT * angle / jet.head.radius
    head.shortcut = nearest_slot if pt > jet.head.threshold else DROP_SLOT
    head.expert = head.shortcut if passes else DROP_SLOT
    head.best, head.stage = np.uint64(1) << np.uint64(head.expert), 0


@inlined
def final_reward(dynamics: np.ndarray) -> float:
    mass, true_mass = masses(dynamics)
    return -min(abs(mass - true_mass) / max(true_mass, LEAST_MASS), 1.0)


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, reward = open_slots(state), 0.0
    jet, acted = open_grooming(slots.dynamics), action != START and not slots.head.terminated
    if acted:
        partner = np.int64(jet.listed[slots.target[chosen_slot(state, action)]])
        reward = _carry_out(slots.dynamics, jet.head.in_hand, partner)
    slots.head.n_shown, slots.head.terminated = _take_in_hand(slots.dynamics), False
    if not slots.head.n_shown:
        show_nothing(state, observation)
        return reward + final_reward(slots.dynamics) if acted else 0.0, True
    for slot in range(len(slots.target)):
        slots.target[slot] = slot
    shuffle_slots(state, FIRST_MERGE)
    _judge_slots(state)
    observe(state, observation)
    return reward, False
