"""What the multilevel engine remembers between two decisions."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, lean_kernel

#: Only a level that is left to threads rests in `CONTRACTING`.
MOVING, REFINING, FINISHED, CONTRACTING = 0, 1, 2, 3
NONE = np.uint32(2**32 - 1)
MAX_LEVELS = 24
#: A level ends after this many visits per node, and a pass after twice as many per node of the input.
MAX_SWEEPS = 24
#: The same for coarse levels under Leiden-type dynamics: they are dense, so restless moves there cost most.
MAX_COARSE_SWEEPS = 4
#: Under Leiden-type dynamics, a phase that has had this many sweeps ends with the next that gains nothing.
PATIENT_SWEEPS = 48
#: The least weight, since a link of zero marks a community as already listed.
TINY = 1e-300
#: Visiting a node costs about as much as reading this many edges.
VISIT_COST = 10

HEAD = record(
    rng=np.uint64,
    salt=np.uint64,  # fixes the noise that an agent sees during one phase
    null_scale=np.float64,  # resolution over total degree
    total_degree=np.float64,
    inside=np.float64,  # the part of the total degree that is inside communities
    squares=np.float64,  # the sum of the communities' squared masses, less that of their countermasses
    modularity_before_sweep=np.float64,
    own_link=np.float64,
    node=np.uint32,  # in hand
    n_nodes=np.uint32,  # on this level
    first_row=np.uint32,  # of this level in `indptr` and `degree`
    queue_start=np.uint32,
    queue_end=np.uint32,
    sweep_left=np.uint32,
    n_unused=np.uint32,
    phase=np.uint8,
    refines=np.bool_,  # Leiden-type dynamics: refinement, and leaving for an empty community
    from_singletons=np.bool_,  # whether this pass began with every node alone
    repels=np.bool_,  # some weights are negative
    on_threads=np.bool_,  # a `Crew` queues the nodes, contracts the level and counts `inside`
    level=np.int64,
    sweep=np.int64,  # within the phase
    sweeps_begun=np.int64,  # in the whole run
    visits=np.int64,  # in the whole run
    visits_left=np.int64,  # in the phase
    pass_deadline=np.int64,  # the count of visits at which the pass must end
    passes_done=np.int64,
    n_passes=np.int64,
    n_input_nodes=np.int64,
    work=np.float64,  # about how many edges were read: a cost that does not depend on the machine
    mean_weight=np.float64,
    always_inside=np.float64,  # the part of `inside` that no move changes
    link_degree=np.float64,  # the most that moves can add to it, less the negative weights
    n_groups=np.int64,  # while contracting
)
Indices = Annotated[np.ndarray, np.uint32]
Floats = Annotated[np.ndarray, np.float64]


class Engine(NamedTuple):
    """The CSR arrays hold three graphs end to end: the input, and two that coarser levels alternate in.

    They have no self-loops and no zero weights, and weights are divided by the input's largest.
    Masses are those of `graphs.objective`, times the total degree. Under plain modularity a node's mass is
    its degree, and the arrays of masses and countermasses are empty.
    """

    head: Annotated[Any, HEAD]
    option: Indices  # the communities that the node in hand may join
    option_link: Floats
    option_expected: Floats
    queue: Indices
    queued: Annotated[np.ndarray, np.uint8]
    community: Indices  # per node; while refining, its subcommunity
    link: Floats  # per community: weight to the node in hand
    community_mass: Floats
    community_countermass: Floats
    community_size: Indices
    unused: Indices  # a stack of empty communities
    degree: Floats  # with every weight taken as positive
    mass: Floats
    countermass: Floats
    tied: (
        Indices  # if any node is fixed: `NONE` for a free one, and on the input the next in its group's ring
    )
    indptr: Indices
    indices: Indices
    weights: Floats
    enclosing: Indices  # per node, while refining: its real community
    level_start: Annotated[np.ndarray, np.int64]  # of each level in `parent`
    labels: Indices  # per input node, as `read_labels` left them
    pieces: Indices  # per input node, as `split_into_pieces` left them
    piece_squares: Floats  # per first node of a piece
    scratch: Indices
    parent: Indices  # per node of each finished level: its node on the next


ENGINE = Layout(Engine)
open_engine = ENGINE.opener(short_loops=True)


@lean_kernel
def current_modularity(state: np.ndarray) -> float:
    head = open_engine(state).head
    return (head.inside - head.null_scale * head.squares) / head.total_degree


@inlined
def mean_neighbours(state: np.ndarray) -> float:
    """Per node of the current level."""
    engine = open_engine(state)
    first, count = engine.head.first_row, engine.head.n_nodes
    return (engine.indptr[first + count] - engine.indptr[first]) / count


@inlined
def has_masses(state: np.ndarray) -> bool:
    """False under plain modularity, whose loops then read less."""
    return len(open_engine(state).mass) > 0


@inlined
def masses_of(state: np.ndarray, node: np.uint32) -> tuple[float, float]:
    """The mass and the countermass of a node of the current level."""
    engine = open_engine(state)
    row = engine.head.first_row + node
    if has_masses(state):
        return engine.mass[row], engine.countermass[row]
    return engine.degree[row], 0.0


def engine_lengths(n_nodes: int, n_arcs: int, with_masses: bool, with_fixed: bool) -> dict[str, int]:
    """Array lengths for a graph; spare entries let loops write first and decide afterwards."""
    rows = n_nodes + 2
    return dict.fromkeys(Engine._fields[1:], rows) | {
        "degree": 3 * rows,
        "mass": 3 * rows * with_masses,
        "countermass": 3 * rows * with_masses,
        "community_countermass": rows * with_masses,
        "tied": 3 * rows * with_fixed,
        "indptr": 3 * rows,
        "indices": 3 * (n_arcs + 1),
        "weights": 3 * (n_arcs + 1),
        "level_start": MAX_LEVELS + 1,
        "parent": MAX_LEVELS * rows,
    }
