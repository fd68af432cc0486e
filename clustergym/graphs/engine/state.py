"""What the multilevel engine remembers between two decisions."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, lean_kernel

MOVING, REFINING, FINISHED = 0, 1, 2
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
    squares=np.float64,  # the sum of the communities' squared degrees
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
    loop_degree=np.float64,
)
Indices = Annotated[np.ndarray, np.uint32]
Floats = Annotated[np.ndarray, np.float64]


class Engine(NamedTuple):
    """The CSR arrays hold three graphs end to end: the input, and two that coarser levels alternate in.

    They have no self-loops and no zero weights, and weights are divided by the input's largest.
    """

    head: Annotated[Any, HEAD]
    option: Indices  # the communities that the node in hand may join
    option_link: Floats
    option_expected: Floats
    queue: Indices
    queued: Annotated[np.ndarray, np.uint8]
    community: Indices  # per node; while refining, its subcommunity
    link: Floats  # per community: weight to the node in hand
    community_degree: Floats
    community_size: Indices
    unused: Indices  # a stack of empty communities
    degree: Floats
    indptr: Indices
    indices: Indices
    weights: Floats
    enclosing: Indices  # per node, while refining: its real community
    level_start: Annotated[np.ndarray, np.int64]  # of each level in `parent`
    labels: Indices  # per input node, as `read_labels` left them
    pieces: Indices  # per input node, as `split_into_pieces` left them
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


def engine_lengths(n_nodes: int, n_arcs: int) -> dict[str, int]:
    """Array lengths for a graph; spare entries let loops write first and decide afterwards."""
    rows = n_nodes + 2
    return dict.fromkeys(Engine._fields[1:], rows) | {
        "degree": 3 * rows,
        "indptr": 3 * rows,
        "indices": 3 * (n_arcs + 1),
        "weights": 3 * (n_arcs + 1),
        "level_start": MAX_LEVELS + 1,
        "parent": MAX_LEVELS * rows,
    }
