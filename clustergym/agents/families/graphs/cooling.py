"""The cooling rule: a hand-written decider for LouvainModularity-v0, in the form of a gated network."""

import functools

import numpy as np

from clustergym.agents.agent import Agent
from clustergym.agents.evolution import GREEDY_GATES, gated_agent
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES


def _row(names: tuple[str, ...], **values: float) -> np.ndarray:
    return np.array([values.get(name, 0.0) for name in names])


@functools.cache
def cooling_rule(push: float = 0.7, noise: float = 0.1, cap: float = 4.0) -> Agent:
    """The greedy rule, made restless in the first sweep of each moving phase.

    There, staying loses `push * heat * stay_link`, and every option gains `noise * heat` times its noise.
    The heat is the share of passes left, so that the last is greedy, but at most `cap` times the modularity.
    The defaults are from `python -m benchmarks.cooling`, which sees generated graphs only.

    >>> cooling_rule(push=0.2).kind
    'gated'
    """
    # With the bias, at most zero outside the restless sweeps.
    heat = _row(CONTEXT_FEATURES, passes_left=1, first_sweep=1, refining=-1)
    excess = heat - _row(CONTEXT_FEATURES, modularity=cap)
    restless = _row(OPTION_FEATURES, stay_link=-push, noise=noise)
    hidden = np.array([heat, excess]), np.full(2, -1.0)
    return gated_agent([hidden, (np.column_stack([restless, -restless]), GREEDY_GATES)])
