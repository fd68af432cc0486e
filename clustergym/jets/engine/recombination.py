"""Sequential recombination, paused at each decision. The whole state is one arena.

    state = allocate(capacity)
    load(state, momenta, radius, power)
    while open_engine(state).head.remaining:
        pseudojet, partner, distance = closest(state)    # the classic rule's choice
        apply(state, pseudojet, partner)                 # or any other pseudojet, BEAM or DROP

A pseudojet is named by the index of its first particle. Distances are d_ij = min(pt_i^2p, pt_j^2p) ΔR²/R² and
d_iB = pt_i^2p. The closest pair is always some pseudojet and its nearest in angle, so each one is queued by
pt^2p ΔR² to that neighbour. Losing the neighbour can only raise this key, so it is put right only when it
reaches the head of the queue.
"""

import math
from numbers import Real
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.intrinsics import LANES, first_lane, least_separation
from clustergym.core.compiled.jit import inlined, lean_kernel, subroutine
from clustergym.core.errors import InputError, real_number
from clustergym.jets.engine.min_tree import build_tree, clear_tree, lowest_item, set_key, tree_size
from clustergym.jets.engine.tiles import (
    SPAN,
    TILES,
    arrange,
    close_ranks,
    close_slots,
    insert,
    open_tiles,
    run_of,
    stage,
    tile_lengths,
    vacate,
    window,
)
from clustergym.jets.kinematics import direction, is_padding, plain_name, separation

#: Partners that are not pseudojets: finish as a jet, or leave the event.
BEAM, DROP = -1, -2
#: The owner of a particle that is in no jet.
NO_JET = -1
#: With no more pseudojets than this, empty slots cost less than arranging the tiles again.
FEW = 200
#: With more particles than this, scanning a whole radius costs more than the searches that it saves later.
MANY = 1000
GONE = 2**31 - 1
POWERS = {"kt": 1.0, "cambridge": 0.0, "antikt": -1.0}
MAX_RADIUS = 1000.0


class Engine(NamedTuple):
    head: Annotated[
        Any,
        record(
            radius=np.float64,
            power=np.float64,
            particles=np.int64,  # rows loaded, padding included
            remaining=np.int64,  # current pseudojets
            steps=np.int64,
            leaves=np.int64,
            arranged=np.int64,  # pseudojets when the tiles were last arranged
        ),
    ]
    momenta: Annotated[np.ndarray, np.float64]  # px, py, pz, E of pseudojet i from 4 * i
    beam_distance: Annotated[np.ndarray, np.float64]  # pt^2p
    nearest: Annotated[np.ndarray, np.int32]  # in angle and within R, or BEAM
    found_at: Annotated[np.ndarray, np.int32]  # the step at which `nearest` was found
    changed_at: Annotated[np.ndarray, np.int32]  # the step of the last merge, or GONE
    step_pseudojet: Annotated[np.ndarray, np.int32]
    step_partner: Annotated[np.ndarray, np.int32]  # the pseudojet that it absorbed, BEAM or DROP
    step_distance: Annotated[np.ndarray, np.float64]
    queue: Annotated[np.ndarray, np.float64]
    plane: Annotated[np.ndarray, np.uint64]  # an arena of Tiles


ENGINE = Layout(Engine)
open_engine = ENGINE.opener()


def allocate(capacity: int) -> np.ndarray:
    """An engine for any number of events, one after another, of up to `capacity` particles.

    Example:
        state = allocate(int(events.counts.max()))
    """
    table, words = TILES.table(**tile_lengths(capacity))
    lengths = dict.fromkeys(Engine._fields, capacity)
    state = ENGINE.allocate(
        **lengths | {"momenta": 4 * capacity, "queue": tree_size(capacity), "plane": words}
    )
    ENGINE.view(state, "plane")[: len(table)] = table
    return state


def checked_radius(radius: float) -> float:
    """Return `radius` as a float, or refuse it."""
    if isinstance(radius, Real) and radius <= 0:
        raise InputError(f"the radius R must be positive, not {radius!r}")
    return real_number("the radius R", radius, 1e-6, MAX_RADIUS)


