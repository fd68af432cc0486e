"""Pictures of a partition, of its hierarchy, and of a graph's scales."""

import functools
from typing import Any

import numpy as np

from clustergym.core.figures import given_or_current, plain_text
from clustergym.graphs.classic import louvain
from clustergym.graphs.graph import Graph
from clustergym.graphs.layout import MOST_FOR_SPRINGS, by_size, disc_layout, spring_layout
from clustergym.graphs.partition import Partition
from clustergym.graphs.reports.summary import summarise
from clustergym.graphs.search.scales import Scales

_MOST_EDGES, _MOST_LINKS = 10_000, 150
#: Up to this many nodes, each is named if there is room; beyond, only so many of the best-linked.
_ALL_NAMED, _MOST_NAMES = 120, 25
_MOST_NAMED_DISCS, _MOST_IN_LEGEND, _LONGEST_NAME = 20, 12, 20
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


def _short(name: object) -> str:
    text = " ".join(str(name).split())
    return plain_text(text if len(text) <= _LONGEST_NAME else text[: _LONGEST_NAME - 1] + "…")


def _write_apart(axes: Any, places: np.ndarray, texts: list[str], size: float, lift: np.ndarray) -> None:
    """Write each text `lift` points above its place, or else below, unless it would cover an earlier one."""
    axes.apply_aspect()
    points, taken = axes.transData.transform(places) * 72 / axes.figure.dpi, np.empty((0, 4))
    style = {
        "ha": "center",
        "va": "center",
        "bbox": {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6},
    }
    for place, point, text, up in zip(places, points, texts, lift, strict=True):
        lines = text.split("\n")
        half = size * np.array([0.32 * max(map(len, lines)), 0.6 * len(lines)])
        for shift in (up, -up):
            centre = np.add(point, (0, shift))
            if not (abs(taken[:, :2] - centre) < taken[:, 2:] + half).all(axis=1).any():
                taken = np.vstack([taken, [*centre, *half]])
                axes.annotate(text, place, (0, shift), textcoords="offset points", fontsize=size, **style)
                break


