"""The arena of the jet-mass envs, and how a jet is loaded into it."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, subroutine
from clustergym.jets.engine.recombination import allocate, is_current, open_engine, position
from clustergym.jets.kinematics import TWO_PI, direction

#: Particles below this many SoftKiller thresholds are left out of the surroundings.
SOURCE_CUT = 0.7
#: Pile-up of less leverage, in GeV, is worth keeping: it adds little noise, and stands in for the soft
#: radiation that cannot be told from pile-up and is lost.
FAINT = 0.022
#: Masses that divide are at least this, in GeV.
LEAST_MASS = 10.0


class Grooming(NamedTuple):
    head: Annotated[
        Any,
        record(
            radius=np.float64,
            rho=np.float64,
            threshold=np.float64,
            activity=np.float64,
            axis_rapidity=np.float64,
            axis_azimuth=np.float64,
            n_sources=np.int64,
            lone=np.float64,  # primary tracks away from the prongs
            has_masses=np.float64,  # 1 or 0
            in_hand=np.int64,
            shaping=np.float64,
            true_mass=np.float64,
        ),
    ]
    axis: Annotated[np.ndarray, np.float64]  # px, py, pz, E of the particles that stand out, over their pT
    finished: Annotated[np.ndarray, np.float64]  # px, py, pz, E of all that went to the beam
    listed: Annotated[np.ndarray, np.int32]  # BEAM, DROP, then the neighbours by rising angle
    distances: Annotated[np.ndarray, np.float64]  # scratch for ranking them
    size: Annotated[np.ndarray, np.int32]  # by pseudojet: its particles
    weight: Annotated[np.ndarray, np.float64]  # what its momentum counts for at the beam
    is_hard: Annotated[np.ndarray, np.uint8]  # by particle
    hard_effect: Annotated[np.ndarray, np.float64]  # by pseudojet: the leverage of its two parts
    pileup_effect: Annotated[np.ndarray, np.float64]
    source_along: Annotated[np.ndarray, np.float32]  # the particles that make up the surroundings
    source_around: Annotated[np.ndarray, np.float32]
    source_pt: Annotated[np.ndarray, np.float32]
    source_weight: Annotated[np.ndarray, np.float32]
    group_start: Annotated[np.ndarray, np.int64]  # with tracks, they are listed in three groups
    engine: Annotated[np.ndarray, np.uint64]


GROOMING = Layout(Grooming)
open_grooming = GROOMING.opener()


def blank_grooming(capacity: int, n_slots: int, radius: float, shaping: float = 0.0) -> np.ndarray:
    """An arena for any number of jets, one after another, of up to `capacity` particles."""
    engine = allocate(capacity)
    lengths = dict.fromkeys(("axis", "finished", "group_start"), 4)
    lengths |= {"listed": n_slots, "distances": n_slots, "engine": len(engine)}
    dynamics = GROOMING.allocate(**dict.fromkeys(Grooming._fields, capacity) | lengths)
    dynamics[-len(engine) :] = engine
    head = GROOMING.view(dynamics, "head")
    head["radius"], head["shaping"] = radius, shaping
    return dynamics


@inlined
def mass_of(px: float, py: float, pz: float, energy: float) -> float:
    return math.sqrt(max(energy * energy - px * px - py * py - pz * pz, 0.0))


@inlined
def from_axis(dynamics: np.ndarray, pseudojet: int) -> tuple[np.float32, np.float32]:
    """A pseudojet's rapidity and azimuth from the jet's axis."""
    jet = open_grooming(dynamics)
    rapidity, azimuth = position(jet.engine, pseudojet)
    around = azimuth - jet.head.axis_azimuth
    around += TWO_PI * ((around < -math.pi) * 1.0 - (around > math.pi) * 1.0)
    return np.float32(rapidity - jet.head.axis_rapidity), np.float32(around)


@inlined
def leverage(dynamics: np.ndarray, pseudojet: int) -> float:
    """p·axis. Adding the pseudojet to the jet raises the squared mass by twice this times the jet's pT."""
    jet, at = open_grooming(dynamics), 4 * pseudojet
    axis, momenta = jet.axis, open_engine(jet.engine).momenta
    along = axis[0] * momenta[at] + axis[1] * momenta[at + 1] + axis[2] * momenta[at + 2]
    return max(axis[3] * momenta[at + 3] - along, 0.0)


@inlined
def standing_out(pt: float, threshold: float) -> float:
    """A smooth step from 0 to 1 at twice the threshold."""
    return 1 / (1 + (2 * threshold / pt) ** 4) if pt > 0 else 0.0


@subroutine
def find_axis(dynamics: np.ndarray, particles: np.ndarray) -> None:
    """Find the axis of the particles that stand out from pile-up, and start each at its full weight."""
    jet = open_grooming(dynamics)
    head, px, py, pz, energy = jet.head, 0.0, 0.0, 0.0, 0.0
    for row in range(len(particles)):
        own_px, own_py, own_pz, own_energy = particles[row]
        weight = standing_out(math.sqrt(own_px * own_px + own_py * own_py), head.threshold)
        px, py = px + weight * own_px, py + weight * own_py
        pz, energy = pz + weight * own_pz, energy + weight * own_energy
        jet.size[row], jet.weight[row] = 1, 1.0
    head.axis_rapidity, head.axis_azimuth = direction(px, py, pz, energy)
    head.n_sources, scale = 0, 1 / max(math.sqrt(px * px + py * py), 1e-9)
    jet.axis[0], jet.axis[1], jet.axis[2], jet.axis[3] = px * scale, py * scale, pz * scale, energy * scale


@inlined
def add_source(dynamics: np.ndarray, particle: int, pt: float, weight: float) -> None:
    jet = open_grooming(dynamics)
    at = jet.head.n_sources
    jet.source_along[at], jet.source_around[at] = from_axis(dynamics, particle)
    jet.source_pt[at], jet.source_weight[at] = pt, weight
    jet.head.n_sources += 1


@subroutine
def weigh_truth(dynamics: np.ndarray, particles: np.ndarray, hard: np.ndarray) -> None:
    """Only rewards read what this writes."""
    jet, px, py, pz, energy = open_grooming(dynamics), 0.0, 0.0, 0.0, 0.0
    for row in range(len(particles)):
        px, py = px + hard[row] * particles[row, 0], py + hard[row] * particles[row, 1]
        pz, energy = pz + hard[row] * particles[row, 2], energy + hard[row] * particles[row, 3]
        effect = leverage(dynamics, row) if is_current(jet.engine, row) else 0.0
        jet.hard_effect[row], jet.pileup_effect[row] = (effect, 0.0) if hard[row] else (0.0, effect - FAINT)
        jet.is_hard[row] = hard[row]
    jet.head.true_mass = mass_of(px, py, pz, energy)
