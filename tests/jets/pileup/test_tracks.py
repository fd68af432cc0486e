import numpy as np
import pytest
import pythia8mc

from clustergym import InputError
from clustergym.jets import Events, overlay, sample_events, subtract_charged, with_tracks
from clustergym.jets.kinematics import from_columns, pseudorapidity, transverse_momentum
from clustergym.jets.pileup.large_jets import track_activity


def test_the_tracker_finds_its_share_of_the_charged_particles_in_reach():
    events = overlay(sample_events("tth"), sample_events("minbias"), 10, seed=0)
    ids, is_pileup = events.per_particle["pdg_id"], events.per_particle["collision"] > 0
    pythia = pythia8mc.Pythia("", False)
    charged = np.isin(ids, [each for each in np.unique(ids).tolist() if pythia.particleData.charge(each)])
    in_reach = (transverse_momentum(events.momenta) > 0.5) & (np.abs(pseudorapidity(events.momenta)) < 2.5)
    perfect = with_tracks(events, efficiency=1).per_particle["vertex"]
    assert np.array_equal(perfect, (charged & in_reach) * np.where(is_pileup, -1, 1))
    vertex = with_tracks(events).per_particle["vertex"]
    assert np.array_equal(vertex[vertex != 0], perfect[vertex != 0])
    assert np.mean(vertex[perfect != 0] != 0) == pytest.approx(0.85, abs=0.015)
    assert np.array_equal(subtract_charged(with_tracks(events)).momenta, events.momenta[vertex >= 0])


def test_overlaid_tracks_come_from_other_vertices():
    piled = overlay(with_tracks(sample_events("qcd")[:3]), with_tracks(sample_events("minbias")), 5, seed=0)
    vertex, is_pileup = piled.per_particle["vertex"], piled.per_particle["collision"] > 0
    assert (set(vertex[is_pileup]), set(vertex[~is_pileup])) == ({0, -1}, {0, 1})


def test_activity_counts_the_patches_with_a_primary_track():
    momenta = from_columns({"pt": np.ones(5), "eta": np.array([0.1, 0.15, 1, 2, -1]), "phi": np.full(5, 0.1)})
    events = Events(momenta, [0, 0, 5], {"vertex": [1, 1, 1, -1, 0]})
    assert track_activity(events) == pytest.approx([0, 2 / 192])


def test_bad_input_is_refused():
    one = Events([[1, 0, 0, 1]], [0, 1], {"vertex": [7]})
    with pytest.raises(InputError, match="no pdg_id"):
        with_tracks(one)
    with pytest.raises(InputError, match="event 0: particle 0 has the vertex 7"):
        subtract_charged(one)
    with pytest.raises(InputError, match="efficiency"):
        with_tracks(sample_events("qcd"), efficiency=85)
