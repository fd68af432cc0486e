"""The engine as an env drives it: any choice, at any step."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustergym.core.compiled.jit import lean_kernel
from clustergym.jets import cluster_jets
from clustergym.jets.engine import recombination as engine
from clustergym.jets.engine.recombination import BEAM, DROP, ENGINE
from clustergym.jets.results import jets_of
from tests.jets import slow


@lean_kernel
def load(state, momenta, radius, power):
    return engine.load(state, momenta, radius, power)


@lean_kernel
def closest(state):
    return engine.closest(state)


@lean_kernel
def apply(state, pseudojet, partner):
    return engine.apply(state, pseudojet, partner)


@lean_kernel
def neighbours(state, pseudojet, reach, by_angle, found, distances):
    return engine.neighbours(state, pseudojet, reach, by_angle, found, distances)


def act(state, current, rng):
    """Take a random legal step, on the engine and on a dict of pseudojets."""
    name, partner = rng.choice(list(current)), rng.choice([*current, *current, BEAM, DROP])
    partner = BEAM if partner == name else partner
    assert apply(state, name, partner)
    if partner < 0:
        del current[name]
    else:
        current[min(name, partner)] = current.pop(name) + current.pop(partner)


@settings(max_examples=30)
@given(slow.events(25), st.sampled_from([1.0, 0.0, -1.0]), st.sampled_from([0.4, 1.2, np.inf]), st.booleans())
def test_after_any_choices_the_rule_and_the_neighbours_are_right(event, power, reach, by_angle):
    state, current, rng = engine.allocate(30), dict(enumerate(event)), np.random.default_rng(len(event))
    load(state, event, 0.6, power)
    found, distances = np.empty(4, np.int32), np.empty(4)
    while current:
        name, partner, distance = closest(state)
        least, names = slow.closest(current, 0.6, power)
        assert {name, partner} - {BEAM} == set(names)
        assert distance == pytest.approx(least)
        near = [
            other for other in current if other != name and slow.angle(current[name], current[other]) < reach
        ]
        measure = {
            j: slow.pair_distance(current[name], current[j], 0.6, 0 if by_angle else power) for j in near
        }
        count = neighbours(state, name, reach, by_angle, found, distances)
        assert found[:count].tolist() == sorted(near, key=measure.get)[:4]
        assert distances[:count] == pytest.approx(sorted(measure.values())[:4])
        act(state, current, rng)
    assert closest(state) == (BEAM, BEAM, np.inf)


@pytest.mark.parametrize("power", [1.0, 0.0, -1.0])
def test_a_large_event_after_random_choices_is_as_if_freshly_loaded(power, rng):
    event = slow.random_event(3, engine.MANY + 1, 1.5)
    state, fresh, current = engine.allocate(len(event)), engine.allocate(len(event)), dict(enumerate(event))
    load(state, event, 0.4, power)
    while current:
        padded = np.zeros_like(event)
        padded[list(current)] = list(current.values())
        load(fresh, padded, 0.4, power)
        assert closest(state) == closest(fresh)
        act(state, current, rng)


@pytest.mark.parametrize("power", [1.0, 0.0, -1.0])
@pytest.mark.parametrize("padding", [0, engine.MANY])
def test_ties_on_a_grid_do_not_depend_on_the_steps_before(power, padding):
    rapidity, azimuth = np.mgrid[-4:5, -4:5].reshape(2, -1) / 8
    event = np.random.default_rng(0).permutation(slow.massless(2.0, rapidity, azimuth))
    event = np.pad(event, [(0, padding), (0, 0)])
    state, fresh = engine.allocate(len(event)), engine.allocate(len(event))
    load(state, event, 0.4, power)
    while (step := closest(state))[0] != BEAM:
        views = ENGINE.views(state)
        load(fresh, views.momenta.reshape(-1, 4) * (views.changed_at != engine.GONE)[:, None], 0.4, power)
        assert step == closest(fresh)
        apply(state, *step[:2])


def test_a_copy_of_a_paused_engine_finishes_as_cluster_jets_does(sample):
    state = engine.allocate(1000)
    load(state, sample[1], 0.4, 1.0)
    for _ in sample[1]:
        state = state.copy()
        apply(state, *closest(state)[:2])
    jets, exact = jets_of(state, sample[1]), cluster_jets(sample[1], "kt")
    assert np.array_equal(jets.labels, exact.labels)
    assert np.array_equal(jets.dendrogram(0), exact.dendrogram(0))


def test_dropped_and_unfinished_pseudojets_are_in_no_jet():
    event, state = slow.massless(np.array([1.0, 2, 3, 4, 9]), np.arange(5.0), 0.0), engine.allocate(5)
    load(state, event, 0.4, 1.0)
    for step in (1, 0), (0, DROP), (2, 3), (2, BEAM):
        apply(state, *step)
    assert jets_of(state, event).labels.tolist() == [-1, -1, 0, 0, -1]
    assert jets_of(state, event, current=True).labels.tolist() == [-1, -1, 1, 1, 0]


def test_illegal_calls_are_refused_and_change_nothing():
    event, state = slow.random_event(0, 4, 1.0), engine.allocate(4)
    assert not load(state, slow.random_event(0, 5, 1.0), 0.4, 1.0)
    assert not load(state, np.ones((4, 3)), 0.4, 1.0)
    assert load(state, event, 0.4, 1.0)
    apply(state, 3, BEAM)
    before = state.copy()
    for name, partner in (0, 0), (3, 0), (0, 3), (4, BEAM), (-1, 0), (0, -3), (2**40, 0), (0, 2**40):
        assert not apply(state, name, partner)
    assert neighbours(state, 3, 9.0, True, np.empty(2, np.int32), np.empty(2)) == 0
    assert np.array_equal(state, before)


@given(st.lists(st.tuples(*[st.floats()] * 4), max_size=20), st.sampled_from([1.0, 0.0, -1.0, 7.0]))
def test_unchecked_numbers_still_end(rows, power):
    event, state = np.array(rows).reshape(-1, 4), engine.allocate(len(rows))
    load(state, event, 0.4, power)
    for _ in range(ENGINE.view(state, "head")["remaining"]):
        assert apply(state, *closest(state)[:2])
