"""The drop-ins against the calls that they replace, conversions included.

python -m benchmarks.drop_ins [scanpy] [networkx] [sklearn]
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse
from scipy.spatial import KDTree

from benchmarks.common import run_parts, timed
from clustergym import interop
from clustergym.core.files import atomic_path, cache_folder
from clustergym.graphs import as_graph

N_TYPES, N_COMPONENTS, N_NEIGHBOURS = 30, 12, 15


def cell_positions(n_cells: int, rng: np.random.Generator) -> np.ndarray:
    """Principal components of cell types that branch from one another, with cells in transit and doublets."""
    centres, parents = np.zeros((N_TYPES, N_COMPONENTS)), np.zeros(N_TYPES, int)
    for kind in range(1, N_TYPES):
        parents[kind] = rng.integers(kind)
        centres[kind] = centres[parents[kind]] + rng.normal(0, rng.uniform(0.7, 2), N_COMPONENTS)
    shares = rng.lognormal(0, 1.2, N_TYPES)
    kinds = rng.choice(N_TYPES, n_cells, p=shares / shares.sum())
    behind = rng.random((n_cells, 1)) * (rng.random((n_cells, 1)) < 0.2)
    spread = rng.lognormal(-0.2, 0.4, (N_TYPES, N_COMPONENTS))
    cells = centres[kinds] + behind * (centres[parents] - centres)[kinds]
    cells += spread[kinds] * rng.normal(size=cells.shape)
    doublets = rng.random(n_cells) < 0.03
    cells[doublets] = (cells[doublets] + rng.permutation(cells)[doublets]) / 2
    return cells


def umap_connectivities(cells: np.ndarray) -> scipy.sparse.csr_matrix:
    """As `sc.pp.neighbors` defines them: approximate neighbours, a width for each cell, and a fuzzy union."""
    distances, neighbours = (each[:, 1:] for each in KDTree(cells).query(cells, N_NEIGHBOURS, eps=1.5))
    beyond_nearest, low, high = distances - distances[:, :1], 0.0, distances[:, -1:]
    for _ in range(20):
        width = (low + high) / 2
        weights = np.exp(-beyond_nearest / width)
        too_wide = weights.sum(1, keepdims=True) > np.log2(N_NEIGHBOURS)
        low, high = np.where(too_wide, low, width), np.where(too_wide, width, high)
    starts = np.arange(len(cells) + 1) * (N_NEIGHBOURS - 1)
    arcs = scipy.sparse.csr_matrix(
        (weights.ravel(), neighbours.ravel(), starts), (len(cells),) * 2, "float32"
    )
    return (arcs + arcs.T - arcs.multiply(arcs.T)).sorted_indices()


def cell_graph(n_cells: int, seed: int = 0) -> scipy.sparse.csr_matrix:
    path = cache_folder() / "benchmarks" / f"cells-{n_cells}-{seed}.npz"
    if not path.exists():
        matrix = umap_connectivities(cell_positions(n_cells, np.random.default_rng(seed)))
        with atomic_path(path) as scratch, scratch.open("wb") as file:
            scipy.sparse.save_npz(file, matrix, compressed=False)
    return scipy.sparse.load_npz(path)


def matrix_modularity(matrix: scipy.sparse.csr_matrix, labels: np.ndarray) -> float:
    """From the definition, so that neither side scores itself."""
    entries = matrix.astype(float).tocoo()
    inside, total = entries.data[labels[entries.row] == labels[entries.col]].sum(), entries.data.sum()
    return inside / total - ((np.bincount(labels[entries.row], entries.data) / total) ** 2).sum()


def scanpy(n_cells: int = 200_000) -> None:
    """scanpy's default iterates until nothing changes, and its own advice is two iterations."""
    import scanpy as sc

    matrix = cell_graph(n_cells)
    adata = sc.AnnData(shape=(n_cells, 0), obsp={"connectivities": matrix}, uns={"neighbors": {}})
    interop.leiden(adata[:500].copy())  # loads the kernels

    def run(leiden: Callable[..., Any], **options: Any) -> tuple[float, float]:
        seconds = timed(partial(leiden, adata, flavor="igraph", **options))[0]
        return seconds, matrix_modularity(matrix, adata.obs["leiden"].cat.codes.to_numpy())

    converting = timed(partial(as_graph, matrix))[0]
    print(f"{n_cells:,} cells, {matrix.nnz // 2:,} edges, which clustergym converts in {converting:.2f} s")
    print("| `n_iterations` | scanpy, s | clustergym, s | Ratio | scanpy's modularity | Ours, 3 seeds |")
    print("|---" * 6 + "|")
    for n_iterations in -1, 2:
        theirs, score = run(sc.tl.leiden, n_iterations=n_iterations)
        runs = [run(interop.leiden, n_iterations=n_iterations, random_state=seed) for seed in range(3)]
        ours, scores = np.median([each[0] for each in runs]), ", ".join(f"{each[1]:.4f}" for each in runs)
        print(
            f"| {n_iterations} | {theirs:.1f} | {ours:.2f} | {theirs / ours:.1f} | {score:.4f} | {scores} |"
        )