def _draw_edges(axes: Any, graph: Graph, places: np.ndarray) -> None:
    from matplotlib.collections import LineCollection

    lines = places[np.column_stack(graph.edges()[:2])[:: graph.n_edges // _MOST_EDGES + 1]]
    opacity = np.clip(300 / (len(lines) + 1), 0.03, 0.6)
    axes.add_collection(LineCollection(list(lines), colors="0.5", linewidths=0.5, alpha=opacity, zorder=0))


def _draw_map(axes: Any, partition: Partition) -> None:
    from matplotlib.collections import LineCollection

    graph, labels = partition.graph, partition.labels
    places, summary = disc_layout(graph, labels), summarise(graph, labels, 1)
    centres = np.column_stack([np.bincount(labels, column) / summary.size for column in places.T])
    sources, targets, weights = graph.quotient(labels).edges()
    between = np.flatnonzero((sources != targets) & (weights > 0))
    shown = between[np.argsort(-weights[between], kind="stable")[: min(2 * len(centres), _MOST_LINKS)]]
    lines, widths = centres[np.column_stack([sources, targets])[shown]], weights[shown]
    widths = 0.3 + 6 * widths / (widths.max(initial=0) or 1)
    axes.add_collection(LineCollection(list(lines), colors="0.2", linewidths=widths, alpha=0.35, zorder=2))
    dots = {"s": np.clip(40_000 / graph.n_nodes, 2.5, 40), "linewidths": 0, "rasterized": True}
    axes.scatter(*places.T, c=_colours(labels), **dots)
    largest = np.argsort(-summary.size, kind="stable")[:_MOST_NAMED_DISCS]
    largest = largest[summary.size[largest] >= 0.1 * summary.size.max()]  # a name would hide a smaller one
    texts = [
        f"{each}: {_short(summary.leading_nodes[each][0])}\n{summary.size[each]:,} nodes" for each in largest
    ]
    _write_apart(axes, centres[largest], texts, 7, np.zeros(len(largest)))
    caption = f"{len(centres):,} communities, as number: leading node. Lines are the heaviest links."
    axes.text(0.5, 0, caption, transform=axes.transAxes, ha="center", va="top", fontsize=8)


def _add_legend(axes: Any, labels: np.ndarray) -> None:
    from matplotlib.lines import Line2D

    _, first, sizes = np.unique(labels, return_index=True, return_counts=True)
    largest, colours = np.argsort(-sizes, kind="stable")[:_MOST_IN_LEGEND], _colours(labels)
    keys = [Line2D([], [], marker="o", linestyle="", color=colours[first[each]]) for each in largest]
    title = "community: nodes" + f" (the largest of {len(sizes)})" * (len(sizes) > len(largest))
    texts = [f"{each}: {sizes[each]}" for each in largest]
    spacing = {"ncols": 6, "handletextpad": 0, "columnspacing": 0.8, "fontsize": 8, "title_fontsize": 8}
    axes.legend(
        keys, texts, title=title, loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, **spacing
    )


def plot_partition(
    partition: Partition, axes: Any = None, *, positions: Any = None, highlight: np.ndarray | None = None
) -> Any:
    """Draw the nodes coloured by community, on `axes` or pyplot's current ones, and return those.

    A graph of under 500 nodes is laid out by springs. Dots grow with degree, the best-linked nodes are named
    where there is room, and a legend gives the communities' sizes. A larger graph becomes a map: each
    community is a disc whose area shows its size, and a line's width shows the weight between two.

    positions: an (n, 2) array, to draw the nodes there whatever their number.
    highlight: a mask of nodes to ring, as in an env's frames. These have no text, and nodes keep their
        places whatever the partition.

    >>> plot_partition(louvain("edges.csv")).figure.savefig("communities.png")  # doctest: +SKIP
    """
    axes, graph = given_or_current(axes), partition.graph
    axes.set_axis_off()
    if not graph.n_nodes:
        return axes
    small = graph.n_nodes <= MOST_FOR_SPRINGS
    if positions is None:
        axes.set_aspect("equal")
        if highlight is None and not small:
            _draw_map(axes, partition)
            return axes
        positions = spring_layout(graph, partition.labels) if highlight is None else _steady_layout(graph)
    places = np.asarray(positions)
    _draw_edges(axes, graph, places)
    degrees = np.diff(graph.indptr) + 1.0
    areas = np.clip(8000 / graph.n_nodes, 2.5, 90) * np.minimum(degrees / degrees.mean(), 5) ** (0.8 * small)
    axes.scatter(*places.T, s=areas, c=_colours(partition.labels), linewidths=0)
    if highlight is not None:
        axes.scatter(*places[highlight].T, s=2.5 * areas[highlight], facecolors="none", edgecolors="black")
    elif small:
        named = np.argsort(-degrees, kind="stable")[
            : graph.n_nodes if graph.n_nodes <= _ALL_NAMED else _MOST_NAMES
        ]
        texts = [_short(graph.nodes[node]) for node in named]
        _write_apart(axes, places[named], texts, 7, np.sqrt(areas[named]) / 2 + 4)
        _add_legend(axes, partition.labels)
    return axes


def plot_scales(scales: Scales, axes: Any = None, *, chosen: int | None = None) -> Any:
    """Draw stability and the number of communities by resolution, for `Sweep.plot`. Returns the axes."""
    axes, resolutions, counts = given_or_current(axes), scales.resolutions, scales.measures.n_communities
    axes.plot(resolutions, scales.stability, "o-", color="tab:blue", markersize=4)
    axes.set(xscale="log", xlabel="resolution (coarse to fine)", ylim=(min(scales.stability.min(), 0), 1.05))
    axes.set_ylabel("stability: agreement with the scales beside it", color="tab:blue")
    counted = axes.twinx()
    counted.plot(resolutions, np.maximum(counts, 1), "s--", color="0.45", markersize=3, linewidth=1)
    counted.set_yscale("log")
    counted.set_ylabel("communities", color="0.35")
    for axis in (axes.xaxis, counted.yaxis):
        axis.get_major_locator().set_params(subs=(1, 2, 5))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
    if chosen is not None:
        axes.axvline(resolutions[chosen], color="tab:orange", linewidth=6, alpha=0.5, zorder=0)
        title = f"the agent's choice: resolution {resolutions[chosen]:.3g}, communities {counts[chosen]:,.0f}"
        axes.set_title(title, color="tab:orange", fontsize=10)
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
