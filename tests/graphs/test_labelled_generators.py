import networkx as nx
import numpy as np
import pytest

from clustergym import InputError
from clustergym.graphs import louvain, modularity
from clustergym.graphs.generators import (
    LABELLED_KINDS,
    citation_partition,
    labelled_graph,
    neighbour_partition,
    nested_partition,
)

MODELS = [nested_partition, citation_partition, neighbour_partition]


def mixing(graph, groups):
    sources, targets, _ = graph.edges()
    return np.mean(groups[sources] != groups[targets])


@pytest.mark.parametrize("kind", LABELLED_KINDS)
@pytest.mark.parametrize("n_nodes", [1, 2, 5, 400])
def test_each_kind_has_the_size_asked_for_and_follows_its_seed(kind, n_nodes):
    (graph, groups), (again, same) = (labelled_graph(n_nodes, 3, kind=kind) for _ in range(2))
    assert graph.n_nodes == len(groups) == n_nodes
    assert np.array_equal(graph.indices, again.indices) and np.array_equal(groups, same)
    assert not nx.number_of_selfloops(graph.to_networkx())


@pytest.mark.parametrize("model", MODELS)
def test_groups_are_real_but_have_structure_inside_and_do_not_show_in_the_order(model):
    graph, groups = model(1500, 1, n_groups=4)
    assert len(set(groups)) == 4 and modularity(graph, groups) > 0.3
    assert np.mean(groups[1:] == groups[:-1]) < 0.6
    largest = graph.to_networkx().subgraph(np.flatnonzero(groups == np.bincount(groups).argmax()).tolist())
    shuffled = nx.expected_degree_graph([degree for _, degree in largest.degree], seed=0, selfloops=False)
    assert louvain(largest).modularity > louvain(shuffled).modularity + 0.04


def test_nested_groups_have_the_degree_and_mixing_asked_for():
    graph, groups = nested_partition(4000, mean_degree=12, mixing=0.3, closure=0, in_circle=0)
    assert 2 * graph.n_edges / 4000 == pytest.approx(12, rel=0.1)
    assert mixing(graph, groups) == pytest.approx(0.3, abs=0.04)


def test_closure_makes_triangles():
    low, high = (nx.transitivity(nested_partition(800, closure=each)[0].to_networkx()) for each in (0, 0.5))
    assert high > 1.5 * low


def test_citations_are_connected_and_keep_to_their_field_unless_told():
    graph, fields = citation_partition(2000, mixing=0, drift=0)
    assert nx.is_connected(graph.to_networkx()) and mixing(graph, fields) < 0.05
    assert mixing(*citation_partition(2000, drift=0.2)) > 0.2


def test_each_point_has_its_neighbours():
    graph, _ = neighbour_partition(300, n_neighbours=7)
    assert np.diff(graph.indptr).min() == 7 and len(set(graph.weights)) > 300


def test_bad_settings_are_named():
    with pytest.raises(InputError, match="kind must be one of social"):
        labelled_graph(kind="roads")
    for model in MODELS:
        with pytest.raises(InputError, match="n_groups"):
            model(100, n_groups=0)
