"""Events as graphs of particles, and of the subjets and jets that clustering makes of them.

The features are fixed: stored taggers have learned them.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.samples.sample import Kind
from clustergym.core.compiled.jit import inlined, kernel, subroutine
from clustergym.jets.algorithms.exact import recombine
from clustergym.jets.definition import JetDefinition
from clustergym.jets.engine.recombination import BEAM
from clustergym.jets.events import Events
from clustergym.jets.kinematics import direction, separation

_NESTED, _FLAT = JetDefinition("kt", 1.0), JetDefinition("antikt", 0.4)
#: A mass is also shared between two rungs of a ladder, so that a narrow peak is quick to learn.
_RUNGS, _LOWEST_RUNG, _RUNG_RATIO = 16, 45.0, 1.25
#: The columns of a cluster: sums over its particles, and then what follows from them.
_COUNT, _FIRST_TAG = 4, 5
_TAGS = len(Kind) - 1
_PT = _FIRST_TAG + _TAGS
_RAPIDITY, _AZIMUTH = _PT + 1, _PT + 2
_NONE = -1
PARTICLE_FEATURES, NODE_FEATURES, _PAIR_FEATURES = 12, 17 + _TAGS + _RUNGS, 8 + _RUNGS
#: Pairs of small jets have three short ladders more.
_SHORT = 8


class Graphs(NamedTuple):
    """A batch. Rows that are not used hold zeros, and a node's first feature is 1."""

    particles: Any  # (events, particles, features)
    members: Any  # (events, nodes, particles)
    nodes: Any  # (events, nodes, features)
    pairs: Any  # (events, nodes, nodes, features)


class GraphSize(NamedTuple):
    """How many of the hardest particles are listed one by one, and how many nodes there are at most.

    One node is the whole event. If `nested`, the others are the pseudojets of kt clustering when half as many
    are left, the leaves, and all that those merge into. Otherwise they are the hardest small jets.
    """

    particles: int
    nodes: int
    nested: bool = True

    @property
    def shapes(self) -> Graphs:
        nodes = self.nodes
        return Graphs(
            (self.particles, PARTICLE_FEATURES),
            (nodes, self.particles),
            (nodes, NODE_FEATURES),
            (nodes, nodes, _PAIR_FEATURES + 3 * _SHORT * (not self.nested)),
        )

    @property
    def width(self) -> int:
        return sum(map(math.prod, self.shapes))

    def unpacked(self, rows: Any) -> Graphs:
        """The parts of rows of `width` numbers, in NumPy or in torch."""
        parts, start = [], 0
        for shape in self.shapes:
            parts.append(rows[:, start : start + math.prod(shape)].reshape(rows.shape[0], *shape))
            start += math.prod(shape)
        return Graphs(*parts)


class _Tree(NamedTuple):
    """Of n particles, cluster i is particle i, n + s is what step s made, and 2n is the whole."""

    clusters: np.ndarray
    parent: np.ndarray
    sibling: np.ndarray
    last_step: np.ndarray  # _NONE for a cluster that no step made
    node: np.ndarray  # its place among the nodes, or _NONE
    newest: np.ndarray  # while it grows, by a pseudojet's name


@inlined
def _logarithm(value: float, floor: float, usual: float) -> float:
    return 0.7 * np.log(np.float32((value + floor) * (1 / usual)))


@inlined
def _locate(cluster: np.ndarray) -> None:
    cluster[_PT] = math.sqrt(cluster[0] ** 2 + cluster[1] ** 2) + 1e-9
    rapidity, cluster[_AZIMUTH] = direction(cluster[0], cluster[1], cluster[2], cluster[3])
    cluster[_RAPIDITY] = min(max(rapidity, -6.0), 6.0)


@inlined
def _apart(one: np.ndarray, other: np.ndarray) -> float:
    return math.sqrt(separation(one[_RAPIDITY], one[_AZIMUTH], other[_RAPIDITY], other[_AZIMUTH]))


