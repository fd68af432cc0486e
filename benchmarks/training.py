"""How well and how soon agents learn, on one thread.  python -m benchmarks.training [PART ...]"""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.callbacks import ConvertCallback

import clustergym
from benchmarks import peers
from benchmarks.common import median_times, real_graph, run_parts, state_sized
from clustergym.agents.agent import Agent
from clustergym.agents.dqn.learner import DQN
from clustergym.agents.families.registry import task_for
from clustergym.agents.sb3.adapters import export_agent
from clustergym.envs.rollout import play
from clustergym.graphs import louvain

ENV = "LouvainCluster-v0"
UNSEEN = ("de2010", "PGPgiantcompo", "power", "jazz")
#: SB3's DQN is timed with each of these, and its quickest counts.
SB3_SETTINGS = [
    {"learning_rate": rate, "batch_size": batch, "train_freq": every}
    for rate in (3e-3, 1e-2, 3e-2)
    for batch, every in ((64, 4), (128, 8), (256, 16), (256, 32))
]


def _ratio(agent: Agent, name: str) -> float:
    """The episode's last modularity, unsplit, over Louvain's."""
    env = agent.make_env()
    play(env, agent.network, 0, graph=real_graph(name))
    return (env.outcome()["modularity"] - env.outcome()["split_gain"]) / louvain(real_graph(name)).modularity


def stock() -> None:
    for seed in range(3):
        agent = export_agent(sb3.DQN("MlpPolicy", gym.make(ENV), seed=seed).learn(100_000))
        env = agent.make_env()
        steps = [
            play(env, policy, graph=real_graph("de2010")).decisions.sum()
            for policy in (agent.network, "expert")
        ]
        print(
            f"seed {seed}: {_ratio(agent, 'de2010'):.2%} of Louvain on de2010, "
            f"in {steps[0] / steps[1]:.1f}x its steps"
        )


def _seconds_to_target(
    learn: Callable[[Callable[[], bool]], Any], export: Callable[[], Agent], limit: float
) -> float:
    """Training time until every unseen graph reaches 99%. Checks come 15% apart, with the clock stopped."""
    spent, due, resumed, reached = 0.0, 0.005, time.perf_counter(), float("inf")

    def go_on() -> bool:
        nonlocal spent, due, resumed, reached
        if (now := spent + time.perf_counter() - resumed) < due:
            return True
        if all(_ratio(export(), name) >= 0.99 for name in reversed(UNSEEN)):
            reached = now
        spent, due, resumed = now, now * 1.15, time.perf_counter()
        return now < min(reached, limit)

    learn(go_on)
    return reached


def _ours(seed: int) -> float:
    settings = dict(task_for(ENV).settings["dqn"])
    steps = settings.pop("steps")
    models: list[DQN] = []

    def learn(go_on: Callable[[], bool]) -> None:
        models.append(DQN(ENV, seed=seed, **settings))
        models[0].learn(steps, go_on)

    return _seconds_to_target(learn, lambda: models[0].export(), 30)


def _theirs(settings: dict[str, Any], seed: int, limit: float) -> float:
    models: list[Any] = []

    def learn(go_on: Callable[[], bool]) -> None:
        fixed = {"gamma": 0.0, "learning_starts": 100, "exploration_fraction": 0.05, "buffer_size": 100_000}
        models.append(sb3.DQN("MlpPolicy", gym.make(ENV), seed=seed, **fixed, **settings))
        models[0].learn(100_000, ConvertCallback(lambda *_: go_on()))

    return _seconds_to_target(learn, lambda: export_agent(models[0]), limit)


def race() -> None:
    _ours(99), _theirs(SB3_SETTINGS[0], 99, 0.2)  # both load their libraries first
    ours, best = np.median([_ours(seed) for seed in range(5)]), 10.0
    print(f"our DQN: {ours:.3f} s")
    for settings in SB3_SETTINGS:
        theirs = np.median([_theirs(settings, seed, 1.5 * best) for seed in range(5)])
        best = min(best, theirs)
        print(f"SB3 {settings}: {theirs:.3f} s", flush=True)
    print(f"SB3's best over ours, medians of five seeds: {best / ours:.1f}x")


def _mean_return(model: DQN, seed: int) -> float:
    envs, returns, alive = gym.make_vec("CartPole-v1", 100), np.zeros(100), np.ones(100, bool)
    observations, _ = envs.reset(seed=seed)
    for _ in range(500):
        observations, _, terminated, *_ = envs.step(model.predict(observations)[0])
        returns, alive = returns + alive, alive & ~terminated
    return returns.mean()


def cartpole() -> None:
    """Training stops once it validates at 495, and other episodes then test it."""

    def unsolved(model: DQN) -> bool:
        return bool(model.num_timesteps % 2000) or _mean_return(model, 1000) < 495

    tuned = {"n_steps": 20, "hidden": (64, 64), "loss": "mse", "learning_rate": 2e-3, "final_epsilon": 0.1}
    tuned |= {"n_envs": 16, "updates_per_step": 1 / 16}
    for settings, seed in itertools.product((tuned, {}), range(5)):
        model = DQN("CartPole-v1", seed=seed, **settings)
        model.learn(100_000, partial(unsolved, model))
        outcome = f"{_mean_return(model, 2000):.1f} after {model.num_timesteps:,} steps"
        print(f"{'tuned' if settings else 'default'}, seed {seed}: {outcome}", flush=True)


def compiled() -> None:
    graph, agent = state_sized("tx2010"), Agent.load(ENV)
    clustergym.cluster(real_graph("karate"), agent)
    calls = partial(clustergym.cluster, graph, agent), partial(peers.igraph_louvain(graph), 0)
    ours, theirs = median_times(*calls, rounds=3)
    print(f"Texas-sized: slot network {ours:.2f} s, igraph's Louvain {theirs:.2f} s, {theirs / ours:.1f}x")


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_parts(stock, race, cartpole, compiled)
