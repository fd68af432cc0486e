"""Louvain: the engine under the greedy rule."""

from typing import Any

from clustergym.core.compiled.rng import stream
from clustergym.graphs.engine.moves import run_greedy
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import checked_resolution

#: Kernels return to Python this often, so that Ctrl-C and time limits are noticed.
DECISIONS_PER_CALL = 50_000


def louvain(graph: GraphLike, resolution: float = 1.0, seed: int | None = 0, **reading: Any) -> Partition:
    """Cluster by the Louvain method.

    Args:
        graph: anything that `as_graph` takes.
        resolution: larger gives smaller communities.
        seed: fixes the order of visits; None takes a fresh one.
        **reading: the options of `GraphOptions`.

    Returns:
        Connected communities.

    Example:
        louvain([("a", "b"), ("c", "d")]).communities()  # [{"a", "b"}, {"c", "d"}]
    """
    graph, resolution = as_graph(graph, **reading), checked_resolution(resolution)
    state = loaded_engine(graph, resolution)
    begin(state, stream(seed), False, 1, SINGLETONS)
    while not run_greedy(state, DECISIONS_PER_CALL):
        pass
    return Partition.from_engine(graph, resolution, state)
