"""Sequential recombination for e+e-, by energies and angles, with the steps of `recombination`.

The angle is measured by the chord between unit vectors, whose square is 2 (1 - cos θ). A sphere is not
tiled: the current pseudojets fill the first slots, and a search scans them all.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, subroutine
from clustergym.jets.engine.min_tree import build_tree, clear_tree, lowest_item, set_key, tree_size
from clustergym.jets.engine.recombination import BEAM, GONE
from clustergym.jets.engine.schemes import add_up, momentum_of
from clustergym.jets.kinematics import is_padding

#: More than the square of any chord.
_BEYOND = 16.0


class Sphere(NamedTuple):
    head: Annotated[
        Any,
        record(
            reach=np.float64,  # the squared chord at which the beam is as close
            unit=np.float64,  # what a key is divided by to give d_ij
            power=np.float64,
            remaining=np.int64,
            steps=np.int64,
            leaves=np.int64,
        ),
    ]
    momenta: Annotated[np.ndarray, np.float64]  # these by pseudojet, as in `Engine`
    beam_distance: Annotated[np.ndarray, np.float64]  # E^2p
    nearest: Annotated[np.ndarray, np.int32]
    found_at: Annotated[np.ndarray, np.int32]
    changed_at: Annotated[np.ndarray, np.int32]
    slot_of: Annotated[np.ndarray, np.uint32]
    queue: Annotated[np.ndarray, np.float64]
    occupant: Annotated[np.ndarray, np.uint32]  # the rest by slot
    x: Annotated[np.ndarray, np.float64]
    y: Annotated[np.ndarray, np.float64]
    z: Annotated[np.ndarray, np.float64]
    gap: Annotated[np.ndarray, np.float64]  # the squared chord to its nearest, when that was found
    apart: Annotated[np.ndarray, np.float64]  # room for one search


SPHERE = Layout(Sphere)
open_sphere = SPHERE.opener()


def allocate(capacity: int) -> np.ndarray:
    """Room for any number of events, one after another, of up to `capacity` particles."""
    lengths = dict.fromkeys(Sphere._fields, capacity)
    return SPHERE.allocate(**lengths | {"momenta": 4 * capacity, "queue": tree_size(capacity)})


@inlined
def _place(state: np.ndarray, pseudojet: int) -> None:
    sphere = open_sphere(state)
    px, py, pz, energy = momentum_of(sphere.momenta, pseudojet)
    slot, size, power = sphere.slot_of[pseudojet], math.sqrt(px * px + py * py + pz * pz), sphere.head.power
    if size == 0:
        pz = size = 1.0  # at rest, it is taken to point along z
    sphere.x[slot], sphere.y[slot], sphere.z[slot] = px / size, py / size, pz / size
    scale = energy * energy
    sphere.beam_distance[pseudojet] = min(scale if power == 1 else scale**power, 1e300)


@subroutine
def _find_nearest(state: np.ndarray, pseudojet: int, is_new: bool) -> float:
    """Find a pseudojet's nearest in angle, and return its key. A new one may be others' nearest too."""
    sphere = open_sphere(state)
    head, own, apart = sphere.head, sphere.slot_of[pseudojet], sphere.apart
    x, y, z, count = sphere.x[own], sphere.y[own], sphere.z[own], head.remaining
    for slot in range(count):
        apart[slot] = (sphere.x[slot] - x) ** 2 + (sphere.y[slot] - y) ** 2 + (sphere.z[slot] - z) ** 2
    apart[own] = sphere.gap[own] = head.reach
    bits = apart.view(np.int64)  # the least of whole numbers vectorises, and that of floats does not
    least = bits[own]
    for slot in range(count):
        least = min(least, bits[slot])
    nearest, gap = np.int64(BEAM), head.reach
    if least < bits[own]:
        at = np.uint64(0)
        while bits[at] != least:
            at += np.uint64(1)
        nearest, gap = np.int64(sphere.occupant[at]), apart[at]
    for slot in range(count if is_new else 0):
        if apart[slot] < sphere.gap[slot]:
            other, sphere.gap[slot] = sphere.occupant[slot], apart[slot]
            sphere.nearest[other], sphere.found_at[other] = pseudojet, head.steps
            set_key(sphere.queue, head.leaves, np.int64(other), sphere.beam_distance[other] * apart[slot])
    sphere.gap[own], sphere.nearest[pseudojet], sphere.found_at[pseudojet] = gap, nearest, head.steps
    return sphere.beam_distance[pseudojet] * gap


@subroutine
def load(state: np.ndarray, momenta: np.ndarray, radius: float, power: float) -> None:
    """Start on an event that fits. An infinite radius gives Durham's d_ij, and no beam."""
    sphere = open_sphere(state)
    head = sphere.head
    head.reach, head.unit, head.power = _BEYOND, 1.0, power
    if radius < np.inf:  # beyond π it goes on rising, as FastJet's does
        head.reach = head.unit = (
            4 * math.sin(radius / 2) ** 2 if radius <= math.pi else 6 + 2 * math.cos(radius)
        )
    head.remaining = head.steps = 0
    head.leaves = clear_tree(sphere.queue, len(momenta))
    for row in range(len(momenta)):
        sphere.changed_at[row] = GONE
        if not is_padding(momenta, row):
            for axis in range(4):
                sphere.momenta[4 * row + axis] = momenta[row, axis]
            sphere.changed_at[row], sphere.slot_of[row] = 0, head.remaining
            sphere.occupant[head.remaining] = row
            head.remaining += 1
            _place(state, row)
    for slot in range(head.remaining):
        pseudojet = np.int64(sphere.occupant[slot])
        sphere.queue[head.leaves + pseudojet] = _find_nearest(state, pseudojet, np.bool_(False))
    build_tree(sphere.queue, head.leaves)


@inlined
def closest(state: np.ndarray) -> tuple[Any, Any, float]:
    """Of at least one pseudojet, the closest pair and its distance. The partner may be BEAM."""
    sphere = open_sphere(state)
    while True:
        pseudojet = lowest_item(sphere.queue, sphere.head.leaves)
        partner = np.int64(sphere.nearest[pseudojet])
        if partner == BEAM or sphere.changed_at[partner] <= sphere.found_at[pseudojet]:
            return pseudojet, partner, sphere.queue[1] / sphere.head.unit
        set_key(sphere.queue, sphere.head.leaves, pseudojet, _find_nearest(state, pseudojet, np.bool_(False)))


@inlined
def apply(state: np.ndarray, kept: int, partner: int) -> None:
    """Merge `partner` into the lower index `kept`, or if it is BEAM, finish `kept` as a jet."""
    sphere = open_sphere(state)
    head, leaving = sphere.head, kept if partner == BEAM else partner
    head.steps += 1
    head.remaining -= 1
    freed, last = sphere.slot_of[leaving], head.remaining
    sphere.x[freed], sphere.y[freed], sphere.z[freed] = sphere.x[last], sphere.y[last], sphere.z[last]
    sphere.gap[freed], sphere.occupant[freed] = sphere.gap[last], sphere.occupant[last]
    sphere.slot_of[sphere.occupant[last]], sphere.changed_at[leaving] = freed, GONE
    set_key(sphere.queue, head.leaves, leaving, np.inf)
    if partner != BEAM:
        add_up(sphere.momenta, kept, partner)
        _place(state, kept)
        sphere.changed_at[kept] = head.steps
        set_key(sphere.queue, head.leaves, kept, _find_nearest(state, kept, np.bool_(True)))
