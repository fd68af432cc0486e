"""What an agent that maximises modularity sees, and a gated network deciding inside the engine's loop.

A gated network weighs an option's features by gates that depend on the context alone. The context changes
only between sweeps, so a decision costs little more than the greedy rule's.
"""

import math

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.compiled.network import Network, forward, gated_score
from clustergym.core.compiled.rng import scramble
from clustergym.graphs.engine.moves import advance, degree_in_hand, list_options, move, option_terms
from clustergym.graphs.engine.state import REFINING, TINY, has_masses, mean_neighbours, open_engine

OPTION_FEATURES = ("link", "expected", "lone_link", "noise", "stay_edge", "stay_link")
CONTEXT_FEATURES = (
    "refining",
    "passes_left",
    "last_pass",
    "from_singletons",
    "episode_length",
    "input_level",
    "coarseness",
    "first_sweep",
    "later_sweeps",
    "density",
    "modularity",
)


@inlined
def option_features(state: np.ndarray, option: int) -> tuple[float, ...]:
    """Each within [-1, 1]. Noise is fixed for a phase, so that following it settles instead of churning."""
    engine = open_engine(state)
    head, degree = engine.head, degree_in_hand(state)
    link, expected = option_terms(state, np.uint32(option))
    if has_masses(state):  # the degree does not bound what is expected
        scale = 1 / max(degree, TINY)
        link, expected = min(link * scale, 1.0), min(expected * scale, 1.0)
    else:
        scale = 1 / (degree * max(1.0, head.null_scale * head.total_degree))
        link, expected = link * scale, expected * scale
    edge, community = min(head.mean_weight, degree) * scale, engine.option[option]
    is_lone = max(2.0 - engine.community_size[community], 0.0)  # in floats, to spare a branch
    bits = scramble(head.salt + (np.uint64(head.node) << np.uint64(32)) + community)
    noise = np.int32(bits >> np.uint64(32)) * 2.0**-31 * link
    if option:
        return link, expected, link * is_lone, noise, 0.0, 0.0
    return link, expected, link * is_lone, noise, edge, (link + expected) / 2


@subroutine
def write_context(state: np.ndarray, out: np.ndarray) -> None:
    """Each within [-1, 1]."""
    head = open_engine(state).head
    left = head.n_passes - 1 - head.passes_done
    out[0] = head.phase == REFINING
    out[1] = left / max(head.n_passes - 1, 1)
    out[2] = left == 0
    out[3] = head.from_singletons
    out[4] = min(math.log(head.n_passes) / 4, 1.0)
    out[5] = head.level == 0
    out[6] = min(math.log(head.n_input_nodes / head.n_nodes) / 5, 1.0)
    out[7] = head.sweep == 0
    out[8] = min(head.sweep / 6, 1.0)
    out[9] = min(math.log1p(mean_neighbours(state)) / 4, 1.0)
    out[10] = max(head.modularity_before_sweep, 0.0)


@lean_kernel
def run_gated(
    state: np.ndarray, network: Network, n_slots: int, work: np.ndarray, max_decisions: int
) -> bool:
    """Decide by a gated network. False if it stopped at `max_decisions` and can be called again."""
    engine = open_engine(state)
    gates, gated_sweep = work[len(network.shapes) % 2], -1
    for _ in range(max_decisions):
        if not advance(state):
            return True
        if gated_sweep != engine.head.sweeps_begun:
            gated_sweep = engine.head.sweeps_begun
            write_context(state, work[0])
            forward(network, work, len(network.shapes))
        n_options = list_options(state, n_slots)
        choice, highest = 0, gated_score(gates, option_features(state, np.int64(0)))
        for option in range(1, n_options):
            score = gated_score(gates, option_features(state, option)[:-2])  # the last two are zero
            choice = max(choice, option * (score > highest))
            highest = max(highest, score)
        move(state, engine.option[choice], engine.option_link[choice])
    return False
