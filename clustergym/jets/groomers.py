"""The classic ways to a jet's mass under pile-up. Each takes `large_jets`, and many settings at once."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.events import PRIMARY, UNTRACKED, Events, totals
from clustergym.jets.kinematics import directions, from_columns, invariant_mass, transverse_momentum
from clustergym.jets.pileup.areas import ghost_labels
from clustergym.jets.pileup.puppi import after_cuts, shape_weights
from clustergym.jets.pileup.tracks import subtract_charged
from clustergym.jets.substructure.grooming import hard_subjets, soft_drop_rows
from clustergym.jets.substructure.lund import spine_of

#: The mass of every jet, by the words for a setting.
Masses = dict[str, np.ndarray]
_GHOST_SPACING = 0.1
#: In GeV: a lighter particle is taken for a photon.
PHOTON_MASS = 0.07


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


def _weighted_totals(jets: Events, weights: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(weights)
    owner, scaled = np.searchsorted(jets.offsets, rows, "right") - 1, jets.momenta[rows].T * weights[rows]
    return np.column_stack([np.bincount(owner, axis, len(jets)) for axis in scaled])


def weighted_masses(jets: Events, weights: np.ndarray) -> np.ndarray:
    """Each jet's mass, with each particle's four-momentum scaled by its weight."""
    return invariant_mass(_weighted_totals(jets, weights))


def charged_softkiller(
    jets: Events,
    radius: float,
    scales: Sequence[float] = (0.6, 0.8, 1, 1.2, 1.4, 1.6, 1.8, 2, 2.4, 3),
    boosts: Sequence[float] = (1, 1.2, 1.4, 1.6),
) -> Masses:
    """Tracks go by their vertex, the rest by SoftKiller. Boosted soft tracks stand in for what it loses."""
    jets, masses = subtract_charged(jets), {}
    primary = jets.per_particle["vertex"] == PRIMARY
    for scale, boost in itertools.product(scales, boosts):
        weights = np.where(_survivors(jets, scale), 1.0, boost * primary)
        masses[f"{scale:g} threshold, soft tracks x {boost:g}"] = weighted_masses(jets, weights)
    return masses


#: PUPPI's cone, and whether it sums squares, by the name of the column that holds those weights.
_SHAPES = {
    f"cone {cone:g}, power {1 + squared}": (cone, squared)
    for cone, squared in itertools.product((0.15, 0.2, 0.3, 0.4), (False, True))
}


def puppi_columns(events: Events, in_jets: np.ndarray) -> dict[str, np.ndarray]:
    """PUPPI needs whole events. As `annotate=`, this gives the jets what `puppi` needs from them."""
    return {
        name: shape_weights(events, *shape, wanted=in_jets).astype(np.float32)
        for name, shape in _SHAPES.items()
    }


def _puppi_settings(
    jets: Events, shapes: Iterable[str], *cuts: Sequence[float]
) -> Iterator[tuple[str, Events, np.ndarray]]:
    for shape in shapes:
        pt, vertex = transverse_momentum(jets.momenta), jets.per_particle["vertex"]
        in_doubt = (jets.per_particle[shape] > 0) | ((vertex == UNTRACKED) & (pt > min(cuts[2])))
        few = Events(jets.momenta, jets.offsets).keep(in_doubt)
        columns = jets.per_particle[shape][in_doubt], pt[in_doubt], vertex[in_doubt]
        for cut in itertools.product(*cuts):
            words = "{}, min_weight {:g}, min_pt {:g}, sure_pt {:g}".format(shape, *cut)
            yield words, few, after_cuts(*columns, *cut)


def puppi(
    jets: Events,
    radius: float,
    min_weights: Sequence[float] = (0.01, 0.1, 0.5),
    min_pts: Sequence[float] = (0.3, 0.6, 1, 1.4, 1.8, 2.3, 3),
    sure_pts: Sequence[float] = (math.inf,),
) -> Masses:
    """`puppi_weights` at each setting, on jets that have `puppi_columns`."""
    settings = _puppi_settings(jets, _SHAPES, min_weights, min_pts, sure_pts)
    return {words: weighted_masses(few, weights) for words, few, weights in settings}


def puppi_by_mass(jets: Events, radius: float) -> Masses:
    """PUPPI with a sure pT, and with one pair of cuts for photons and another for hadrons."""
    is_photon, masses = invariant_mass(jets.momenta) < PHOTON_MASS, {}
    kinds = (
        (jets.keep(is_photon), (0.1, 0.3, 0.6, 1.2), (1, 1.5, 2, 3, 5)),
        (jets.keep(~is_photon), (0.6, 1.2, 2, 3), (3, 5, 10)),
    )
    for shape in _SHAPES:
        photons, hadrons = (
            {
                words.partition("0.1, ")[2]: _weighted_totals(few, weights)
                for words, few, weights in _puppi_settings(own, [shape], [0.1], *cuts)
            }
            for own, *cuts in kinds
        )
        for one, other in itertools.product(photons, hadrons):
            masses[f"{shape}; photons {one}; hadrons {other}"] = invariant_mass(photons[one] + hadrons[other])
    return masses


def puppi_soft_drop(jets: Events, radius: float) -> Masses:
    """PUPPI, on a smaller grid, then soft drop."""
    settings = _puppi_settings(jets, ["cone 0.3, power 2"], [0.1], (0.6, 1.4, 2.3), (4, 10))
    return {
        f"{words}, {cut}": masses
        for words, few, weights in settings
        for cut, masses in soft_drop(
            few.changed(few.momenta * weights[:, None]).keep(weights > 0), radius
        ).items()
    }


#: As `GROOMERS`, for jets with `per_particle["vertex"]`.
TRACK_GROOMERS: dict[str, Callable[[Events, float], Masses]] = {
    "ungroomed": GROOMERS["ungroomed"],
    "CHS": lambda jets, _: {"": invariant_mass(totals(subtract_charged(jets)))},
    "CHS + SoftKiller": charged_softkiller,
    "PUPPI": puppi,
    "PUPPI + sure pT": functools.partial(puppi, min_weights=(0.1,), sure_pts=(2, 3, 4, 6, 10, 20)),
    "PUPPI by mass": puppi_by_mass,
    "PUPPI + soft drop": puppi_soft_drop,
}
