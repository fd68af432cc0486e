"""The hand-written rules: `cooling_rule` for LouvainModularity-v0, `CoolingRule` for LouvainSearch-v0."""

import functools
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.evolution import GREEDY_GATES, gated_agent
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES
from clustergym.graphs.search.operations import OPERATIONS
from clustergym.graphs.search.state import FEATURES

_GREEDY, _ANNEAL, _RESTART, _RECENT, _RUNS = map(
    list(OPERATIONS).index, ("greedy", "anneal 1", "restart", "recombine recent", "recombine runs")
)
_LATEST, _SPENT, _LEFT, _BUDGET, _MODULARITY, _SIZE, _DENSITY = map(
    FEATURES.index, ("latest", "spent", "left", "budget", "modularity", "size", "density")
)


def _row(names: tuple[str, ...], **values: float) -> np.ndarray:
    return np.array([values.get(name, 0.0) for name in names])


@functools.cache
def cooling_rule(push: float = 0.7, noise: float = 0.1, cap: float = 4.0) -> Agent:
    """The greedy rule, made restless in the first sweep of each moving phase.

    There, staying loses `push * heat * stay_link`, and every option gains `noise * heat` times its noise.
    The heat is the share of passes left, so that the last is greedy, but at most `cap` times the modularity.
    The defaults are from `python -m benchmarks.cooling moves`, which sees generated graphs only.

    >>> cooling_rule(push=0.2).kind
    'gated'
    """
    # With the bias, at most zero outside the restless sweeps.
    heat = _row(CONTEXT_FEATURES, passes_left=1, first_sweep=1, refining=-1)
    excess = heat - _row(CONTEXT_FEATURES, modularity=cap)
    restless = _row(OPTION_FEATURES, stay_link=-push, noise=noise)
    hidden = np.array([heat, excess]), np.full(2, -1.0)
    return gated_agent([hidden, (np.column_stack([restless, -restless]), GREEDY_GATES)])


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
        >>> CoolingRule(stir=9, annealing=-9, recombining=-9)(observation)
        4
    """

    n_slots: ClassVar[int] = len(OPERATIONS)
    stir: float = 3.25
    stir_by_modularity: float = 0.66
    anneal: float = 2.12
    shape: float = 0.8
    annealing: float = 0.48
    annealing_by_modularity: float = -0.53
    annealing_by_density: float = 3.82
    recombining: float = 0.05
    recombining_by_modularity: float = 0.49
    recombining_by_progress: float = -0.34
    run_length: float = 1.83
    restarts: float = 1.23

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
