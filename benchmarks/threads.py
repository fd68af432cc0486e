"""One run on many threads, against one thread and NetworKit.  python -m benchmarks.threads [PART ...]

The machine must be idle. `CLUSTERGYM_THREADS` sets how many threads are compared; by default 2.
"""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import networkit
import numpy as np

from benchmarks import peers
from benchmarks.common import median_times, run_parts, state_sized, timed
from clustergym import cluster
from clustergym.core.running.jobs import run_jobs
from clustergym.graphs import Graph, louvain, modularity
from clustergym.graphs.engine import blocks
from clustergym.graphs.engine.crew import Crew
from clustergym.graphs.generators import hub_graph, planted_graph

THREADS, SEEDS = int(os.environ.get("CLUSTERGYM_THREADS", "2")), range(3)


def _graphs() -> Iterator[tuple[str, Graph]]:
    yield "census", state_sized("tx2010")
    yield "planted", planted_graph(560_000, 1)
    yield "hubs", hub_graph(1_000_000, 1)
    yield "LFR", peers.lfr_graph(210_000, 0.4, 1)[0]


def _in_turns(graph: Graph, *runs: Callable[[int], Any], seeds: range = SEEDS) -> list[tuple[float, float]]:
    """Each run's median time and mean modularity."""
    results = [[timed(partial(run, seed)) for run in runs] for seed in seeds]
    return [
        (
            float(np.median([seconds for seconds, _ in column])),
            float(np.mean([modularity(graph, peers.labels(found)) for _, found in column])),
        )
        for column in zip(*results, strict=True)
    ]


def _ours(method: Any, graph: Graph, n_jobs: int, **options: Any) -> Callable[[int], Any]:
    method(planted_graph(20_000, 0), n_jobs=n_jobs, **options)  # loads the kernels
    return lambda seed: method(graph, seed=seed, n_jobs=n_jobs, **options).labels


def _serial_share(run: Callable[[int], Any]) -> float:
    """Of the processor time when one thread does all the blocks. Every thread makes the logged moves."""
    on_all, shared = Crew._on_all, 0.0

    def measured(crew: Crew, kernel: Any, *arguments: Any) -> None:
        nonlocal shared
        if kernel in (blocks.visit_blocks, blocks.queue_woken):
            blocks.make_logged_moves(crew._views[0], crew._board)
            crew._shared.head["logged_from"] = crew._shared.head["logged_to"]
        started = time.process_time()
        on_all(crew, kernel, *arguments)
        shared += time.process_time() - started

    with (
        mock.patch.object(Crew, "_on_all", measured),
        mock.patch("clustergym.graphs.engine.crew.worker_count", lambda _: 1),
    ):
        started = time.process_time()
        run(0)
        return 1 - shared / (time.process_time() - started)


def _speed_up(method: Any) -> None:
    print("| Graph | Edges | One thread, s | Faster | Modularity | Change | Serial share |")
    for name, graph in _graphs():
        runs = _ours(method, graph, 1), _ours(method, graph, THREADS)
        (alone, before), (together, after) = _in_turns(graph, *runs)
        cells = f"{alone:.2f} | {alone / together:.2f}x | {before:.5f} | {after / before - 1:+.3%}"
        print(f"| {name} | {graph.n_edges:,} | {cells} | {_serial_share(runs[1]):.1%} |", flush=True)


def ceiling() -> None:
    """What this machine gives threads that share nothing: whole runs side by side, against in turn."""
    for name, graph in _graphs():
        run = _ours(louvain, graph, 1)
        calls = (
            lambda n_jobs=n_jobs, run=run: list(run_jobs(run, [0] * THREADS, n_jobs))
            for n_jobs in (1, THREADS)
        )
        in_turn, side_by_side = median_times(*calls, rounds=3)
        print(f"| {name} | {in_turn / side_by_side:.2f}x |", flush=True)


def louvain_speed() -> None:
    _speed_up(louvain)


def cluster_speed() -> None:
    _speed_up(cluster)


def plm() -> None:
    networkit.setNumberOfThreads(THREADS)
    print("| Graph | PLM, s | Its modularity | `louvain` is faster | Its modularity |")
    for name, graph in _graphs():
        (theirs, their_score), (ours, score) = _in_turns(
            graph, peers.plm(graph), _ours(louvain, graph, THREADS)
        )
        print(
            f"| {name} | {theirs:.2f} | {their_score:.5f} | {theirs / ours:.1f}x | {score:.5f} |", flush=True
        )


def parallel_leiden() -> None:
    networkit.setNumberOfThreads(THREADS)
    print("| Graph | ParallelLeiden, s | Its modularity | `cluster` is faster | Its modularity |")
    for name, graph in _graphs():
        runs = peers.plm(graph, networkit.community.ParallelLeiden), _ours(cluster, graph, THREADS)
        (theirs, their_score), (ours, score) = _in_turns(graph, *runs, seeds=range(1))
        print(
            f"| {name} | {theirs:.2f} | {their_score:.5f} | {theirs / ours:.1f}x | {score:.5f} |", flush=True
        )


def crowded() -> None:
    """With a busy process on every core."""
    graph = state_sized("tx2010")
    runs = [_ours(louvain, graph, n_jobs) for n_jobs in (1, THREADS, 8 * THREADS)]
    with contextlib.ExitStack() as stack:
        for _ in os.sched_getaffinity(0):
            stack.callback(
                stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill
            )
        times = [f"{seconds:.2f} s" for seconds, _ in _in_turns(graph, *runs)]
    print(f"n_jobs of 1, {THREADS} and {8 * THREADS}:", *times)


if __name__ == "__main__":
    run_parts(ceiling, louvain_speed, cluster_speed, plm, parallel_leiden, crowded)
