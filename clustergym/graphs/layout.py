"""Where a picture puts each node: groups of nodes become discs, and the discs are packed."""

import numpy as np

from clustergym.graphs.graph import Graph

MOST_FOR_SPRINGS = 499
_MOST_DISCS, _MOST_LINKED_DISCS = 1000, 200
#: How many spots a disc can choose among.
_SPOTS = 20_000


def _sunflower(rank: np.ndarray) -> np.ndarray:
    """Evenly spread points. The first n fill a disc of radius √n."""
    return np.sqrt(rank + 0.5) * np.exp(2.399963j * rank)


def _springs(
    graph: Graph, members: np.ndarray, weighted: bool = False, labels: np.ndarray | None = None
) -> np.ndarray:
    """Places within the unit disc for these nodes, which are connected. `labels` draws groups together."""
    import networkx

    links = graph.to_scipy()[members][:, members].toarray()
    np.fill_diagonal(links, 0)
    links = np.sqrt(links / (links.max() or 1)) if weighted else links > 0
    if labels is not None:
        links = links * np.where(labels[members, None] == labels[members], 1, 0.08)
    converted = networkx.from_numpy_array(links)
    start = networkx.spectral_layout(converted, weight=None) if weighted and len(members) > 2 else None
    found = networkx.spring_layout(converted, pos=start, iterations=200, seed=0)
    places = np.array(list(found.values())) @ [1, 1j]
    return places / (abs(places).max() or 1)


def _spread(places: np.ndarray) -> np.ndarray:
    """Draw stragglers in, and push nodes off each other, within the unit disc."""
    places = places / np.maximum(abs(places), 1e-9) ** 0.3
    room = 1.15 / len(places) ** 0.5
    for _ in range(40):
        apart = places[:, None] - places
        distance = np.maximum(abs(apart), 1e-9)
        places = places + 0.3 * (apart * np.maximum(room / distance - 1, 0)).sum(axis=1)
    return places / (abs(places).max() or 1)


def _components(graph: Graph) -> np.ndarray:
    from scipy.sparse.csgraph import connected_components

    return connected_components(graph.to_scipy(), directed=False)[1]


def _pack(radii: np.ndarray, wishes: np.ndarray) -> np.ndarray:
    """Centres for discs, in turn: each at the free spot nearest to its wish."""
    spots = _sunflower(np.arange(_SPOTS)) * (2 * np.linalg.norm(radii) + radii.max()) / _SPOTS**0.5
    room, centres = np.full(_SPOTS, np.inf), np.empty(len(radii), complex)
    for disc, (radius, wish) in enumerate(zip(radii, wishes, strict=True)):
        free = spots[room >= min(radius, room.max())]
        centres[disc] = free[abs(free - wish).argmin()]
        room = np.minimum(room, abs(spots - centres[disc]) - radius)
    return centres


def _ranks_within(groups: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Each node's place in its group, given an order of the nodes that sorts them by group."""
    sizes, ranks = np.bincount(groups), np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups[order]]
    return ranks


def by_size(groups: np.ndarray) -> np.ndarray:
    """The same groups, numbered from the largest down."""
    return np.argsort(np.argsort(-np.bincount(groups), kind="stable"))[groups]


def spring_layout(graph: Graph, labels: np.ndarray | None = None) -> np.ndarray:
    """An (n, 2) array for a small graph. Each component has a disc, so that none squeezes the others.

    With `labels`, communities lie apart.
    """
    groups = by_size(_components(graph))
    radii = np.sqrt(np.bincount(groups))
    places = _pack(radii, np.zeros(len(radii)))[groups]
    for group in np.flatnonzero(radii > 1):
        members = np.flatnonzero(groups == group)
        places[members] += (radii[group] - 0.7) * _spread(_springs(graph, members, labels=labels))
    return np.column_stack([places.real, places.imag])


def disc_layout(graph: Graph, labels: np.ndarray) -> np.ndarray:
    """An (n, 2) array. Each community is a disc with its hubs in the middle, near those it is linked to.

    Beyond the thousand largest, communities form a ring around the rest.
    """
    groups = by_size(labels)
    radii = np.sqrt(np.bincount(groups))[:_MOST_DISCS]
    coarse = graph.quotient(groups)
    component = _components(coarse)
    core = np.flatnonzero(component == np.bincount(component[groups]).argmax())[:_MOST_LINKED_DISCS]
    core = core[core < _MOST_DISCS]
    spaced, wishes = 1.12 * radii + 0.5, np.zeros(len(radii), complex)
    order = np.argsort(~np.isin(np.arange(len(radii)), core), kind="stable")
    if len(core):
        wishes[core] = np.linalg.norm(spaced[core]) * _springs(coarse, core, weighted=True)
    centres = np.empty(len(radii), complex)
    centres[order] = _pack(spaced[order], wishes[order])

    groups = np.minimum(groups, len(radii))
    in_ring = groups == len(radii)
    ranks = _ranks_within(
        groups, np.lexsort([np.where(in_ring, labels, -np.diff(graph.indptr.astype(int))), groups])
    )
    places = np.append(centres, 0)[groups] + _sunflower(
        ranks + in_ring * round((abs(centres) + spaced).max() ** 2)
    )
    return np.column_stack([places.real, places.imag])
