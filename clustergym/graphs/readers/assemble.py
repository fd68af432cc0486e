"""From the nodes and edges that a file or a matrix holds to a `Graph`."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import typed_names

Names = Sequence[Hashable]
BIPARTITE_ADVICE = "if its rows and columns are different things, pass bipartite=True (--bipartite)"


def from_matrix(matrix: Any, options: GraphOptions, rows: Names = (), columns: Names = ()) -> Graph:
    """The graph of a dense or sparse matrix. Rows and columns are numbered from 0 unless they are named."""
    options.refuse("a matrix", "source", "target")
    options.refuse_weight_name("a matrix")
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
        return edge_graph(tails, heads + len(rows), weights, nodes, options)
    return matrix_graph(tails, heads, weights, rows, options)


def edge_graph(sources: Any, targets: Any, weights: Any, nodes: Names, options: GraphOptions) -> Graph:
    """Of edges that declare no direction, but whose ends have an order."""
    if options.directed:
        return arc_graph(sources, targets, weights, nodes, options)
    return Graph.from_edges(sources, targets, weights, nodes=nodes, signed=options.signed)


def arc_graph(tails: Any, heads: Any, weights: Any, nodes: Names, options: GraphOptions) -> Graph:
    """Of arcs: a directed graph, unless they are symmetric or the options say otherwise."""
    directions = {"undirected": options.undirected, "directed": options.directed}
    return Graph.from_arcs(tails, heads, weights, nodes=nodes, signed=options.signed, **directions)


def matrix_graph(rows: Any, columns: Any, weights: Any, nodes: Names, options: GraphOptions) -> Graph:
    """As `arc_graph`. But one triangle alone is also how symmetric matrices are stored."""
    if not (options.directed or options.undirected) and (rows < columns).any() != (rows > columns).any():
        graph = Graph.from_arcs(rows, columns, weights, nodes=nodes, signed=options.signed)
        if not graph.is_directed:  # the entries are no more than rounding
            return graph
        raise InputError(
            "the matrix has entries on one side of its diagonal only; if it is half of a symmetric one, "
            "pass undirected=True (--undirected), or else directed=True (--directed)"
        )
    return arc_graph(rows, columns, weights, nodes, options)


def two_sides(left: Names, right: Names) -> list[str]:
    """The nodes of a bipartite graph, in which one name on both sides is two nodes."""
    return [f"left:{name}" for name in left] + [f"right:{name}" for name in right]


def mixed_graph(
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    directed: np.ndarray,
    nodes: Sequence[Hashable],
    options: GraphOptions,
) -> Graph:
    """A graph of edges and arcs. If the arcs are not symmetric, an edge is an arc each way."""
    if directed.all():
        return arc_graph(sources, targets, weights, nodes, options)
    added = edge_graph(sources, targets, weights, nodes, options)
    if not directed.any():
        return added
    arcs = Graph.from_arcs(
        sources[directed], targets[directed], weights[directed], nodes=nodes, signed=options.signed
    )
    if not (arcs.is_directed or options.directed):
        halved = np.where(directed & (sources != targets), weights / 2, weights)
        return edge_graph(sources, targets, halved, nodes, options)
    if options.undirected:
        return added
    back = ~directed & (sources != targets)
    ends = np.append(sources, targets[back]), np.append(targets, sources[back])
    return arc_graph(*ends, np.append(weights, weights[back]), nodes, options)


class Listing:
    """Collects the nodes and edges of a format that declares each node under an id."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.index: dict[str, int] = {}
        self._edges: list[tuple[str, str, Mapping[str, Any], bool, int]] = []

    def add_node(self, key: str | None, line: int) -> None:
        if key is None or key in self.index:
            raise self._source.error(
                "a node has no id" if key is None else f"two nodes have the id {key!r}", line
            )
        self.index[key] = len(self.index)

    def add_edge(
        self, tail: str | None, head: str | None, data: Mapping[str, Any], directed: bool, line: int
    ) -> None:
        """`data` has the edge's attributes by their lower-case names."""
        if tail is None or head is None:
            raise self._source.error("an edge needs both a source and a target", line)
        self._edges.append((tail, head, data, directed, line))

    def graph(self, labels: Sequence[str] = ()) -> Graph:
        """The graph, with `labels` for names if each node has its own, and otherwise with the ids."""
        source, edges = self._source, self._edges
        held = {name for _, _, data, _, _ in edges for name, value in data.items() if value is not None}
        weight = next((name for name in source.weight_names("value") if name in held), None)
        if edges and weight is None and source.options.names_weight:
            raise source.error(f"no edge has the attribute {source.options.weight!r}")
        sources, targets = np.empty((2, len(edges)), np.uint32)
        weights, directed = np.ones(len(edges)), np.array([edge[3] for edge in edges], bool)
        for at, (tail, head, data, _, line) in enumerate(edges):
            try:
                sources[at], targets[at] = self.index[tail], self.index[head]
            except KeyError as error:
                raise source.error(f"an edge ends at {error}, which is no node's id", line) from error
            if weight is not None and data.get(weight) is not None:
                weights[at] = source.weight_value(str(data[weight]), line)
        names = typed_names(labels if len(set(filter(None, labels))) == len(self.index) else list(self.index))
        with source.building(lambda at: edges[at][4]):
            return mixed_graph(sources, targets, weights, directed, names, source.options)
