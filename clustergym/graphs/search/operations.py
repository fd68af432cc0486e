"""The operations of the search for a graph's best partition. LouvainSearch-v0 and `cluster` both run these.

    begin_search(state, rng, budget, labels)
    while not is_spent(state):
        start_operation(state, operation)
        while not run_operation(state, max_decisions):
            pass

Each is a Leiden-type pass of the engine. They differ in where it begins, and in how it lets moves lose.
"""

import math
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.graphs.engine.annealing import begin_annealing, end_annealing, thermal_sweep
from clustergym.graphs.engine.levels import (
    NONE,
    aggregate,
    begin_phase,
    read_labels,
    return_to_input,
    sort_by_group,
)
from clustergym.graphs.engine.moves import advance, best_option, move, own_expected, run_greedy, staying_gain
from clustergym.graphs.engine.start import begin
from clustergym.graphs.engine.state import (
    MOVING,
    VISIT_COST,
    current_modularity,
    mean_neighbours,
    open_engine,
)
from clustergym.graphs.search.state import KEPT, open_search

#: Where a pass begins: at the current partition, with every node alone, or at the best partition with the
#: nodes held together that it shares with the recent results, or with the ends of earlier runs.
CURRENT, ALONE, RECENT, RUNS = range(4)


class Operation(NamedTuple):
    origin: int = CURRENT
    push: float = 0.0  # in a level's first sweep, staying loses this share of its links
    temperature: float = 0.0  # at which each level is annealed first


OPERATIONS = {
    "greedy": Operation(),
    "stir 1": Operation(push=0.15),
    "stir 2": Operation(push=0.33),
    "stir 3": Operation(push=0.55),
    "stir 4": Operation(push=0.8),
    "anneal 1": Operation(temperature=0.12),
    "anneal 2": Operation(temperature=0.19),
    "anneal 3": Operation(temperature=0.27),
    "restart": Operation(ALONE, push=0.55),
    "recombine recent": Operation(RECENT, temperature=0.25),
    "recombine runs": Operation(RUNS, temperature=0.25),
}
_ORIGIN, _PUSH, _TEMPERATURE = map(np.array, zip(*OPERATIONS.values(), strict=True))
#: A recombination ends with this pass. Without it, one that changes nothing is an almost free step, which a
#: DQN with no discount comes to overrate, and then repeats until the budget is gone.
_AFTER_RECOMBINING = list(OPERATIONS).index("stir 1")
#: Annealing a level takes this many sweeps, over which the temperature falls by this share.
HOT_SWEEPS, COOLING = 10, 0.4
#: The unit of work is this many visits to every node of the input: about what a restless pass takes.
SWEEPS_IN_A_PASS = 5


@inlined
def _copy(source: np.ndarray, target: np.ndarray, count: int) -> None:
    for index in range(count):
        target[index] = source[index]


@subroutine
def _describe_graph(state: np.ndarray) -> None:
    search = open_search(state)
    head, engine, n_nodes = search.head, open_engine(search.engine), len(search.best)
    neighbours, roots = mean_neighbours(search.engine) if n_nodes else 0.0, 0.0
    for node in range(n_nodes):
        roots += math.sqrt(engine.degree[node])
    head.sweep_cost = max(n_nodes, 1) * (neighbours + VISIT_COST)
    head.density = min(math.log1p(neighbours) / 6, 1.0)
    head.evenness = min(roots**2 / max(n_nodes, 1) / engine.head.total_degree, 1.0)


@lean_kernel
def begin_search(state: np.ndarray, rng: np.uint64, budget: float, labels: np.ndarray) -> None:
    """Start at `labels`, or for `SINGLETONS` at the partition that Louvain finds with this stream."""
    search = open_search(state)
    head, engine, n_nodes = search.head, open_engine(search.engine), len(search.best)
    begin(search.engine, rng, False, 1, labels)
    _describe_graph(state)
    if not len(labels):
        run_greedy(search.engine, np.int64(2**62))
    read_labels(search.engine)
    engine.head.refines, engine.head.work = True, 0
    _copy(engine.labels, search.best, n_nodes)
    for row in range(KEPT):
        _copy(engine.labels, search.recent[row * n_nodes :], n_nodes)
        _copy(engine.labels, search.runs[row * n_nodes :], n_nodes)
    for operation in range(len(search.spent)):
        search.spent[operation] = 0.0
    head.first = head.best = current_modularity(search.engine)
    head.budget, head.operation = budget, -1
    head.work = head.change = head.improved_at = head.steps = head.restarts = 0


@lean_kernel
def is_spent(state: np.ndarray) -> bool:
    head = open_search(state).head
    return head.work >= head.budget


