"""The search for a graph's best partition: episodes of several passes, and recombining their results.

A decider runs the episodes: a policy that chooses operations, or a gated network or the greedy rule that
chooses every move. Louvain's partition is the one to beat, and the winner settles until no single move gains.
"""

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.network import Network, workspace
from clustergym.core.running.tasks import Task
from clustergym.graphs.classic import DECISIONS_PER_CALL
from clustergym.graphs.engine.crew import Crew
from clustergym.graphs.engine.gated import run_gated
from clustergym.graphs.engine.moves import run_greedy
from clustergym.graphs.engine.start import SINGLETONS, begin
from clustergym.graphs.engine.state import ENGINE, VISIT_COST
from clustergym.graphs.graph import Graph
from clustergym.graphs.partition import Partition, overlay
from clustergym.graphs.search import operations
from clustergym.graphs.search.state import FEATURES, SEARCH, loaded_search, observe

#: How many of the best results are kept and recombined.
POOL = 4
LEAST_PASSES = 6
#: A recombination costs about this share of an episode, and this many passes besides.
RECOMBINING_SHARE, RECOMBINING_PASSES = 0.3, 3
#: From this many neighbours a node, a graph counts as dense.
DENSE = 40
#: Of the greedy run from single nodes that a dense graph gets beside a policy's.
FRESH_PASSES = 3
#: Modularities this close may differ by rounding alone.
SAME = 1e-12
#: Threads stir where the engine would anneal, with this much push for each degree of temperature.
PUSH_PER_DEGREE = 2.0


class Decider(NamedTuple):
    network: Network | None = None  # None is the greedy rule
    n_slots: int = 0
    #: From an observation of LouvainSearch-v0 to one of `n_slots` operations. It takes the network's place.
    policy: Callable[[np.ndarray], int] | None = None

    def load(self, crew: Crew, resolution: float) -> np.ndarray:
        """The arena that its episodes run in."""
        if self.policy:
            return loaded_search(crew.graph, resolution, self.n_slots, crew.claim, crew.load)
        return crew.load(crew.graph, resolution)

    def best_episode_length(self, graph: Graph) -> float:
        """Chosen for each decider on generated graphs: the greedy rule stalls much sooner."""
        if self.policy:  # which restarts and recombines by itself
            return 10 * graph.n_nodes**0.5 + 100
        return max(4, 0.1 * graph.n_nodes**0.5) if self.network is None else max(8, 1.2 * graph.n_nodes**0.5)


class Result(NamedTuple):
    modularity: float
    partition: Partition


def _pass_cost(graph: Graph) -> int:
    return len(graph.indices) + VISIT_COST * graph.n_nodes + 1000


def default_passes(graph: Graph) -> int:
    """Small graphs get more, since theirs cost next to nothing."""
    return max(LEAST_PASSES, round(3000 / math.sqrt(_pass_cost(graph))))


class Search:
    """Keeps the best partitions found. Several threads may each run a `Worker` on it."""

    def __init__(
        self,
        graph: Graph,
        resolution: float,
        decider: Decider,
        start: np.ndarray | None,
        stop: threading.Event,
    ) -> None:
        self.graph, self.resolution, self.decider, self.stop = graph, resolution, decider, stop
        self.start = SINGLETONS if start is None else start
        self.pool: list[Result] = []
        self._lock = threading.Lock()

    def offer(self, result: Result | None) -> None:
        with self._lock:
            if result and all(abs(result.modularity - kept.modularity) > SAME for kept in self.pool):
                self.pool = sorted([*self.pool, result], key=lambda each: -each.modularity)[:POOL]

    def finish(self, classic: Partition, crew: Crew | None = None) -> Partition:
        """The best found, or `classic` if nothing beats it, after every single move that gains."""
        beaten = self.pool and self.pool[0].modularity > classic.quality + SAME
        best = self.pool[0].partition if beaten else classic
        crew, found = (
            crew or Crew(self.graph),
            Partition(self.graph, best.labels, self.resolution, best._parents),
        )
        engine = crew.load(self.graph, self.resolution)
        while crew.settle(found.labels):  # splitting a community that the moves have cut opens new moves
            crew.split_into_pieces(engine)
            found.labels = Partition.from_pieces(self.graph, self.resolution, engine).labels
        return found


