"""The one place where jobs are spread over threads, processes or a Ray cluster."""

import functools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any, TypeVar

from clustergym.core.errors import InputError, require, whole_number
from clustergym.core.running.processes import ProcessPool

Job = TypeVar("Job")
Result = TypeVar("Result")


@functools.cache
def _connected(address: str) -> Any:
    ray = require("ray", "cluster")
    if not ray.is_initialized():
        # Ray reports a dead worker on standard output, where it would land in our CSV or JSON.
        report = ray._private.worker.print_to_stdstream
        ray._private.worker.print_to_stdstream = lambda notice, *rest, **named: report(
            notice | {"is_err": True}, *rest, **named
        )
        try:
            ray.init(address, logging_level="ERROR", log_to_driver=False)
        except ConnectionError as error:
            raise InputError(f"no Ray cluster answers at {address}: {error}") from error
    return ray


def worker_count(n_jobs: int, address: str | None = None) -> int:
    """How many workers `n_jobs` asks for; -1 means every core, of this process or of the cluster."""
    if n_jobs != -1:
        return whole_number("n_jobs (or -1 for every core)", n_jobs, 1)
    if address:
        return max(int(_connected(address).cluster_resources().get("CPU", 0)), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _RayExecutor(Executor):
    """Ray runs a job again if its worker or node dies. A job's own error comes back as it was raised."""

    def __init__(self, address: str) -> None:
        self._ray = _connected(address)
        self._running: set[Any] = set()

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        reference, future = self._ray.remote(_call).remote(work, *arguments), Future[Any]()

        def finish(done: Future[Any]) -> None:
            self._running.discard(reference)
            if error := done.exception():
                future.set_exception(getattr(error, "cause", None) or error)
            else:
                future.set_result(done.result())

        self._running.add(reference)
        reference.future().add_done_callback(finish)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for reference in list(self._running):
            self._ray.cancel(reference, force=True)


def _call(work: Callable[[Job], Result], job: Job) -> Result:
    return work(job)


def run_jobs(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    n_jobs: int = 1,
    *,
    processes: bool = False,
    address: str | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(job)` for each job, in order, taking only a few jobs ahead of the caller.

    Threads suit kernels, which release the GIL. With `processes`, or the `address` of a Ray cluster, the
    work and its jobs must pickle, and a job runs again if its worker dies.
    """
    workers = worker_count(n_jobs, address)
    pool: Executor
    if address:
        pool = _RayExecutor(address)
    elif workers == 1:
        yield from map(work, jobs)
        return
    else:
        pool = (ProcessPool if processes else ThreadPoolExecutor)(workers)
    # Ray starts all that it is given, so there the queue is what keeps to `n_jobs`.
    ahead = workers if address and n_jobs != -1 else 2 * workers + 1
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(work, job))
            if len(running) >= ahead:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
