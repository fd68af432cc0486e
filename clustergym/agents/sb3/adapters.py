"""Stable-Baselines3 on clustergym: a vector env adapter, a masked DQN, and saving without pickle."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn
from stable_baselines3.dqn.policies import DQNPolicy, QNetwork

from clustergym.agents.agent import Agent
from clustergym.agents.q_networks import SlotNetwork, export_layers
from clustergym.core.errors import InputError
from clustergym.envs.interface import Interface, is_altered, shows_own

_NEEDS_SLOTS = (
    "MaskedDQN reads its masks from slots, so it needs a clustergym env whose observations and actions no "
    "wrapper alters. The features are already scaled; to scale rewards, use VecNormalize(norm_obs=False)"
)


class SB3VecEnv(VecEnv):
    """An SB3 `VecEnv` whose clustergym envs all step in one compiled call.

    Args:
        env_id: a clustergym env's id.
        n_envs: how many envs.
        **options: the env's arguments, `n_jobs` and `max_episode_steps`.

    Example:
        >>> SB3VecEnv("LouvainCluster-v0", 16, n_slots=8).reset().shape
        (16, 32)
    """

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
        observations, rewards, terminated, truncated, final = self.native.step(self._actions)
        ended = terminated | truncated
        self._returns += rewards
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for index in ended.nonzero()[0]:
            last = final["final_info"]
            infos[index] = {
                name: last[name][index] for name in last if name[0] != "_" and last[f"_{name}"][index]
            }
            infos[index]["TimeLimit.truncated"] = not terminated[index]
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
        if self.features_extractor_class is not FlattenExtractor:
            raise InputError("SlotPolicy reads its masks from slots, and takes no features_extractor_class")
        network = super().make_q_net()
        interface = Interface(None, self.features, network.features_dim, int(network.action_space.n))
        network.q_net = torch.nn.Sequential(SlotNetwork(interface, self.net_arch, dueling=False))
        return network.to(self.device)


class MaskedDQN(DQN):
    """SB3's DQN with the slot network, which never picks a dummy.

    It takes the arguments of `stable_baselines3.DQN`, with "SlotPolicy" as the policy, and a clustergym env
    whose observations and actions no wrapper alters. `policy_kwargs={"net_arch": [32, 32]}` sets the layers.

    Example:
        >>> model = MaskedDQN("SlotPolicy", SB3VecEnv("LouvainCluster-v0", 16), gamma=0.0).learn(320)
    """

    policy_aliases = {"SlotPolicy": SlotPolicy}  # noqa: RUF012

    def _setup_model(self) -> None:
        if self.env is not None:
            self.policy_kwargs = self.policy_kwargs | {"features": Interface.of(self.env).features}
        if not self.policy_kwargs["features"]:
            raise InputError(_NEEDS_SLOTS)
        super()._setup_model()

    def _setup_learn(self, *args: Any, **kwargs: Any) -> Any:
        earlier, result = self._last_obs, super()._setup_learn(*args, **kwargs)
        interface, latest = Interface.of(self.env), np.asarray(self._last_obs)
        was_reset = self._last_obs is not earlier
        if not interface.features or (was_reset and not shows_own(self.env, interface, latest)):
            raise InputError(_NEEDS_SLOTS)
        return result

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


def _sees_altered(model: Any, interface: Interface) -> bool:
    """By the kinds of its wrappers, or else by the observations that it has kept."""
    env, buffer = (
        model.get_env(),
        getattr(model, "replay_buffer", None) or getattr(model, "rollout_buffer", None),
    )
    if not interface.features:
        return is_altered(env) or env.has_attr("step_kernel")
    kept = [] if buffer is None else [buffer.observations[: min(buffer.size(), 1000)]]
    return not all(interface.could_show(each) for each in [*kept, model._last_obs] if each is not None)


@torch.no_grad()
def _scores_alike(policy: Any, agent: Agent) -> bool:
    """Whether a flat agent's layers give the policy's own Q-values or logits, up to a constant."""
    inputs = np.random.default_rng(0).uniform(-2, 2, (256, agent.interface.n_inputs)).astype(np.float32)
    mine, tensor = inputs, torch.as_tensor(inputs, device=policy.device)
    for index, (weight, bias) in enumerate(agent.layers):
        mine = (np.maximum(mine, 0) if index else mine) @ weight.T + bias
    policy.set_training_mode(False)
    is_dqn = isinstance(policy, DQNPolicy)
    theirs = policy.q_net(tensor) if is_dqn else policy.get_distribution(tensor).distribution.logits
    return bool(np.ptp(theirs.numpy(force=True) - mine, axis=1).max() <= 1e-5 * (1 + np.abs(mine).max()))


def export_agent(model: Any) -> Agent:
    """Take the greedy policy out of an SB3 model, to save without pickle or to run compiled.

    Args:
        model: a DQN, MaskedDQN, PPO or MaskablePPO of linear layers and ReLUs, with its env.

    Returns:
        An agent that chooses as the model does. A model for which it would not raises `InputError`.

    Example:
        >>> export_agent(MaskedDQN("SlotPolicy", SB3VecEnv("LouvainCluster-v0"))).save("masked.safetensors")
    """
    policy = model.policy
    if policy.activation_fn is not torch.nn.ReLU:
        raise InputError(
            "only ReLU networks run compiled: pass policy_kwargs={'activation_fn': torch.nn.ReLU}"
        )
    if policy.features_extractor_class is not FlattenExtractor:
        raise InputError("a features extractor does not run compiled: shape the network with net_arch")
    if model.get_env() is None:
        raise InputError("the model needs its env: pass env= when loading it")
    interface = Interface.of(model.get_env())
    if _sees_altered(model, interface):
        raise InputError(
            "a wrapper alters this model's observations or actions, so the exported agent would play "
            "differently: train without it. VecNormalize(norm_obs=False) is fine"
        )
    is_dqn, by_slot = isinstance(model, DQN), isinstance(policy, SlotPolicy)
    layers = export_layers([policy.q_net] if is_dqn else [policy.mlp_extractor.policy_net, policy.action_net])
    masked = by_slot or hasattr(getattr(policy, "action_dist", None), "apply_masking")
    origin = {"algorithm": type(model).__name__, "seed": model.seed, "steps": model.num_timesteps}
    agent = Agent(interface, "by_slot" if by_slot else "flat", masked, layers, origin)
    if not (by_slot or _scores_alike(policy, agent)):
        raise InputError(
            f"{type(policy).__name__} is more than linear layers and ReLUs, which alone run compiled"
        )
    return agent
