"""What the engine does between decisions: start sweeps, refine, aggregate, and begin the next pass."""

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.compiled.rng import random_below, random_bits, shuffle
from clustergym.graphs.engine.state import (
    CONTRACTING,
    FINISHED,
    MAX_COARSE_SWEEPS,
    MAX_LEVELS,
    MAX_SWEEPS,
    MOVING,
    NONE,
    PATIENT_SWEEPS,
    REFINING,
    VISIT_COST,
    current_modularity,
    has_masses,
    masses_of,
    mean_neighbours,
    open_engine,
)

#: Runs of nodes are shuffled, then nodes within blocks that fit the cache: a full shuffle is much slower.
RUN, BLOCK = 256, 1024
ROUNDING = 1e-13


@subroutine
def queue_every_node(state: np.ndarray) -> None:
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
    n_nodes = head.n_nodes
    for community in range(n_nodes):
        engine.community_mass[community] = 0.0
        engine.community_size[community] = 0
    for node in range(n_nodes):
        community = engine.community[node]
        engine.community_mass[community] += masses_of(state, np.uint32(node))[0]
        engine.community_size[community] += 1
    if has_masses(state):
        for community in range(n_nodes):
            engine.community_countermass[community] = 0.0
        for node in range(n_nodes):
            engine.community_countermass[engine.community[node]] += masses_of(state, np.uint32(node))[1]
    n_unused = 0
    for community in range(n_nodes):
        engine.unused[n_unused] = community
        n_unused += engine.community_size[community] == 0
    head.n_unused = n_unused
    head.phase, head.salt = phase, random_bits(head)
    sweeps = MAX_COARSE_SWEEPS if head.refines and head.level > 0 else MAX_SWEEPS
    head.visits_left = min(sweeps * np.int64(n_nodes), head.pass_deadline - head.visits)
    if not head.on_threads:
        queue_every_node(state)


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


