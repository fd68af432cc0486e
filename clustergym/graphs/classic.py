"""Louvain: the engine under the greedy rule."""

from clustergym.core.rng import stream
from clustergym.graphs.engine import run_greedy
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import checked_resolution
from clustergym.graphs.start import SINGLETONS, begin, loaded_engine

#: Kernels return to Python this often, so that Ctrl-C and time limits are noticed.
DECISIONS_PER_CALL = 50_000


def louvain(graph: GraphLike, resolution: float = 1.0, seed: int | None = 0) -> Partition:
    """Cluster by the Louvain method. `seed` fixes the order of visits; communities are connected."""
    graph, resolution = as_graph(graph), checked_resolution(resolution)
    state = loaded_engine(graph, resolution)
    begin(state, stream(seed), False, 1, SINGLETONS)
    while not run_greedy(state, DECISIONS_PER_CALL):
        pass
    return Partition.from_engine(graph, resolution, state)
