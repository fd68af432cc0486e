import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clustergym.jets import cluster_jets
from tests.jets import slow

radii = st.sampled_from([0.4, 0.7, 1.0])


@given(slow.events(30), radii)
def test_progressive_removal_against_the_slow_version(event, radius):
    assert slow.partition(cluster_jets(event, "cone", radius).constituents) == slow.progressive_removal(
        event, radius
    )


@given(slow.events(30), radii, st.sampled_from([0.3, 0.5, 0.75]), st.booleans())
def test_overlapping_cones_against_the_slow_version(event, radius, overlap, drop):
    jets = cluster_jets(event, "split-drop" if drop else "split-merge", radius, overlap=overlap)
    assert slow.partition(jets.constituents) == slow.overlapping_cones(event, radius, overlap, drop)


def test_a_real_event_against_the_slow_versions(sample):
    event = sample[0][:150]
    assert slow.partition(cluster_jets(event, "cone").constituents) == slow.progressive_removal(event, 0.4)
    assert slow.partition(cluster_jets(event, "split-merge").constituents) == slow.overlapping_cones(
        event, 0.4, 0.75, False
    )


def test_progressive_removal_gives_stable_cones_that_take_every_particle(sample):
    for event, jets in zip(sample[:6], cluster_jets(sample[:6], "cone", 0.7), strict=True):
        assert jets.labels.min() == 0
        for axis, members in zip(jets.momenta, jets.constituents, strict=True):
            assert max(slow.angle(particle, axis) for particle in event[members]) < 0.7
        first = jets.labels[np.hypot(event[:, 0], event[:, 1]).argmax()]
        inside = [i for i, particle in enumerate(event) if slow.angle(particle, jets.momenta[first]) < 0.7]
        assert inside == jets.constituents[first].tolist()


def test_the_overlap_threshold_chooses_between_split_merge_and_drop():
    # The stable cones are {0, 1} and {1, 2}, and particle 1 has 10/34 of the softer one's pT.
    # Their axes are at -0.282 and 0.275, so a split gives it to the softer.
    event = slow.massless(np.array([36.0, 10, 24]), np.array([-0.36, 0, 0.39]), 0.0)

    def labels(algorithm, overlap):
        return cluster_jets(event, algorithm, 0.4, overlap=overlap, seed_pt=20).labels.tolist()

    assert labels("split-merge", 0.5) == labels("split-drop", 0.5) == [0, 1, 1]
    assert labels("split-merge", 0.2) == [0, 0, 0]
    assert labels("split-drop", 0.2) == [0, 0, -1]


def test_seeded_cones_are_not_infrared_or_collinear_safe():
    pair = slow.massless(np.array([100.0, 90]), np.array([-0.3, 0.3]), 0.0)
    with_soft = np.vstack([pair, slow.massless(1e-6, 0.0, 0.0)])
    assert [len(cluster_jets(event, "split-merge", min_pt=1)) for event in (pair, with_soft)] == [2, 1]
    three = slow.massless(np.array([60.0, 100, 50]), np.array([-0.35, 0, 0.35]), 0.0)
    split = np.vstack([three[0], three[1] / 2, three[1] / 2, three[2]])
    assert [len(cluster_jets(event, "cone", 0.38)) for event in (three, split)] == [1, 2]