@inlined
def next_bank(state: np.ndarray) -> tuple[np.uint32, np.uint32]:
    """The first row and the first edge of the next level's graph."""
    engine = open_engine(state)
    bank = 1 + engine.head.level % 2
    return np.uint32(bank * len(engine.indptr) // 3), np.uint32(bank * len(engine.indices) // 3)


@subroutine
def _contract_objective(state: np.ndarray, first: int, end: int) -> None:
    engine, new_row = open_engine(state), next_bank(state)[0]
    for coarse in range(first, end):
        mass, countermass, tied = 0.0, 0.0, NONE
        for member in engine.queue[
            engine.scratch[coarse - 1] if coarse else np.uint32(0) : engine.scratch[coarse]
        ]:
            mass += masses_of(state, member)[0]
            countermass += masses_of(state, member)[1]
            tied = min(tied, engine.tied[engine.head.first_row + member]) if len(engine.tied) else tied
        if has_masses(state):
            engine.mass[new_row + coarse], engine.countermass[new_row + coarse] = mass, countermass
        if len(engine.tied):
            engine.tied[new_row + coarse] = tied


@subroutine
def contract(state: np.ndarray, first: int, end: int, written: np.uint32) -> np.uint32:
    """Write the next level's rows for these groups, from edge `written` on, and return where they end.

    It needs room for all their members' edges. The members are in `queue`, up to each group's `scratch`.
    """
    engine = open_engine(state)
    head, link, indices, weights = engine.head, engine.link, engine.indices, engine.weights
    members, ends, group = engine.queue, engine.scratch, engine.parent[engine.level_start[head.level] :]
    old_row, new_row = head.first_row, next_bank(state)[0]
    position = ends[first - 1] if first else np.uint32(0)
    for coarse in range(np.uint32(first), np.uint32(end)):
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
            written = np.uint32(written + (weight != 0.0))
        engine.degree[new_row + coarse] = degree
    if has_masses(state) or len(engine.tied):
        _contract_objective(state, first, end)
    return written


@subroutine
def enter_next_level(state: np.ndarray, written: np.uint32) -> None:
    """Once every group is contracted, and their edges end at `written`."""
    engine = open_engine(state)
    head = engine.head
    head.first_row = next_bank(state)[0]
    engine.indptr[head.first_row + head.n_groups] = written
    head.level += 1
    engine.level_start[head.level] = engine.level_start[head.level - 1] + head.n_nodes
    head.n_nodes = head.n_groups
    begin_phase(state, np.int64(MOVING))


@subroutine
def aggregate(state: np.ndarray, groups: np.ndarray, enclosing: np.ndarray) -> None:
    """Go up a level: each of `groups` becomes a node, and starts in the community that encloses it."""
    engine = open_engine(state)
    head = engine.head
    n_nodes = np.int64(head.n_nodes)
    parent = engine.parent[engine.level_start[head.level] :]
    head.n_groups = n_groups = _renumber(groups, n_nodes, parent, engine.scratch, n_nodes)
    for node in range(n_nodes):
        engine.unused[parent[node]] = enclosing[node]
    _renumber(engine.unused, n_groups, engine.community, engine.scratch, n_nodes)
    sort_by_group(parent, n_nodes, n_groups, engine.scratch, engine.queue)
    head.phase = CONTRACTING
    if not head.on_threads:
        enter_next_level(state, contract(state, np.int64(0), n_groups, next_bank(state)[1]))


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
def end_phase(state: np.ndarray) -> None:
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
        end_phase(state)
        return
    head.sweep_left, head.modularity_before_sweep = n_queued, modularity
    head.visits_left -= n_queued
    head.visits += n_queued
    head.work += n_queued * (mean_neighbours(state) + VISIT_COST)
    head.sweep += 1
    head.sweeps_begun += 1


@inlined
def flood(state: np.ndarray, unreached: np.ndarray, frontier: np.ndarray, seed: int) -> None:
    """Write `seed` in `pieces` for its connected piece, and strike those nodes from the labels `unreached`.

    Nodes that are fixed together count as linked. The piece's part of `squares` goes in `piece_squares`.
    """
    engine, community = open_engine(state), unreached[seed]
    frontier[0], unreached[seed] = seed, NONE
    position, end, mass, countermass = np.uint32(0), np.uint32(1), 0.0, 0.0
    while position < end:
        node = frontier[position]
        position = np.uint32(position + 1)
        engine.pieces[node] = seed
        mass += engine.mass[node] if has_masses(state) else engine.degree[node]
        countermass += engine.countermass[node] if has_masses(state) else 0.0
        for edge in range(engine.indptr[node], engine.indptr[node + 1]):
            neighbour = engine.indices[edge]
            if unreached[neighbour] == community:
                frontier[end], unreached[neighbour], end = neighbour, NONE, np.uint32(end + 1)
        if len(engine.tied) and engine.tied[node] != NONE and unreached[engine.tied[node]] == community:
            frontier[end], unreached[engine.tied[node]], end = engine.tied[node], NONE, np.uint32(end + 1)
    engine.piece_squares[seed] = mass * mass - countermass * countermass


@lean_kernel
def number_pieces(state: np.ndarray) -> tuple[float, float, int]:
    """The end of `split_into_pieces`, once each piece has been flooded from its first node."""
    engine, n_pieces, squares = open_engine(state), 0, 0.0
    head, pieces = engine.head, engine.pieces
    for node in range(head.n_input_nodes):
        if pieces[node] == node:
            pieces[node] = n_pieces
            n_pieces += 1
            squares += engine.piece_squares[node]
        else:
            pieces[node] = pieces[pieces[node]]
    gain = head.null_scale * (head.squares - squares) / head.total_degree
    return current_modularity(state) + gain, gain if gain > ROUNDING else 0.0, n_pieces


@lean_kernel
def split_into_pieces(state: np.ndarray) -> tuple[float, float, int]:
    """Label each connected piece of each community, by first node, in `pieces`.

    Returns the pieces' modularity, how much of it came from splitting, and their number.
    Where weights are negative a split could lose, so communities stay whole.
    """
    engine = open_engine(state)
    read_labels(state)
    labels, n_nodes = engine.labels, engine.head.n_input_nodes
    if engine.head.repels:
        return (
            current_modularity(state),
            0.0,
            _renumber(labels, n_nodes, engine.pieces, engine.scratch, n_nodes),
        )
    for seed in range(n_nodes):
        if labels[seed] != NONE:
            flood(state, labels, engine.scratch, seed)
    return number_pieces(state)
