"""Resetting in compiled code. Python only picks the instance, and writes an order for it.

An order is a few whole numbers: where the `Blank` is, the episode's random stream, and then the family's
own, such as the addresses of the instance's arrays. The family's kernel `load(state, address, _)` has a
step's signature, so that one loop calls both. It sets the dynamics up from the order at `address`.
"""

import struct
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.intrinsics import arena_at
from clustergym.core.compiled.jit import inlined
from clustergym.envs.slots import open_slots

Order = tuple[int, ...]
#: Where the stream is in an order, and where the family's numbers start.
STREAM, OWN = 3, 4
MOST_WORDS = 16


class Blank(NamedTuple):
    """A family's arena before an instance is loaded: tables and settings, and zeros between them."""

    size: int
    words: np.ndarray  # the place and the value of each that is not zero
    order: Order

    @classmethod
    def of(cls, start: np.ndarray, size: int) -> "Blank":
        """For an arena of `size` words that begins with `start`. The rest is not cleared."""
        places = np.flatnonzero(start)
        words = np.column_stack([places.astype(np.uint64), start[places]])
        return cls(size, words, (words.ctypes.data, words.size, len(start)))


def as_words(*values: float) -> Order:
    """Floats for an order. A kernel reads them with `order.view(np.float64)`."""
    return struct.unpack(f"{len(values)}Q", struct.pack(f"{len(values)}d", *values))


@inlined
def lay_out(state: np.ndarray, order: np.ndarray) -> None:
    """Write an order's blank into the family's arena."""
    dynamics, words = open_slots(state).dynamics, arena_at(np.int64(order[0]), np.int64(order[1]))
    for place in range(order[2]):
        dynamics[place] = 0
    for index in range(0, len(words), 2):
        dynamics[words[index]] = words[index + 1]
