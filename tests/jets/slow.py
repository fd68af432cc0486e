"""Slow, plain versions of the jet algorithms, written from their definitions, and events to try them on."""

import itertools
import math

import numpy as np
from hypothesis import strategies as st


def massless(pt, eta, phi):
    pt, eta, phi = np.broadcast_arrays(pt, eta, phi)
    return np.column_stack([pt * np.cos(phi), pt * np.sin(phi), pt * np.sinh(eta), pt * np.cosh(eta)])


def random_event(seed, size, spread):
    """Particles around the seam in azimuth."""
    rng = np.random.default_rng(seed)
    event = massless(rng.lognormal(1, 1.5, size), rng.normal(0, spread, size), rng.normal(0, spread, size))
    event[:, 3] = np.hypot(event[:, 3], rng.uniform(0, 1, size))
    return event


def events(most):
    return st.builds(
        random_event, st.integers(0, 2**32), st.integers(0, most), st.sampled_from([0.2, 0.7, 3.0])
    )


def pt(p):
    return math.hypot(p[0], p[1])


def angle(a, b):
    along = math.atanh(a[2] / a[3]) - math.atanh(b[2] / b[3])
    return math.hypot(along, math.remainder(math.atan2(a[1], a[0]) - math.atan2(b[1], b[0]), math.tau))


def pair_distance(a, b, radius, power):
    return min(pt(a) ** (2 * power), pt(b) ** (2 * power)) * (angle(a, b) / radius) ** 2


def closest(current, radius, power):
    """The least distance among named pseudojets, and the one or two names it is between."""
    beams = [(pt(p) ** (2 * power), (name,)) for name, p in current.items()]
    pairs = itertools.combinations(sorted(current), 2)
    return min(beams + [(pair_distance(current[i], current[j], radius, power), (i, j)) for i, j in pairs])


def recombine(event, radius, power):
    current, members, jets = dict(enumerate(event)), {i: {i} for i in range(len(event))}, []
    while current:
        first, *other = closest(current, radius, power)[1]
        if other:
            current[first] = current[first] + current.pop(other[0])
            members[first] |= members[other[0]]
        else:
            del current[first]
            jets.append(members[first])
    return partition(jets)


def partition(jets):
    return sorted(sorted(map(int, jet)) for jet in jets)


def total(event, members):
    return event[sorted(members)].sum(axis=0)


def stable_cone(event, seed, free, radius):
    members, axis = None, event[seed]
    while (inside := frozenset(i for i in free if angle(event[i], axis) < radius)) != members:
        members, axis = inside, total(event, inside)
    return members


def progressive_removal(event, radius):
    free, jets = set(range(len(event))), []
    while free:
        jets.append(stable_cone(event, max(free, key=lambda i: pt(event[i])), free, radius))
        free -= jets[-1]
    return partition(jets)


def overlapping_cones(event, radius, overlap, drop):
    everything = range(len(event))
    protojets, jets = {stable_cone(event, seed, everything, radius) for seed in everything}, []
    while protojets:
        a, *rest = sorted(protojets, key=lambda cone: -pt(total(event, cone)))
        b = next((cone for cone in rest if cone & a), None)
        protojets -= {a, b}
        if b is None:
            jets.append(a)
        elif pt(total(event, a & b)) / pt(total(event, b)) > overlap:
            protojets.add(a if drop else a | b)
        else:
            to_a = {i for i in a & b if angle(event[i], total(event, a)) <= angle(event[i], total(event, b))}
            protojets |= {cone for cone in (a - b | to_a, b - to_a) if cone}
    return partition(jets)
