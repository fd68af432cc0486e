"""`louvain()` and `clustergym cluster` against their peers.  python -m benchmarks.louvain [PART ...]"""

import tempfile
from functools import partial

import numpy as np
import scipy.io

from benchmarks import peers
from benchmarks.common import (
    all_real_graphs,
    median_times,
    peak_megabytes,
    python,
    real_graph,
    run_parts,
    state_sized,
)
from clustergym.graphs import louvain, modularity

THEIR_SCRIPT = """
import sys, community, networkx, scipy.io
graph = networkx.from_scipy_sparse_array(scipy.io.mmread(sys.argv[1]))
print(*community.best_partition(graph, random_state=0).items(), sep="\\n")
"""


def speed() -> None:
    for name, graph in (all_real_graphs() | {"Texas-sized": state_sized("tx2010")}).items():
        calls = partial(louvain, graph), partial(peers.plm(graph), 0)
        ours, theirs = median_times(*calls, rounds=3 if graph.n_nodes > 500_000 else 11)
        print(
            f"{name:20}{graph.n_edges:>10,} edges {ours * 1e3:8.2f} ms  "
            f"PLM {theirs * 1e3:8.2f} ms  {theirs / ours:.1f}x"
        )
    code = "from benchmarks.common import *; from clustergym.graphs import *; louvain(state_sized('tx2010'))"
    print(f"Texas-sized, generating included: {peak_megabytes(code):.0f} MB at the peak")


def quality() -> None:
    ratios = []
    for name, graph in all_real_graphs().items():
        run, seeds = peers.python_louvain(graph), range(10 if graph.n_edges < 10_000 else 2)
        theirs = np.mean([modularity(graph, run(seed)) for seed in seeds])
        ours = np.mean([louvain(graph, seed=seed).modularity for seed in range(10)])
        ratios.append(ours / theirs)
        print(f"{name:20} {ours:.4f}  python-louvain {theirs:.4f}  {ratios[-1]:.2%}", flush=True)
    print(f"mean {np.mean(ratios):.2%}")


def command() -> None:
    with tempfile.TemporaryDirectory() as folder:
        file = f"{folder}/de2010.mtx"
        scipy.io.mmwrite(file, real_graph("de2010").to_scipy().astype(int), symmetry="symmetric")
        ours = partial(python, "-m", "clustergym", "cluster", file, "--output", f"{folder}/out.csv")
        ours()
        times = median_times(
            ours, partial(python, "-c", THEIR_SCRIPT, file), partial(python, "-m", "clustergym", "--help")
        )
    print("cluster {:.2f} s, networkx and python-louvain {:.2f} s, --help {:.2f} s".format(*times), end="")
    print(f": {times[1] / times[0]:.1f}x")


if __name__ == "__main__":
    run_parts(speed, quality, command)
