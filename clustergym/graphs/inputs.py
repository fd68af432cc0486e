"""Turn whatever a user calls a graph into a `Graph`."""

import os
import sys
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, zip_longest
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import arc_graph, edge_graph, from_matrix
from clustergym.graphs.readers.formats import read_graph
from clustergym.graphs.readers.options import GraphOptions

if TYPE_CHECKING:
    import anndata
    import igraph
    import networkx
    import rustworkx
    import scipy.sparse

GraphLike: TypeAlias = Union[
    Graph,
    PathLike,
    "networkx.Graph",
    "anndata.AnnData",
    "igraph.Graph",
    "rustworkx.PyGraph",
    "scipy.sparse.sparray",
    Iterable[Any],
]


def as_graph(x: GraphLike, **reading: Any) -> Graph:
    """Convert a graph once, for use many times.

    Args:
        x: a file's path; a networkx, igraph or rustworkx graph; a square NumPy, SciPy or labelled pandas
            matrix; a pandas, polars or Arrow table of edges; a list of pairs, each perhaps with a weight; or
            an AnnData, for its connectivities.
        **reading: the options of `GraphOptions`.

    Returns:
        The graph, with the nodes under the names that `x` has for them.

    Example:
        as_graph([("ann", "bo", 2.5), ("bo", "cy", 1.0)]).n_edges  # 2
    """
    if isinstance(x, Graph) and not reading:
        return x
    if isinstance(x, str | os.PathLike):
        return read_graph(x, **reading)
    options = GraphOptions.of(**reading)
    graph = _converted(x, options)
    return graph.scored_by(options.objective) if options.objective else graph


def _converted(x: Any, options: GraphOptions) -> Graph:
    kind = type(x).__name__
    options.refuse(f"a {kind}", "encoding", "delimiter", "header")
    for library, classes, convert in _LIBRARIES:
        # A library that was never imported cannot have made `x`, and importing it to find out is slow.
        module = sys.modules.get(library)
        if module and isinstance(x, tuple(getattr(module, name) for name in classes)):
            options.refuse(f"a {kind}", "source", "target", "format")
            if options.bipartite:
                options.refuse(f"a {kind}", "bipartite")
            return convert(x, options)
    sparse = sys.modules.get("scipy.sparse")
    pairs = isinstance(x, np.ndarray) and x.ndim == 2 and x.shape[1] == 2 != len(x) and x.dtype.kind in "iuUO"
    listed = options.format == "edgelist" or options.source is not None or (pairs and not options.bipartite)
    if (isinstance(x, np.ndarray) and (not listed or options.format == "matrix")) or (
        sparse and sparse.issparse(x)
    ):
        return from_matrix(x, options)
    return _from_table(x, options)


def _from_table(x: Any, options: GraphOptions) -> Graph:
    from clustergym.core.tables.frames import FrameTable, frame_table
    from clustergym.graphs.readers.tables.edge_list import from_table

    if hasattr(x, "iloc") and x.ndim == 1 and x.index.nlevels == 2:  # what counting pairs gives
        x = x.rename_axis(["source", "target"]).to_frame("weight")
    if hasattr(x, "collect_schema") and hasattr(x, "collect"):  # a lazy frame
        x = x.collect()
    if hasattr(x, "columns"):
        return from_table(frame_table(x), options)
    if isinstance(x, np.ndarray) and x.ndim == 2:
        return from_table(FrameTable(range(x.shape[1]), x.T), options)
    is_view = isinstance(x, Mapping) and hasattr(x, "data")  # networkx's graph.edges
    if not isinstance(x, Iterable) or (isinstance(x, Mapping | bytes) and not is_view):
        raise InputError(
            "a graph must be a file's path, a networkx, igraph or rustworkx graph, a square matrix, "
            f"a table of edges or a list of pairs, not {type(x).__name__}"
        )
    rows = list(x)
    if rows and all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(chain.from_iterable(rows)))
        return from_table(FrameTable(keys, [[row.get(key) for row in rows] for key in keys]), options)
    for at, row in enumerate(rows):
        if not isinstance(row, tuple | list | np.ndarray):
            raise InputError(
                f"item {at} of this {type(x).__name__} should be a pair of nodes, not {row!r:.60}"
            )
    columns = list(zip_longest(*rows))
    titles = getattr(rows[0], "_fields", None) if rows else None
    return from_table(FrameTable(titles or range(len(columns)), columns), options)


