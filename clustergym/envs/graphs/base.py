"""What the graph envs share: where graphs come from, the partition reached, and its picture."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.options import without_options
from clustergym.envs.base import SlotEnv
from clustergym.envs.decisions import Decision
from clustergym.envs.suites.graphs import Instance
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.start import plan
from clustergym.graphs.engine.state import ENGINE, REFINING, current_modularity
from clustergym.graphs.generators import census_graph, hub_graph, planted_graph
from clustergym.graphs.graph import Graph
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import checked_resolution, modularity

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_Given = GraphLike | Instance
GraphSource = _Given | Sequence[_Given] | Callable[[int], _Given] | Iterator[_Given] | None
#: The default graphs use the seeds below this, so any other seed gives a graph that training has not seen.
N_DEFAULT_GRAPHS = 96


@functools.cache
def default_graphs() -> list[Graph]:
    """Made once, because generating a graph takes longer than an episode on it."""
    generators: list[Callable[[int, int], Graph]] = [census_graph, planted_graph, census_graph, hub_graph]
    sizes = np.geomspace(40, 300, N_DEFAULT_GRAPHS).astype(int).tolist()
    return [generators[seed % len(generators)](size, seed) for seed, size in enumerate(sizes)]


def _read(given: Any) -> Graph | Instance:
    return given if isinstance(given, Instance) else without_options(as_graph, given)


def _is_edge(item: Any) -> bool:
    return isinstance(item, list | tuple) and len(item) in (2, 3) and np.isscalar(item[0])


@dataclass(frozen=True, eq=False)
class GraphDecision(Decision):
    """`item` is a node of the current level, and `candidates` are communities, its own first.

    Attributes:
        indptr: with `indices` and `weights`, the level's graph in CSR form. Where a step moves a node, it has
            no self-loops, and weights are divided by the input's largest.
        degree: of each node, with the weight inside it.
        community: of each node; while `refining`, its subcommunity.
        level: 0 where the nodes are the input's.
    """

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    degree: np.ndarray
    community: np.ndarray
    level: int = 0
    refining: bool = False

    def adjacency(self) -> "csr_array":
        """A copy of the level's graph, as a matrix."""
        from scipy.sparse import csr_array

        return csr_array((self.weights, self.indices, self.indptr), (len(self.degree),) * 2, copy=True)


class GraphEnv(SlotEnv):
    slot_zero_name = "always stay"
    shortcut_name = "heaviest link"
    reset_options = frozenset({"graph"})
    #: The current episode's.
    graph: Graph
    #: The same, if it is of a suite.
    instance: Instance | None = None

    def __init__(self, graph: GraphSource, resolution: float, **slot_options: Any) -> None:
        super().__init__(**slot_options)
        self.resolution = checked_resolution(resolution)
        self._source: Any = graph
        if not (graph is None or callable(graph) or isinstance(graph, Iterator)):
            several = isinstance(graph, list | tuple) and not (graph and _is_edge(graph[0]))
            graphs: Any = graph if several else [graph]
            self._source = [_read(each) for each in graphs]
            if not self._source:
                raise InputError("graph= is an empty list")
            for each in self._source:
                # Refuses a graph now, not in the middle of training.
                plan(each.graph if isinstance(each, Instance) else each)

    def _pick_graph(self, options: dict[str, Any]) -> Graph:
        picked = _read(options["graph"]) if "graph" in options else self._draw_graph()
        self.instance = picked if isinstance(picked, Instance) else None
        return picked.graph if isinstance(picked, Instance) else picked

    def _draw_graph(self) -> Graph | Instance:
        draw = self._draw_bits()
        source = default_graphs() if self._source is None else self._source
        if isinstance(source, list):
            return source[draw % len(source)]
        picked = source(draw >> 33) if callable(source) else next(source, None)
        if picked is None:
            raise InputError("the generator given as graph= yielded no graph")
        return _read(picked)

    def _engine(self) -> np.ndarray:
        self._require_reset()
        return self.state[self._dynamics]

    def partition(self) -> Partition:
        """The communities as they stand, each split into its connected pieces."""
        engine = self._engine()
        return Partition.from_engine(self.graph, self.resolution, engine)

    def decision(self) -> GraphDecision:
        """Where a step is more than a node's move: the input graph, and the communities of `partition()`."""
        slots, graph = super().decision().candidates, self.graph
        tails, heads, weights = graph.edges()
        degree = np.bincount(tails, weights, graph.n_nodes) + np.bincount(heads, weights, graph.n_nodes)
        arrays = graph.indptr, graph.indices, graph.weights, degree, self.partition().labels
        return GraphDecision(None, slots, *arrays)

    def modularity(self) -> float:
        """Of the communities as they stand, unsplit. It takes constant time, so a reward can use it."""
        return current_modularity(self._engine())

    def outcome(self) -> dict[str, Any]:
        reached, gain, n_communities = split_into_pieces(self._engine())
        return {
            "modularity": reached if self.graph.n_edges else float("nan"),
            "split_gain": gain,
            "communities": n_communities,
        } | self._standing(reached)

    def _standing(self, reached: float) -> dict[str, Any]:
        """A suite's best known values are of its own weights, at resolution 1."""
        if self.instance is None:
            return {}
        if self.graph is not self.instance.graph:
            reached = modularity(self.instance.graph, self.partition().labels)
        gap = self.instance.gap(reached) if self.resolution == 1 else float("nan")
        return {"instance": self.instance.name, "gap": gap}

    def _describe(self) -> str:
        head = ENGINE.view(self._engine(), "head")
        hand = (
            "finished" if self._field("head")["terminated"] else f"node {head['node']} of {head['n_nodes']}"
        )
        return f"level {head['level']}, {hand}, modularity {self.modularity():.4f}"

    def _draw(self, axes: Any) -> None:
        from clustergym.graphs.plots import plot_partition

        partition = self.partition()
        # Even an empty highlight keeps the layout of the earlier frames.
        over = self._field("head")["terminated"]
        in_hand = np.zeros(self.graph.n_nodes, bool) if over else members_in_hand(self._engine())
        plot_partition(partition, axes, highlight=in_hand)


class MoveEnv(GraphEnv):
    """A graph env in which a step moves one node."""

    def decision(self) -> GraphDecision:
        engine, targets = self._engine(), self._targets()
        field = functools.partial(ENGINE.view, engine)
        head = field("head")
        first, count = int(head["first_row"]), int(head["n_nodes"])
        indptr = field("indptr")[first : first + count + 1]
        edges = slice(indptr[0], indptr[-1])
        return GraphDecision(
            int(head["node"]) if len(targets) else None,
            field("option")[targets].astype(np.int64),
            indptr - indptr[0] if indptr[0] else indptr,
            field("indices")[edges],
            field("weights")[edges],
            field("degree")[first : first + count],
            field("community")[:count],
            int(head["level"]),
            bool(head["phase"] == REFINING),
        )


def members_in_hand(engine: np.ndarray) -> np.ndarray:
    """A mask of the input's nodes that make up the node in hand."""
    fields = ENGINE.views(engine)
    nodes = np.arange(fields.head["n_input_nodes"])
    for start in fields.level_start[: fields.head["level"]]:
        nodes = fields.parent[start + nodes]
    return nodes == fields.head["node"]
