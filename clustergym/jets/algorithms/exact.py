"""The exact recombinations: an engine that follows its rule through many events."""

from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.jets.algorithms.small_events import (
    TIED,
    allocate_table,
    follow_if_clear,
    open_table,
    small_size,
)
from clustergym.jets.definition import SPHERICAL, JetDefinition, Rule
from clustergym.jets.engine.recombination import (
    BEAM,
    NO_JET,
    allocate,
    apply,
    closest,
    load,
    open_engine,
)
from clustergym.jets.engine.schemes import winner_by_pt, winner_by_size
from clustergym.jets.engine.sphere import allocate as allocate_sphere
from clustergym.jets.engine.sphere import apply as apply_on_sphere
from clustergym.jets.engine.sphere import closest as closest_on_sphere
from clustergym.jets.engine.sphere import load as load_sphere
from clustergym.jets.engine.sphere import open_sphere
from clustergym.jets.kinematics import is_padding
from clustergym.jets.results import UNUSED_STEP, History, blank_history


class Outcome(NamedTuple):
    """What a clustering leaves, by the rows of its particles."""

    owners: np.ndarray  # the first particle of its jet, within its event, or NO_JET
    history: History
    shares: np.ndarray  # of its jet's momentum


def blank_outcome(momenta: np.ndarray, definition: JetDefinition) -> Outcome:
    shares = np.empty_like(momenta) if definition.rule.winner_takes_all else momenta
    return Outcome(np.empty(len(momenta), np.int32), blank_history(len(momenta)), shares)


@subroutine
def _finish(
    momenta: np.ndarray, start: int, steps: int, pseudojets: np.ndarray, rule: Rule, outcome: Outcome
) -> None:
    """From the history of the event whose rows begin at `start`, fill in its owners and shares."""
    history, owners = outcome.history, outcome.owners[start : start + len(momenta)]
    for row in range(len(momenta)):
        owners[row] = NO_JET if is_padding(momenta, row) else row
    for step in range(start + steps - 1, start - 1, -1):
        kept, partner = np.uint64(history.pseudojet[np.uint64(step)]), history.partner[np.uint64(step)]
        if partner != BEAM:
            owners[np.uint64(partner)] = owners[kept]
        elif rule.exclusive:
            owners[kept] = NO_JET
    for row in range(len(momenta) if rule.winner_takes_all else 0):
        for axis in range(4):
            outcome.shares[start + row, axis] = pseudojets[4 * row + axis]


@subroutine
def _follow_engine(state: np.ndarray, momenta: np.ndarray, rule: Rule, history: History, start: int) -> int:
    engine = open_engine(state)
    load(state, momenta, rule.radius, rule.power)
    while engine.head.remaining > rule.fewest:
        pseudojet, partner, distance = closest(state)
        if distance > rule.d_cut:
            break
        if rule.winner_takes_all and partner != BEAM:
            winner_by_pt(engine.momenta, pseudojet, partner)
        apply(state, pseudojet, partner)
    for step in range(len(momenta)):  # the short cut may have written further
        history.pseudojet[start + step] = UNUSED_STEP
    for step in range(engine.head.steps):
        history.pseudojet[start + step] = engine.step_pseudojet[step]
        history.partner[start + step] = engine.step_partner[step]
        history.distance[start + step] = engine.step_distance[step]
    return engine.head.steps


@lean_kernel
def _follow_in_plane(
    state: np.ndarray,
    table: np.ndarray,
    small: int,
    momenta: np.ndarray,
    offsets: np.ndarray,
    rule: Rule,
    outcome: Outcome,
) -> None:
    for event in range(len(offsets) - 1):
        start, particles = offsets[event], momenta[offsets[event] : offsets[event + 1]]
        steps, pseudojets = np.int64(TIED), open_table(table).momenta
        if len(particles) <= small:
            steps = follow_if_clear(table, particles, rule, outcome.history, start)
        if steps == TIED:
            steps = _follow_engine(state, particles, rule, outcome.history, start)
            pseudojets = open_engine(state).momenta
        _finish(particles, start, steps, pseudojets, rule, outcome)


@lean_kernel
def _follow_on_sphere(
    state: np.ndarray, momenta: np.ndarray, offsets: np.ndarray, rule: Rule, outcome: Outcome
) -> None:
    sphere, history = open_sphere(state), outcome.history
    for event in range(len(offsets) - 1):
        start, end, energy = offsets[event], offsets[event + 1], 0.0
        for row in range(start, end):
            energy += momenta[row, 3]
        load_sphere(state, momenta[start:end], rule.radius, rule.power)
        while sphere.head.remaining > max(rule.fewest, int(rule.radius == np.inf)):
            kept, partner, distance = closest_on_sphere(state)
            if distance > min(rule.d_cut, rule.y_cut * energy * energy):
                break
            if partner != BEAM:
                kept, partner = min(kept, partner), max(kept, partner)
                if rule.winner_takes_all:
                    winner_by_size(sphere.momenta, kept, partner)
            step = start + sphere.head.steps
            history.pseudojet[step], history.partner[step], history.distance[step] = kept, partner, distance
            apply_on_sphere(state, kept, partner)
        _finish(momenta[start:end], start, sphere.head.steps, sphere.momenta, rule, outcome)


def recombine(
    momenta: np.ndarray, offsets: np.ndarray, definition: JetDefinition, outcome: Outcome | None = None
) -> Outcome:
    """Cluster the events at these offsets, and fill in their rows of `outcome`, or of a new one."""
    outcome = outcome or blank_outcome(momenta, definition)
    most, rule = int((offsets[1:] - offsets[:-1]).max(initial=0)), definition.rule
    if definition.algorithm in SPHERICAL:
        _follow_on_sphere(allocate_sphere(most), momenta, offsets, rule, outcome)
    else:
        _follow_in_plane(
            allocate(most), allocate_table(), small_size(rule.power), momenta, offsets, rule, outcome
        )
    return outcome
