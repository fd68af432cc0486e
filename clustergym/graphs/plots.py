"""Pictures of a partition and of its hierarchy."""

import functools
from typing import Any

import numpy as np

from clustergym.core.figures import given_or_current
from clustergym.graphs.classic import louvain
from clustergym.graphs.graph import Graph
from clustergym.graphs.layout import MOST_FOR_SPRINGS, by_size, disc_layout, spring_layout
from clustergym.graphs.partition import Partition

_MOST_EDGES = 10_000
_MOST_LEAVES, _MOST_TREES = 150, 20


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
def _steady_layout(graph: Graph) -> np.ndarray:
    """One that depends on the graph alone, so that nodes keep their places from frame to frame."""
    small = graph.n_nodes <= MOST_FOR_SPRINGS
    return spring_layout(graph) if small else disc_layout(graph, louvain(graph).labels)


def plot_partition(
    partition: Partition, axes: Any = None, *, positions: Any = None, highlight: np.ndarray | None = None
) -> Any:
    """Draw the nodes coloured by community, on `axes` or pyplot's current ones, and return those.

    positions: an (n, 2) array. By default a graph of under 500 nodes is laid out by springs, and in a larger
        one each community is a disc, whose area shows its size, and only edges between discs are drawn.
    highlight: a mask of nodes to ring, as in an env's frames. The discs are then Louvain's communities.

    >>> plot_partition(louvain("edges.csv")).figure.savefig("communities.png")  # doctest: +SKIP
    """
    axes, graph = given_or_current(axes), partition.graph
    from matplotlib.collections import LineCollection

    axes.set_axis_off()
    if not graph.n_nodes:
        return axes
    ends = np.column_stack(graph.edges()[:2])
    if positions is not None:
        places = np.asarray(positions)
    elif highlight is not None or graph.n_nodes <= MOST_FOR_SPRINGS:
        places = _steady_layout(graph)
    else:
        places = disc_layout(graph, partition.labels)
        ends = ends[np.not_equal(*partition.labels[ends].T)]
    if positions is None:
        axes.set_aspect("equal")
    lines = places[ends[:: len(ends) // _MOST_EDGES + 1]]
    opacity = np.clip(300 / (len(lines) + 1), 0.03, 0.6)
    axes.add_collection(LineCollection(list(lines), colors="0.5", linewidths=0.5, alpha=opacity, zorder=0))
    size = np.clip(8000 / graph.n_nodes, 2.5, 90)
    axes.scatter(*places.T, s=size, c=_colours(partition.labels), linewidths=0)
    if highlight is not None:
        axes.scatter(*places[highlight].T, s=2.5 * size, facecolors="none", edgecolors="black")
    return axes


def _leaves(levels: list[np.ndarray], shown: np.ndarray) -> tuple[int, np.ndarray]:
    """The finest level whose largest groups hold nearly all the `shown` nodes, and a node of each."""
    for start, level in enumerate(levels[:-1]):  # noqa: B007
        _, first, sizes = np.unique(level[shown], return_index=True, return_counts=True)
        largest = np.argsort(-sizes, kind="stable")[:_MOST_LEAVES]
        if sizes[largest].sum() >= 0.9 * len(shown):
            break
    # However small its groups are, every community keeps a leaf.
    roots, first_of_root = np.unique(levels[-1][shown], return_index=True)
    bare = ~np.isin(roots, levels[-1][shown[first[largest]]])
    return start, shown[np.append(first[largest], first_of_root[bare])]


def plot_dendrogram(partition: Partition, axes: Any = None) -> Any:
    """Draw how groups merge into communities, on `axes` or pyplot's current ones, and return those.

    Each community is a tree with its number of nodes on top, the largest first. Of a large graph it shows the
    20 largest communities, from the finest level on which 150 groups hold nine tenths of their nodes.

    >>> plot_dendrogram(louvain("edges.csv")).figure.savefig("dendrogram.png")  # doctest: +SKIP
    """
    axes, n_nodes = given_or_current(axes), partition.graph.n_nodes
    if not n_nodes:
        return axes
    rank = by_size(partition.labels)
    levels = [np.arange(n_nodes), *partition.levels[:-1], rank]
    shown = np.flatnonzero(rank < _MOST_TREES)
    start, leaves = _leaves(levels, shown)
    leaves = leaves[np.lexsort([level[leaves] for level in levels[start:]])]
    colours = _colours(partition.labels)[leaves]
    across = np.arange(len(leaves)) + len(leaves) / 60 * rank[leaves]  # a gap between trees
    axes.scatter(across, np.full(len(leaves), start), s=4, c=colours)
    for height in range(start + 1, len(levels)):
        group = np.unique(levels[height][leaves], return_inverse=True)[1]
        centre = (np.bincount(group, across) / np.bincount(group))[group]
        axes.vlines(across, height - 1, height, colors=colours, linewidth=1)
        axes.hlines(np.full(len(leaves), height), across, centre, colors=colours, linewidth=1)
        across = centre
    for place, size in zip(np.unique(across), np.bincount(rank[shown]), strict=True):
        above = {"xytext": (0, 4), "textcoords": "offset points", "ha": "center"}
        axes.annotate(f"{size:,}", (place, len(levels) - 1), rotation=90, fontsize=7, **above)
    axes.spines[["top", "right"]].set_visible(False)
    label = f"{len(leaves)} {'groups' if start else 'nodes'}"
    if len(shown) < n_nodes:
        label += f" of the {_MOST_TREES} largest of {partition.n_communities:,} communities"
        label += f",\nwhich hold {len(shown):,} of {n_nodes:,} nodes"
    axes.set(xlabel=label, xticks=[], ylabel="level", yticks=range(start, len(levels)))
    return axes
