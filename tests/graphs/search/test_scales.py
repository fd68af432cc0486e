import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustergym.graphs import as_graph, louvain, modularity
from clustergym.graphs.generators import census_graph
from clustergym.graphs.search.agreement import adjusted_rand
from clustergym.graphs.search.scales import find_scales


@pytest.mark.parametrize("counts", [(1, 1), (1, 5), (4, 7), (300, 2), (5000, 5000)])
def test_the_adjusted_rand_index_is_scikit_learns(counts):
    rng = np.random.default_rng(0)
    first, second = (rng.integers(count, size=300, dtype=np.uint32) for count in counts)
    second[:100] = first[:100]
    assert adjusted_rand(first, second) == pytest.approx(adjusted_rand_score(first, second))


def test_measures_match_networkx_on_a_weighted_graph_with_loops_and_lone_nodes():
    graph = nx.les_miserables_graph()
    graph.add_edge("Valjean", "Valjean", weight=9)
    graph.add_node("nobody")
    scales = find_scales(as_graph(graph), np.random.default_rng(0))
    for at, (inside, expected, largest) in enumerate(
        zip(scales.measures.inside, scales.measures.expected, scales.measures.largest, strict=True)
    ):
        communities = scales.partition(at).communities()
        assert inside == pytest.approx(nx.community.modularity(graph, communities, resolution=0))
        assert inside - expected == pytest.approx(nx.community.modularity(graph, communities))
        assert largest == max(map(len, communities)) / 77
        assert all(nx.is_connected(graph.subgraph(each)) for each in communities)
    assert scales.measures.n_communities[-1] == 2


def test_a_large_graphs_scales_are_measured_on_its_own_nodes_and_are_about_as_good_as_louvains():
    graph = census_graph(30_000)
    scales = find_scales(graph, np.random.default_rng(0))
    for at in range(0, len(scales.labels), 4):
        found = scales.partition(at)
        assert scales.measures.inside[at] == pytest.approx(modularity(graph, found.labels, 0))
        assert scales.measures.largest[at] == np.bincount(found.labels).max() / 30_000
        assert found.modularity > louvain(graph, found.resolution).modularity - 0.01
