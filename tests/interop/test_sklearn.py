import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from clustergym import InputError
from clustergym.interop import CommunityClustering


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks():
    assert sum(result["status"] == "passed" for result in check_estimator(CommunityClustering())) > 40


def test_digits_are_found_and_scored_as_networkx_scores_them():
    images, digits = load_digits(return_X_y=True)
    fitted = CommunityClustering().fit(images)
    assert adjusted_rand_score(digits, fitted.labels_) > 0.8  # k-means, told that there are ten, gets 0.67
    sizes = np.bincount(fitted.labels_).tolist()
    assert sizes == sorted(sizes, reverse=True) and len(sizes) == fitted.n_clusters_
    groups = [np.flatnonzero(fitted.labels_ == label) for label in range(fitted.n_clusters_)]
    expected = nx.community.modularity(
        nx.from_scipy_sparse_array(fitted.affinity_matrix_), groups, resolution=fitted.resolution_
    )
    assert fitted.modularity_ == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("points", "truth"),
    [make_moons(600, noise=0.08, random_state=0), make_circles(600, noise=0.05, factor=0.5, random_state=0)],
    ids=["moons", "circles"],
)
def test_a_count_finds_curved_shapes_in_a_pipeline(points, truth):
    labels = make_pipeline(StandardScaler(), CommunityClustering(2)).fit_predict(points)
    assert adjusted_rand_score(truth, labels) > 0.95


def test_a_count_keeps_small_clusters_beside_large_ones():
    points, truth = make_blobs([60, 120, 900], centers=[[0, 0], [6, 0], [0, 6]], random_state=0)
    assert adjusted_rand_score(truth, CommunityClustering(3).fit_predict(points)) > 0.95
    assert CommunityClustering(40).fit(points).n_clusters_ == 40


def test_the_agent_chooses_the_scale():
    points, truth = make_blobs(1500, 10, centers=4, cluster_std=2.5, random_state=0)
    fitted = CommunityClustering().fit(points)
    assert adjusted_rand_score(truth, fitted.labels_) > 0.95
    assert CommunityClustering(resolution=8).fit(points).n_clusters_ > 4


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_islands_join_the_nearest_where_there_are_too_many(metric):
    points, island = make_blobs([30, 30, 200], centers=[[0, 0], [100, 0], [120, 0]], random_state=0)
    given = pairwise_distances(points) if metric == "precomputed" else points
    assert CommunityClustering(2, metric=metric).fit_predict(given).tolist() == (island == 0).tolist()


@pytest.mark.parametrize(
    "form", [np.asarray, scipy.sparse.coo_matrix, np.triu, lambda a: a + 99 * np.eye(90)]
)
def test_precomputed_affinities(form):
    points, truth = make_blobs(90, centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
    given = form(rbf_kernel(points, gamma=0.1))
    before = given.sum()
    assert adjusted_rand_score(truth, CommunityClustering(affinity="precomputed").fit_predict(given)) == 1
    assert given.sum() == before


def test_small_clusters_are_absorbed():
    points = np.random.default_rng(0).random((300, 2))
    assert np.bincount(CommunityClustering(resolution=5).fit_predict(points)).min() < 30
    assert np.bincount(CommunityClustering(resolution=5, min_cluster_size=30).fit_predict(points)).min() >= 30


@pytest.mark.parametrize(
    ("options", "given", "cause"),
    [
        ({"affinity": "rbf"}, np.eye(4), "affinity must be one of"),
        ({"affinity": "precomputed"}, np.ones((4, 3)), "must be square"),
        ({"affinity": "precomputed", "n_clusters": 2}, np.eye(4), "n_clusters must be at least 4"),
        ({"n_clusters": 5}, np.eye(4), "n_clusters must be a whole number from 1 to 4"),
        ({"n_neighbors": 0}, np.eye(4), "n_neighbors"),
        ({"random_state": "a"}, np.eye(4), "seed"),
    ],
)
def test_bad_input_is_named(options, given, cause):
    with pytest.raises(InputError, match=cause):
        CommunityClustering(**options).fit(given)
