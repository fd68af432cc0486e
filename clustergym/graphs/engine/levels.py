"""What the engine does between decisions: start sweeps, refine, aggregate, and begin the next pass."""

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.compiled.rng import random_below, random_bits, shuffle
from clustergym.graphs.engine.state import (
    FINISHED,
    MAX_COARSE_SWEEPS,
    MAX_LEVELS,
    MAX_SWEEPS,
    MOVING,
    PATIENT_SWEEPS,
    REFINING,
    VISIT_COST,
    current_modularity,
    mean_neighbours,
    open_engine,
)

NONE = np.uint32(2**32 - 1)
#: Runs of nodes are shuffled, then nodes within blocks that fit the cache: a full shuffle is much slower.
RUN, BLOCK = 256, 1024
ROUNDING = 1e-13


@subroutine
def _queue_every_node(state: np.ndarray) -> None:
    engine = open_engine(state)
    head, queue = engine.head, engine.queue
    n_nodes = np.int64(head.n_nodes)
    for node in range(n_nodes):
        queue[node] = node
        engine.queued[node] = 1
    for run in range(n_nodes // RUN - 1, 0, -1):
        other = random_below(head, run + 1)
        for offset in range(RUN):
            here, there = run * RUN + offset, other * RUN + offset
            queue[here], queue[there] = queue[there], queue[here]
    for start in range(0, n_nodes, BLOCK):
        shuffle(head, queue, start, min(start + BLOCK, n_nodes))
    head.queue_start = 0
    head.queue_end = n_nodes
    head.sweep_left = 0
    head.sweep = -1
    head.modularity_before_sweep = -np.inf


@subroutine
def begin_phase(state: np.ndarray, phase: int) -> None:
    """Recount the communities from `community`, and queue every node."""
    engine = open_engine(state)
    head = engine.head
    n_nodes, first_row = head.n_nodes, head.first_row
    for community in range(n_nodes):
        engine.community_degree[community] = 0.0
        engine.community_size[community] = 0
    for node in range(n_nodes):
        community = engine.community[node]
        engine.community_degree[community] += engine.degree[first_row + node]
        engine.community_size[community] += 1
    n_unused = 0
    for community in range(n_nodes):
        engine.unused[n_unused] = community
        n_unused += engine.community_size[community] == 0
    head.n_unused = n_unused
    head.phase, head.salt = phase, random_bits(head)
    sweeps = MAX_COARSE_SWEEPS if head.refines and head.level > 0 else MAX_SWEEPS
    head.visits_left = min(sweeps * np.int64(n_nodes), head.pass_deadline - head.visits)
    _queue_every_node(state)


@subroutine
def return_to_input(state: np.ndarray) -> None:
    """Make the input graph the current level."""
    engine = open_engine(state)
    head = engine.head
    head.level = head.first_row = engine.level_start[0] = 0
    head.n_nodes = head.n_input_nodes
    head.pass_deadline = head.visits + 2 * MAX_SWEEPS * head.n_input_nodes


@subroutine
def _renumber(
    labels: np.ndarray, count: int, renumbered: np.ndarray, new_label: np.ndarray, bound: int
) -> int:
    """Number labels below `bound` in order of first use, which keeps neighbours close in memory."""
    for label in range(bound):
        new_label[label] = NONE
    n_labels = 0
    for node in range(count):
        known = new_label[labels[node]]
        renumbered[node] = new_label[labels[node]] = min(known, np.uint32(n_labels))
        n_labels += known == NONE
    return n_labels


@inlined
def sort_by_group(
    group: np.ndarray, count: int, n_groups: int, ends: np.ndarray, members: np.ndarray
) -> None:
    for index in range(n_groups + 1):
        ends[index] = 0
    for node in range(count):
        ends[group[node] + 1] += 1
    for index in range(n_groups):
        ends[index + 1] += ends[index]
    for node in range(count):
        members[ends[group[node]]] = node
        ends[group[node]] += 1


@subroutine
def _contract(state: np.ndarray, group: np.ndarray, n_groups: int) -> None:
    """Write the graph whose nodes are the groups, and make it the current level."""
    engine = open_engine(state)
    head, link, indices, weights = engine.head, engine.link, engine.indices, engine.weights
    members, ends = engine.queue, engine.scratch
    sort_by_group(group, np.int64(head.n_nodes), n_groups, ends, members)
    bank = 1 + head.level % 2
    old_row, new_row = head.first_row, np.uint32(bank * len(engine.indptr) // 3)
    written, position = np.uint32(bank * len(indices) // 3), np.uint32(0)
    for coarse in range(np.uint32(n_groups)):
        engine.indptr[new_row + coarse] = row_start = written
        degree = 0.0
        for member in range(position, ends[coarse]):
            row = old_row + members[member]
            degree += engine.degree[row]
            for edge in range(engine.indptr[row], engine.indptr[np.uint32(row + 1)]):
                indices[written] = other = group[indices[edge]]
                written = np.uint32(written + 1)
                link[other] += weights[edge]
        link[coarse], position = 0.0, ends[coarse]
        met, written = range(row_start, written), row_start
        for edge in met:
            other = indices[edge]
            weight, link[other] = link[other], 0.0
            indices[written], weights[written] = other, weight
            written = np.uint32(written + (weight > 0.0))
        engine.degree[new_row + coarse] = degree
    engine.indptr[new_row + n_groups] = written
    head.first_row, head.n_nodes = new_row, n_groups


@subroutine
def aggregate(state: np.ndarray, groups: np.ndarray, enclosing: np.ndarray) -> None:
    """Go up a level: each of `groups` becomes a node, and starts in the community that encloses it."""
    engine = open_engine(state)
    head = engine.head
    n_nodes = np.int64(head.n_nodes)
    parent = engine.parent[engine.level_start[head.level] :]
    n_groups = _renumber(groups, n_nodes, parent, engine.scratch, n_nodes)
    for node in range(n_nodes):
        engine.unused[parent[node]] = enclosing[node]
    _renumber(engine.unused, n_groups, engine.community, engine.scratch, n_nodes)
    _contract(state, parent, n_groups)
    head.level += 1
    engine.level_start[head.level] = engine.level_start[head.level - 1] + n_nodes
    begin_phase(state, np.int64(MOVING))


@subroutine
def read_labels(state: np.ndarray) -> None:
    """Carry the current communities down to the input's nodes, in `labels`."""
    engine = open_engine(state)
    head, labels = engine.head, engine.labels
    top = engine.enclosing if head.phase == REFINING else engine.community
    for node in range(head.n_nodes):
        labels[node] = top[node]
    for level in range(head.level - 1, -1, -1):
        start = engine.level_start[level]
        # A parent's number never exceeds its child's, so going backwards needs no second array.
        for node in range(engine.level_start[level + 1] - start - 1, -1, -1):
            labels[node] = labels[engine.parent[start + node]]


@subroutine
def _end_pass(state: np.ndarray) -> None:
    engine = open_engine(state)
    head = engine.head
    head.passes_done += 1
    if head.passes_done >= head.n_passes:
        head.phase = FINISHED
        return
    read_labels(state)
    return_to_input(state)
    head.from_singletons = False
    for node in range(head.n_nodes):
        engine.community[node] = engine.labels[node]
    begin_phase(state, np.int64(MOVING))


@subroutine
def _end_phase(state: np.ndarray) -> None:
    engine = open_engine(state)
    head = engine.head
    anything_merged = head.n_unused > 0
    if head.phase == REFINING:
        aggregate(state, engine.community if anything_merged else engine.enclosing, engine.enclosing)
    elif not anything_merged or head.level == MAX_LEVELS or head.visits >= head.pass_deadline:
        _end_pass(state)
    elif head.refines:
        for node in range(head.n_nodes):
            engine.enclosing[node] = engine.community[node]
            engine.community[node] = node
        begin_phase(state, np.int64(REFINING))
    else:
        aggregate(state, engine.community, engine.community)


@subroutine
def next_sweep(state: np.ndarray) -> None:
    """Begin a sweep over the queued nodes, unless the phase is over: then move on to the next."""
    engine = open_engine(state)
    head, modularity = engine.head, current_modularity(state)
    n_queued = (np.int64(head.queue_end) + len(engine.queue) - np.int64(head.queue_start)) % len(engine.queue)
    # Louvain ends a level with the first sweep that gains nothing, so an agent cannot drag it out.
    # Leiden-type dynamics allow losses at first, but not a few nodes chasing each other through the budget.
    patience = PATIENT_SWEEPS if head.refines else -1
    stalled = head.sweep >= patience and modularity <= head.modularity_before_sweep
    if n_queued == 0 or head.visits_left <= 0 or stalled:
        _end_phase(state)
        return
    head.sweep_left, head.modularity_before_sweep = n_queued, modularity
    head.visits_left -= n_queued
    head.visits += n_queued
    head.work += n_queued * (mean_neighbours(state) + VISIT_COST)
    head.sweep += 1
    head.sweeps_begun += 1


@lean_kernel
def split_into_pieces(state: np.ndarray) -> tuple[float, float, int]:
    """Label each connected piece of each community, by first node, in `pieces`.

    Returns the pieces' modularity, how much of it came from splitting, and their number.
    """
    engine = open_engine(state)
    read_labels(state)
    unreached, frontier = engine.labels, engine.scratch
    n_pieces, squares = 0, 0.0
    for seed in range(engine.head.n_input_nodes):
        community = unreached[seed]
        if community == NONE:
            continue
        frontier[0], unreached[seed] = seed, NONE
        position, end, degree = np.uint32(0), np.uint32(1), 0.0
        while position < end:
            node = frontier[position]
            position = np.uint32(position + 1)
            engine.pieces[node] = n_pieces
            degree += engine.degree[node]
            for edge in range(engine.indptr[node], engine.indptr[node + 1]):
                neighbour = engine.indices[edge]
                if unreached[neighbour] == community:
                    frontier[end], unreached[neighbour], end = neighbour, NONE, np.uint32(end + 1)
        n_pieces += 1
        squares += degree * degree
    head = engine.head
    gain = head.null_scale * (head.squares - squares) / head.total_degree
    return current_modularity(state) + gain, gain if gain > ROUNDING else 0.0, n_pieces