def power_of(algorithm: str, power: float | None = None) -> float:
    """The p of a member of the kt family; "genkt" takes it from `power`."""
    name = plain_name(str(algorithm))
    if name == "genkt":
        return real_number("genkt's power", power, -10, 10)
    if name not in POWERS:
        raise InputError(f"the algorithm must be one of {', '.join(POWERS)} or genkt, not {algorithm!r}")
    if power is not None and power != POWERS[name]:
        raise InputError(f"{name} has the power {POWERS[name]:g}; for {power!r}, use the algorithm genkt")
    return POWERS[name]


@inlined
def is_current(state: np.ndarray, pseudojet: int) -> bool:
    """Whether this names a pseudojet that is still being clustered."""
    engine = open_engine(state)
    return 0 <= pseudojet < engine.head.particles and engine.changed_at[np.uint64(pseudojet)] != GONE


@inlined
def position(state: np.ndarray, pseudojet: int) -> tuple[float, float]:
    """The rapidity and azimuth of a current pseudojet."""
    tiles = open_tiles(open_engine(state).plane)
    slot = tiles.slot_of[np.uint64(pseudojet)]
    return tiles.rapidity[slot], tiles.azimuth[slot]


@inlined
def beam_distance_of(px: float, py: float, power: float) -> float:
    """pt^2p."""
    scale = px * px + py * py
    if power != 1:
        scale = 1.0 if power == 0 else 1 / scale if power == -1 else scale**power
    return scale if scale < 1e300 else 1e300  # keys must stay finite


@inlined
def _set_momentum(
    state: np.ndarray, pseudojet: int, px: float, py: float, pz: float, energy: float
) -> tuple[float, float]:
    engine, at = open_engine(state), 4 * pseudojet
    engine.momenta[at], engine.momenta[at + 1], engine.momenta[at + 2], engine.momenta[at + 3] = (
        px,
        py,
        pz,
        energy,
    )
    engine.beam_distance[pseudojet] = beam_distance_of(px, py, engine.head.power)
    return direction(px, py, pz, energy)


@subroutine
def _find_nearest(state: np.ndarray, pseudojet: int, is_new: bool) -> float:
    """Find a pseudojet's nearest in angle, and return its key. A new one may be others' nearest too."""
    engine = open_engine(state)
    head, tiles = engine.head, open_tiles(engine.plane)
    own = tiles.slot_of[np.uint64(pseudojet)]
    rapidity, azimuth = tiles.rapidity[own], tiles.azimuth[own]
    nearest, gap = np.int64(BEAM), head.radius * head.radius
    bound = min(  # the slots beside it give a first bound, which spares most of the scan
        gap,
        least_separation(own - LANES, rapidity, azimuth, tiles.rapidity, tiles.azimuth),
        least_separation(own + 1, rapidity, azimuth, tiles.rapidity, tiles.azimuth),
    )
    # With p = 0 its key stands for all its pairs; others are told only so that ties go to the lowest index.
    sparing = head.power == 0 and head.particles > MANY
    tells_all, tells_lower = is_new and not sparing, sparing and head.steps > 0
    reach = head.radius if tells_all else math.sqrt(bound)
    first, count, first_row, end_row = window(tiles.head, rapidity, azimuth, reach)
    for column in range(first, first + count):
        start, end = run_of(tiles.head, tiles.first_slot, column, first_row, end_row)
        while start < end:
            close = close_slots(engine.plane, start, end, own, bound)
            while close:
                slot = np.uint64(start + first_lane(close))
                close &= close - 1
                other = np.uint32(tiles.occupant[slot])
                apart = separation(rapidity, azimuth, tiles.rapidity[slot], tiles.azimuth[slot])
                nearer = (apart < gap) | ((apart == gap) & (other < nearest))
                nearest += nearer * (other - nearest)
                gap, bound = min(gap, apart), min(bound, apart)
                told = tells_all | (tells_lower & (other < pseudojet) & (apart == bound))
                if told and (apart, pseudojet) < (tiles.gap[slot], np.int64(engine.nearest[other])):
                    tiles.gap[slot] = apart
                    engine.nearest[other], engine.found_at[other] = pseudojet, head.steps
                    set_key(engine.queue, head.leaves, np.int64(other), engine.beam_distance[other] * apart)
            start += SPAN
    tiles.gap[own], engine.nearest[pseudojet], engine.found_at[pseudojet] = gap, nearest, head.steps
    return engine.beam_distance[pseudojet] * gap


