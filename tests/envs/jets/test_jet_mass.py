import copy
import itertools

import gymnasium as gym
import numpy as np
import pytest
import vector

from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.jets import Events, overlay, sample_events
from clustergym.jets.kinematics import invariant_mass, transverse_momentum

BEAM, DROP, MERGE = range(3)


@pytest.fixture
def env():
    return gym.make("JetMass-v0").unwrapped


def episode(env, actions, jet=0):
    """The observations and rewards."""
    observations, rewards = [env.reset(seed=0, options={"jet": jet})[0]], []
    for action in actions:
        observation, reward, terminated, _, _ = env.step(action)
        observations.append(observation)
        rewards.append(reward)
        if terminated:
            break
    return np.array(observations), np.array(rewards)


def with_jet(env, momenta, hard, per_event):
    other = copy.copy(env).sibling()
    other.sample = Events(momenta, [0, len(momenta)], {"hard": hard}, per_event)
    return other


@pytest.mark.parametrize("n_slots", [3, 6])
@pytest.mark.parametrize("jet", [0, 250, 500])
def test_neither_truth_nor_the_order_of_particles_reaches_the_observations(n_slots, jet):
    env, rng = gym.make("JetMass-v0", n_slots=n_slots).unwrapped, np.random.default_rng(jet)
    one = env.sample[[jet]]
    hard, actions = one.per_particle["hard"], rng.integers(n_slots, size=len(one.momenta))
    observations, rewards = episode(env, actions, jet)
    relabelled = episode(with_jet(env, one.momenta, rng.permutation(hard), one.per_event), actions)
    assert np.array_equal(relabelled[0], observations)
    assert not np.allclose(relabelled[1], rewards)
    for order in np.argsort(hard), np.argsort(~hard):
        reordered = episode(with_jet(env, one.momenta[order], hard[order], one.per_event), actions)
        assert reordered[0] == pytest.approx(observations, abs=1e-4)
        assert reordered[1] == pytest.approx(rewards, abs=1e-6)


def test_a_particles_row_says_nothing_of_its_truth(env):
    sample = env.sample
    place = (
        np.arange(len(sample.momenta)) - np.repeat(sample.offsets[:-1], sample.counts) + 0.5
    ) / np.repeat(sample.counts, sample.counts)
    assert place[sample.per_particle["hard"]].mean() == pytest.approx(0.5, abs=0.01)


def bottom_up_soft_drop(particles, z_cut, radius):
    left = [vector.obj(px=px, py=py, pz=pz, E=energy) for px, py, pz, energy in particles.tolist()]
    while len(left) > 1:
        rapidity, azimuth = np.array([(each.rapidity, each.phi) for each in left]).T
        around = np.angle(np.exp(1j * (azimuth - azimuth[:, None])))
        angles = np.hypot(rapidity - rapidity[:, None], around) + np.diag([np.inf] * len(left))
        pair = sorted(np.unravel_index(angles.argmin(), angles.shape), reverse=True)
        softer, harder = sorted((left.pop(at) for at in pair), key=lambda each: each.pt)
        passes = softer.pt / (softer.pt + harder.pt) > z_cut * angles.min() / radius
        left.append(softer + harder if passes else harder)
    return left[0].mass


@pytest.mark.parametrize(("jet", "n_slots"), [(3, 3), (260, 5), (510, 3)])
def test_the_built_in_policies_are_the_classic_groomers(jet, n_slots):
    env = gym.make("JetMass-v0", n_slots=n_slots).unwrapped
    particles, hard = env.sample[jet], env.sample.per_particle["hard"][env.sample.rows(jet)]
    survives = transverse_momentum(particles) > env.sample.per_event["threshold"][jet]
    expected = {
        "slot zero": invariant_mass(particles.sum(axis=0)),
        "expert": bottom_up_soft_drop(particles[survives], 0.05, 0.8),
        "shortcut": invariant_mass(particles[survives].sum(axis=0)),
    }
    for policy, mass in expected.items():
        assert play(env, policy, jet=jet).decisions.sum() == len(particles) - 1
        assert env.outcome() == pytest.approx(
            {"mass": mass, "true_mass": invariant_mass(particles[hard].sum(0))}
        )
    assert env.jets().constituents[0].tolist() == np.flatnonzero(survives).tolist()


def test_without_shaping_only_the_finished_jets_mass_is_paid_for():
    env = gym.make("JetMass-v0", shaping=0).unwrapped
    *before, last = episode(env, itertools.cycle([DROP, MERGE, DROP]))[1]
    assert not np.any(before)
    assert -1 < last == pytest.approx(-abs(env.jets().mass[0] / env.outcome()["true_mass"] - 1))


def test_shaping_pays_for_dropping_pile_up_and_charges_for_dropping_the_hard_scatter(env):
    momenta = np.array([[400, 0, 0, 400], [0, 30, 40, 50], [0, 3, 4.5, np.hypot(3, 4.5)]])
    for is_hard, signs in (True, [0, -1, 0]), (False, [-1, 1, 0]):
        other = with_jet(env, momenta, np.array([True, True, is_hard]), env.sample[:1].per_event)
        assert [np.sign(episode(other, [action])[1][0]) for action in (BEAM, DROP, MERGE)] == signs


def test_events_that_bring_their_own_pile_up_get_no_more():
    events = overlay(sample_events("boosted-w")[:4], sample_events("minbias"), 20, seed=0)
    own = gym.make("JetMass-v0", events=events).unwrapped.sample
    more = gym.make("JetMass-v0", events=events, collisions=[0, 60]).unwrapped.sample
    assert not own.per_particle["hard"].all()
    assert own.per_event["rho"].max() < 35
    assert np.array_equal(more.per_event["rho"] > 50, more.per_event["event"] % 2 == 1)


def test_bad_input_is_refused(env):
    for options, message in [
        ({"events": sample_events("tt")[:2], "min_pt": 5000}, "none of the 2 events has a central jet"),
        ({"collisions": -1}, "collisions must be"),
        ({"collisions": []}, "collisions must be"),
        ({"minimum_bias": sample_events()[:0]}, "minimum_bias= holds no events"),
        ({"n_slots": 2}, "n_slots"),
    ]:
        with pytest.raises(InputError, match=message):
            gym.make("JetMass-v0", **options)
    with pytest.raises(InputError, match="jet must be"):
        env.reset(options={"jet": len(env.sample)})
