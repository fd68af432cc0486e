"""The one place where jobs are spread over threads or processes."""

import multiprocessing
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from typing import TypeVar

from clustergym.core.errors import whole_number

Job = TypeVar("Job")
Result = TypeVar("Result")


def worker_count(n_jobs: int) -> int:
    """How many workers `n_jobs` asks for; -1 means every core that this process may use."""
    if n_jobs == -1:
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return whole_number("n_jobs (or -1 for every core)", n_jobs, 1)


def run_jobs(
    work: Callable[[Job], Result], jobs: Iterable[Job], n_jobs: int = 1, *, processes: bool = False
) -> Iterator[Result]:
    """Yield `work(job)` for each job, in order, taking only a few jobs ahead of the caller.

    Threads suit kernels, which release the GIL. With `processes`, the work and its jobs must pickle.
    """
    workers = worker_count(n_jobs)
    if workers == 1:
        yield from map(work, jobs)
        return
    pool: Executor
    if processes:  # spawned, because forking a process that has threads can deadlock
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"))
    else:
        pool = ThreadPoolExecutor(workers)
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
