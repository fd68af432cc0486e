"""The cooling rule for LouvainSearch-v0: a hand-written policy, which sees what an agent sees."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustergym.graphs.search.operations import OPERATIONS
from clustergym.graphs.search.state import FEATURES

_GREEDY, _ANNEAL, _RESTART, _RECENT, _RUNS = map(
    list(OPERATIONS).index, ("greedy", "anneal 1", "restart", "recombine recent", "recombine runs")
)
_LATEST, _SPENT, _LEFT, _BUDGET, _MODULARITY, _SIZE, _DENSITY = map(
    FEATURES.index, ("latest", "spent", "left", "budget", "modularity", "size", "density")
)


@dataclass(frozen=True)
class CoolingRule:
    """Divide the budget into runs, and in each go from restless passes down to a greedy one.

    Annealing and recombining each get a share of the work, which depends on the graph. The defaults are from
    `python -m benchmarks.cooling search`, on graphs and budgets like those of the shipped agent's training.

    Attributes:
        stir: the degree of stirring at the start of a run; `stir_by_modularity` adds to it.
        anneal: the same for annealing.
        shape: the heat is the share of the run that is left, to this power.
        annealing: its share of the work, at a modularity and density of 0.4.
        recombining: likewise, half-way through.
        run_length: in passes, over the root of the number of nodes.
        restarts: above 0.5 a run begins with single nodes, and otherwise where the last one ended.

    Example:
        >>> import gymnasium as gym
        >>> observation, _ = gym.make("LouvainSearch-v0").reset(seed=0)
        >>> CoolingRule(stir=4, annealing=-9, recombining=-9)(observation)
        4
    """

    n_slots: ClassVar[int] = len(OPERATIONS)
    stir: float = 3.5
    stir_by_modularity: float = 0.0
    anneal: float = 2.5
    shape: float = 1.0
    annealing: float = 0.2
    annealing_by_modularity: float = -0.5
    annealing_by_density: float = 1.5
    recombining: float = 0.05
    recombining_by_modularity: float = 0.4
    recombining_by_progress: float = 0.1
    run_length: float = 2.0
    restarts: float = 0.5

    def __call__(self, observation: np.ndarray) -> int:
        rows = observation.reshape(self.n_slots, -1)
        seen, spent, latest = rows[0].tolist(), rows[:, _SPENT].tolist(), rows[:, _LATEST]
        used, budget, n_nodes = 1 - seen[_LEFT], math.expm1(5 * seen[_BUDGET]), math.exp(14 * seen[_SIZE])
        modularity, density = seen[_MODULARITY] - 0.4, seen[_DENSITY] - 0.4
        n_runs = max(round(budget / (max(self.run_length, 0.2) * math.sqrt(n_nodes))), 1)
        run, length = min(int(used * n_runs), n_runs - 1), budget / n_runs
        passes_left = (run + 1 - used * n_runs) * length
        heat = (max(passes_left - 1, 0) / max(length - 1, 1)) ** max(self.shape, 0.1)
        if heat == 0:
            return _RUNS if run and latest[_GREEDY] else _GREEDY
        if run and heat > 0.7 and (latest[_GREEDY] or latest[_RUNS]) and self.restarts > 0.5:
            return _RESTART
        share = self.recombining + self.recombining_by_modularity * modularity
        if spent[_RECENT] + 0.5 / budget < used * (share + self.recombining_by_progress * (used - 0.5)):
            return _RECENT
        share = (
            self.annealing + self.annealing_by_modularity * modularity + self.annealing_by_density * density
        )
        if sum(spent[_ANNEAL:_RESTART]) + 0.5 / budget < (used + 1 / budget) * share:
            return _ANNEAL + min(max(int(self.anneal * heat), 0), 2)
        return min(max(round((self.stir + self.stir_by_modularity * modularity) * heat), 0), 4)
