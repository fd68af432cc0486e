import fastjet
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.jets_reference import definition, to_awkward
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.jets import as_events, cluster_jets, jet_graph, sample_events
from clustergym.jets.kinematics import from_columns

IDS = {"kt": "KtCluster-v0", "antikt": "AntiKtCluster-v0", "cambridge": "CambridgeCluster-v0"}
POWERS = {"kt": 1, "antikt": -1, "cambridge": 0}
each_algorithm = pytest.mark.parametrize("algorithm", IDS)


def particles(*rows):
    return from_columns(dict(zip(("pt", "rapidity", "phi"), np.array(rows, float).T, strict=True)))


@each_algorithm
@pytest.mark.parametrize(("radius", "n_slots"), [(0.4, 5), (1.0, 2)])
def test_following_the_expert_gives_fastjets_jets(algorithm, radius, n_slots):
    events = sample_events()[::50]
    theirs = fastjet.ClusterSequence(to_awkward(events), definition(algorithm, radius)).constituent_index()
    env = gym.make(IDS[algorithm], radius=radius, n_slots=n_slots).unwrapped
    for seed, (event, expected) in enumerate(zip(events, theirs.to_list(), strict=True)):
        assert play(env, "expert", seed, event=event).reward == len(event)
        assert sorted(jet.tolist() for jet in env.jets().constituents) == sorted(map(sorted, expected))
        assert env.outcome() == {"jets": len(expected)}


@each_algorithm
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-3, 3), st.integers(0, 3)), min_size=1, max_size=25))
def test_exact_ties_and_padding_do_not_lose_the_rules_choice(algorithm, cells):
    event = particles(*cells * np.array([1, 0.1, 0.1]))
    env = gym.make(IDS[algorithm], events=event, n_slots=2).unwrapped
    observation, _ = env.reset(seed=0)
    for _ in range(np.count_nonzero(event[:, 3])):
        assert observation in env.observation_space
        observation, reward, *_ = env.step(env.expert_action())
        assert reward == 1
    assert np.array_equal(env.jets().labels, cluster_jets(event, algorithm).labels)
    assert env.step(0)[1:3] == (0.0, True)


@each_algorithm
def test_the_rule_can_be_read_from_the_observation_along_any_episode(algorithm):
    env, rng, beyond = gym.make(IDS[algorithm]).unwrapped, np.random.default_rng(0), 0
    (observation, _), terminated = env.reset(seed=3), False
    while not terminated:
        closeness, softer, harder, _ = observation.reshape(5, 4)[env.action_masks()].T
        log_distance = np.minimum(0, POWERS[algorithm] * (harder - softer)) - closeness
        assert log_distance[env.expert_action()] == pytest.approx(log_distance.min(), abs=1e-5)
        beyond += np.count_nonzero(closeness < closeness[0])
        action = rng.integers(5)
        right = action == env.expert_action()
        observation, reward, terminated, *_ = env.step(action)
        assert reward == (1 if right else -0.1)
    assert beyond


def test_either_end_of_the_closest_pair_is_shown():
    env = gym.make("KtCluster-v0", events=particles((1, 0, 0.1), (10, 0, 2 * np.pi - 0.1), (50, 3, 3)))
    seen = {tuple(env.reset(seed=seed)[0][4:9].astype(float).round(3)) for seed in range(12)}
    assert seen == {(1.099, 0, 2.303, 0, -1), (1.099, 2.303, 0, 0, -1)}  # log 3 and log 10


@each_algorithm
def test_nearest_in_angle_is_enough_for_cambridge_only(algorithm):
    tally = play(gym.make(IDS[algorithm]).unwrapped, "shortcut")
    assert (tally.agreed.sum() == tally.decisions.sum()) == (algorithm == "cambridge")


def test_a_bad_merge_is_carried_out_and_a_dummy_goes_to_the_beam():
    env = gym.make("KtCluster-v0", events=particles((1, 0, 0), (10, 0.5, 0))).unwrapped
    for action, n_jets in (1, 1), (4, 2):
        env.reset(seed=0)
        assert env.step(action)[1] == -0.1
        assert env.step(0)[4] == {"jets": n_jets}


def test_events_may_be_jet_graphs():
    events = sample_events("tt")[:2]
    env = gym.make("KtCluster-v0", events=[jet_graph(event) for event in events]).unwrapped
    assert np.array_equal(env.events.momenta, events.momenta)
    env.reset(options={"event": jet_graph(events[1])})
    assert np.array_equal(env.particles, events[1])


def test_bad_input_is_refused():
    for options, message in [
        ({"events": as_events(np.zeros((0, 3, 4)))}, "no events"),
        ({"events": [[[0, 0, 1, 1]], [[0, 0, 1, 1], [np.nan, 0, 0, 1]]]}, "event 1: particle 1"),
        ({"radius": 0}, "radius"),
        ({"algorithm": "cone"}, "algorithm"),
    ]:
        with pytest.raises(InputError, match=message):
            gym.make("KtCluster-v0", **options)
    with pytest.raises(InputError, match="one event, not 40"):
        gym.make("KtCluster-v0").reset(options={"event": sample_events("tt")})
