"""One run on many threads."""

import multiprocessing
import threading

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from clustergym import cluster
from clustergym.graphs import Graph, louvain, modularity
from clustergym.graphs.classic import run_louvain
from clustergym.graphs.engine import crew
from clustergym.graphs.generators import census_graph, hub_graph, planted_graph


def variants():
    planted, rng = planted_graph(4000, 0), np.random.default_rng(0)
    sources, targets, weights = planted.edges()
    looped = np.where(rng.random(len(sources)) < 0.01, sources, targets)
    signs = rng.choice([1, 1, 1, -1], len(weights))
    return {
        "census": (census_graph(5000, 0), {}),
        "hubs": (hub_graph(5000, 0), {}),
        "loops and zeros": (
            Graph.from_edges(sources, looped, rng.integers(0, 9, len(sources)), nodes=4000),
            {},
        ),
        "directed": (Graph.from_arcs(sources, targets, nodes=4000), {}),
        "cpm": (planted.scored_by("cpm"), {"resolution": 0.02}),
        "signed": (Graph.from_edges(sources, targets, signs, nodes=4000, signed=True), {}),
        "fixed": (planted, {"fixed": {node: node % 3 for node in range(0, 4000, 100)}}),
    }


VARIANTS = variants()


@pytest.fixture(autouse=True)
def threads_on_small_graphs(monkeypatch):
    monkeypatch.setattr(crew, "LARGE", 5000)
    monkeypatch.setattr(crew, "ROUND_COST", 5000)
    monkeypatch.setattr(crew, "worker_count", lambda _: 64)


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.parametrize("method", [louvain, cluster])
def test_any_number_of_threads_gives_one_good_result(name, method):
    graph, options = VARIANTS[name]
    alone, found, *others = (method(graph, n_jobs=n_jobs, **options) for n_jobs in (1, 2, 3, 9))
    assert all(np.array_equal(found.labels, other.labels) for other in others)
    assert method is cluster or not np.array_equal(found.labels, alone.labels)  # or no thread ran
    assert found.quality > 0.98 * alone.quality
    if name == "fixed":
        assert len({(label, found.labels[node]) for node, label in options["fixed"].items()}) == 3
        assert len(set(found.labels[[0, 100, 200]])) == 3
    elif name != "signed":
        links = graph.to_scipy().tocoo()
        links.data *= found.labels[links.row] == found.labels[links.col]
        links.eliminate_zeros()
        assert connected_components(links, directed=False)[0] == found.n_communities


@pytest.mark.parametrize("name", VARIANTS)
def test_the_score_that_is_handed_back_is_the_true_one(name):
    graph = VARIANTS[name][0]
    with crew.Crew(graph, 3) as threads:
        found = run_louvain(threads, 0.5, 0)
        assert threads.split_into_pieces(threads._state)[0] == pytest.approx(
            modularity(graph, found, 0.5), abs=1e-11
        )


@pytest.mark.parametrize("name", ["census", "hubs", "loops and zeros"])
def test_cluster_keeps_its_promises(name):
    graph = VARIANTS[name][0]
    found = cluster(graph, seed=4, n_jobs=2, passes=2)
    assert found.modularity >= louvain(graph, seed=4, n_jobs=2).modularity
    matrix, members, nodes = (
        graph.to_scipy(),
        np.eye(found.n_communities + 1)[found.labels],
        range(graph.n_nodes),
    )
    degree = matrix.sum(axis=1) + matrix.diagonal()
    links = matrix @ members - matrix.diagonal()[:, None] * members
    gains = links - degree[:, None] * (degree @ members - degree[:, None] * members) / degree.sum()
    assert (gains.max(axis=1) <= gains[nodes, found.labels] + 1e-9 * degree).all()


def test_a_stopped_search_returns_a_whole_partition():
    graph, stop = VARIANTS["hubs"][0], threading.Event()
    stop.set()
    assert cluster(graph, n_jobs=2, stop=stop).modularity >= louvain(graph, n_jobs=2).modularity


def _labels_on_threads():
    return louvain(VARIANTS["census"][0], n_jobs=2).labels


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
def test_no_thread_is_left_and_a_forked_child_has_its_own():
    before, expected = threading.active_count(), _labels_on_threads()
    assert threading.active_count() == before
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(_labels_on_threads(), expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize("most_rounds", [crew.MOST_ROUNDS, 2])
def test_heavy_nodes_that_are_all_linked_do_not_crowd_into_one_community(monkeypatch, most_rounds):
    monkeypatch.setattr(crew, "ROUND_COST", 10**9)
    monkeypatch.setattr(crew, "MOST_ROUNDS", most_rounds)  # at 2 they do, and must be parted again
    graph = planted_graph(150_000, 1)
    assert louvain(graph, n_jobs=2).modularity > 0.995 * louvain(graph).modularity
