"""Graphs whose groups have structure inside them, as real groups do. Each comes with its nodes' groups."""

import numpy as np

from clustergym.core.errors import real_number, whole_number
from clustergym.graphs.generators.drawing import Pairs, checked_rng, draw_stubs, shuffled_graph
from clustergym.graphs.graph import Graph

Labelled = tuple[Graph, np.ndarray]


def nested_partition(
    n_nodes: int,
    seed: int | None = 0,
    *,
    n_groups: int = 6,
    mean_degree: float = 10.0,
    mixing: float = 0.2,
    unevenness: float = 0.6,
    degree_spread: float = 0.7,
    circle_size: float = 20.0,
    in_circle: float = 0.4,
    family_size: float = 2.0,
    in_family: float = 0.3,
    chained: bool = False,
    closure: float = 0.2,
) -> Labelled:
    """People in circles, circles in groups, and groups in families, as in social and contact networks.

    Args:
        n_nodes: how many nodes.
        seed: fixes the graph.
        n_groups: how many groups, at most.
        mean_degree: about how many neighbours a node has.
        mixing: about the share of links that leave their group.
        unevenness: the spread of the logarithm of a group's size.
        degree_spread: the spread of the logarithm of a node's degree.
        circle_size: the mean number of nodes in a circle.
        in_circle: the share of the links inside a group that keep to a circle, or to the circles beside it.
        family_size: the mean number of groups in a family.
        in_family: the share of the links between groups that keep to a family.
        chained: whether those links reach the families on either side too, as along a road.
        closure: the share of links that close a triangle.

    Returns:
        An unweighted graph, and each node's group.

    Example:
        >>> graph, groups = nested_partition(500, n_groups=4)
    """
    shares = {"mixing": mixing, "in_circle": in_circle, "in_family": in_family, "closure": closure}
    rng = checked_rng(n_nodes, seed, mean_degree, **shares)
    group = _sorted_groups(rng, n_nodes, n_groups, unevenness)
    circle = _runs(rng, n_nodes, real_number("circle_size", circle_size, 1), group)
    family = _runs(rng, group[-1] + 1, real_number("family_size", family_size, 1))[group]
    spread = real_number("degree_spread", degree_spread, 0, 3)
    activity = np.exp(
        spread * (rng.normal(size=n_nodes) + 0.3 * rng.normal(size=n_nodes)[group]).clip(-3, 2.5)
    )
    reach = np.append(0, np.cumsum(activity))

    def span(level: np.ndarray, nodes: np.ndarray, beside: int = 0) -> Pairs:
        starts = np.searchsorted(level, np.arange(-beside, level[-1] + 2 + beside))
        return starts[level[nodes]], starts[level[nodes] + 1 + 2 * beside]

    def draw(first: np.ndarray, end: np.ndarray) -> np.ndarray:
        places = rng.uniform(reach[first], reach[end])
        return (np.searchsorted(reach, places, "right") - 1).clip(first, end - 1)

    ends = activity * (mean_degree * (1 - closure) / 2 / activity.mean())
    # Some groups keep more to themselves than others, and so do some nodes.
    openness = np.exp(0.35 * rng.normal(size=n_nodes)[group] + 0.5 * rng.normal(size=n_nodes))
    leaving = np.minimum(mixing * openness / np.average(openness, weights=ends), max(mixing, 0.9))
    # Random partners repeat in a small group, so more are drawn than should remain.
    room = np.bincount(group)[group] / 2
    crowding = np.minimum(np.bincount(group, ends * (1 - leaving))[group] / (2 * room**2), 0.9) + 1e-9
    inside = draw_stubs(rng, np.maximum(ends * (1 - leaving) * -np.log1p(-crowding) / crowding, 1))
    (first, end), chance = span(group, inside), rng.random(len(inside))
    for beside, share in ((1, in_circle), (0, 0.75 * in_circle)):
        near, (low, high) = chance < share, span(circle, inside, beside)
        first, end = np.where(near, np.maximum(first, low), first), np.where(near, np.minimum(end, high), end)
    outside = draw_stubs(rng, ends * leaving)
    low, high = span(family, outside, int(chained))
    partners, pending = outside.copy(), np.arange(len(outside))
    for attempt in range(6):
        near = (rng.random(len(pending)) < in_family) & (attempt < (5 if chained else 2))
        partners[pending] = draw(np.where(near, low[pending], 0), np.where(near, high[pending], n_nodes))
        pending = pending[group[partners[pending]] == group[outside[pending]]]
    mates = draw(first, end)
    # Whoever draws itself takes a neighbour in the order, so that hardly a node is left without a link.
    mates = np.where(mates == inside, np.where(inside > first, inside - 1, inside + 1) % n_nodes, mates)
    links = np.append(inside, outside), np.append(mates, partners)
    return shuffled_graph(
        rng, [links, _closing(rng, links, round(closure * mean_degree * n_nodes / 2))], group
    )