@inlined
def _mass(one: np.ndarray, other: np.ndarray, sign: float) -> float:
    """Of `one` plus `sign` times `other`."""
    square = (one[3] + sign * other[3]) ** 2
    for axis in range(3):
        square -= (one[axis] + sign * other[axis]) ** 2
    return math.sqrt(max(square, 0.0))


@inlined
def _climb_ladder(mass: float, rungs: np.ndarray) -> None:
    height = np.log(np.float32((mass + 1e-9) / _LOWEST_RUNG)) / math.log(_RUNG_RATIO)
    below = math.floor(height)
    for rung in range(max(below, 0), min(below + 2, len(rungs))):
        rungs[rung] = 2 * (1 - abs(height - rung))


@inlined
def _describe_split(one: np.ndarray, other: np.ndarray, row: np.ndarray) -> None:
    """The Lund coordinates kT, ΔR and z."""
    softer, apart = min(one[_PT], other[_PT]), _apart(one, other)
    row[0], row[1] = _logarithm(softer * apart, 0.02, 1.0), _logarithm(apart, 0.005, 0.1)
    row[2] = _logarithm(softer / (one[_PT] + other[_PT]), 1e-3, 0.15)


@subroutine
def _grow(
    tree: _Tree, momenta: np.ndarray, kinds: np.ndarray, kept: np.ndarray, partners: np.ndarray
) -> None:
    clusters, count, newest = tree.clusters, len(momenta), tree.newest
    for particle in range(count):
        for axis in range(4):
            clusters[particle, axis] = momenta[particle, axis]
        clusters[particle, _COUNT + kinds[particle]], newest[particle] = 1, particle
        _locate(clusters[particle])
        for column in range(_PT):
            clusters[2 * count, column] += clusters[particle, column]
    _locate(clusters[2 * count])
    for step in range(count):
        one, made = newest[kept[step]], count + step
        tree.last_step[one] = step
        if partners[step] != BEAM:
            other, newest[kept[step]] = newest[partners[step]], made
            tree.last_step[other], tree.sibling[one], tree.sibling[other] = step, other, one
            tree.parent[one] = tree.parent[other] = made
            for column in range(_PT):
                clusters[made, column] = clusters[one, column] + clusters[other, column]
            _locate(clusters[made])


@inlined
def _describe_particle(tree: _Tree, particle: int, leaves: np.ndarray, total: float, row: np.ndarray) -> None:
    """Its pT, its place among the leaves, and the split at which the branch that it leads is the softer."""
    clusters, own, branch = tree.clusters, tree.clusters[particle], particle
    while tree.parent[branch] != _NONE and clusters[branch, _PT] >= clusters[tree.sibling[branch], _PT]:
        branch = tree.parent[branch]
    row[0], row[1] = _logarithm(own[_PT], 0.05, 4.0), 4 * own[_PT] / total
    row[2] = _logarithm(clusters[branch, _PT], 0.05, 6.0)
    if tree.parent[branch] == _NONE:
        row[3] = 1
    else:
        _describe_split(clusters[branch], clusters[tree.sibling[branch]], row[4:])
    nearest = second = from_prong = 16.0
    for leaf in leaves:
        apart = separation(own[_RAPIDITY], own[_AZIMUTH], clusters[leaf, _RAPIDITY], clusters[leaf, _AZIMUTH])
        nearest, second = min(nearest, apart), min(second, max(nearest, apart))
        from_prong = min(from_prong, apart * total / clusters[leaf, _PT])
    row[7], row[8] = _logarithm(math.sqrt(nearest), 0.01, 0.08), _logarithm(math.sqrt(second), 0.01, 0.2)
    row[9] = _logarithm(math.sqrt(from_prong), 0.02, 0.3)
    row[10] = _logarithm(_apart(own, clusters[leaves[0]]), 0.05, 0.3)
    row[11] = _logarithm(_apart(own, clusters[-1]), 0.05, 0.3)


