"""Each community's size, conductance and leading nodes."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from clustergym.core.errors import whole_number
from clustergym.graphs.graph import Graph
from clustergym.graphs.quality import largest_weight


class Summary(NamedTuple):
    """An entry for each community, in the order of their numbers."""

    size: np.ndarray
    conductance: np.ndarray
    leading_nodes: list[list[Hashable]]


def summarise(graph: Graph, labels: np.ndarray, n_leading: int = 3) -> Summary:
    """As `Partition.summary` describes it."""
    n_leading, sizes = whole_number("n_leading", n_leading, 0), np.bincount(labels)
    sources, targets, weights = graph.edges()
    ends, weights = np.append(sources, targets), np.tile(weights / largest_weight(graph), 2)
    within = np.tile(labels[sources] == labels[targets], 2)
    held = np.bincount(ends, weights * within, graph.n_nodes)
    cut = np.bincount(labels[ends], weights * ~within, len(sizes))
    volume = cut + np.bincount(labels, held, len(sizes))
    smaller = np.maximum(np.minimum(volume, volume.sum() - volume), cut)
    order, starts = np.lexsort([-held, labels]), np.cumsum(sizes) - sizes
    leading = [
        [graph.nodes[node] for node in order[start : start + min(size, n_leading)].tolist()]
        for start, size in zip(starts.tolist(), sizes.tolist(), strict=True)
    ]
    return Summary(sizes, cut / np.where(cut > 0, smaller, 1), leading)
