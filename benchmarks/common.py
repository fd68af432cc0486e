"""What the benchmarks share. They read real files from ../shared/data, or from $CLUSTERGYM_DATA."""

import csv
import functools
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.graphs import Graph, read_graph
from clustergym.graphs.generators import census_graph

DATA = Path(os.environ.get("CLUSTERGYM_DATA") or Path(__file__).parents[2] / "shared/data")
STATE_SIZES = {"ny2010": 350_169, "or2010": 196_621, "tx2010": 914_231}


def graph_file(name: str) -> Path:
    return next(DATA.glob(f"graphs/*/{name}.*"))


@functools.cache
def real_graph(name: str) -> Graph:
    return read_graph(graph_file(name))


def all_real_graphs() -> dict[str, Graph]:
    files = [
        file for folder in ("census", "dimacs10", "large") for file in (DATA / "graphs" / folder).iterdir()
    ]
    return dict(
        sorted(((file.stem, real_graph(file.stem)) for file in files), key=lambda each: each[1].n_edges)
    )


def best_reported() -> dict[str, float]:
    with (DATA / "graphs/best_reported_modularity.csv").open() as file:
        return {row["graph"]: float(row["modularity"]) for row in csv.DictReader(file)}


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
    known = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"there is no part {unknown.pop()}; choose among {', '.join(known)}")
    for name in sys.argv[1:] or known:
        print(f"## {name}", flush=True)
        known[name]()
