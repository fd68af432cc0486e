"""Users' own features, rewards and families."""

import doctest
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from clustergym import InputError
from clustergym.agents.dqn import DQN
from clustergym.agents.families.registry import task_for
from clustergym.agents.sb3 import MaskedDQN
from clustergym.agents.training import Run, train
from clustergym.envs import Customised, base, custom, play, register, registry
from clustergym.envs.graphs.louvain.env import LouvainClusterEnv
from clustergym.envs.registry import USER_TASKS
from clustergym.envs.vector import SlotVectorEnv

FEATURES = {
    "minus size": lambda now: -np.bincount(now.community)[now.candidates],
    "level": lambda now: now.level,
}


def customised(**options):
    return Customised(gym.make("LouvainCluster-v0"), **{"features": FEATURES} | options)


@pytest.fixture
def own_id():
    yield "me/Mine-v0"
    gym.registry.pop("me/Mine-v0", None)
    USER_TASKS.clear()


def test_own_features_keep_the_masks_and_a_score_is_paid_by_its_rise():
    env, total, ended = customised(score=lambda env: env.modularity()), 0.0, False
    observation, start = env.reset(seed=0)[0], env.unwrapped.modularity()
    state, first = env.get_state(), observation
    while not ended:
        rows, mask, now = observation.reshape(5, 3), env.action_masks(), env.decision()
        assert observation in env.observation_space
        assert (rows[~mask] == -1).all()
        assert rows[mask].tolist() == [[1, -sum(now.community == each), now.level] for each in now.candidates]
        observation, reward, ended, _, _ = env.step(env.expert_action())
        total += reward
    assert total == pytest.approx(env.unwrapped.modularity() - start)
    assert np.array_equal(env.set_state(state), first)


def test_a_reward_sees_the_decision_before_the_move():
    env = customised(reward=lambda now, slot: 10 * now.item + slot)
    env.reset(seed=0, options={"graph": 1 - np.eye(3)})
    for action, slot in (4, 0), (2, 2):
        item = env.decision().item
        assert env.step(action)[1] == 10 * item + slot


def test_masked_learners_take_own_features_and_their_agents_fit_nothing_else():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", ".*different from the unwrapped")
        check_env(customised(), skip_render_check=True)
    MaskedDQN("SlotPolicy", customised(), learning_starts=20).learn(40)
    agent = DQN(customised, seed=0, n_envs=2, learning_starts=20).learn(40).export()
    assert agent.interface.features == ("real", "minus size", "level")
    agent.check_fits(customised())
    with pytest.raises(InputError, match="does not fit"):
        play(gym.make("LouvainCluster-v0").unwrapped, agent.network)


@pytest.mark.parametrize("value", [np.nan, [1.0] * 9, 1e300])
def test_a_wrong_feature_is_named(value):
    with pytest.raises(InputError, match="the feature 'odd' must be"):
        customised(features={"odd": lambda now: value}).reset(seed=0)


class PaidInPython(LouvainClusterEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 7.0, *rest


@pytest.mark.parametrize(("family", "reward"), [(LouvainClusterEnv, 2.0), (PaidInPython, 7.0)])
def test_a_registered_family_is_made_singly_and_in_vectors(own_id, family, reward):
    register(own_id, family, task="LouvainCluster-v0", n_slots=3, rewards=(2, 2))
    envs = gym.make_vec(own_id, 2, max_episode_steps=1)
    assert isinstance(envs, SlotVectorEnv) == (family is LouvainClusterEnv)
    assert np.array_equal(envs.reset(seed=0)[0][0], gym.make(own_id).reset(seed=0)[0])
    _, rewards, _, truncated, _ = envs.step(np.zeros(2, int))
    assert (rewards.tolist(), truncated.all(), envs.single_action_space.n) == ([reward] * 2, True, 3)
    assert task_for(own_id) is task_for("LouvainCluster-v0")


def test_a_wrong_registration_is_refused(own_id):
    with pytest.raises(InputError, match="shipped env"):
        register("LouvainCluster-v0", LouvainClusterEnv)
    with pytest.raises(InputError, match="entry point"):
        register(own_id, "LouvainClusterEnv")
    with pytest.raises(InputError, match="task must be"):
        register(own_id, LouvainClusterEnv, task="graphs")
    register(own_id, LouvainClusterEnv)
    with pytest.raises(InputError, match="register it with task="):
        task_for(own_id)


@pytest.mark.parametrize("module", [base, custom, registry])
def test_docstring_examples(module):
    failed, tried = doctest.testmod(module)
    gym.registry.pop("WideLouvain-v0", None)
    USER_TASKS.clear()
    assert tried > failed == 0


def test_a_registered_family_trains_with_a_shipped_task(own_id, tmp_path):
    register(own_id, LouvainClusterEnv, task="LouvainCluster-v0", n_slots=3)
    agent = train(Run(own_id, steps=640), tmp_path / "agent.safetensors")
    assert (agent.interface.env_id, agent.make_env().n_slots) == (own_id, 3)
