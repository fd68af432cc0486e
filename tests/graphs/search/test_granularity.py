import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from clustergym import InputError, cluster
from clustergym.graphs.generators import hub_graph, nested_partition


def scattered():
    """Named nodes, weights, a loop, a link of no weight, and four components."""
    graph = nx.union(nx.les_miserables_graph(), nx.karate_club_graph())
    graph.add_weighted_edges_from([("a", "b", 0.5), ("b", "b", 2), ("alone", "a", 0)])
    return graph


def sizes_if_connected(graph, found):
    assert all(nx.is_connected(graph.subgraph(each)) for each in found.communities())
    assert list(dict.fromkeys(found.labels)) == list(range(found.n_communities))
    assert np.array_equal(found.levels[-1], found.labels)
    return found.to_series().value_counts().to_numpy()


@pytest.mark.parametrize(
    ("graph", "least"),
    [(scattered(), 4), (nx.star_graph(9), 1), (nx.complete_graph(8), 1), (nx.path_graph(9), 1)],
)
def test_every_possible_count_is_met_exactly(graph, least):
    for count in range(least, len(graph) + 1):
        assert len(sizes_if_connected(graph, cluster(graph, n_communities=count))) == count


@pytest.mark.parametrize("count", [3, 115])
def test_an_impossible_count_is_told_what_is_possible(count):
    with pytest.raises(InputError, match=rf"from 4 to 114, not {count}.* 4 components"):
        cluster(scattered(), n_communities=count)


@pytest.mark.parametrize("count", [2, 3, 4, 5])
def test_few_communities_have_more_modularity_than_a_cut_of_greedy_merging(count):
    graph = hub_graph(400).to_networkx()
    greedy = nx.community.greedy_modularity_communities(graph, cutoff=count, best_n=count)
    assert cluster(graph, n_communities=count).modularity > nx.community.modularity(graph, greedy)


@pytest.mark.parametrize(
    ("count", "options"), [(3, {"in_circle": 0.9, "mixing": 0.02}), (60, {"in_circle": 0})]
)
def test_the_true_count_finds_groups_that_the_default_misses(count, options):
    graph, groups = nested_partition(1200, n_groups=count, unevenness=0.1, **options)
    default, counted = (cluster(graph, n_communities=each).labels for each in (None, count))
    assert adjusted_rand_score(groups, counted) > max(0.85, adjusted_rand_score(groups, default) + 0.1)


@pytest.mark.parametrize("options", [{}, {"resolution": 8}, {"resolution": "auto"}, {"n_communities": 9}])
def test_only_small_components_stay_below_min_size(options):
    graph = scattered()
    sizes = sizes_if_connected(graph, cluster(graph, min_size=10, **options))
    assert sizes[sizes < 10].tolist() == [2, 1]
    assert len(sizes) == options.get("n_communities", len(sizes)) > 3


def test_min_size_changes_nothing_where_there_are_no_crumbs():
    graph = nx.ring_of_cliques(6, 5)
    assert np.array_equal(cluster(graph, min_size=5).labels, cluster(graph).labels)


def test_counts_that_min_size_rules_out_are_refused():
    with pytest.raises(InputError, match="from 1 to 3, not 4"):
        cluster(nx.path_graph(10), n_communities=4, min_size=3)
    with pytest.raises(InputError, match="but 1 were"):
        cluster(nx.star_graph(9), n_communities=2, min_size=2)
    for options in ({"min_size": 0}, {"n_communities": 2.5}, {"n_communities": "3"}):
        with pytest.raises(InputError, match="whole number"):
            cluster(nx.path_graph(10), **options)


@pytest.mark.parametrize("n_nodes", [0, 1, 3])
def test_graphs_without_edges(n_nodes):
    for options in ({"n_communities": n_nodes}, {"min_size": 2}, {"resolution": "auto"}):
        found = cluster(nx.empty_graph(n_nodes), **options)
        assert found.n_communities == len(found.summary()) == n_nodes
