"""Modularity against time for `cluster()` and its peers.  python -m benchmarks.modularity [PART ...]

Shortfall is the mean relative distance below the best reported modularity, over the 16 graphs that have one
in `common.REAL_GRAPHS`. The parts `headline` and `dense` give the main tables.
Results are kept in runs/, so that the slow parts can be run one at a time before `report`.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from itertools import product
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
from clustergym.graphs.generators import correlation_graph, random_graph
from clustergym.graphs.labels import numbered_labels
from clustergym.graphs.search.pool import default_passes

Method = Callable[[Graph], peers.Run]
RESULTS, PICTURE = Path("runs/modularity"), Path("docs/images/modularity.png")
SEEDS, MANY_SEEDS = range(5), range(20)
AGENTS = {"cooling": "cooling", "learned": "pretrained", "greedy": "greedy"}
DEFAULT, LEIDEN, EQUAL_TIME = "cooling, x1", "igraph Leiden, 2", "igraph Leiden, equal time"


def _ours(agent: str, effort: float = 1) -> Method:
    return lambda graph: (
        lambda seed: cluster(graph, agent, seed=seed, passes=round(effort * default_passes(graph)))
    )


def _allowance(graph: Graph) -> float:
    return 10.0 if graph.n_nodes > 2000 else 1.0


def _ours_timed(agent: str) -> Method:
    return lambda graph: lambda seed: cluster(graph, agent, seed=seed, time_limit=_allowance(graph))


HEADLINE: dict[str, Method] = {
    **{f"{name}, x1": _ours(agent) for name, agent in AGENTS.items()},
    "louvain()": lambda graph: lambda seed: louvain(graph, seed=seed),
    LEIDEN: partial(peers.igraph_leiden, iterations=2),
}
OTHERS: dict[str, Method] = {
    "NetworKit PLM": peers.plm,
    "igraph Louvain": peers.igraph_louvain,
    "igraph Leiden, 10": partial(peers.igraph_leiden, iterations=10),
    **{f"{name}, x5": _ours(agent, 5) for name, agent in AGENTS.items()},
    **{f"greedy, x{effort}": _ours("greedy", effort) for effort in (1.5, 7)},
}


def _compare(methods: dict[str, Method], graph: Graph, seeds: range) -> dict[str, list[tuple[float, float]]]:
    """Modularity and seconds by method and seed. Leiden also gets the time that the default took."""
    runs, results = {name: method(graph) for name, method in methods.items()}, defaultdict(list)
    if DEFAULT in runs:
        leiden = peers.igraph_leiden_for(graph)
        runs[EQUAL_TIME] = lambda seed: leiden(seed, results[DEFAULT][-1][1])
    for seed in seeds:
        for name, run in runs.items():
            seconds, found = timed(partial(run, seed))
            results[name].append((modularity(graph, peers.labels(found)), seconds))
    return results


def _warm_up() -> None:
    for agent in AGENTS.values():
        cluster(random_graph(300), agent, passes=60)


def _measure(methods: dict[str, Method], seeds: range = SEEDS) -> dict[str, np.ndarray]:
    """By method: an array of graphs, seeds, and modularity beside seconds."""
    graphs = list(map(real_graph, best_reported()))
    _warm_up()
    by_graph = [_compare(methods, graph, seeds) for graph in graphs]
    results = {name: np.array([each[name] for each in by_graph]) for name in by_graph[0]}
    for name, pairs in results.items():
        write_whole(RESULTS / f"{name}.json", json.dumps(pairs.tolist()).encode())
    return results


def _print_table(head: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(head)} |\n" + "|---" * len(head) + "|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def _shortfall(results: np.ndarray) -> np.ndarray:
    return 100 * (1 - results[..., 0] / np.c_[list(best_reported().values())])


def _summarise(results: dict[str, np.ndarray]) -> None:
    short = {name: _shortfall(each) for name, each in results.items()}
    seconds = {name: each[..., 1].sum(0).mean() for name, each in results.items()}
    _print_table(
        ["Method", "Seconds", "Shortfall, %"],
        (
            [name, f"{seconds[name]:.3g}", f"{each.mean():.3f} ± {_interval(each.mean(0)):.3f}"]
            for name, each in short.items()
        ),
    )
    efforts = [("x1", "x1"), ("x1", "x1.5"), ("x5", "x5"), ("x5", "x7"), ("timed", "timed")]
    for rule, (own, other) in product(("cooling", "greedy"), efforts):
        if {mine := f"learned, {own}", theirs := f"{rule}, {other}"} <= set(short):
            print(f"{mine} against {theirs}: {_advantage(short[mine], short[theirs])}")


def headline() -> None:
    results = _measure(HEADLINE, MANY_SEEDS)
    short = {name: _shortfall(each).mean(1) for name, each in results.items()}
    ratios = np.median(results[DEFAULT][..., 1], 1) / np.median(results[LEIDEN][..., 1], 1)
    _print_table(
        ["Shortfall, %", *short, "Time over Leiden's"],
        (
            [graph, *(f"{each[index]:z.3f}" for each in short.values()), f"{ratios[index]:.2f}"]
            for index, graph in enumerate(best_reported())
        ),
    )
    _summarise(results)
    lead = (short[EQUAL_TIME] - short[DEFAULT]).round(3)
    print(
        f"The default is slower than Leiden's two iterations on {(ratios > 1).sum()} of {len(ratios)} graphs."
    )
    print(f"At equal time it is ahead on {(lead > 0).sum()}, and behind on {(lead < 0).sum()}.")


def _blocks(degree: int, seed: int, strength: float) -> Graph:
    """Ten groups. At a strength of about 1 they can just be told from chance, whatever the degree."""
    contrast = 1 + strength * 10 / degree**0.5
    return random_graph(1000 + degree, seed, mean_degree=degree, n_groups=10, contrast=contrast)


DENSE: dict[str, Callable[[int, int], Graph]] = {
    "Planted, clear": partial(_blocks, strength=2.5),
    "Planted, weak": partial(_blocks, strength=1.2),
    "Random": partial(_blocks, strength=0),
    "Correlation": lambda degree, seed: correlation_graph(round(1.45 * degree), seed, signal=0.05),
}


def _dense_row(family: str, degree: int) -> list[str]:
    seeds = range(4000, 4000 + max(3, 2000 // degree))
    graphs = map(partial(DENSE[family], degree), seeds)
    found = [
        _compare(HEADLINE, graph, range(seed, seed + 1)) for seed, graph in zip(seeds, graphs, strict=True)
    ]
    means = {name: np.mean([each[name][0] for each in found], axis=0) for name in found[0]}
    reference, seconds = means.pop(LEIDEN)
    leads = [f"{100 * (mean / reference - 1):+z.2f}" for mean, _ in means.values()]
    return [family, f"{degree:,}", f"{reference:.4f}", *leads, f"{means[DEFAULT][1] / seconds:.1f}"]


def dense() -> None:
    """Mean modularity over Leiden's, in %. Each seed has a graph of its own."""
    _warm_up()
    names = [name for name in [*HEADLINE, EQUAL_TIME] if name != LEIDEN]
    rows = (_dense_row(family, degree) for family, degree in product(DENSE, (100, 300, 1000)))
    _print_table(["Graphs", "Mean degree", "Leiden's modularity", *names, "Time over Leiden's"], rows)


