import networkx as nx
import numpy as np
import pytest

from clustergym.core.errors import InputError
from clustergym.graphs.generators import (
    census_graph,
    correlation_graph,
    hub_graph,
    planted_graph,
    planted_partition,
    random_graph,
    team_graph,
)
from clustergym.graphs.inputs import as_graph

every_generator = pytest.mark.parametrize(
    "generate", [census_graph, planted_graph, hub_graph, random_graph, correlation_graph]
)


@every_generator
def test_the_seed_fixes_the_graph(generate):
    first, again, other = (generate(300, seed).to_scipy() for seed in (1, 1, 2))
    assert (first != again).nnz == 0 < (first != other).nnz


@every_generator
def test_small_sizes_have_no_loops_and_no_zero_weights(generate):
    for n_nodes in range(1, 60):
        graph = generate(n_nodes, n_nodes)
        assert graph.n_nodes == n_nodes
        assert not graph.to_scipy().diagonal().any() and (graph.weights > 0).all()


@pytest.mark.parametrize("n_nodes", [2, 9, 60, 1200])
def test_census_is_planar_and_connected(n_nodes):
    graph = census_graph(n_nodes, n_nodes).to_networkx()
    assert nx.is_planar(graph) and nx.is_connected(graph)


def test_census_resembles_delaware(shared):
    def statistics(graph):
        degrees = np.diff(graph.indptr)
        return [degrees.mean(), degrees.std(), np.mean(degrees == 4), np.log(graph.weights).std()]

    real = as_graph(shared / "data/graphs/census/de2010.mtx")
    assert statistics(census_graph(real.n_nodes)) == pytest.approx(statistics(real), rel=0.15)


def test_census_neighbours_are_close_in_number():
    sources, targets, _ = census_graph(20_000).edges()
    assert len(sources) == pytest.approx(2.4 * 20_000, rel=0.01)
    assert np.median(targets - sources) < 20


@pytest.mark.parametrize(("mean_degree", "mixing"), [(6, 0.1), (16, 0.4)])
def test_planted_follows_its_options(mean_degree, mixing):
    graph, groups = planted_partition(8000, mean_degree=mean_degree, mixing=mixing)
    sources, targets, _ = graph.edges()
    degrees, sizes = np.diff(graph.indptr), np.bincount(groups)
    assert degrees.mean() == pytest.approx(mean_degree, rel=0.12)
    assert np.mean(groups[sources] != groups[targets]) == pytest.approx(mixing, abs=0.04)
    assert degrees.max() > 8 * mean_degree and sizes.max() > 8 * np.median(sizes)
    assert np.mean(groups[1:] == groups[:-1]) < 0.1


def test_hub_graph_has_hubs_and_leaves():
    graph = hub_graph(10_000)
    degrees = np.diff(graph.indptr)
    assert degrees.max() > 500 and np.mean(degrees == 1) > 0.2
    assert degrees.mean() == pytest.approx(4.2, rel=0.1)
    assert nx.is_connected(graph.to_networkx())


@pytest.mark.parametrize("generate", [planted_graph, hub_graph])
def test_cliques_add_triangles(generate):
    few, many = (nx.transitivity(generate(1500, cliques=share).to_networkx()) for share in (0, 1))
    assert many > 2 * few


@pytest.mark.parametrize("options", [{"n_nodes": 0}, {"seed": -1}, {"mixing": 1.5}, {"mean_degree": 0}])
def test_refuses_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        planted_graph(**{"n_nodes": 50} | options)


@pytest.mark.parametrize("n_nodes", [1, 2, 7, 3000])
def test_team_graphs_are_seeded_simple_and_of_the_size_asked(n_nodes):
    graph = team_graph(n_nodes, 1).to_networkx()
    assert len(graph) == n_nodes
    assert nx.number_of_selfloops(graph) == 0
    assert nx.utils.graphs_equal(graph, team_graph(n_nodes, 1).to_networkx())
    assert n_nodes < 100 or nx.average_clustering(graph) > 0.5


@pytest.mark.parametrize("mean_degree", [3, 150, 499])
def test_random_graphs_have_binomial_degrees(mean_degree):
    degrees = np.diff(random_graph(500, mean_degree=mean_degree).indptr)
    assert degrees.mean() == pytest.approx(mean_degree, rel=0.06)
    assert degrees.var() == pytest.approx(mean_degree * (1 - mean_degree / 499), rel=0.2)


def test_random_groups_have_the_contrast_asked():
    graph = random_graph(600, mean_degree=200, n_groups=3, contrast=4)
    assert 2 * graph.n_edges / 600 == pytest.approx(200, rel=0.02)
    # The groups' eigenvalue is their size times the difference of the two chances, 2/3 and 1/6.
    assert np.linalg.eigvalsh(graph.to_scipy().toarray())[-3:-1] == pytest.approx([100, 100], rel=0.05)


def test_correlations_are_those_of_the_signal():
    graph = correlation_graph(300, n_groups=3, n_samples=4000, signal=0.15)
    assert graph.n_edges == 300 * 299 / 2
    assert graph.weights.mean() == pytest.approx(0.15 * (1 + 1 / 3), rel=0.1)
    assert correlation_graph(300, signal=0).n_edges == pytest.approx(300 * 299 / 4, rel=0.03)
