"""Annealing the engine's current level, with a memory of which nodes are worth a visit.

A node moves to its best other option if that loses less than a random allowance. Its *slack* is what the
move would have lost at its last visit, less what its neighbours' moves may have changed since. The allowance
is drawn first, so most nodes are passed over without reading an edge.
"""

import math

import numpy as np

from clustergym.core.compiled.jit import subroutine
from clustergym.core.compiled.rng import random_bits
from clustergym.graphs.engine.moves import best_option, edges_in_hand, relocate, staying_gain, take_in_hand
from clustergym.graphs.engine.state import VISIT_COST, mean_neighbours, open_engine

#: Quantiles of the exponential distribution, which are quicker to look up than a logarithm is to take.
_EXPONENTIAL = -np.log((np.arange(1024) + 0.5) / 1024)
#: Passing a node over costs about as much as reading this many edges.
SKIP_COST = 0.5


@subroutine
def begin_annealing(state: np.ndarray, slack: np.ndarray, unrest: np.ndarray) -> None:
    """A node's `unrest`, the unit of its allowance, is about how far chance makes its links differ."""
    engine = open_engine(state)
    # The first thermal sweep takes the place of the sweep under way, which has been paid for.
    engine.head.work -= engine.head.n_nodes * (mean_neighbours(state) + VISIT_COST)
    for node in range(engine.head.n_nodes):
        row = engine.head.first_row + node
        slack[node] = -1.0
        unrest[node] = math.sqrt(min(engine.head.mean_weight, engine.degree[row]) * engine.degree[row])


@subroutine
def thermal_sweep(state: np.ndarray, slack: np.ndarray, unrest: np.ndarray, temperature: float) -> None:
    engine = open_engine(state)
    head, community, work = engine.head, engine.community, 0
    for node in range(head.n_nodes):
        allowance = temperature * unrest[node] * _EXPONENTIAL[random_bits(head) >> np.uint64(54)]
        if allowance <= slack[node]:
            continue
        take_in_hand(state, np.uint32(node))
        own, edges = community[node], edges_in_hand(state)
        target, link, gain = best_option(state, -np.inf)
        slack[node] = loss = staying_gain(state) - gain
        work += len(edges) + VISIT_COST
        if loss < allowance and target != own:
            relocate(state, target, link)
            slack[node] = -loss
            work += len(edges) // 2
            for edge in edges:
                neighbour = engine.indices[edge]
                other = community[neighbour]
                slack[neighbour] -= engine.weights[edge] * (1 + (other == own) - 2 * (other == target))
    head.work += work + SKIP_COST * head.n_nodes


@subroutine
def end_annealing(state: np.ndarray, slack: np.ndarray) -> None:
    """Leave in the sweep under way only the nodes that may gain by a move."""
    engine = open_engine(state)
    head, count = engine.head, np.uint32(0)
    for node in range(head.n_nodes):
        engine.queue[count], engine.queued[node] = node, slack[node] < 0
        count = np.uint32(count + (slack[node] < 0))
    head.queue_start, head.queue_end, head.sweep_left = 0, count, count
    head.work += count * (mean_neighbours(state) + VISIT_COST)
    head.modularity_before_sweep = -np.inf
