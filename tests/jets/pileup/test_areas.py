import numpy as np
import pytest

from benchmarks.substructure_reference import their_areas
from clustergym import InputError
from clustergym.jets import active_areas, cluster_jets, overlay, sample_events, subtract_pileup
from clustergym.jets.pileup.large_jets import groomed_batch, large_jets


@pytest.fixture(scope="module")
def piled():
    return overlay(sample_events("tt")[:8], sample_events("minbias"), 30, seed=0)


@pytest.mark.parametrize("algorithm", ["kt", "cambridge", "antikt"])
def test_areas_and_subtraction_agree_with_fastjet_within_the_ghosts_noise(piled, algorithm):
    jets = cluster_jets(piled, algorithm, 0.4, min_pt=40)
    theirs = np.concatenate([their_areas(event, algorithm, 0.4, 40, 4.9) for event in piled])
    gaps = active_areas(jets).area - theirs[:, 0]
    assert len(gaps) > 30
    assert abs(gaps.mean()) < 0.02 < theirs[:, 0].std()
    assert gaps.std() < 0.07  # two runs of FastJet differ by up to 0.05
    subtracted = subtract_pileup(jets)
    rows = subtracted.per_jet["original_jet"] + np.repeat(jets.offsets[:-1], subtracted.counts)
    assert np.array_equal(subtracted.original.momenta, jets.momenta[rows])
    assert (
        np.median(np.abs(subtracted.pt - theirs[rows, 1]))
        < 1.5
        < np.median(jets.pt[rows] - subtracted.pt) / 5
    )


def test_a_lone_particle_catches_a_disc():
    jets = cluster_jets([[100.0, 0, 0, 100]], "antikt", 0.5)
    areas = active_areas(jets, ghost_area=0.001)
    assert areas.area == pytest.approx([np.pi / 4], rel=0.02)
    assert subtract_pileup(jets, 10, ghost_area=0.001).momenta == pytest.approx(
        jets.momenta - 10 * areas.momenta
    )
    assert len(subtract_pileup(jets, 200)) == 0


def test_subtracted_jets_are_sorted_and_keep_their_constituents(piled):
    jets = cluster_jets(piled, min_pt=15)
    subtracted = subtract_pileup(jets, min_pt=15)
    assert 0 < len(subtracted.pt) < len(jets.pt)
    assert np.array_equal(subtract_pileup(jets, min_pt=15, n_jobs=2).momenta, subtracted.momenta)
    for own, whole in zip(subtracted, jets, strict=True):
        assert (np.diff(own.pt) <= 0).all()
        for members, index in zip(own.constituents, own.per_jet["original_jet"], strict=True):
            assert np.array_equal(members, whole.constituents[index])


def test_grooming_that_reorders_jets_keeps_their_links(piled):
    jets, whole = large_jets(piled, 0.8, 100), cluster_jets(piled, "antikt", 0.8, min_pt=100)
    groomed = groomed_batch(piled, jets, np.random.default_rng(0).random(len(jets.momenta)) < 0.3)
    assert (np.diff(groomed.per_jet["original_jet"]) == -1).any()
    for own, before in zip(groomed, whole, strict=True):
        assert np.array_equal(own.original.momenta, before.momenta[own.per_jet["original_jet"]])
        assert all(set(a) < set(b) for a, b in zip(own.constituents, own.original.constituents, strict=True))


@pytest.mark.parametrize("options", [{"algorithm": "cone"}, {"algorithm": "kt", "n_jets": 2}])
def test_areas_need_inclusive_recombination(piled, options):
    with pytest.raises(InputError, match="areas are for the inclusive jets"):
        active_areas(cluster_jets(piled[0], **options))
