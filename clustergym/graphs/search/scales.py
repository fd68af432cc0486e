"""A graph's partitions from fine to coarse, and what can be measured of each without knowing the truth."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.graphs.classic import DECISIONS_PER_CALL
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.moves import run_greedy
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine, plan
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.graph import Graph
from clustergym.graphs.labels import with_fixed
from clustergym.graphs.partition import Partition, overlay
from clustergym.graphs.quality import check_plain
from clustergym.graphs.search.agreement import adjusted_rand, sorted_by_label

#: Resolutions are powers of √2. The finest is at least the first of these, and the coarsest is the second.
FINEST_POWER, COARSEST_POWER = 6, -14
#: From this many nodes and edge ends together, time is saved: only every third pass refines, and
#: nodes that both runs have put together stay together.
_LARGE = 40_000


class Measures(NamedTuple):
    """An array each, by scale. Shares of nodes leave out those that have no link."""

    n_communities: np.ndarray
    inside: np.ndarray  # the share of weight inside communities
    expected: np.ndarray  # the same by chance
    paired: np.ndarray  # the chance that two nodes share a community
    entropy: np.ndarray  # of a node's community
    largest: np.ndarray  # the share of nodes in the largest community
    to_partner: np.ndarray  # the share of weight that leads to each community's closest partner
    leak: np.ndarray  # the mean over nodes of their community's outside weight, over that by chance
    leak_squared: np.ndarray


@kernel
def _measure(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    scale: float,
    sizes: np.ndarray,
    labels: np.ndarray,
) -> tuple[float, ...]:
    members, starts = sorted_by_label(labels)
    count = len(starts) - 1
    size, degree, outside, link = np.zeros(count), np.zeros(count), np.zeros(count), np.zeros(count)
    met, to_partner = np.empty(count + 1, np.uint32), 0.0
    for own in range(count):
        n_met, loops = 0, 0.0
        for node in members[starts[own] : starts[own + 1]]:
            for edge in range(indptr[node], indptr[node + 1]):
                met[n_met] = other = labels[indices[edge]]
                weight = weights[edge] * scale
                n_met += (link[other] == 0) & (weight > 0)
                link[other] += weight
                loops += weight * (indices[edge] == node)
            size[own] += sizes[node]
        degree[own], link[own], closest = link[own] + loops, 0.0, 0.0
        for other in met[:n_met]:
            outside[own] += link[other]
            closest, link[other] = max(closest, link[other]), 0.0
        degree[own] += outside[own]
        to_partner += closest
    total, n_linked = degree.sum(), size.sum()
    expected = paired = entropy = leak = leak_squared = 0.0
    for own in range(count):
        share, by_chance = size[own] / n_linked, degree[own] * (1 - degree[own] / total)
        ratio = outside[own] / by_chance if by_chance > 1e-12 * total else 0.0
        expected += (degree[own] / total) ** 2
        paired += share**2
        entropy -= share * math.log(max(share, 1e-300))
        leak += share * ratio
        leak_squared += share * ratio**2
    inside, largest = 1 - outside.sum() / total, size.max() / n_linked
    return float(count), inside, expected, paired, entropy, largest, to_partner / total, leak, leak_squared


@dataclass(frozen=True, eq=False)
class Scales:
    """A graph's partitions at falling resolutions, as `find_scales` makes them."""

    graph: Graph
    resolutions: np.ndarray
    labels: np.ndarray  # a row for each scale
    measures: Measures

    def partition(self, index: int) -> Partition:
        return Partition(self.graph, self.labels[index].astype(np.int64), float(self.resolutions[index]))

    def agreement(self, gap: int) -> np.ndarray:
        """The adjusted Rand index between each scale and that `gap` coarser, or else the coarsest."""
        last = len(self.labels) - 1
        return np.array(
            [adjusted_rand(row, self.labels[min(at + gap, last)]) for at, row in enumerate(self.labels)]
        )

    @cached_property
    def with_next(self) -> np.ndarray:
        return self.agreement(1)

    @cached_property
    def stability(self) -> np.ndarray:
        """The mean agreement with the two scales beside each, which come from an independent run."""
        between = self.with_next[: max(len(self.labels) - 1, 1)]
        return (np.append(between[0], between) + np.append(between, between[-1]))[: len(self.labels)] / 2

    @cached_property
    def divided(self) -> np.ndarray:
        """False where one community holds nine tenths of the nodes, those of tiny components apart."""
        sizes = np.bincount(self.labels[-1])
        sizes = sizes[sizes > 1]
        substantial = sizes[sizes > 0.02 * sizes.sum()].sum() / max(sizes.sum(), 1)
        return self.measures.largest < 0.9 * max(substantial, 0.5)

    @cached_property
    def densities(self) -> tuple[np.ndarray, np.ndarray]:
        """Weight inside communities and weight between them, each over what chance would give."""
        inside, expected = self.measures.inside, self.measures.expected
        between = np.where(expected < 1 - 1e-9, (1 - inside) / np.maximum(1 - expected, 1e-9), 1)
        return np.maximum(inside / expected, 1e-9), np.maximum(between, 1e-9)

    @cached_property
    def estimated_resolutions(self) -> np.ndarray:
        """Newman's: the resolution at which modularity is the likelihood of each scale's planted model."""
        within, between = self.densities
        contrast = np.log(within / between)
        return np.divide(within - between, contrast, out=within.copy(), where=abs(contrast) > 1e-9)

    @cached_property
    def savings(self) -> np.ndarray:
        """The nats per edge by which each scale shortens the graph's description, under a planted model."""
        (within, between), measures, n_nodes = self.densities, self.measures, self.graph.n_nodes or 1
        fit = measures.inside * np.log(within) + (1 - measures.inside) * np.log(between)
        extra = measures.n_communities - measures.n_communities.min()
        cost = n_nodes * measures.entropy + extra * (1 + np.log(n_nodes / (extra + 1)))
        return fit - cost / max(self.graph.n_edges, 1)


