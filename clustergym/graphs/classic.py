"""Louvain: the engine under the greedy rule."""

from typing import Any

from clustergym.core.compiled.rng import stream
from clustergym.core.running.jobs import worker_count
from clustergym.graphs.engine.crew import Crew
from clustergym.graphs.engine.moves import run_greedy
from clustergym.graphs.engine.start import SINGLETONS, begin
from clustergym.graphs.inputs import GraphLike, as_graph
from clustergym.graphs.labels import with_fixed
from clustergym.graphs.partition import Partition
from clustergym.graphs.quality import checked_resolution

#: Kernels return to Python this often, so that Ctrl-C and time limits are noticed.
DECISIONS_PER_CALL = 50_000


def louvain(
    graph: GraphLike,
    resolution: float = 1.0,
    seed: int | None = 0,
    *,
    n_jobs: int = 1,
    fixed: Any = None,
    **reading: Any,
) -> Partition:
    """Cluster by the Louvain method.

    Args:
        graph: anything that `as_graph` takes.
        resolution: larger gives smaller communities.
        seed: fixes the order of visits; None takes a fresh one.
        n_jobs: how many threads, or -1 for every core. A seed gives one result on one, and one on any more.
        fixed: labels for some nodes, as a dict. Those of one label stay together, and apart from the others.
        **reading: the options of `GraphOptions`, among them `objective`.

    Returns:
        Connected communities.

    Example:
        louvain([("a", "b"), ("c", "d")]).communities()  # [{"a", "b"}, {"c", "d"}]
    """
    graph, resolution = with_fixed(as_graph(graph, **reading), fixed), checked_resolution(resolution)
    with Crew(graph, worker_count(n_jobs)) as crew:
        return run_louvain(crew, resolution, seed)


def run_louvain(crew: Crew, resolution: float, seed: int | None) -> Partition:
    """`louvain` on a crew's graph."""
    state = crew.load(crew.graph, resolution)
    crew.take_over()
    begin(state, stream(seed), False, 1, SINGLETONS)
    crew.run_large_levels()
    while not run_greedy(state, DECISIONS_PER_CALL):
        pass
    crew.split_into_pieces(state)
    return Partition.from_pieces(crew.graph, resolution, state)
