"""Modularity against time for `cluster()` and its peers.  python -m benchmarks.modularity [PART ...]

Shortfall is the mean relative distance below the best reported modularity, over 16 graphs and five seeds.
Results are kept in runs/, so that the slow parts can be run one at a time before `report`.
"""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import networkx
import numpy as np
from scipy import stats
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score

from benchmarks import peers
from benchmarks.common import (
    DATA,
    all_real_graphs,
    best_reported,
    peak_megabytes,
    real_graph,
    run_parts,
    timed,
)
from clustergym import cluster
from clustergym.core.figures import saved_figure
from clustergym.core.files import write_whole
from clustergym.graphs import Graph, as_graph, louvain, modularity, read_graph, read_partition
from clustergym.graphs.quality import numbered_labels
from clustergym.graphs.search.pool import default_passes

Method = Callable[[Graph], peers.Run]
RESULTS, PICTURE = Path("runs/modularity"), Path("docs/images/modularity.png")
SEEDS = range(5)


def _ours(agent: str, effort: float = 1) -> Method:
    return lambda graph: (
        lambda seed: cluster(graph, agent, seed=seed, passes=round(effort * default_passes(graph)))
    )


def _allowance(graph: Graph) -> float:
    return 10.0 if graph.n_nodes > 2000 else 1.0


def _ours_timed(agent: str) -> Method:
    return lambda graph: lambda seed: cluster(graph, agent, seed=seed, time_limit=_allowance(graph))


QUICK: dict[str, Method] = {
    "louvain()": lambda graph: lambda seed: louvain(graph, seed=seed),
    "NetworKit PLM": peers.plm,
    "igraph Louvain": peers.igraph_louvain,
    "igraph Leiden, 2": partial(peers.igraph_leiden, iterations=2),
    "igraph Leiden, 10": partial(peers.igraph_leiden, iterations=10),
    **{f"learned, x{effort}": _ours("pretrained", effort) for effort in (1, 5)},
    **{f"greedy, x{effort}": _ours("greedy", effort) for effort in (1, 1.5, 5, 7)},
}


def _measure(methods: dict[str, Method]) -> None:
    """Methods take turns on each graph and seed, and `modularity` scores them all."""
    results: dict[str, list[Any]] = {name: [] for name in methods}
    cluster(real_graph("karate")), cluster(real_graph("karate"), "greedy")
    for graph in map(real_graph, best_reported()):
        runs = {name: method(graph) for name, method in methods.items()}
        for seed in SEEDS:
            for name, run in runs.items():
                seconds, found = timed(partial(run, seed))
                results[name].append((modularity(graph, peers.labels(found)), seconds))
    for name, pairs in results.items():
        write_whole(RESULTS / f"{name}.json", json.dumps(pairs).encode())


def quick() -> None:
    _measure(QUICK)


def pure_python() -> None:
    _measure({"python-louvain": peers.python_louvain, "networkx": peers.networkx_louvain})


def learned_timed() -> None:
    _measure({"learned, timed": _ours_timed("pretrained")})


def greedy_timed() -> None:
    _measure({"greedy, timed": _ours_timed("greedy")})


def vieclus() -> None:
    _measure({"VieClus": lambda graph: peers.vie_clus(graph, _allowance(graph))})


def _interval(by_seed: np.ndarray) -> float:
    return stats.t.ppf(0.975, len(by_seed) - 1) * stats.sem(by_seed)


def _advantage(learned: np.ndarray, greedy: np.ndarray) -> str:
    """The share by which the shortfall is lower, with a 95% bootstrap interval over each graph's seeds."""
    draws = np.random.default_rng(0).integers(len(SEEDS), size=(2, 4000, *learned.shape))
    means = [
        np.take_along_axis(each[None], draw, 2).mean((1, 2))
        for each, draw in zip((learned, greedy), draws, strict=True)
    ]
    low, high = np.percentile(1 - means[0] / means[1], [2.5, 97.5])
    return f"{1 - learned.mean() / greedy.mean():.0%} lower ({low:.0%} to {high:.0%})"


def _draw(points: dict[str, tuple[float, float]]) -> None:
    with saved_figure(PICTURE, (7.5, 4.4)) as figure:
        axes = figure.subplots()
        for agent, colour in (("learned", "tab:orange"), ("greedy", "tab:blue")):
            line = sorted(points.pop(name) for name in list(points) if name.startswith(agent))
            axes.plot(*zip(*line, strict=True), "o-", color=colour, label=f"clustergym, {agent}")
        for name, point in points.items():
            axes.plot(*point, "s", color="0.35")
            below = name in ("igraph Louvain", "networkx", "louvain()")
            axes.annotate(
                name, point, (0, -13 if below else 6), textcoords="offset points", ha="center", fontsize=8
            )
        axes.set(xscale="log", yscale="log", xlabel="seconds for all 16 graphs, one thread")
        axes.set_ylabel("% below the best reported modularity")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.margins(0.1)
        axes.grid(alpha=0.25, which="both")
        axes.legend(loc="lower left")


