"""The compiled reset of the envs that move nodes."""

from weakref import WeakKeyDictionary

import numpy as np

from clustergym.core.compiled.intrinsics import arena_at, array_at
from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.envs.orders import MOST_WORDS, OWN, STREAM, Blank, Order, as_words, lay_out
from clustergym.envs.slots import open_slots
from clustergym.graphs.engine.start import begin, load_input, load_objective, plan
from clustergym.graphs.graph import Graph

_known: WeakKeyDictionary[Graph, tuple[Blank, Order]] = WeakKeyDictionary()


def graph_order(
    graph: Graph, resolution: float, refines: bool = False, passes: int = 1, labels: np.ndarray | None = None
) -> tuple[Blank, Order]:
    """The engine's blank, and the family's part of an order. The caller keeps `graph` and `labels` alive."""
    if (known := _known.get(graph)) is None:
        (table, size, largest, terms), anchors = plan(graph), graph.objective.anchors
        addresses = (array.ctypes.data for array in (graph.indptr, graph.indices, graph.weights))
        objective = terms.ctypes.data, len(terms), anchors.ctypes.data, len(anchors)
        known = _known[graph] = (
            Blank.of(table, size),
            (graph.n_nodes, *addresses, *objective, *as_words(largest)),
        )
    start = (0, 0) if labels is None else (labels.ctypes.data, len(labels))
    return known[0], (*known[1], *as_words(resolution), refines, passes, *start)


@subroutine
def load_graph(engine: np.ndarray, order: np.ndarray) -> None:
    own, numbers = order[OWN:].view(np.int64), order[OWN:].view(np.float64)
    indptr = array_at(own[1], own[0] + 1, np.uint32)
    indices = array_at(own[2], np.int64(indptr[-1]), np.uint32)
    load_input(engine, indptr, indices, array_at(own[3], len(indices), np.float64), numbers[8], numbers[9])
    load_objective(
        engine, array_at(own[4], own[5], np.float64), array_at(own[6], own[7], np.uint32), numbers[9]
    )
    begin(engine, order[STREAM], own[10] != 0, own[11], array_at(own[12], own[13], np.uint32))


@lean_kernel
def load(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    order = arena_at(address, MOST_WORDS)
    lay_out(state, order)
    load_graph(open_slots(state).dynamics, order)
    return 0.0, False
