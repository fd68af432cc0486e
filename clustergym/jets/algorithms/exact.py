"""The exact recombinations: an engine that follows its rule through many events."""

from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import inlined, lean_kernel
from clustergym.jets.definition import SPHERICAL, JetDefinition, Rule
from clustergym.jets.engine.recombination import (
    BEAM,
    GONE,
    NO_JET,
    allocate,
    apply,
    closest,
    fill_owners,
    load,
    open_engine,
)
from clustergym.jets.engine.schemes import winner_by_pt, winner_by_size
from clustergym.jets.engine.sphere import allocate as allocate_sphere
from clustergym.jets.engine.sphere import apply as apply_on_sphere
from clustergym.jets.engine.sphere import closest as closest_on_sphere
from clustergym.jets.engine.sphere import load as load_sphere
from clustergym.jets.engine.sphere import open_sphere
from clustergym.jets.results import History, blank_history


class Outcome(NamedTuple):
    """What a clustering leaves, by the rows of its particles."""

    owners: np.ndarray  # the first particle of its jet, within its event, or NO_JET
    history: History
    shares: np.ndarray  # of its jet's momentum


def blank_outcome(momenta: np.ndarray, definition: JetDefinition) -> Outcome:
    shares = np.empty_like(momenta) if definition.rule.winner_takes_all else momenta
    return Outcome(np.empty(len(momenta), np.int32), blank_history(len(momenta)), shares)


@inlined
def _copy_shares(pseudojets: np.ndarray, shares: np.ndarray) -> None:
    for row in range(len(shares)):
        for axis in range(4):
            shares[row, axis] = pseudojets[4 * row + axis]


@lean_kernel
def _follow_in_plane(
    state: np.ndarray, momenta: np.ndarray, offsets: np.ndarray, rule: Rule, outcome: Outcome
) -> None:
    engine, history = open_engine(state), outcome.history
    for event in range(len(offsets) - 1):
        start, end = offsets[event], offsets[event + 1]
        load(state, momenta[start:end], rule.radius, rule.power)
        while engine.head.remaining > rule.fewest:
            pseudojet, partner, distance = closest(state)
            if distance > rule.d_cut:
                break
            if rule.winner_takes_all and partner != BEAM:
                winner_by_pt(engine.momenta, pseudojet, partner)
            apply(state, pseudojet, partner)
        fill_owners(state, not rule.exclusive, rule.exclusive, outcome.owners[start:end])
        for step in range(engine.head.steps):
            history.pseudojet[start + step] = engine.step_pseudojet[step]
            history.partner[start + step] = engine.step_partner[step]
            history.distance[start + step] = engine.step_distance[step]
        if rule.winner_takes_all:
            _copy_shares(engine.momenta, outcome.shares[start:end])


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
        while sphere.head.remaining > max(rule.fewest, rule.radius == np.inf):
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
        owners = outcome.owners[start:end]
        for row in range(end - start):
            owners[row] = NO_JET if sphere.changed_at[row] == GONE else row
        for step in range(start + sphere.head.steps - 1, start - 1, -1):
            if history.partner[step] != BEAM:
                owners[history.partner[step]] = owners[history.pseudojet[step]]
            elif not rule.exclusive:
                owners[history.pseudojet[step]] = history.pseudojet[step]
        if rule.winner_takes_all:
            _copy_shares(sphere.momenta, outcome.shares[start:end])


def recombine(
    momenta: np.ndarray, offsets: np.ndarray, definition: JetDefinition, outcome: Outcome | None = None
) -> Outcome:
    """Cluster the events at these offsets, and fill in their rows of `outcome`, or of a new one."""
    outcome = outcome or blank_outcome(momenta, definition)
    most = int((offsets[1:] - offsets[:-1]).max(initial=0))
    if definition.algorithm in SPHERICAL:
        _follow_on_sphere(allocate_sphere(most), momenta, offsets, definition.rule, outcome)
    else:
        _follow_in_plane(allocate(most), momenta, offsets, definition.rule, outcome)
    return outcome
