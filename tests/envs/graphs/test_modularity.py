import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.envs.rollout import play
from clustergym.graphs import louvain, modularity
from clustergym.graphs.generators import team_graph
from tests.graphs.strategies import all_connected, multigraphs


def make(**options):
    return gym.make("LouvainModularity-v0", **options).unwrapped


@given(multigraphs(), st.sampled_from([0, 1, 3]), st.integers(0, 99), st.booleans())
def test_the_return_is_the_modularity_gained(graph, resolution, seed, from_singletons):
    env, rng = make(graph=graph, resolution=resolution, passes=2), np.random.default_rng(seed)
    start = np.arange(len(graph)) if from_singletons else rng.integers(3, size=len(graph))
    observation, _ = env.reset(seed=seed, options={} if from_singletons else {"partition": start})
    rewards, terminated = [], False
    while not terminated:
        assert observation in env.observation_space
        observation, reward, terminated, _, info = env.step(rng.integers(5))
        rewards.append(reward)
    reached = nx.community.modularity(graph, env.partition().communities(), resolution=resolution)
    assert len(rewards) <= 2 * 50 * len(graph)
    assert all_connected(graph, env.partition())
    assert info["modularity"] == pytest.approx(reached, abs=1e-12)
    assert sum(rewards) == pytest.approx(reached - modularity(graph, start, resolution), abs=1e-12)


def test_moves_that_lose_are_carried_out():
    env = make(graph=nx.barbell_graph(4, 0))
    env.reset(seed=0, options={"partition": [0] * 4 + [1] * 4})
    assert env.step(1)[1] < 0
    assert env.partition().communities() != [set(range(4)), set(range(4, 8))]


def test_the_dynamics_can_undo_a_wrong_merger():
    env = make(graph=nx.ring_of_cliques(6, 5))
    play(env, "expert", partition=np.zeros(30))
    assert env.partition().labels.tolist() == np.repeat(range(6), 5).tolist()


def test_further_passes_beat_louvain():
    env = make(graph=(graph := team_graph(2000, mixing=0.4)))
    play(env, "expert")
    assert env.outcome()["modularity"] > max(louvain(graph, seed=seed).modularity for seed in range(5))
