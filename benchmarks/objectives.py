"""The other objectives against leidenalg, on one thread.  python -m benchmarks.objectives [PART ...]

Each side is scored by `modularity`, which tests/graphs/test_objective.py holds to leidenalg's and networkx's
values. Converting the graph is timed for neither.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import igraph
import leidenalg
import numpy as np

from benchmarks.common import DATA, real_graph, run_parts
from clustergym import cluster
from clustergym.graphs import Graph, as_graph, modularity, read_graph

SEEDS = range(20)
ARC_LISTS = (
    "formats/foodweb-baydry.konect",
    "graphs/ground_truth/email-Eu-core.txt",
    "formats/wiki-Vote.txt",
)


def _igraph(graph: Graph, directed: bool, sign: int = 1) -> igraph.Graph:
    sources, targets, weights = graph.edges()
    kept = sign * weights > 0
    attributes = {"weight": (sign * weights[kept]).tolist()}
    return igraph.Graph(
        graph.n_nodes, np.column_stack([sources, targets])[kept], directed, edge_attrs=attributes
    )


def _leiden(converted: igraph.Graph, kind: Any, **options: Any) -> Callable[[int], Any]:
    return lambda seed: (
        leidenalg.find_partition(converted, kind, weights="weight", seed=seed, **options).membership
    )


def _compare(name: str, graph: Graph, theirs: Callable[[int], Any], resolution: float = 1.0) -> None:
    def ours(seed: int, **effort: Any) -> Any:
        return cluster(graph, resolution=resolution, seed=seed, **effort).labels

    ours(0)
    cells, their_seconds = [], 0.0
    for run in theirs, partial(ours, passes=2), ours:
        started, found = time.process_time(), [run(seed) for seed in SEEDS]
        seconds = (time.process_time() - started) / len(SEEDS)
        their_seconds = their_seconds or seconds
        cells.append(f"{np.mean([modularity(graph, each, resolution) for each in found]):.5f}")
        cells.append(f"{seconds * 1e3:.0f} ms" if run is theirs else f"{their_seconds / seconds:.1f}x")
    print(f"| {name} | {graph.n_edges:,} | {' | '.join(cells)} |", flush=True)


def _arcs() -> dict[str, Graph]:
    return {(DATA / name).stem: read_graph(DATA / name, directed=True) for name in ARC_LISTS}


def directed() -> None:
    for name, graph in _arcs().items():
        _compare(name, graph, _leiden(_igraph(graph, True), leidenalg.ModularityVertexPartition))


def cpm() -> None:
    for name in "email", "power", "PGPgiantcompo", "as-22july06", "astro-ph":
        graph = real_graph(name).scored_by("cpm")
        theirs = _leiden(_igraph(graph, False), leidenalg.CPMVertexPartition, resolution_parameter=0.02)
        _compare(name, graph, theirs, 0.02)


def bipartite() -> None:
    """Senders against receivers. Barber's modularity is the directed one of arcs from side to side."""
    for name, arcs in _arcs().items():
        graph = as_graph(arcs.to_scipy(), bipartite=True, objective="bipartite")
        _compare(name, graph, _leiden(_igraph(graph, True), leidenalg.ModularityVertexPartition))


def signed() -> None:
    """Real graphs with a fifth of their edges made negative, and correlations between noisy series."""
    rng, graphs = np.random.default_rng(0), {}
    for name in "email", "PGPgiantcompo":
        sources, targets, _ = (real := real_graph(name)).edges()
        signs = np.where(rng.random(len(sources)) < 0.2, -1, 1)
        graphs[name] = Graph.from_edges(sources, targets, signs, nodes=real.n_nodes, signed=True)
    series = rng.normal(size=(10, 100))[np.arange(400) % 10] + 3 * rng.normal(size=(400, 100))
    graphs["correlations"] = as_graph(np.corrcoef(series) * (1 - np.eye(400)), objective="signed")
    for name, graph in graphs.items():
        _compare(name, graph, partial(_two_layers, [_igraph(graph, False, sign) for sign in (1, -1)]))


def _two_layers(layers: list[igraph.Graph], seed: int) -> Any:
    parts, optimiser = (
        [leidenalg.RBConfigurationVertexPartition(each, weights="weight") for each in layers],
        leidenalg.Optimiser(),
    )
    optimiser.set_rng_seed(seed)
    optimiser.optimise_partition_multiplex(parts, layer_weights=[1, -1])
    return parts[0].membership


if __name__ == "__main__":
    print("| Graph | Edges | leidenalg | Its time | `passes=2` | Faster | `cluster` | Faster |")
    run_parts(directed, cpm, bipartite, signed)
