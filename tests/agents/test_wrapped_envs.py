"""Learners and exports on envs that are wrapped or subclassed."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium.wrappers import NormalizeObservation, TransformAction
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from clustergym.agents.agent import Agent
from clustergym.agents.dqn.learner import DQN
from clustergym.agents.sb3.adapters import MaskedDQN, SB3VecEnv, export_agent
from clustergym.core.errors import InputError
from clustergym.envs.graphs.louvain.env import LouvainClusterEnv
from clustergym.envs.rollout import play
from clustergym.envs.vector import SlotVectorEnv

ENV = "LouvainCluster-v0"
RELU = {"activation_fn": torch.nn.ReLU}


class PaysSeven(LouvainClusterEnv):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, 7.0, *rest


class ByHand(gym.Wrapper):
    """Changes observations without being an ObservationWrapper."""

    def __init__(self, change):
        super().__init__(gym.make(ENV))
        self.change = change

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return self.change(observation), info

    def step(self, action):
        observation, *rest = self.env.step(action)
        return self.change(observation), *rest


def normalised():
    return NormalizeObservation(gym.make(f"clustergym:{ENV}"))


def test_an_overridden_step_is_used_or_refused():
    replay = DQN(PaysSeven(), seed=0).learn(40).replay
    assert set(replay.rewards[replay.usable]) == {7}
    with pytest.raises(InputError, match="pass over PaysSeven's"):
        play(PaysSeven(), "expert")
    with pytest.raises(InputError, match="PaysSeven overrides"):
        SlotVectorEnv(PaysSeven, 2)


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.vector.SyncVectorEnv([normalised] * 2),
        lambda: gym.vector.AsyncVectorEnv([normalised] * 2),
        lambda: gym.wrappers.vector.NormalizeObservation(gym.make_vec(ENV, 2)),
        lambda: gym.wrappers.vector.NormalizeObservation(gym.make_vec(ENV, 2, "sync")),
        lambda: gym.wrappers.vector.NormalizeReward(gym.make_vec(ENV, 2, "sync")),
    ],
    ids=["sync", "async", "around ours", "around sync", "rewards only"],
)
def test_the_dqn_stores_the_envs_own_masks(make):
    model, plain = DQN(make(), seed=0).learn(300), gym.make_vec(ENV, 2)
    model.env.close()
    rng = np.random.default_rng(0)
    rng.integers(2**63)  # the network's seed comes first
    seen = [plain.reset(seed=int(rng.integers(2**31)))[0]]
    seen += [plain.step(actions)[0] for actions in model.replay.actions[:150]]
    real = np.array(seen)[..., ::4] >= 0
    assert not real.all()
    assert np.array_equal(model.replay.masks[:151], real)


def test_a_dqn_on_normalised_observations_predicts_under_given_masks_only():
    model = DQN(normalised, seed=0, n_envs=2).learn(300)
    observations, agent = model.replay.observations[:150].reshape(-1, 20), model.export()
    masks = np.random.default_rng(0).permuted(np.tile([True, True, False, False, False], (300, 1)), axis=1)
    values = model.q_net(torch.tensor(observations)).detach().numpy()
    for each in (model, agent):
        assert np.array_equal(each.predict(observations)[0], values.argmax(1))
        chosen = each.predict(observations, action_masks=masks)[0]
        assert np.array_equal(chosen, np.where(masks, values, -np.inf).argmax(1))
    with pytest.raises(InputError, match="unaltered features"):
        agent.make_env()
    with pytest.raises(InputError, match="altered observations"):
        DQN(normalised, network="by_slot")


@pytest.mark.parametrize("change", [np.abs, lambda seen: np.subtract(seen, 0.5, out=seen)])
def test_observations_changed_by_hand_are_not_taken_for_slots(change):
    with pytest.raises(InputError, match="ObservationWrapper"):
        DQN(ByHand(change), seed=0).learn(20)
    with pytest.raises(InputError, match="no wrapper alters"):
        MaskedDQN("SlotPolicy", ByHand(change), seed=0).learn(20)


@pytest.mark.parametrize("form", [np.array, list])
def test_an_env_that_gives_no_mask_allows_everything(form):
    class Masked(gym.Wrapper):
        def step(self, action):
            return *self.env.step(action)[:4], {"action_mask": form([0, 1])}

    envs = gym.vector.SyncVectorEnv(
        [lambda: Masked(gym.make("CartPole-v1")), lambda: gym.make("CartPole-v1")]
    )
    masks = DQN(envs, seed=0).learn(8).replay.masks
    assert masks[1:5].tolist() == [[[False, True], [True, True]]] * 4


def test_the_masked_dqn_refuses_normalised_observations_but_not_rewards():
    with pytest.raises(InputError, match="norm_obs=False"):
        MaskedDQN("SlotPolicy", VecNormalize(SB3VecEnv(ENV, 2)))
    model = MaskedDQN("SlotPolicy", VecNormalize(SB3VecEnv(ENV, 2), norm_obs=False), seed=0).learn(200)
    observations = model.replay_buffer.observations[:100].reshape(-1, 20)
    expected = model.predict(observations, deterministic=True)[0]
    assert np.array_equal(export_agent(model).predict(observations)[0], expected)
    model.set_env(VecNormalize(SB3VecEnv(ENV, 2)))
    with pytest.raises(InputError, match="norm_obs=False"):
        model.learn(10)


@pytest.mark.parametrize("algorithm", [sb3.DQN, sb3.PPO])
@pytest.mark.parametrize(
    "make",
    [
        normalised,
        lambda: NormalizeObservation(gym.make("CartPole-v1")),
        lambda: VecNormalize(SB3VecEnv(ENV)),
        lambda: VecFrameStack(SB3VecEnv(ENV), 2),
        lambda: TransformAction(gym.make(ENV), lambda action: 4 - action, None),
        lambda: ByHand(lambda seen: seen - 0.5),
    ],
    ids=["normalised", "CartPole", "VecNormalize", "stacked", "actions", "by hand"],
)
def test_a_model_on_an_altered_env_is_not_exported(algorithm, make):
    short = {"n_steps": 8, "batch_size": 8, "n_epochs": 1} if algorithm is sb3.PPO else {"buffer_size": 99}
    model = algorithm("MlpPolicy", make(), policy_kwargs=RELU, seed=0, **short).learn(8)
    with pytest.raises(InputError, match="a wrapper alters"):
        export_agent(model)


def test_a_network_with_more_than_its_layers_is_not_exported():
    class Squared(FlattenExtractor):
        def forward(self, observations):
            return observations**2

    class Normed(DQNPolicy):
        def make_q_net(self):
            network = super().make_q_net()
            network.q_net.insert(1, torch.nn.LayerNorm(64))
            return network

    squared = {"features_extractor_class": Squared}
    with pytest.raises(InputError, match="features extractor"):
        export_agent(sb3.PPO("MlpPolicy", SB3VecEnv(ENV), policy_kwargs=RELU | squared))
    with pytest.raises(InputError, match="features_extractor_class"):
        MaskedDQN("SlotPolicy", SB3VecEnv(ENV), policy_kwargs=squared)
    with pytest.raises(InputError, match="Normed is more than"):
        export_agent(sb3.DQN(Normed, SB3VecEnv(ENV)))


@pytest.mark.parametrize(
    ("trained_on", "env"),
    [
        ("KtCluster-v0", lambda: gym.make(ENV)),
        ("KtCluster-v0", LouvainClusterEnv),
        ("KtCluster-v0", lambda: gym.make("AntiKtCluster-v0")),
        ("KtCluster-v0", lambda: gym.make("KtCluster-v0", n_slots=3)),
        ("LouvainModularity-v0", lambda: gym.make(ENV)),
    ],
)
def test_another_envs_network_does_not_play(trained_on, env):
    with pytest.raises(InputError, match="this agent"):
        play(env(), Agent.load(trained_on).network)


def test_a_slot_network_plays_its_own_env_with_any_slot_count():
    tally = play(LouvainClusterEnv(n_slots=9), Agent.load(ENV).network)
    assert tally.agreed.sum() > 0.95 * tally.decisions.sum() > 0
    with pytest.raises(InputError, match=r"agent's \.network"):
        play(LouvainClusterEnv(), Agent.load(ENV))
