import copy
import pickle
import weakref

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.graphs.graph import Graph

EDGES = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, 3)), max_size=25)


def columns(edges):
    return np.array(edges, int).reshape(-1, 3).T


def rows(graph):
    pairs = list(zip(graph.indices.tolist(), graph.weights.tolist(), strict=True))
    return [pairs[graph.indptr[node] : graph.indptr[node + 1]] for node in range(graph.n_nodes)]


@given(EDGES)
def test_rows_keep_first_mention_order_and_add_repeats(edges):
    expected = [{} for _ in range(6)]
    for u, v, weight in edges:
        for tail, head in {(u, v), (v, u)}:
            expected[tail][head] = expected[tail].get(head, 0) + weight
    graph = Graph.from_edges(*columns(edges), nodes=6)
    assert rows(graph) == [list(row.items()) for row in expected]
    assert graph.n_edges == len({frozenset(edge[:2]) for edge in edges})


@given(EDGES, st.booleans())
def test_arcs_are_edges_if_symmetric_and_otherwise_kept_or_added(arcs, mirrored):
    arcs = arcs + [(v, u, weight) for u, v, weight in arcs] * mirrored
    matrix = np.zeros((6, 6))
    for u, v, weight in arcs:
        matrix[u, v] += weight
    kept = Graph.from_arcs(*columns(arcs), nodes=6)
    assert np.array_equal(kept.to_scipy().toarray(), matrix)
    assert kept.is_directed == (matrix != matrix.T).any()
    if kept.is_directed:
        matrix = matrix + matrix.T - np.diag(matrix.diagonal())
    graph = Graph.from_arcs(*columns(arcs), nodes=6, undirected=True)
    assert np.array_equal(graph.to_scipy().toarray(), matrix)
    assert graph.n_edges == len({frozenset(arc[:2]) for arc in arcs})


def test_rounding_between_directions_is_evened_out():
    graph = Graph.from_arcs([0, 1], [1, 0], [0.1 + 0.2, 0.3], nodes=2)
    assert graph.weights[0] == graph.weights[1] == pytest.approx(0.3)


@pytest.mark.parametrize("protocol", [2, 5])
def test_stays_immutable_after_pickling(protocol):
    original = Graph.from_edges([0, 1], [1, 2], [2.0, 0.0], nodes="abc")
    for graph in original, copy.deepcopy(original), pickle.loads(pickle.dumps(original, protocol)):
        assert (graph.nodes, rows(graph)) == (("a", "b", "c"), [[(1, 2)], [(0, 2), (2, 0)], [(1, 0)]])
        assert weakref.WeakKeyDictionary({graph: 1})[graph] == 1
        for array, dtype in (graph.indptr, "u4"), (graph.indices, "u4"), (graph.weights, "f8"):
            assert array.dtype == dtype and array.flags.c_contiguous and not array.flags.writeable
        with pytest.raises(AttributeError):
            graph.n_nodes = 9
        with pytest.raises(AttributeError):
            del graph.indices


def test_shares_no_memory_with_input_or_exports():
    weights = np.array([2.0])
    graph = Graph.from_edges([0], [1], weights, nodes=2)
    weights[0] = graph.to_scipy().data[0] = 7
    assert graph.weights.tolist() == [2, 2]


@pytest.mark.parametrize(
    ("arguments", "nodes", "cause"),
    [
        (([0], [1], [-1]), "ab", r"\('a', 'b'\) has a negative"),
        (([0], [1], [np.nan]), "ab", r"\('a', 'b'\) has a NaN"),
        (([0], [1], [np.inf]), "ab", r"\('a', 'b'\) has an infinite"),
        (([0, 1], [1, 0], [1e308, 1e308]), "ab", "add up to an infinite"),
        (([0], [1], [1j]), 2, "real numbers"),
        (([0], [2]), 2, "index 2"),
        (([-1], [0]), 2, "index -1"),
        (([0.5], [0]), 2, "whole-number"),
        (([0, 1], [0]), 2, "equally long"),
        (([0], [1]), "aa", "'a' is listed more than once"),
        (([], []), 2**40, "number of nodes"),
        (([], []), 2.5, "a count or a sequence"),
    ],
)
def test_refuses(arguments, nodes, cause):
    with pytest.raises(InputError, match=cause):
        Graph.from_edges(*arguments, nodes=nodes)
