"""Deep Q-learning on a vector env, with Stable-Baselines3's `learn / predict / save / load` surface."""

import copy
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike

from clustergym.agents.agent import Agent, load_checkpoint
from clustergym.agents.dqn.replay import PrioritisedReplay, Replay
from clustergym.agents.progress import Monitor
from clustergym.agents.q_networks import NEVER, build_network
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike
from clustergym.core.torch_state import flatten_state, restore_state
from clustergym.envs.base import SlotEnv
from clustergym.envs.interface import Interface, has_attribute, shows_own
from clustergym.envs.vector import SlotVectorEnv


@dataclass(frozen=True)
class DQNConfig:
    """The DQN's settings. The defaults suit a general task; `train` has tuned ones for each clustergym env.

    Attributes:
        network: "by_slot", "flat", "by_feature" or "gated"; "auto" is "by_slot" where there are slots.
        n_gated: for "gated", how many features differ between slots. They come first.
        hidden: the width of each hidden layer.
        dropout: its rate between hidden layers.
        dueling: whether the state's value has a head of its own.
        double: whether the online network chooses the action that the target network values.
        masked: whether to keep to the env's masks. The slot and gated networks always do.
        gamma: the discount.
        n_steps: how many rewards a target adds up before it uses a value.
        loss: "huber" or "mse".
        learning_rate: Adam's, at the start.
        final_learning_rate: reached linearly by the end of `learn`.
        max_grad_norm: where gradients are clipped, or None.
        n_envs: how many to step, given an id, a function that makes an env, or an unwrapped clustergym env.
        batch_size: transitions in an update.
        updates_per_step: updates for each transition.
        target_update_interval: updates between copies to the target network.
        buffer_size: transitions that the replay holds.
        learning_starts: transitions before the first update.
        prioritised: whether transitions of larger error are replayed more often.
        priority_alpha: the power of the error in a priority.
        priority_beta: the share of that bias which is weighed away at the start; it rises to 1.
        exploration_fraction: the share of the run over which epsilon falls from 1.
        final_epsilon: the share of random actions after that.

    Example:
        >>> DQN("CartPole-v1", DQNConfig(gamma=0.9, prioritised=True)).config.gamma
        0.9
    """

    network: str = "auto"
    hidden: tuple[int, ...] = (128, 128)
    dropout: float = 0.0
    dueling: bool = True
    double: bool = True
    masked: bool = True
    gamma: float = 0.99
    n_steps: int = 3
    loss: str = "huber"
    learning_rate: float = 1e-3
    final_learning_rate: float = 1e-5
    max_grad_norm: float | None = 10.0
    n_envs: int = 8
    batch_size: int = 128
    updates_per_step: float = 0.25
    target_update_interval: int = 100
    buffer_size: int = 100_000
    learning_starts: int = 1000
    prioritised: bool = False
    priority_alpha: float = 0.6
    priority_beta: float = 0.4
    exploration_fraction: float = 0.2
    final_epsilon: float = 0.03
    n_gated: int = 2

    def __post_init__(self) -> None:
        for name in ("n_steps", "n_envs", "batch_size", "target_update_interval", "buffer_size"):
            whole_number(name, getattr(self, name), 1)
        if not 0 <= self.gamma <= 1:
            raise InputError(f"gamma must be from 0 to 1, not {self.gamma!r}")
        if self.loss not in _LOSSES:
            raise InputError(f"loss must be one of {sorted(_LOSSES)}, not {self.loss!r}")


_LOSSES: dict[str, Any] = {"huber": torch.nn.functional.huber_loss, "mse": torch.nn.functional.mse_loss}


def _vectorised(env: Any, n_envs: int) -> gym.vector.VectorEnv:
    if isinstance(env, str):
        return gym.make_vec(env, n_envs)
    if isinstance(env, SlotEnv) and env.steps_in_kernel():
        vector = SlotVectorEnv(env.sibling, n_envs)
        vector.spec = env.spec
        return vector
    if isinstance(env, gym.Env):
        return gym.vector.SyncVectorEnv([lambda: env])
    if callable(env):
        return gym.vector.SyncVectorEnv([env] * n_envs)
    if env.metadata.get("autoreset_mode") != AutoresetMode.NEXT_STEP:
        raise InputError("the DQN needs a Gymnasium env, or a vector env that resets on the next step")
    return env


