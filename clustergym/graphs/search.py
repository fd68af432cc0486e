"""The search for a graph's best partition: episodes of several passes, and recombining their results.

Every move is made by one decider, a gated network or the greedy rule; the loop is the same for both.
"""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustergym.core.jobs import run_jobs
from clustergym.core.network import Network, workspace
from clustergym.graphs.classic import DECISIONS_PER_CALL
from clustergym.graphs.engine import run_greedy
from clustergym.graphs.graph import Graph
from clustergym.graphs.levels import split_into_pieces
from clustergym.graphs.partition import Partition, overlay
from clustergym.graphs.policy import run_gated
from clustergym.graphs.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.state import ENGINE, VISIT_COST

#: How many of the best results are recombined.
POOL = 3


class Decider(NamedTuple):
    network: Network | None  # None is the greedy rule
    n_slots: int = 0


class Result(NamedTuple):
    modularity: float
    partition: Partition


def pass_cost(graph: Graph) -> int:
    return len(graph.indices) + VISIT_COST * graph.n_nodes + 1000


def default_passes(graph: Graph) -> int:
    """Small graphs get more, as theirs cost next to nothing."""
    return max(5, round(3300 / math.sqrt(pass_cost(graph))))


def episode_length(total_passes: float) -> int:
    """How to divide a budget between longer episodes and more of them."""
    return max(1, round(total_passes / max(1, round(total_passes**0.5 / 2))))


class Search:
    """Safe to improve from several threads at once."""

    def __init__(
        self, graph: Graph, resolution: float, decider: Decider, start: np.ndarray | None = None
    ) -> None:
        self.graph, self.resolution, self.decider = graph, resolution, decider
        self._start = SINGLETONS if start is None else start
        self._pool: list[Result] = []
        self._lock = threading.Lock()

    @property
    def best(self) -> Partition:
        return self._pool[0].partition

    def offer(self, result: Result) -> None:
        with self._lock:
            if all(abs(result.modularity - kept.modularity) > 1e-12 for kept in self._pool):
                self._pool = sorted([*self._pool, result], key=lambda each: -each.modularity)[:POOL]

    def episode(
        self,
        graph: Graph,
        engine: np.ndarray,
        rng: np.random.Generator,
        passes: int,
        labels: np.ndarray,
        go_on: Callable[[], bool],
    ) -> Result:
        network, n_slots = self.decider
        begin(engine, np.uint64(rng.bit_generator.random_raw()), True, passes, labels)
        if network is None:
            run = functools.partial(run_greedy, engine)
        else:
            run = functools.partial(run_gated, engine, network, n_slots, workspace(network, n_slots))
        while not run(DECISIONS_PER_CALL) and go_on():
            pass
        return Result(split_into_pieces(engine)[0], Partition.from_engine(graph, self.resolution, engine))

    def recombine(self, engine, rng, passes, go_on, share=0.3):
        parents = [each.partition.labels for each in self._pool]
        cells = functools.reduce(overlay, parents)
        coarse = self.graph.quotient(cells)
        labels = np.empty(coarse.n_nodes, np.uint32)
        labels[cells] = parents[0]
        n = int(np.clip(share * passes * pass_cost(self.graph) / pass_cost(coarse), 2, 100))
        found = self.episode(coarse, loaded_engine(coarse, self.resolution), rng, n, labels, go_on)
        self.offer(
            self.episode(self.graph, engine, rng, 1, found.partition.labels[cells].astype(np.uint32), go_on)
        )
