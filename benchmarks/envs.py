"""Steps per second under random actions, resets included, and what bad play earns.

python -m benchmarks.envs [PART ...]
"""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.common import median_times, real_graph, run_parts
from clustergym.envs import ENTRY_POINTS
from clustergym.graphs.generators import census_graph

#: A step or a reset of the other two is a whole pass over a graph; `threads` times those.
QUICK_ENVS = ["CartPole-v1", *(name for name in ENTRY_POINTS if "Search" not in name and "Scale" not in name)]


def stepper(env: Any, n_steps: int) -> Any:
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=n_steps).tolist()

    def run() -> None:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return run


def vector_stepper(env_id: str, n_steps: int, **options: Any) -> Any:
    envs = gym.make_vec(env_id, 1024, **options)
    envs.reset(seed=0)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(n_steps // 1024, 1024))
    return lambda: [len(envs.step(row)) for row in actions]


def _compare(steppers: dict[str, Any], n_steps: int) -> None:
    times = median_times(*steppers.values())
    for name, seconds in zip(steppers, times, strict=True):
        print(f"{name:40}{n_steps / seconds:12,.0f} steps/s  {times[0] / seconds:.2f}x")


def scalar() -> None:
    envs = {env_id: gym.make(env_id) for env_id in QUICK_ENVS}
    for size in (1000, 1_000_000):
        envs[f"LouvainCluster-v0, {size:,} nodes"] = gym.make(
            "LouvainCluster-v0", graph=census_graph(size, 3000)
        )
    _compare({name: stepper(env, 50_000) for name, env in envs.items()}, 50_000)


def vector() -> None:
    _compare({env_id: vector_stepper(env_id, 2**20) for env_id in QUICK_ENVS}, 2**20)


def threads() -> None:
    """1,024 envs on two threads against one. An env whose steps are slow takes fewer."""
    for env_id in ENTRY_POINTS:
        n_steps = 1024 * int(
            np.clip(5 / median_times(vector_stepper(env_id, 10 * 1024), rounds=1)[0], 10, 1024)
        )
        _compare(
            {f"{env_id}, n_jobs={n}": vector_stepper(env_id, n_steps, n_jobs=n) for n in (1, 2)}, n_steps
        )


def _counts(env: Any, seed: int, policy: Callable[[int], int]) -> tuple[int, int]:
    """The right and wrong moves of an episode, under a policy that is given the step's number."""
    env.reset(seed=seed)
    rewards, ended = [], False
    while not ended:
        _, reward, ended, _, _ = env.step(policy(len(rewards)))
        rewards.append(reward)
    right = rewards.count(env.rewards[0])
    return right, len(rewards) - right


def _bad_play(env: Any, seed: int, tries: int) -> dict[str, tuple[int, int]]:
    rng, expert = np.random.default_rng(seed), env.expert_action

    def anything() -> int:
        return int(rng.integers(env.action_masks().sum()))

    def mistake() -> int:
        return (expert() + 1) % int(env.action_masks().sum())

    played = {"expert": _counts(env, seed, lambda _: expert())}
    for share in (0.01, 0.2):
        played[f"{share:.0%} random"] = _counts(
            env, seed, lambda _, share=share: anything() if rng.random() < share else expert()
        )
    played["never stays"] = _counts(env, seed, lambda _: expert() or mistake())
    moments = rng.permutation(played["expert"][0])[:tries]
    spoiled = [
        _counts(env, seed, lambda step, at=at: mistake() if step == at else expert()) for at in moments
    ]
    played["longest with one mistake"] = max(spoiled, key=lambda counts: (counts[1], counts[0]))
    return played


def returns() -> None:
    """Whether any of these policies earns more than the expert, in each imitation env."""
    cases = {
        name: (gym.make(name), 20, 40) for name in ("LouvainCluster-v0", "LouvainPaper-v0", "KtCluster-v0")
    }
    cases["LouvainCluster-v0 on de2010"] = gym.make("LouvainCluster-v0", graph=real_graph("de2010")), 2, 8
    for name, (env, n_episodes, tries) in cases.items():
        episodes = [_bad_play(env, seed, tries) for seed in range(n_episodes)]
        counts = {policy: np.array([each[policy] for each in episodes]) for policy in episodes[0]}
        print(f"{name}, {n_episodes} episodes")
        for policy, played in counts.items():
            extra = played - counts["expert"]
            wins = ", ".join(f"{(extra @ pair > 0).sum()} at {pair}" for pair in (env.rewards, (1.0, -0.1)))
            price = (extra[:, 0] / extra[:, 1].clip(1)).max()
            print(
                f"  {policy:26}return {(played @ env.rewards).mean():12.3f}; beats the expert in {wins}; ",
                end="",
            )
            print(f"at most {price:.1f} right moves more for a wrong one")


if __name__ == "__main__":
    run_parts(scalar, vector, threads, returns)
