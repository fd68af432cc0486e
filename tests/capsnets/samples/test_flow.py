import numpy as np
import pytest

from clustergym.capsnets.samples.flow import FlowDetector, random_detector
from clustergym.jets import Events, sample_events
from clustergym.jets.events import totals
from clustergym.jets.kinematics import directions, transverse_momentum
from tests.capsnets.toys import massless


def lone(pdg_id, pt, count=400, collision=0):
    columns = {"pdg_id": np.full(count, pdg_id), "collision": np.full(count, collision)}
    return Events(massless(np.full(count, pt), 0.05, 1.0), np.arange(count + 1), columns)


def test_a_track_takes_its_energy_out_of_the_towers():
    seen = FlowDetector()(lone(211, 30.0))
    tracked = seen.per_particle["vertex"] == 1
    assert tracked.sum() == pytest.approx(0.9 * 400, abs=20)
    assert transverse_momentum(totals(seen)).mean() == pytest.approx(30, rel=0.02)
    np.testing.assert_allclose(directions(seen.momenta[tracked])[1], 1.0)
    assert set(FlowDetector()(lone(211, 30.0, collision=2)).per_particle["vertex"]) == {-1, 0}


@pytest.mark.parametrize(("pdg_id", "bend"), [(211, -np.pi / 6), (-211, np.pi / 6), (130, 0)])
def test_the_field_bends_what_is_not_tracked(pdg_id, bend):
    seen = FlowDetector(curl=10, efficiency=0)(lone(pdg_id, 20.0))
    assert directions(seen.momenta)[1].mean() == pytest.approx(1 + bend, abs=0.05)
    assert bool(len(FlowDetector(curl=25, efficiency=0)(lone(pdg_id, 20.0)).momenta)) == (bend == 0)


@pytest.mark.parametrize("seed", range(4))
def test_every_random_detector_keeps_an_events_energy(seed):
    events = sample_events("boosted-top")[:20]
    seen = random_detector(np.random.default_rng(seed))(events, seed)
    assert transverse_momentum(seen.momenta).sum() == pytest.approx(
        transverse_momentum(events.momenta).sum(), rel=0.07
    )
