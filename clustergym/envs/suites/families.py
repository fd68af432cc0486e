"""Families of graphs on which Louvain leaves something to gain. A seed fixes a graph and its parameters."""

from collections.abc import Callable

import numpy as np

from clustergym.graphs.generators import census_graph, hub_graph, planted_graph, random_graph, team_graph
from clustergym.graphs.graph import Graph

Rng = np.random.Generator
#: The least and most nodes of each size.
SIZES = {"small": (150, 400), "medium": (700, 1400), "large": (3000, 5000)}
#: The suites' seeds are below this, and those of fresh graphs are not.
FIRST_FRESH_SEED = 2**32


def _simple(sources: np.ndarray, targets: np.ndarray, n_nodes: int) -> Graph:
    apart = sources != targets
    return Graph.from_edges(sources[apart], targets[apart], nodes=n_nodes).without_weights()


def _preferential(n_nodes: int, seed: int, rng: Rng) -> Graph:
    """Each node links to the ends of earlier edges, and so to nodes in proportion to their degree."""
    links = int(rng.integers(2, 6))
    ends = np.arange(2 * links * n_nodes)
    copied = np.where(ends % 2, (rng.random(len(ends)) * ends).astype(int), ends)
    while (copied % 2).any():
        copied = copied[copied]
    nodes = copied // (2 * links)
    return _simple(nodes[::2], nodes[1::2], n_nodes)


def _regular(n_nodes: int, seed: int, rng: Rng) -> Graph:
    """Two to four random cycles through all nodes. The few edges that two of them share count once."""
    cycles = np.array([rng.permutation(n_nodes) for _ in range(rng.integers(2, 5))])
    return _simple(cycles.ravel(), np.roll(cycles, 1, axis=1).ravel(), n_nodes)


def _dense(n_nodes: int, seed: int, rng: Rng) -> Graph:
    """Six groups that are at best just to be told from chance. A third of the nodes, to cost the same."""
    n_nodes //= 3
    degree = rng.uniform(2, 3) * n_nodes**0.5
    contrast = 1 + rng.uniform(0, 1.2) * 6 / degree**0.5
    return random_graph(n_nodes, seed, mean_degree=degree, n_groups=6, contrast=contrast)


FAMILIES: dict[str, Callable[[int, int, Rng], Graph]] = {
    "random": lambda n, seed, rng: random_graph(n, seed, mean_degree=rng.uniform(4, 12)),
    "preferential": _preferential,
    "regular": _regular,
    "hard_planted": lambda n, seed, rng: planted_graph(n, seed, mixing=rng.uniform(0.6, 0.75)),
    "dense": _dense,
    "census": lambda n, seed, rng: census_graph(n, seed),
    "planted": lambda n, seed, rng: planted_graph(
        n, seed, mean_degree=rng.uniform(4, 10), mixing=rng.uniform(0.35, 0.55), cliques=rng.uniform(0, 0.8)
    ),
    "hub": lambda n, seed, rng: hub_graph(
        n, seed, mean_degree=rng.uniform(3, 8), mixing=rng.uniform(0.3, 0.8)
    ),
    "team": lambda n, seed, rng: team_graph(
        n, seed, teams_per_node=rng.uniform(1.8, 4), mixing=rng.uniform(0.15, 0.5)
    ),
}
#: Those with the most to gain. The others resemble real graphs.
HARD = ("random", "preferential", "regular", "hard_planted", "dense")


def family_graph(family: str, nodes: tuple[int, int], seed: int) -> Graph:
    rng = np.random.default_rng([seed, 1])
    return FAMILIES[family](round(nodes[0] * (nodes[1] / nodes[0]) ** rng.random()), seed, rng)


#: On smaller graphs the best is soon found. The steps after that pay nothing, and a DQN cannot rank them.
FRESH_NODES = 400, 1600


def fresh_graph(seed: int, families: tuple[str, ...] = HARD, nodes: tuple[int, int] = FRESH_NODES) -> Graph:
    """A graph of one of these families that is in no suite, with a size between those of `nodes`.

    Example:
        fresh_graph(7, ("regular",), (500, 1000))
    """
    return family_graph(families[seed % len(families)], nodes, FIRST_FRESH_SEED + seed)