def networkx() -> None:
    import networkx as nx

    graphs = {"Les Misérables": nx.les_miserables_graph()}
    graphs["20,000 cells"] = nx.from_scipy_sparse_array(cell_graph(20_000).astype(float))
    print("| Graph | Call | Seconds | Modularity |\n|---|---|---|---|")
    for title, graph in graphs.items():
        for name, backend in ("louvain", "networkx"), ("louvain", "clustergym"), ("leiden", "clustergym"):
            function = getattr(nx.community, f"{name}_communities")
            metric = {"metric": "modularity"} if "metric" in inspect.signature(function).parameters else {}
            function(nx.path_graph(4), backend=backend, **metric)
            runs = [
                timed(partial(function, graph, seed=seed, backend=backend, **metric)) for seed in range(3)
            ]
            seconds = np.median([each[0] for each in runs])
            score = np.mean([nx.community.modularity(graph, each[1]) for each in runs])
            print(f"| {title} | `{name}_communities`, {backend} | {seconds:.3g} | {score:.4f} |")


def sklearn() -> None:
    """Adjusted Rand index to the true classes, as a mean of three seeds. k is their number."""
    from sklearn import cluster, datasets, metrics, preprocessing

    def scaled(name: str) -> tuple[np.ndarray, np.ndarray]:
        points, classes = getattr(datasets, f"load_{name}")(return_X_y=True)
        return preprocessing.scale(points), classes

    sets = {name: scaled(name) for name in ("iris", "wine", "breast_cancer")}
    sets["digits"] = datasets.load_digits(return_X_y=True)
    sets["moons"] = datasets.make_moons(1000, noise=0.1, random_state=1)
    sets["blobs"] = datasets.make_blobs([100, 300, 600, 1000], 10, cluster_std=3, random_state=1)
    ours = interop.CommunityClustering
    methods = {
        "Ours": lambda k, seed: ours(random_state=seed),
        "Ours, resolution 1": lambda k, seed: ours(resolution=1, random_state=seed),
        "HDBSCAN": lambda k, seed: cluster.HDBSCAN(copy=True),
        "Ours, k": lambda k, seed: ours(k, random_state=seed),
        "k-means, k": lambda k, seed: cluster.KMeans(k, n_init=10, random_state=seed),
        "Spectral, k": lambda k, seed: cluster.SpectralClustering(
            k, affinity="nearest_neighbors", n_neighbors=16, random_state=seed
        ),
    }
    print(f"| Data | {' | '.join(methods)} |\n{'|---' * (len(methods) + 1)}|")
    for name, (points, classes) in sets.items():
        found = [
            [make(classes.max() + 1, seed).fit_predict(points) for seed in range(3)]
            for make in methods.values()
        ]
        scores = [np.mean([metrics.adjusted_rand_score(classes, each) for each in runs]) for runs in found]
        print(f"| {name} | {' | '.join(f'{score:.2f}' for score in scores)} |")


if __name__ == "__main__":
    run_parts(scanpy, networkx, sklearn)
