"""One step of LouvainPaper-v0."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.intrinsics import arena_at
from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.envs.graphs.orders import load_graph
from clustergym.envs.graphs.slots import carry_out, judge_slots
from clustergym.envs.orders import MOST_WORDS, lay_out
from clustergym.envs.slots import START, imitation_reward, open_slots, pad, show_nothing
from clustergym.graphs.engine.moves import list_options, take_in_hand
from clustergym.graphs.engine.state import open_engine

FEATURES = ("weight", "degree", "loop", "community", "total_weight")


class Sweep(NamedTuple):
    head: Annotated[Any, record(position=np.int64)]
    order: Annotated[np.ndarray, np.uint32]
    loop: Annotated[np.ndarray, np.float64]  # per node
    engine: Annotated[np.ndarray, np.uint64]


SWEEP = Layout(Sweep)
open_sweep = SWEEP.opener()


@lean_kernel
def load(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    order = arena_at(address, MOST_WORDS)
    lay_out(state, order)
    load_graph(open_sweep(open_slots(state).dynamics).engine, order)
    return 0.0, False


@inlined
def _show(state: np.ndarray, node: np.uint32, observation: np.ndarray) -> None:
    slots = open_slots(state)
    sweep = open_sweep(slots.dynamics)
    engine = open_engine(sweep.engine)
    take_in_hand(sweep.engine, node)
    list_options(sweep.engine, len(engine.option))
    first = np.int64(engine.indptr[node])
    slots.head.n_shown = min(1 + np.int64(engine.indptr[node + 1]) - first, len(slots.target))
    pad(observation)
    for slot in range(len(slots.target)):
        slots.target[slot] = 0
        if slot < slots.head.n_shown:
            other = engine.indices[first + slot - 1] if slot else node
            while engine.option[slots.target[slot]] != engine.community[other]:
                slots.target[slot] += 1
            row = observation[slot * len(FEATURES) :]
            row[0] = engine.weights[first + slot - 1] if slot else 0.0
            row[1], row[2], row[3] = engine.degree[other], sweep.loop[other], engine.community[other]
            row[4] = engine.head.total_degree / 2
    judge_slots(state, sweep.engine)


@lean_kernel
def step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    slots, reward = open_slots(state), 0.0
    sweep = open_sweep(slots.dynamics)
    if action != START and not slots.head.terminated:
        reward = imitation_reward(state, action)
        carry_out(state, sweep.engine, action)
        sweep.head.position += 1
    if sweep.head.position < len(sweep.order):
        _show(state, sweep.order[sweep.head.position], observation)
    else:
        show_nothing(state, observation)
    return reward, slots.head.terminated
