"""Random numbers for kernels. A stream is one uint64, kept in a record's `rng` field."""

from typing import Any

import numpy as np

from clustergym.core.compiled.jit import inlined
from clustergym.core.errors import whole_number


def stream(seed: int | None) -> np.uint64:
    """The start of a stream: fixed by `seed`, or fresh for None."""
    entropy = None if seed is None else whole_number("seed", seed, 0)
    return np.random.SeedSequence(entropy).generate_state(1, np.uint64)[0]


@inlined
def random_bits(holder: Any) -> np.uint64:
    """The next 64 bits of SplitMix64."""
    holder.rng += np.uint64(0x9E3779B97F4A7C15)
    return scramble(holder.rng)


@inlined
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def random_below(holder: Any, bound: int) -> np.uint32:
    """A whole number in [0, bound), for a bound below 2**32."""
    return np.uint32(((random_bits(holder) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@inlined
def shuffle(holder: Any, values: np.ndarray, start: int, end: int) -> None:
    """Shuffle `values[start:end]` in place."""
    for last in range(end - 1, start, -1):
        other = start + random_below(holder, last - start + 1)
        values[last], values[other] = values[other], values[last]
