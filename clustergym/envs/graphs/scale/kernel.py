"""One step of LouvainScale-v0. The scales are found at the reset, so a step only looks them up."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.envs.slots import START, chosen_slot, open_slots, pad, show_nothing


class Walk(NamedTuple):
    #: The scale in hand, and those at which the expert and the shortcut stop.
    head: Annotated[Any, record(scale=np.int64, expert=np.int64, shortcut=np.int64, labelled=np.bool_)]
    resolutions: Annotated[np.ndarray, np.float64]
    agreement: Annotated[np.ndarray, np.float64]  # per scale, with the true groups; for the reward alone
    features: Annotated[np.ndarray, np.float32]  # a row per scale
    labels: Annotated[np.ndarray, np.uint32]  # a row per scale


WALK = Layout(Walk)
open_walk = WALK.opener()


@inlined
def _show(state: np.ndarray, observation: np.ndarray) -> None:
    slots = open_slots(state)
    head, walk = slots.head, open_walk(slots.dynamics)
    scale, width = walk.head.scale, len(observation) // len(slots.target)
    n_shown = min(len(slots.target), len(walk.resolutions) - scale)
    head.n_shown = n_shown
    head.expert = max(min(walk.head.expert - scale, n_shown - 1), 0)
    head.shortcut = max(min(walk.head.shortcut - scale, n_shown - 1), 0)
    head.best = np.uint64(1) << np.uint64(head.expert)
    pad(observation)
    for slot in range(n_shown):
        slots.target[slot] = scale + slot
    for index in range(n_shown * width):
        observation[index] = walk.features[scale * width + index]


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, gained = open_slots(state), 0.0
    walk, stops = open_walk(slots.dynamics), slots.head.terminated
    if action != START and not stops:
        before, stride = walk.head.scale, chosen_slot(state, action)
        walk.head.scale += stride
        gained, stops = walk.agreement[walk.head.scale] - walk.agreement[before], stride == 0
    if stops:
        show_nothing(state, observation)
    else:
        _show(state, observation)
    return gained * slots.head.right_reward, slots.head.terminated