@subroutine
def load(state: np.ndarray, momenta: np.ndarray, radius: float, power: float) -> bool:
    """Start on an event of (n, 4) momenta. If it does not fit, start on an empty one and return False.

    Example:
        load(state, events[0], 0.4, -1.0)  # anti-kt, in a kernel
    """
    engine = open_engine(state)
    head, tiles = engine.head, open_tiles(engine.plane)
    fits = len(momenta) <= len(engine.nearest) and momenta.shape[1] == 4 and 0 < radius <= MAX_RADIUS
    head.radius, head.power, head.particles = radius, power, len(momenta) if fits else 0
    head.remaining = head.steps = 0
    head.leaves = clear_tree(engine.queue, head.particles)
    for row in range(head.particles):
        engine.changed_at[row] = GONE
        if not is_padding(momenta, row):
            px, py, pz, energy = momenta[row, 0], momenta[row, 1], momenta[row, 2], momenta[row, 3]
            rapidity, azimuth = _set_momentum(state, row, px, py, pz, energy)
            stage(tiles.moving, head.remaining, row, rapidity, azimuth, 0.0)
            engine.changed_at[row] = 0
            head.remaining += 1
    arrange(engine.plane, head.remaining)
    head.arranged = head.remaining
    for slot in range(LANES, LANES + head.remaining):
        pseudojet = np.int64(tiles.occupant[slot])
        engine.queue[head.leaves + pseudojet] = _find_nearest(state, pseudojet, np.bool_(False))
    build_tree(engine.queue, head.leaves)
    return fits


@subroutine
def closest(state: np.ndarray) -> tuple[int, Any, float]:
    """The rule's next step: the closest pair, smaller pt^2p first, and its distance.

    The partner is BEAM if that is closest. Ties go to the lowest index. With nothing left, both are BEAM.

    Example:
        pseudojet, partner, d_ij = closest(state)
    """
    engine = open_engine(state)
    head = engine.head
    while head.remaining:
        pseudojet = lowest_item(engine.queue, head.leaves)
        partner = np.int64(engine.nearest[pseudojet])
        if partner == BEAM or engine.changed_at[partner] <= engine.found_at[pseudojet]:
            return pseudojet, partner, engine.queue[1] / (head.radius * head.radius)
        set_key(engine.queue, head.leaves, pseudojet, _find_nearest(state, pseudojet, np.bool_(False)))
    return BEAM, BEAM, np.inf


@inlined
def distance(state: np.ndarray, pseudojet: int, partner: int) -> float:
    """d_ij between two current pseudojets, or d_iB if the partner is BEAM or DROP.

    Example:
        distance(state, pseudojet, BEAM)
    """
    engine = open_engine(state)
    if partner < 0:
        return engine.beam_distance[pseudojet]
    apart = separation(*position(state, pseudojet), *position(state, partner))
    scale = min(engine.beam_distance[pseudojet], engine.beam_distance[partner])
    return scale * apart / (engine.head.radius * engine.head.radius)


