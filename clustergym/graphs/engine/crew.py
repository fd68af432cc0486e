"""One run of the engine on many threads. The large levels are theirs, and the engine does the rest alone.

    with Crew(graph, n_jobs) as crew:
        state = crew.load(graph, resolution)
        crew.take_over()
        begin(state, ...)
        crew.run_large_levels()
        run_greedy(state, ...)
        crew.split_into_pieces(state)

With one job, or a small graph, there are no threads and each call does what the engine would.
"""

import math
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any, Self

import numpy as np

from clustergym.core.compiled.arena import MAX_WORDS
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.core.running.jobs import worker_count
from clustergym.graphs.engine import blocks, levels
from clustergym.graphs.engine.blocks import BOARD, COPIED_FIELDS, N_BLOCKS, OWN_FIELDS
from clustergym.graphs.engine.moves import settling_sweep
from clustergym.graphs.engine.start import (
    begin,
    count_squares,
    end_loading,
    load_objective,
    loaded_engine,
    plan,
)
from clustergym.graphs.engine.state import (
    CONTRACTING,
    ENGINE,
    FINISHED,
    HEAD,
    REFINING,
    VISIT_COST,
    Engine,
    current_modularity,
    open_engine,
)
from clustergym.graphs.graph import Graph

#: Costs are in edges read. A level is large if a sweep over it costs this much.
LARGE = 150_000
#: A round should cost this much, so that waking the threads is cheap beside it. But with fewer rounds,
#: more neighbours move without seeing each other.
ROUND_COST, LEAST_ROUNDS, MOST_ROUNDS = 100_000, 2, 8
#: A queue that keeps this share of its length may be going round in circles.
STUCK = 0.8
#: A phase ends once no more than this share of its nodes are queued.
RESTLESS = 0.002
#: Views lie this many words apart at least, so that no two share a cache line.
_PADDING = 16
_NO_ENGINE = np.empty(0, np.uint64)


@lean_kernel
def _end_phase(state: np.ndarray) -> None:
    engine, n_unused = open_engine(state), 0
    for size in engine.community_size[: engine.head.n_nodes]:
        n_unused += size == 0
    engine.head.n_unused = n_unused
    levels.end_phase(state)


@lean_kernel
def _enter_next_level(state: np.ndarray, board: np.ndarray) -> None:
    levels.enter_next_level(
        state, np.uint32(blocks.close_gaps(state, board, np.int64(levels.next_bank(state)[0])))
    )


@lean_kernel
def _set_score(state: np.ndarray, cut: float) -> float:
    head = open_engine(state).head
    head.inside = head.always_inside + head.link_degree - cut
    count_squares(state)
    return current_modularity(state)


@lean_kernel
def _hand_back(state: np.ndarray) -> None:
    head = open_engine(state).head
    head.on_threads = False
    if head.phase != FINISHED:
        levels.queue_every_node(state)


@lean_kernel
def _next_bank(state: np.ndarray) -> int:
    return levels.next_bank(state)[1]


@lean_kernel
def _read_labels(state: np.ndarray) -> None:
    levels.read_labels(state)


def _serve(steps: SimpleQueue[Any], done: SimpleQueue[BaseException | None]) -> None:
    for kernel, arguments in iter(steps.get, None):
        try:
            kernel(*arguments)
            done.put(None)
        except BaseException as error:
            done.put(error)


