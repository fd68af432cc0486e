"""Choose the cooling rules' constants, on the agents' training graphs.  python -m benchmarks.cooling"""

from dataclasses import asdict
from itertools import product

import gymnasium as gym
import numpy as np
from scipy import stats

from benchmarks.common import run_parts
from clustergym import cluster
from clustergym.agents.evolution import training_graph
from clustergym.agents.families.graphs.cooling import CoolingRule, cooling_rule
from clustergym.agents.families.search.settings import TRAINING_BUDGETS, varied_graph
from clustergym.agents.policies import episode_player

GRID = {"push": (0.3, 0.5, 0.7, 0.9, 1.2), "noise": (0, 0.1, 0.25), "cap": (2, 4, 8)}
N_GRAPHS = 80
#: Where the tuning of the search's rule starts, and how widely it looks at first.
GUESSES = {
    "stir": (3.5, 1.0),
    "stir_by_modularity": (0.0, 2.0),
    "anneal": (2.5, 1.0),
    "shape": (1.0, 0.3),
    "annealing": (0.3, 0.3),
    "annealing_by_modularity": (-0.5, 0.8),
    "annealing_by_density": (1.5, 1.5),
    "recombining": (0.05, 0.1),
    "recombining_by_modularity": (0.4, 0.3),
    "recombining_by_progress": (0.1, 0.2),
    "run_length": (2.0, 1.0),
    "restarts": (0.5, 0.4),
}
GENERATIONS, CANDIDATES, ELITE, GRAPHS = 10, 26, 7, 63


def search() -> None:
    """The cross-entropy method on the return, with about as many steps as the shipped DQN trained for."""
    rng, (mean, spread) = np.random.default_rng(0), np.transpose(list(GUESSES.values()))
    env = gym.make("LouvainSearch-v0", budget=TRAINING_BUDGETS, reward_scale=1.0).unwrapped
    for generation in range(GENERATIONS):
        graphs = {seed: varied_graph(seed) for seed in range(generation * GRAPHS, (generation + 1) * GRAPHS)}
        candidates = rng.normal(mean, spread, (CANDIDATES, len(mean)))
        players = [episode_player(CoolingRule(*each.tolist()), env) for each in candidates]
        returns = [np.mean([play(seed, graph=graph) for seed, graph in graphs.items()]) for play in players]
        elite = candidates[np.argsort(returns)[-ELITE:]]
        mean, spread = 0.3 * mean + 0.7 * elite.mean(0), 0.6 * spread + 0.4 * elite.std(0)
        print(f"return {np.mean(returns):.3f}", asdict(CoolingRule(*mean.round(2).tolist())), flush=True)


def moves() -> None:
    """For LouvainModularity-v0. Each graph ranks the candidates, so that all count alike."""
    rng = np.random.default_rng(0)
    candidates = [dict(zip(GRID, values, strict=True)) for values in product(*GRID.values())]
    ranks = []
    for seed in range(N_GRAPHS):
        graph = training_graph(rng, round(np.exp(rng.uniform(np.log(300), np.log(10_000)))))
        found = [cluster(graph, cooling_rule(**each), seed=seed).modularity for each in candidates]
        ranks.append(stats.rankdata(-np.round(found, 12)))
    means = np.mean(ranks, axis=0)
    for index in np.argsort(means)[:10]:
        print(f"mean rank {means[index]:5.1f} of {len(candidates)}  {candidates[index]}")


if __name__ == "__main__":
    run_parts(search, moves)
