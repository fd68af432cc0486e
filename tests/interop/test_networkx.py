"""These go through networkx's dispatch, so the package must be installed with its entry point."""

import inspect
import os
import subprocess
import sys
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest
from networkx.algorithms import community

from clustergym import InputError
from clustergym.interop import networkx as backend

OURS = {"backend": "clustergym"}
#: From networkx 3.7, Leiden's default is CPM.
HAS_METRIC = "metric" in inspect.signature(community.leiden_communities).parameters
MODULARITY = {"metric": "modularity"} if HAS_METRIC else {}


def louvain(graph, **options):
    return community.louvain_communities(graph, **{"seed": 0} | options | OURS)


def leiden(graph, **options):
    return community.leiden_communities(graph, **{"seed": 0} | MODULARITY | options | OURS)


both = pytest.mark.parametrize("find", [louvain, leiden])


def square(kind=nx.Graph):
    """`weight` pairs the corners one way, and `other` the other way."""
    graph = kind()
    for tail, head, heavy in ("a", "b", True), ("b", 3, False), (3, (4,), True), ((4,), "a", False):
        graph.add_edge(tail, head, weight=9 if heavy else 1, other=1 if heavy else 9)
    return graph


def test_leiden_reaches_the_known_optimum():
    graph = nx.les_miserables_graph()
    assert community.modularity(graph, leiden(graph)) == pytest.approx(0.566688, abs=1e-6)


@pytest.mark.parametrize("directed", [False, True])
def test_louvain_is_as_good_as_networkxs(directed):
    graph = nx.planted_partition_graph(8, 25, 0.3, 0.03, seed=1, directed=directed)
    ours = [community.modularity(graph, louvain(graph, seed=seed)) for seed in range(3)]
    theirs = [community.modularity(graph, community.louvain_communities(graph, seed=s)) for s in range(3)]
    assert np.mean(ours) > np.mean(theirs) - 0.005


@both
@pytest.mark.parametrize("kind", [nx.Graph, nx.MultiGraph])
def test_weights_and_resolution(find, kind):
    graph = square(kind)
    assert find(graph) == [{"a", "b"}, {3, (4,)}]
    assert find(graph, weight="other") == [{"a", (4,)}, {"b", 3}]
    assert find(graph, weight="absent") == find(graph, weight=None)
    assert [len(find(graph, resolution=each)) for each in (0.01, 100)] == [1, 4]


@both
@pytest.mark.filterwarnings("error")
def test_a_weight_changed_in_place_is_seen(find):
    graph = square()
    find(graph)
    graph["b"][3]["weight"] = graph["a"][4,]["weight"] = 99
    assert find(graph) == [{"a", (4,)}, {"b", 3}]


@both
@pytest.mark.parametrize("size", [0, 3])
def test_graphs_without_edges(find, size):
    assert find(nx.empty_graph(size)) == community.louvain_communities(nx.empty_graph(size))


@both
def test_seeds(find):
    ring = nx.cycle_graph(200)
    assert find(ring, seed=1) == find(ring, seed=1) != find(ring, seed=2)
    for make in np.random.RandomState, np.random.default_rng:
        assert find(ring, seed=make(1)) == find(ring, seed=make(1))


@pytest.mark.parametrize(
    ("find", "partitions", "options"),
    [(louvain, community.louvain_partitions, {}), (leiden, community.leiden_partitions, MODULARITY)],
)
def test_levels_nest_and_gain(find, partitions, options):
    grid = nx.grid_2d_graph(25, 25)
    levels = list(partitions(grid, seed=0, **options, **OURS))
    assert len(levels) > 2 and levels[-1] == find(grid)
    assert levels[:2] == [find(grid, max_level=1), find(grid, max_level=2)]
    for fine, coarse in pairwise(levels):
        assert all(any(part <= whole for whole in coarse) for part in fine)
        assert community.modularity(grid, fine) < community.modularity(grid, coarse)
    with pytest.raises(InputError, match="max_level"):
        find(grid, max_level=0)


def test_threshold_stops_at_the_first_level_that_gains_no_more():
    grid = nx.grid_2d_graph(25, 25)
    levels = list(community.louvain_partitions(grid, seed=0, **OURS))
    gain = community.modularity(grid, levels[2]) - community.modularity(grid, levels[1])
    assert louvain(grid, threshold=gain + 1e-9) == levels[2] != louvain(grid, threshold=gain - 1e-9)
    assert louvain(grid, threshold=1) == levels[0]


@both
def test_clusters_own_options_pass_through(find):
    assert len(find(nx.karate_club_graph(), n_communities=7)) == 7


def test_cpm_finds_cliques_below_modularitys_limit():
    ring = nx.ring_of_cliques(60, 4)
    cliques = [set(range(first, first + 4)) for first in range(0, 240, 4)]
    assert leiden(ring, metric="cpm", resolution=0.5) == cliques != leiden(ring)
    with pytest.raises(NotImplementedError):
        leiden(ring, theta=0.5)


def test_no_other_name_passes_for_an_implementation():
    taken = set(nx.utils.backends._registered_algorithms) & set(vars(backend))
    assert taken == {f"{a}_{b}" for a in ("louvain", "leiden") for b in ("communities", "partitions")}


def test_nothing_loads_until_it_is_needed():
    code = """
import sys, networkx as nx
assert "clustergym" not in sys.modules
graph = nx.ring_of_cliques(3, 4)
assert nx.is_connected(graph) and "numba" not in sys.modules
assert len(nx.community.louvain_communities(graph)) == 3 and "numba" in sys.modules
"""
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"NETWORKX_BACKEND_PRIORITY": "clustergym"}
    )
