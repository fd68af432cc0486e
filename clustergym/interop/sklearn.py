"""A scikit-learn estimator."""

from functools import partial
from typing import Any, Self

import numpy as np
import scipy.sparse
from scipy.sparse.csgraph import connected_components
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.validation import check_non_negative, validate_data

from clustergym.agents.families.graphs.apply import cluster
from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import one_of
from clustergym.graphs import Partition, as_graph
from clustergym.interop.conventions import largest_first, seed_of

#: Gaps between the parts of a neighbour graph are measured among about this many samples.
_GAP_SAMPLES = 2000


class CommunityClustering(ClusterMixin, BaseEstimator):
    """Cluster samples as the communities of their neighbour graph, or of a matrix of affinities.

    Args:
        n_clusters: give exactly this many, by joining the most densely linked or raising the resolution.
        resolution: larger gives smaller clusters. "auto" lets the agent of LouvainScale-v0 choose; with
            `n_clusters` it stands for 1.
        affinity: "nearest_neighbors", or "precomputed" for a square matrix, dense or sparse, in which larger
            means more alike. Its diagonal is ignored, and its two triangles are averaged.
        n_neighbors: how many others each sample is linked to.
        metric: the distance between samples, as `NearestNeighbors` takes it.
        min_cluster_size: join smaller clusters to a neighbour.
        random_state: a seed, a NumPy generator or None.
        n_jobs: threads, or -1 for every core.

    Attributes:
        labels_: each sample's cluster, largest first.
        n_clusters_: how many there are.
        resolution_: the resolution that was used.
        modularity_: at that resolution.
        affinity_matrix_: the graph, as a symmetric sparse matrix.

    Example:
        CommunityClustering(n_clusters=10).fit_predict(sklearn.datasets.load_digits().data)
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        resolution: float | str = "auto",
        affinity: str = "nearest_neighbors",
        n_neighbors: int = 15,
        metric: Any = "euclidean",
        min_cluster_size: int | None = None,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters, self.resolution, self.min_cluster_size = n_clusters, resolution, min_cluster_size
        self.affinity, self.n_neighbors, self.metric = affinity, n_neighbors, metric
        self.random_state, self.n_jobs = random_state, n_jobs

    def __sklearn_tags__(self) -> Any:
        tags, is_square = super().__sklearn_tags__(), "precomputed" in (self.affinity, self.metric)
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_square
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Cluster the rows of `X`, and return the estimator. `y` is ignored."""
        one_of("affinity", self.affinity, ("nearest_neighbors", "precomputed"))
        tags, seed = self.__sklearn_tags__().input_tags, seed_of(self.random_state)
        X = validate_data(self, X, accept_sparse=tags.sparse and "csr", ensure_min_samples=2)
        if tags.pairwise:
            check_non_negative(X, type(self).__name__)
            if X.shape[0] != X.shape[1]:
                raise InputError(f"a precomputed matrix must be square, not of shape {X.shape}")
        count = self.n_clusters
        count = None if count is None else whole_number("n_clusters", count, 1, X.shape[0])
        self.affinity_matrix_ = self._affinities(X)
        graph, size = as_graph(self.affinity_matrix_), self.min_cluster_size
        search = partial(cluster, graph, min_size=size, seed=seed, n_jobs=self.n_jobs or 1)
        found = search(resolution=1.0 if count and self.resolution == "auto" else self.resolution)
        if count and count > found.n_communities:
            found = search(resolution=found.resolution, n_communities=count)
        elif count and count < found.n_communities:
            n_parts, parts = connected_components(self.affinity_matrix_)
            labels = self._join_parts(X, parts, seed) if count < n_parts else self._join_communities(found)
            found = Partition(graph, labels, found.resolution)
        self.labels_, self.n_clusters_ = largest_first(found.labels), found.n_communities
        self.resolution_, self.modularity_ = found.resolution, found.modularity if graph.n_edges else np.nan
        return self

    def _affinities(self, X: Any) -> scipy.sparse.csr_array:
        if self.affinity == "nearest_neighbors":
            n_neighbors = min(whole_number("n_neighbors", self.n_neighbors, 1), X.shape[0] - 1)
            X = kneighbors_graph(X, n_neighbors, metric=self.metric, n_jobs=self.n_jobs)
        arcs = scipy.sparse.csr_array(X, dtype=float)
        arcs = arcs - scipy.sparse.diags_array(arcs.diagonal())
        return (arcs + arcs.T) / 2

    def _join_communities(self, found: Partition) -> np.ndarray:
        """By the density of links between them. Joining by modularity would favour clusters of one size."""
        links = found.graph.quotient(found.labels).to_scipy().toarray()
        degrees = links.sum(axis=1) + links.diagonal()
        density = np.divide(links, np.outer(degrees, degrees), out=np.zeros_like(links), where=links > 0)
        np.fill_diagonal(density, 0)
        return self._linked(density.max() - density, "average")[found.labels]

    def _join_parts(self, X: Any, parts: np.ndarray, seed: int | None) -> np.ndarray:
        """Parts of the graph have no links between them, so they are joined across the least gaps."""
        if self.affinity == "precomputed":
            raise InputError(
                f"n_clusters must be at least {parts.max() + 1}: the samples form so many groups "
                "with no affinity between them"
            )
        firsts = np.unique(parts, return_index=True)[1]
        rows = np.r_[firsts, np.random.default_rng(seed).permutation(len(parts))[:_GAP_SAMPLES]]
        some = X[rows][:, rows] if self.metric == "precomputed" else X[rows]
        gaps = pairwise_distances(some, metric=self.metric) * (parts[rows, None] != parts[rows])
        return self._linked(gaps, "single")[parts]

    def _linked(self, distances: np.ndarray, linkage: str) -> np.ndarray:
        joining = AgglomerativeClustering(self.n_clusters, metric="precomputed", linkage=linkage)
        return joining.fit_predict(distances)
