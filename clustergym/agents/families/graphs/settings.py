"""Tuned settings and selection scores for the graph envs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.families.graphs.evaluation import evaluate_on_graphs, unseen_graphs, validate
from clustergym.agents.families.task import IMITATION_SETTINGS, Report, Task
from clustergym.graphs import Graph, GraphOptions, read_graph

#: Network, loss, rate, discount and steps are the paper's. It gives no replay or exploration settings.
PAPER_SETTINGS = {
    "steps": 70 * 10_000,
    "network": "by_feature",
    "hidden": (128, 128, 128),
    "dropout": 0.5,
    "loss": "mse",
    "learning_rate": 1e-3,
    "final_learning_rate": 1e-3,
    "gamma": 1e-3,
    "n_steps": 1,
    "dueling": False,
    "double": False,
    "masked": False,
    "max_grad_norm": None,
    "target_update_interval": 1,
    "n_envs": 35,
    "batch_size": 64,
    "updates_per_step": 1 / 35,
}


def _read(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Graph]:
    GraphOptions.of(**reading)  # refused even where there is no file to read
    return {str(file): read_graph(file, **reading) for file in files}


def _training_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    graphs = list(_read(files, reading).values())
    return {"graph": graphs} if graphs else {}


def _imitation_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    """The rewards that the settings are tuned for. At a discount of 0, a longer episode earns nothing."""
    return {"rewards": (1.0, -0.1)} | _training_options(files, reading)


def _evaluate(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    return evaluate_on_graphs(agent, _read(files, reading) or unseen_graphs(), seeds, **env_options)


def _by_agreement(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    figures = validate(agent, env_options)
    # Within half a percent, modularity says more about the order of visits than about the agent.
    return figures | {"score": min(figures["ratio"], 0.995) + figures["agreement"]}


def _by_modularity(agent: Agent, env_options: dict[str, Any]) -> dict[str, float]:
    figures = validate(agent, env_options)
    return figures | {"score": figures["ratio"]}


_QUICK_START = {
    "steps": 100_000,
    "n_envs": 64,
    "updates_per_step": 1 / 64,
    "learning_starts": 128,
    "learning_rate": 0.02,
}
_LOUVAIN_SETTINGS = IMITATION_SETTINGS | {"dqn": IMITATION_SETTINGS["dqn"] | _QUICK_START}
#: Random moves make these episodes long, so few envs and little exploration are needed to reach their end.
_LONG_EPISODES = {
    "n_envs": 16,
    "updates_per_step": 1 / 64,
    "final_epsilon": 0.05,
    "exploration_fraction": 0.05,
}
_MODULARITY_SETTINGS = {
    "evolution": {"steps": 160},
    **IMITATION_SETTINGS,
    "dqn": IMITATION_SETTINGS["dqn"] | _LONG_EPISODES,
    "masked-dqn": IMITATION_SETTINGS["masked-dqn"]
    | {"n_envs": 16, "train_freq": 4, "exploration_fraction": 0.05},
}

TASKS = {
    "LouvainCluster-v0": Task(_LOUVAIN_SETTINGS, _imitation_options, _by_agreement, _evaluate),
    "LouvainPaper-v0": Task(
        IMITATION_SETTINGS | {"dqn": PAPER_SETTINGS},
        _training_options,
        _by_agreement,
        _evaluate,
        score_noise=float("inf"),  # the paper keeps the last network
        env_defaults={"nodes": slice(10_000)},
    ),
    "LouvainModularity-v0": Task(
        _MODULARITY_SETTINGS,
        _training_options,
        _by_modularity,
        _evaluate,
        score_noise=0.004,
        env_defaults={"reward_scale": 300.0},
    ),
}
