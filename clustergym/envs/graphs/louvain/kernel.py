"""One step of LouvainCluster-v0."""

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.envs.graphs.slots import carry_out, fill_slots, judge_slots
from clustergym.envs.slots import START, imitation_reward, open_slots, pad, show_nothing
from clustergym.graphs.engine.moves import advance, option_terms
from clustergym.graphs.engine.state import TINY

FEATURES = ("link", "expected", "gain", "stays")


@inlined
def _observe(state: np.ndarray, observation: np.ndarray) -> None:
    slots = open_slots(state)
    gains, largest = slots.merit, TINY
    for slot in range(len(gains)):
        link, expected = option_terms(slots.dynamics, slots.target[slot])
        largest = max(largest, max(link, expected))
    scale = 1 / largest
    pad(observation)
    for slot in range(slots.head.n_shown):
        link, expected = option_terms(slots.dynamics, slots.target[slot])
        start = slot * len(FEATURES)
        observation[start] = link * scale
        observation[start + 1] = expected * scale
        observation[start + 2] = (gains[slot] - gains[0]) * scale / 2
        observation[start + 3] = 0.0
    observation[3] = 1.0


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, reward = open_slots(state), 0.0
    if action != START and not slots.head.terminated:
        reward = imitation_reward(state, action)
        carry_out(state, slots.dynamics, action)
    if not advance(slots.dynamics):
        show_nothing(state, observation)
        return reward, True
    fill_slots(state)
    judge_slots(state, slots.dynamics)
    _observe(state, observation)
    return reward, False
