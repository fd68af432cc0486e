import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO

from clustergym.agents.sb3.adapters import MaskedDQN, SB3VecEnv, export_agent
from clustergym.envs.rollout import play

RELU = {"activation_fn": torch.nn.ReLU}


def test_the_masked_dqn_never_takes_or_values_a_dummy():
    env = SB3VecEnv("LouvainCluster-v0", 8, n_slots=8)
    model = MaskedDQN("SlotPolicy", env, learning_starts=200, exploration_fraction=1, seed=0).learn(1600)
    rows = model.replay_buffer.size()
    real = model.replay_buffer.observations[:rows, :, ::4] >= 0
    assert np.take_along_axis(real, model.replay_buffer.actions[:rows], axis=2).all()
    values = model.q_net_target(torch.tensor(model.replay_buffer.observations[0]))
    assert values[~real[0]].max() < values[real[0]].min() - 1e6


@pytest.mark.parametrize(
    ("algorithm", "policy", "options"),
    [
        (DQN, "MlpPolicy", {}),
        (MaskedDQN, "SlotPolicy", {}),
        (MaskablePPO, "MlpPolicy", {"policy_kwargs": RELU}),
    ],
)
def test_an_exported_model_plays_the_same_episode_compiled(algorithm, policy, options):
    env = gym.make("LouvainCluster-v0")
    model = algorithm(policy, env, seed=2, **options)
    observation, rewards, terminated = env.reset(seed=0)[0], [], False
    while not terminated:
        masks = {"action_masks": env.action_masks()} if algorithm is MaskablePPO else {}
        observation, reward, terminated, _, info = env.step(
            model.predict(observation, deterministic=True, **masks)[0]
        )
        rewards.append(reward)
    tally = play(env, export_agent(model).network, seed=0)
    assert (tally.decisions.sum(), tally.reward) == pytest.approx((len(rewards), sum(rewards)))
    assert env.outcome() == info


def test_a_tanh_network_is_not_exported_as_a_relu_one():
    with pytest.raises(ValueError, match="only ReLU"):
        export_agent(PPO("MlpPolicy", gym.make("LouvainCluster-v0")))
