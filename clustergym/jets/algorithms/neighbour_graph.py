"""The jet graph of an event, and hierarchical kt, which contracts it level by level."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError, whole_number
from clustergym.jets.engine import recombination as engine
from clustergym.jets.engine.recombination import BEAM, ENGINE, apply, load, neighbours, open_engine, position
from clustergym.jets.inputs import as_events
from clustergym.jets.results import Jets, jets_of

if TYPE_CHECKING:
    import networkx

    from clustergym.graphs.graph import Graph

MAX_NEIGHBOURS = 64


@dataclass(frozen=True, eq=False)
class JetGraph:
    """Particles as nodes. Edge e joins `edges[e]`, lower index first, at d_ij `distances[e]`, which rise.

    Args:
        particles: (n, 4) of px, py, pz, E.
        edges: (n_edges, 2) of particles' indices.
        distances: each edge's d_ij.
        beam_distances: each particle's d_iB.

    Example:
        jet_graph(sample_events()[0]).to_networkx()
    """

    particles: np.ndarray
    edges: np.ndarray
    distances: np.ndarray
    beam_distances: np.ndarray

    @property
    def affinities(self) -> np.ndarray:
        """1 / (1 + d_ij / m), where m is the median positive d_ij: from 1 at no distance towards 0."""
        positive = self.distances[self.distances > 0]
        return 1 / (1 + self.distances / (np.median(positive) if len(positive) else 1.0))

    def to_networkx(self) -> "networkx.Graph":
        """Nodes carry px, py, pz, E and beam_distance; edges carry distance, and the affinity as weight."""
        import networkx

        graph = networkx.Graph()
        for node, values in enumerate(np.column_stack([self.particles, self.beam_distances]).tolist()):
            graph.add_node(node, **dict(zip(("px", "py", "pz", "E", "beam_distance"), values, strict=True)))
        for ends, distance, weight in zip(self.edges.tolist(), self.distances, self.affinities, strict=True):
            graph.add_edge(*ends, distance=float(distance), weight=float(weight))
        return graph

    def to_graph(self) -> "Graph":
        """Our `Graph`, weighted by `affinities`, since modularity reads a large weight as close."""
        from clustergym.graphs.graph import Graph

        return Graph.from_edges(
            self.edges[:, 0], self.edges[:, 1], self.affinities, nodes=len(self.particles)
        )


class Hierarchy(NamedTuple):
    """Hierarchical kt's jets, and after each level the name of each particle's pseudojet."""

    jets: Jets
    levels: list[np.ndarray]


@lean_kernel
def _load(state: np.ndarray, momenta: np.ndarray, radius: float, power: float) -> None:
    load(state, momenta, radius, power)


@lean_kernel
def _list_neighbours(state: np.ndarray, nodes: np.ndarray, found: np.ndarray, distances: np.ndarray) -> None:
    for at in range(len(nodes)):
        neighbours(
            state, nodes[at], open_engine(state).head.radius, np.bool_(False), found[at], distances[at]
        )


@lean_kernel
def _contract(state: np.ndarray, isolated: np.ndarray, edges: np.ndarray, coincident: np.ndarray) -> None:
    """Finish the isolated nodes, and merge along each edge whose ends have not yet merged on this level.

    Nodes at one point, or with no pT, all merge at once: their ties make a star, which loses one a level.
    """
    changed_at, level_start = open_engine(state).changed_at, open_engine(state).head.steps
    pt2 = open_engine(state).beam_distance
    for at in range(len(edges)):
        a, b = edges[at, 0], edges[at, 1]
        coincident[at] = position(state, a) == position(state, b) or pt2[a] + pt2[b] == 0
    for node in isolated:
        apply(state, node, np.int64(BEAM))
    for at in range(len(edges)):
        if coincident[at] or max(changed_at[edges[at, 0]], changed_at[edges[at, 1]]) <= level_start:
            apply(state, edges[at, 0], edges[at, 1])


def _start(event: Any, radius: float, power: float, k: int) -> tuple[np.ndarray, np.ndarray]:
    whole_number("k", k, 1, MAX_NEIGHBOURS)
    events = as_events(event)
    if len(events) != 1:
        raise InputError(f"a jet graph is made of one event, not {len(events)}")
    state = engine.allocate(len(events.momenta))
    _load(state, events.momenta, engine.checked_radius(radius), power)
    return state, events.momenta


def _current_graph(state: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The isolated pseudojets, the edges between the others by rising distance, and those distances."""
    changed_at = ENGINE.view(state, "changed_at")
    nodes = np.flatnonzero(changed_at != engine.GONE)
    found, distances = np.full((len(nodes), k), BEAM, np.int32), np.empty((len(nodes), k))
    _list_neighbours(state, nodes, found, distances)
    listed = found != BEAM
    ends = np.repeat(nodes, listed.sum(axis=1)), found[listed].astype(np.int64)
    pairs, first = np.unique(np.minimum(*ends) * len(changed_at) + np.maximum(*ends), return_index=True)
    lengths = distances[listed][first]
    order = np.argsort(lengths, kind="stable")
    return nodes[~listed[:, 0]], np.column_stack(np.divmod(pairs[order], len(changed_at))), lengths[order]


def jet_graph(
    event: Any, algorithm: str = "kt", radius: float = 0.4, *, k: int = 2, power: float | None = None
) -> JetGraph:
    """Join each particle to its `k` nearest by d_ij, among those nearer to it than either is to the beam.

    Those are the particles within `radius`. A particle with none has the beam nearest, and is isolated.

    Args:
        event: one event, as `as_events` takes it.
        algorithm: whose d_ij it is: "kt", "cambridge", "antikt" or "genkt".
        radius: R.
        k: the neighbours of each particle.
        power: the p of "genkt".

    Returns:
        The graph, whose nodes are the particles.

    Example:
        jet_graph(sample_events()[0], "kt", 0.4, k=3).edges
    """
    state, particles = _start(event, radius, engine.power_of(algorithm, power), k)
    _, edges, distances = _current_graph(state, k)
    return JetGraph(particles, edges, distances, ENGINE.view(state, "beam_distance").copy())


def hierarchical_kt(event: Any, radius: float = 0.4, *, k: int = 2) -> Hierarchy:
    """Approximate kt in levels, each of which merges many pairs along the jet graph of the last one.

    Args:
        event: one event, as `as_events` takes it.
        radius: R.
        k: the neighbours of each node in the jet graph.

    Returns:
        The `jets`, and in `levels` the name of each particle's pseudojet after each level.

    Example:
        hierarchical_kt(sample_events()[0], 0.7).jets.pt
    """
    state, particles = _start(event, radius, engine.POWERS["kt"], k)
    levels = []
    while ENGINE.view(state, "head")["remaining"]:
        isolated, edges, _ = _current_graph(state, k)
        _contract(state, isolated, edges, np.empty(len(edges), bool))
        levels.append(np.empty(len(particles), np.int32))
        engine.owners_into(state, True, True, levels[-1])
    return Hierarchy(jets_of(state, particles), levels)
