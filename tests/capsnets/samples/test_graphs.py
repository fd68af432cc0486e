import fastjet
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.capsnets import draw, select, towers
from clustergym.capsnets.samples.images import VIEWS
from clustergym.jets import as_events, sample_events
from tests.capsnets.toys import massless, toy_tth


def graphs_of(sample, view):
    return VIEWS[view].graph.unpacked(draw(sample, view))


def undone(feature, floor, usual):
    return np.exp(feature / 0.7) * usual - floor


def sequence(particles, algorithm, radius):
    listed = [fastjet.PseudoJet(*row) for row in particles.tolist()]
    return fastjet.ClusterSequence(listed, fastjet.JetDefinition(algorithm, radius))


@pytest.fixture(scope="module")
def tops():
    return select(towers(sample_events("boosted-top")[:6]), "none")[0]


def test_nested_nodes_are_fastjets_exclusive_jets_at_every_count(tops):
    graphs = graphs_of(tops, "event-graph")
    for particles, nodes, members in zip(tops.towers(), graphs.nodes, graphs.members, strict=True):
        clustered = sequence(particles, fastjet.kt_algorithm, 1.0)
        jets = {jet.cluster_hist_index(): jet for n in range(1, 13) for jet in clustered.exclusive_jets(n)}
        expected = sorted((jet.pt(), max(jet.m(), 0), len(jet.constituents())) for jet in jets.values())
        own = nodes[nodes[:, 0] == 1][:-1]
        found = np.column_stack([undone(own[:, 1], 1, 80), undone(own[:, 3], 1, 20), 30 * own[:, 5]])
        np.testing.assert_allclose(sorted(found.tolist()), expected, rtol=1e-4, atol=0.02)
        assert (members[len(own)] > 0).sum() == min(len(particles), 112)
        if len(particles) <= 112:
            np.testing.assert_allclose((members[: len(own)] > 0).sum(axis=1), found[:, 2], atol=1e-3)


def test_pairs_of_small_jets_have_fastjets_masses(tops):
    for particles, pairs in zip(tops.towers(), graphs_of(tops, "small-jets-graph").pairs, strict=True):
        clustered = sequence(particles, fastjet.antikt_algorithm, 0.4)
        jets = fastjet.sorted_by_pt(clustered.inclusive_jets())[:11]
        expected = [(one + other).m() for at, one in enumerate(jets) for other in jets[:at]]
        found = undone(pairs[np.tril_indices(len(jets), -1)][:, 3], 1, 50)
        np.testing.assert_allclose(np.sort(found), np.sort(expected), rtol=1e-4, atol=0.02)


def test_two_particles_by_hand():
    sample = select(as_events([massless([300, 100], 0, [0.1, 0.6])]), "constituents")[0]
    particles = graphs_of(sample, "jet-graph").particles[0]
    assert particles[:3, 3].tolist() == [1, 0, 0] and not particles[2:].any()  # the harder one leads the jet
    lund = undone(particles[1, 4:7], np.array([0.02, 0.005, 1e-3]), np.array([1, 0.1, 0.15]))
    assert lund == pytest.approx([50, 0.5, 0.25], rel=1e-4)


@given(st.integers(0, 10**6), st.integers(1, 130))
def test_a_graph_ignores_order_padding_and_a_turn_about_the_beam(seed, count):
    rng = np.random.default_rng(seed)
    pt, (eta, phi) = rng.exponential(10, count), rng.normal(0, 0.3, (2, count))
    turned = np.vstack([massless(pt, eta, phi + rng.uniform(0, 7)), np.zeros((3, 4))])
    sample = select(as_events([massless(pt, eta, phi), rng.permutation(turned)]), "constituents")[0]
    graphs = graphs_of(sample, "jet-graph")
    np.testing.assert_allclose(*graphs.particles, atol=2e-3)
    np.testing.assert_allclose(*graphs.nodes.sum(axis=1), atol=2e-2)  # lone particles are nodes in any order
    np.testing.assert_allclose(*graphs.pairs.sum(axis=(1, 2)), rtol=1e-3, atol=0.1)


def test_a_particle_too_soft_for_float32_is_left_out():
    sample = select(as_events([massless([300, 1e-200], 0, [0, 1]), massless(300, 0, 0)]), "constituents")[0]
    np.testing.assert_array_equal(*draw(sample, "jet-graph"))


def test_each_view_shows_no_more_than_its_scope(tops):
    events = toy_tth("near", 1.0, 3)
    tags = {
        view: graphs_of(events, f"{view}-graph").nodes[..., 17:22].max(axis=1) / 2
        for view in ("small-jets", "objects", "truth")
    }
    assert not tags["small-jets"].any()
    assert (
        tags["objects"].tolist() == [[0, 0, 0, 0, 4]] * 3 and tags["truth"].tolist() == [[0, 0, 1, 1, 2]] * 3
    )
    for view, jets in ("jet-graph", (0,)), ("ditop-graph", (0, 1)):
        counts = np.bincount(tops.event_of_hits(), np.isin(tops.hits.jet, jets))
        np.testing.assert_allclose(30 * graphs_of(tops, view).nodes[..., 5].max(axis=1), counts, rtol=1e-5)
