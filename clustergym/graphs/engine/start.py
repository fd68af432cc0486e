"""Setting the engine up on a graph."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.graphs.engine.levels import begin_phase, return_to_input
from clustergym.graphs.engine.state import ENGINE, MOVING, TINY, engine_lengths, open_engine
from clustergym.graphs.graph import Graph
from clustergym.graphs.quality import largest_weight

SINGLETONS = np.empty(0, np.uint32)


@lean_kernel
def _load(
    state: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    largest: float,
    resolution: float,
) -> None:
    """Copy a graph into an arena that is laid out for it."""
    engine = open_engine(state)
    head = engine.head
    written, total, loops = np.uint32(0), 0.0, 0.0
    for node in range(np.uint32(len(indptr) - 1)):
        engine.indptr[node], degree = written, 0.0
        for edge in range(indptr[node], indptr[np.uint32(node + 1)]):
            weight, is_loop = weights[edge] / largest, indices[edge] == node
            engine.indices[written], engine.weights[written] = indices[edge], max(weight, TINY)
            written = np.uint32(written + ((weights[edge] > 0.0) & (not is_loop)))
            degree += weight * (1 + is_loop)
            loops += 2 * weight * is_loop
        engine.degree[node] = degree
        total += degree
    head.n_input_nodes = len(indptr) - 1
    engine.indptr[head.n_input_nodes] = written
    head.total_degree, head.loop_degree = max(total, TINY), loops
    head.null_scale = resolution / max(total, 1.0)
    head.mean_weight = max((total - loops) / max(float(written), 1.0), TINY)


@subroutine
def _score_start(state: np.ndarray) -> None:
    engine = open_engine(state)
    head, community = engine.head, engine.community
    inside, squares = head.loop_degree, 0.0
    for node in range(head.n_nodes):
        squares += engine.community_degree[node] ** 2
        if not head.from_singletons:
            for edge in range(engine.indptr[node], engine.indptr[node + 1]):
                inside += engine.weights[edge] * (community[engine.indices[edge]] == community[node])
    head.inside, head.squares = inside, squares


@lean_kernel
def begin(state: np.ndarray, rng: np.uint64, refines: bool, n_passes: int, labels: np.ndarray) -> None:
    """Start a run on the loaded graph, from labels below the node count or from `SINGLETONS`."""
    engine = open_engine(state)
    head = engine.head
    head.rng, head.refines, head.n_passes = rng, refines, n_passes
    head.passes_done = head.sweeps_begun = head.visits = head.work = 0
    return_to_input(state)
    for node in range(head.n_nodes):
        engine.community[node] = labels[node] if len(labels) else node
    for community in range(len(engine.link)):
        engine.link[community] = 0.0
    begin_phase(state, np.int64(MOVING))
    head.from_singletons = len(labels) == 0
    _score_start(state)


class Plan(NamedTuple):
    """How a graph lies in an arena."""

    table: np.ndarray
    size: int
    largest_weight: float


_plans: WeakKeyDictionary[Graph, Plan] = WeakKeyDictionary()


def plan(graph: Graph) -> Plan:
    """Remembered per graph, since envs load the same graphs over and over."""
    if graph not in _plans:
        table, size = ENGINE.table(**engine_lengths(graph.n_nodes, len(graph.indices)))
        _plans[graph] = Plan(table, size, largest_weight(graph))
    return _plans[graph]


def loaded_engine(graph: Graph, resolution: float, memory: np.ndarray | None = None) -> np.ndarray:
    """An arena with `graph` in it, ready for `begin`. `memory` needs `plan(graph).size` words."""
    table, size, largest = plan(graph)
    state = np.empty(size, np.uint64) if memory is None else memory
    state[: len(table)] = table
    _load(state, graph.indptr, graph.indices, graph.weights, largest, resolution)
    return state
