"""Tables 2 and 3 of Forster and Fülöp, reproduced.  python -m benchmarks.paper [PART ...]

It uses their three states if `load_dataset` has cached them, and otherwise de2010 and generated graphs.
"""

import functools
import tempfile
from typing import Any

import gymnasium as gym
import numpy as np
import torch

from benchmarks.common import STATE_SIZES, real_graph, run_parts, state_sized
from clustergym.agents.agent import Agent
from clustergym.agents.dqn import DQN
from clustergym.agents.families.graphs.settings import PAPER_SETTINGS
from clustergym.agents.families.task import agreement_columns
from clustergym.agents.training.run import Run, train
from clustergym.core.compiled.jit import lean_kernel
from clustergym.envs.graphs.paper.env import LouvainPaperEnv
from clustergym.envs.graphs.paper.kernel import FEATURES, step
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


@lean_kernel
def _rescaled_step(state: np.ndarray, action: int, observation: np.ndarray) -> tuple[float, bool]:
    result, largest = step(state, action, observation), 1e-30
    for start in range(0, len(observation), len(FEATURES)):
        largest = max(largest, observation[start])
    for start in range(0, len(observation), len(FEATURES)):
        if observation[start] >= 0:
            observation[start] /= largest
            observation[start + 3] = observation[start + 4] = 0.0
    return result


class _RescaledEnv(LouvainPaperEnv):
    """Each weight over the largest shown, and 0 for community numbers and total weight. Nothing is added."""

    step_kernel = staticmethod(_rescaled_step)


def _agreement(env: Any, policy: Any) -> float:
    if not callable(policy):
        right, wrong = _sweep(env, policy)[:2]
        return right / (right + wrong)
    observation, rewards, ended = env.reset(seed=0)[0], [], False
    while not ended:
        observation, reward, ended, _, _ = env.step(policy(observation.reshape(-1, len(FEATURES))))
        rewards.append(reward)
    return float(np.mean(np.greater(rewards, 0)))


def _heaviest_by_community(rows: np.ndarray) -> int:
    weight, community = rows[:, 0], rows[:, 3]
    return np.where(weight >= 0, (community == community[:, None]) @ weight, -1).argmax()


def _test(name: str, family: type[LouvainPaperEnv], policy: Any) -> None:
    envs = family(real_graph("de2010"), nodes=slice(10_000, None)), family(_map())
    shares = (_agreement(env, policy) for env in envs)
    print(f"  {name:44}", *(f"{share:8.1%} ({2 - 1 / share:6.1%})" for share in shares), flush=True)


@functools.cache
def _map() -> Graph:
    return state_sized("or2010")


def rules() -> None:
    """Right / total (and the paper's precision) on de2010's other nodes, and on a generated map."""
    _test("first neighbour", LouvainPaperEnv, lambda rows: 1 if rows[1, 0] >= 0 else 0)
    _test("heaviest edge", LouvainPaperEnv, lambda rows: rows[:, 0].argmax())
    _test("heaviest sum by community number", LouvainPaperEnv, _heaviest_by_community)
    _test("heaviest link, hidden edges included", LouvainPaperEnv, "shortcut")


def causes() -> None:
    """The same for the paper's network and learner, with inputs or rewards of about 1."""
    settings = dict(PAPER_SETTINGS)
    steps = settings.pop("steps")
    cases: dict[str, tuple[type[LouvainPaperEnv], float]] = {
        "inputs and rewards rescaled": (_RescaledEnv, 1.0),
        "inputs rescaled": (_RescaledEnv, 10_000.0),
        "rewards rescaled": (LouvainPaperEnv, 1.0),
    }
    for name, (family, reward) in cases.items():
        env = family(real_graph("de2010"), nodes=slice(10_000), rewards=(reward, -reward / 10))
        _test(name, family, DQN(env, seed=0, **settings).learn(steps).export().network)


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
    run_parts(tables, rules, causes, hierarchy)
