"""An immutable, undirected, weighted graph in compressed sparse rows."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from numbers import Integral
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError, whole_number

if TYPE_CHECKING:
    import networkx
    import scipy.sparse

MAX_NODES = 2**31 - 1
MAX_EDGES = 2**31 - 1
#: Two directions whose weights differ by no more than rounding are one undirected edge.
SYMMETRY_TOLERANCE = 1e-9

Nodes = tuple[Hashable, ...] | range
Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


class DirectedGraphError(InputError):
    """The two directions of a pair differ. `difference` says which pair, and how."""

    def __init__(self, difference: str) -> None:
        super().__init__(difference)
        self.difference = difference

    def __str__(self) -> str:
        return (
            f"the graph is directed: {self.difference}; "
            "pass undirected=True (--undirected) to add the two directions' weights"
        )


class EdgeWeightError(InputError):
    """A weight that modularity cannot use. `position` is its place among the edges given."""

    position = 0


class Graph:
    """An undirected graph with non-negative weights. Make one with `as_graph` or `Graph.from_edges`.

    Node `i` is called `nodes[i]`. Its neighbours are `indices[indptr[i]:indptr[i + 1]]`, in input order.
    An edge is in both its rows, and a self-loop once in its row. A graph cannot be changed.

    Attributes:
        nodes: the nodes' names, in the order of their indices.
        n_nodes: how many there are.
        n_edges: the number of distinct unordered pairs, self-loops included.
        indptr: where each node's row starts in `indices` and `weights`, and where the last ends.
        indices: the neighbours' indices, row by row.
        weights: the weight of the edge to each of those.

    Example:
        >>> graph = Graph.from_edges([0, 1], [1, 2], nodes=["a", "b", "c"])
        >>> [graph.nodes[i] for i in graph.indices[graph.indptr[1] : graph.indptr[2]]]
        ['a', 'c']
    """

    __slots__ = ("__weakref__", "indices", "indptr", "n_edges", "n_nodes", "nodes", "weights")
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
    ) -> Graph:
        """Join node indices pairwise; parallel edges add.

        Args:
            sources: the index of one end of each edge.
            targets: the index of its other end.
            weights: finite and at least 0; by default all 1.
            nodes: their number, or their names in the order of their indices.

        Returns:
            The graph, with any node that no edge names left isolated.

        Example:
            >>> Graph.from_edges([0, 1, 1], [1, 0, 2], nodes=4)
            Graph(4 nodes, 2 edges)
        """
        names = _names(nodes)
        return _freeze(_compress(*_checked(sources, targets, weights, names), len(names), True), names)

    @staticmethod
    def from_arcs(
        sources: ArrayLike,
        targets: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        nodes: int | Iterable[Hashable],
        undirected: bool = False,
    ) -> Graph:
        """As `from_edges`, for input that lists each edge in both directions, as a matrix does.

        Args:
            sources: the index of each arc's tail.
            targets: the index of its head.
            weights: finite and at least 0; by default all 1.
            nodes: their number, or their names in the order of their indices.
            undirected: accept input that is not symmetric, and add its two directions' weights.

        Returns:
            The graph, in which two opposite arcs are one edge.

        Raises:
            InputError: if the arcs are not symmetric, and `undirected` is not set.

        Example:
            >>> Graph.from_arcs([0, 1], [1, 0], [2, 3], nodes=2, undirected=True).edges()[2]
            array([5.])
        """
        names = _names(nodes)
        tails, heads, values = _checked(sources, targets, weights, names)
        if undirected and _starts_one_way(tails, heads, values):  # spares most lists the full check
            return _freeze(_compress(tails, heads, values, len(names), True), names)
        rows = _compress(tails, heads, values, len(names), False)
        forward, backward = rows[2], _reverse_weights(rows)
        if np.array_equal(forward, backward):
            return _freeze(rows, names)
        kind = np.asarray(1.0 if weights is None else weights).dtype
        rounding = 8 * float(np.finfo(kind).eps) if kind in (np.float16, np.float32) else 0.0
        tolerances = max(SYMMETRY_TOLERANCE, rounding), rounding * forward.max() / 4
        uneven = ~np.isclose(forward, np.maximum(backward, 0), *tolerances)
        if not uneven.any():
            values = np.where(tails == heads, values, values / 2)
        elif not undirected:
            at = int(uneven.argmax())
            tail, head = _ends(rows, at, names)
            other = "is missing" if backward[at] < 0 else f"has {backward[at]}"
            raise DirectedGraphError(
                f"{tail!r} -> {head!r} has weight {forward[at]} but {head!r} -> {tail!r} {other}"
            )
        return _freeze(_compress(tails, heads, values, len(names), True), names)

    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """List each edge once.

        Returns:
            Sources, targets and weights, as `from_edges` takes them. No source is above its target.

        Example:
            >>> [column.tolist() for column in Graph.from_edges([2], [0], [0.5], nodes=3).edges()]
            [[0], [2], [0.5]]
        """
        sources = _row_numbers(self.indptr)
        once = sources <= self.indices
        return sources[once], self.indices[once], self.weights[once]

    def quotient(self, groups: np.ndarray) -> Graph:
        """Contract groups of nodes. The weight inside a group becomes its self-loop.

        Args:
            groups: each node's group, numbered from 0.

        Returns:
            A node for each group. Weights are divided by this graph's largest, so that sums cannot overflow.

        Example:
            >>> path = Graph.from_edges([0, 1], [1, 2], [4, 2], nodes=3)
            >>> path.quotient(np.array([0, 0, 1])).to_scipy().toarray().tolist()
            [[1.0, 0.5], [0.5, 0.0]]
        """
        sources, targets, weights = self.edges()
        scaled = weights / (weights.max(initial=0) or 1)
        return Graph.from_edges(groups[sources], groups[targets], scaled, nodes=int(groups.max()) + 1)

    def without_weights(self) -> Graph:
        """Forget the weights.

        Returns:
            The same nodes and edges, each edge of weight 1.

        Example:
            >>> Graph.from_edges([0], [1], [7], nodes=2).without_weights().edges()[2]
            array([1.])
        """
        return _freeze((self.indptr, self.indices, np.ones(len(self.indices))), self.nodes)

    def to_networkx(self) -> networkx.Graph:
        """Copy the graph to networkx.

        Returns:
            A graph of the same node names, with the weights under "weight".

        Example:
            >>> Graph.from_edges([0], [1], [7], nodes=["a", "b"]).to_networkx()["a"]["b"]
            {'weight': 7.0}
        """
        import networkx

        sources, targets, weights = (column.tolist() for column in self.edges())
        name = self.nodes.__getitem__
        graph = networkx.Graph()
        graph.add_nodes_from(self.nodes)
        graph.add_weighted_edges_from(zip(map(name, sources), map(name, targets), weights, strict=True))
        return graph

    def to_scipy(self) -> scipy.sparse.csr_array:
        """Copy the graph to a sparse matrix.

        Returns:
            A symmetric matrix in node order, whose diagonal holds the self-loops' weights.

        Example:
            >>> Graph.from_edges([0, 1], [1, 1], [7, 2], nodes=2).to_scipy().toarray().tolist()
            [[0.0, 7.0], [7.0, 2.0]]
        """
        import scipy.sparse

        index = scipy.sparse.get_index_dtype(maxval=max(len(self.indices), self.n_nodes))
        arrays = self.weights.copy(), self.indices.astype(index), self.indptr.astype(index)
        return scipy.sparse.csr_array(arrays, shape=(self.n_nodes, self.n_nodes))

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} edges)"

    def __setattr__(self, name: str, value: object = None) -> NoReturn:
        raise AttributeError(f"a Graph is immutable, so {name} cannot be changed")

    __delattr__ = __setattr__

    def __reduce__(self) -> tuple[Callable[[Rows, Nodes], Graph], tuple[Rows, Nodes]]:
        return _freeze, ((self.indptr, self.indices, self.weights), self.nodes)

    def __deepcopy__(self, memo: object) -> Graph:
        return self


def _freeze(rows: Rows, nodes: Nodes) -> Graph:
    indptr, indices, weights = rows
    if weights.max(initial=0) == np.inf:
        ends = _ends(rows, int(weights.argmax()), nodes)
        raise InputError(f"the parallel edges {ends!r} add up to an infinite weight")
    graph = object.__new__(Graph)
    for name, array in zip(("indptr", "indices", "weights"), rows, strict=True):
        array.flags.writeable = False
        object.__setattr__(graph, name, array.view())  # a view of a read-only array cannot be unlocked
    n_loops = int(np.count_nonzero(_row_numbers(indptr) == indices))
    object.__setattr__(graph, "nodes", nodes)
    object.__setattr__(graph, "n_nodes", len(nodes))
    object.__setattr__(graph, "n_edges", (len(indices) + n_loops) // 2)
    return graph


def _row_numbers(indptr: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.uint32), np.diff(indptr))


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


def _checked(sources: ArrayLike, targets: ArrayLike, weights: ArrayLike | None, nodes: Nodes) -> Rows:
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
    if values.size and not 0 <= values.min() <= values.max() < np.inf:
        at = int(np.argmin((values >= 0) & (values < np.inf)))
        kind = "a NaN" if np.isnan(values[at]) else "an infinite" if np.isinf(values[at]) else "a negative"
        error = EdgeWeightError(
            f"edge {(nodes[tails[at]], nodes[heads[at]])!r} has {kind} weight; "
            "weights must be finite and at least 0"
        )
        error.position = at
        raise error
    return tails, heads, values


def _compress(tails: np.ndarray, heads: np.ndarray, values: np.ndarray, n_nodes: int, mirror: bool) -> Rows:
    """Group arcs by tail, in order, adding repeats. With `mirror`, each is also entered backwards."""
    room = len(tails) * (1 + mirror)
    indptr, indices, weights = np.zeros(n_nodes + 1, np.uint32), np.empty(room, np.uint32), np.empty(room)
    _fill_rows(tails, heads, values, mirror, indptr, indices, weights, np.zeros(n_nodes, np.uint32))
    indices.resize(indptr[-1], refcheck=False)
    weights.resize(indptr[-1], refcheck=False)
    return indptr, indices, weights


def _starts_one_way(tails: np.ndarray, heads: np.ndarray, values: np.ndarray) -> bool:
    candidates = np.flatnonzero((tails[:100] != heads[:100]) & (values[:100] > 1e-2 * values.max(initial=0)))
    return any(tails[at] not in heads[tails == heads[at]] for at in candidates[:3])


def _reverse_weights(rows: Rows) -> np.ndarray:
    """For each arc, the weight of the opposite arc, or -1 where there is none."""
    indptr, indices, weights = rows
    n_nodes = len(indptr) - 1
    incoming = _compress(indices, _row_numbers(indptr), weights, n_nodes, False)
    backward = np.empty_like(weights)
    _look_up_rows(indptr, indices, *incoming, np.full(n_nodes, -1.0), backward)
    return backward


@lean_kernel
def _fill_rows(
    tails: np.ndarray,
    heads: np.ndarray,
    values: np.ndarray,
    mirror: bool,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    seen_before: np.ndarray,
) -> None:
    for arc in range(len(tails)):
        indptr[tails[arc]] += 1
        indptr[heads[arc]] += mirror & (tails[arc] != heads[arc])
    for node in range(1, len(indptr)):
        indptr[node] += indptr[node - 1]
    # Filling each row from its end, last arc first, leaves indptr at the rows' starts.
    for arc in range(len(tails) - 1, -1, -1):
        tail, head = tails[arc], heads[arc]
        for _ in range(1 + (mirror & (tail != head))):
            indptr[tail] -= 1
            indices[indptr[tail]] = head
            weights[indptr[tail]] = values[arc]
            tail, head = head, tail
    used = 0
    for node in range(len(indptr) - 1):
        start, indptr[node] = indptr[node], used
        for entry in range(start, indptr[node + 1]):
            head = indices[entry]
            if seen_before[head] > indptr[node]:  # one past the place where this neighbour was last kept
                weights[seen_before[head] - 1] += weights[entry]
            else:
                indices[used], weights[used] = head, weights[entry]
                used += 1
                seen_before[head] = used
    indptr[len(indptr) - 1] = used


@lean_kernel
def _look_up_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    other_indptr: np.ndarray,
    other_indices: np.ndarray,
    other_weights: np.ndarray,
    dense_row: np.ndarray,
    found: np.ndarray,
) -> None:
    for node in range(len(indptr) - 1):
        for entry in range(other_indptr[node], other_indptr[node + 1]):
            dense_row[other_indices[entry]] = other_weights[entry]
        for entry in range(indptr[node], indptr[node + 1]):
            found[entry] = dense_row[indices[entry]]
        for entry in range(other_indptr[node], other_indptr[node + 1]):
            dense_row[other_indices[entry]] = -1.0
