import networkx as nx
import numpy as np
import pytest

from clustergym import InputError, cluster
from clustergym.graphs import Graph, confidence, significance
from clustergym.graphs.generators import correlation_graph, planted_graph, random_graph
from clustergym.graphs.search.trust import _swap_ends


def test_only_the_node_between_two_cliques_is_in_doubt():
    graph = nx.barbell_graph(8, 1)
    sure = confidence(cluster(graph), runs=60)
    assert 0.25 < sure[list(graph).index(8)] < 0.75 and np.count_nonzero(sure == 1) == 16


def test_confidence_is_low_on_a_random_graph_and_follows_a_count():
    assert confidence(cluster(random_graph(400))).mean() < 0.5
    rings = nx.disjoint_union(nx.ring_of_cliques(4, 6), nx.ring_of_cliques(4, 6))
    assert (confidence(cluster(rings, n_communities=2)) == 1).all()


def test_rewiring_keeps_degrees_and_a_simple_graph_and_forgets_the_edges():
    graph = planted_graph(500)
    ends = np.column_stack(graph.edges()[:2]).astype(np.int64)
    _swap_ends(ends, 8, np.random.default_rng(0))
    rewired = nx.Graph(ends.tolist())
    assert dict(rewired.degree) == {node: count for node, count in graph.to_networkx().degree if count}
    assert not nx.number_of_selfloops(rewired)
    assert len(nx.intersection(rewired, graph.to_networkx()).edges) < 0.08 * graph.n_edges


@pytest.mark.parametrize("seed", range(5))
def test_random_graphs_have_no_structure_however_high_their_modularity(seed):
    sparse = random_graph(400, seed, mean_degree=3)
    tested = significance(sparse)
    assert tested.modularity > 0.6 and not tested.has_structure and "no structure" in str(tested)
    weights = np.random.default_rng(seed).lognormal(size=sparse.n_edges)
    assert not significance(Graph.from_edges(*sparse.edges()[:2], weights, nodes=400)).has_structure


@pytest.mark.parametrize(
    "graph", [nx.karate_club_graph(), planted_graph(300), correlation_graph(60, signal=0.3)]
)
def test_real_structure_is_reported(graph):
    assert significance(cluster(graph)).has_structure


def test_graphs_that_cannot_be_rewired_and_bad_input():
    for graph in (nx.complete_graph(6), nx.star_graph(5), nx.path_graph(2), nx.Graph([(0, 0)])):
        assert not significance(graph).has_structure
    with pytest.raises(InputError, match="no edges"):
        significance(nx.empty_graph(3))
    with pytest.raises(InputError, match="what cluster returns"):
        confidence(nx.path_graph(3))
