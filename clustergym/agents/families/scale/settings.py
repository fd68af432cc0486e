"""Tuned settings for LouvainScale-v0, and reading a user's labelled graphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from clustergym.agents.agent import Agent
from clustergym.agents.families.scale.evaluation import Labelled, evaluate_on_groups, unseen_graphs, validate
from clustergym.agents.families.task import IMITATION_SETTINGS, Report, Task
from clustergym.core.errors import InputError
from clustergym.graphs import GraphOptions, read_graph, read_partition
from clustergym.graphs.labels import numbered_labels


def _read(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Labelled]:
    GraphOptions.of(**reading)  # refused even where there is no file to read
    if len(files) % 2:
        raise InputError(
            "LouvainScale-v0 takes files in pairs, a graph and then a table of its nodes' groups, "
            f"but no table follows {files[-1]}"
        )
    pairs = {}
    for file, table in zip(files[::2], files[1::2], strict=True):
        graph = read_graph(file, **reading)
        groups = read_partition(table, graph, encoding=reading.get("encoding", "utf-8-sig"))
        pairs[f"{file} with {table}"] = graph, numbered_labels(graph, groups)
    return pairs


def _training_options(files: Sequence[Path], reading: dict[str, Any]) -> dict[str, Any]:
    pairs = _read(files, reading).values()
    return (
        {"graph": [graph for graph, _ in pairs], "groups": [groups for _, groups in pairs]} if pairs else {}
    )


def _evaluate(
    agent: Agent, files: Sequence[Path], reading: dict[str, Any], env_options: dict[str, Any], seeds: range
) -> Report:
    graphs = {name: [pair] for name, pair in _read(files, reading).items()}
    return evaluate_on_groups(agent, graphs or unseen_graphs(), seeds, **env_options)


_SETTINGS = {
    "dqn": {
        "steps": 1_200_000,
        "network": "flat",
        "hidden": (96, 96),
        "gamma": 1.0,
        "n_steps": 1,
        "learning_rate": 2e-3,
        "n_envs": 128,
        "batch_size": 256,
        "updates_per_step": 1 / 64,
        "buffer_size": 400_000,
        "exploration_fraction": 0.1,
        "final_epsilon": 0.3,
    }
} | {name: IMITATION_SETTINGS[name] | {"gamma": 1.0} for name in ("sb3-dqn", "masked-dqn", "maskable-ppo")}
_SETTINGS["sb3-dqn"] |= {"steps": 200_000, "target_update_interval": 2000}

TASKS = {
    "LouvainScale-v0": Task(
        _SETTINGS,
        _training_options,
        validate,
        _evaluate,
        # The last network is kept: generated graphs must not select among those trained on a user's.
        score_noise=float("inf"),
        env_defaults={"n_graphs": 10_000, "reward_scale": 3.0},
    )
}
