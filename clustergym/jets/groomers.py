"""The classic ways to a jet's mass under pile-up. Each takes `large_jets`, and many settings at once."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from clustergym.core.compiled.jit import kernel
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.engine.recombination import MAX_RADIUS
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import (
    direction,
    directions,
    from_columns,
    invariant_mass,
    separation,
    transverse_momentum,
)
from clustergym.jets.pileup.large_jets import totals
from clustergym.jets.results import History

#: The mass of every jet, by the words for a setting.
Masses = dict[str, np.ndarray]
_GHOST_SPACING, _GHOST_PT = 0.1, 1e-9


@kernel
def _soft_drop(
    momenta: np.ndarray, offsets: np.ndarray, history: History, radius: float, cuts: np.ndarray
) -> np.ndarray:
    """Replay the merges. One that passes a cut is its own groomed jet; else its harder branch's is."""
    squares = np.zeros((len(offsets) - 1, len(cuts)))
    for jet in range(len(squares)):
        start, sums = offsets[jet], momenta[offsets[jet] : offsets[jet + 1]].copy()
        groomed = np.empty((len(sums), len(cuts)))
        for row in range(len(sums)):
            groomed[row] = _mass2(sums[row])
        for step in range(start, offsets[jet + 1]):
            kept, absorbed = history.pseudojet[step], history.partner[step]
            if kept < 0:
                break
            if absorbed < 0:
                squares[jet] = groomed[kept]
                continue
            a, b = sums[kept], sums[absorbed]
            pt_a, pt_b = math.hypot(a[0], a[1]), math.hypot(b[0], b[1])
            apart = separation(*direction(a[0], a[1], a[2], a[3]), *direction(b[0], b[1], b[2], b[3]))
            share, harder = min(pt_a, pt_b) / (pt_a + pt_b), kept if pt_a >= pt_b else absorbed
            a += b
            for at in range(len(cuts)):
                passes = share > cuts[at, 0] * (apart / radius**2) ** (cuts[at, 1] / 2)
                groomed[kept, at] = _mass2(a) if passes else groomed[harder, at]
    return np.sqrt(np.maximum(squares, 0))


@kernel
def _mass2(momentum: np.ndarray) -> float:
    return momentum[3] ** 2 - momentum[0] ** 2 - momentum[1] ** 2 - momentum[2] ** 2


def soft_drop(
    jets: Events,
    radius: float,
    z_cuts: Sequence[float] = (0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3),
    betas: Sequence[float] = (0, 1, 2),
) -> Masses:
    """Undo Cambridge/Aachen merges, dropping the softer branch, until its share of pT > z_cut (ΔR/R)^β."""
    cuts = list(itertools.product(z_cuts, betas))
    history = cluster_jets(jets, "cambridge", MAX_RADIUS).history
    masses = _soft_drop(jets.momenta, jets.offsets, history, float(radius), np.array(cuts, np.float64))
    return {f"z_cut {z:g}, β {beta:g}": column for (z, beta), column in zip(cuts, masses.T, strict=True)}


def trimming(
    jets: Events,
    radius: float,
    subjet_radii: Sequence[float] = (0.03, 0.05, 0.1, 0.2, 0.3),
    fractions: Sequence[float] = (0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.05, 0.075, 0.1),
) -> Masses:
    """Keep the kt subjets above a fraction of the jet's pT, from which rho π R² is taken first."""
    masses, pt = {}, transverse_momentum(totals(jets)) - jets.per_event["rho"] * math.pi * radius**2
    for subjet_radius in subjet_radii:
        found = cluster_jets(jets, "kt", subjet_radius)
        subjets, subjet_pt = Events(found.momenta, found.offsets), found.pt
        for fraction in fractions:
            kept = subjet_pt > fraction * np.repeat(pt, found.counts)
            masses[f"R_sub {subjet_radius:g}, f_cut {fraction:g}"] = invariant_mass(totals(subjets, kept))
    return masses


def jet_areas(jets: Events, radius: float) -> np.ndarray:
    """Each jet's four-vector area: the sum of the ghosts, on a lattice around it, that anti-kt gives it.

    Other jets are not seen, so the area of one that touches a harder jet comes out too large.
    """
    steps = np.arange(-1.5 * radius, 1.5 * radius, _GHOST_SPACING) + _GHOST_SPACING / 2
    along, around = np.meshgrid(steps, steps[np.abs(steps) < math.pi])
    inside = np.hypot(along, around) < 1.5 * radius
    areas, pt = np.zeros((len(jets), 4)), np.full(inside.sum(), _GHOST_PT)
    for jet, (rapidity, azimuth) in enumerate(zip(*directions(totals(jets)), strict=True)):
        ghosts = from_columns(
            {"pt": pt, "rapidity": rapidity + along[inside], "phi": azimuth + around[inside]}
        )
        labels = cluster_jets(as_events(np.concatenate([ghosts, jets[jet]])), "antikt", radius).labels
        areas[jet] = ghosts[labels[: len(ghosts)] == 0].sum(axis=0) * _GHOST_SPACING**2 / _GHOST_PT
    return areas


def area_subtraction(
    jets: Events,
    radius: float,
    scales: Sequence[float] = (0.9, 1, 1.1, 1.2, 1.4, 1.6, 1.8),
    mass_terms: Sequence[float] = (0, 0.02, 0.04, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2),
) -> Masses:
    """Take rho times the four-vector area from the jet, and rho_m from pz and E for the particles' masses."""
    rho, whole = jets.per_event["rho"][:, None], totals(jets)
    pileup = rho * jet_areas(jets, radius) if rho.any() else np.zeros_like(whole)
    return {
        f"{scale:g} rho, rho_m {term:g} rho": invariant_mass(
            whole - pileup * (scale + np.array([0, 0, term, term]))
        )
        for scale, term in itertools.product(scales, mass_terms)
    }


def _survivors(jets: Events, scale: float) -> np.ndarray:
    return transverse_momentum(jets.momenta) > scale * np.repeat(jets.per_event["threshold"], jets.counts)


def softkiller(
    jets: Events, radius: float, scales: Sequence[float] = tuple(np.arange(0.8, 3, 0.1))
) -> Masses:
    """Drop the particles below the event's threshold. Scaling that stands in for choosing the patch size."""
    return {
        f"{scale:.3g} threshold": invariant_mass(totals(jets, _survivors(jets, scale))) for scale in scales
    }


def softkiller_soft_drop(
    jets: Events, radius: float, scales: Sequence[float] = (1, 1.15, 1.3, 1.45, 1.6, 1.8, 2, 2.4)
) -> Masses:
    """SoftKiller, then soft drop."""
    return {
        f"{scale:g} threshold, {cut}": masses
        for scale in scales
        for cut, masses in soft_drop(jets.keep(_survivors(jets, scale)), radius).items()
    }


#: Each gives the masses for the whole grid of settings that it is tuned over.
GROOMERS: dict[str, Callable[[Events, float], Masses]] = {
    "ungroomed": lambda jets, _: {"": invariant_mass(totals(jets))},
    "trimming": trimming,
    "soft drop": soft_drop,
    "area subtraction": area_subtraction,
    "SoftKiller": softkiller,
    "SoftKiller + soft drop": softkiller_soft_drop,
}
