"""From the nodes and edges that a file or a matrix holds to a `Graph`."""

from array import array
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs.graph import DirectedGraphError, Graph
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import typed_names

Names = Sequence[Hashable]
BIPARTITE_ADVICE = "if its rows and columns are different things, pass bipartite=True (--bipartite)"


def from_matrix(matrix: Any, options: GraphOptions, rows: Names = (), columns: Names = ()) -> Graph:
    """The graph of a dense or sparse matrix. Rows and columns are numbered from 0 unless they are named."""
    options.refuse("a matrix", "source", "target", *["weight"] * options.names_weight)
    if matrix.ndim != 2 or (matrix.shape[0] != matrix.shape[1] and not options.bipartite):
        raise InputError(
            f"an adjacency matrix must be square, not of shape {matrix.shape}; {BIPARTITE_ADVICE}"
        )
    if isinstance(matrix, np.ndarray):
        tails, heads = matrix.nonzero()
        values = np.asarray(matrix)[tails, heads]
    else:
        entries = matrix.tocoo()
        stored = entries.data != 0  # a stored zero is no edge
        tails, heads, values = entries.row[stored], entries.col[stored], entries.data[stored]
    rows, weights = rows or range(matrix.shape[0]), None if options.weight is None else values
    if options.bipartite:
        nodes = two_sides(rows, columns or range(matrix.shape[1]))
        return Graph.from_edges(tails, heads + len(rows), weights, nodes=nodes)
    return Graph.from_arcs(tails, heads, weights, nodes=rows, undirected=options.undirected)


def two_sides(left: Names, right: Names) -> list[str]:
    """The nodes of a bipartite graph, in which one name on both sides is two nodes."""
    return [f"left:{name}" for name in left] + [f"right:{name}" for name in right]


def mixed_graph(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    directed: np.ndarray,
    nodes: Sequence[Hashable],
    undirected: bool,
) -> Graph:
    """A graph of edges and arcs. The arcs must be symmetric among themselves, unless `undirected`."""
    if directed.all():
        return Graph.from_arcs(sources, targets, weights, nodes=nodes, undirected=undirected)
    added = Graph.from_edges(sources, targets, weights, nodes=nodes)
    if not directed.any():
        return added
    try:
        Graph.from_arcs(sources[directed], targets[directed], weights[directed], nodes=nodes)
    except DirectedGraphError:
        if undirected:
            return added
        raise
    halved = np.where(directed & (sources != targets), weights / 2, weights)
    return Graph.from_edges(sources, targets, halved, nodes=nodes)


class Listing:
    """Collects the nodes and edges of a format that declares each node under an id."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.index: dict[str, int] = {}
        self._edges: list[tuple[str, str, float, bool]] = []
        self._lines = array("q")
        self._weighted = False

    def add_node(self, key: str | None, line: int) -> None:
        if key is None or key in self.index:
            raise self._source.error(
                "a node has no id" if key is None else f"two nodes have the id {key!r}", line
            )
        self.index[key] = len(self.index)

    def add_edge(
        self, tail: str | None, head: str | None, weight: float | None, directed: bool, line: int
    ) -> None:
        if tail is None or head is None:
            raise self._source.error("an edge needs both a source and a target", line)
        self._weighted |= weight is not None
        self._edges.append((tail, head, 1.0 if weight is None else weight, directed))
        self._lines.append(line)

    def graph(self, labels: Sequence[str] = ()) -> Graph:
        """The graph, with `labels` for names if each node has its own, and otherwise with the ids."""
        source = self._source
        if self._edges and not self._weighted and source.options.names_weight:
            raise source.error(f"no edge has the attribute {source.options.weight!r}")
        sources, targets = np.empty((2, len(self._edges)), np.uint32)
        for at, (tail, head, _, _) in enumerate(self._edges):
            try:
                sources[at], targets[at] = self.index[tail], self.index[head]
            except KeyError as error:
                raise source.error(
                    f"an edge ends at {error}, which is no node's id", self._lines[at]
                ) from error
        weights = np.array([edge[2] for edge in self._edges], np.float64)
        directed = np.array([edge[3] for edge in self._edges], bool)
        names = typed_names(labels if len(set(filter(None, labels))) == len(self.index) else list(self.index))
        with source.building(self._lines.__getitem__):
            return mixed_graph(sources, targets, weights, directed, names, source.options.undirected)