class Worker:
    """With a `crew`, the passes that a policy chooses run on its threads."""

    def __init__(
        self, search: Search, rng: np.random.Generator, deadline: float = math.inf, crew: Crew | None = None
    ) -> None:
        self.search, self.rng, self.deadline, self.crew = search, rng, deadline, crew or Crew(search.graph)
        self.engine = search.decider.load(self.crew, search.resolution)
        self._task: Task | None = None
        self._rounds_done = 0

    def _crew_for(self, graph: Graph) -> Crew:
        return self.crew if graph is self.crew.graph else Crew(graph)

    def _note_progress(self, graph: Graph, share_of_episode: float) -> None:
        if self._task and graph is self.search.graph:
            self._task.done = max(self._task.done, self._rounds_done + share_of_episode)

    def _must_stop(self) -> bool:
        return self.search.stop.is_set() or time.monotonic() >= self.deadline

    def _result(self, graph: Graph, engine: np.ndarray) -> Result:
        reached = self._crew_for(graph).split_into_pieces(engine)[0]
        return Result(reached, Partition.from_pieces(graph, self.search.resolution, engine))

    def _operate(self, crew: Crew, state: np.ndarray, operation: int) -> bool:
        """False if it had to stop."""
        crew.take_over()
        operations.start_operation(state, operation)
        on_cores = None
        while True:
            if (
                crew.is_needed and on_cores != (head := SEARCH.view(state, "head"))["on_cores"]
            ):  # a pass begins
                on_cores, push = head["on_cores"], head["push"] + PUSH_PER_DEGREE * head["temperature"]
                if not crew.run_large_levels(push, self._must_stop):
                    return False
            if operations.run_operation(state, DECISIONS_PER_CALL):
                return True
            if self._must_stop():
                return False

    def _steered_episode(self, graph: Graph, state: np.ndarray, budget: int, labels: np.ndarray) -> Result:
        """An episode of LouvainSearch-v0. If it must stop, it gives up the operation under way."""
        _, n_slots, policy = self.search.decider
        assert policy
        crew = self._crew_for(graph)
        operations.begin_search(state, np.uint64(self.rng.bit_generator.random_raw()), float(budget), labels)
        head, engine, started = SEARCH.view(state, "head"), SEARCH.view(state, "engine"), time.monotonic()
        while not (operations.is_spent(state) or self._must_stop()):
            observe(state, observation := np.empty(n_slots * len(FEATURES), np.float32))
            if not self._operate(crew, state, policy(observation)):
                break
            self._note_progress(graph, head["work"] / budget)
            if self.deadline < math.inf:  # a policy settles down at the end, so a late episode is shortened
                in_time = head["work"] * (self.deadline - started) / (time.monotonic() - started + 1e-9)
                head["budget"] = min(budget, in_time)
        parents = Partition.from_pieces(graph, self.search.resolution, engine)._parents
        operations.return_to_best(state)
        result = self._result(graph, engine)
        result.partition._parents = parents  # the last pass's groups, which `levels` nests in any partition
        return result

    def _episode(self, graph: Graph, engine: np.ndarray, n_passes: int, labels: np.ndarray) -> Result | None:
        """None if it must stop during its first pass. Any later pass is finished."""
        if self.search.decider.policy:
            return self._steered_episode(graph, engine, n_passes, labels)
        return self._moves_episode(self.search.decider, graph, engine, n_passes, labels)

    def _moves_episode(
        self, decider: Decider, graph: Graph, engine: np.ndarray, n_passes: int, labels: np.ndarray
    ) -> Result | None:
        network, n_slots, _ = decider
        begin(engine, np.uint64(self.rng.bit_generator.random_raw()), True, n_passes, labels)
        run = functools.partial(run_greedy, engine)
        if network is not None:
            run = functools.partial(run_gated, engine, network, n_slots, workspace(network, n_slots))
        started = time.monotonic()
        while not run(DECISIONS_PER_CALL):
            head, now, stopping = ENGINE.view(engine, "head"), time.monotonic(), self._must_stop()
            self._note_progress(graph, head["passes_done"] / n_passes)
            if stopping and not head["passes_done"]:
                return None
            # An agent settles down in its last passes, so a late episode is shortened and not cut off.
            in_time = (head["passes_done"] + 1) * (self.deadline - started) / (now - started + 1e-9) - 2
            head["n_passes"] = min(n_passes, max(0 if stopping else in_time, head["passes_done"] + 1))
        return self._result(graph, engine)

    def _recombine(self, episode_passes: int) -> None:
        """Search among the groups that all kept partitions agree on, then give single nodes one pass."""
        graph, parents = self.search.graph, [result.partition.labels for result in self.search.pool]
        cells = functools.reduce(overlay, parents)
        coarse = graph.quotient(cells)
        labels = np.empty(coarse.n_nodes, np.uint32)
        labels[cells] = parents[0]
        affordable = RECOMBINING_SHARE * episode_passes * _pass_cost(graph) / _pass_cost(coarse)
        engine = self.search.decider.load(Crew(coarse), self.search.resolution)
        found = self._episode(coarse, engine, int(np.clip(affordable, 2, 100)), labels)
        if found:
            labels = found.partition.labels[cells].astype(np.uint32)
            self.search.offer(self._episode(graph, self.engine, 1, labels))

    def _round(self, n_passes: int, start: np.ndarray) -> None:
        search = self.search
        search.offer(self._episode(search.graph, self.engine, n_passes, start))
        if len(search.pool) > 1 and not self._must_stop():
            self._recombine(n_passes)

    def _divide(self, passes: float) -> tuple[int, int]:
        """A number of rounds, and the length of their episodes, that together cost this many passes."""
        length = self.search.decider.best_episode_length(self.search.graph)
        rounds = max(1, round(passes / (length * (1 + RECOMBINING_SHARE) + RECOMBINING_PASSES)))
        recombinations = rounds - (not self.search.pool)
        length = (passes - RECOMBINING_PASSES * recombinations) / (
            rounds + RECOMBINING_SHARE * recombinations
        )
        return rounds, max(round(length), min(2, math.ceil(passes)), 1)

    def offer_start(self) -> None:
        """Enter the starting partition itself, so that the search cannot end below it."""
        engine = SEARCH.view(self.engine, "engine") if self.search.decider.policy else self.engine
        begin(engine, np.uint64(0), True, 1, self.search.start)
        self.search.offer(self._result(self.search.graph, engine))

    def spend(self, passes: int, classic: Partition) -> None:
        """A fixed effort, so the seed alone decides the result."""
        search, (rounds, length) = self.search, self._divide(passes)
        # A policy's episode begins with a run of Louvain, and one has been made.
        from_classic = search.decider.policy and not len(search.start)
        with Task("clustering", rounds) as self._task:
            for index in range(rounds):
                self._rounds_done = index
                self._round(
                    length, classic.labels.astype(np.uint32) if from_classic and not index else search.start
                )
                if self._must_stop():
                    return
        # Dense groups, once merged, are hard to part, and Louvain mostly merges other ones.
        if len(search.graph.indices) >= DENSE * search.graph.n_nodes:
            if from_classic:  # which has kept Louvain's merges, so an independent run is needed
                engine = SEARCH.view(self.engine, "engine")
                search.offer(self._moves_episode(Decider(), search.graph, engine, FRESH_PASSES, SINGLETONS))
            search.offer(Result(classic.quality, classic))
            if len(search.pool) > 1:
                self._recombine(RECOMBINING_PASSES)

    def use_the_time(self) -> None:
        """Rounds until the deadline, sized by how long the last one took."""
        length = LEAST_PASSES
        while True:
            started, recombines = time.monotonic(), bool(self.search.pool)
            self._round(length, self.search.start)
            if self._must_stop():
                return
            now = time.monotonic()
            spent = length + recombines * (RECOMBINING_SHARE * length + RECOMBINING_PASSES)
            length = self._divide(min((self.deadline - now) * spent / (now - started + 1e-9), 1e9))[1]