@subroutine
def apply(state: np.ndarray, pseudojet: int, partner: int) -> bool:
    """Merge two pseudojets under the lower index, or send one to BEAM or DROP. Refuses others with False.

    Example:
        apply(state, *closest(state)[:2])  # one step of the rule
    """
    engine = open_engine(state)
    head, tiles, momenta = engine.head, open_tiles(engine.plane), engine.momenta
    merging = is_current(state, partner) and partner != pseudojet
    if not is_current(state, pseudojet) or not (merging or DROP <= partner <= BEAM):
        return False
    kept, leaving = (min(pseudojet, partner), max(pseudojet, partner)) if merging else (pseudojet, pseudojet)
    engine.step_pseudojet[head.steps], engine.step_partner[head.steps] = kept, leaving if merging else partner
    engine.step_distance[head.steps] = distance(state, pseudojet, partner)
    head.steps += 1
    head.remaining -= 1
    vacate(engine.plane, np.int64(tiles.slot_of[leaving]))
    engine.changed_at[leaving] = GONE
    set_key(engine.queue, head.leaves, leaving, np.inf)
    if merging:
        a, b = 4 * kept, 4 * leaving
        px, py = momenta[a] + momenta[b], momenta[a + 1] + momenta[b + 1]
        pz, energy = momenta[a + 2] + momenta[b + 2], momenta[a + 3] + momenta[b + 3]
        rapidity, azimuth = _set_momentum(state, kept, px, py, pz, energy)
        vacate(engine.plane, np.int64(tiles.slot_of[kept]))
        insert(engine.plane, kept, rapidity, azimuth)
        engine.changed_at[kept] = head.steps
        set_key(engine.queue, head.leaves, kept, _find_nearest(state, kept, np.bool_(True)))
    if head.arranged > FEW and 2 * head.remaining < head.arranged:
        close_ranks(engine.plane)
        head.arranged = head.remaining
    return True


@subroutine
def neighbours(
    state: np.ndarray, pseudojet: int, reach: float, by_angle: bool, found: np.ndarray, distances: np.ndarray
) -> int:
    """Fill `found` with the nearest pseudojets within ΔR < `reach`, nearest first, and return how many.

    They are ranked by d_ij, or by ΔR²/R² if `by_angle`; `distances` gets that measure.
    Ties go to the lowest index.

    Example:
        count = neighbours(state, pseudojet, 0.4, by_angle, found, distances)
    """
    engine = open_engine(state)
    tiles, most, listed = open_tiles(engine.plane), min(len(found), len(distances)), 0
    if not (is_current(state, pseudojet) and reach > 0 and most):
        return 0
    rapidity, azimuth = position(state, pseudojet)
    bound, radius2 = min(reach * reach, 1e300), engine.head.radius * engine.head.radius
    first, count, first_row, end_row = window(tiles.head, rapidity, azimuth, reach)
    for column in range(first, first + count):
        start, end = run_of(tiles.head, tiles.first_slot, column, first_row, end_row)
        for slot in range(start, end):
            apart = separation(rapidity, azimuth, tiles.rapidity[slot], tiles.azimuth[slot])
            other = np.int64(tiles.occupant[slot])
            if not apart < bound or other == pseudojet:
                continue
            scale = 1.0 if by_angle else min(engine.beam_distance[pseudojet], engine.beam_distance[other])
            measure, place = scale * apart / radius2, listed
            while place and (measure, other) < (distances[place - 1], np.int64(found[place - 1])):
                if place < most:
                    found[place], distances[place] = found[place - 1], distances[place - 1]
                place -= 1
            if place < most:
                found[place], distances[place] = other, measure
                listed = min(listed + 1, most)
    return listed


@subroutine
def fill_owners(state: np.ndarray, finished: bool, current: bool, owners: np.ndarray) -> None:
    """Name each particle's pseudojet, if that is `finished` or `current` as asked; else NO_JET."""
    engine = open_engine(state)
    if len(owners) < engine.head.particles:
        return
    for particle in range(engine.head.particles):
        owners[particle] = particle if current and engine.changed_at[particle] != GONE else NO_JET
    for step in range(engine.head.steps - 1, -1, -1):
        pseudojet, partner = engine.step_pseudojet[step], engine.step_partner[step]
        if partner >= 0:
            owners[partner] = owners[pseudojet]
        elif partner == BEAM and finished:
            owners[pseudojet] = pseudojet


@lean_kernel
def owners_into(state: np.ndarray, finished: bool, current: bool, owners: np.ndarray) -> None:
    """`fill_owners`, for Python.

    Example:
        owners_into(state, True, False, owners)  # for each particle, its finished jet or -1
    """
    fill_owners(state, finished, current, owners)
