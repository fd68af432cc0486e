"""Write the table of the frozen suites.  python -m benchmarks.suites [EFFORT]

A best known value is the highest of long runs of the cooling rule, and of the value already in the table.
A graph that no longer matches its checksum is an error: a suite never changes.
"""

import sys
from itertools import product

import gymnasium as gym

from clustergym.agents.families.graphs.cooling import CoolingRule
from clustergym.core.files import write_whole
from clustergym.envs.suites import FAMILIES, PARTS, SIZES, suite
from clustergym.envs.suites.families import family_graph
from clustergym.envs.suites.graphs import TABLE, checksum
from clustergym.graphs import Graph

#: By size: how many runs, and the passes of each.
RUNS = {"small": (4, 600), "medium": (1, 1500), "large": (1, 800)}


def _best(graph: Graph, n_runs: int, passes: float) -> float:
    env, rule, reached = (
        gym.make("LouvainSearch-v0", graph=graph, budget=passes),
        CoolingRule(run_length=50),
        [],
    )
    for seed in range(1000, 1000 + n_runs):
        observation, terminated = env.reset(seed=seed)[0], False
        while not terminated:
            observation, _, terminated, _, info = env.step(rule(observation))
        reached.append(info["modularity"])
    return max(reached)


def main(effort: float) -> None:
    known = {each.name: each for part in PARTS for each in suite(part)} if TABLE.exists() else {}
    names = [(*kind, index) for kind in product(FAMILIES, SIZES, PARTS) for index in range(PARTS[kind[2]])]
    lines = ["name,seed,checksum,best"]
    for seed, (family, size, part, index) in enumerate(names, 10**6):
        old = known.get(name := f"{family}/{size}/{part}/{index}")
        graph = old.graph if old else family_graph(family, SIZES[size], seed)
        best = max(_best(graph, RUNS[size][0], effort * RUNS[size][1]), old.best if old else 0)
        lines.append(f"{name},{seed},{checksum(graph)},{best:.10f}")
    write_whole(TABLE, "\n".join([*lines, ""]).encode())


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1.0)
