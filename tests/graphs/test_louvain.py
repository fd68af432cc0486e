import itertools

import community
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.graphs import louvain, read_graph
from clustergym.graphs.generators import census_graph
from tests.graphs.strategies import all_connected, multigraphs


@given(multigraphs(), st.sampled_from([0, 0.5, 1, 3]), st.integers(0, 99))
def test_communities_are_connected_repeatable_and_scored_rightly(graph, resolution, seed):
    found = louvain(graph, resolution, seed)
    assert all_connected(graph, found)
    assert found.labels.tolist() == louvain(graph, resolution, seed).labels.tolist()
    score = nx.community.modularity(graph, found.communities(), resolution=resolution)
    assert found.modularity == pytest.approx(score, abs=1e-12)
    assert score >= nx.community.modularity(graph, [{node} for node in graph], resolution=resolution) - 1e-12


def test_no_merger_of_two_communities_gains():
    graph = nx.les_miserables_graph()
    found = louvain(graph)
    groups = found.communities()
    for first, second in itertools.combinations(groups, 2):
        merged = [first | second, *(group for group in groups if group not in (first, second))]
        assert nx.community.modularity(graph, merged) <= found.modularity


def test_levels_are_nested_and_end_with_the_labels():
    found = louvain(census_graph(3000))
    assert len(found.levels) >= 3
    assert found.levels[-1].tolist() == found.labels.tolist()
    for finer, coarser in itertools.pairwise(found.levels):
        assert len(set(zip(finer, coarser, strict=True))) == len(set(finer)) > len(set(coarser))


def test_any_hashable_names_a_node():
    names = [(1, 2), "a", frozenset({3}), 2.5, b"x", -7]
    graph = nx.relabel_nodes(nx.barbell_graph(3, 0), dict(enumerate(names)))
    assert louvain(graph).communities() == [set(names[:3]), set(names[3:])]


def test_seeds_give_different_orders():
    graph = census_graph(2000)
    assert len({louvain(graph, seed=seed).modularity for seed in range(4)}) > 1


def test_as_good_as_python_louvain_on_real_graphs(shared):
    ratios = []
    for name in ("dolphins", "football", "jazz", "celegans_metabolic", "netscience", "polbooks"):
        graph = read_graph(shared / f"data/graphs/dimacs10/{name}.graph")
        converted = graph.to_networkx()
        found = [community.best_partition(converted, random_state=seed) for seed in range(5)]
        theirs = np.mean([community.modularity(each, converted) for each in found])
        ratios.append(np.mean([louvain(graph, seed=seed).modularity for seed in range(30)]) / theirs)
    assert np.mean(ratios) > 0.998