def citation_partition(
    n_nodes: int,
    seed: int | None = 0,
    *,
    n_groups: int = 6,
    mean_degree: float = 4.5,
    mixing: float = 0.08,
    unevenness: float = 0.6,
    copying: float = 0.7,
    drift: float = 0.05,
) -> Labelled:
    """Papers in fields, which grow by citing. Each follows up an earlier paper, and cites around it.

    Args:
        n_nodes: how many papers.
        seed: fixes the graph.
        n_groups: how many fields, at most.
        mean_degree: about how many neighbours a paper has; it is at least 2.
        mixing: the share of further references that go to any paper at all.
        unevenness: the spread of the logarithm of a field's size.
        copying: the share of further references that are found near the paper followed up.
        drift: the share of papers that follow up one of another field, and so carry a line of work across.

    Returns:
        A connected, unweighted graph, and each node's field.

    Example:
        >>> graph, fields = citation_partition(2000, n_groups=7)
    """
    rng = checked_rng(n_nodes, seed, mean_degree, mixing=mixing, copying=copying, drift=drift)
    field = rng.permutation(_sorted_groups(rng, n_nodes, n_groups, unevenness))
    further = rng.geometric(1 / max(1.15 * (mean_degree / 2 - 1) + 1, 1), n_nodes) - 1
    uniform = iter(rng.random(5 * (n_nodes + further.sum())).tolist()).__next__
    neighbours: list[list[int]] = [[] for _ in range(n_nodes)]
    # A paper stands in its field's list once, and again for some citations, so the known are found more.
    known: list[list[int]] = [[] for _ in range(field.max() + 1)]
    known[field[0]].append(0)
    citing, cited = [], []

    def any_of(papers: list[int] | range) -> int:
        return papers[int(uniform() * len(papers))]

    for paper, own in enumerate(field.tolist()[1:], 1):
        source = any_of(known[own] if known[own] and uniform() >= drift else range(paper))
        references = {source}
        for _ in range(further[paper]):
            way = uniform()
            if way < mixing or not known[own]:
                references.add(any_of(range(paper)))
            elif way < mixing + (1 - mixing) * copying and neighbours[source]:
                near = any_of(neighbours[source])
                references.add(near if uniform() < 0.6 else any_of(neighbours[near]))
            else:
                references.add(any_of(known[own]))
        for reference in sorted(references):
            neighbours[reference].append(paper)
            neighbours[paper].append(reference)
            citing.append(paper)
            cited.append(reference)
        known[own] += [paper, source] if field[source] == own and paper % 2 else [paper]
    return shuffled_graph(rng, [(np.array(citing, int), np.array(cited, int))], field)


def neighbour_partition(
    n_nodes: int,
    seed: int | None = 0,
    *,
    n_groups: int = 6,
    n_neighbours: int = 10,
    dimensions: int = 10,
    separation: float = 5.0,
    unevenness: float = 0.4,
    lumpiness: float = 0.4,
) -> Labelled:
    """The nearest-neighbour graph of points in classes, as made from images, texts or cells.

    Each class is stretched along a few directions of its own, and has lumps.

    Args:
        n_nodes: how many points.
        seed: fixes the graph.
        n_groups: how many classes, at most.
        n_neighbours: how many nearest points each is linked to.
        dimensions: of the space.
        separation: the typical distance between classes, in units of a class's longest axis.
        unevenness: the spread of the logarithm of a class's size.
        lumpiness: the typical distance between a class's lumps, as a share of `separation`.

    Returns:
        A graph whose weights fall with distance, and each node's class.

    Example:
        >>> graph, classes = neighbour_partition(1000, n_neighbours=15)
    """
    from scipy.spatial import KDTree

    rng = checked_rng(n_nodes, seed, whole_number("n_neighbours", n_neighbours, 1), lumpiness=lumpiness)
    group = rng.permutation(_sorted_groups(rng, n_nodes, n_groups, unevenness))
    step = (
        real_number("separation", separation, 0, 1e6) / (2 * whole_number("dimensions", dimensions, 1)) ** 0.5
    )
    points = np.empty((n_nodes, dimensions))
    for members in (np.flatnonzero(group == each) for each in range(group.max() + 1)):
        axes = np.linalg.qr(rng.normal(size=(dimensions, dimensions)))[0]
        axes *= rng.lognormal(0, 0.2) * np.arange(1, dimensions + 1)[:, None] ** -rng.uniform(0.2, 0.9)
        lumps = step * (
            rng.normal(size=dimensions) + lumpiness * rng.normal(size=(rng.integers(1, 6), dimensions))
        )
        points[members] = rng.choice(lumps, len(members)) + rng.normal(size=(len(members), dimensions)) @ axes
    if n_nodes == 1:
        return Graph.from_edges([], [], nodes=1), group
    distances, nearest = KDTree(points).query(points, range(2, min(n_neighbours + 1, n_nodes) + 1))
    weights = np.exp(-np.square(distances / distances[:, -1:]))
    sources = np.repeat(np.arange(n_nodes), nearest.shape[1])
    return Graph.from_edges(sources, nearest.ravel(), weights.ravel(), nodes=n_nodes), group


def _sorted_groups(rng: np.random.Generator, n_nodes: int, n_groups: int, unevenness: float) -> np.ndarray:
    """Each node's group, in rising order and with no number left out."""
    spread = real_number("unevenness", unevenness, 0, 5)
    ends = np.cumsum(rng.lognormal(0, spread, whole_number("n_groups", n_groups, 1)))
    return np.unique(
        np.searchsorted(ends / ends[-1], (np.arange(n_nodes) + 0.5) / n_nodes), return_inverse=True
    )[1]


def _runs(
    rng: np.random.Generator, count: int, mean_length: float, within: np.ndarray | None = None
) -> np.ndarray:
    """Rising labels for runs of random lengths, none of which crosses a change in `within`."""
    starts = rng.random(count) < 1 / mean_length
    if within is not None:
        starts[1:] |= np.diff(within) > 0
    starts[0] = False
    return np.cumsum(starts)


def _closing(rng: np.random.Generator, links: Pairs, count: int) -> Pairs:
    """Pairs that have a neighbour in common."""
    tails, heads = np.append(*links), np.append(*links[::-1])
    order = np.argsort(tails, kind="stable")
    tails, heads, starts = tails[order], heads[order], np.append(0, np.cumsum(np.bincount(tails)))
    arcs = rng.integers(max(len(tails), 1), size=count if len(tails) else 0)
    return heads[arcs], heads[rng.integers(starts[tails[arcs]], starts[tails[arcs] + 1])]
