"""What a search by operations remembers between two of them, and what its policy sees of that."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.graphs.engine.start import loaded_engine, plan
from clustergym.graphs.engine.state import Floats, Indices, current_modularity, open_engine
from clustergym.graphs.graph import Graph

#: How many recent results, and how many ends of earlier runs, are kept for recombining.
KEPT = 3

HEAD = record(
    budget=np.float64,  # in passes
    work=np.float64,  # likewise
    sweep_cost=np.float64,  # of visiting every node of the input, as the engine counts work
    first=np.float64,  # the modularity at the start
    best=np.float64,
    change=np.float64,  # of the modularity, by the latest operation
    improved_at=np.float64,  # the work done when the best was found
    density=np.float64,
    evenness=np.float64,
    push=np.float64,  # of the pass under way
    temperature=np.float64,
    on_cores=np.int64,  # 1 in the first pass of a recombination
    operation=np.int64,  # under way, or the latest
    steps=np.int64,
    restarts=np.int64,
    annealed_level=np.int64,
    hot_sweeps=np.int64,  # left on this level
)


class SearchState(NamedTuple):
    """Between operations, the current partition is in the engine's `labels`."""

    head: Annotated[Any, HEAD]
    spent: Floats  # per operation: the work that it has had
    best: Indices  # per node
    recent: Indices  # `KEPT` rows of labels
    runs: Indices  # likewise: where the search stood at its latest restarts
    slack: Floats  # per node, for annealing
    unrest: Floats
    engine: Annotated[np.ndarray, np.uint64]


SEARCH = Layout(SearchState)
open_search = SEARCH.opener(short_loops=True)

FEATURES = (
    "latest",
    "spent",
    "left",
    "budget",
    "modularity",
    "lead",
    "below_best",
    "change",
    "stale",
    "communities",
    "size",
    "density",
    "evenness",
)
_WIDTH, _OWN = len(FEATURES), 2


def loaded_search(graph: Graph, resolution: float, n_operations: int, claim: Any = None) -> np.ndarray:
    """An arena with `graph` in it, ready for `begin_search`. `claim(size)` may supply the memory."""
    rows = dict.fromkeys(("best", "slack", "unrest"), graph.n_nodes)
    kept = dict.fromkeys(("recent", "runs"), KEPT * graph.n_nodes)
    table, size = SEARCH.table(spent=n_operations, engine=plan(graph).size, **rows, **kept)
    state = np.empty(size, np.uint64) if claim is None else claim(size)
    state[: len(table)] = table
    loaded_engine(graph, resolution, state[size - plan(graph).size :])
    return state


@inlined
def gain_scale(state: np.ndarray) -> float:
    """Headroom shrinks as modularity nears 0 or 1. Times this, a good search gains about 1 on any graph."""
    first = open_search(state).head.first
    return 10 / max(first * (1 - first), 0.01)


@inlined
def _squashed(gain: float) -> float:
    """Within [-1, 1], and steep near zero, where the late gains are."""
    return math.copysign(math.sqrt(abs(gain) / (abs(gain) + 1)), gain)


@lean_kernel
def observe(state: np.ndarray, out: np.ndarray) -> None:
    """A row of `FEATURES` for each operation, each within [-1, 1]."""
    search = open_search(state)
    head, top, scale = search.head, open_engine(search.engine).head, gain_scale(state)
    context = (
        max(1 - head.work / head.budget, 0.0),
        min(math.log1p(head.budget) / 5, 1.0),
        max(head.first, 0.0),
        _squashed(scale * (head.best - head.first)),
        _squashed(scale * (head.best - current_modularity(search.engine))),
        _squashed(scale * head.change),
        min((head.work - head.improved_at) / 10, 1.0),
        min(-math.log(max(top.squares / top.total_degree / top.total_degree, 1e-9)) / 6, 1.0),
        min(math.log1p(len(search.best)) / 14, 1.0),
        head.density,
        head.evenness,
    )
    for operation in range(len(search.spent)):
        out[operation * _WIDTH] = operation == head.operation
        out[operation * _WIDTH + 1] = min(search.spent[operation] / head.budget, 1.0)
        for index in range(_WIDTH - _OWN):
            out[operation * _WIDTH + _OWN + index] = max(context[index], -1.0)
