"""Tuned settings and the selection score for LouvainSearch-v0."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.settings import TASKS as GRAPH_TASKS
from clustergym.agents.families.task import Report, Task
from clustergym.envs.rollout import play
from clustergym.envs.suites import FAMILIES, fresh_graph, suite
from clustergym.graphs import Graph

_GRAPHS = GRAPH_TASKS["LouvainModularity-v0"]
#: `cluster` meets graphs of all kinds, and gives them budgets of all sizes.
TRAINING_NODES, TRAINING_BUDGETS = (60, 3000), (5, 80)


def varied_graph(seed: int) -> Graph:
    return fresh_graph(seed, tuple(FAMILIES), TRAINING_NODES)


def _training_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    return {"graph": varied_graph, "budget": TRAINING_BUDGETS} | _GRAPHS.training_options(files, reading)


def _validate(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    """The mean gap to the best known, in %, and the mean return."""
    env, gaps, returns = agent.make_env(**env_options), [], []
    for instance in suite("small/medium/validation"):
        returns.append(play(env, agent.network, graph=instance.graph).reward)
        gaps.append(100 * instance.gap(env.modularity()))
    figures = {"gap": float(np.mean(gaps)), "return": float(np.mean(returns))}
    return figures | {"score": -figures["gap"]}


def _evaluate(*arguments: Any) -> Report:
    """Agreement with the greedy rule is no aim here."""
    report = _GRAPHS.evaluate(*arguments)
    shown = {
        name: report.formats[name] for name in ("policy", "modularity", "ratio", "communities", "seconds")
    }
    notes = (
        "modularity is before disconnected communities are split. ratio is to Louvain's, likewise unsplit."
    )
    return replace(report, formats=shown, notes=notes)


_SETTINGS: dict[str, dict[str, Any]] = {
    "dqn": {
        "steps": 400_000,
        "network": "flat",
        "hidden": (96, 64),
        "gamma": 1.0,
        "n_steps": 4,
        "loss": "mse",
        "n_envs": 64,
        "batch_size": 256,
        "updates_per_step": 1 / 20,
        "buffer_size": 150_000,
        "learning_starts": 5000,
        "final_epsilon": 0.08,
    },
    "sb3-dqn": {
        "steps": 100_000,
        "gamma": 1.0,
        "learning_rate": 5e-4,
        "target_update_interval": 500,
        "batch_size": 64,
        "buffer_size": 100_000,
        "n_envs": 4,
        "train_freq": 1,
    },
    "maskable-ppo": {"steps": 100_000, "gamma": 1.0, "n_envs": 16, "n_steps": 128, "batch_size": 256},
}

TASKS = {
    "LouvainSearch-v0": Task(
        _SETTINGS,
        _training_options,
        _validate,
        _evaluate,
        score_noise=0.15,
        env_defaults={"reward_scale": 5.0},
    )
}
