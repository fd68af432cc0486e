"""Seeded iterative cones. None of them is infrared and collinear safe."""

import bisect
from typing import NamedTuple

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.jets.engine.recombination import NO_JET
from clustergym.jets.kinematics import direction, directions, separation, transverse_momentum

MAX_ITERATIONS = 100


class _Particles(NamedTuple):
    """An event's particles by rising rapidity, so that a cone's candidates are one run of them."""

    momenta: np.ndarray
    rapidity: np.ndarray
    azimuth: np.ndarray
    free: np.ndarray


class _Protojet(NamedTuple):
    """Sorts hardest first."""

    negative_pt: float
    members: tuple[int, ...]
    member_set: frozenset[int]


@lean_kernel
def _settle(particles: _Particles, seed: int, radius: float, members: np.ndarray) -> int:
    """Move a cone from a seed to the sum of its free particles until it stays. Lists and counts them."""
    momenta, rapidities, azimuths, free = particles
    axis, first, count = (rapidities[seed], azimuths[seed]), seed, 0
    for _ in range(MAX_ITERATIONS):
        while first > 0 and rapidities[first - 1] >= axis[0] - radius:
            first -= 1
        px = py = pz = energy = 0.0
        inside = 0
        for at in range(first, len(free)):
            if rapidities[at] > axis[0] + radius:
                break
            if separation(axis[0], axis[1], rapidities[at], azimuths[at]) < radius * radius and free[at]:
                px, py, pz = px + momenta[at, 0], py + momenta[at, 1], pz + momenta[at, 2]
                energy += momenta[at, 3]
                members[inside] = at
                inside += 1
        if inside == 0:
            break
        count, previous, axis = inside, axis, direction(px, py, pz, energy)
        if axis == previous:
            break
    return count


def _remove_progressively(particles: _Particles, seeds: list[int], radius: float) -> list[np.ndarray]:
    jets, members = [], np.empty(len(particles.free), np.int64)
    for seed in seeds:
        while particles.free[seed]:  # a cone can drift off its seed, which is then still the hardest
            jets.append(members[: _settle(particles, seed, radius, members)].copy())
            particles.free[jets[-1]] = False
    return jets


def _total(particles: _Particles, members: frozenset[int]) -> np.ndarray:
    return particles.momenta[sorted(members)].sum(axis=0)


def _split(particles: _Particles, hard: frozenset[int], soft: frozenset[int]) -> list[frozenset[int]]:
    """Give each shared particle to the nearer axis, or to the harder protojet's if they are equally near."""
    shared = np.array(sorted(hard & soft))
    rapidity, azimuth = directions(np.array([_total(particles, hard), _total(particles, soft)]))
    around = np.abs(particles.azimuth[shared, None] - azimuth)
    apart = np.hypot(particles.rapidity[shared, None] - rapidity, np.minimum(around, 2 * np.pi - around))
    to_soft = apart[:, 1] < apart[:, 0]
    return [hard.difference(shared[to_soft].tolist()), soft.difference(shared[~to_soft].tolist())]


def _first_touching(protojet: _Protojet, others: list[_Protojet]) -> int | None:
    low, high = protojet.members[0], protojet.members[-1]  # most are ruled out by rapidity alone
    for at, (_, members, member_set) in enumerate(others):
        if members[0] <= high and members[-1] >= low and not member_set.isdisjoint(protojet.member_set):
            return at
    return None


def _resolve_overlaps(
    particles: _Particles, cones: list[frozenset[int]], overlap: float, drop: bool
) -> list[np.ndarray]:
    protojets: list[_Protojet] = []
    jets = []
    while cones or protojets:
        for members in filter(None, cones):
            pt = float(transverse_momentum(_total(particles, members)))
            protojet = _Protojet(-pt, tuple(sorted(members)), members)
            place = bisect.bisect_left(protojets, protojet)
            if protojets[place : place + 1] != [protojet]:
                protojets.insert(place, protojet)
        hardest, cones = protojets.pop(0), []
        hard, touching = hardest.member_set, _first_touching(hardest, protojets)
        if touching is None:
            jets.append(np.array(hardest.members))
            continue
        negative_pt, _, soft = protojets.pop(touching)
        if transverse_momentum(_total(particles, hard & soft)) > overlap * -negative_pt:
            cones = [hard if drop else hard | soft]
        else:
            cones = _split(particles, hard, soft)
    return jets


def cone_owners(
    momenta: np.ndarray, algorithm: str, radius: float, seed_pt: float, overlap: float
) -> np.ndarray:
    """Each particle's jet under one of the cone algorithms, or NO_JET."""
    rapidity, azimuth = directions(momenta)
    order = np.argsort(rapidity, kind="stable")
    particles = _Particles(momenta[order], rapidity[order], azimuth[order], momenta[order, 3] > 0)
    pt = transverse_momentum(particles.momenta)
    by_pt = np.lexsort((order, -pt))
    seeds = by_pt[(particles.free & (pt >= seed_pt))[by_pt]].tolist()
    if algorithm == "cone":
        jets = _remove_progressively(particles, seeds, radius)
    else:
        members = np.empty(len(momenta), np.int64)
        stable = {members[: _settle(particles, seed, radius, members)].tobytes() for seed in seeds}
        cones = [frozenset(np.frombuffer(cone, np.int64).tolist()) for cone in stable]
        jets = _resolve_overlaps(particles, cones, overlap, drop=algorithm == "split-drop")
    owners = np.full(len(momenta), NO_JET, np.int32)
    for jet, members in enumerate(jets):
        owners[order[members]] = jet
    return owners
