import threading

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym import cluster
from clustergym.agents.agent import Agent
from clustergym.core.compiled.network import workspace
from clustergym.core.compiled.rng import stream
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.graphs import Partition, louvain, modularity, read_graph
from clustergym.graphs.engine.gated import run_gated
from clustergym.graphs.engine.moves import run_greedy
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.generators import census_graph, hub_graph, team_graph
from clustergym.graphs.search.pool import Worker
from tests.graphs.strategies import all_connected, multigraphs


@given(
    multigraphs(),
    st.sampled_from(["pretrained", "cooling", "LouvainModularity-v0", "greedy"]),
    st.sampled_from([0, 0.5, 1, 3]),
    st.integers(0, 99),
)
def test_results_are_connected_repeatable_and_never_below_the_start(graph, agent, resolution, seed):
    start = np.random.default_rng(seed).integers(3, size=len(graph))
    found = cluster(graph, agent, resolution, seed, start=start, passes=20)
    again = cluster(graph, agent, resolution, seed, start=start, passes=20)
    assert found.labels.tolist() == again.labels.tolist() == found.levels[-1].tolist()
    assert all_connected(graph, found)
    assert found.modularity == pytest.approx(
        nx.community.modularity(graph, found.communities(), resolution=resolution), abs=1e-12
    )
    assert found.modularity >= modularity(graph, start, resolution) - 1e-12


def test_finds_the_proven_optimum_of_the_karate_club():
    graph = nx.Graph(nx.karate_club_graph().edges)
    assert cluster(graph).modularity == pytest.approx(0.4197896, abs=1e-7)


@pytest.mark.parametrize(
    "graph", [team_graph(1500, 5000), hub_graph(1500, 5000), census_graph(1500, 5000)], ids=repr
)
@pytest.mark.parametrize("learned", [True, False])
def test_the_engines_loop_makes_the_envs_choices(graph, learned):
    network = Agent.load("LouvainModularity-v0").network
    env, engine = gym.make("LouvainModularity-v0", graph=graph, passes=4).unwrapped, loaded_engine(graph, 1.0)
    play(env, network if learned else "expert", seed=3)
    begin(engine, stream(3), True, 4, SINGLETONS)
    while not (
        run_gated(engine, network, 5, workspace(network, 5), 77) if learned else run_greedy(engine, 77)
    ):
        pass
    assert Partition.from_engine(graph, 1.0, engine).labels.tolist() == env.partition().labels.tolist()


def test_the_learned_agent_beats_the_greedy_rule_given_twice_the_passes():
    graphs = [team_graph(3000, seed, mixing=0.4) for seed in range(5000, 5004)]
    learned = np.mean([cluster(graph, passes=12).modularity for graph in graphs])
    assert learned > np.mean([cluster(graph, "greedy", passes=24).modularity for graph in graphs])


def test_beats_louvain_on_real_graphs(shared):
    for name in ("email", "power", "PGPgiantcompo", "as-22july06", "astro-ph"):
        graph = read_graph(shared / f"data/graphs/dimacs10/{name}.graph")
        assert cluster(graph).modularity > np.mean(
            [louvain(graph, seed=seed).modularity for seed in range(5)]
        )


def test_resolution_sets_the_size_of_communities():
    counts = [
        cluster(census_graph(2000), resolution=resolution).n_communities for resolution in (0, 0.2, 1, 8)
    ]
    assert counts[0] == 1
    assert counts == sorted(set(counts))


def test_a_timed_search_on_two_threads_ends_and_beats_louvain():
    graph = team_graph(500, mixing=0.4)
    assert cluster(graph, time_limit=0.5, n_jobs=2).modularity > louvain(graph).modularity


def test_n_jobs_is_the_number_of_threads_that_search(monkeypatch):
    threads, together = set(), threading.Barrier(3, timeout=60)
    monkeypatch.setattr(
        Worker, "use_the_time", lambda _: (threads.add(threading.get_ident()), together.wait())
    )
    cluster(nx.path_graph(9), time_limit=100, n_jobs=3)
    assert len(threads) == 3


def test_a_stop_ends_a_search_without_limit():
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()
    assert cluster(nx.ring_of_cliques(5, 4), time_limit=float("inf"), n_jobs=2, stop=stop).n_communities == 5


def test_an_imitating_agent_runs_from_its_file(tmp_path):
    Agent.load("LouvainCluster-v0").save(tmp_path / "agent")
    graph = census_graph(2000, 5000)
    assert cluster(graph, tmp_path / "agent").modularity == pytest.approx(
        louvain(graph).modularity, rel=0.005
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "gredy"}, "no agent file at gredy"),
        ({"agent": "leiden"}, "no agent named 'leiden'.*'greedy' is the Leiden method"),
        ({"agent": 0.5}, "pass resolution=0.5"),
        ({"agent": None}, "agent .* not a value of type NoneType"),
        ({"agent": np.zeros(4)}, "agent .* not a value of type ndarray"),
        ({"resolution": "high"}, "resolution must be"),
        ({"seed": 0.5}, "seed must be"),
        ({"time_limit": "1s"}, "time_limit must be"),
        ({"passes": 0, "agent": "louvain"}, "passes must be"),
        ({"stop": True}, "stop must be a threading.Event"),
        ({"address": 6379, "time_limit": 1}, "address must be"),
        ({"agent": "LouvainCluster-v0", "time_limit": 1}, "plays one episode"),
        ({"time_limit": -1}, "time_limit must be"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"seed": -1}, "seed must be"),
        ({"start": [0, 1]}, "one label for each"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        cluster(nx.path_graph(4), **options)
