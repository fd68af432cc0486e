import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym import InputError
from clustergym.envs.rollout import play
from clustergym.envs.suites import fresh_graph
from clustergym.graphs import louvain, modularity
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.generators import random_graph
from clustergym.graphs.search import operations
from clustergym.graphs.search.state import SEARCH, loaded_search
from tests.graphs.strategies import all_connected, multigraphs

ENV = "LouvainSearch-v0"


@given(multigraphs(), st.sampled_from([0, 0.5, 1, 3]), st.integers(0, 99))
def test_the_return_is_the_scaled_rise_in_the_best_modularity(graph, resolution, seed):
    env = gym.make(ENV, graph=graph, resolution=resolution, budget=8, reward_scale=2.0)
    env.reset(seed=seed)
    rng, rewards, terminated = np.random.default_rng(seed), [], False
    while not terminated:
        observation, reward, terminated, _, info = env.step(rng.integers(env.n_slots))
        assert observation in env.observation_space
        rewards.append(reward)
    found, first = env.partition(), info["start_modularity"]
    reached = nx.community.modularity(graph, found.communities(), resolution=resolution)
    assert min(rewards) >= 0
    assert info["modularity"] == pytest.approx(reached, abs=1e-9)
    assert sum(rewards) == pytest.approx(20 * (reached - first) / max(first * (1 - first), 0.01), abs=1e-6)
    assert all_connected(graph, found)


def test_it_starts_at_louvain_or_at_the_partition_given():
    env, graph = gym.make(ENV), fresh_graph(0)
    env.reset(seed=7, options={"graph": graph})
    assert env.partition().labels.tolist() == louvain(graph, seed=7).labels.tolist()
    halves = np.arange(graph.n_nodes) % 2
    env.reset(options={"graph": graph, "partition": halves})
    assert env.modularity() == pytest.approx(modularity(graph, halves))


def test_the_best_is_kept_through_a_loss_and_looking_at_it_changes_nothing():
    watched, alone = gym.make(ENV), gym.make(ENV)
    for env in (watched, alone):
        env.reset(seed=1)
        env.step(env.operations.index("anneal 1"))
    best = watched.partition().labels.tolist()
    for name in ("stir 4", "restart"):
        action = watched.operations.index(name)
        observation, reward = watched.step(action)[:2]
        assert np.array_equal(observation, alone.step(action)[0])
        assert (reward, watched.partition().labels.tolist()) == (0, best)
        assert observation[watched.features.index("below_best")] > 0


@pytest.mark.parametrize("budget", [5, 40])
def test_an_episode_ends_with_the_step_that_uses_up_the_budget(budget):
    env = gym.make(ENV, budget=budget)
    for seed in range(10):
        env.reset(seed=seed)
        env.action_space.seed(seed)
        work = [0.0]
        while not env.step(env.action_space.sample())[2]:
            work.append(env.outcome()["work"])
        assert work[-1] < budget <= env.outcome()["work"]
        assert budget / 3 <= len(work) <= 2 * budget


def test_default_graphs_are_fresh_and_leave_headroom():
    env, seen, leads = gym.make(ENV), set(), []
    for seed in range(20):
        play(env, "expert", seed)
        seen.add(env.graph.indices.tobytes())
        leads.append(env.modularity() / env.outcome()["start_modularity"])
    assert len(seen) == 20
    assert np.mean(leads) > 1.03


@pytest.mark.parametrize("graph", [nx.empty_graph(3), nx.empty_graph(1), nx.Graph([(0, 0)])], ids=str)
def test_a_graph_with_nothing_to_gain_still_ends(graph):
    env = gym.make(ENV, graph=graph)
    assert env.reset(seed=0)[0] in env.observation_space
    assert play(env, "random").reward == 0
    assert env.partition().n_communities == len(graph)


def _search(graph, labels):
    state = loaded_search(graph, 1.0, len(operations.OPERATIONS))
    operations.begin_search(state, np.uint64(0), 10.0, labels.astype(np.uint32))
    return state


def _run(state, name, max_decisions=10**9):
    operations.start_operation(state, list(operations.OPERATIONS).index(name))
    while not operations.run_operation(state, max_decisions):
        pass
    return SEARCH.view(state, "best").tolist()


@pytest.mark.parametrize("name", operations.OPERATIONS)
def test_pausing_an_operation_changes_nothing(name):
    graph = random_graph(200)
    whole, paused = (_search(graph, np.arange(200) % 5) for _ in range(2))
    for each in ("stir 2", name, "greedy"):
        assert _run(whole, each) == _run(paused, each, 7)
    assert SEARCH.view(whole, "head") == SEARCH.view(paused, "head")


def test_recombining_moves_the_cores_and_takes_the_better_half_of_each_parent():
    graph = gym.make(ENV, graph=nx.ring_of_cliques(6, 6))
    graph.reset()
    cliques = np.arange(36) // 6
    state = _search(graph.graph, np.maximum(cliques, 2))
    SEARCH.view(state, "runs")[:36] = np.minimum(cliques, 3)
    operations.start_operation(state, list(operations.OPERATIONS).index("recombine runs"))
    assert ENGINE.view(SEARCH.view(state, "engine"), "parent")[:36].tolist() == cliques.tolist()
    while not operations.run_operation(state, 1000):
        pass
    assert SEARCH.view(state, "head")["best"] == pytest.approx(modularity(graph.graph, cliques))


@pytest.mark.parametrize(
    "options",
    [{"budget": 0}, {"budget": (9, 3)}, {"budget": (1, 2, 3)}, {"budget": "5"}, {"n_slots": 12}],
    ids=str,
)
def test_bad_arguments_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gym.make(ENV, **options)
