"""What `cluster` promises on every graph, whoever decides and however soon it must stop."""

import pickle
import random
import threading
from dataclasses import replace
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym import cluster
from clustergym.agents.agent import Agent
from clustergym.core.compiled.network import workspace
from clustergym.graphs import as_graph, generators, louvain
from clustergym.graphs.engine.gated import OPTION_FEATURES, run_gated
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.generators import census_graph, correlation_graph, random_graph, team_graph
from clustergym.graphs.search import pool as search
from clustergym.graphs.search import timed as timed_search
from tests.graphs.strategies import all_connected, multigraphs

SPARSE_TRAINED = Path(__file__).parents[3] / "stored/gated-agent-v1.safetensors"
FAMILIES = {
    "census_graph": lambda density: {},
    "planted_graph": lambda density: {"mean_degree": 2 + 100 * density, "mixing": 0.6},
    "hub_graph": lambda density: {"mean_degree": 2 + 100 * density},
    "team_graph": lambda density: {"teams_per_node": 1.5 + 40 * density, "mixing": 0.5},
    "random_graph": lambda density: {"mean_degree": 2 + 200 * density, "n_groups": 6},
    "correlation_graph": lambda density: {"signal": density / 4},
    "labelled_graph": lambda density: {},
}


def best_single_move(graph, labels, resolution):
    """The most that moving one node to any community, or to a new one, gains: from the modularity matrix."""
    links = as_graph(graph).to_scipy().toarray()
    links += np.diag(links.diagonal())
    degrees = links.sum(1)
    matrix = (links - resolution * np.outer(degrees, degrees) / degrees.sum()) / degrees.sum()
    np.fill_diagonal(matrix, 0)
    pull = matrix @ np.eye(labels.max() + 2)[labels]
    return 2 * (pull.max(1) - pull[np.arange(len(labels)), labels]).max()


def fixed_gates(**gates):
    shipped = Agent.load("LouvainModularity-v0")
    bias = np.array([gates.get(name, 0) for name in OPTION_FEATURES], np.float32)
    return replace(shipped, layers=[(np.zeros((len(bias), shipped.layers[0][0].shape[1]), np.float32), bias)])


def test_every_generator_is_covered():
    assert set(FAMILIES) == {name for name in vars(generators) if name.endswith("_graph") and name[0] != "_"}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("density", [0, 0.05, 0.3, 1])
def test_never_below_louvain_and_no_single_move_gains(family, density):
    for seed, resolution in enumerate([0, 0.3, 1, 1, 1.2, 5]):
        graph = getattr(generators, family)(
            60 + 50 * seed, seed + round(100 * density), **FAMILIES[family](density)
        )
        graph = graph[0] if isinstance(graph, tuple) else graph
        found = cluster(graph, resolution=resolution, seed=seed)
        assert found.modularity >= louvain(graph, resolution, seed).modularity
        assert best_single_move(graph, found.labels, resolution) < 1e-11


@given(multigraphs(), st.sampled_from([0, 0.5, 1, 3]), st.integers(0, 99), st.sampled_from([-1, 0, 1]))
def test_the_promises_hold_even_for_an_agent_that_seeks_losses(graph, resolution, seed, sign):
    found = cluster(graph, fixed_gates(link=sign, expected=1), resolution, seed, passes=2)
    assert found.modularity >= louvain(graph, resolution, seed).modularity
    assert best_single_move(graph, found.labels, resolution) < 1e-11
    assert all_connected(graph, found)


@given(multigraphs(), st.sampled_from([0, 0.5, 1, 3]), st.integers(0, 99), st.integers(0, 10))
def test_the_promises_hold_for_any_constant_operation(graph, resolution, seed, operation):
    found = cluster(graph, lambda _: operation, resolution, seed, passes=3)
    assert found.modularity >= louvain(graph, resolution, seed).modularity
    assert best_single_move(graph, found.labels, resolution) < 1e-11
    assert all_connected(graph, found)


def test_the_check_sees_a_move_that_gains():
    graph, labels = nx.barbell_graph(4, 0), np.array([0, 0, 0, 1, 1, 1, 1, 1])
    before, after = (nx.community.modularity(graph, [range(cut), range(cut, 8)]) for cut in (3, 4))
    assert best_single_move(graph, labels, 1) == pytest.approx(after - before)


