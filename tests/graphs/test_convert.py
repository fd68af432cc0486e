import networkx as nx
import numpy as np
import pytest
import scipy.sparse

from clustergym.core.errors import InputError
from clustergym.graphs.convert import as_graph

MATRIX = np.array([[3.0, 2, 0], [2, 0, 1], [0, 1, 0]])


def test_networkx_round_trip_keeps_names_weights_and_neighbour_order():
    original = nx.les_miserables_graph()
    original.add_edge((1, 2), (1, 2), weight=0.5)
    original.add_node(frozenset())
    graph = as_graph(original)
    assert graph.nodes == tuple(original)
    assert [graph.nodes[index] for index in graph.indices] == [v for u in original for v in original[u]]
    assert nx.utils.graphs_equal(graph.to_networkx(), original)
    assert (graph.to_scipy() != nx.to_scipy_sparse_array(original)).nnz == 0


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_every_networkx_kind(kind):
    assert np.array_equal(
        as_graph(nx.from_numpy_array(MATRIX, create_using=kind)).to_scipy().toarray(), MATRIX
    )
    assert as_graph(kind()).n_nodes == 0


@pytest.mark.parametrize(
    "kind",
    [
        np.array,
        scipy.sparse.csr_array,
        scipy.sparse.csc_matrix,
        scipy.sparse.coo_array,
        scipy.sparse.dok_array,
    ],
)
def test_every_matrix_kind(kind):
    graph = as_graph(kind(MATRIX))
    assert (graph.nodes, graph.n_edges) == (range(3), 3)
    assert np.array_equal(graph.to_scipy().toarray(), MATRIX)


def test_parallel_edges_and_directions_add():
    edges = [(0, 1, {"weight": 2}), (0, 1, {}), (1, 0, {"weight": 4})]
    assert as_graph(nx.MultiGraph(edges)).weights.tolist() == [7, 7]
    assert as_graph(nx.MultiDiGraph(edges), undirected=True).weights.tolist() == [7, 7]
    with pytest.raises(InputError, match=r"0 -> 1 has weight 3\.0 but 1 -> 0 has 4\.0.*undirected=True"):
        as_graph(nx.MultiDiGraph(edges))


def test_weight_option():
    graph = nx.Graph([(0, 1, {"weight": 2, "length": 5})])
    assert [as_graph(graph, weight=name).weights[0] for name in ("weight", "length", None)] == [2, 5, 1]
    with pytest.raises(InputError, match="'lenght'"):
        as_graph(graph, weight="lenght")


def test_path(tmp_path):
    (tmp_path / "g.txt").write_text("a b\n")
    assert as_graph(tmp_path / "g.txt").nodes == as_graph(str(tmp_path / "g.txt")).nodes == ("a", "b")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.ones((2, 3)), "square"),
        (np.triu(MATRIX), "directed"),
        (scipy.sparse.coo_array((2**40, 2**40)), "number of nodes"),
        (nx.Graph([("a", "b", {"weight": "heavy"})]), r"\('a', 'b'\).*'heavy'"),
        (nx.MultiGraph([(0, 1, {"weight": 2}), (0, 1, {"weight": -1})]), "negative"),
        ([(0, 1)], "not list"),
    ],
)
def test_refuses(value, cause):
    with pytest.raises(InputError, match=cause):
        as_graph(value)
