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
from clustergym.graphs.engine.state import (
    FINISHED,
    MOVING,
    NONE,
    REFINING,
    has_masses,
    masses_of,
    open_engine,
)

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
def _pulls(state: np.ndarray) -> tuple[float, float]:
    """What the node in hand multiplies a community's mass and countermass by."""
    head = open_engine(state).head
    mass, countermass = masses_of(state, head.node)
    return head.null_scale * mass, head.null_scale * countermass


@inlined
def _expected(state: np.ndarray, pulls: tuple[float, float], community: np.uint32, general: bool) -> float:
    """The link that chance would give. A gain is the real link less that. `general` is `has_masses`."""
    engine = open_engine(state)
    expected = pulls[0] * engine.community_mass[community]
    return expected - pulls[1] * engine.community_countermass[community] if general else expected


@inlined
def own_expected(state: np.ndarray) -> float:
    engine = open_engine(state)
    own, pulls = engine.community[engine.head.node], _pulls(state)
    mass, countermass = masses_of(state, engine.head.node)
    expected = pulls[0] * max(engine.community_mass[own] - mass, 0.0)
    if has_masses(state):
        expected -= pulls[1] * (engine.community_countermass[own] - countermass)
    return expected


@inlined
def option_terms(state: np.ndarray, option: np.uint32) -> tuple[float, float]:
    """The link to a listed option, and that expected by chance. A negative one adds to the other instead."""
    engine = open_engine(state)
    link, expected = engine.option_link[option], engine.option_expected[option]
    if has_masses(state):
        return max(link, 0.0) + max(-expected, 0.0), max(expected, 0.0) + max(-link, 0.0)
    return link, expected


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
    if len(engine.tied) and engine.tied[head.first_row + node] != NONE:
        head.own_link = np.inf  # nothing draws a fixed node away
        return False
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
def look_ahead(state: np.ndarray, start: np.uint32) -> None:
    """Fetch the rows of the nodes that come soon after this place in the queue."""
    engine = open_engine(state)
    head, queue = engine.head, engine.queue
    if head.n_nodes > BLOCK and head.sweep_left > 2 * AHEAD and start + 2 * AHEAD < len(queue):
        prefetch(engine.indptr, head.first_row + queue[start + 2 * AHEAD])
        prefetch(engine.degree, head.first_row + queue[start + 2 * AHEAD])
        edge = engine.indptr[head.first_row + queue[start + AHEAD]]
        prefetch(engine.indices, edge)
        prefetch(engine.weights, edge)
        prefetch(engine.weights, edge + 7)


@inlined
def _next_in_queue(state: np.ndarray) -> np.uint32:
    engine = open_engine(state)
    head, queue = engine.head, engine.queue
    start = head.queue_start
    look_ahead(state, start)
    head.queue_start = 0 if start + 1 == len(queue) else start + 1
    head.sweep_left -= 1
    engine.queued[queue[start]] = 0
    return queue[start]


@inlined
def has_choice(state: np.ndarray, node: np.uint32) -> bool:
    """Take a node in hand, unless it has company in refining, and say whether it has anywhere to go."""
    engine = open_engine(state)
    if engine.head.phase == REFINING and engine.community_size[engine.community[node]] > 1:
        return False
    return take_in_hand(state, node) or (can_leave(state) and engine.head.own_link < own_expected(state))


@inlined
def advance(state: np.ndarray) -> bool:
    """Take the next node that has a choice in hand. False once the run is over."""
    engine = open_engine(state)
    head = engine.head
    while head.phase != FINISHED:
        if head.sweep_left == 0:
            next_sweep(state)
            continue
        if has_choice(state, _next_in_queue(state)):
            return True
    return False


@inlined
def is_unsettled(state: np.ndarray, edge: np.uint32, target: np.uint32, repels: bool) -> bool:
    """Whether a move of the node in hand to `target` may make the neighbour on this edge want to move."""
    engine = open_engine(state)
    return (engine.community[engine.indices[edge]] != target) | (repels and engine.weights[edge] < 0.0)


@inlined
def _requeue_neighbours(state: np.ndarray, target: np.uint32, repels: bool) -> None:
    engine = open_engine(state)
    queue, end = engine.queue, engine.head.queue_end
    for edge in edges_in_hand(state):
        queue[end] = neighbour = engine.indices[edge]
        affected = is_unsettled(state, edge, target, repels) & (engine.queued[neighbour] == 0)
        engine.queued[neighbour] |= affected
        end = np.uint32(end + affected)
        end = np.uint32(0) if end == len(queue) else end
    engine.head.queue_end = end


@inlined
def transfer(state: np.ndarray, node: np.uint32, target: np.uint32) -> None:
    """Put a node into another community, and change the two communities' sums."""
    engine, (mass, countermass) = open_engine(state), masses_of(state, node)
    own, engine.community[node] = engine.community[node], target
    engine.community_size[target] += 1
    engine.community_mass[target] += mass
    engine.community_size[own] -= 1
    remaining = max(engine.community_mass[own] - mass, 0.0)
    # An emptied community must weigh exactly nothing, whatever rounding left behind.
    engine.community_mass[own] = min(remaining, engine.community_size[own] * 1e200)
    if has_masses(state):
        sums = engine.community_countermass
        sums[target] += countermass
        sums[own] = (sums[own] - countermass) * (engine.community_size[own] > 0)


