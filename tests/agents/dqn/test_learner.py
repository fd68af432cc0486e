import gymnasium as gym
import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from clustergym.agents.agent import Agent, Interface
from clustergym.agents.dqn.learner import DQN
from clustergym.agents.q_networks import build_network


class Corridor(gym.Env):
    """Action 0 ends with 0.1, action 1 walks on to a reward of 1, and action 2 is masked."""

    observation_space, action_space = gym.spaces.Box(0, 1, (5,)), gym.spaces.Discrete(3)

    def seen(self):
        return np.eye(5, dtype=np.float32)[self.position], {"action_mask": np.array([1, 1, 0], np.int8)}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.position = int(self.np_random.integers(4))
        return self.seen()

    def step(self, action):
        assert action != 2
        self.position += action
        observation, info = self.seen()
        return (
            observation,
            float(self.position == 4) if action else 0.1,
            not action or self.position == 4,
            False,
            info,
        )


@pytest.mark.parametrize(
    "options", [{"double": False, "dueling": False, "n_steps": 1}, {"prioritised": True, "n_steps": 2}]
)
def test_learns_the_exact_values_of_a_small_task(options):
    envs = gym.vector.SyncVectorEnv([Corridor] * 8)
    settings = {
        "gamma": 0.8,
        "hidden": (32,),
        "learning_rate": 1e-2,
        "target_update_interval": 20,
        "final_epsilon": 0,
    }
    model = DQN(
        envs, seed=0, learning_starts=64, buffer_size=800, updates_per_step=1 / 8, **settings, **options
    )
    values = model.learn(5000).q_net(torch.eye(5)[:4]).detach().numpy()
    assert values[:, 1] == pytest.approx(0.8 ** np.array([3, 2, 1, 0]), abs=0.03)


def observations_of(env_id, **options):
    envs = gym.make_vec(env_id, 16, **options)
    envs.reset(seed=0)
    return envs, np.concatenate([envs.step(envs.expert_action())[0] for _ in range(120)])


@pytest.mark.parametrize("network", ["flat", "by_feature", "by_slot", "gated"])
@pytest.mark.parametrize("masked", [True, False])
def test_the_compiled_network_chooses_as_torch_does(network, masked):
    envs, observations = observations_of("LouvainCluster-v0")
    model = DQN(envs, seed=1, network=network, masked=masked, hidden=(13, 32, 7), dropout=0.3)
    for parameter in model.q_net.parameters():
        torch.nn.init.normal_(parameter, std=parameter.ndim - 0.95)
    expected = model.predict(observations)[0]
    assert len(set(expected)) > 1
    assert model.export().predict(observations)[0].tolist() == expected.tolist()


def test_slot_order_and_count_do_not_matter():
    envs, observations = observations_of("LouvainCluster-v0")
    network, slots = (
        build_network("auto", Interface.of(envs), (16,), True),
        torch.tensor(observations).view(-1, 5, 4),
    )
    order, values = [3, 0, 4, 1, 2], network(slots.flatten(1))
    assert torch.allclose(network(slots[:, order].flatten(1)), values[:, order], atol=1e-6)
    assert torch.allclose(
        network(torch.cat([slots, -torch.ones_like(slots)], 1).flatten(1))[:, :5], values, atol=1e-6
    )


def test_saving_keeps_the_replay_and_the_policy(tmp_path):
    model = DQN("CartPole-v1", seed=0, prioritised=True, learning_starts=100, tensorboard_log=tmp_path).learn(
        400
    )
    model.save(tmp_path / "dqn")
    loaded, observations = (
        DQN.load(tmp_path / "dqn", "CartPole-v1"),
        model.replay.observations[:40].reshape(-1, 4),
    )
    expected = model.predict(observations)[0].tolist()
    for each in (loaded, DQN.load(tmp_path / "dqn"), Agent.load(tmp_path / "dqn")):
        assert each.predict(observations)[0].tolist() == expected
    for each in (model, loaded):
        each.learn(200, reset_num_timesteps=False)
    assert loaded.num_timesteps == 600
    assert torch.equal(loaded.q_net.head.weight, model.q_net.head.weight)
    assert {"train/loss", "train/episode_return"} <= set(
        EventAccumulator(str(tmp_path)).Reload().Tags()["scalars"]
    )


@pytest.mark.parametrize(
    ("env", "settings", "message"),
    [
        ("Pendulum-v1", {}, "must be Discrete"),
        ("FrozenLake-v1", {}, "flat Box"),
        ("CartPole-v1", {"network": "by_slot"}, "takes a network among"),
        ("CartPole-v1", {"gamma": 2}, "gamma"),
    ],
)
def test_what_cannot_work_is_refused(env, settings, message):
    with pytest.raises(ValueError, match=message):
        DQN(env, **settings)
