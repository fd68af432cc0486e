"""Choose the cooling rule's constants, on the agent's training graphs.  python -m benchmarks.cooling"""

from itertools import product

import numpy as np
from scipy import stats

from clustergym import cluster
from clustergym.agents.evolution import training_graph
from clustergym.agents.families.graphs.cooling import cooling_rule

GRID = {"push": (0.3, 0.5, 0.7, 0.9, 1.2), "noise": (0, 0.1, 0.25), "cap": (2, 4, 8)}
N_GRAPHS = 80


def main() -> None:
    """Each graph ranks the candidates, so that none counts for more because its modularity varies more."""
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
    main()
