"""Steps per second against CartPole-v1, under random actions, resets included.  python -m benchmarks.envs"""

from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.common import median_times, run_parts
from clustergym.envs import ENTRY_POINTS
from clustergym.graphs.generators import census_graph


def stepper(env: Any, n_steps: int) -> Any:
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=n_steps).tolist()

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def vector_stepper(env_id: str, n_steps: int) -> Any:
    envs = gym.make_vec(env_id, 1024)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(n_steps // 1024, 1024))
    return lambda: [len(envs.step(row)) for row in actions]


def _compare(steppers: dict[str, Any], n_steps: int) -> None:
    times = median_times(*steppers.values())
    for name, seconds in zip(steppers, times, strict=True):
        print(f"{name:40}{n_steps / seconds:12,.0f} steps/s  {times[0] / seconds:.2f}x")


def scalar() -> None:
    envs = {env_id: gym.make(env_id) for env_id in ("CartPole-v1", *ENTRY_POINTS)}
    for size in (1000, 1_000_000):
        envs[f"LouvainCluster-v0, {size:,} nodes"] = gym.make(
            "LouvainCluster-v0", graph=census_graph(size, 3000)
        )
    _compare({name: stepper(env, 50_000) for name, env in envs.items()}, 50_000)


def vector() -> None:
    _compare({env_id: vector_stepper(env_id, 2**20) for env_id in ("CartPole-v1", *ENTRY_POINTS)}, 2**20)


if __name__ == "__main__":
    run_parts(scalar, vector)