@subroutine
def _describe_node(own: np.ndarray, hardest: np.ndarray, total: float, row: np.ndarray) -> None:
    """All but its split, its kind and its spread, which are features 11 to 16."""
    mass, around = _mass(own, own, 0.0), own[_AZIMUTH] - hardest[_AZIMUTH]
    row[0], row[1], row[2] = 1, _logarithm(own[_PT], 1.0, 80.0), 3 * own[_PT] / total
    row[3], row[4], row[5] = _logarithm(mass, 1.0, 20.0), _logarithm(own[_COUNT], 1.0, 10.0), own[_COUNT] / 30
    row[6], row[7] = abs(own[_RAPIDITY]) - 1, own[_RAPIDITY] - hardest[_RAPIDITY]
    row[8], row[9], row[10] = math.cos(around) - 1, math.sin(around), _logarithm(total, 1.0, 700.0) * 3
    for tag in range(_TAGS):
        row[17 + tag] = 2 * own[_FIRST_TAG + tag]
    _climb_ladder(mass, row[17 + _TAGS :])


@inlined
def _holds(tree: _Tree, outer: int, inner: int) -> bool:
    while inner != _NONE and inner < outer:
        inner = tree.parent[inner]
    return inner == outer or outer == len(tree.parent) - 1


@inlined
def _describe_pair(tree: _Tree, outer: int, inner: int, row: np.ndarray, mirrored: np.ndarray) -> None:
    """`outer` is the later cluster. If it holds the other, the pair's mass is that of the rest of it."""
    one, other, nested = tree.clusters[outer], tree.clusters[inner], _holds(tree, outer, inner)
    mass = _mass(one, other, -1.0 if nested else 1.0)
    _describe_split(one, other, row)
    row[0], row[3], row[4] = row[0] - 1.5, _logarithm(mass, 1.0, 50.0), tree.sibling[outer] == inner
    row[5] = abs(one[_RAPIDITY] - other[_RAPIDITY])
    _climb_ladder(mass, row[8:_PAIR_FEATURES])
    for feature in range(_PAIR_FEATURES):
        mirrored[feature] = row[feature]
    row[6] = mirrored[7] = 2 * nested


@subroutine
def _describe_nodes(tree: _Tree, listed: np.ndarray, hardest: int, total: float, graph: Graphs) -> None:
    for node, cluster in enumerate(listed):
        _describe_node(tree.clusters[cluster], tree.clusters[hardest], total, graph.nodes[node])
        parent = tree.parent[cluster]
        if parent != _NONE:
            split = graph.nodes[tree.node[parent], 11:]
            _describe_split(tree.clusters[cluster], tree.clusters[tree.sibling[cluster]], split)
            split[0], split[3] = split[0] - 1.5, 1
        for other in range(node):
            _describe_pair(tree, cluster, listed[other], graph.pairs[node, other], graph.pairs[other, node])
    graph.nodes[len(listed) - 1, 15] = 2


@subroutine
def _describe_decays(clusters: np.ndarray, jets: np.ndarray, pairs: np.ndarray) -> None:
    """Ladders for the mass of two b jets, for that of a lepton and a b jet, and of a jet and a W.

    A jet's W is itself with the untagged jet that comes closest to the W's mass.
    """
    for one, first in enumerate(jets):
        own, partner, least = clusters[first], _NONE, 25.0
        for other, second in enumerate(jets):
            miss = abs(_mass(own, clusters[second], 1.0) - 75.0)
            if other != one and miss < least and not _is_tagged(own) and not _is_tagged(clusters[second]):
                partner, least = other, miss
        for other, second in enumerate(jets):
            if other == one:
                continue
            theirs, row = clusters[second], pairs[other, one, _PAIR_FEATURES:]
            mass = _mass(own, theirs, 1.0)
            if _is_b(own) and _is_b(theirs):
                _climb_ladder(mass, row[:_SHORT])
            if own[_FIRST_TAG] and _is_b(theirs):
                _climb_ladder(mass, row[_SHORT : 2 * _SHORT])
            if partner != _NONE and partner != other:
                third = clusters[jets[partner]]
                square = mass**2 + _mass(own, third, 1.0) ** 2 + _mass(theirs, third, 1.0) ** 2
                square -= (
                    _mass(own, own, 0.0) ** 2 + _mass(theirs, own, 0.0) ** 2 + _mass(third, own, 0.0) ** 2
                )
                _climb_ladder(math.sqrt(max(square, 0.0)) / 1.25, row[2 * _SHORT :])


