"""Using torch's CPU threads by giving each its own events.

The sparse route is hundreds of small operations, which are slower when each is spread over threads.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import torch
from torch import Tensor

#: More would wait for Python's lock, and repeat each step's work on the weights for too few events.
_MOST_WORKERS = 4


class Workers(NamedTuple):
    size: int
    map: Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]]

    def shares(self) -> list[slice]:
        """A part of a batch for each worker."""
        return [slice(first, None, self.size) for first in range(self.size)]

    def gradients(self, loss_of: Callable[[slice], Tensor], weights: Sequence[Tensor]) -> list[Tensor]:
        """Each weight's gradient and then the loss, added up over the shares of a batch."""

        def one(share: slice) -> list[Tensor]:
            loss = loss_of(share)
            return [*torch.autograd.grad(loss, weights), loss.detach()]

        by_share = self.map(one, self.shares())
        return [reduce(torch.add, parts).contiguous() for parts in zip(*by_share, strict=True)]


def _limit_threads(count: int) -> None:
    torch.get_num_threads()  # a thread's first call would otherwise undo the next line
    torch.set_num_threads(count)


@contextmanager
def workers_for(device: torch.device) -> Iterator[Workers]:
    """Workers that together use as many threads as torch is allowed. A GPU has the caller as its only one."""
    threads = torch.get_num_threads()
    if threads == 1 or device.type != "cpu":
        yield Workers(1, map)
        return
    size = min(threads, _MOST_WORKERS)
    try:
        with ThreadPoolExecutor(size, initializer=_limit_threads, initargs=(threads // size,)) as pool:
            yield Workers(size, pool.map)
    finally:
        torch.set_num_threads(threads)  # the workers also set what new threads start with