class Crew:
    """The calling thread and its helpers, which live for a `with` block and sleep while they wait."""

    def __init__(self, graph: Graph, n_jobs: int = 1) -> None:
        self.graph = graph
        self.is_needed = n_jobs > 1 and len(graph.indices) + VISIT_COST * graph.n_nodes >= LARGE
        # Each thread makes every logged move, so threads beyond the cores would only add work.
        self._n_threads = min(n_jobs, worker_count(-1)) if self.is_needed else 1
        self._helpers: list[tuple[threading.Thread, SimpleQueue[Any]]] = []
        self._done: SimpleQueue[BaseException | None] = SimpleQueue()

    def __enter__(self) -> Self:
        for _ in range(1, self._n_threads):
            steps: SimpleQueue[Any] = SimpleQueue()
            self._helpers.append(
                (threading.Thread(None, _serve, "clustergym", (steps, self._done), daemon=True), steps)
            )
            self._helpers[-1][0].start()
        return self

    def __exit__(self, *raised: object) -> None:
        for _, steps in self._helpers:
            steps.put(None)
        for thread, _ in self._helpers:
            thread.join()

    def _on_all(self, kernel: Callable[..., None], *arguments: Any) -> None:
        self._shared.claimed[0] = 0
        for thread, (_, steps) in enumerate(self._helpers, 1):
            steps.put((kernel, (self._views[thread], self._board, thread, *arguments)))
        kernel(self._views[0], self._board, 0, *arguments)
        n_busy = 0
        for _, steps in self._helpers:
            try:  # a helper that is still waiting for a core is not waited for
                kernel(*steps.get_nowait()[1])
            except Empty:
                n_busy += 1
        for _ in range(n_busy):
            if error := self._done.get():
                raise error

    def release(self) -> None:
        """Free the engine that was loaded last."""
        self._state = _NO_ENGINE
        if self.is_needed:
            for name in ("_engine", "_views", "_board", "_shared"):
                vars(self).pop(name, None)

    def claim(self, size: int) -> np.ndarray:
        """Memory for an arena that ends with the engine. The views must lie before it, in the same array."""
        self.release()
        if not self.is_needed:
            return np.empty(size, np.uint64)
        table, engine_size = plan(self.graph)[:2]
        offsets, lengths = table.view(np.uint32).reshape(-1, 2).T.astype(np.int64)
        is_own = np.isin(Engine._fields, OWN_FIELDS + COPIED_FIELDS)
        own_table, own_size = ENGINE.table(
            **dict(zip(Engine._fields, (lengths * is_own).tolist(), strict=True))
        )
        stride = own_size + _PADDING
        memory = np.zeros(self._n_threads * stride + size, np.uint64)
        if len(memory) > MAX_WORDS:
            raise InputError(
                "the graph and its threads need more than 32 GiB of state; lower n_jobs (--n-jobs)"
            )
        self._views = [memory[thread * stride :] for thread in range(self._n_threads)]
        for thread, view in enumerate(self._views):
            has_own = is_own if thread else np.isin(Engine._fields, OWN_FIELDS)
            places = np.where(has_own, own_table.view(np.uint32)[::2], offsets + len(view) - engine_size)
            view[: len(table)] = np.column_stack([places, lengths]).astype(np.uint32).view(np.uint64).ravel()
        self._board = blocks.new_board(self.graph.n_nodes, len(self.graph.indices), self._n_threads)
        self._shared = BOARD.views(self._board)
        return memory[-size:]

    def load(self, graph: Graph, resolution: float, memory: np.ndarray | None = None) -> np.ndarray:
        """As `loaded_engine`, for the crew's graph. Any `memory` is the end of what `claim` last gave."""
        if not self.is_needed:
            self.release()
            self._state = loaded_engine(graph, resolution, memory)
            return self._state
        table, size, largest, terms = plan(graph)
        self._state = state = self.claim(size) if memory is None else memory
        state[: len(table)] = table
        self._engine = ENGINE.views(state)
        blocks.cut_into_blocks(self._board, graph.indptr)
        self._on_all(blocks.load_blocks, (graph.indptr, graph.indices, graph.weights), largest)
        sums = blocks.close_gaps(state, self._board, 0), *self._shared.sums.reshape(-1, 3).sum(axis=0)
        end_loading(state, graph.n_nodes, sums, resolution)
        load_objective(state, terms, graph.objective.anchors, resolution)
        return state

    def take_over(self) -> None:
        """Call this before a pass begins, and `run_large_levels` after."""
        if self.is_needed:
            self._engine.head["on_threads"] = True

    def _share_level(self) -> int:
        """Give every view the engine's head, and cut the level into blocks. Returns the cost of a sweep."""
        head, first = self._engine.head, len(Engine._fields)
        words = slice(first, first + HEAD.itemsize // 8)
        for view in self._views:
            view[words] = self._state[words]
        indptr = self._engine.indptr[head["first_row"] :][: head["n_nodes"] + 1]
        blocks.cut_into_blocks(self._board, indptr)
        return int(indptr[-1] - indptr[0]) + VISIT_COST * (len(indptr) - 1)

    def run_large_levels(self, push: float = 0.0, must_stop: Callable[[], bool] = bool) -> bool:
        """Go on with the pass, by `restless_choice`, until a level is small. False if it had to stop."""
        if not self.is_needed:
            return True
        self.take_over()
        head = self._engine.head
        while True:
            cost = self._share_level()
            if head["phase"] != CONTRACTING and (cost < LARGE or head["phase"] == FINISHED):
                break
            if must_stop():
                head["on_threads"] = False  # so that the engine can begin again
                return False
            if head["phase"] == CONTRACTING:
                self._contract()
            else:
                self._run_phase(cost / int(head["n_nodes"]), push)
        self._score()
        _hand_back(self._state)
        return True

    def _score(self) -> float:
        self._on_all(blocks.sum_cut_edges, self._state)
        return _set_score(self._state, self._shared.sums[:N_BLOCKS].sum())

    def _run_phase(self, visit_cost: float, push: float) -> None:
        head, shared = self._engine.head, self._shared
        self._on_all(blocks.queue_all, self._state)
        sweep, n_queued, enough = 0, int(head["n_nodes"]), RESTLESS * head["n_nodes"]
        least_rounds, score = LEAST_ROUNDS, -np.inf
        while n_queued > enough and head["visits_left"] > 0:
            head["visits_left"] -= n_queued
            head["visits"] += n_queued
            head["work"] += n_queued * visit_cost
            blocks.order_blocks(self._state, self._board)
            # With more of the nodes in one round, heavy ones crowd into the same community.
            wanted = max(n_queued * visit_cost / ROUND_COST, MOST_ROUNDS * n_queued / head["n_nodes"])
            n_rounds = max(min(math.ceil(wanted), MOST_ROUNDS), least_rounds)
            for now in range(1, n_rounds + 1):
                end = now * N_BLOCKS // n_rounds
                self._on_all(blocks.visit_blocks, end, now, sweep, push)
                shared.head["logged_from"], shared.head["logged_to"] = shared.head["logged_to"], end
            if head["phase"] == REFINING:
                blocks.make_logged_moves(self._views[0], self._board)
                break
            self._on_all(blocks.queue_woken)
            sweep, n_visited, n_queued = sweep + 1, n_queued, int(shared.n_queued.sum())
            if sweep > 1 and n_queued > STUCK * n_visited:
                before, score = score, self._score()
                if score < before:  # moves made at once undo each other, so fewer must be
                    least_rounds = min(4 * n_rounds, N_BLOCKS)
        _end_phase(self._state)

    def _contract(self) -> None:
        head, shared = self._engine.head, self._shared
        shares = np.arange(N_BLOCKS + 1) * int(head["n_nodes"]) // N_BLOCKS  # of the members
        shared.bounds[:] = np.searchsorted(
            self._engine.scratch[: head["n_groups"]], shares.astype(np.uint32), "right"
        )
        self._on_all(blocks.count_member_edges)
        shared.starts[:] = _next_bank(self._state) + shared.ends.cumsum() - shared.ends
        self._on_all(blocks.contract_blocks)
        _enter_next_level(self._state, self._board)

    def _queue_gainers(self) -> bool:
        self._share_level()
        self._on_all(blocks.queue_gainers, self._state)
        self._engine.head["queue_end"] = 0
        return bool(self._shared.n_queued.any())

    def settle(self, labels: np.ndarray) -> bool:
        """Begin at these labels, and make single moves while they gain. False if there was none.

        The threads find the few nodes that gain, and the engine moves them.
        """
        shares, moved = self.is_needed and not self.graph.objective.repels, False
        if shares:
            self.take_over()
        begin(self._state, np.uint64(0), True, 1, labels.astype(np.uint32))
        while (not shares or self._queue_gainers()) and settling_sweep(self._state):
            moved = True
            while settling_sweep(self._state):
                pass
            if not shares:
                break
        return moved

    def split_into_pieces(self, state: np.ndarray) -> tuple[float, float, int]:
        """As the function of that name, for the engine that was loaded last."""
        if not self.is_needed or self.graph.objective.repels:
            return levels.split_into_pieces(state)
        _read_labels(state)
        self._share_level()
        self._on_all(blocks.flood_share, np.zeros(self.graph.n_nodes, np.int64))
        return levels.number_pieces(self._state)