def greedy_labels(
    engine: np.ndarray,
    rng: np.random.Generator,
    start: np.ndarray = SINGLETONS,
    passes: int = 1,
    refines: bool = True,
) -> np.ndarray:
    """The connected communities that the Leiden method finds in a loaded engine, or Louvain's."""
    begin(engine, np.uint64(rng.bit_generator.random_raw()), refines, passes, start)
    while not run_greedy(engine, DECISIONS_PER_CALL):
        pass
    split_into_pieces(engine)
    return ENGINE.view(engine, "pieces")[: ENGINE.view(engine, "head")["n_input_nodes"]].copy()


def find_scales(graph: Graph, rng: np.random.Generator) -> Scales:
    """Lower the resolution by factors of √2 until each component is one community.

    Two independent runs take the scales in turn, each going on from its last partition. So neighbouring
    scales agree only where the graph has structure that outlasts both chance and a change of scale.
    """
    check_plain(with_fixed(graph, None), "choosing the scale", approximates=True)
    graph = graph.as_plain()
    if not graph.n_edges:
        alone = np.arange(graph.n_nodes, dtype=np.uint32)[None]
        return Scales(graph, np.ones(1), alone, Measures(np.array([graph.n_nodes]), *np.ones((8, 1))))
    finest = max(FINEST_POWER, round(math.log2(graph.n_nodes)) - 2)
    resolutions = 2 ** (np.arange(finest, COARSEST_POWER - 1, -1) / 2)
    labels, rows = np.empty((len(resolutions), graph.n_nodes), np.uint32), []
    engine, starts = np.empty(plan(graph).size, np.uint64), [SINGLETONS, SINGLETONS]
    coarse, cells, sizes = graph, np.arange(graph.n_nodes), (np.diff(graph.indptr) > 0).astype(float)
    for at, resolution in enumerate(resolutions):
        large = coarse.n_nodes + len(coarse.indices) >= _LARGE
        if large and at % 3 == 2 and 3 * (joined := overlay(*starts)).max() < coarse.n_nodes:
            member = np.empty(joined.max() + 1, int)
            member[joined] = np.arange(len(joined))
            coarse, cells, sizes = coarse.quotient(joined), joined[cells], np.bincount(joined, sizes)
            starts = [start[member] for start in starts]
        loaded_engine(coarse, resolution, engine)
        starts[at % 2] = found = greedy_labels(engine, rng, starts[at % 2], refines=not large or at % 3 == 2)
        labels[at], scale = found[cells], 1 / plan(coarse).largest_weight
        rows.append(_measure(coarse.indptr, coarse.indices, coarse.weights, scale, sizes, found))
        if rows[-1][1] == 1 and resolution <= 1:
            break
    return Scales(graph, resolutions[: len(rows)], labels[: len(rows)], Measures(*np.array(rows).T))
