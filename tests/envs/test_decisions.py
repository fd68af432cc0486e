"""`decision()`, and restoring a state."""

import pickle

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from clustergym import InputError
from clustergym.envs import ENTRY_POINTS
from clustergym.envs.graphs.base import GraphEnv
from clustergym.graphs.generators import planted_graph

each_env = pytest.mark.parametrize("env_id", ENTRY_POINTS)


def into_the_next_episode(env):
    rng, steps = np.random.default_rng(0), []
    while not (steps and steps[-1][2]):
        steps.append(env.step(env.expert_action() if rng.random() < 0.8 else rng.integers(env.n_slots)))
    return [*steps, env.reset(), env.step(1), env.outcome()]


@each_env
def test_restoring_a_state_replays_exactly(env_id):
    env, other = gym.make(env_id).unwrapped, gym.make(env_id).unwrapped
    env.reset(seed=3)
    observation = env.step(1)[0]
    state, expected = env.get_state(), into_the_next_episode(env)
    for player, given in (env, state), (env, state), (other, pickle.loads(pickle.dumps(state))):
        shown = player.set_state(given)
        assert np.array_equal(shown, observation)
        shown[:] = 0
        assert data_equivalence(into_the_next_episode(player), expected, exact=True)


def test_a_state_of_something_else_is_refused():
    env = gym.make("LouvainCluster-v0").unwrapped
    with pytest.raises(gym.error.ResetNeeded):
        env.get_state()
    env.reset(seed=0)
    for other in gym.make("KtCluster-v0"), gym.make("LouvainCluster-v0", n_slots=6):
        with pytest.raises(InputError, match="the state is of LouvainClusterEnv with 5"):
            other.unwrapped.set_state(env.get_state())
    with pytest.raises(InputError, match="what get_state returned"):
        env.set_state(env.state)


@each_env
def test_a_decision_has_a_candidate_for_each_real_slot_and_cannot_be_written(env_id):
    env, ended = gym.make(env_id).unwrapped, False
    env.reset(seed=0)
    assert not any(
        each.flags.writeable for each in vars(env.decision()).values() if isinstance(each, np.ndarray)
    )
    while not ended:
        assert len(env.decision().candidates) == env.action_masks().sum()
        ended = env.step(env.expert_action())[2]
    assert (env.decision().item, len(env.decision().candidates)) == (None, 0)


@pytest.mark.parametrize("env_id", ["LouvainCluster-v0", "LouvainModularity-v0", "LouvainPaper-v0"])
def test_louvains_rule_can_be_worked_out_from_the_decision_on_every_level(env_id):
    env, ended, levels = gym.make(env_id, graph=planted_graph(80)).unwrapped, False, set()
    env.reset(seed=0)
    while not ended:
        now = env.decision()
        links, degree = now.adjacency().toarray()[now.item], now.degree[now.item]
        members = (now.community == now.candidates[:, None]) & (np.arange(len(links)) != now.item)
        gains = members @ links - degree * (members @ now.degree) / now.degree.sum()
        assert now.candidates[0] == now.community[now.item]
        assert gains[env.expert_action()] == pytest.approx(gains.max())
        levels.add(now.level)
        ended = env.step(env.expert_action())[2]
    assert len(levels) > 1 or env_id == "LouvainPaper-v0"


def test_a_family_that_moves_no_node_shows_the_input_graph():
    graph = nx.karate_club_graph()
    graph.add_edge(0, 0, weight=3)
    env = gym.make("LouvainCluster-v0", graph=graph).unwrapped
    env.reset(seed=0)
    now = GraphEnv.decision(env)
    assert now.degree.tolist() == [degree for _, degree in graph.degree(weight="weight")]
    assert np.array_equal(now.adjacency().toarray(), nx.to_numpy_array(graph))


@pytest.mark.parametrize("env_id", ["KtCluster-v0", "JetMass-v0"])
def test_an_action_does_to_the_pseudojets_what_its_candidate_says(env_id):
    env, rng, partners = gym.make(env_id).unwrapped, np.random.default_rng(0), set()
    env.reset(seed=0)
    for _ in range(60):
        now = env.decision()
        slot = rng.integers(len(now.candidates))
        partner, total = now.candidates[slot], now.momenta[now.current].sum(axis=0)
        assert now.current[now.item]
        expected = total - now.momenta[now.item] * (partner < 0)
        env.step(slot)
        then = env.decision()
        assert then.momenta[then.current].sum(axis=0) == pytest.approx(expected)
        assert not then.current[max(now.item, partner)]
        partners.add(min(partner, 0))
    assert partners == ({0, -1} if env_id == "KtCluster-v0" else {0, -1, -2})
