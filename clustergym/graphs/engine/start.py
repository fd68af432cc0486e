"""Setting the engine up on a graph."""

import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.graphs.engine.levels import begin_phase, return_to_input
from clustergym.graphs.engine.state import ENGINE, MOVING, TINY, engine_lengths, has_masses, open_engine
from clustergym.graphs.graph import Graph
from clustergym.graphs.quality import largest_weight
from clustergym.graphs.rows import Rows

SINGLETONS = np.empty(0, np.uint32)


@subroutine
def load_rows(
    state: np.ndarray, rows: Rows, largest: float, first: int, end: int
) -> tuple[int, float, float, float]:
    """Copy these nodes' rows to where they begin in the input, without loops and zero weights.

    Returns where they end; the sum of their degrees; and the loops' and the other edges' signed parts of it.
    """
    engine, (indptr, indices, weights) = open_engine(state), rows
    written, total, loops, links = indptr[first], 0.0, 0.0, 0.0
    for node in range(np.uint32(first), np.uint32(end)):
        engine.indptr[node], degree, net = written, 0.0, 0.0
        for edge in range(indptr[node], indptr[np.uint32(node + 1)]):
            weight = weights[edge] / largest
            if indices[edge] == node:
                degree += 2 * abs(weight)
                loops += 2 * weight
            elif weights[edge] != 0.0:
                engine.indices[written] = indices[edge]
                engine.weights[written] = math.copysign(max(abs(weight), TINY), weight)
                written = np.uint32(written + 1)
                degree += abs(weight)
                net += weight
        engine.degree[node] = degree
        total += degree
        links += net
    return int(np.int64(written)), total, loops, links


@lean_kernel
def end_loading(
    state: np.ndarray, n_nodes: int, sums: tuple[int, float, float, float], resolution: float
) -> None:
    """Given what `load_rows` returns, for all the nodes."""
    engine, (written, total, loops, links) = open_engine(state), sums
    head = engine.head
    head.n_input_nodes, engine.indptr[n_nodes] = n_nodes, written
    head.total_degree, head.always_inside, head.link_degree = max(total, TINY), loops, links
    head.null_scale = resolution / max(total, 1.0)
    head.mean_weight = max((total - abs(loops)) / max(float(written), 1.0), TINY)
    head.repels = head.on_threads = False


@lean_kernel
def load_input(
    state: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    largest: float,
    resolution: float,
) -> None:
    """Copy a graph into an arena that is laid out for it."""
    n_nodes, rows = len(indptr) - 1, (indptr, indices, weights)
    end_loading(state, n_nodes, load_rows(state, rows, largest, np.int64(0), n_nodes), resolution)


@lean_kernel
def load_objective(state: np.ndarray, terms: np.ndarray, anchors: np.ndarray, resolution: float) -> None:
    """Add an objective to the loaded graph. `terms` are as in `Plan`."""
    engine = open_engine(state)
    head, n_nodes = engine.head, engine.head.n_input_nodes
    if len(terms):
        head.total_degree = total = terms[0]
        head.null_scale, head.repels = resolution / total, terms[2] != 0
        head.always_inside += resolution * terms[1] * total
        for node in range(n_nodes):
            engine.mass[node] = terms[3 + node] * total
            engine.countermass[node] = terms[3 + n_nodes + node] * total
    for node, anchor in enumerate(anchors):
        engine.tied[node] = anchor
        if anchor < node:  # each leads to the one before it, and the first to the last
            engine.tied[node], engine.tied[anchor] = engine.tied[anchor], node


@inlined
def count_squares(state: np.ndarray) -> None:
    engine, squares = open_engine(state), 0.0
    for community in range(engine.head.n_nodes):
        squares += engine.community_mass[community] ** 2
        if has_masses(state):
            squares -= engine.community_countermass[community] ** 2
    engine.head.squares = squares


@subroutine
def _score_start(state: np.ndarray) -> None:
    engine = open_engine(state)
    head, community = engine.head, engine.community
    inside = head.always_inside
    if len(engine.tied) or not head.from_singletons:
        for node in range(head.n_nodes):
            for edge in range(engine.indptr[node], engine.indptr[node + 1]):
                inside += engine.weights[edge] * (community[engine.indices[edge]] == community[node])
    head.inside = inside
    count_squares(state)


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
    for node in range(head.n_nodes if len(engine.tied) and not len(labels) else np.uint32(0)):
        engine.community[node] = engine.community[min(engine.tied[node], node)]
    for community in range(len(engine.link)):
        engine.link[community] = 0.0
    begin_phase(state, np.int64(MOVING))
    head.from_singletons = len(labels) == 0
    if not head.on_threads:
        _score_start(state)


class Plan(NamedTuple):
    """How a graph lies in an arena."""

    table: np.ndarray
    size: int
    largest_weight: float
    #: Of an objective with masses: its total, its offset, whether it repels, and then both rows of masses.
    terms: np.ndarray


_plans: WeakKeyDictionary[Graph, Plan] = WeakKeyDictionary()


def plan(graph: Graph) -> Plan:
    """Remembered per graph, since envs load the same graphs over and over."""
    if graph not in _plans:
        objective = graph.objective
        extras = not objective.is_plain, len(objective.anchors) > 0
        table, size = ENGINE.table(**engine_lengths(graph.n_nodes, len(graph.indices), *extras))
        terms = np.append([objective.total, objective.offset, objective.repels] * extras[0], objective.masses)
        _plans[graph] = Plan(table, size, largest_weight(graph), terms)
    return _plans[graph]


def loaded_engine(graph: Graph, resolution: float, memory: np.ndarray | None = None) -> np.ndarray:
    """An arena with `graph` in it, ready for `begin`. `memory` needs `plan(graph).size` words."""
    table, size, largest, terms = plan(graph)
    state = np.empty(size, np.uint64) if memory is None else memory
    state[: len(table)] = table
    load_input(state, graph.indptr, graph.indices, graph.weights, largest, resolution)
    if len(terms) or len(graph.objective.anchors):
        load_objective(state, terms, graph.objective.anchors, resolution)
    return state
