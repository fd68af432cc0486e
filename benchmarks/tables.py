"""Reading large tables, beside the least that Arrow needs for the same job, on one thread.

    python -m benchmarks.tables [--edges 20000000]

Each figure is the best of three new processes, and includes no imports or compilation.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from clustergym.graphs import Graph, read_graph
from clustergym.jets import read_events

ONE_THREAD = csv.ReadOptions(use_threads=False)


def by_arrow(path):
    """Checks nothing, and takes integer ids for the node numbers."""
    table = csv.read_csv(path, ONE_THREAD)
    weights = table["weight"].to_numpy() if "weight" in table.column_names else None
    if table["source"].type == pa.string():
        encoded = pa.chunked_array(table["source"].chunks + table["target"].chunks).dictionary_encode()
        nodes = encoded.chunks[-1].dictionary.to_pylist()
        ends = np.concatenate([chunk.indices for chunk in encoded.chunks]).reshape(2, -1)
    else:
        ends = table["source"].to_numpy(), table["target"].to_numpy()
        nodes = int(max(ends[0].max(), ends[1].max())) + 1
    return Graph.from_edges(*ends, weights, nodes=nodes)


READERS = {
    "read_graph": read_graph,
    "Arrow and from_edges": by_arrow,
    "read_events": read_events,
    "np.loadtxt": lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
}


def write(path, columns):
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def edge_columns(n_edges, kind):
    rng = np.random.default_rng(0)
    ends = [pa.array(rng.integers(0, n_edges // 10, n_edges)) for _ in range(2)]
    if "string" in kind:
        ends = [pc.binary_join_element_wise("user_", end.cast(pa.string()), "") for end in ends]
    weights = {"weight": rng.uniform(0.1, 9, n_edges).round(3)} if "weighted" in kind else {}
    return {"source": ends[0], "target": ends[1]} | weights


def particle_columns(n_particles):
    momenta = np.random.default_rng(0).normal(0, 10, (3, n_particles)).round(5)
    energy = np.sqrt((momenta**2).sum(axis=0) + 0.02).round(5)
    named = dict(zip(("px", "py", "pz"), momenta, strict=True))
    return {"event": np.arange(n_particles) // 200} | named | {"E": energy}


def measure(reader, small, path):
    READERS[reader](small)
    started = time.process_time()
    READERS[reader](path)
    seconds = time.process_time() - started
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(json.dumps([seconds, int(peak[1]) * 1024 / 1e9]))


def compare(title, make_columns, size, readers, repeats):
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.csv"), Path(folder, "large.csv")
        write(small, make_columns(1000))
        write(path, make_columns(size))
        commands = [
            [sys.executable, "-m", "benchmarks.tables", "--one", name, small, path] for name in readers
        ]
        runs = [
            [json.loads(subprocess.check_output(command)) for command in commands] for _ in range(repeats)
        ]
    (ours, memory), (theirs, their_memory) = np.min(runs, axis=0)
    figures = f"{ours:.2f} s, {memory:.2f} GB | {readers[1]}: {theirs:.2f} s, {their_memory:.2f} GB"
    print(f"| {title} | {figures} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=20_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        sys.exit(measure(*given.one))
    names = list(READERS)
    for kind in "integer ids", "integer ids, weighted", "string ids", "string ids, weighted":
        compare(kind, lambda size, kind=kind: edge_columns(size, kind), given.edges, names[:2], given.repeats)
    compare("particles", particle_columns, given.edges // 10, names[2:], given.repeats)
