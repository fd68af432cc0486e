"""The compiled reset of the envs that move nodes."""

from weakref import WeakKeyDictionary

import numpy as np

from clustergym.core.compiled.addresses import array_at
from clustergym.core.compiled.intrinsics import arena_at
from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.envs.orders import MOST_WORDS, OWN, STREAM, Blank, Order, as_words, lay_out
from clustergym.envs.slots import open_slots
from clustergym.graphs.engine.start import _load, begin, plan
from clustergym.graphs.graph import Graph

_known: WeakKeyDictionary[Graph, tuple[Blank, Order]] = WeakKeyDictionary()


def graph_order(
    graph: Graph, resolution: float, refines: bool = False, passes: int = 1, labels: np.ndarray | None = None
) -> tuple[Blank, Order]:
    """The engine's blank, and the family's part of an order. The caller keeps `graph` and `labels` alive."""
    if (known := _known.get(graph)) is None:
        table, size, largest = plan(graph)
        addresses = (array.ctypes.data for array in (graph.indptr, graph.indices, graph.weights))
        known = _known[graph] = Blank.of(table, size), (graph.n_nodes, *addresses, *as_words(largest))
    start = (0, 0) if labels is None else (labels.ctypes.data, len(labels))
    return known[0], (*known[1], *as_words(resolution), refines, passes, *start)


@subroutine
def load_graph(engine: np.ndarray, order: np.ndarray) -> None:
    own, numbers = order[OWN:].view(np.int64), order[OWN:].view(np.float64)
    indptr = array_at(own[1], own[0] + 1, np.uint32)
    indices = array_at(own[2], np.int64(indptr[-1]), np.uint32)
    _load(
        engine,
        indptr,
        indices,
        array_at(own[3], len(indices), np.float64),
        numbers[4],
        numbers[5],
    )
    begin(engine, order[STREAM], own[6] != 0, own[7], array_at(own[8], own[9], np.uint32))


@lean_kernel
def load(state: np.ndarray, address: int, _: np.ndarray) -> tuple[float, bool]:
    order = arena_at(address, MOST_WORDS)
    lay_out(state, order)
    load_graph(open_slots(state).dynamics, order)
    return 0.0, False
