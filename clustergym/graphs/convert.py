"""Turn whatever a user calls a graph into a `Graph`."""

import os
import sys
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.graphs.graph import Graph

if TYPE_CHECKING:
    import networkx
    import scipy.sparse

GraphLike: TypeAlias = Union[
    Graph, "networkx.Graph", "scipy.sparse.sparray", "scipy.sparse.spmatrix", np.ndarray, PathLike
]


def as_graph(x: GraphLike, *, undirected: bool = False, weight: str | None = "weight") -> Graph:
    """A `Graph` from a networkx graph, a square SciPy or NumPy matrix, or a file's path.

    Directed input must be symmetric, unless `undirected` is set, which adds the two directions' weights.
    `weight` names the edge attribute or the column that holds the weights; None ignores them.
    """
    if isinstance(x, Graph):
        return x.without_weights() if weight is None else x
    if isinstance(x, str | os.PathLike):
        from clustergym.graphs.readers import read_graph

        return read_graph(x, undirected=undirected, weight=weight)
    # A library that was never imported cannot have made `x`, and importing it to find out is slow.
    nx, sparse = sys.modules.get("networkx"), sys.modules.get("scipy.sparse")
    if nx and isinstance(x, nx.Graph):
        return _from_networkx(x, undirected, weight)
    if isinstance(x, np.ndarray) or (sparse and sparse.issparse(x)):
        return from_matrix(x, undirected=undirected, weighted=weight is not None)
    raise InputError(
        "a graph must be a Graph, a networkx graph, a square SciPy or NumPy matrix or a file's path, "
        f"not {type(x).__name__}"
    )


def from_matrix(matrix: Any, *, undirected: bool, weighted: bool, first_node: int = 0) -> Graph:
    """The graph of a dense or sparse adjacency matrix, with its rows numbered from `first_node`."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, but this one has the shape {matrix.shape}")
    if isinstance(matrix, np.ndarray):
        rows, columns = matrix.nonzero()
        values = np.asarray(matrix)[rows, columns]
    else:
        entries = matrix.tocoo()
        rows, columns, values = entries.row, entries.col, entries.data
    nodes = range(first_node, first_node + matrix.shape[0])
    return Graph.from_arcs(rows, columns, values if weighted else None, nodes=nodes, undirected=undirected)


def _from_networkx(graph: Any, undirected: bool, weight: str | None) -> Graph:
    adjacency = dict(graph.adjacency())
    position = {node: index for index, node in enumerate(adjacency)}
    sources = np.repeat(np.arange(len(position), dtype=np.uint32), [len(row) for row in adjacency.values()])
    targets = np.fromiter(map(position.__getitem__, chain.from_iterable(adjacency.values())), np.uint32)

    def links() -> Iterator[Any]:
        return chain.from_iterable(row.values() for row in adjacency.values())

    attributes = links()
    if graph.is_multigraph():
        copies = np.fromiter(map(len, links()), np.intp)
        sources, targets = np.repeat(sources, copies), np.repeat(targets, copies)
        attributes = chain.from_iterable(parallel.values() for parallel in attributes)
    try:
        weights = np.fromiter((data.get(weight, 1) for data in attributes), np.float64)
    except (TypeError, ValueError, OverflowError):
        _refuse_first_non_number(graph, weight)
        raise
    if (
        weight not in (None, "weight")
        and len(weights)
        and not any(weight in e[2] for e in graph.edges.data())
    ):
        raise InputError(f"no edge has the attribute {weight!r}")
    return Graph.from_arcs(sources, targets, weights, nodes=position, undirected=undirected)


def _refuse_first_non_number(graph: Any, weight: str | None) -> None:
    for source, target, value in graph.edges(data=weight, default=1):
        try:
            float(value)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"edge {(source, target)!r} has the weight {value!r}, not a number") from error
