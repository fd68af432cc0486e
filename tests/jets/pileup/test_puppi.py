import numpy as np
import pytest
from scipy.stats import chi2

from clustergym import InputError
from clustergym.jets import overlay, puppi_weights, sample_events, with_tracks
from clustergym.jets.groomers import TRACK_GROOMERS, puppi, puppi_columns
from clustergym.jets.kinematics import directions, invariant_mass, pseudorapidity, transverse_momentum


@pytest.fixture(scope="module")
def busy():
    return with_tracks(overlay(sample_events("boosted-top")[:2], sample_events("minbias"), 15, seed=0))


def by_the_paper(particles, vertex, cone, power):
    """Section 2 of arXiv:1407.6013, with every pair of particles."""
    (rapidity, azimuth), pt = directions(particles), transverse_momentum(particles)
    apart = np.hypot(rapidity - rapidity[:, None], np.angle(np.exp(1j * (azimuth - azimuth[:, None]))))
    terms = (pt / np.maximum(apart, 0.02)) ** power * ((apart >= 0.02) & (apart <= cone))
    weights, central = (vertex == 1) * 1.0, np.abs(pseudorapidity(particles)) < 2.5
    for region, sources in (central, vertex == 1), (~central, vertex < 2):
        with np.errstate(divide="ignore"):
            alpha = np.log(terms[:, sources].sum(axis=1))
        pileup = alpha[(vertex == -1) & np.isfinite(alpha)]
        median = np.median(pileup)
        variance = np.mean((pileup[pileup < median] - median) ** 2)
        rows = region & (vertex == 0)
        weights[rows] = chi2.cdf(np.maximum(alpha[rows] - median, 0) ** 2 / variance, 1)
    return weights


@pytest.mark.parametrize(("cone", "power"), [(0.3, 1), (0.4, 2), (0.15, 1)])
def test_weights_follow_the_papers_formulas(busy, cone, power):
    options = {"cone": cone, "squared": power == 2}
    uncut = puppi_weights(busy, min_pt=0, min_weight=0, **options)
    cut = puppi_weights(busy, min_pt=0.2, **options)
    for event, particles in enumerate(busy):
        rows = busy.rows(event)
        vertex = busy.per_particle["vertex"][rows]
        expected = by_the_paper(particles, vertex, cone, power)
        assert np.count_nonzero((expected > 0.1) & (expected < 0.9)) > 10
        assert uncut[rows] == pytest.approx(expected, abs=1e-3)
        expected[(vertex == 0) & ((expected < 0.1) | (expected * transverse_momentum(particles) < 0.2))] = 0
        assert cut[rows] == pytest.approx(expected, abs=1e-3)


def test_a_sure_pt_keeps_hard_neutrals_but_no_pile_up_track(busy):
    weights, vertex = puppi_weights(busy, sure_pt=1), busy.per_particle["vertex"]
    hard = transverse_momentum(busy.momenta) > 1
    assert np.array_equal(weights[hard], vertex[hard] >= 0)
    assert np.array_equal(weights[~hard], puppi_weights(busy)[~hard])


def test_without_pile_up_only_the_cut_on_pt_acts():
    clean = with_tracks(sample_events("qcd")[:3])
    assert np.array_equal(puppi_weights(clean), transverse_momentum(clean.momenta) >= 0.45)
    assert not len(puppi_weights(clean[:0]))


def test_the_tuned_baselines_are_the_public_function(busy):
    jets = busy.changed(**puppi_columns(busy, np.ones(len(busy.momenta), bool)))
    weights = puppi_weights(busy, cone=0.2, squared=True, min_pt=1, sure_pt=3)
    expected = [invariant_mass(weights[busy.rows(event)] @ busy[event]) for event in range(len(busy))]
    some = busy.momenta[:, 0] > 0
    for name, column in puppi_columns(busy, some).items():
        assert np.array_equal(column[some], jets.per_particle[name][some])
    masses = puppi(jets, 0.8, [0.1], [1], [3, 10])
    assert masses["cone 0.2, power 2, min_weight 0.1, min_pt 1, sure_pt 3"] == pytest.approx(expected)
    subtracted = busy[0][busy.per_particle["vertex"][busy.rows(0)] >= 0]
    assert TRACK_GROOMERS["CHS"](jets, 0.8)[""][0] == pytest.approx(invariant_mass(subtracted.sum(axis=0)))


def test_bad_input_is_refused(busy):
    with pytest.raises(InputError, match="have no tracks"):
        puppi_weights(sample_events("qcd"))
    for name in "cone", "min_pt", "min_weight", "sure_pt", "max_eta":
        with pytest.raises(InputError, match=name):
            puppi_weights(busy, **{name: -1})
