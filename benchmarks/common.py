"""What the benchmarks share.

They read real files from $CLUSTERGYM_DATA or ../shared/data. Where that has no graphs and `--folder` names no
others, those of `REAL_GRAPHS` are fetched from the SuiteSparse Matrix Collection, once.
"""

import argparse
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.errors import InputError
from clustergym.graphs import Graph, read_graph
from clustergym.graphs.datasets import load_dataset
from clustergym.graphs.generators import census_graph

DATA = Path(os.environ.get("CLUSTERGYM_DATA") or Path(__file__).parents[2] / "shared/data")
STATE_SIZES = {"ny2010": 350_169, "or2010": 196_621, "tx2010": 914_231}


class RealGraph(NamedTuple):
    group: str  # in the SuiteSparse Matrix Collection
    n_nodes: int
    n_edges: int
    best: float | None = None  # the best reported modularity
    total_weight: int | None = None  # None where the weights are left out


#: Graphs as the 10th DIMACS Challenge has them: undirected, without loops, and mostly unweighted. The
#: collection has some with directions, loops or weights, which `real_graph` takes off.
#: The best values are heuristic results, not proven optima: the best of five VieClus runs of up to an hour,
#: in github.com/ClusterBenchmark/ClusterBenchmark. That of lesmis is from github.com/Alexander-Belyi/GNNS.
REAL_GRAPHS = {
    "karate": RealGraph("Newman", 34, 78, 0.419789612),
    "dolphins": RealGraph("Newman", 62, 159, 0.528519441),
    "lesmis": RealGraph("Newman", 77, 254, 0.566688, total_weight=820),
    "polbooks": RealGraph("Newman", 105, 441, 0.527236593),
    "adjnoun": RealGraph("Newman", 112, 425, 0.313367474),
    "football": RealGraph("Newman", 115, 613, 0.604569562),
    "jazz": RealGraph("Arenas", 198, 2742, 0.445143846),
    "celegans_metabolic": RealGraph("Arenas", 453, 2025, 0.453248224),
    "email": RealGraph("Arenas", 1133, 5451, 0.582828973),
    "polblogs": RealGraph("Newman", 1490, 16_715, 0.427105105),
    "netscience": RealGraph("Newman", 1589, 2742, 0.959899988),
    "power": RealGraph("Newman", 4941, 6594, 0.940976652),
    "PGPgiantcompo": RealGraph("Arenas", 10_680, 24_316, 0.886853043),
    "astro-ph": RealGraph("Newman", 16_706, 121_251, 0.746289406),
    "cond-mat-2005": RealGraph("Newman", 40_421, 175_691, 0.750165964),
    "as-22july06": RealGraph("Newman", 22_963, 48_436, 0.679383502),
    "de2010": RealGraph("DIMACS10", 24_115, 58_028, total_weight=1_996_690_598),
    "delaunay_n15": RealGraph("DIMACS10", 32_768, 98_274),
    "wing": RealGraph("DIMACS10", 62_032, 121_544),
    "usroads-48": RealGraph("Gleich", 126_146, 161_950),
}
#: Where local copies of them lie, at any depth. None fetches them.
graph_folder = DATA / "graphs" if (DATA / "graphs").is_dir() else None


def _as_stored(name: str) -> Graph:
    if graph_folder is None:
        return load_dataset(f"{REAL_GRAPHS[name].group}/{name}", undirected=True)
    names = [name + ending for ending in (".graph", ".mtx", ".mat", ".tar.gz")]
    for file in (file for each in names for file in sorted(graph_folder.rglob(each))):
        return read_graph(file, undirected=True)
    raise InputError(f"{graph_folder} holds none of {', '.join(names)}")


@functools.cache
def real_graph(name: str) -> Graph:
    """Checked against `REAL_GRAPHS`. Edges are sorted, so that a seed gives one result from any copy."""
    stored, known = _as_stored(name), REAL_GRAPHS[name]
    sources, targets, weights = stored.edges()
    order = np.lexsort([targets, sources])
    order = order[sources[order] != targets[order]]
    weights = weights[order] if known.total_weight else np.ones(len(order))
    found = stored.n_nodes, len(order), int(weights.sum())
    if found != (expected := (known.n_nodes, known.n_edges, known.total_weight or known.n_edges)):
        raise InputError(f"{name} should have the nodes, edges and total weight {expected}, but has {found}")
    return Graph.from_edges(sources[order], targets[order], weights, nodes=stored.nodes)


def all_real_graphs() -> dict[str, Graph]:
    return {
        name: real_graph(name) for name in sorted(REAL_GRAPHS, key=lambda name: REAL_GRAPHS[name].n_edges)
    }


def best_reported() -> dict[str, float]:
    return {name: known.best for name, known in REAL_GRAPHS.items() if known.best}


def state_sized(name: str) -> Graph:
    return census_graph(STATE_SIZES[name], seed=3000)


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_times(*calls: Callable[[], Any], rounds: int = 5) -> list[float]:
    """The median wall time of each call, taking turns."""
    return np.median([[timed(call)[0] for call in calls] for _ in range(rounds)], axis=0).tolist()


def python(*arguments: Any, **options: Any) -> str:
    """Run a fresh interpreter, and return what it prints."""
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def peak_megabytes(code: str) -> float:
    """Of a fresh process that runs `code`, imports included. Linux only."""
    status = python("-c", f"{code}\nprint(open('/proc/self/status').read())")
    return int(status.split("VmHWM:")[1].split()[0]) / 1000


def run_parts(*parts: Callable[[], None]) -> None:
    """Run the parts named on the command line, or all."""
    global graph_folder
    known, parser = {part.__name__: part for part in parts}, argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", help=f"among {', '.join(known)}; by default all")
    parser.add_argument("--folder", type=Path, default=graph_folder, help="local copies of the real graphs")
    asked = parser.parse_intermixed_args()
    if unknown := set(asked.parts) - set(known):
        sys.exit(f"there is no part {unknown.pop()}; choose among {', '.join(known)}")
    graph_folder = asked.folder
    for name in asked.parts or known:
        print(f"## {name}", flush=True)
        try:
            known[name]()
        except InputError as error:
            sys.exit(f"error: {error}")
