"""How far a partition can be trusted: agreement between seeds, and modularity against rewired graphs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError, whole_number
from clustergym.graphs.engine.start import loaded_engine
from clustergym.graphs.graph import Graph
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.partition import Partition, overlay
from clustergym.graphs.quality import UNDEFINED, modularity
from clustergym.graphs.search.granularity import merged
from clustergym.graphs.search.scales import greedy_labels

_PASSES = 3
#: Swaps tried per edge before the first rewired graph, and between one and the next.
_FIRST_SWAPS, _LATER_SWAPS = 8, 2
#: Structure is reported from this many standard deviations above the rewired graphs.
LEAST_Z = 3.0


def confidence(found: Partition, runs: int = 20, seed: int | None = 0) -> np.ndarray:
    """For each node, the share of other runs that keep it with the main part of its community.

    Args:
        found: a partition, as `cluster` returns it.
        runs: how many runs of the Leiden method, at its resolution. One that finds more communities is
            merged down to as many.
        seed: fixes those runs.

    Returns:
        A number from 0 to 1 for each of `found.nodes`.

    Example:
        doubtful = found.to_series()[confidence(found) < 0.8]
    """
    if not isinstance(found, Partition):
        raise InputError(f"confidence takes what cluster returns, not a {type(found).__name__}")
    runs, rng, graph = whole_number("runs", runs, 1), np.random.default_rng(stream(seed)), found.graph
    if not graph.n_edges:
        return np.ones(graph.n_nodes)
    edges, kept = graph.edges(), np.zeros(graph.n_nodes)
    for _ in range(runs):
        order = rng.permutation(
            graph.n_edges
        )  # ties go to the first edge, which must not look like certainty
        shuffled = Graph.from_edges(*(column[order] for column in edges), nodes=graph.n_nodes)
        other = greedy_labels(loaded_engine(shuffled, found.resolution), rng, passes=_PASSES).astype(int)
        cells = overlay(found.labels, merged(graph, other, found.resolution, 1, found.n_communities))
        # The fraction settles ties, so that only one half of a community that is cut in two counts.
        sizes = (np.bincount(cells) + rng.random(cells.max() + 1))[cells]
        main = np.zeros(found.n_communities)
        np.maximum.at(main, found.labels, sizes)
        kept += sizes == main[found.labels]
    return kept / runs


@dataclass(frozen=True, eq=False)
class Significance:
    """A graph's modularity beside that of rewired graphs, all from the same search.

    Attributes:
        modularity: the graph's own, at resolution 1.
        rewired: that of each rewired graph.
    """

    modularity: float
    rewired: np.ndarray

    @property
    def z_score(self) -> float:
        """By how many of the rewired graphs' standard deviations the graph is above their mean."""
        return float((self.modularity - self.rewired.mean()) / max(self.rewired.std(ddof=1), 1e-9))

    @property
    def has_structure(self) -> bool:
        """Whether the graph is above every rewired one, with a `z_score` of at least 3."""
        return bool(self.modularity > self.rewired.max() and self.z_score >= LEAST_Z)

    def __repr__(self) -> str:
        verdict = "community structure" if self.has_structure else "no structure beyond chance"
        chance = f"{self.rewired.mean():.4f} +- {self.rewired.std(ddof=1):.4f}"
        compared = f"modularity {self.modularity:.4f} against {chance} when rewired"
        return f"{verdict}: {compared} (z = {self.z_score:.1f})"


@kernel
def _swap_ends(ends: np.ndarray, rounds: int, rng: np.random.Generator) -> None:
    """Let pairs of edges exchange partners, in place, wherever that makes no loop and no second edge."""

    def key(one: int, other: int) -> int:
        return min(one, other) << 32 | max(one, other)

    present = {key(one, other): True for one, other in ends}
    for turn in range(rounds * len(ends)):
        edge, drawn = turn % len(ends), int(rng.random() * 2 * len(ends))
        a, b, c, d = (
            ends[edge, 0],
            ends[edge, 1],
            ends[drawn // 2, drawn % 2],
            ends[drawn // 2, 1 - drawn % 2],
        )
        if a != d and c != b and key(a, d) not in present and key(c, b) not in present:
            del present[key(a, b)], present[key(c, d)]
            present[key(a, d)] = present[key(c, b)] = True
            ends[edge, 1], ends[drawn // 2, 1 - drawn % 2] = d, b


def significance(graph: GraphLike, runs: int = 20, seed: int | None = 0, **reading: Any) -> Significance:
    """Set a graph's modularity against that of random graphs with the same degrees and weights.

    Even a random graph has communities of some modularity, the more so the sparser it is.

    Args:
        graph: anything that `as_graph` takes, or a partition for its graph.
        runs: how many rewired graphs. Weights are shuffled among their edges, and loops stay.
        seed: fixes the rewiring and the searches.
        **reading: the options of `GraphOptions`.

    Returns:
        `has_structure`, `z_score` and the modularities. It prints as a sentence.

    Example:
        significance(networkx.gnm_random_graph(500, 2000, seed=0)).has_structure  # False
    """
    graph = graph.graph if isinstance(graph, Partition) else as_graph(graph, **reading)
    runs, rng = whole_number("runs", runs, 5), np.random.default_rng(stream(seed))
    if not graph.n_edges:
        raise InputError(f"the graph has no edges: {UNDEFINED}")

    def reached(each: Graph) -> float:
        return modularity(each, greedy_labels(loaded_engine(each, 1.0), rng, passes=_PASSES))

    sources, targets, weights = (column.copy() for column in graph.edges())
    movable = (sources != targets) & (weights > 0)
    ends, rewired = np.column_stack([sources, targets])[movable].astype(np.int64), np.empty(runs)
    for run in range(runs):
        _swap_ends(ends, _LATER_SWAPS if run else _FIRST_SWAPS, rng)
        (sources[movable], targets[movable]), weights[movable] = ends.T, rng.permutation(weights[movable])
        rewired[run] = reached(Graph.from_edges(sources, targets, weights, nodes=graph.n_nodes))
    return Significance(reached(graph), rewired)
