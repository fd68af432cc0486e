"""Pictures of a partition and of its hierarchy."""

import functools
from typing import Any

import numpy as np

from clustergym.core.figures import given_or_current
from clustergym.graphs.classic import louvain
from clustergym.graphs.graph import Graph
from clustergym.graphs.partition import Partition

_MOST_FOR_SPRINGS = 499
_MOST_EDGES = 50_000
_MOST_LEAVES = 400


def _colours(labels: np.ndarray) -> np.ndarray:
    """Many communities are coloured by first node, so each keeps its colour from frame to frame."""
    from matplotlib import colormaps
    from matplotlib.colors import hsv_to_rgb

    if labels.max(initial=0) < 10:
        return colormaps["tab10"](labels)
    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    shades = np.column_stack([first * 0.618034 % 1, (sizes > 1) * 0.7, 0.95 - first * 0.754878 % 1 * 0.35])
    return hsv_to_rgb(shades)[labels]


@functools.lru_cache(maxsize=4)
def _layout(graph: Graph) -> np.ndarray:
    """Springs for a small graph. A large one's nodes are scattered around their Louvain groups."""
    import networkx

    if graph.n_nodes <= _MOST_FOR_SPRINGS:
        places = networkx.spring_layout(graph.to_networkx(), weight=None, iterations=200, seed=0)
        return np.array([places[node] for node in graph.nodes]).reshape(-1, 2)
    groups = next((each for each in louvain(graph).levels if each.max() < _MOST_FOR_SPRINGS), None)
    if groups is None:  # very many components: the small ones share places
        groups = louvain(graph).labels % _MOST_FOR_SPRINGS
    radius = 0.25 * np.sqrt(np.bincount(groups) / graph.n_nodes)[groups, None]
    return _layout(graph.quotient(groups))[groups] + radius * np.random.default_rng(0).normal(
        size=(len(groups), 2)
    )


def plot_partition(
    partition: Partition, axes: Any = None, *, positions: Any = None, highlight: np.ndarray | None = None
) -> Any:
    """Nodes coloured by community. `positions` is an (n, 2) array, and `highlight` masks nodes to ring."""
    axes, graph = given_or_current(axes), partition.graph
    from matplotlib.collections import LineCollection

    places = _layout(graph) if positions is None else np.asarray(positions)
    sources, targets, _ = (column[:: graph.n_edges // _MOST_EDGES + 1] for column in graph.edges())
    lines = np.stack([places[sources], places[targets]], axis=1)
    opacity = min(0.6, 20 / np.sqrt(len(lines) + 1))
    axes.add_collection(LineCollection(list(lines), colors="0.5", linewidths=0.5, alpha=opacity, zorder=0))
    size = np.clip(8000 / max(graph.n_nodes, 1), 1, 90)
    axes.scatter(*places.T, s=size, c=_colours(partition.labels), linewidths=0)
    if highlight is not None:
        axes.scatter(*places[highlight].T, s=2.5 * size, facecolors="none", edgecolors="black")
    axes.set_axis_off()
    return axes


def plot_dendrogram(partition: Partition, axes: Any = None) -> Any:
    """How groups merge level by level, from the finest level that has at most 400 of them."""
    axes = given_or_current(axes)
    levels = [np.arange(partition.graph.n_nodes), *partition.levels]
    start = next(
        (at for at, each in enumerate(levels) if each.max(initial=0) < _MOST_LEAVES), len(levels) - 1
    )
    leaves = np.unique(levels[start], return_index=True)[1]
    leaves = leaves[np.lexsort([level[leaves] for level in levels[start:]])]
    colours, across = _colours(partition.labels)[leaves], np.arange(len(leaves), dtype=float)
    axes.scatter(across, np.full(len(leaves), start), s=4, c=colours)
    for height in range(start + 1, len(levels)):
        group = np.unique(levels[height][leaves], return_inverse=True)[1]
        centre = (np.bincount(group, across) / np.bincount(group))[group]
        axes.vlines(across, height - 1, height, colors=colours, linewidth=1)
        axes.hlines(np.full(len(leaves), height), across, centre, colors=colours, linewidth=1)
        across = centre
    axes.set(ylabel="level", yticks=range(start, len(levels)), xticks=[])
    axes.set_xlabel(f"{len(leaves)} {'groups' if start else 'nodes'}")
    return axes
