"""What each thread of a `Crew` runs. A level's nodes are cut into blocks, and threads claim one at a time.

A thread's *view* is an engine that shares the graph with the others, and has its own head, links and copy of
the communities. A sweep takes the blocks in a few rounds. In a block, nodes move by the engine's own rule,
and see the moves made earlier in that block and in earlier rounds. The thread logs those moves and takes
them back. Before the next round, every thread makes all the logged moves in one order. So nothing depends on
which thread had which block, or on how many there are.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.intrinsics import atomic_add
from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.compiled.rng import scramble, shuffle
from clustergym.graphs.engine.levels import BLOCK, contract, flood
from clustergym.graphs.engine.moves import (
    best_option,
    edges_in_hand,
    has_choice,
    is_unsettled,
    look_ahead,
    restless_choice,
    staying_gain,
    transfer,
)
from clustergym.graphs.engine.start import load_rows
from clustergym.graphs.engine.state import MOVING, NONE, VISIT_COST, Floats, Indices, has_masses, open_engine
from clustergym.graphs.rows import Rows

N_BLOCKS = 256
#: The fields of which each view has its own. The first thread's communities are the engine's.
OWN_FIELDS = ("head", "link", "option", "unused")
COPIED_FIELDS = ("community", "community_mass", "community_countermass", "community_size")
#: In `woken`, the bit for a node that is yet to be visited in the block under way.
_WAITING = 128
Counts = Annotated[np.ndarray, np.int64]
Bytes = Annotated[np.ndarray, np.uint8]


class Board(NamedTuple):
    """What the threads tell each other. A block's entries in a per-node list begin at its first node."""

    claimed: Counts  # one number: how many of this step's blocks have been taken
    head: Annotated[Any, record(n_threads=np.int64, logged_from=np.int64, logged_to=np.int64)]
    bounds: Counts  # the first node of each block, and the end of the last
    order: Counts  # of the blocks in this sweep; those from `logged_from` to `logged_to` had the last round
    round: Counts  # per block: in which it was last visited, from 1
    n_queued: Counts  # per block, in the engine's `queue`
    n_moves: Counts  # per block
    starts: Counts  # per block: where its edges are written
    ends: Counts
    sums: Floats  # three for each block
    mover: Indices
    target: Indices
    woken: Bytes  # a row for each thread; per node, the last round in which a neighbour's move unsettled it
    saved: Floats  # a row for each thread: the sums that its block's moves have changed


BOARD = Layout(Board)
open_board = BOARD.opener()


