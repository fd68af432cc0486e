import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.errors import InputError
from clustergym.jets import as_events, cluster_jets, hierarchical_kt, jet_graph
from tests.jets import slow


def slow_edges(current, radius, power, k):
    edges = {}
    for i, a in current.items():
        near = [j for j, b in current.items() if j != i and slow.angle(a, b) < radius]
        for distance, j in sorted((slow.pair_distance(a, current[j], radius, power), j) for j in near)[:k]:
            edges[min(i, j), max(i, j)] = distance
    return edges


@given(slow.events(30), st.sampled_from([("kt", 1), ("antikt", -1), ("cambridge", 0)]), st.integers(1, 4))
def test_edges_join_the_nearest_by_distance(event, rule, k):
    graph, expected = jet_graph(event, rule[0], 0.6, k=k), slow_edges(dict(enumerate(event)), 0.6, rule[1], k)
    assert dict(zip(map(tuple, graph.edges.tolist()), graph.distances, strict=True)) == pytest.approx(
        expected
    )
    assert graph.beam_distances == pytest.approx([slow.pt(p) ** (2 * rule[1]) for p in event])


def test_conversions_keep_isolated_nodes_and_weigh_close_pairs_most(sample):
    graph = jet_graph(sample[0])
    network, ours = graph.to_networkx(), graph.to_graph()
    assert len(network) == ours.n_nodes == len(sample[0])
    assert network.number_of_edges() == ours.n_edges == len(graph.edges)
    for node in (isolated := list(nx.isolates(network))):
        assert sorted(slow.angle(sample[0][node], other) for other in sample[0])[1] >= 0.4
    assert isolated
    by_distance = sorted((edge["distance"], edge["weight"]) for *_, edge in network.edges(data=True))
    assert (np.diff([weight for _, weight in by_distance]) <= 0).all()
    assert np.median(graph.affinities) == pytest.approx(0.5, abs=0.01)
    assert np.array_equal(as_events([graph, graph])[1], sample[0])


@given(slow.events(25))
def test_hierarchical_kt_level_by_level(event):
    current, owners = dict(enumerate(event)), np.arange(len(event))
    hierarchy = hierarchical_kt(event, 0.6)
    for level in hierarchy.levels:
        edges, merged = slow_edges(current, 0.6, 1, 2), set()
        current = {name: p for name, p in current.items() if any(name in edge for edge in edges)}
        for i, j in sorted(edges, key=edges.get):
            if not merged & {i, j}:
                merged |= {i, j}
                current[i], owners[owners == j] = current[i] + current.pop(j), i
        assert level.tolist() == owners.tolist()
    assert not current
    groups = [np.flatnonzero(owners == name) for name in set(owners)]
    assert slow.partition(hierarchy.jets.constituents) == slow.partition(groups)
    assert np.array_equal(cluster_jets(event, "hierarchical-kt", 0.6).labels, hierarchy.jets.labels)


def test_a_graph_is_of_one_event(sample):
    with pytest.raises(InputError, match="one event, not"):
        jet_graph(sample)


@pytest.mark.parametrize("direction", [[1.0, 2, 3, 4], [0.0, 0, 5, 5]])
@pytest.mark.parametrize("spread", [0, 1e-15, 1e-9])
def test_coincident_particles_need_few_levels(rng, direction, spread):
    """A level costs n² on such an event, so few levels keep the whole quadratic."""
    event = np.array(direction) * (1 + spread * rng.random((2000, 1)))
    hierarchy = hierarchical_kt(event)
    assert len(hierarchy.jets) == 1
    assert len(hierarchy.levels) <= (40 if spread else 2)
