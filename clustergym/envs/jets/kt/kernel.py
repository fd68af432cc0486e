"""One step of the envs that imitate the kt family. A slot's target is its place in the neighbour list."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.intrinsics import arena_at, array_at
from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.compiled.rng import random_below
from clustergym.envs.orders import MOST_WORDS, OWN, STREAM, lay_out
from clustergym.envs.slots import (
    START,
    chosen_slot,
    imitation_reward,
    open_slots,
    pad,
    show_nothing,
    shuffle_slots,
)
from clustergym.jets.engine.recombination import (
    BEAM,
    apply,
    closest,
    distance,
    load,
    neighbours,
    open_engine,
    position,
)
from clustergym.jets.kinematics import separation

FEATURES = ("closeness", "softer", "harder", "beam")
#: Neighbours are listed out to this many radii, so that being listed does not mean being in range.
REACH = 1.5
#: Features are logarithms, cut off here.
HIGHEST = 16.0


class Choice(NamedTuple):
    head: Annotated[Any, record(rng=np.uint64, in_hand=np.int64)]
    listed: Annotated[np.ndarray, np.int32]  # BEAM, then the neighbours by rising d_ij
    distances: Annotated[np.ndarray, np.float64]  # scratch for ranking them
    engine: Annotated[np.ndarray, np.uint64]


CHOICE = Layout(Choice)
open_choice = CHOICE.opener()


@lean_kernel
def begin(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    """The order has the particles' address and number, the radius and the power."""
    order = arena_at(address, MOST_WORDS)
    own, numbers = order[OWN:].view(np.int64), order[OWN:].view(np.float64)
    lay_out(state, order)
    choice = open_choice(open_slots(state).dynamics)
    choice.head.rng, choice.listed[0] = order[STREAM], BEAM
    load(choice.engine, array_at(own[0], (own[1], 4), np.float64), numbers[2], numbers[3])
    return 0.0, False


@lean_kernel
def count_jets(dynamics: np.ndarray) -> int:
    engine, count = open_engine(open_choice(dynamics).engine), 0
    for done in range(engine.head.steps):
        count += engine.step_partner[done] == BEAM
    return count


@subroutine
def _take_in_hand(dynamics: np.ndarray) -> tuple[int, int]:
    """Take either end of the closest pair. Return how many are listed, and the rule's place among them."""
    head, listed, distances, engine = open_choice(dynamics)
    in_hand, partner, _ = closest(engine)
    if partner != BEAM and random_below(head, 2):
        in_hand, partner = partner, in_hand
    head.in_hand, reach = in_hand, REACH * open_engine(engine).head.radius
    count = 1 + neighbours(engine, in_hand, reach, np.bool_(False), listed[1:], distances)
    place = 0
    while place < count - 1 and listed[place] != partner:
        place += 1
    listed[place] = partner  # exact ties can crowd it out of the list
    return count, place


@inlined
def _limited_log(ratio2: float) -> float:
    """The logarithm of a ratio, given its square. 0 / 0 counts as 1."""
    logarithm = 0.5 * math.log(ratio2)
    return min(max(logarithm, -HIGHEST), HIGHEST) if logarithm == logarithm else 0.0


@inlined
def _relative_to(engine: np.ndarray, in_hand: int, other: int) -> tuple[float, float]:
    """ΔR²/R² and the square of the pT ratio. The beam is as hard as the pseudojet, and R away."""
    if other == BEAM:
        return 1.0, 1.0
    momenta, radius = open_engine(engine).momenta, open_engine(engine).head.radius
    own = momenta[4 * in_hand] ** 2 + momenta[4 * in_hand + 1] ** 2
    apart = separation(*position(engine, in_hand), *position(engine, other))
    return apart / (radius * radius), (momenta[4 * other] ** 2 + momenta[4 * other + 1] ** 2) / own


@inlined
def _observe(state: np.ndarray, rules_place: int, observation: np.ndarray) -> None:
    slots = open_slots(state)
    head, choice = slots.head, open_choice(slots.dynamics)
    in_hand, least_angle = choice.head.in_hand, np.inf
    least_distance = distance(choice.engine, in_hand, np.int64(choice.listed[rules_place]))
    head.best = head.stage = 0
    pad(observation)
    for slot in range(head.n_shown):
        other = np.int64(choice.listed[slots.target[slot]])
        angle2, ratio2 = _relative_to(choice.engine, in_hand, other)
        start, log_ratio = slot * len(FEATURES), _limited_log(ratio2)
        observation[start] = max(_limited_log(REACH * REACH / angle2), 0.0)
        observation[start + 1] = max(-log_ratio, 0.0)
        observation[start + 2] = max(log_ratio, 0.0)
        observation[start + 3] = slot == 0
        head.best |= np.uint64(distance(choice.engine, in_hand, other) <= least_distance) << np.uint64(slot)
        if slots.target[slot] == rules_place:
            head.expert = slot
        if angle2 < least_angle:
            head.shortcut, least_angle = slot, angle2


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, reward = open_slots(state), 0.0
    choice = open_choice(slots.dynamics)
    if action != START and not slots.head.terminated:
        reward = imitation_reward(state, action)
        partner = np.int64(choice.listed[slots.target[chosen_slot(state, action)]])
        apply(choice.engine, choice.head.in_hand, partner)
    if not open_engine(choice.engine).head.remaining:
        show_nothing(state, observation)
        return reward, True
    slots.head.n_shown, rules_place = _take_in_hand(slots.dynamics)
    for slot in range(len(slots.target)):
        slots.target[slot] = slot
    shuffle_slots(state, 1)
    _observe(state, rules_place, observation)
    return reward, False