class DQN:
    """Deep Q-learning, on any env with a flat Box of observations and Discrete actions.

    Args:
        env: an id, an env, a function that makes one, or a vector env that resets on the next step.
        config: the settings; by default `DQNConfig()`.
        seed: fixes the weights, the episodes and the exploration.
        device: torch's name for one; "auto" takes a GPU where there is one.
        tensorboard_log: a folder for TensorBoard's logs.
        **settings: fields of `DQNConfig`, which override `config`.

    Example:
        >>> model = DQN("CartPole-v1", seed=0, prioritised=True).learn(400)
        >>> action, _ = model.predict([0.0, 0.0, 0.1, 0.0])
        >>> model.save("cartpole.safetensors")
        >>> DQN.load("cartpole.safetensors", "CartPole-v1").learn(80, reset_num_timesteps=False).num_timesteps
        480
    """

    def __init__(
        self,
        env: Any,
        config: DQNConfig | None = None,
        *,
        seed: int | None = None,
        device: str = "auto",
        tensorboard_log: PathLike | None = None,
        **settings: Any,
    ) -> None:
        self.config = config = replace(config or DQNConfig(), **settings)
        self.env = None if isinstance(env, Interface) else _vectorised(env, config.n_envs)
        self.interface = interface = env if self.env is None else Interface.of(self.env)
        self.seed, self.rng, self.tensorboard_log = seed, np.random.default_rng(seed), tensorboard_log
        self.device = torch.device(
            ("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device
        )
        torch.manual_seed(int(self.rng.integers(2**63)))
        self.q_net = build_network(
            config.network, interface, config.hidden, config.dueling, config.dropout, config.n_gated
        )
        self.q_net.to(self.device).eval()
        self.masked = config.masked or self.q_net.kind in ("by_slot", "gated")
        self.target_net = copy.deepcopy(self.q_net)
        self.optimiser = torch.optim.Adam(self.q_net.parameters(), config.learning_rate, fused=True)
        n_envs = config.n_envs if self.env is None else self.env.num_envs
        sizes = config.buffer_size, n_envs, interface.n_inputs, interface.n_actions
        skew = {"alpha": config.priority_alpha, "beta": config.priority_beta}
        self.replay = PrioritisedReplay(*sizes, **skew) if config.prioritised else Replay(*sizes)
        self.num_timesteps = self.n_updates = 0

    def learn(
        self,
        total_timesteps: int,
        callback: Callable[[], bool] | None = None,
        progress_bar: bool = False,
        reset_num_timesteps: bool = True,
    ) -> "DQN":
        """Train, in new episodes.

        Args:
            total_timesteps: how many more transitions to take.
            callback: called after each step of the envs; training ends when it returns False.
            progress_bar: whether to show one on stderr.
            reset_num_timesteps: if False, exploration and the learning rate go on from where they were.

        Returns:
            This model.
        """
        if self.env is None:
            raise InputError("this DQN was loaded without an env; pass env= to DQN.load")
        config, env = self.config, self.env
        self.num_timesteps = 0 if reset_num_timesteps else self.num_timesteps
        end, updates_owed, loss = self.num_timesteps + total_timesteps, 0.0, float("nan")
        self._env_has_masks = has_attribute(env, "action_masks")
        observations, infos = env.reset(seed=int(self.rng.integers(2**31)))
        masks = self._masks(env, observations, infos)
        self.replay.start(observations, masks)
        with Monitor(self.num_timesteps, end, progress_bar, self.tensorboard_log) as monitor:
            while self.num_timesteps < end:
                progress = self.num_timesteps / end
                explored = min(progress / max(config.exploration_fraction, 1e-9), 1)
                epsilon = 1 + explored * (config.final_epsilon - 1)
                actions = self._act(observations, masks, epsilon)
                observations, rewards, terminated, truncated, infos = env.step(actions)
                masks = self._masks(env, observations, infos)
                self.replay.add(actions, rewards, terminated, truncated, observations, masks)
                self.num_timesteps += env.num_envs
                if self.replay.n_rows * env.num_envs >= min(config.learning_starts, config.buffer_size):
                    updates_owed += config.updates_per_step * env.num_envs
                while updates_owed >= 1:
                    loss, updates_owed = self._update(progress), updates_owed - 1
                monitor.step(self.num_timesteps, rewards, terminated | truncated, loss=loss, epsilon=epsilon)
                if callback is not None and not callback():
                    break
        return self

    def _masks(self, env: Any, observations: np.ndarray, infos: dict[str, Any]) -> np.ndarray:
        """What both the env's `action_masks()` and Gymnasium's `info["action_mask"]` allow."""
        slots_in_doubt = self.interface.features and not isinstance(env, SlotVectorEnv)
        if slots_in_doubt and not shows_own(env, self.interface, observations):
            raise InputError(
                "a wrapper or subclass changes this env's observations, which the DQN took for slots: "
                "make the change in a gym.ObservationWrapper"
            )
        masks, inner = np.ones((len(observations), self.interface.n_actions), bool), env.unwrapped
        if self.masked and self._env_has_masks:
            masks[:] = inner.action_masks() if hasattr(inner, "action_masks") else inner.call("action_masks")
        if self.masked and "action_mask" in infos:
            given = infos.get("_action_mask", np.ones(len(masks), bool))  # false for an env that gave none
            masks[given] &= np.array(list(infos["action_mask"][given]), bool).reshape(-1, masks.shape[1])
        return masks

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    @torch.no_grad()
    def _act(self, observations: np.ndarray, masks: np.ndarray, epsilon: float) -> np.ndarray:
        actions = (masks * (1 + self.rng.random(masks.shape))).argmax(axis=1)
        greedy = self.rng.random(len(masks)) >= epsilon
        if greedy.any():
            values = self.q_net(self._tensor(observations[greedy].astype(np.float32))).cpu().numpy()
            actions[greedy] = np.where(masks[greedy], values, NEVER).argmax(axis=1)
        return actions

    def _update(self, progress: float) -> float:
        config = self.config
        drawn, weights = self.replay.draw(self.rng, config.batch_size, progress)
        batch = self.replay.batch(drawn, weights, config.n_steps, config.gamma)
        observations, actions, targets, discounts, later, later_masks, importance = map(self._tensor, batch)
        if config.gamma:
            with torch.no_grad():
                later_values = self.target_net(later)
                choosing = self.q_net(later) if config.double else later_values
                best = choosing.masked_fill(~later_masks, NEVER).argmax(1, keepdim=True)
                targets = targets + discounts * later_values.gather(1, best)[:, 0]
        values = self.q_net.train()(observations).gather(1, actions[:, None])[:, 0]
        self.q_net.eval()
        loss = (importance * _LOSSES[config.loss](values, targets, reduction="none")).mean()
        self.optimiser.zero_grad()
        loss.backward()
        if config.max_grad_norm:
            torch.nn.utils.clip_grad_norm_(self.q_net.parameters(), config.max_grad_norm)
        rate = config.learning_rate + progress * (config.final_learning_rate - config.learning_rate)
        self.optimiser.param_groups[0]["lr"] = rate
        self.optimiser.step()
        self.replay.learn_from(drawn, (values - targets).numpy(force=True))
        self.n_updates += 1
        if self.n_updates % config.target_update_interval == 0:
            self.target_net.load_state_dict(self.q_net.state_dict())
        return loss.item()

    def predict(
        self,
        observation: ArrayLike,
        state: None = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: ArrayLike | None = None,
    ) -> tuple[np.ndarray, None]:
        """Choose actions.

        Args:
            observation: one observation, or a row for each of many.
            state: ignored; SB3's helpers pass it.
            episode_start: likewise.
            deterministic: if False, a share `final_epsilon` of the actions is random.
            action_masks: true for the actions allowed; by default the real slots, or else all.

        Returns:
            The action, or one for each row; and None, where SB3 returns a state.
        """
        batch = np.atleast_2d(observation)
        masks = np.ones((len(batch), self.interface.n_actions), bool)
        if action_masks is not None:
            masks = np.atleast_2d(action_masks).astype(bool)
        elif self.masked and self.interface.features:
            masks = batch[:, :: len(self.interface.features)] >= 0
        actions = self._act(batch, masks, 0.0 if deterministic else self.config.final_epsilon)
        return actions if np.ndim(observation) == 2 else actions[0], None

    def export(self) -> Agent:
        """The greedy policy, to run compiled."""
        origin = {
            "algorithm": "dqn",
            "settings": asdict(self.config),
            "seed": self.seed,
            "steps": self.num_timesteps,
        }
        return Agent(self.interface, self.q_net.kind, self.masked, self.q_net.layers(), origin)

    def state_dict(self) -> dict[str, Any]:
        parts = {
            name: getattr(self, name).state_dict() for name in ("q_net", "target_net", "optimiser", "replay")
        }
        return parts | {"counts": (self.num_timesteps, self.n_updates), "rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for name in ("q_net", "target_net", "optimiser"):
            getattr(self, name).load_state_dict(state[name])
        if state["replay"]["shape"] != self.replay.shape:
            raise InputError(
                f"the saved replay is of {state['replay']['shape'][1]} envs, not {self.replay.shape[1]}"
            )
        self.replay.load_state_dict(state["replay"])
        (self.num_timesteps, self.n_updates), self.rng.bit_generator.state = state["counts"], state["rng"]

    def save(self, path: PathLike) -> None:
        """Write everything that training needs to go on, replay included. `Agent.load` reads it too."""
        self.export().save(path, flatten_state({"learner": self.state_dict()}))

    @classmethod
    def load(cls, path: PathLike, env: Any = None, device: str = "auto") -> "DQN":
        """Read what `save` wrote.

        Args:
            path: the file.
            env: the env to train on further, in any form that `DQN` takes. `predict` needs none.
            device: as for `DQN`.

        Returns:
            The model, with its optimiser and replay.
        """
        agent, (tree, arrays) = load_checkpoint(path)
        if agent.origin.get("algorithm") != "dqn" or tree is None:
            raise InputError(f"{path} holds no training state of this DQN; Agent.load can still run it")
        state = restore_state(tree, arrays)["learner"]
        settings = agent.origin["settings"] | {"n_envs": state["replay"]["shape"][1]}
        model = cls(
            agent.interface if env is None else env, seed=agent.origin["seed"], device=device, **settings
        )
        if model.env is not None:
            agent.check_fits(model.env)
        model.load_state_dict(state)
        return model