def cell_graph(adata: Any, key: str | None = None) -> Any:
    """The matrix that an AnnData holds under `key`; by default the one that scanpy clusters."""
    if (key := key or "connectivities") not in adata.obsp:
        held = ", ".join(adata.obsp) or "nothing"
        raise InputError(f"obsp has no graph {key!r}, and holds {held}; run scanpy.pp.neighbors first")
    return adata.obsp[key]


def _from_anndata(adata: Any, options: GraphOptions) -> Graph:
    if not adata.obs_names.is_unique:
        raise InputError("several cells have one name; call obs_names_make_unique() first")
    return from_matrix(cell_graph(adata), options, adata.obs_names.tolist())


def _from_graph(graph: Graph, options: GraphOptions) -> Graph:
    options.refuse_weight_name("a Graph")
    _refuse_directions(graph.is_directed, options)
    graph = graph.without_weights() if options.weight is None else graph
    return graph.without_directions() if options.undirected else graph


def _refuse_directions(is_directed: bool, options: GraphOptions) -> None:
    if not is_directed:
        options.refuse("an undirected graph, which keeps no order of an edge's ends", "directed")


def _joined(
    nodes: Sequence[Hashable], ends: np.ndarray, values: list[Any], options: GraphOptions, are_arcs: bool
) -> Graph:
    """A value of None is an edge without a weight."""
    n_missing = values.count(None)
    if options.names_weight and 0 < n_missing == len(values):
        raise InputError(f"no edge has the attribute {options.weight!r}")
    filled = [1 if value is None else value for value in values] if 0 < n_missing < len(values) else values
    try:
        weights = None if n_missing == len(values) else np.fromiter(filled, np.float64, len(values))
    except (TypeError, ValueError, OverflowError):
        for (tail, head), value in zip(ends.T, filled, strict=True):
            try:
                float(value)
            except (TypeError, ValueError, OverflowError) as error:
                raise InputError(
                    f"edge {nodes[tail], nodes[head]!r} has the weight {value!r}, not a number"
                ) from error
        raise
    _refuse_directions(are_arcs, options)
    return (arc_graph if are_arcs else edge_graph)(ends[0], ends[1], weights, nodes, options)


def _from_networkx(graph: Any, options: GraphOptions) -> Graph:
    _refuse_directions(graph.is_directed(), options)
    adjacency = dict(graph.adjacency())
    position = {node: index for index, node in enumerate(adjacency)}
    sources = np.repeat(np.arange(len(position), dtype=np.uint32), [len(row) for row in adjacency.values()])
    targets = np.fromiter(map(position.__getitem__, chain.from_iterable(adjacency.values())), np.uint32)

    def links() -> Iterator[Any]:
        return chain.from_iterable(row.values() for row in adjacency.values())

    ends, attributes, weight = np.array([sources, targets]), links(), options.weight
    if graph.is_multigraph():
        ends = np.repeat(ends, np.fromiter(map(len, links()), np.intp), axis=1)
        attributes = chain.from_iterable(parallel.values() for parallel in attributes)
    return _joined(tuple(position), ends, [data.get(weight) for data in attributes], options, True)


def _from_igraph(graph: Any, options: GraphOptions) -> Graph:
    names = graph.vs["name"] if "name" in graph.vs.attributes() else []
    nodes = names if len(set(names)) == graph.vcount() else range(graph.vcount())
    ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.uint32).reshape(-1, 2).T
    values = graph.es[options.weight] if options.weight in graph.es.attributes() else [None] * graph.ecount()
    return _joined(nodes, ends, values, options, graph.is_directed())


def _from_rustworkx(graph: Any, options: GraphOptions) -> Graph:
    indices, held = list(graph.node_indices()), graph.nodes()
    are_names = all(isinstance(name, str | int | tuple) for name in held) and len(set(held)) == len(held)
    ends = np.searchsorted(indices, np.array(graph.edge_list(), np.int64).reshape(-1, 2).T)
    attributes: list[Any] = [{"weight": data} if isinstance(data, Real) else data for data in graph.edges()]
    values = [data.get(options.weight) if isinstance(data, Mapping) else None for data in attributes]
    return _joined(held if are_names else indices, ends, values, options, hasattr(graph, "in_degree"))


_LIBRARIES: tuple[tuple[str, list[str], Callable[[Any, GraphOptions], Graph]], ...] = (
    (Graph.__module__, ["Graph"], _from_graph),
    ("networkx", ["Graph"], _from_networkx),
    ("igraph", ["Graph"], _from_igraph),
    ("rustworkx", ["PyGraph", "PyDiGraph"], _from_rustworkx),
    ("anndata", ["AnnData"], _from_anndata),
)