def others() -> None:
    _summarise(_measure(OTHERS))


def pure_python() -> None:
    _measure({"python-louvain": peers.python_louvain, "networkx": peers.networkx_louvain})


def learned_timed() -> None:
    _measure({"learned, timed": _ours_timed("pretrained")})


def cooling_timed() -> None:
    _measure({"cooling, timed": _ours_timed("cooling")})


def greedy_timed() -> None:
    _measure({"greedy, timed": _ours_timed("greedy")})


def vieclus() -> None:
    _measure({"VieClus": lambda graph: peers.vie_clus(graph, _allowance(graph))})


def _interval(by_seed: np.ndarray) -> float:
    return stats.t.ppf(0.975, len(by_seed) - 1) * stats.sem(by_seed)


def _advantage(learned: np.ndarray, rule: np.ndarray) -> str:
    """The share by which the shortfall is lower, with a 95% bootstrap interval over each graph's seeds."""
    rng = np.random.default_rng(0)
    draws = [rng.integers(each.shape[1], size=(4000, *each.shape)) for each in (learned, rule)]
    means = [
        np.take_along_axis(each[None], draw, 2).mean((1, 2))
        for each, draw in zip((learned, rule), draws, strict=True)
    ]
    low, high = np.percentile(1 - means[0] / means[1], [2.5, 97.5])
    return f"{1 - learned.mean() / rule.mean():.0%} lower ({low:.0%} to {high:.0%})"


def _draw(points: dict[str, tuple[float, float]]) -> None:
    with saved_figure(PICTURE, (7.5, 4.4)) as figure:
        axes = figure.subplots()
        for agent, colour in zip(AGENTS, ("tab:orange", "tab:green", "tab:blue"), strict=True):
            line = sorted(points.pop(name) for name in list(points) if name.startswith(agent))
            axes.plot(*zip(*line, strict=True), "o-", color=colour, label=f"clustergym, {agent}")
        for name, point in points.items():
            axes.plot(*point, "s", color="0.35")
            below = name in ("igraph Louvain", "networkx", "louvain()", EQUAL_TIME)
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
    results = {file.stem: np.array(json.loads(file.read_text())) for file in sorted(RESULTS.glob("*.json"))}
    _summarise(results)
    _draw({name: (each[..., 1].sum(0).mean(), _shortfall(each).mean()) for name, each in results.items()})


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
    names = (DEFAULT, "learned, x1", "greedy, x1", LEIDEN, "igraph Louvain", "NetworKit PLM")
    print(f"{'NMI / ARI':20}" + "".join(f"{name:>18}" for name in names))
    for case, graphs in _known_groups().items():
        cells = []
        for name in names:
            pairs = [
                (
                    numbered_labels(graph, truth),
                    numbered_labels(graph, peers.labels((HEADLINE | OTHERS)[name](graph)(seed))),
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
            for each in (run, HEADLINE["louvain()"](graph))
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
        headline,
        dense,
        others,
        pure_python,
        learned_timed,
        cooling_timed,
        greedy_timed,
        vieclus,
        report,
        against_louvain,
        groups,
        extremes,
    )
