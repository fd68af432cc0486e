"""The reference results of LouvainSearch-v0.  python -m benchmarks.search [PART ...]

The parts `dqn`, `ppo` and `ours` train three seeds each, and keep their results in runs/ for `report`.
Times are processor seconds.
"""

import json
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.common import best_reported, real_graph, run_parts
from clustergym import Agent, cluster, evaluate
from clustergym.agents.evaluation import Evaluation
from clustergym.core.figures import saved_figure
from clustergym.core.files import write_whole
from clustergym.envs.suites import HARD, SIZES, suite
from clustergym.graphs import Graph
from clustergym.graphs.search.pool import default_passes

ENV, RESULTS, PICTURE = "LouvainSearch-v0", Path("runs/search"), Path("docs/images/search.png")
STEPS, CHECKS, TRAINING_SEEDS, SEEDS = 100_000, 10, range(3), 2
VALIDATION = "hard/medium/validation"


def _gap(result: Evaluation) -> float:
    return 100 * (1 - result.mean)


def _keep(name: str, result: Evaluation, **more: Any) -> None:
    kept = {"scores": result.scores.tolist(), "instances": result.instances} | more
    write_whole(RESULTS / f"{name}.json", json.dumps(kept).encode())
    print(f"{name}: a gap of {_gap(result):.3f}%", flush=True)


def _learn(name: str, make: Callable[..., Any]) -> None:
    """The last network is the one that is tested: the curve selects nothing."""
    from stable_baselines3.common.callbacks import ConvertCallback

    for seed in TRAINING_SEEDS:
        model, curve, started = make(gym.make(ENV), seed=seed), [], time.process_time()

        def check(*_: Any, model: Any = model, curve: list[tuple[int, float]] = curve) -> bool:
            if model.num_timesteps >= len(curve) * STEPS / CHECKS:
                curve.append((model.num_timesteps, _gap(evaluate(model, ENV, SEEDS, VALIDATION))))
            return True

        model.learn(STEPS, check if name == "Our DQN" else ConvertCallback(check))
        seconds = time.process_time() - started
        _keep(f"{name}, seed {seed}", evaluate(model, ENV, SEEDS, "test"), curve=curve, seconds=seconds)


def dqn() -> None:
    from stable_baselines3 import DQN

    settings = {"gamma": 1.0, "learning_rate": 5e-4, "target_update_interval": 500, "batch_size": 64}
    _learn("SB3 DQN", partial(DQN, "MlpPolicy", **settings))


def ppo() -> None:
    from stable_baselines3 import PPO

    _learn("SB3 PPO", partial(PPO, "MlpPolicy", gamma=1.0, batch_size=256))


def ours() -> None:
    from clustergym.agents import DQN
    from clustergym.agents.families.search.settings import TASKS

    settings = {name: value for name, value in TASKS[ENV].settings["dqn"].items() if name != "steps"}
    _learn("Our DQN", partial(DQN, **settings))


def references() -> None:
    for name, result in evaluate(ENV, ENV, SEEDS, "test").references.items():
        _keep(name, result, curve=[], seconds=None)


def report() -> None:
    kept = {file.stem: json.loads(file.read_text()) for file in sorted(RESULTS.glob("*.json"))}
    print(f"| Policy | All | {' | '.join(SIZES)} | Hard | Realistic | IQM (95%) |\n" + "|---" * 8 + "|")
    for name, each in kept.items():
        scores, words = np.array(each["scores"]), [set(name.split("/")) for name in each["instances"]]
        hard = np.array([bool(kind.intersection(HARD)) for kind in words])
        columns = [slice(None), *([size in kind for kind in words] for size in SIZES), hard, ~hard]
        gaps = " | ".join(f"{100 * (1 - scores[:, chosen].mean()):.2f}" for chosen in columns)
        result = Evaluation(100 * (1 - scores), each["instances"], "gap", 0.0)
        print(f"| {name} | {gaps} | {result.iqm:.2f} ({result.interval[0]:.2f}-{result.interval[1]:.2f}) |")
    _draw({name: each["curve"] for name, each in kept.items() if each["curve"]})