@inlined
def relocate(state: np.ndarray, target: np.uint32, link: float) -> None:
    """Put the node in hand into another community, and queue nothing."""
    engine = open_engine(state)
    head = engine.head
    own, (mass, countermass) = engine.community[head.node], masses_of(state, head.node)
    if head.phase == MOVING:
        head.inside += 2 * (link - head.own_link)
        head.squares += 2 * mass * (engine.community_mass[target] - engine.community_mass[own] + mass)
        if has_masses(state):
            sums = engine.community_countermass
            head.squares -= 2 * countermass * (sums[target] - sums[own] + countermass)
    head.n_unused -= engine.community_size[target] == 0
    transfer(state, head.node, target)
    engine.unused[head.n_unused] = own
    head.n_unused += engine.community_size[own] == 0


@inlined
def move(state: np.ndarray, target: np.uint32, link: float) -> None:
    """Put the node in hand into one of its options, to which it has `link`."""
    engine = open_engine(state)
    if target != engine.community[engine.head.node]:
        if engine.head.phase == MOVING and engine.head.repels:  # as in `best_option`, a loop each
            _requeue_neighbours(state, target, np.bool_(True))
        elif engine.head.phase == MOVING:
            _requeue_neighbours(state, target, np.bool_(False))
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
    engine.option_expected[0], pulls, general = own_expected(state), _pulls(state), has_masses(state)
    if can_leave(state):
        option[1], option_link[1], engine.option_expected[1] = _empty_community(state), 0.0, 0.0
        count = np.uint32(2)
    first = count
    for edge in edges_in_hand(state):
        other = engine.community[engine.indices[edge]]
        link, engine.link[other] = engine.link[other], 0.0
        option[count], option_link[count] = other, link
        engine.option_expected[count] = _expected(state, pulls, other, general)
        count = np.uint32(count + (link != 0.0))
    if count > most:
        _keep_best_options(state, first, count, np.uint32(most))
    return most if count > most else int(np.int64(count))


@inlined
def staying_gain(state: np.ndarray) -> float:
    """With a little added, so that the node in hand stays on a tie."""
    return open_engine(state).head.own_link - own_expected(state) + TIE * degree_in_hand(state)


@inlined
def _best_option(state: np.ndarray, best: float, general: bool) -> tuple[np.uint32, float, float]:
    engine = open_engine(state)
    choice, chosen_link, pulls = engine.community[engine.head.node], engine.head.own_link, _pulls(state)
    if best < 0.0 and can_leave(state):
        choice, chosen_link, best = _empty_community(state), 0.0, 0.0
    # A community met again has no link left and cannot win. That is quicker than listing each once.
    for edge in edges_in_hand(state):
        other = engine.community[engine.indices[edge]]
        link, engine.link[other] = engine.link[other], 0.0
        gain = link - _expected(state, pulls, other, general)
        gain = -np.inf if general and link == 0.0 else gain  # it could, where links are negative
        choice = other if gain > best else choice
        chosen_link = link if gain > best else chosen_link
        best = max(best, gain)
    return choice, chosen_link, best


@inlined
def best_option(state: np.ndarray, best: float) -> tuple[np.uint32, float, float]:
    """The first option of the largest gain, its link and that gain, if staying is worth `best`."""
    # Each call is compiled to a loop of its own, which asks no more.
    if has_masses(state):
        return _best_option(state, best, np.bool_(True))
    return _best_option(state, best, np.bool_(False))


@inlined
def restless_choice(state: np.ndarray, push: float) -> tuple[np.uint32, float]:
    """Louvain's rule, but in a level's first sweep staying loses this share of its links."""
    head, staying = open_engine(state).head, staying_gain(state)
    if head.sweep == 0 and head.phase == MOVING:
        staying -= push / 2 * (head.own_link + own_expected(state))
    return best_option(state, staying)[:2]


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


@inlined
def _choice_among_all(state: np.ndarray, n_listed: int) -> tuple[np.uint32, float]:
    """The greedy choice, where the communities listed in `option` may draw a node with no link to them."""
    engine, pulls = open_engine(state), _pulls(state)
    own = far = engine.community[engine.head.node]
    highest = staying_gain(state)
    for other in engine.option[: n_listed * (pulls[1] > 0.0)]:
        gain = -_expected(state, pulls, other, np.bool_(True))
        if gain > max(highest, 0.0) and other != own and engine.link[other] == 0.0:
            far, highest = other, gain
    choice, link, _ = best_option(state, highest)
    return (far, 0.0) if choice == own else (choice, link)


@lean_kernel
def settling_sweep(state: np.ndarray) -> bool:
    """Make each greedy move that gains, staying on the level. False if there was none.

    The first sweep after `begin` visits every node, and later ones only those on a community's border.
    """
    engine, moved, n_listed = open_engine(state), False, 0
    for community in range(engine.head.n_nodes if engine.head.repels else np.uint32(0)):
        engine.option[n_listed] = community
        n_listed += engine.community_countermass[community] > 0.0
    for node in range(engine.head.n_nodes):
        if engine.queued[node]:
            engine.queued[node] = on_border = take_in_hand(state, np.uint32(node))
            if on_border or n_listed or engine.head.own_link < own_expected(state):
                choice, link = _choice_among_all(state, n_listed) if n_listed else greedy_choice(state)
                moved |= choice != engine.community[node]
                move(state, choice, link)
    return moved
