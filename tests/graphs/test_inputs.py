import igraph
import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import rustworkx
import scipy.sparse

from clustergym.core.errors import InputError
from clustergym.graphs import as_graph, louvain, modularity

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
    assert as_graph(nx.MultiDiGraph(edges)).to_scipy().toarray().tolist() == [[0, 3], [4, 0]]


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
        ({0: [1]}, "not dict"),
        ([(0, 1), 2], "item 1 .* pair of nodes"),
        ([(0, 1), (1, None)], "row 1: an edge needs two nodes"),
        ([(0, 1, 2), (1, 2, "x")], "row 1: the weight 'x'"),
    ],
)
def test_refuses(value, cause):
    with pytest.raises(InputError, match=cause):
        as_graph(value)


NOVEL = nx.les_miserables_graph()
EDGES = nx.to_pandas_edgelist(NOVEL)
SQUARE = nx.to_pandas_adjacency(NOVEL)
TRIPLES = list(NOVEL.edges(data="weight"))


@pytest.mark.parametrize(
    "held",
    [
        EDGES,
        EDGES.sample(frac=1, random_state=0),
        EDGES.astype({"source": "category", "target": object, "weight": "Int64"}),
        EDGES.set_index(["source", "target"]),
        EDGES.groupby(["source", "target"]).weight.sum(),
        EDGES.to_dict("records"),
        EDGES.itertuples(index=False),
        EDGES.to_numpy().tolist(),
        pl.from_pandas(EDGES),
        pl.from_pandas(EDGES).cast({"source": pl.Categorical}).lazy(),
        pa.table(EDGES),
        pa.record_batch(EDGES),
        SQUARE,
        SQUARE[sorted(NOVEL)].astype(np.float32),
        TRIPLES,
        set(TRIPLES),
        NOVEL.edges(data=True),
        igraph.Graph.TupleList(TRIPLES, weights=True),
        igraph.Graph.TupleList(TRIPLES, weights=True).as_directed(),
        rustworkx.networkx_converter(NOVEL),
        rustworkx.networkx_converter(NOVEL.to_directed()),
    ],
    ids=lambda held: type(held).__name__,
)
def test_what_users_hold(held):
    assert nx.utils.graphs_equal(as_graph(held).to_networkx(), NOVEL)


@pytest.mark.parametrize(
    "names", [[3, 1, 2], ["3", "1", "2"], [(0, 1), (0, 2), (1, 1)], [1, "1", 2.5], [2**70, 1, 2]]
)
def test_nodes_keep_the_names_that_users_gave(names):
    pairs = [(names[0], names[1]), (names[1], names[2])]
    square = pd.DataFrame(MATRIX, *[pd.Index(names, tupleize_cols=False)] * 2)
    for held in pairs, pd.DataFrame(pairs, columns=["from", "to"]), nx.Graph(pairs).edges:
        assert nx.utils.edges_equal(as_graph(held).to_networkx().edges, pairs)
    if len(set(map(str, names))) == 3:
        assert list(louvain(square).to_series().index) == names


def test_arrays_of_pairs_and_small_matrices():
    assert as_graph(np.array([[5, 6], [6, 7], [7, 5]])).nodes == range(5, 8)
    assert as_graph([[0, 1, 1], [1, 0, 0], [1, 0, 0]]).n_edges == as_graph([(0, 1), (1, 2)]).n_edges == 2
    assert as_graph([(0, 1, 1), (1, 2, 1), (2, 0, 5)]).weights.sum() == 14
    assert as_graph(pd.DataFrame(MATRIX * (1 - np.eye(3)))).nodes == (0, 1, 2)
    assert as_graph(np.ones((2, 3)), bipartite=True).n_edges == 6


def test_rustworkx_with_removed_nodes():
    graph = rustworkx.generators.path_graph(4)
    graph.remove_node(1)
    assert list(as_graph(graph).to_networkx().edges) == [(2, 3)]


def test_float32_is_symmetric_to_its_own_rounding():
    points = np.random.default_rng(0).normal(size=(50, 30)).astype(np.float32)
    scale = 1 / np.linalg.norm(points, axis=1)
    matrix = np.abs((points * scale[:, None]) @ points.T * scale)
    assert (matrix != matrix.T).any()
    for held in matrix, scipy.sparse.csr_array(matrix), pd.DataFrame(matrix):
        assert as_graph(held).to_scipy().toarray() == pytest.approx(matrix, abs=1e-6)
    matrix[0, 1] += 1e-4
    assert as_graph(matrix).is_directed


def test_stored_zeros_are_no_edges():
    matrix = scipy.sparse.csr_array(MATRIX)
    matrix.data[matrix.data == 1] = 0
    assert as_graph(matrix, weight=None).n_edges == as_graph(matrix).n_edges == 2


@pytest.mark.parametrize(
    ("held", "options", "cause"),
    [
        (MATRIX, {"weight": "km"}, "weight=.* not for a matrix"),
        (NOVEL, {"source": "a", "target": "b"}, "source=.* not for a Graph"),
        (EDGES, {"delimiter": ";"}, "delimiter=.* not for a DataFrame"),
        (EDGES, {"wieght": None}, "no option 'wieght'"),
        (EDGES, {"undirected": "yes"}, "undirected=.* cannot be 'yes'"),
        (igraph.Graph([(0, 1)]), {"weight": "km"}, "no edge has the attribute 'km'"),
    ],
)
def test_options_that_cannot_apply_are_refused(held, options, cause):
    with pytest.raises(InputError, match=cause):
        as_graph(held, **options)


def test_labels_are_matched_by_node():
    sets = nx.community.louvain_communities(NOVEL, seed=0)
    expected = nx.community.modularity(NOVEL, sets)
    series = pd.Series({node: f"c{label}" for label, nodes in enumerate(sets) for node in sorted(nodes)})
    named = igraph.Graph.TupleList(TRIPLES[::-1])
    clustering = igraph.VertexClustering(named, [int(series[name][1:]) for name in named.vs["name"]])
    in_order = pd.Series(series[list(NOVEL)].to_numpy())
    for labels in series, series.astype("category"), in_order, iter(sets), [*map(list, sets)], clustering:
        assert modularity(NOVEL, labels) == pytest.approx(expected)
    with pytest.raises(InputError, match="more than once"):
        modularity(NOVEL, pd.concat([series, series]))
    found = louvain(EDGES)
    assert modularity(NOVEL, found.to_series().sort_index()) == pytest.approx(found.modularity)
