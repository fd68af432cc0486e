import gymnasium as gym
import numpy as np
import pytest

from clustergym import InputError
from clustergym.envs.rollout import play
from clustergym.jets import Events, overlay, sample_events, with_tracks
from clustergym.jets.kinematics import invariant_mass, transverse_momentum

WEIGHTS = np.array([9, *range(9)]) ** 2 / 81


@pytest.fixture
def env():
    return gym.make("JetMassTracks-v0").unwrapped


def episode(env, jet, action_of_row):
    """By particle: the observations and the rewards."""
    env = env.sibling()
    env.sample = jet
    observation, seen, paid, ended = env.reset(seed=0)[0], {}, {}, False
    while not ended:
        row = env.decision().item
        seen[row] = observation
        observation, paid[row], ended, _, _ = env.step(action_of_row[row])
    return env, seen, paid


def test_the_jet_is_the_primary_tracks_plus_the_weighted_rest(env):
    assert type(env) is type(gym.make("JetMass-v0").unwrapped)
    jet = env.sample[[7]]
    vertex, actions = jet.per_particle["vertex"], np.random.default_rng(0).integers(10, size=len(jet.momenta))
    played, seen, paid = episode(env, jet, actions)
    assert list(seen) == np.flatnonzero(vertex == 0).tolist()
    weights = np.where(vertex == 0, WEIGHTS[actions], vertex == 1)
    mass, truth = (invariant_mass(each @ jet.momenta) for each in (weights, jet.per_particle["hard"]))
    assert played.outcome() == pytest.approx({"mass": mass, "true_mass": truth})
    assert played.jets().mass[0] == pytest.approx(mass)
    assert played.jets().constituents[0].tolist() == np.flatnonzero(weights).tolist()
    paid[max(paid)] += min(abs(mass / truth - 1), 1)
    for row, reward in paid.items():
        weight, stake = weights[row], seen[row][0]
        gain = 2.16 * jet.per_particle["hard"][row] - weight
        assert reward == pytest.approx(stake * weight * gain, abs=1e-6)


def test_masses_are_shown_only_where_the_particles_have_them():
    env = gym.make("JetMassTracks-v0", massless=0.5).unwrapped
    columns = [env.features.index(name) for name in ("has_masses", "photon", "mass")]
    for index, known in (6, 2), (7, 0):
        jet = env.sample[[index]]
        seen = episode(env, jet, np.zeros(len(jet.momenta), int))[1]
        masses = invariant_mass(jet.momenta[list(seen)])
        expected = known * np.column_stack([masses**0, masses < 0.07, masses.clip(0, 1)])
        np.testing.assert_allclose(np.array(list(seen.values()))[:, columns], expected, atol=1e-5)
        assert (masses.max() > 0.4) == bool(known)


def test_neither_truth_nor_order_nor_earlier_weights_reach_the_observations(env):
    jet, rng = env.sample[[300]], np.random.default_rng(0)
    count = len(jet.momenta)
    order = rng.permutation(count)
    columns = {"vertex": jet.per_particle["vertex"][order], "hard": rng.random(count) < 0.5}
    seen = episode(env, jet, np.zeros(count, int))[1]
    others = episode(env, jet.changed(jet.momenta[order], **columns), rng.integers(10, size=count))[1]
    assert len(others) == len(seen) > 100
    for row, observation in others.items():
        assert observation == pytest.approx(seen[order[row]], abs=1e-4)


def test_the_expert_is_charged_subtraction_with_softkiller(env):
    jet = env.sample[[3]]
    vertex, above = jet.per_particle["vertex"], transverse_momentum(jet.momenta) > jet.per_event["threshold"]
    play(env, "expert", jet=3)
    assert np.array_equal(env.jets().labels == 0, (vertex == 1) | (above & (vertex == 0)))


def test_a_jet_of_tracks_alone_needs_no_decision():
    events = Events([[400, 0, 0, 400], [30, 4, 0, 31]], [0, 2], {"vertex": [1, 1]})
    env = gym.make("JetMassTracks-v0", events=events, collisions=0).unwrapped
    assert not play(env, "expert").decisions.sum()
    assert env.outcome()["mass"] == pytest.approx(invariant_mass(events.momenta.sum(axis=0)))


def test_radii_are_taken_in_turn():
    events = sample_events("boosted-top")[:12]
    sample = gym.make("JetMassTracks-v0", events=events, radius=[0.4, 1.2]).unwrapped.sample
    wide = sample.per_event["event"] % 2 == 1
    assert np.array_equal(sample.per_event["radius"], np.where(wide, 1.2, 0.4))
    assert np.median(sample.counts[wide]) > 4 * np.median(sample.counts[~wide])


def test_events_without_truth_or_charges_are_refused():
    piled = with_tracks(overlay(sample_events("boosted-top")[:2], sample_events("minbias"), 5, seed=0))
    for kept, message in [(["vertex"], "to give the truth"), ([], "no pdg_id")]:
        events = Events(piled.momenta, piled.offsets, {name: piled.per_particle[name] for name in kept})
        with pytest.raises(InputError, match=message):
            gym.make("JetMassTracks-v0", events=events)
