"""The multilevel engine. `advance` pauses with one node in hand; whoever decides then calls `move`.

    while advance(state):
        move(state, *greedy_choice(state))

Between the two, call either `greedy_choice` or `list_options`, once: both use up the node's links.
Every run ends, whatever is decided, because visits are budgeted per level and per pass.
"""

import numpy as np

from clustergym.core.compiled.intrinsics import prefetch
from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.graphs.engine.levels import BLOCK, next_sweep
from clustergym.graphs.engine.state import FINISHED, MOVING, REFINING, open_engine

#: Gains closer than this share of the node's degree are tied, so rounding cannot start a cycle of moves.
TIE = 1e-12
#: How many visits ahead a node's edges are fetched, since the hardware cannot guess a shuffled order.
AHEAD = 4


@inlined
def degree_in_hand(state: np.ndarray) -> float:
    engine = open_engine(state)
    return engine.degree[engine.head.first_row + engine.head.node]


@inlined
def edges_in_hand(state: np.ndarray) -> range:
    engine = open_engine(state)
    row = engine.head.first_row + engine.head.node
    return range(engine.indptr[row], engine.indptr[row + np.uint32(1)])


@inlined
def _pull(state: np.ndarray) -> float:
    """Times a community's degree: the link that chance would give. A gain is the real link less that."""
    return open_engine(state).head.null_scale * degree_in_hand(state)


@inlined
def own_expected(state: np.ndarray) -> float:
    engine = open_engine(state)
    others = engine.community_degree[engine.community[engine.head.node]] - degree_in_hand(state)
    return _pull(state) * max(others, 0.0)


@inlined
def can_leave(state: np.ndarray) -> bool:
    """Whether the node in hand may start a community of its own."""
    engine = open_engine(state)
    return engine.head.refines and engine.community_size[engine.community[engine.head.node]] > 1


@inlined
def _empty_community(state: np.ndarray) -> np.uint32:
    engine = open_engine(state)
    return engine.unused[np.uint32(engine.head.n_unused - 1)]


@inlined
def take_in_hand(state: np.ndarray, node: np.uint32) -> bool:
    """Sum the node's links by community, and say whether any leads out of its own."""
    engine = open_engine(state)
    head, link, community = engine.head, engine.link, engine.community
    head.node, own, leads_out = node, community[node], False
    if head.phase == MOVING:
        for edge in edges_in_hand(state):
            other = community[engine.indices[edge]]
            link[other] += engine.weights[edge]
            leads_out |= other != own
    else:
        enclosing, spare = engine.enclosing[node], np.uint32(len(link) - 1)
        for edge in edges_in_hand(state):
            inside = engine.enclosing[engine.indices[edge]] == enclosing
            other = community[engine.indices[edge]]
            link[other if inside else spare] += engine.weights[edge]
            leads_out |= inside
    head.own_link, link[own] = link[own], 0.0
    return leads_out


@inlined
def _next_in_queue(state: np.ndarray) -> np.uint32:
    engine = open_engine(state)
    head, queue = engine.head, engine.queue
    start = head.queue_start
    if head.n_nodes > BLOCK and head.sweep_left > 2 * AHEAD and start + 2 * AHEAD < len(queue):
        prefetch(engine.indptr, head.first_row + queue[start + 2 * AHEAD])
        prefetch(engine.degree, head.first_row + queue[start + 2 * AHEAD])
        edge = engine.indptr[head.first_row + queue[start + AHEAD]]
        prefetch(engine.indices, edge)
        prefetch(engine.weights, edge)
        prefetch(engine.weights, edge + 7)
    head.queue_start = 0 if start + 1 == len(queue) else start + 1
    head.sweep_left -= 1
    engine.queued[queue[start]] = 0
    return queue[start]


@inlined
def advance(state: np.ndarray) -> bool:
    """Take the next node that has a choice in hand. False once the run is over."""
    engine = open_engine(state)
    head = engine.head
    while head.phase != FINISHED:
        if head.sweep_left == 0:
            next_sweep(state)
            continue
        node = _next_in_queue(state)
        if head.phase == REFINING and engine.community_size[engine.community[node]] > 1:
            continue
        if take_in_hand(state, node):
            return True
        if can_leave(state) and head.own_link < own_expected(state):
            return True
    return False


@inlined
def _requeue_neighbours(state: np.ndarray, target: np.uint32) -> None:
    engine = open_engine(state)
    queue, end = engine.queue, engine.head.queue_end
    for edge in edges_in_hand(state):
        queue[end] = neighbour = engine.indices[edge]
        affected = (engine.community[neighbour] != target) & (engine.queued[neighbour] == 0)
        engine.queued[neighbour] |= affected
        end = np.uint32(end + affected)
        end = np.uint32(0) if end == len(queue) else end
    engine.head.queue_end = end