def _draw(curves: dict[str, list[tuple[int, float]]]) -> None:
    learners = sorted({name.split(",")[0] for name in curves})
    rules = evaluate(ENV, ENV, 5, VALIDATION).references
    with saved_figure(PICTURE, (9, 3.8)) as figure:
        left, right = figure.subplots(1, 2)
        for name, curve in curves.items():
            learner = name.split(",")[0]
            label = learner if name.endswith("0") else None
            left.plot(*np.transpose(curve), color=f"C{learners.index(learner)}", label=label)
        for name in ("greedy", "random", "cooling"):
            left.axhline(gap := _gap(rules[name]), color="0.4", linestyle=":")
            left.annotate(name, (1.01, gap), xycoords=("axes fraction", "data"), va="center", fontsize=8)
        left.set(title="Each seed, on hard medium graphs", ylim=(0, 1.4 * _gap(rules["greedy"])))
        left.legend(loc="upper right", fontsize=8)
        curve = Agent.load(ENV).origin["curve"][1:]
        right.plot([point["steps"] for point in curve], [point["gap"] for point in curve], ".-")
        right.set(title="The shipped agent, on all families", ylim=(0, None))
        for axes in (left, right):
            axes.set(xlabel="steps", ylabel="validation gap, %")


DECIDERS = {"cooling": "cooling", "DQN": "pretrained", "gated": "LouvainModularity-v0", "greedy": "greedy"}


def _timed(graph: Graph, agent: Any, passes: float, seed: int) -> tuple[float, float]:
    started = time.process_time()
    found = cluster(graph, agent, seed=seed, passes=max(round(passes), 1))
    return time.process_time() - started, found.modularity


def _at_equal_time(cases: list[tuple[Graph, float]], n_seeds: int) -> None:
    """On each graph, every decider gets the passes that take it as long as the default takes."""
    agents = {name: Agent.load(agent) if agent.endswith("v0") else agent for name, agent in DECIDERS.items()}
    for agent in agents.values():
        _timed(cases[0][0], agent, 2, 0)
    gaps, seconds = np.zeros((2, len(agents), n_seeds, len(cases)))
    for column, (graph, best) in enumerate(cases):
        passes = dict.fromkeys(agents, float(default_passes(graph)))
        for seed in range(-2, n_seeds):  # the first two only set the passes
            runs = {name: _timed(graph, agent, passes[name], seed + 2) for name, agent in agents.items()}
            for row, (name, (took, modularity)) in enumerate(runs.items()):
                passes[name] *= (runs["cooling"][0] / took) ** (1 if seed < 0 else 0.5)
                if seed >= 0:
                    gaps[row, seed, column], seconds[row, seed, column] = 100 * (1 - modularity / best), took
    print("| Decider | Gap, % | Over the cooling rule's (95%) | Time over its |\n|---|---|---|---|")
    draws = np.random.default_rng(0).integers(n_seeds, size=(2000, n_seeds, len(cases)))
    resampled = gaps[:, draws, range(len(cases))].mean((2, 3))
    for row, name in enumerate(agents):
        low, high = np.percentile(resampled[row] / resampled[0], [2.5, 97.5])
        ratio, slower = gaps[row].mean() / gaps[0].mean(), np.mean(seconds[row].sum(0) / seconds[0].sum(0))
        print(f"| {name} | {gaps[row].mean():.3f} | {ratio:.2f} ({low:.2f}-{high:.2f}) | {slower:.2f} |")


def equal_time_suites() -> None:
    _at_equal_time([(each.graph, each.best) for each in suite("test")], 4)


def equal_time_real() -> None:
    _at_equal_time([(real_graph(name), best) for name, best in best_reported().items()], 15)


if __name__ == "__main__":
    run_parts(dqn, ppo, ours, references, report, equal_time_suites, equal_time_real)
