"""Tables 2 and 3 of Forster and Fülöp, reproduced.  python -m benchmarks.paper [PART ...]

It uses their three states if `load_dataset` has cached them, and otherwise de2010 and generated graphs.
"""

import tempfile
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from benchmarks.common import STATE_SIZES, real_graph, run_parts, state_sized
from clustergym.agents.agent import Agent
from clustergym.agents.families.task import agreement_columns
from clustergym.agents.training.run import Run, train
from clustergym.envs.rollout import play
from clustergym.graphs import Graph
from clustergym.graphs.datasets import is_cached, load_dataset


def _inputs() -> tuple[Graph, dict[str, tuple[Graph, slice]]]:
    """The graph to train on, and the graphs and nodes to test on."""
    if all(map(is_cached, STATE_SIZES)):
        return load_dataset("or2010"), {name: (load_dataset(name), slice(None)) for name in STATE_SIZES}
    tests = {f"size of {name}": (state_sized(name), slice(None)) for name in STATE_SIZES}
    return real_graph("de2010"), {"de2010, other nodes": (real_graph("de2010"), slice(10_000, None))} | tests


def _sweep(env: Any, policy: Any) -> tuple[int, int, int, float]:
    tally, outcome = play(env, policy), env.outcome()
    right = tally.agreed.sum()
    return right, tally.decisions.sum() - right, tally.dummies, outcome["modularity"] - outcome["split_gain"]


def _row(name: str, right: int, wrong: int, dummies: int, modularity: float, reference: float) -> str:
    precision = f"{1 - wrong / right:.2%}" if right > wrong else "-"  # the paper's measure
    counts = f"{right:9,}{wrong:9,}{right / (right + wrong):12.2%}{precision:>15}"
    quality = f"{modularity:12.4f}{1 - modularity / reference:12.2%}"
    return f"  {name:24}{counts}{dummies / max(wrong, 1):13.1%}{quality}"


def tables() -> None:
    training_graph, tests = _inputs()
    with tempfile.TemporaryDirectory() as folder:
        runs = {
            seed: Run("LouvainPaper-v0", seed=seed, env_options={"graph": training_graph})
            for seed in range(2)
        }
        agents = {f"paper's agent, seed {seed}": train(run, f"{folder}/agent") for seed, run in runs.items()}
    policies = {name: agent.network for name, agent in agents.items() if agent}
    policies |= {"heaviest link": "shortcut", "always stay": "slot zero", "random": "random"}
    print(f"{'':26}    right    wrong right/total  1-wrong/right dummy errors  modularity  below rule")
    for name, (graph, nodes) in tests.items():
        env = gym.make("LouvainPaper-v0", graph=graph, nodes=nodes).unwrapped
        reference = _sweep(env, "expert")[3]
        print(f"{name}: the rule reaches {reference:.4f} in one sweep")
        for policy_name, policy in policies.items():
            print(_row(policy_name, *_sweep(env, policy), reference), flush=True)


def hierarchy() -> None:
    """Our agent through every level of de2010, over five seeds."""
    env = gym.make("LouvainCluster-v0", graph=real_graph("de2010")).unwrapped
    rule = np.mean([play(env, "expert", seed) and env.outcome()["modularity"] for seed in range(5)])
    for name, policy in {
        "our agent": Agent.load("LouvainCluster-v0").network,
        "heaviest link": "shortcut",
    }.items():
        tallies, outcomes = zip(*((play(env, policy, seed), env.outcome()) for seed in range(5)), strict=True)
        reached = np.mean([outcome["modularity"] - outcome["split_gain"] for outcome in outcomes])
        print(f"  {name}: {reached / rule:.3%} of Louvain's modularity, {agreement_columns(tallies)}")


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_parts(tables, hierarchy)
