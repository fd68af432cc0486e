"""Other community detection tools, on one thread. Each takes a graph, converts it, and returns a call.

The call takes a seed and does only the clustering; `labels` turns its result into what `modularity` scores.
"""

import os
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import community
import igraph
import networkit
import networkx
import numpy as np
import vieclus

from clustergym.graphs import Graph

Run = Callable[[int], Any]
networkit.setNumberOfThreads(1)


def labels(result: Any) -> Any:
    if isinstance(result, networkit.community.PLM | networkit.community.ParallelLeiden):
        return np.array(result.getPartition().getVector())
    return getattr(result, "membership", result)


def _weights(graph: Graph) -> np.ndarray | None:
    return None if (graph.weights == 1).all() else graph.edges()[2]


def plm(graph: Graph, method: Any = networkit.community.PLM) -> Run:
    ends, weights = tuple(column.astype(np.uint64) for column in graph.edges()[:2]), _weights(graph)
    edges = ends if weights is None else (weights, ends)
    converted = networkit.GraphFromCoo(edges, n=graph.n_nodes, weighted=weights is not None)

    def run(seed: int) -> Any:
        networkit.setSeed(seed, False)
        return method(converted).run()

    return run


def _with_igraph(graph: Graph, method: str, **options: Any) -> Run:
    converted, weights = igraph.Graph(graph.n_nodes, np.column_stack(graph.edges()[:2])), _weights(graph)
    listed = None if weights is None else weights.tolist()

    def run(seed: int, **more: Any) -> Any:
        random.seed(seed)
        return getattr(converted, method)(weights=listed, **options, **more)

    return run


def igraph_louvain(graph: Graph) -> Run:
    return _with_igraph(graph, "community_multilevel")


def igraph_leiden(graph: Graph, iterations: int) -> Run:
    return _with_igraph(graph, "community_leiden", objective_function="modularity", n_iterations=iterations)


def igraph_leiden_for(graph: Graph) -> Callable[[int, float], Any]:
    """The call also takes seconds. Leiden goes on, two iterations at a time, and restarts when it stalls.

    It keeps its best, and may finish the iterations under way, so it never has less than the time given.
    """
    iterate: Any = igraph_leiden(graph, 2)

    def run(seed: int, seconds: float) -> Any:
        deadline, seeds = time.perf_counter() + seconds, random.Random(seed)
        best = last = iterate(seed)
        while time.perf_counter() < deadline:
            found = iterate(seeds.getrandbits(32), initial_membership=last and last.membership)
            best = found if found.quality > best.quality else best
            last = None if last and found.quality <= last.quality + 1e-12 else found
        return best

    return run


def python_louvain(graph: Graph) -> Run:
    converted = graph.to_networkx()
    return lambda seed: community.best_partition(converted, random_state=seed)


def networkx_louvain(graph: Graph) -> Run:
    converted = graph.to_networkx()
    return lambda seed: networkx.community.louvain_communities(converted, seed=seed)


def vie_clus(graph: Graph, seconds: float) -> Run:
    rows = (
        [1] * graph.n_nodes,
        graph.indptr.tolist(),
        graph.weights.astype(int).tolist(),
        graph.indices.tolist(),
    )

    def run(seed: int) -> np.ndarray:
        kept = os.dup(1)
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 1)  # it prints from C++, even when asked not to
        try:
            return np.array(vieclus.cluster(*rows, suppress_output=True, seed=seed, time_limit=seconds)[1])
        finally:
            os.dup2(kept, 1)
            os.close(kept)

    return run


def lfr_graph(n_nodes: int, mixing: float, seed: int) -> tuple[Graph, np.ndarray]:
    """NetworKit's LFR benchmark: mean degree 20, and groups of 20 to 100."""
    networkit.setSeed(seed, False)
    generator = networkit.generators.LFRGenerator(n_nodes)
    generator.generatePowerlawDegreeSequence(20, 50, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 100, -1)
    generator.setMu(mixing)
    ends = np.array(list(generator.generate().iterEdges())).T
    return Graph.from_edges(*ends, nodes=n_nodes), np.array(generator.getPartition().getVector())