@pytest.mark.parametrize(
    "make",
    [
        partial(nx.planted_partition_graph, 10, 100, 0.3, 0.15, seed=0),
        partial(random_graph, 600, mean_degree=250),
        partial(correlation_graph, 400, signal=0.03),
    ],
    ids=["planted", "random", "correlation"],
)
def test_on_dense_graphs_the_agent_beats_the_greedy_rule_and_not_just_the_floor(make):
    graph = as_graph(make())
    learned, greedy = (
        np.mean([cluster(graph, agent, seed=seed).modularity for seed in range(3)])
        for agent in ("auto", "greedy")
    )
    assert learned > greedy


@pytest.mark.parametrize("seed", range(3))
def test_on_dense_graphs_with_many_groups_it_reaches_leidens_modularity(seed):
    igraph = pytest.importorskip("igraph")
    graph = random_graph(1200, seed, mean_degree=250, n_groups=20, contrast=3.6)
    converted = igraph.Graph(graph.n_nodes, np.column_stack(graph.edges()[:2]))
    random.seed(seed)
    leiden = np.mean([converted.community_leiden("modularity").modularity for _ in range(3)])
    assert cluster(graph, seed=seed).modularity >= leiden


def test_an_agent_trained_on_sparse_graphs_alone_still_works():
    graph = team_graph(2000, 5000, mixing=0.4)
    assert cluster(graph, SPARSE_TRAINED).modularity > cluster(graph, "greedy").modularity
    graph = as_graph(nx.planted_partition_graph(10, 100, 0.3, 0.15, seed=0))
    assert cluster(graph, SPARSE_TRAINED).modularity >= louvain(graph).modularity


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_first_pass_finishes_under_any_limit(n_jobs):
    graph = census_graph(100_000)
    assert (
        cluster(graph, time_limit=1e-4, n_jobs=n_jobs).modularity
        >= louvain(graph, n_jobs=n_jobs).modularity
        > 0.9
    )


@pytest.mark.parametrize("options", [{}, {"time_limit": 100}, {"start": np.arange(1500)}], ids=list)
@pytest.mark.parametrize("checks", [0, 3, 40, 150])
@pytest.mark.parametrize("agent", ["auto", "LouvainModularity-v0"])
def test_a_stop_at_any_moment_gives_a_finished_result(monkeypatch, options, checks, agent):
    class StopsLater(threading.Event):
        left = checks

        def is_set(self):
            self.left -= 1
            return self.left < 0

    monkeypatch.setattr(search, "DECISIONS_PER_CALL", 100)
    graph = team_graph(1500, mixing=0.4)
    found = cluster(graph, agent, stop=StopsLater(), **options)
    assert found.modularity >= louvain(graph).modularity
    assert best_single_move(graph, found.labels, 1) < 1e-11


def test_a_search_shared_among_machines_keeps_the_promises(monkeypatch):
    monkeypatch.setattr(
        timed_search, "run_jobs", lambda work, jobs, *_, **__: map(work, pickle.loads(pickle.dumps(jobs)))
    )
    graph = team_graph(1500, mixing=0.4)
    for seconds in (1e-6, 0.3):
        found = cluster(graph, time_limit=seconds, address="stand-in")
        assert found.modularity >= louvain(graph).modularity
        assert best_single_move(graph, found.labels, 1) < 1e-11


def test_a_few_nodes_that_chase_each_other_do_not_use_up_the_budget():
    graph = nx.disjoint_union(nx.complete_graph(4), nx.empty_graph(2000))
    engine, network = loaded_engine(as_graph(graph), 1.0), fixed_gates(link=1, stay_link=-9).network
    begin(engine, np.uint64(0), True, 1, SINGLETONS)
    run_gated(engine, network, 4, workspace(network, 4), 2**62)
    assert ENGINE.view(engine, "head")["sweeps_begun"] < 2000


def test_a_dense_graph_gets_out_of_louvains_merges():
    graph = random_graph(2000, 7000, mean_degree=1000, n_groups=10, contrast=1.38)
    assert cluster(graph).modularity > 1.04 * louvain(graph).modularity
