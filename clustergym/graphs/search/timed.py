"""Running a `Search` until a deadline, on threads or on a Ray cluster."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from clustergym.core.running.jobs import run_jobs
from clustergym.graphs.classic import louvain, run_louvain
from clustergym.graphs.engine.crew import LARGE, Crew
from clustergym.graphs.engine.state import VISIT_COST
from clustergym.graphs.graph import Graph
from clustergym.graphs.search.pool import Decider, Result, Search, Worker

#: Workers on a cluster share their best partitions, and notice a stop, at least this often.
LONGEST_EPOCH = 30.0


def warm_up(decider: Decider, n_jobs: int = 1) -> None:
    """Kernels load or compile on first use, and that must not eat the time."""
    search = Search(Graph.from_edges([0], [1], nodes=2), 1.0, decider, None, threading.Event())
    classic = louvain(search.graph)
    Worker(search, np.random.default_rng(0)).spend(1, classic)
    search.finish(classic)
    if n_jobs > 1:
        ends = np.arange(LARGE // VISIT_COST)
        with Crew(Graph.from_edges(ends, ends + 1, nodes=len(ends) + 1), n_jobs) as crew:
            crew.settle(run_louvain(crew, 1.0, 0).labels)


def search_on_threads(search: Search, rngs: list[np.random.Generator], seconds: float) -> None:
    deadline = time.monotonic() + seconds

    def work(rng: np.random.Generator) -> None:
        Worker(search, rng, deadline).use_the_time()

    with ThreadPoolExecutor(len(rngs)) as threads:
        try:
            others = [threads.submit(work, rng) for rng in rngs[1:]]
            work(rngs[0])
        except BaseException:  # Ctrl-C reaches this thread only
            search.stop.set()
            raise
    for other in others:
        other.result()


class _Epoch(NamedTuple):
    graph: Graph
    resolution: float
    decider: Decider
    start: np.ndarray
    pool: list[Result]
    rng: np.random.Generator
    until: float  # by the calendar, which machines share, so that a job run again still ends on time


def _run_epoch(epoch: _Epoch) -> list[Result]:
    search = Search(epoch.graph, epoch.resolution, epoch.decider, epoch.start, threading.Event())
    search.pool = epoch.pool
    search_on_threads(search, [epoch.rng], epoch.until - time.time())
    for result in search.pool:
        del result.partition.graph  # the caller has it
    return search.pool


def search_on_cluster(search: Search, rngs: list[np.random.Generator], seconds: float, address: str) -> None:
    list(run_jobs(warm_up, [search.decider] * len(rngs), len(rngs), address=address))
    deadline, length = time.time() + seconds, min(seconds / 3, LONGEST_EPOCH)
    while time.time() < deadline - length / 4 and not search.stop.is_set():
        shared = search.graph, search.resolution, search.decider, search.start, search.pool
        epochs = [_Epoch(*shared, rng.spawn(1)[0], min(time.time() + length, deadline)) for rng in rngs]
        for pool in run_jobs(_run_epoch, epochs, len(rngs), address=address):
            for result in pool:
                result.partition.graph = search.graph
                search.offer(result)
