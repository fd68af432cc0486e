"""What the generators share: checking their arguments, common draws, and making the graph."""

from typing import Any

import numpy as np

from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.graphs.graph import Graph

MAX_GENERATED_NODES = 100_000_000
Pairs = tuple[np.ndarray, np.ndarray]


def checked_rng(
    n_nodes: int, seed: int | None, mean_degree: float = 1.0, **shares: float
) -> np.random.Generator:
    """Check a generator's arguments, and seed it."""
    whole_number("n_nodes", n_nodes, 1, MAX_GENERATED_NODES)
    if not 0 < mean_degree * n_nodes <= 10 * MAX_GENERATED_NODES:
        raise InputError(f"mean_degree must be above 0 and ask for at most 500M edges, not {mean_degree!r}")
    for name, share in shares.items():
        if not 0 <= share <= 1:
            raise InputError(f"{name} must be from 0 to 1, not {share!r}")
    return np.random.default_rng(stream(seed))


def power_law(rng: np.random.Generator, count: int, exponent: float, most: Any) -> np.ndarray:
    """Values from 1 to `most`, whose chance of exceeding x falls as x ** -exponent."""
    return (1 - rng.random(count) * (1 - most**-exponent)) ** (-1 / exponent)


def draw_stubs(rng: np.random.Generator, counts: np.ndarray) -> np.ndarray:
    """Each node repeated its count of times, rounded at random."""
    return np.repeat(np.arange(len(counts), dtype=np.int32), (counts + rng.random(len(counts))).astype(int))


def shuffled_graph(
    rng: np.random.Generator, parts: list[Pairs], group: np.ndarray
) -> tuple[Graph, np.ndarray]:
    """A simple graph and its nodes' groups, renumbered so that node order does not give them away."""
    number = rng.permutation(len(group)).astype(np.uint32)
    ends = [number[np.concatenate(column)] for column in zip(*parts, strict=True)]
    # Sorted neighbours, as in most files, do not tell links within a group from links between groups.
    keys = (np.minimum(*ends).astype(np.uint64) << 32 | np.maximum(*ends))[ends[0] != ends[1]]
    keys.sort()
    keys = keys[np.diff(keys, prepend=np.uint64(0)) > 0]
    labels = np.empty_like(group)
    labels[number] = group
    return Graph.from_edges((keys >> 32).astype(np.uint32), keys.astype(np.uint32), nodes=len(group)), labels