@inlined
def relocate(state: np.ndarray, target: np.uint32, link: float) -> None:
    """Put the node in hand into another community, and queue nothing."""
    engine = open_engine(state)
    head = engine.head
    own, degree = engine.community[head.node], degree_in_hand(state)
    if head.phase == MOVING:
        head.inside += 2 * (link - head.own_link)
        head.squares += 2 * degree * (engine.community_degree[target] - engine.community_degree[own] + degree)
    engine.community[head.node] = target
    head.n_unused -= engine.community_size[target] == 0
    engine.community_size[target] += 1
    engine.community_degree[target] += degree
    engine.community_size[own] -= 1
    remaining = max(engine.community_degree[own] - degree, 0.0)
    # An emptied community must weigh exactly nothing, whatever rounding left behind.
    engine.community_degree[own] = min(remaining, engine.community_size[own] * 1e200)
    engine.unused[head.n_unused] = own
    head.n_unused += engine.community_size[own] == 0


@inlined
def move(state: np.ndarray, target: np.uint32, link: float) -> None:
    """Put the node in hand into one of its options, to which it has `link`."""
    engine = open_engine(state)
    if target != engine.community[engine.head.node]:
        if engine.head.phase == MOVING:
            _requeue_neighbours(state, target)
        relocate(state, target, link)


@inlined
def _keep_best_options(state: np.ndarray, first: np.uint32, count: np.uint32, most: np.uint32) -> None:
    engine = open_engine(state)
    option, link, expected = engine.option, engine.option_link, engine.option_expected
    for place in range(first, most):
        best, highest = place, -np.inf
        for index in range(place, count):
            best = index if link[index] - expected[index] > highest else best
            highest = max(highest, link[index] - expected[index])
        option[place], option[best] = option[best], option[place]
        link[place], link[best] = link[best], link[place]
        expected[place], expected[best] = expected[best], expected[place]


@inlined
def list_options(state: np.ndarray, most: int) -> int:
    """Fill the `option` arrays and count them: staying, leaving if it can, then neighbouring communities.

    Of those last, only the ones of highest gain are kept if there would be more than `most` options.
    """
    engine = open_engine(state)
    option, option_link, count = engine.option, engine.option_link, np.uint32(1)
    option[0], option_link[0] = engine.community[engine.head.node], engine.head.own_link
    engine.option_expected[0], pull = own_expected(state), _pull(state)
    if can_leave(state):
        option[1], option_link[1], engine.option_expected[1] = _empty_community(state), 0.0, 0.0
        count = np.uint32(2)
    first = count
    for edge in edges_in_hand(state):
        other = engine.community[engine.indices[edge]]
        link, engine.link[other] = engine.link[other], 0.0
        option[count], option_link[count] = other, link
        engine.option_expected[count] = pull * engine.community_degree[other]
        count = np.uint32(count + (link > 0.0))
    if count > most:
        _keep_best_options(state, first, count, np.uint32(most))
    return most if count > most else int(np.int64(count))


@inlined
def staying_gain(state: np.ndarray) -> float:
    """With a little added, so that the node in hand stays on a tie."""
    return open_engine(state).head.own_link - own_expected(state) + TIE * degree_in_hand(state)


@inlined
def best_option(state: np.ndarray, best: float) -> tuple[np.uint32, float, float]:
    """The first option of the largest gain, its link and that gain, if staying is worth `best`."""
    engine = open_engine(state)
    choice, chosen_link, pull = engine.community[engine.head.node], engine.head.own_link, _pull(state)
    if best < 0.0 and can_leave(state):
        choice, chosen_link, best = _empty_community(state), 0.0, 0.0
    # A community met again has no link left and cannot win. That is quicker than listing each once.
    for edge in edges_in_hand(state):
        other = engine.community[engine.indices[edge]]
        link, engine.link[other] = engine.link[other], 0.0
        gain = link - pull * engine.community_degree[other]
        choice = other if gain > best else choice
        chosen_link = link if gain > best else chosen_link
        best = max(best, gain)
    return choice, chosen_link, best


@inlined
def greedy_choice(state: np.ndarray) -> tuple[np.uint32, float]:
    """Louvain's rule."""
    return best_option(state, staying_gain(state))[:2]


@lean_kernel
def run_greedy(state: np.ndarray, max_decisions: int) -> bool:
    """Decide by the classic rule. False if it stopped at `max_decisions` and can be called again."""
    for _ in range(max_decisions):
        if not advance(state):
            return True
        choice, link = greedy_choice(state)
        move(state, choice, link)
    return False


@lean_kernel
def settling_sweep(state: np.ndarray) -> bool:
    """Make each greedy move that gains, staying on the level. False if there was none.

    The first sweep after `begin` visits every node, and later ones only those on a community's border.
    """
    engine, moved = open_engine(state), False
    for node in range(engine.head.n_nodes):
        if engine.queued[node]:
            engine.queued[node] = on_border = take_in_hand(state, np.uint32(node))
            if on_border or engine.head.own_link < own_expected(state):
                choice, link = greedy_choice(state)
                moved |= choice != engine.community[node]
                move(state, choice, link)
    return moved
