"""An immutable weighted graph in compressed sparse rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import one_of
from clustergym.graphs.objective import OBJECTIVES, SIGNED_ADVICE, Objective, objective_on
from clustergym.graphs.rows import Rows, compress, reverse_weights, row_numbers

if TYPE_CHECKING:
    import networkx
    import scipy.sparse

MAX_NODES = 2**31 - 1
MAX_EDGES = 2**31 - 1
#: Two directions whose weights differ by no more than rounding are one undirected edge.
SYMMETRY_TOLERANCE = 1e-9

Nodes = tuple[Hashable, ...] | range


class EdgeWeightError(InputError):
    """A weight that modularity cannot use. `position` is its place among the edges given."""

    position = 0


class Graph:
    """A graph, and what its communities are scored by. Make one with `as_graph` or `Graph.from_edges`.

    Node `i` is called `nodes[i]`. Its neighbours are `indices[indptr[i]:indptr[i + 1]]`, in input order.
    An edge is in both its rows, and a self-loop once in its row. A directed graph's rows hold the sum of
    each pair's two arcs, and `edges()` lists the arcs themselves. A graph cannot be changed.

    Attributes:
        nodes: the nodes' names, in the order of their indices.
        n_nodes: how many there are.
        n_edges: the number of distinct pairs, self-loops included. In a directed graph, order counts.
        indptr: where each node's row starts in `indices` and `weights`, and where the last ends.
        indices: the neighbours' indices, row by row.
        weights: the weight of the edge to each of those.
        objective: its `name` is the `objective=` that the graph was read with.

    Example:
        >>> graph = Graph.from_edges([0, 1], [1, 2], nodes=["a", "b", "c"])
        >>> [graph.nodes[i] for i in graph.indices[graph.indptr[1] : graph.indptr[2]]]
        ['a', 'c']
    """

    __slots__ = (
        "__weakref__",
        "_arcs",
        "indices",
        "indptr",
        "n_edges",
        "n_nodes",
        "nodes",
        "objective",
        "weights",
    )
    _arcs: Rows | None
    objective: Objective
    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray
    nodes: Nodes
    n_nodes: int
    n_edges: int

    def __init__(self, *_: object, **__: object) -> None:
        # Compiled code trusts the arrays, so they are only ever built here.
        raise TypeError("make a Graph with as_graph, read_graph or Graph.from_edges")

    @staticmethod
    def from_edges(
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        nodes: int | Iterable[Hashable],
        signed: bool = False,
    ) -> Graph:
        """Join node indices pairwise; parallel edges add.

        Args:
            sources: the index of one end of each edge.
            targets: the index of its other end.
            weights: finite and at least 0; by default all 1.
            nodes: their number, or their names in the order of their indices.
            signed: accept negative weights, and score by signed modularity.

        Returns:
            The graph, with any node that no edge names left isolated.

        Example:
            >>> Graph.from_edges([0, 1, 1], [1, 0, 2], nodes=4)
            Graph(4 nodes, 2 edges)
        """
        names = _names(nodes)
        return _joined(_checked(sources, targets, weights, names, signed), names, signed)

    @staticmethod
    def from_arcs(
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        nodes: int | Iterable[Hashable],
        undirected: bool = False,
        directed: bool = False,
        signed: bool = False,
    ) -> Graph:
        """As `from_edges`, for input in which each entry has a direction, as in a matrix.

        Args:
            sources: the index of each arc's tail.
            targets: the index of its head.
            weights: finite and at least 0; by default all 1.
            nodes: their number, or their names in the order of their indices.
            undirected: add the two directions' weights of input that is not symmetric.
            directed: keep the arcs even if they are symmetric.
            signed: accept negative weights, and score by signed modularity.

        Returns:
            A directed graph; or if the arcs are symmetric, one in which two opposite arcs are one edge.

        Example:
            >>> Graph.from_arcs([0, 1], [1, 0], [2, 3], nodes=2, undirected=True).edges()[2]
            array([5.])
        """
        names = _names(nodes)
        tails, heads, values = columns = _checked(sources, targets, weights, names, signed)
        if undirected and _starts_one_way(*columns):  # spares most lists the full check
            return _joined(columns, names, signed)
        arcs = compress(*columns, len(names), False)
        if not directed:
            forward, backward = arcs[2], reverse_weights(arcs)
            if np.array_equal(forward, backward):
                return _freeze(arcs, names, "signed" if signed else "modularity")
            kind = np.asarray(1.0 if weights is None else weights).dtype
            rounding = 8 * float(np.finfo(kind).eps) if kind in (np.float16, np.float32) else 0.0
            tolerances = max(SYMMETRY_TOLERANCE, rounding), rounding * np.abs(forward).max() / 4
            if np.isclose(forward, np.where(np.isnan(backward), 0, backward), *tolerances).all():
                return _joined((tails, heads, np.where(tails == heads, values, values / 2)), names, signed)
        return _joined(columns, names, signed, None if undirected else arcs)

    @property
    def is_directed(self) -> bool:
        """Whether the edges are arcs, so that modularity is the directed one."""
        return self._arcs is not None

    @property
    def _rows(self) -> Rows:
        return self.indptr, self.indices, self.weights

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List each edge, or each arc, once.

        Returns:
            Sources, targets and weights, as `from_edges` takes them.
            In an undirected graph, no source is above its target.

        Example:
            >>> [column.tolist() for column in Graph.from_edges([2], [0], [0.5], nodes=3).edges()]
            [[0], [2], [0.5]]
        """
        if self._arcs is not None:
            return row_numbers(self._arcs[0]), self._arcs[1].copy(), self._arcs[2].copy()
        sources = row_numbers(self.indptr)
        once = sources <= self.indices
        return sources[once], self.indices[once], self.weights[once]

    def quotient(self, groups: np.ndarray) -> Graph:
        """Contract groups of nodes. The weight inside a group becomes its self-loop.

        Args:
            groups: each node's group, numbered from 0.

        Returns:
            A node for each group. Weights are divided by this graph's largest, so that sums cannot overflow.
            A partition of the groups has the score that it has in this graph.

        Example:
            >>> path = Graph.from_edges([0, 1], [1, 2], [4, 2], nodes=3)
            >>> path.quotient(np.array([0, 0, 1])).to_scipy().toarray().tolist()
            [[1.0, 0.5], [0.5, 0.0]]
        """
        sources, targets, weights = self.edges()
        names, unit = range(int(groups.max()) + 1), self.objective.unit or weights.max(initial=0) or 1
        columns = _checked(groups[sources], groups[targets], weights / unit, names, True)
        arcs = compress(*columns, len(names), False) if self.is_directed else None
        return _freeze(compress(*columns, len(names), True), names, self.objective.contracted(groups), arcs)

    def scored_by(self, objective: str | Objective) -> Graph:
        """Choose what communities are scored by, as the reading option `objective=` does.

        Args:
            objective: "modularity", "cpm", "bipartite" or "signed".

        Returns:
            A graph that shares this one's arrays.

        Example:
            >>> Graph.from_edges([0], [1], nodes=2).scored_by("cpm").objective.name
            'cpm'
        """
        if isinstance(objective, str):
            if one_of("objective (--objective)", objective, OBJECTIVES) == self.objective.name:
                return self
            if self.objective.repels:
                ends = _ends(self._rows, int(self.weights.argmin()), self.nodes)
                raise InputError(f"edge {ends!r} has a negative weight; {SIGNED_ADVICE}")
        return _freeze(self._rows, self.nodes, objective, self._arcs)

    def without_directions(self) -> Graph:
        """Add the weights of each pair's two arcs.

        Returns:
            An undirected graph: this one, if it is.

        Example:
            >>> Graph.from_arcs([0, 1], [1, 0], [2, 3], nodes=2).without_directions().edges()[2]
            array([5.])
        """
        return _freeze(self._rows, self.nodes, self.objective.name) if self.is_directed else self

    def as_plain(self) -> Graph:
        """Keep what plain modularity can score.

        Returns:
            The positive edges, with directions added, no other objective and no fixed node.

        Example:
            >>> Graph.from_edges([0, 1], [1, 2], [1, -1], nodes=3, signed=True).as_plain()
            Graph(3 nodes, 1 edges)
        """
        if self.objective.repels:
            edges = self.edges()
            return Graph.from_edges(*(column[edges[2] > 0] for column in edges), nodes=self.nodes)
        is_plain = self.objective.name == "modularity" and not (
            self.is_directed or len(self.objective.anchors)
        )
        return self if is_plain else _freeze(self._rows, self.nodes)

    def without_weights(self) -> Graph:
        """Forget the weights.

        Returns:
            The same nodes and edges, each edge or arc of weight 1.

        Example:
            >>> Graph.from_edges([0], [1], [7], nodes=2).without_weights().edges()[2]
            array([1.])
        """
        name = self.objective.name
        if self.is_directed:
            return Graph.from_arcs(*self.edges()[:2], nodes=self.nodes, directed=True).scored_by(name)
        return _freeze((self.indptr, self.indices, np.ones(len(self.indices))), self.nodes, name)

    def to_networkx(self) -> networkx.Graph:
        """Copy the graph to networkx.

        Returns:
            A `Graph` or `DiGraph` of the same node names, with the weights under "weight".

        Example:
            >>> Graph.from_edges([0], [1], [7], nodes=["a", "b"]).to_networkx()["a"]["b"]
            {'weight': 7.0}
        """
        import networkx

        sources, targets, weights = (column.tolist() for column in self.edges())
        name = self.nodes.__getitem__
        graph = networkx.DiGraph() if self.is_directed else networkx.Graph()
        graph.add_nodes_from(self.nodes)
        graph.add_weighted_edges_from(zip(map(name, sources), map(name, targets), weights, strict=True))
        return graph

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Copy the graph to a sparse matrix.

        Returns:
            A matrix in node order, whose diagonal holds the self-loops' weights. A row holds a node's
            outgoing arcs, so it is symmetric unless the graph is directed.

        Example:
            >>> Graph.from_edges([0, 1], [1, 1], [7, 2], nodes=2).to_scipy().toarray().tolist()
            [[0.0, 7.0], [7.0, 2.0]]
        """
        import scipy.sparse

        indptr, indices, weights = self._arcs or self._rows
        index = scipy.sparse.get_index_dtype(maxval=max(len(indices), self.n_nodes))
        arrays = weights.copy(), indices.astype(index), indptr.astype(index)
        return scipy.sparse.csr_array(arrays, shape=(self.n_nodes, self.n_nodes))

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} {'arcs' if self.is_directed else 'edges'})"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a Graph is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Callable[..., Graph], tuple[Any, ...]]:
        return _freeze, (self._rows, self.nodes, self.objective, self._arcs)

    def __deepcopy__(self, memo: object) -> Graph:
        return self


def _joined(columns: Rows, nodes: Nodes, signed: bool, arcs: Rows | None = None) -> Graph:
    return _freeze(compress(*columns, len(nodes), True), nodes, "signed" if signed else "modularity", arcs)


def _freeze(
    rows: Rows, nodes: Nodes, objective: str | Objective = "modularity", arcs: Rows | None = None
) -> Graph:
    indptr, indices, weights = rows
    if not (finite := np.isfinite(weights)).all():
        ends = _ends(rows, int(finite.argmin()), nodes)
        raise InputError(f"the parallel edges {ends!r} add up to an infinite weight")
    graph = object.__new__(Graph)
    for name, array in zip(("indptr", "indices", "weights"), rows, strict=True):
        array.flags.writeable = False
        object.__setattr__(graph, name, array.view())  # a view of a read-only array cannot be unlocked
    n_loops = int(np.count_nonzero(row_numbers(indptr) == indices))
    object.__setattr__(graph, "nodes", nodes)
    object.__setattr__(graph, "n_nodes", len(nodes))
    object.__setattr__(graph, "n_edges", len(arcs[1]) if arcs else (len(indices) + n_loops) // 2)
    object.__setattr__(graph, "_arcs", arcs)
    scoring = objective_on(objective, rows, arcs, nodes) if isinstance(objective, str) else objective
    object.__setattr__(graph, "objective", scoring)
    return graph


def _ends(rows: Rows, position: int, nodes: Nodes) -> tuple[Hashable, Hashable]:
    return nodes[int(np.searchsorted(rows[0], position, "right")) - 1], nodes[rows[1][position]]


def _names(nodes: Any) -> Nodes:
    if isinstance(nodes, Integral | range):
        count = len(nodes) if isinstance(nodes, range) else nodes
        count = whole_number("the number of nodes", count, 0, MAX_NODES)
        return nodes if isinstance(nodes, range) else range(count)
    try:
        names = tuple(nodes.tolist() if isinstance(nodes, np.ndarray) else nodes)
        distinct = len(set(names))
    except TypeError as error:
        raise InputError(f"nodes must be a count or a sequence of hashable names ({error})") from error
    if distinct < len(names):
        raise InputError(f"node {Counter(names).most_common(1)[0][0]!r} is listed more than once")
    return names


def _checked_indices(role: str, values: ArrayLike, n_nodes: int) -> np.ndarray:
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise InputError(f"{role} must be a flat array of whole-number node indices")
    if indices.size and not 0 <= indices.min() <= indices.max() < n_nodes:
        outside = indices[(indices < 0) | (indices >= n_nodes)][0]
        raise InputError(f"{role} holds the node index {outside}, but there are {n_nodes} nodes")
    return np.require(indices, np.uint32, ["C", "A", "W"])


def _checked(
    sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None, nodes: Nodes, signed: bool
) -> Rows:
    """The three columns, valid and in the one layout that the kernels are compiled for."""
    tails = _checked_indices("sources", sources, len(nodes))
    heads = _checked_indices("targets", targets, len(nodes))
    whole_number("the number of edges", len(tails), 0, MAX_EDGES)
    values = np.ones(len(tails)) if weights is None else np.asarray(weights)
    if values.dtype.kind not in "biuf":
        raise InputError(f"weights must be real numbers, not {values.dtype}")
    if not tails.shape == heads.shape == values.shape:
        shapes = f"{tails.shape}, {heads.shape} and {values.shape}"
        raise InputError(f"sources, targets and weights must be equally long, but have the shapes {shapes}")
    values = np.require(values, np.float64, ["C", "A", "W"])
    least = -np.finfo(float).max if signed else 0
    if values.size and not least <= values.min() <= values.max() < np.inf:
        at = int(np.argmin((values >= least) & (values < np.inf)))
        kind = "a NaN" if np.isnan(values[at]) else "an infinite" if np.isinf(values[at]) else "a negative"
        rule = SIGNED_ADVICE if np.isfinite(values[at]) else "weights must be finite"
        error = EdgeWeightError(f"edge {(nodes[tails[at]], nodes[heads[at]])!r} has {kind} weight; {rule}")
        error.position = at
        raise error
    return tails, heads, values


def _starts_one_way(tails: np.ndarray, heads: np.ndarray, values: np.ndarray) -> bool:
    candidates = np.flatnonzero(
        (tails[:100] != heads[:100]) & (values[:100] > 1e-2 * np.abs(values).max(initial=0))
    )
    return any(tails[at] not in heads[tails == heads[at]] for at in candidates[:3])