def report() -> None:
    best = best_reported()
    stored = {
        file.stem: np.reshape(json.loads(file.read_text()), (len(best), -1, 2))
        for file in RESULTS.glob("*.json")
    }
    short = {name: 100 * (1 - each[..., 0] / np.c_[list(best.values())]) for name, each in stored.items()}
    points = {name: (each[..., 1].sum(0).mean(), short[name].mean()) for name, each in stored.items()}
    for name, (seconds, mean) in sorted(points.items(), key=lambda each: each[1]):
        print(f"{name:20}{seconds:8.3f} s  shortfall {mean:.3f}% ± {_interval(short[name].mean(0)):.3f}")
    shown = [
        name
        for name in (
            "learned, x1",
            "louvain()",
            "igraph Louvain",
            "python-louvain",
            "learned, timed",
            "VieClus",
        )
        if name in short
    ]
    print(f"{'':20}" + "".join(f"{name:>16}" for name in shown))
    for index, graph in enumerate(best):
        print(f"{graph:20}" + "".join(f"{short[name][index].mean():16.3f}" for name in shown))
    for learned, greedy in (("x1", "x1"), ("x1", "x1.5"), ("x5", "x5"), ("x5", "x7"), ("timed", "timed")):
        if {mine := f"learned, {learned}", rule := f"greedy, {greedy}"} <= set(short):
            print(f"{mine} against {rule}: {_advantage(short[mine], short[rule])}")
    _draw(points)


def _known_groups() -> dict[str, list[tuple[Graph, Any]]]:
    folder = DATA / "graphs/ground_truth"
    football = networkx.read_gml(folder / "football.gml")
    cases = {"football": [(as_graph(football), dict(football.nodes(data="value")))]}
    for name, edges, groups in (
        ("email-Eu-core", "email-Eu-core.txt", "email-Eu-core-department-labels.txt"),
        ("lastfm", "lastfm_edges.csv", "lastfm_target.csv"),
    ):
        cases[name] = [(graph := read_graph(folder / edges), read_partition(folder / groups, graph))]
    for mixing in (0.1, 0.3, 0.5, 0.6, 0.7):
        cases[f"LFR, mixing {mixing}"] = [peers.lfr_graph(2000, mixing, seed) for seed in range(2)]
    return cases


def groups() -> None:
    names = ("learned, x1", "greedy, x1", "igraph Leiden, 2", "igraph Louvain", "NetworKit PLM")
    print(f"{'NMI / ARI':20}" + "".join(f"{name:>18}" for name in names))
    for case, graphs in _known_groups().items():
        cells = []
        for name in names:
            pairs = [
                (
                    numbered_labels(graph, truth),
                    numbered_labels(graph, peers.labels(QUICK[name](graph)(seed))),
                )
                for graph, truth in graphs
                for seed in SEEDS
            ]
            scores = [
                [score(*pair) for pair in pairs]
                for score in (normalized_mutual_info_score, adjusted_rand_score)
            ]
            cells.append("{:.3f} / {:.3f}".format(*np.mean(scores, axis=1)))
        print(f"{case:20}" + "".join(f"{cell:>18}" for cell in cells))


def against_louvain() -> None:
    for name, graph in all_real_graphs().items():
        run = peers.igraph_louvain(graph)
        classic = [
            np.mean([modularity(graph, peers.labels(each(seed))) for seed in SEEDS])
            for each in (run, QUICK["louvain()"](graph))
        ]
        ours = [cluster(graph, seed=seed).modularity for seed in SEEDS]
        print(f"{name:20}{np.mean(ours):.4f} (least {min(ours):.4f}), best mean Louvain {max(classic):.4f}")


def extremes() -> None:
    shapes = {
        "star": lambda n: Graph.from_edges(np.zeros(n, int), np.arange(1, n + 1), nodes=n + 1),
        "path": lambda n: Graph.from_edges(np.arange(n), np.arange(1, n + 1), nodes=n + 1),
        "clique": lambda n: Graph.from_edges(*np.triu_indices(size := round(2 * n**0.5), 1), nodes=size),
    }
    cluster(real_graph("karate"))
    for name, shape in shapes.items():
        for graph in map(shape, (100_000, 1_000_000)):
            seconds, found = timed(partial(cluster, graph))
            print(
                f"{name:7}{graph!r:44}{seconds:7.3f} s "
                f"{seconds / graph.n_edges * 1e9:6.0f} ns an edge  {found.modularity:.4f}"
            )
    code = "from benchmarks.common import *; import clustergym; clustergym.cluster(state_sized('tx2010'))"
    print(f"Texas-sized, generating included: {peak_megabytes(code):.0f} MB at the peak")


if __name__ == "__main__":
    run_parts(
        quick, pure_python, learned_timed, greedy_timed, vieclus, report, against_louvain, groups, extremes
    )
