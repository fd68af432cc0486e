"""One step of LouvainModularity-v0."""

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.envs.graphs.slots import carry_out, fill_slots, judge_slots
from clustergym.envs.slots import START, open_slots, pad, show_nothing
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES, option_features, write_context
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.moves import advance
from clustergym.graphs.engine.state import current_modularity

FEATURES = OPTION_FEATURES + CONTEXT_FEATURES
_WIDTH, _OWN = len(FEATURES), len(OPTION_FEATURES)


@inlined
def _observe(state: np.ndarray, observation: np.ndarray) -> None:
    slots = open_slots(state)
    pad(observation)
    write_context(slots.dynamics, observation[_OWN:_WIDTH])
    for slot in range(slots.head.n_shown):
        features = option_features(slots.dynamics, np.int64(slots.target[slot]))
        for index in range(_WIDTH):
            observation[slot * _WIDTH + index] = features[index] if index < _OWN else observation[index]


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, gained = open_slots(state), 0.0
    acts = action != START and not slots.head.terminated
    if acts:
        before = current_modularity(slots.dynamics)
        carry_out(state, slots.dynamics, action)
        gained = current_modularity(slots.dynamics) - before
    if advance(slots.dynamics):
        fill_slots(state)
        judge_slots(state, slots.dynamics)
        _observe(state, observation)
    else:
        gained += split_into_pieces(slots.dynamics)[1] if acts else 0.0
        show_nothing(state, observation)
    return gained * slots.head.right_reward, slots.head.terminated
