"""Partitions of a given number of communities, or with none below a given size."""

import heapq
from collections.abc import Callable

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.core.errors import InputError, whole_number
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.start import begin, loaded_engine, plan
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.graph import Graph
from clustergym.graphs.partition import Partition, overlay
from clustergym.graphs.search.scales import greedy_labels

#: How many resolutions are tried, at most, to find one that gives enough communities.
_PROBES = 12
_SWEEPS = 10
_SLACK = 0.15


def connected_pieces(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """Each community split into its connected pieces, numbered in the order of their first node."""
    engine = loaded_engine(graph, 1.0)
    begin(engine, np.uint64(0), False, 1, labels.astype(np.uint32))
    split_into_pieces(engine)
    return ENGINE.view(engine, "pieces")[: graph.n_nodes].astype(np.int64)


@kernel
def _merge(
    ends: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray,
    size: np.ndarray,
    resolution: float,
    min_size: int,
    wanted: int,
) -> np.ndarray:
    """Where each node of a quotient graph ends up. First crumbs join a neighbour, the smallest first.

    Then pairs join until `wanted` are left. Each time, the choice is the one that costs least modularity.
    """
    count, total = len(size), 2 * weights.sum()
    links, degree, into = [{0: 0.0} for _ in range(count)], np.zeros(count), np.arange(count)
    for link in links:
        link.clear()  # the entry only told numba the type
    for edge in range(len(ends)):
        one, other = int(ends[edge]), int(others[edge])
        degree[one] += weights[edge]
        degree[other] += weights[edge]
        if one != other and weights[edge] > 0:
            links[one][other] = links[other][one] = weights[edge]

    def loss(one: int, other: int) -> float:
        return resolution * degree[one] * degree[other] / total - links[one][other]

    def join(one: int, other: int) -> tuple[int, int]:
        kept, gone = (one, other) if len(links[one]) >= len(links[other]) else (other, one)
        for neighbour, weight in links[gone].items():
            del links[neighbour][gone]
            if neighbour != kept:
                links[kept][neighbour] = links[neighbour][kept] = links[kept].get(neighbour, 0.0) + weight
        into[gone] = kept
        size[kept] += size[gone]
        degree[kept] += degree[gone]
        return kept, gone

    left, crumbs = count, [(size[each], each) for each in range(count) if size[each] < min_size]
    heapq.heapify(crumbs)
    while crumbs:
        was, crumb = heapq.heappop(crumbs)
        if into[crumb] == crumb and size[crumb] == was and len(links[crumb]):
            kept = join(crumb, min([(loss(crumb, other), other) for other in links[crumb]])[1])[0]
            left -= 1
            if size[kept] < min_size:
                heapq.heappush(crumbs, (size[kept], kept))
    pairs = [
        (loss(a, b), a, b) for a in range(count * (left > wanted)) if into[a] == a for b in links[a] if a < b
    ]
    heapq.heapify(pairs)
    while pairs and left > wanted:
        was, one, other = heapq.heappop(pairs)
        if into[one] != one or into[other] != other:
            continue
        # One of them may have grown since. A little is let pass, or each merge would reorder a hub's pairs.
        if loss(one, other) - was > _SLACK * (loss(one, other) + links[one][other]):
            heapq.heappush(pairs, (loss(one, other), one, other))
            continue
        kept, gone = join(one, other)
        left -= 1
        for neighbour in links[gone]:
            if neighbour != kept:
                heapq.heappush(pairs, (loss(kept, neighbour), kept, neighbour))
    while (into[into] != into).any():
        into = into[into]
    return into


def merged(graph: Graph, labels: np.ndarray, resolution: float, min_size: int, wanted: int) -> np.ndarray:
    """Labels with no crumbs and at most `wanted` communities, as far as the components allow."""
    sizes = np.bincount(labels)
    if len(sizes) <= wanted and sizes.min() >= min_size:
        return labels
    ends, others, weights = graph.quotient(labels).edges()
    into = _merge(
        ends.astype(np.int64), others.astype(np.int64), weights, sizes, resolution, min_size, wanted
    )
    return np.unique(into, return_inverse=True)[1][labels]


@kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    sizes: np.ndarray,
    labels: np.ndarray,
    resolution: float,
    min_size: int,
) -> None:
    """Louvain's moves, in place, except those that would take a community below `min_size`."""
    degree, size = np.zeros(len(labels)), np.bincount(labels, sizes)
    for node in range(len(labels)):
        for edge in range(indptr[node], indptr[node + 1]):
            degree[node] += weights[edge] * (1 + (indices[edge] == node))
    mass, link, due = np.bincount(labels, degree), np.zeros(len(size)), np.ones(len(labels), np.bool_)
    pull = resolution / degree.sum()
    for _ in range(_SWEEPS):
        for node in range(len(labels)):
            own, edges = labels[node], range(indptr[node], indptr[node + 1])
            if not due[node] or size[own] - sizes[node] < min_size:
                continue
            for edge in edges:
                link[labels[indices[edge]]] += weights[edge] * (indices[edge] != node)
            choice, best = own, link[own] - degree[node] * (pull * (mass[own] - degree[node]) - 1e-12)
            for edge in edges:
                other = labels[indices[edge]]
                gain = link[other] - pull * degree[node] * mass[other]
                if link[other] > 0 and gain > best:
                    choice, best = other, gain
                link[other] = 0.0
            due[node], labels[node] = False, choice
            if choice != own:
                size[own], size[choice] = size[own] - sizes[node], size[choice] + sizes[node]
                mass[own], mass[choice] = mass[own] - degree[node], mass[choice] + degree[node]
                for edge in edges:
                    due[indices[edge]] = True


