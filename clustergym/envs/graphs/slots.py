"""Filling the slots from the graph engine's node in hand. A slot's target is one of the engine's options."""

import numpy as np

from clustergym.core.compiled.jit import inlined
from clustergym.envs.slots import MAX_SLOTS, chosen_slot, open_slots, shuffle_slots
from clustergym.graphs.engine.moves import TIE, degree_in_hand, list_options, move, option_terms
from clustergym.graphs.engine.state import open_engine


@inlined
def fill_slots(state: np.ndarray) -> None:
    """Staying first, then the other options shuffled."""
    slots = open_slots(state)
    slots.head.n_shown = count = list_options(slots.dynamics, len(slots.target))
    for slot in range(len(slots.target)):
        slots.target[slot] = slot * (slot < count)
    shuffle_slots(state, 1)


@inlined
def judge_slots(state: np.ndarray, engine_state: np.ndarray) -> None:
    """Mark the best slots, the expert's and the heaviest link's. A dummy counts as staying.

    Leaves each slot's gain in `merit`.
    """
    slots = open_slots(state)
    head, target, gains = slots.head, slots.target, slots.merit
    tie = TIE * degree_in_hand(engine_state)
    highest, heaviest, shortcut = -np.inf, -1.0, 0
    for slot in range(len(target)):
        link, expected = option_terms(engine_state, target[slot])
        gains[slot] = link - expected
        shortcut = max(shortcut, slot * (link > heaviest))
        highest, heaviest = max(highest, link - expected), max(heaviest, link)
    best, earliest = np.uint64(0), 2**62
    for slot in range(len(target)):
        best |= np.uint64((gains[slot] + tie >= highest) & (slot < head.n_shown)) << np.uint64(slot)
        earliest = min(earliest, (gains[slot] < highest) * 2**61 + target[slot] * MAX_SLOTS + slot)
    expert = earliest % MAX_SLOTS * (gains[0] + tie < highest)
    head.best, head.expert, head.shortcut = best, expert, shortcut
    head.stage = open_engine(engine_state).head.level


@inlined
def carry_out(state: np.ndarray, engine_state: np.ndarray, action: int) -> None:
    engine, option = open_engine(engine_state), open_slots(state).target[chosen_slot(state, action)]
    move(engine_state, engine.option[option], engine.option_link[option])
