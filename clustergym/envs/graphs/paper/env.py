"""LouvainPaper-v0."""

import functools
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.envs.graphs.base import GraphSource, MoveEnv
from clustergym.envs.graphs.orders import graph_order
from clustergym.envs.graphs.paper.kernel import FEATURES, SWEEP, load, step
from clustergym.envs.orders import Blank, Order
from clustergym.graphs.engine.start import plan
from clustergym.graphs.graph import Graph

LEAST_WEIGHT = 1e-6


@functools.lru_cache(maxsize=128)
def _prepared(graph: Graph, *part: int | None) -> tuple[Graph, Blank]:
    """The graph with scaled weights, and the sweep over a slice of its nodes in order of first mention."""
    rows = np.repeat(np.arange(graph.n_nodes), np.diff(graph.indptr))
    low, high = graph.weights.min(initial=np.inf), graph.weights.max(initial=0)
    weights = np.interp(graph.weights, (low, high), (LEAST_WEIGHT, 1)) if low < high else np.ones(len(rows))
    mentions = np.insert(graph.indices, graph.indptr[:-1].astype(int), np.arange(graph.n_nodes))
    order = np.argsort(np.unique(mentions, return_index=True)[1])[slice(*part)]
    loops = np.bincount(rows, weights * (rows == graph.indices), graph.n_nodes)
    scaled = Graph.from_arcs(rows, graph.indices, weights, nodes=graph.nodes)
    table, size, _ = plan(scaled)
    start = SWEEP.allocate(order=len(order), loop=len(loops), engine=size)
    sweep = SWEEP.views(start)
    sweep.order[:], sweep.loop[:], sweep.engine[: len(table)] = order, loops, table
    return scaled, Blank.of(start[: len(start) - size + len(table)], len(start))


class LouvainPaperEnv(MoveEnv):
    """The environment of Forster and Fülöp's "Hierarchical clustering with deep Q-learning", as written.

    ## Episode
    One sweep of Louvain's first level, one step per node. Nodes come in the order of first mention when the
    rows are read one after another. `nodes=slice(10_000)` visits only that part of the order.
    Weights are first mapped linearly onto [1e-6, 1], and `partition()` and the last `info` score that graph.

    ## Actions
    Slot 0 is the node itself, and stays. The next four are its first four neighbours in file order: choosing
    one joins its community. Later neighbours are not shown. The rest are dummies, which stay.

    ## Observation
    `n_slots` rows of raw values, flattened. A dummy's are all -1.

    | Feature | Meaning |
    |---|---|
    | `weight` | Of the edge to the slot's node; 0 in slot 0 |
    | `degree`, `loop` | That node's weighted degree and self-loop |
    | `community` | The number of its community |
    | `total_weight` | Of the graph |

    A community's degree is not among them, so the observation does not always decide the best move.
    The values' scales make it hard to learn from: see [the reproduction](../results/paper.md).

    ## Reward
    +10000 for the best of the moves shown (ties count), and -1000 otherwise. `rewards=` sets both.
    No policy changes an episode's length, so none earns more than the expert.

    ## Arguments
    `graph`, `n_slots` and the last `info` are as in LouvainCluster-v0.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    load_kernel = staticmethod(load)

    def __init__(
        self,
        graph: GraphSource = None,
        *,
        n_slots: int = 5,
        nodes: slice | None = None,
        rewards: tuple[float, float] = (10_000.0, -1000.0),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(
            graph, 1.0, n_slots=n_slots, rewards=rewards, render_mode=render_mode, highest_feature=2**32
        )
        if not isinstance(nodes, slice | None):
            raise InputError(f"nodes must be a slice, such as slice(10_000), not {nodes!r}")
        self._part = nodes or slice(None)

    def _engine(self) -> np.ndarray:
        return SWEEP.view(super()._engine(), "engine")

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        part = self._part
        self.graph, blank = _prepared(self._pick_graph(options), part.start, part.stop, part.step)
        return self._reserve(blank, rng) + graph_order(self.graph, 1.0)[1]