def _moved(
    graph: Graph, labels: np.ndarray, sizes: np.ndarray, resolution: float, min_size: int
) -> np.ndarray:
    labels, weights = labels.copy(), graph.weights / plan(graph).largest_weight
    _move_nodes(graph.indptr, graph.indices, weights, sizes, labels, resolution, min_size)
    return labels


def _fitted(found: Partition, labels: np.ndarray, min_size: int, wanted: int) -> Partition:
    """Merge; let ever finer groups settle, and then nodes; and merge whatever their moves have cut off."""
    graph, resolution = found.graph, found.resolution
    joined = settled = merged(graph, labels, resolution, min_size, wanted)
    if joined is found.labels:
        return found
    for level in [labels, *found.levels[:-1][:1]]:
        groups = overlay(level, settled)
        sizes, coarse = np.bincount(groups), np.empty(groups.max() + 1, np.int64)
        coarse[groups] = settled
        settled = _moved(graph.quotient(groups), coarse, sizes, resolution, min_size)[groups]
    settled = _moved(graph, settled, np.ones(graph.n_nodes, np.int64), resolution, min_size)
    settled = merged(graph, connected_pieces(graph, settled), resolution, min_size, int(joined.max()) + 1)
    best = settled if settled.max() == joined.max() else joined
    return Partition(graph, connected_pieces(graph, best), resolution, [labels])


def without_crumbs(found: Partition, min_size: int) -> Partition:
    """Join each community of under `min_size` nodes to a neighbour. A smaller component stays as it is."""
    return _fitted(found, found.labels, min_size, found.graph.n_nodes) if found.graph.n_edges else found


def _check_count(graph: Graph, wanted: int, min_size: int) -> None:
    components = np.bincount(connected_pieces(graph, np.zeros(graph.n_nodes)))
    least, most = len(components), int(np.maximum(components // min_size, 1).sum())
    if not least <= wanted <= most:
        sized = f" and of at least {min_size:,} nodes" * (min_size > 1)
        raise InputError(
            f"n_communities (--n-communities) must be from {least:,} to {most:,}, not {wanted:,}: "
            f"communities are connected{sized}, and the graph has {graph.n_nodes:,} nodes in "
            f"{least:,} component{'s' * (least != 1)}"
        )


def _fine_enough(
    graph: Graph, wanted: int, min_size: int, resolution: float, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """The first resolution tried, from this one up, at which Louvain leaves enough communities; and those."""
    engine, most = np.empty(plan(graph).size, np.uint64), 0
    tried: list[np.ndarray] = []
    for probe in range(_PROBES + 1):
        labels = np.arange(graph.n_nodes)
        if probe < _PROBES and wanted < graph.n_nodes:
            labels = greedy_labels(loaded_engine(graph, resolution, engine), rng, refines=False).astype(int)
        labels = merged(graph, labels, resolution, min_size, graph.n_nodes)
        count = int(labels.max()) + 1
        if count >= wanted:
            return resolution, labels
        # The count grows about as a power of the resolution, whose exponent the last two tries give.
        most, tried = max(most, count), [*tried, np.log([max(resolution, 0.01), count])]
        run, rise = tried[-1] - tried[-2] if probe else (1, 0.65)
        step = np.log(1.08 * wanted / count) / np.clip(rise / run, 0.25, 1)
        resolution = float(np.exp(tried[-1][0] + max(step, 0.15 * (probe + 1))))
    raise InputError(
        f"no {wanted:,} connected communities of at least {min_size:,} nodes were found, but {most:,} were: "
        "lower n_communities (--n-communities) or min_size (--min-size)"
    )


def with_count(
    search: Callable[[float], Partition],
    graph: Graph,
    wanted: int,
    min_size: int,
    resolution: float,
    rng: np.random.Generator,
) -> Partition:
    """Exactly `wanted` connected communities, from one call of `search` with a resolution.

    The resolution is raised until there are enough, and not lowered where there are too many: that would
    leave one giant among crumbs, where merging gives communities of like size.
    """
    _check_count(graph, whole_number("n_communities (--n-communities)", wanted, 0), min_size)
    if not graph.n_edges:
        return search(resolution)
    resolution, enough = _fine_enough(graph, wanted, min_size, resolution, rng)
    found = search(resolution)
    labels = merged(graph, found.labels, resolution, min_size, graph.n_nodes)
    if labels.max() + 1 < wanted:
        cells = connected_pieces(graph, overlay(labels, enough))
        labels = merged(graph, cells, resolution, min_size, graph.n_nodes)
    return _fitted(found, labels if labels.max() + 1 >= wanted else enough, min_size, wanted)
