"""Worker processes that may be killed at any moment, and that never outlive their parent.

`ProcessPoolExecutor` is neither: its workers share one pipe, on which half a result blocks it for ever.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

#: How long a worker has to remove its scratch files and stop the programs that it runs.
_GRACE_SECONDS = 2.0


def _end_with(parent: Any) -> None:
    parent.join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)


def _serve(pipe: Connection) -> None:
    """A worker's life: answer each job with its result or its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    multiprocessing.current_process().daemon = False  # or a job could have no workers of its own
    threading.Thread(target=_end_with, args=(multiprocessing.parent_process(),), daemon=True).start()
    with suppress(EOFError, OSError):  # the parent is gone
        while True:
            work, arguments = pipe.recv()
            try:
                pipe.send((work(*arguments), None))
            except Exception as error:
                error.add_note(f"In the worker process:\n{''.join(traceback.format_tb(error.__traceback__))}")
                pipe.send((None, error))


class ProcessPool(ThreadPoolExecutor):
    """Each thread hands its jobs to a process of its own. A job whose process dies runs once more."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers)
        self._own, self._starting, self._closed = threading.local(), threading.Lock(), False
        self._processes: list[BaseProcess] = []

    def _start_worker(self) -> Connection:
        context = multiprocessing.get_context("spawn")  # forking a process that has threads can deadlock
        ours, theirs = context.Pipe()
        with self._starting, theirs:  # with our copy of its end closed, a worker's death ends the pipe
            if self._closed:
                raise ChildProcessError("the workers were stopped")
            process = context.Process(target=_serve, args=(theirs,), daemon=True)
            process.start()
            self._processes.append(process)
        return ours

    def _run(self, *job: Any) -> Any:
        for _ in range(2):
            pipe = self._own.pipe = getattr(self._own, "pipe", None) or self._start_worker()
            try:
                pipe.send(job)
                result, error = pipe.recv()
            except (EOFError, OSError):
                self._own.pipe = None
                continue
            if error is not None:
                raise error
            return result
        raise ChildProcessError(
            "two worker processes died on the same job; if memory ran out, lower n_jobs= (--n-jobs)"
        )

    def submit(self, work: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        return super().submit(self._run, work, arguments)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """End the workers, and with them any jobs that they still have."""
        with self._starting:
            self._closed = True
        for process in self._processes:
            process.terminate()
        deadline = time.monotonic() + _GRACE_SECONDS
        for process in self._processes:
            process.join(max(deadline - time.monotonic(), 0))
            process.kill()
            process.join()
        super().shutdown(wait, cancel_futures=cancel_futures)