@inlined
def _is_b(cluster: np.ndarray) -> bool:
    return cluster[_PT - 1] + cluster[_PT - 2] + cluster[_PT - 3] > 0


@inlined
def _is_tagged(cluster: np.ndarray) -> bool:
    return _is_b(cluster) or cluster[_FIRST_TAG] > 0


@subroutine
def _describe_particles(
    tree: _Tree, hardest: np.ndarray, leaves: np.ndarray, total: float, graph: Graphs
) -> None:
    """With the nodes that each is in, and what it adds to their spread."""
    clusters, whole = tree.clusters, len(tree.parent) - 1
    for place, particle in enumerate(hardest):
        _describe_particle(tree, particle, leaves, total, graph.particles[place])
        cluster = particle
        while cluster != _NONE:
            node, own = tree.node[cluster], clusters[cluster]
            if node != _NONE:
                graph.members[node, place] = 0.5 / math.sqrt(own[_COUNT] + 1)
                spread = clusters[particle, _PT] * math.sqrt(_apart(clusters[particle], own))
                graph.nodes[node, 16] += 4 * spread / (total if cluster == whole else own[_PT])
            cluster = whole if tree.parent[cluster] == _NONE and cluster != whole else tree.parent[cluster]


@kernel
def _chosen(tree: _Tree, count: int, size: GraphSize) -> tuple[np.ndarray, np.ndarray]:
    """The clusters that are nodes, rising, and the leaves among them by falling pT."""
    if size.nested:
        cut = max(count - size.nodes // 2, 0)
        listed = np.flatnonzero(tree.last_step >= cut)
        leaves = listed[listed < count + cut]
    else:
        listed = leaves = np.flatnonzero((tree.last_step != _NONE) & (tree.parent == _NONE))
    leaves = leaves[np.argsort(-tree.clusters[leaves, _PT])[: size.nodes - 1]]
    return np.append(listed if size.nested else np.sort(leaves), 2 * count), leaves


@kernel
def _describe(
    momenta: np.ndarray, offsets: np.ndarray, kinds: np.ndarray, steps: tuple, size: GraphSize, graphs: Graphs
) -> None:
    for event in np.flatnonzero(np.diff(offsets)):
        own, count = slice(offsets[event], offsets[event + 1]), offsets[event + 1] - offsets[event]
        clusters, links = np.zeros((2 * count + 1, _AZIMUTH + 1)), np.full((5, 2 * count + 1), _NONE)
        tree = _Tree(clusters, links[0], links[1], links[2], links[3], links[4])
        _grow(tree, momenta[own], kinds[own], steps[0][own], steps[1][own])
        (listed, leaves), total = _chosen(tree, count, size), clusters[:count, _PT].sum()
        tree.node[listed] = np.arange(len(listed))
        graph = Graphs(graphs[0][event], graphs[1][event], graphs[2][event], graphs[3][event])
        _describe_nodes(tree, listed, leaves[0], total, graph)
        if not size.nested:
            _describe_decays(clusters, listed[:-1], graph.pairs)
        _describe_particles(tree, np.argsort(-clusters[:count, _PT])[: size.particles], leaves, total, graph)


def draw_graphs(events: Events, size: GraphSize) -> np.ndarray:
    """A row of `size.width` numbers for each event. Each particle has a `kind`."""
    # Padding takes no step of the clustering, and the kernel counts on one for each row.
    if not events.momenta[:, 3].all():
        events = events.keep(events.momenta[:, 3] > 0)
    rows = np.zeros((len(events), size.width), np.float32)
    steps = recombine(events.momenta, events.offsets, _NESTED if size.nested else _FLAT)
    kinds = events.per_particle["kind"].astype(np.int64)
    _describe(events.momenta, events.offsets, kinds, steps.history[:2], size, size.unpacked(rows))
    return rows
