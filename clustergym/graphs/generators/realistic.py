"""Labelled graphs of many kinds, each with its settings drawn from wide ranges."""

from collections.abc import Callable

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs.generators.drawing import checked_rng
from clustergym.graphs.generators.labelled import (
    Labelled,
    citation_partition,
    neighbour_partition,
    nested_partition,
)
from clustergym.graphs.generators.models import planted_partition
from clustergym.graphs.graph import Graph


class _Dice:
    def __init__(self, rng: np.random.Generator, n_nodes: int | None) -> None:
        self.rng, self.even, self._n_nodes = rng, rng.uniform, n_nodes

    def wide(self, low: float, high: float) -> float:
        """Even in the logarithm."""
        return float(np.exp(self.even(np.log(low), np.log(max(low, high)))))

    def count(self, low: float, high: float) -> int:
        return int(self.wide(low, high + 1))

    def size_and_seed(self, low: int, high: int) -> tuple[int, int]:
        return self._n_nodes or self.count(low, high), int(self.rng.integers(2**63))


def _social(dice: _Dice) -> Labelled:
    """Clubs, parties, countries: a few groups, which are full of circles of friends."""
    n_nodes, seed = dice.size_and_seed(28, 4000)
    n_groups = dice.count(2, min(n_nodes**0.5 / 2.5, 24))
    degree = dice.wide(4, min(n_nodes**0.5 * 0.9, 30))
    return nested_partition(
        n_nodes,
        seed,
        n_groups=n_groups,
        mean_degree=degree,
        mixing=dice.wide(0.05, 0.4) * (1 - 1 / n_groups),
        unevenness=dice.even(0.1, min(0.25 * n_groups, 1.3)),
        degree_spread=dice.even(0.3, 1.3),
        circle_size=dice.wide(max(degree, 6), max(n_nodes / n_groups / 2, 10)),
        in_circle=dice.even(0.1, 0.9),
        family_size=dice.even(1, 4),
        in_family=dice.even(0, 0.6),
        closure=dice.even(0.05, 0.45),
    )


def _organisation(dice: _Dice) -> Labelled:
    """Departments: many uneven groups, with much traffic between them and busy hubs."""
    n_nodes, seed = dice.size_and_seed(150, 1500)
    size = dice.wide(15, min(90, n_nodes / 6))
    return nested_partition(
        n_nodes,
        seed,
        n_groups=max(round(n_nodes / size), 2),
        mean_degree=dice.wide(9, min(1.3 * size, 40)),
        mixing=dice.even(0.2, 0.62),
        unevenness=dice.even(0.3, 1.1),
        degree_spread=dice.even(0.5, 1.1),
        circle_size=dice.wide(8, 40),
        in_circle=dice.even(0, 0.5),
        family_size=dice.even(1, 6),
        in_family=dice.even(0, 0.6),
        closure=dice.even(0.05, 0.3),
    )


def _contact(dice: _Dice) -> Labelled:
    """Classes, wards, leagues: like-sized groups in which most pairs meet, and which pair up."""
    n_nodes, seed = dice.size_and_seed(60, 500)
    size, mixing = dice.wide(8, min(45, n_nodes / 4)), dice.even(0.12, 0.6)
    graph, groups = nested_partition(
        n_nodes,
        seed,
        n_groups=max(round(n_nodes / size), 2),
        mean_degree=size * dice.even(0.45, 0.95) / (1 - mixing),
        mixing=mixing,
        unevenness=dice.even(0.03, 0.35),
        degree_spread=dice.even(0.02, 0.45),
        circle_size=dice.wide(4, 15),
        in_circle=dice.even(0, 0.3),
        family_size=dice.even(1.5, 5),
        in_family=dice.even(0.1, 0.9),
        closure=dice.even(0, 0.15),
    )
    if dice.even() < 0.75:
        return graph, groups
    sources, targets, _ = graph.edges()
    durations = dice.rng.lognormal(
        dice.even(0, 1.5) * (groups[sources] == groups[targets]), dice.even(0.3, 1.2)
    )
    return Graph.from_edges(sources, targets, durations, nodes=n_nodes), groups


def _citation(dice: _Dice) -> Labelled:
    n_nodes, seed = dice.size_and_seed(200, 4000)
    return citation_partition(
        n_nodes,
        seed,
        n_groups=dice.count(3, min(n_nodes**0.5 / 3, 12)),
        mean_degree=dice.wide(2.8, 10),
        mixing=dice.wide(0.02, 0.2),
        unevenness=dice.even(0.2, 1),
        copying=dice.even(0.55, 0.95),
        drift=dice.wide(0.02, 0.15),
    )


def _topics(dice: _Dice) -> Labelled:
    """Pages or products under broad headings: sparse, and made of many tight little topics."""
    n_nodes, seed = dice.size_and_seed(300, 4000)
    return nested_partition(
        n_nodes,
        seed,
        n_groups=dice.count(2, 12),
        mean_degree=dice.wide(3, 9),
        mixing=dice.wide(0.03, 0.18),
        unevenness=dice.even(0.2, 1),
        degree_spread=dice.even(0.5, 1.1),
        circle_size=dice.wide(10, 80),
        in_circle=dice.even(0.6, 0.97),
        family_size=dice.even(1, 4),
        in_family=dice.even(0, 0.7),
        closure=dice.even(0.1, 0.4),
    )


