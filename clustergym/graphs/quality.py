"""Modularity, and the other objectives' values."""

import math
from numbers import Real
from typing import Any

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.labels import numbered_labels

UNDEFINED = "the total weight is zero, so modularity is undefined"


def checked_resolution(resolution: float) -> float:
    if not isinstance(resolution, Real) or not math.isfinite(resolution):
        raise InputError(f"resolution must be a finite number, not {resolution!r}")
    if resolution < 0:
        raise InputError(f"resolution is negative ({resolution}); it must be 0 or more")
    return float(resolution)


def check_plain(graph: Graph, task: str, approximates: bool = False) -> None:
    """Refuse an objective that `task` cannot serve.

    One that `approximates` serves directed and bipartite modularity too, whose resolution means the same.
    """
    objective = graph.objective
    if objective.name == "cpm" or objective.repels or (objective.name == "bipartite" and not approximates):
        raise InputError(
            f'{task} has no meaning under objective="{objective.name}" (--objective {objective.name})'
        )
    if graph.is_directed and not approximates:
        raise InputError(f"{task} needs an undirected graph; pass undirected=True (--undirected)")
    if len(objective.anchors):
        raise InputError(f"{task} cannot keep to fixed= (--fixed)")


def largest_weight(graph: Graph) -> float:
    """What weights are divided by, so that no scale of them overflows or underflows."""
    largest = graph.objective.unit or (float(graph.weights.max()) if graph.n_edges else 1.0)
    if largest == 0:
        raise InputError(UNDEFINED)
    return largest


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


def modularity(graph: GraphLike, labels: Any, resolution: float = 1.0, **reading: Any) -> float:
    """The share of weight inside communities, less `resolution` times the share expected by chance.

    A directed graph gets directed modularity, and `objective=` gives that objective's value.

    Args:
        graph: anything that `as_graph` takes.
        labels: a Partition; a dict or a pandas Series, matched by node; the sets or lists of nodes that
            networkx gives; an igraph clustering; or one label for each of `graph.nodes`, in that order.
        resolution: larger favours smaller communities.
        **reading: the options of `GraphOptions`.

    Returns:
        The modularity, which is at most 1.

    Example:
        modularity([("a", "b"), ("c", "d")], [{"a", "b"}, {"c", "d"}])  # 0.5
    """
    graph, resolution = as_graph(graph, **reading), checked_resolution(resolution)
    numbers = numbered_labels(graph, labels)
    if not graph.n_edges:
        raise InputError(f"the graph has no edges: {UNDEFINED}")
    inside, degree = np.zeros((2, int(numbers.max()) + 1))
    _sum_by_community(
        graph.indptr, graph.indices, graph.weights, largest_weight(graph), numbers, inside, degree
    )
    if not (objective := graph.objective).is_plain:
        mass, countermass = (np.bincount(numbers, row) for row in objective.masses)
        expected = ((mass - countermass) * (mass + countermass)).sum() - objective.offset
        return float(inside.sum() / objective.total - resolution * expected)
    total = degree.sum()
    return float(inside.sum() / total - resolution * np.square(degree / total).sum())
