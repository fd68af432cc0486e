"""The kt-family envs and their shipped agents.  python -m benchmarks.jet_agents [PART ...]"""

import functools

import gymnasium as gym

from benchmarks.common import run_parts
from benchmarks.envs import stepper
from benchmarks.jets_reference import generated
from benchmarks.jets_speed import best_times, sized_events
from clustergym import find_jets
from clustergym.agents.agent import Agent
from clustergym.agents.families.kt.evaluation import evaluate_on_events
from clustergym.cli.evaluate import print_report
from clustergym.jets import cluster_jets

ALGORITHMS = {"KtCluster-v0": "kt", "AntiKtCluster-v0": "antikt", "CambridgeCluster-v0": "cambridge"}


def agreement() -> None:
    """On new events of processes that the agents did not train on."""
    events = generated(600, "zprime", "boosted-top", "boosted-w")
    for env_id in ALGORITHMS:
        print_report(evaluate_on_events(Agent.load(env_id), {env_id: events}))


def speed() -> None:
    """On events of 500 particles: random steps through `gym.make`, resets included, and compiled play."""
    events, n_steps = sized_events(500, 100), 50_000
    envs = {"CartPole-v1": gym.make("CartPole-v1")} | {
        each: gym.make(each, events=events) for each in ALGORITHMS
    }
    times = best_times(*(stepper(env, n_steps) for env in envs.values()))
    for env_id, seconds in zip(envs, times, strict=True):
        print(f"{env_id:22}{n_steps / seconds:10,.0f} steps/s  {times[0] / seconds:.2f}x")
    for env_id, algorithm in ALGORITHMS.items():
        calls = (
            functools.partial(find_jets, events, env_id),
            functools.partial(cluster_jets, events, algorithm),
        )
        agent, rule = (1e3 * seconds / len(events) for seconds in best_times(*calls, rounds=3))
        print(f"{env_id:22}find_jets {agent:.2f} ms an event, cluster_jets {rule:.2f} ms")


if __name__ == "__main__":
    run_parts(agreement, speed)
