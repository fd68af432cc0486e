import awkward as ak
import fastjet
import numpy as np
import pytest

from benchmarks.jets_reference import definition, to_awkward
from clustergym.jets import as_events, overlay, sample_events
from clustergym.jets.groomers import area_subtraction, jet_areas, soft_drop, softkiller_soft_drop, trimming
from clustergym.jets.kinematics import directions, from_columns, invariant_mass, transverse_momentum
from clustergym.jets.pileup.large_jets import (
    jets_under_pileup,
    large_jets,
    pileup_levels,
    totals,
)


@pytest.fixture(scope="module")
def jets():
    return jets_under_pileup(sample_events("boosted-top", "qcd")[::40], sample_events("minbias"), 20)


@pytest.fixture(scope="module")
def piled():
    return overlay(sample_events("boosted-top")[:3], sample_events("minbias"), 40, seed=0)


def pseudojets(event):
    return [fastjet.PseudoJet(*row) for row in event.tolist()]


def their_soft_drop(jets, z_cut, beta):
    sequence = fastjet.ClusterSequence(to_awkward(jets), definition("cambridge", 10.0))
    groomed = sequence.exclusive_jets_softdrop_grooming(beta=beta, symmetry_cut=z_cut, R0=0.8)
    return np.maximum(ak.to_numpy(groomed.msoftdrop).ravel(), 0)


@pytest.mark.filterwarnings("ignore:dcut and exclusive")
@pytest.mark.parametrize(("z_cut", "beta"), [(0.1, 0), (0.05, 1), (0.3, 0), (0.2, 2)])
def test_soft_drop_equals_fastjets_alone_and_after_softkiller(jets, z_cut, beta):
    cut = f"z_cut {z_cut}, β {beta}"
    assert soft_drop(jets, 0.8)[cut] == pytest.approx(their_soft_drop(jets, z_cut, beta), abs=1e-4)
    pt, threshold = transverse_momentum(jets.momenta), np.repeat(jets.per_event["threshold"], jets.counts)
    expected = their_soft_drop(jets.keep(pt > 2 * threshold), z_cut, beta)
    assert softkiller_soft_drop(jets, 0.8, [2])[f"2 threshold, {cut}"] == pytest.approx(expected, abs=1e-4)


def test_trimming_keeps_fastjets_hard_subjets(jets):
    (masses,) = trimming(jets, 0.8, [0.2], [0.03]).values()
    for jet, rho, mass in zip(jets, jets.per_event["rho"], masses, strict=True):
        least = 0.03 * (np.hypot(*jet.sum(axis=0)[:2]) - rho * np.pi * 0.64)
        sequence = fastjet.ClusterSequence(pseudojets(jet), definition("kt", 0.2))
        assert sum(sequence.inclusive_jets(least), fastjet.PseudoJet(0, 0, 0, 0)).m() == pytest.approx(mass)


def test_rho_and_areas_agree_with_fastjets(piled):
    jets, rho = large_jets(piled, 0.8, 300), pileup_levels(piled)["rho"]
    ghosts = fastjet.AreaDefinition(fastjet.active_area, fastjet.GhostedAreaSpec(4.0, 1, 0.002))
    theirs = []
    for event, own in zip(piled, rho, strict=True):
        estimator = fastjet.GridMedianBackgroundEstimator(2.5, 0.55)
        estimator.set_particles(pseudojets(event))
        assert own == pytest.approx(estimator.rho())
        sequence = fastjet.ClusterSequenceArea(pseudojets(event), definition("antikt", 0.8), ghosts)
        theirs += [jet.area_4vector().pt() for jet in fastjet.sorted_by_pt(sequence.inclusive_jets(300))]
    alone = np.bincount(jets.per_event["event"])[jets.per_event["event"]] == 2  # back to back
    areas = transverse_momentum(jet_areas(jets[alone], 0.8))
    assert len(areas) >= 4
    assert areas == pytest.approx(np.array(theirs)[alone], rel=0.06)


def test_the_threshold_empties_half_the_patches(piled):
    for event, threshold in zip(piled, pileup_levels(piled)["threshold"], strict=True):
        survivors = event[transverse_momentum(event) > threshold]
        counts = np.histogram2d(*directions(survivors), (12, 16), ((-2.5, 2.5), (0, 2 * np.pi)))[0]
        assert np.mean(counts == 0) == 0.5


def test_area_subtraction_takes_out_an_even_background():
    rapidity, azimuth = np.meshgrid(np.arange(-2.975, 3, 0.05), np.arange(0.5, 121) * 2 * np.pi / 121)
    pt = np.array(40 * 0.05 * 2 * np.pi / 121)
    background = from_columns({"pt": pt, "rapidity": rapidity.ravel(), "phi": azimuth.ravel()})
    hard = from_columns({"pt": np.array([400, 200]), "rapidity": np.array([0, 0.5]), "phi": np.zeros(2)})
    jets = large_jets(as_events(np.concatenate([background, hard])), 0.8, 300)
    (subtracted,) = area_subtraction(jets, 0.8, [1], [0]).values()
    assert invariant_mass(totals(jets)) > 1.3 * invariant_mass(hard.sum(axis=0))
    assert subtracted == pytest.approx(invariant_mass(hard.sum(axis=0)), rel=0.03)


def test_a_jets_truth_is_the_particles_of_its_own_hard_event(jets):
    events, clean = sample_events("boosted-top", "qcd")[::40], jets.keep(jets.per_particle["hard"])
    for jet, event in enumerate(jets.per_event["event"]):
        assert np.array_equal(jets[jet][np.isin(jets[jet][:, 0], events[event][:, 0])], clean[jet])
    assert jets.per_event["rho"].all()