def _neighbours(dice: _Dice) -> Labelled:
    n_nodes, seed = dice.size_and_seed(120, 2000)
    graph, groups = neighbour_partition(
        n_nodes,
        seed,
        n_groups=dice.count(2, min(n_nodes / 35, 20)),
        n_neighbours=dice.count(4, 20),
        dimensions=dice.count(3, 30),
        separation=dice.wide(2.8, 7),
        unevenness=dice.even(0, 0.7),
        lumpiness=dice.even(0, 0.65),
    )
    return graph if dice.even() < 0.4 else graph.without_weights(), groups


def _planted(dice: _Dice) -> Labelled:
    """Plain groups, with nothing inside them to find."""
    n_nodes, seed = dice.size_and_seed(150, 4000)
    degree, mixing = dice.wide(7, 25), dice.even(0.05, 0.62)
    if dice.even() < 0.5:
        return planted_partition(n_nodes, seed, mean_degree=degree, mixing=mixing)
    n_groups = max(round(n_nodes / dice.wide(1.5 * degree, 120)), 2)
    return nested_partition(
        n_nodes,
        seed,
        n_groups=n_groups,
        mean_degree=degree,
        mixing=mixing * (1 - 1 / n_groups),
        unevenness=dice.even(0, 0.7),
        degree_spread=dice.even(0, 0.7),
        in_circle=0,
        in_family=0,
        closure=0,
    )


def _villages(dice: _Dice) -> Labelled:
    """Households, teams, villages: up to a thousand small, tight groups, far below the resolution limit."""
    n_nodes, seed = dice.size_and_seed(150, 12_000)
    size, chained = dice.wide(max(5, min(n_nodes / 1000, 30)), min(70, n_nodes / 12)), dice.even() < 0.4
    mixing = dice.wide(0.02, 0.3) if chained else dice.even(0.03, 0.55)
    return nested_partition(
        n_nodes,
        seed,
        n_groups=max(round(n_nodes / size), 2),
        mean_degree=min(size * dice.even(0.6, 1) / (1 - mixing), dice.wide(9, 22)),
        mixing=mixing,
        unevenness=dice.even(0, 0.8) * (size > 9),
        degree_spread=dice.even(0, 0.8) * (size > 9),
        in_circle=0,
        family_size=1 if chained else dice.wide(1, 10),
        in_family=min(dice.even(0.7, 1.3), 1) if chained else max(dice.even(-0.4, 0.5), 0),
        chained=chained,
        closure=max(dice.even(-0.2, 0.2), 0),
    )


def _groupless(dice: _Dice) -> Labelled:
    n_nodes, seed = dice.size_and_seed(100, 1500)
    degree, spread = dice.wide(5, 25), dice.even(0, 1)
    return nested_partition(
        n_nodes, seed, n_groups=1, mean_degree=degree, mixing=0, degree_spread=spread, in_circle=0, closure=0
    )


#: Each kind, how often it is drawn, and the largest share of its nodes that are filed under a wrong group.
_KINDS: dict[str, tuple[Callable[[_Dice], Labelled], float, float]] = {
    "social": (_social, 0.22, 0.1),
    "organisation": (_organisation, 0.09, 0.1),
    "contact": (_contact, 0.1, 0.05),
    "citation": (_citation, 0.15, 0.2),
    "topics": (_topics, 0.09, 0.2),
    "neighbours": (_neighbours, 0.15, 0),
    "planted": (_planted, 0.09, 0),
    "villages": (_villages, 0.09, 0),
    "groupless": (_groupless, 0.02, 0),
}
LABELLED_KINDS = tuple(_KINDS)


def _with_dust(rng: np.random.Generator, graph: Graph, groups: np.ndarray) -> Graph:
    """Cut up to a third of the nodes off, those of few links first, and link them in twos and threes."""
    order = np.argsort(np.diff(graph.indptr) * rng.lognormal(0, 0.5, graph.n_nodes))
    dust = order[: int(rng.uniform(0, 0.33) * graph.n_nodes)]
    dust = dust[np.argsort(groups[dust], kind="stable")]
    linked = np.flatnonzero(rng.random(max(len(dust) - 1, 0)) < 0.6)
    sources, targets, weights = graph.edges()
    kept = ~(np.isin(sources, dust) | np.isin(targets, dust))
    ends = np.append(sources[kept], dust[linked]), np.append(targets[kept], dust[linked + 1])
    return Graph.from_edges(*ends, np.append(weights[kept], np.ones(len(linked))), nodes=graph.n_nodes)


def labelled_graph(n_nodes: int | None = None, seed: int | None = 0, *, kind: str | None = None) -> Labelled:
    """A graph that resembles a real one with published groups. The seed draws its settings too.

    Args:
        n_nodes: how many nodes; by default a number from 28 to 12,000 that suits the kind.
        seed: fixes the graph.
        kind: one of `LABELLED_KINDS`; by default the seed chooses.

    Returns:
        The graph and each node's group. As in real data, some nodes are filed under a wrong group, and
        some graphs have small components beside the large one.

    Example:
        >>> graph, groups = labelled_graph(300, seed=1, kind="contact")
    """
    rng = checked_rng(1 if n_nodes is None else n_nodes, seed)
    drawn = rng.choice(LABELLED_KINDS, p=[share for _, share, _ in _KINDS.values()])
    if kind not in (None, *LABELLED_KINDS):
        raise InputError(f"kind must be one of {', '.join(LABELLED_KINDS)}; not {kind!r}")
    make, _, most_misfiled = _KINDS[kind or drawn]
    graph, groups = make(_Dice(rng, n_nodes))
    if most_misfiled and rng.random() < 0.12:
        graph = _with_dust(rng, graph, groups)
    misfiled = rng.random(graph.n_nodes) < rng.uniform(0, most_misfiled)
    return graph, np.where(misfiled, rng.permutation(groups), groups)
