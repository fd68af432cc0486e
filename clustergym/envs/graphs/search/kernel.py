"""One step of LouvainSearch-v0."""

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.envs.slots import START, open_slots, show_nothing
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.search.operations import (
    is_spent,
    return_to_best,
    run_operation,
    start_operation,
)
from clustergym.graphs.search.state import gain_scale, observe, open_search


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots = open_slots(state)
    search = open_search(slots.dynamics)
    before = search.head.best
    if action != START and not slots.head.terminated:
        start_operation(slots.dynamics, action)
        run_operation(slots.dynamics, np.int64(2**62))
        if is_spent(slots.dynamics):
            return_to_best(slots.dynamics)
            search.head.best += split_into_pieces(search.engine)[1]
            slots.head.terminated = True
    if slots.head.terminated:
        show_nothing(state, observation)
    else:
        slots.head.n_shown, slots.head.best = len(search.spent), 1
        observe(slots.dynamics, observation)
    gained = (search.head.best - before) * gain_scale(slots.dynamics)
    return gained * slots.head.right_reward, slots.head.terminated
