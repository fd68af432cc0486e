"""Modularity."""

import math
from collections.abc import Iterable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.jit import lean_kernel
from clustergym.graphs.convert import GraphLike, as_graph
from clustergym.graphs.graph import Graph

UNDEFINED = "the total weight is zero, so modularity is undefined"


def checked_resolution(resolution: float) -> float:
    if not isinstance(resolution, Real) or not math.isfinite(resolution):
        raise InputError(f"resolution must be a finite number, not {resolution!r}")
    if resolution < 0:
        raise InputError(f"resolution is negative ({resolution}); it must be 0 or more")
    return float(resolution)


def largest_weight(graph: Graph) -> float:
    """What weights are divided by, so that no scale of them overflows or underflows."""
    largest = float(graph.weights.max()) if graph.n_edges else 1.0
    if largest == 0:
        raise InputError(UNDEFINED)
    return largest


def _in_node_order(graph: Graph, labels: Mapping[Any, Any]) -> list[Any]:
    try:
        return [labels[node] for node in graph.nodes]
    except KeyError as error:
        raise InputError(f"node {error.args[0]!r} has no community") from None


def _membership(communities: Iterable[Set[Any]]) -> dict[Any, int]:
    membership: dict[Any, int] = {}
    for label, members in enumerate(communities):
        for node in members:
            if membership.setdefault(node, label) != label:
                raise InputError(f"node {node!r} is in two communities")
    return membership


def numbered_labels(graph: Graph, labels: Any) -> np.ndarray:
    """A Partition, a label per node, a dict of them or a list of sets, as uint32 numbers from 0."""
    if hasattr(labels, "communities"):
        labels = labels.labels if labels.nodes == graph.nodes else labels.to_dict()
    elif isinstance(labels, list | tuple) and labels and isinstance(labels[0], Set):
        labels = _membership(labels)
    if isinstance(labels, Mapping):
        labels = _in_node_order(graph, labels)
    if isinstance(labels, list | tuple):
        labels = np.fromiter(labels, object, len(labels))
    array = np.asarray(labels)
    if array.shape != (graph.n_nodes,):
        raise InputError(f"expected one label for each of {graph.n_nodes} nodes, got shape {array.shape}")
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


@lean_kernel
def _sum_by_community(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    largest: float,
    labels: np.ndarray,
    inside: np.ndarray,
    degree: np.ndarray,
) -> None:
    for node in range(len(labels)):
        own, node_inside, node_degree = labels[node], 0.0, 0.0
        for edge in range(indptr[node], indptr[node + 1]):
            weight = weights[edge] / largest * (1 + (indices[edge] == node))
            node_degree += weight
            node_inside += weight * (labels[indices[edge]] == own)
        inside[own] += node_inside
        degree[own] += node_degree


def modularity(graph: GraphLike, labels: Any, resolution: float = 1.0) -> float:
    """The share of weight inside communities, less `resolution` times the share expected by chance.

    `labels` is one label per node in the order of `graph.nodes`, a dict from node to label, a list of sets
    of nodes, or a Partition.
    """
    graph, resolution = as_graph(graph), checked_resolution(resolution)
    numbers = numbered_labels(graph, labels)
    if not graph.n_edges:
        raise InputError(f"the graph has no edges: {UNDEFINED}")
    inside, degree = np.zeros((2, int(numbers.max()) + 1))
    _sum_by_community(
        graph.indptr, graph.indices, graph.weights, largest_weight(graph), numbers, inside, degree
    )
    total = degree.sum()
    return float(inside.sum() / total - resolution * np.square(degree / total).sum())