@subroutine
def _split_current(state: np.ndarray, other: np.ndarray) -> None:
    """Part the nodes that the engine's `labels` put together and `other` does not."""
    search = open_search(state)
    engine, n_nodes = open_engine(search.engine), len(search.best)
    cells, members, last_cell, new_cell = engine.labels, engine.queue, engine.enclosing, engine.unused
    sort_by_group(cells, n_nodes, n_nodes, engine.scratch, members)
    for label in range(n_nodes):
        last_cell[label] = NONE
    n_cells = 0
    for position in range(n_nodes):
        node = members[position]
        label = other[node]
        if last_cell[label] != cells[node]:
            last_cell[label], new_cell[label] = cells[node], n_cells
            n_cells += 1
        cells[node] = new_cell[label]


@subroutine
def _set_restlessness(state: np.ndarray, operation: int) -> None:
    head = open_search(state).head
    head.push, head.temperature = _PUSH[operation], _TEMPERATURE[operation]
    head.annealed_level, head.hot_sweeps, head.on_cores = -1, 0, _ORIGIN[operation] >= RECENT


@subroutine
def _begin_at_current(state: np.ndarray) -> None:
    search = open_search(state)
    engine = open_engine(search.engine)
    return_to_input(search.engine)
    _copy(engine.labels, engine.community, len(search.best))
    begin_phase(search.engine, np.int64(MOVING))
    engine.head.passes_done = 0


@lean_kernel
def start_operation(state: np.ndarray, operation: int) -> None:
    search = open_search(state)
    head, engine, n_nodes = search.head, open_engine(search.engine), len(search.best)
    head.operation = operation
    _set_restlessness(state, operation)
    head.change, origin = -current_modularity(search.engine), _ORIGIN[operation]
    if origin == CURRENT:
        _begin_at_current(state)
    elif origin == ALONE:
        _copy(engine.labels, search.runs[head.restarts % KEPT * n_nodes :], n_nodes)
        head.restarts += 1
        begin(search.engine, engine.head.rng, True, 1, engine.labels[:0])
    else:
        others = search.recent if origin == RECENT else search.runs
        for row in range(KEPT):
            _split_current(state, others[row * n_nodes :])
        _split_current(state, search.best)
        begin(search.engine, engine.head.rng, True, 1, search.best)
        aggregate(search.engine, engine.labels, engine.community)
        engine.head.work = head.sweep_cost


@subroutine
def _end_pass(state: np.ndarray) -> bool:
    """Pay for it and keep its result. False if the operation goes on."""
    search = open_search(state)
    head, engine, n_nodes = search.head, open_engine(search.engine), len(search.best)
    read_labels(search.engine)
    cost, modularity = max(engine.head.work / head.sweep_cost, 1.0), current_modularity(search.engine)
    search.spent[head.operation] += cost / SWEEPS_IN_A_PASS
    head.work += cost / SWEEPS_IN_A_PASS
    engine.head.work = 0
    if modularity > head.best + 1e-13:
        head.best, head.improved_at = modularity, head.work
        _copy(engine.labels, search.best, n_nodes)
    if head.on_cores:
        _set_restlessness(state, np.int64(_AFTER_RECOMBINING))
        _begin_at_current(state)
        return False
    _copy(engine.labels, search.recent[head.steps % KEPT * n_nodes :], n_nodes)
    head.steps += 1
    head.change += modularity
    return True


@subroutine
def _anneal_once(state: np.ndarray) -> None:
    search = open_search(state)
    head = search.head
    if head.hot_sweeps == HOT_SWEEPS:
        begin_annealing(search.engine, search.slack, search.unrest)
    heat = 1 - COOLING * (1 - head.hot_sweeps / HOT_SWEEPS)
    thermal_sweep(search.engine, search.slack, search.unrest, heat * head.temperature)
    head.hot_sweeps -= 1
    if not head.hot_sweeps:
        end_annealing(search.engine, search.slack)


@lean_kernel
def run_operation(state: np.ndarray, max_decisions: int) -> bool:
    """False if it stopped at `max_decisions` and can be called again."""
    search = open_search(state)
    head, level = search.head, open_engine(search.engine).head
    while max_decisions > 0:
        if head.hot_sweeps:
            _anneal_once(state)
            max_decisions -= level.n_nodes
            continue
        if not advance(search.engine):
            if _end_pass(state):
                return True
            continue
        staying = staying_gain(search.engine)
        if level.sweep == 0 and level.phase == MOVING:
            staying -= head.push * (level.own_link + own_expected(search.engine)) / 2
        target, link, _ = best_option(search.engine, staying)
        move(search.engine, target, link)
        max_decisions -= 1
        if head.temperature > 0 and head.annealed_level != level.level and level.phase == MOVING:
            head.annealed_level, head.hot_sweeps = level.level, HOT_SWEEPS
    return False


@lean_kernel
def return_to_best(state: np.ndarray) -> None:
    """Put the engine on the input graph, at the best partition. No operation can follow."""
    search = open_search(state)
    begin(search.engine, np.uint64(0), True, 1, search.best)
