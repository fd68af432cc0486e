"""Stable-Baselines3 on clustergym: a vector env adapter, a masked DQN, and saving without pickle."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

from clustergym.agents.agent import Agent, Interface
from clustergym.agents.networks import SlotNetwork, export_layers
from clustergym.core.errors import InputError


class SB3VecEnv(VecEnv):
    """`n_envs` of a clustergym env, stepped in one compiled call. `options` go to the env."""

    def __init__(self, env_id: str, n_envs: int = 1, **options: Any) -> None:
        self.native: Any = gym.make_vec(env_id, n_envs, autoreset_mode="SameStep", **options)
        super().__init__(n_envs, self.native.single_observation_space, self.native.single_action_space)
        self._returns, self._lengths = np.zeros(n_envs), np.zeros(n_envs, int)

    def reset(self) -> np.ndarray:
        observations, _ = self.native.reset(seed=self._seeds, options=self._options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, ended, _, final = self.native.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in ended.nonzero()[0]:
            infos[index] = {name: each[index] for name, each in final["final_info"].items() if name[0] != "_"}
            infos[index]["terminal_observation"] = final["final_obs"][index]
            infos[index]["episode"] = {"r": self._returns[index], "l": self._lengths[index]}
            self._returns[index] = self._lengths[index] = 0
        return observations, rewards.astype(np.float32), ended, infos

    def close(self) -> None:
        self.native.close()

    def _chosen(self, indices: VecEnvIndices) -> list[Any]:
        envs = self.native.envs
        return [envs[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [
            getattr(self.native if attr_name == "spec" else env, attr_name) for env in self._chosen(indices)
        ]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for env in self._chosen(indices):
            setattr(env, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks" and indices is None:
            return list(self.native.action_masks())
        return [getattr(env, method_name)(*args, **kwargs) for env in self._chosen(indices)]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return list(self.native.render())


class SlotPolicy(DQNPolicy):
    """Q-values from the slot network. A dummy's is so low that no greedy choice or target takes it."""

    def __init__(
        self, *args: Any, features: tuple[str, ...], net_arch: Any = (32, 32), **kwargs: Any
    ) -> None:
        self.features = tuple(features)
        kwargs["net_arch"] = list(net_arch)
        super().__init__(*args, **kwargs)

    def make_q_net(self) -> QNetwork:
        network = super().make_q_net()
        interface = Interface(None, self.features, network.features_dim, int(network.action_space.n))
        network.q_net = torch.nn.Sequential(SlotNetwork(interface, self.net_arch, dueling=False))
        return network.to(self.device)


class MaskedDQN(DQN):
    """SB3's DQN that never picks a dummy slot: `MaskedDQN("SlotPolicy", env)`."""

    policy_aliases = {"SlotPolicy": SlotPolicy}  # noqa: RUF012

    def _setup_model(self) -> None:
        if self.env is not None:
            self.policy_kwargs = self.policy_kwargs | {"features": Interface.of(self.env).features}
        if not self.policy_kwargs["features"]:
            raise InputError("MaskedDQN reads its masks from slots, so it needs a clustergym env")
        super()._setup_model()

    def _random_real_slots(self, observations: Any) -> np.ndarray:
        real = np.asarray(observations)[..., :: len(self.policy_kwargs["features"])] >= 0
        return np.asarray((real * (1 + self.action_space.np_random.random(real.shape))).argmax(axis=-1))

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        actions, state = super().predict(observation, state, episode_start, deterministic=True)
        if not deterministic:
            explores = self.action_space.np_random.random(actions.shape) < self.exploration_rate
            actions = np.where(explores, self._random_real_slots(observation), actions)
        return actions, state

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        if self.num_timesteps >= learning_starts:
            return super()._sample_action(learning_starts, action_noise, n_envs)
        actions = self._random_real_slots(self._last_obs)
        return actions, actions


def export_agent(model: Any) -> Agent:
    """The greedy policy of an SB3 DQN, MaskedDQN, PPO or MaskablePPO, to save or run compiled."""
    policy = model.policy
    if policy.activation_fn is not torch.nn.ReLU:
        raise InputError(
            "only ReLU networks run compiled: pass policy_kwargs={'activation_fn': torch.nn.ReLU}"
        )
    if model.get_env() is None or model.get_vec_normalize_env() is not None:
        raise InputError("the model needs its env, and that env must not normalise observations")
    is_dqn, by_slot = isinstance(model, DQN), isinstance(policy, SlotPolicy)
    layers = export_layers([policy.q_net] if is_dqn else [policy.mlp_extractor.policy_net, policy.action_net])
    masked = by_slot or hasattr(getattr(policy, "action_dist", None), "apply_masking")
    origin = {"algorithm": type(model).__name__, "seed": model.seed, "steps": model.num_timesteps}
    return Agent(Interface.of(model.get_env()), "by_slot" if by_slot else "flat", masked, layers, origin)
