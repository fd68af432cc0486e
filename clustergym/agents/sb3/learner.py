"""SB3's algorithms behind the interface that `agents.training` drives."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import ConvertCallback

from clustergym.agents.agent import Agent
from clustergym.agents.sb3.adapters import MaskedDQN, SB3VecEnv, export_agent

_MODELS: dict[str, tuple[Any, str]] = {
    "sb3-dqn": (DQN, "MlpPolicy"),
    "masked-dqn": (MaskedDQN, "SlotPolicy"),
    "maskable-ppo": (MaskablePPO, "MlpPolicy"),
}


class SB3Learner:
    def __init__(
        self,
        algorithm: str,
        env_id: str,
        env_options: dict[str, Any],
        seed: int,
        n_envs: int = 16,
        **settings: Any,
    ) -> None:
        model, policy = _MODELS[algorithm]
        shape = {"activation_fn": torch.nn.ReLU, "net_arch": list(settings.pop("hidden", (64, 64)))}
        env = SB3VecEnv(env_id, n_envs, **env_options)
        self.model = model(policy, env, seed=seed, policy_kwargs=shape, **settings)

    @property
    def num_timesteps(self) -> int:
        return self.model.num_timesteps

    def learn(self, total_timesteps: int, callback: Callable[[], bool], *, reset_num_timesteps: bool) -> None:
        each_step = ConvertCallback(lambda *_: callback())
        self.model.learn(total_timesteps, each_step, reset_num_timesteps=reset_num_timesteps)

    def export(self) -> Agent:
        return export_agent(self.model)

    def state_dict(self) -> dict[str, Any]:
        state = {"parameters": self.model.get_parameters(), "num_timesteps": self.num_timesteps}
        if replay := getattr(self.model, "replay_buffer", None):
            rows = {name: value for name, value in vars(replay).items() if isinstance(value, np.ndarray)}
            rows = {name: value[: replay.size()] for name, value in rows.items()}
            state["replay"] = {"rows": rows, "pos": replay.pos, "full": replay.full}
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.model.set_parameters(state["parameters"])
        self.model.num_timesteps = state["num_timesteps"]
        if saved := state.get("replay"):
            replay = self.model.replay_buffer
            replay.pos, replay.full = saved["pos"], saved["full"]
            for name, rows in saved["rows"].items():
                getattr(replay, name)[: len(rows)] = rows
