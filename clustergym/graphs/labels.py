"""Turn whatever a user calls a partition into one number for each node."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph
from clustergym.graphs.objective import FREE, anchors_of


def _membership(communities: Iterable[Iterable[Any]]) -> dict[Any, int]:
    membership: dict[Any, int] = {}
    for label, members in enumerate(communities):
        for node in members:
            if membership.setdefault(node, label) != label:
                raise InputError(f"node {node!r} is in two communities")
    return membership


def _of_series(graph: Graph, series: Any) -> Any:
    index = series.index
    if type(index).__name__ == "RangeIndex" and not any(node in index for node in graph.nodes):
        return series.to_numpy()  # its index only counts rows
    if not index.is_unique:
        raise InputError(f"node {index[index.duplicated()].tolist()[0]!r} is in the index more than once")
    return series.dropna().to_dict()


def _keyed(graph: Graph, labels: Any) -> Any:
    """A dict by node, if these labels say which node each is for."""
    if hasattr(labels, "communities"):
        return labels.labels if labels.nodes == graph.nodes else labels.to_dict()
    if hasattr(labels, "membership"):  # igraph's or leidenalg's
        named = "name" in labels.graph.vs.attributes()
        by_name = dict(zip(labels.graph.vs["name"], labels.membership, strict=True)) if named else {}
        return by_name if any(node in by_name for node in graph.nodes) else labels.membership
    if hasattr(labels, "iloc") and labels.ndim == 1:
        return _of_series(graph, labels)
    if isinstance(labels, list | tuple | Iterator | Set):
        labels = list(labels)
        if labels and isinstance(labels[0], Set | list):
            return _membership(labels)
    return labels


def _in_node_order(graph: Graph, labels: Mapping[Any, Any], partial: bool) -> list[Any]:
    missing = [node for node in graph.nodes if node not in labels]
    if missing and (not partial or len(missing) == graph.n_nodes):
        instead = [f"; there is one for {node!r}" for node in labels.keys() - set(graph.nodes)][:1]
        raise InputError(f"node {missing[0]!r} has no community{''.join(instead)}")
    return [labels[node] if node in labels else object() for node in graph.nodes]


def numbered_labels(graph: Graph, labels: Any, partial: bool = False) -> np.ndarray:
    """Labels in any form that `modularity` takes, as uint32. With `partial`, a node without one is alone."""
    try:
        labels = _keyed(graph, labels)
    except TypeError as error:
        raise InputError(f"a community must be a set or a list of nodes: {error}") from None
    if isinstance(labels, Mapping):
        labels = _in_node_order(graph, labels, partial)
    if isinstance(labels, list):
        labels = np.fromiter(labels, object, len(labels))
    array = np.asarray(labels)
    if array.shape != (graph.n_nodes,):
        advice = "; to label only some, give a dict by node" * partial
        raise InputError(
            f"expected one label for each of {graph.n_nodes} nodes, got shape {array.shape}{advice}"
        )
    if (missing := np.flatnonzero(array != array)).size:
        raise InputError(f"the label of node {graph.nodes[missing[0]]!r} is NaN")
    if array.dtype == object:
        numbers: dict[Any, int] = {}
        try:
            return np.array([numbers.setdefault(label, len(numbers)) for label in array], np.uint32)
        except TypeError as error:
            raise InputError(f"a label must be a number or a name: {error}") from None
    if array.dtype.kind in "iu" and array.size and array.min() >= 0 and array.max() < graph.n_nodes:
        return array.astype(np.uint32)
    return np.unique(array, return_inverse=True)[1].astype(np.uint32)


def starting_labels(graph: Graph, start: Any) -> np.ndarray:
    """As `numbered_labels`, for a search to begin at: a node with no label is alone, and fixed ones hold."""
    return graph.objective.start_from(numbered_labels(graph, start, partial=True))


def with_fixed(graph: Graph, fixed: Any) -> Graph:
    """The graph with just these nodes fixed: a dict or a Series of labels by node, or sets of nodes."""
    if fixed is None and not len(graph.objective.anchors):
        return graph
    expected = "fixed= (--fixed) takes a dict or a Series of labels by node, or a list of sets of nodes"
    try:
        given = {} if fixed is None else _keyed(graph, fixed)
        if not (isinstance(given, Mapping) or (isinstance(given, list) and not given)):
            raise InputError(f"{expected}, not this {type(fixed).__name__}")
        position = {node: index for index, node in enumerate(graph.nodes)} if given else {}
        labels, numbers = np.full(graph.n_nodes if given else 0, FREE), dict[Any, int]()
        for node, label in dict(given).items():
            if node not in position:
                raise InputError(f"the fixed node {node!r} is not in the graph")
            if label != label:
                raise InputError(f"the label of the fixed node {node!r} is NaN")
            labels[position[node]] = numbers.setdefault(label, len(numbers))
    except TypeError as error:
        raise InputError(f"{expected}: {error}") from None
    return graph.scored_by(graph.objective._replace(anchors=anchors_of(labels)))
