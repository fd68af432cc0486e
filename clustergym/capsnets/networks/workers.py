"""Using torch's CPU threads by giving each its own events.

The sparse route is hundreds of small operations, which are slower when each is spread over threads.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

import torch
from torch import Tensor

from clustergym.core.running.jobs import Job, Result, run_jobs

#: More would wait for Python's lock, and repeat each step's work on the weights for too few events.
_MOST_WORKERS = 4


def shares(device: torch.device) -> list[slice]:
    """A part of a batch for each worker. A GPU has the caller as its only one."""
    count = min(torch.get_num_threads(), _MOST_WORKERS) if device.type == "cpu" else 1
    return [slice(first, None, count) for first in range(count)]


def on_workers(work: Callable[[Job], Result], jobs: Iterable[Job], device: torch.device) -> list[Result]:
    """Each job's result, from workers that together use as many threads as torch is allowed."""
    threads, count = torch.get_num_threads(), len(shares(device))

    def limited(job: Job) -> Result:
        if torch.get_num_threads() != threads // count:  # asking first keeps a new thread from undoing it
            torch.set_num_threads(threads // count)
        return work(job)

    try:
        return list(run_jobs(limited, jobs, count))
    finally:
        torch.set_num_threads(threads)  # the workers also set what new threads start with


def gradients(loss_of: Callable[[slice], Tensor], weights: Sequence[Tensor]) -> list[Tensor]:
    """Each weight's gradient and then the loss, added up over the shares of a batch."""

    def one(share: slice) -> list[Tensor]:
        loss = loss_of(share)
        return [*torch.autograd.grad(loss, weights), loss.detach()]

    by_share = on_workers(one, shares(weights[0].device), weights[0].device)
    return [reduce(torch.add, parts).contiguous() for parts in zip(*by_share, strict=True)]
