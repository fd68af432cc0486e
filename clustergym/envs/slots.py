"""What every env family shares inside its kernel: slots, dummy padding and the ± reward.

A family supplies one kernel, `step(state, action, observation) -> (reward, terminated)`. It carries out
`action` (or nothing, for `START`), then fills the slots and the observation for the next decision.
"""

import functools
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined
from clustergym.core.compiled.network import DUMMY
from clustergym.core.compiled.rng import random_below

START = -1
MAX_SLOTS = 64

HEAD = record(
    rng=np.uint64,  # shuffles slots; apart from the engine's, so that shuffling cannot change the dynamics
    best=np.uint64,  # a bit per slot that is as good as the expert's
    right_reward=np.float64,
    wrong_reward=np.float64,
    n_shown=np.uint8,  # slots that are not dummies
    expert=np.uint8,
    shortcut=np.uint8,  # the choice of the family's simple rule of thumb
    stage=np.uint8,  # what agreement is broken down by, such as the level
    terminated=np.bool_,
)


class Slots(NamedTuple):
    head: Annotated[Any, HEAD]
    target: Annotated[np.ndarray, np.uint32]  # what each slot stands for
    merit: Annotated[np.ndarray, np.float64]  # what slots are ranked by
    dynamics: Annotated[np.ndarray, np.uint64]  # the family's own arena


SLOTS = Layout(Slots)
open_slots = SLOTS.opener(short_loops=True)
#: Where `head.rng` lies: first after the table.
RNG_WORD = len(Slots._fields)


@functools.lru_cache(maxsize=4096)
def fresh_slots(n_slots: int, rewards: tuple[float, float], dynamics_size: int) -> tuple[np.ndarray, slice]:
    """The words that an episode's arena starts with, and where in it the family's own arena lies."""
    table, size = SLOTS.table(target=n_slots, merit=n_slots, dynamics=dynamics_size)
    head = np.zeros(1, HEAD)
    head["right_reward"], head["wrong_reward"] = rewards
    return np.concatenate([table, head.view(np.uint64)]), slice(size - dynamics_size, size)


@inlined
def shuffle_slots(state: np.ndarray, first: int) -> None:
    """Shuffle the real slots from `first` on."""
    slots = open_slots(state)
    target, n_shown = slots.target, slots.head.n_shown
    # Loops over slots take in the dummies too: a count that never changes is predicted, and so is quicker.
    for slot in range(np.uint32(first + 1), np.uint32(len(target))):
        drawn = np.uint32(first + random_below(slots.head, slot - first + 1))
        other = drawn if slot < n_shown else slot
        target[slot], target[other] = target[other], target[slot]


@inlined
def chosen_slot(state: np.ndarray, action: int) -> int:
    """A dummy does what slot 0 does."""
    return action if action < open_slots(state).head.n_shown else 0


@inlined
def imitation_reward(state: np.ndarray, action: int) -> float:
    head = open_slots(state).head
    return head.right_reward if (head.best >> np.uint64(action)) & np.uint64(1) else head.wrong_reward


@inlined
def pad(observation: np.ndarray) -> None:
    """Make every slot a dummy, before the real ones are written."""
    for index in range(len(observation)):
        observation[index] = DUMMY


@inlined
def show_nothing(state: np.ndarray, observation: np.ndarray) -> None:
    """The observation once no decision is left: slot 0 alone, and all zero."""
    slots = open_slots(state)
    head = slots.head
    head.n_shown, head.best, head.expert, head.shortcut, head.terminated = 1, 0, 0, 0, True
    pad(observation)
    for index in range(len(observation) // len(slots.target)):
        observation[index] = 0.0
