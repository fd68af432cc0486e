"""graph-tool's planted-partition model, for `groups.py`. It runs in graph-tool's own interpreter.

python graph_tool_planted.py graphs.npz labels.npz
"""

import sys

import graph_tool.all as gt
import numpy as np

gt.openmp_set_num_threads(1)
with np.load(sys.argv[1]) as stored:
    found = []
    for at, n_nodes in enumerate(stored["n_nodes"]):
        gt.seed_rng(1)
        graph = gt.Graph(int(n_nodes), directed=False)
        graph.add_edge_list(stored[f"arr_{at}"])
        state = gt.minimize_blockmodel_dl(graph, state=gt.PPBlockState)
        state.multiflip_mcmc_sweep(beta=np.inf, niter=10)
        found.append(state.get_blocks().a.copy())
np.savez(sys.argv[2], *found)