def new_board(n_nodes: int, n_arcs: int, n_threads: int) -> np.ndarray:
    longest_block = (n_arcs // VISIT_COST + n_nodes) // N_BLOCKS + 8
    per_block = dict.fromkeys(("order", "round", "n_queued", "n_moves", "starts", "ends"), N_BLOCKS)
    per_thread = {"woken": n_threads * n_nodes, "saved": n_threads * 4 * longest_block}
    lengths = {
        "claimed": 1,
        "bounds": N_BLOCKS + 1,
        "sums": 3 * N_BLOCKS,
        "mover": n_nodes,
        "target": n_nodes,
    }
    board = BOARD.allocate(**lengths, **per_block, **per_thread)
    BOARD.view(board, "head")["n_threads"] = n_threads
    return board


@inlined
def _claim(board: np.ndarray) -> int:
    return atomic_add(open_board(board).claimed, 0, 1)


@inlined
def _row_start(rows: np.ndarray, board: np.ndarray, thread: int) -> int:
    return thread * (len(rows) // open_board(board).head.n_threads)


@lean_kernel
def cut_into_blocks(board: np.ndarray, ends: np.ndarray) -> None:
    """Of about equal cost. `ends` is like a graph's `indptr`."""
    bounds, count = open_board(board).bounds, len(ends) - 1
    total = np.int64(ends[count]) - np.int64(ends[0]) + VISIT_COST * count
    for block in range(N_BLOCKS + 1):
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            if (np.int64(ends[middle]) - np.int64(ends[0]) + VISIT_COST * middle) * N_BLOCKS < block * total:
                low = middle + 1
            else:
                high = middle
        bounds[block] = low


@lean_kernel
def load_blocks(view: np.ndarray, board: np.ndarray, _: int, rows: Rows, largest: float) -> None:
    shared = open_board(board)
    block = _claim(board)
    while block < N_BLOCKS:
        first, sums = shared.bounds[block], shared.sums[3 * block :]
        shared.starts[block] = rows[0][first]
        shared.ends[block], sums[0], sums[1], sums[2] = load_rows(
            view, rows, largest, first, shared.bounds[block + 1]
        )
        block = _claim(board)


@lean_kernel
def close_gaps(state: np.ndarray, board: np.ndarray, first_row: int) -> int:
    """Put the blocks' edges end to end, and return where they end."""
    engine, shared = open_engine(state), open_board(board)
    written = shared.starts[0]
    for block in range(N_BLOCKS):
        start, count = shared.starts[block], shared.ends[block] - shared.starts[block]
        if start > written:
            for row in range(first_row + shared.bounds[block], first_row + shared.bounds[block + 1]):
                engine.indptr[row] -= start - written
            _shift(engine.indices[written:], engine.indices[start:], count)
            _shift(engine.weights[written:], engine.weights[start:], count)
        written += count
    return written


@subroutine
def _shift(target: np.ndarray, source: np.ndarray, count: int) -> None:
    for index in range(np.uint64(count)):
        target[index] = source[index]


@subroutine
def _copy_communities(view: np.ndarray, thread: int, state: np.ndarray) -> None:
    own, engine = open_engine(view), open_engine(state)
    count = np.int64(engine.head.n_nodes) * (thread > 0)
    _shift(own.community, engine.community, count)
    _shift(own.community_size, engine.community_size, count)
    _shift(own.community_mass, engine.community_mass, count)
    _shift(own.community_countermass, engine.community_countermass, count * has_masses(state))


@lean_kernel
def queue_all(view: np.ndarray, board: np.ndarray, thread: int, state: np.ndarray) -> None:
    """Begin a phase."""
    engine, shared = open_engine(view), open_board(board)
    _copy_communities(view, thread, state)
    engine.head.refines = False  # two blocks would leave for the same empty community
    block = _claim(board)
    while block < N_BLOCKS:
        first, end = shared.bounds[block], shared.bounds[block + 1]
        for node in range(first, end):
            engine.queue[node], engine.queued[node] = node, 1
        engine.head.rng = scramble(engine.head.salt + np.uint64(block))
        for start in range(first, end, BLOCK):
            shuffle(engine.head, engine.queue, start, min(start + BLOCK, end))
        shared.n_queued[block] = end - first
        block = _claim(board)


@lean_kernel
def order_blocks(state: np.ndarray, board: np.ndarray) -> None:
    """Begin a sweep."""
    shared = open_board(board)
    for block in range(N_BLOCKS):
        shared.order[block] = block
    shuffle(open_engine(state).head, shared.order, np.int64(0), np.int64(N_BLOCKS))
    shared.head.logged_from = shared.head.logged_to = 0


@lean_kernel
def make_logged_moves(view: np.ndarray, board: np.ndarray) -> None:
    shared = open_board(board)
    for block in shared.order[shared.head.logged_from : shared.head.logged_to]:
        first = np.uint64(shared.bounds[block])
        for entry in range(first, first + np.uint64(shared.n_moves[block])):
            transfer(view, shared.mover[entry], shared.target[entry])


@subroutine
def _take_back(view: np.ndarray, board: np.ndarray, saved: np.ndarray, block: int) -> None:
    """Restoring the sums, and not reversing the additions, leaves no trace in their rounding."""
    engine, shared = open_engine(view), open_board(board)
    first = shared.bounds[block]
    for count in range(shared.n_moves[block] - 1, -1, -1):
        node, target, own = shared.mover[first + count], shared.target[first + count], engine.option[count]
        engine.community[node] = own
        engine.community_size[own] += 1
        engine.community_size[target] -= 1
        engine.community_mass[own], engine.community_mass[target] = saved[4 * count], saved[4 * count + 1]
        if has_masses(view):
            sums = engine.community_countermass
            sums[own], sums[target] = saved[4 * count + 2], saved[4 * count + 3]


@inlined
def _log_move(
    view: np.ndarray, board: np.ndarray, saved: np.ndarray, entry: int, count: int, target: np.uint32
) -> None:
    engine, shared = open_engine(view), open_board(board)
    engine.option[count] = own = engine.community[engine.head.node]
    shared.mover[entry], shared.target[entry] = engine.head.node, target
    saved[4 * count], saved[4 * count + 1] = engine.community_mass[own], engine.community_mass[target]
    if has_masses(view):
        sums = engine.community_countermass
        saved[4 * count + 2], saved[4 * count + 3] = sums[own], sums[target]


@subroutine
def _visit_block(view: np.ndarray, board: np.ndarray, thread: int, block: int, push: float) -> None:
    engine, shared = open_engine(view), open_board(board)
    head, woken = engine.head, shared.woken[_row_start(shared.woken, board, thread) :]
    saved = shared.saved[_row_start(shared.saved, board, thread) :]
    first, count, now, repels = shared.bounds[block], 0, np.uint8(shared.round[block]), head.repels
    head.sweep_left = shared.n_queued[block]
    for node in engine.queue[first : first + head.sweep_left]:
        woken[node] |= _WAITING
    for position in range(np.uint32(first), np.uint32(first + head.sweep_left)):
        look_ahead(view, position)
        head.sweep_left -= 1
        node = engine.queue[position]
        woken[node] &= _WAITING - 1
        if not has_choice(view, node):
            continue
        target = restless_choice(view, push)[0]
        if target == engine.community[node]:
            continue
        _log_move(view, board, saved, first + count, count, target)
        count += 1
        if head.phase == MOVING:
            for edge in edges_in_hand(view):
                neighbour = engine.indices[edge]
                woken[neighbour] = max(
                    woken[neighbour], np.uint8(now * is_unsettled(view, edge, target, repels))
                )
        transfer(view, node, target)
    shared.n_moves[block] = count
    _take_back(view, board, saved, block)


@lean_kernel
def visit_blocks(
    view: np.ndarray, board: np.ndarray, thread: int, end: int, now: int, sweep: int, push: float
) -> None:
    """Round `now` of a sweep: the blocks after the last round's, up to this place in their order."""
    shared = open_board(board)
    open_engine(view).head.sweep = sweep
    make_logged_moves(view, board)
    place = shared.head.logged_to + _claim(board)
    while place < end:
        shared.round[shared.order[place]] = now
        _visit_block(view, board, thread, shared.order[place], push)
        place = shared.head.logged_to + _claim(board)


@subroutine
def _take_latest(latest: np.ndarray, other: np.ndarray) -> None:
    for index in range(np.uint64(len(latest))):
        latest[index], other[index] = max(latest[index], other[index]), 0


@lean_kernel
def queue_woken(view: np.ndarray, board: np.ndarray, _: int) -> None:
    """End a sweep: queue the nodes that were unsettled, unless they had a visit in a later round."""
    engine, shared = open_engine(view), open_board(board)
    queue, queued, woken = engine.queue, engine.queued, shared.woken
    make_logged_moves(view, board)
    block = _claim(board)
    while block < N_BLOCKS:
        first, end, visited = shared.bounds[block], shared.bounds[block + 1], shared.round[block]
        for other in range(1, shared.head.n_threads):
            _take_latest(woken[first:end], woken[_row_start(woken, board, other) + first :])
        position = np.uint64(first)
        for node in range(np.uint64(first), np.uint64(end)):
            is_due = woken[node] > queued[node] * (visited - 1)
            queue[position], queued[node], woken[node] = node, is_due, 0
            position += np.uint64(is_due)
        shared.n_queued[block] = np.int64(position) - first
        block = _claim(board)


@lean_kernel
def count_member_edges(view: np.ndarray, board: np.ndarray, _: int) -> None:
    """For blocks of groups, the room that `contract` needs, in `ends`."""
    engine, shared = open_engine(view), open_board(board)
    indptr = engine.indptr[engine.head.first_row :]
    block = _claim(board)
    while block < N_BLOCKS:
        first, end, room = shared.bounds[block], shared.bounds[block + 1], 0
        for node in engine.queue[
            engine.scratch[first - 1] * (first > 0) : engine.scratch[end - 1] * (end > 0)
        ]:
            room += indptr[np.uint32(node + 1)] - indptr[node]
        shared.ends[block] = room
        block = _claim(board)


@lean_kernel
def contract_blocks(view: np.ndarray, board: np.ndarray, _: int) -> None:
    shared = open_board(board)
    block = _claim(board)
    while block < N_BLOCKS:
        first, end = shared.bounds[block], shared.bounds[block + 1]
        shared.ends[block] = contract(view, first, end, np.uint32(shared.starts[block]))
        block = _claim(board)


@lean_kernel
def sum_cut_edges(view: np.ndarray, board: np.ndarray, _: int, state: np.ndarray) -> None:
    """The weight between communities, in the first of `sums`."""
    engine, shared = open_engine(state), open_board(board)
    indptr, community = engine.indptr[engine.head.first_row :], engine.community
    block = _claim(board)
    while block < N_BLOCKS:
        cut = 0.0
        for node in range(shared.bounds[block], shared.bounds[block + 1]):
            own = community[node]
            for edge in range(indptr[node], indptr[node + 1]):
                cut += engine.weights[edge] * (community[engine.indices[edge]] != own)
        shared.sums[block] = cut
        block = _claim(board)


@lean_kernel
def queue_gainers(view: np.ndarray, board: np.ndarray, thread: int, state: np.ndarray) -> None:
    """Mark in `queued` the nodes that would gain by a move, and move none."""
    engine, shared = open_engine(view), open_board(board)
    _copy_communities(view, thread, state)
    engine.head.n_unused = 1  # which community is empty does not matter
    block = _claim(board)
    while block < N_BLOCKS:
        count = 0
        for node in range(np.uint32(shared.bounds[block]), np.uint32(shared.bounds[block + 1])):
            gains = has_choice(view, node) and best_option(view, staying_gain(view))[2] > staying_gain(view)
            engine.queued[node] = gains
            count += gains
        shared.n_queued[block] = count
        block = _claim(board)


@lean_kernel
def flood_share(view: np.ndarray, board: np.ndarray, thread: int, owners: np.ndarray) -> None:
    """Flood the communities in the engine's `labels` that this thread is the first to claim."""
    engine = open_engine(view)
    unreached, n_nodes = engine.option, engine.head.n_input_nodes
    _shift(unreached, engine.labels, n_nodes)
    for seed in range(n_nodes):
        label = unreached[seed]
        if label == NONE:
            continue
        # Whoever comes first to a community signs it.
        if not owners[label] and not atomic_add(owners, np.int64(label), 1):
            atomic_add(owners, np.int64(label), (thread + 1) << 32)
        if owners[label] >> 32 == thread + 1:
            flood(view, unreached, engine.unused, seed)
