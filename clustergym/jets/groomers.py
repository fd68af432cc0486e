"""The classic ways to a jet's mass under pile-up. Each takes `large_jets`, and many settings at once."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.events import Events, totals
from clustergym.jets.kinematics import directions, from_columns, invariant_mass, transverse_momentum
from clustergym.jets.pileup.areas import ghost_labels
from clustergym.jets.substructure.grooming import hard_subjets, soft_drop_rows
from clustergym.jets.substructure.lund import spine_of

#: The mass of every jet, by the words for a setting.
Masses = dict[str, np.ndarray]
_GHOST_SPACING = 0.1


def soft_drop(
    jets: Events,
    radius: float,
    z_cuts: Sequence[float] = (0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3),
    betas: Sequence[float] = (0, 1, 2),
) -> Masses:
    """`clustergym.jets.soft_drop` at each cut, from one reclustering."""
    spine = spine_of(jets)
    masses = invariant_mass(spine.momenta)
    return {
        f"z_cut {z_cut:g}, β {beta:g}": masses[soft_drop_rows(spine, z_cut, beta, radius)]
        for z_cut, beta in itertools.product(z_cuts, betas)
    }


def trimming(
    jets: Events,
    radius: float,
    subjet_radii: Sequence[float] = (0.03, 0.05, 0.1, 0.2, 0.3),
    fractions: Sequence[float] = (0.005, 0.0075, 0.01, 0.015, 0.02, 0.03, 0.05, 0.075, 0.1),
) -> Masses:
    """`clustergym.jets.trim` at each setting, with rho π R² taken from the jet's pT first."""
    masses, pt = {}, transverse_momentum(totals(jets)) - jets.per_event["rho"] * math.pi * radius**2
    for subjet_radius in subjet_radii:
        subjets = cluster_jets(jets, "kt", subjet_radius)
        for fraction in fractions:
            trimmed = hard_subjets(subjets, fraction * pt)[1]
            masses[f"R_sub {subjet_radius:g}, f_cut {fraction:g}"] = invariant_mass(trimmed)
    return masses


def jet_areas(jets: Events, radius: float) -> np.ndarray:
    """Each jet's four-vector area: the sum of the ghosts, on a lattice around it, that anti-kt gives it.

    Other jets are not seen, so the area of one that touches a harder jet comes out too large.
    """
    steps = np.arange(-1.5 * radius, 1.5 * radius, _GHOST_SPACING) + _GHOST_SPACING / 2
    along, around = np.meshgrid(steps, steps[np.abs(steps) < math.pi])
    inside = np.hypot(along, around) < 1.5 * radius
    areas, pt = np.zeros((len(jets), 4)), np.ones(inside.sum())
    found = cluster_jets(jets, "antikt", radius)
    for jet, (rapidity, azimuth) in enumerate(zip(*directions(totals(jets)), strict=True)):
        ghosts = from_columns(
            {"pt": pt, "rapidity": rapidity + along[inside], "phi": azimuth + around[inside]}
        )
        areas[jet] = ghosts[ghost_labels(found[jet], ghosts) == 0].sum(axis=0) * _GHOST_SPACING**2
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
