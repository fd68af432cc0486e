"""FastJet and its contrib tools as the reference for substructure, e+e- algorithms and areas.

Each `*_errors` function gives the largest error of each quantity, relative to the larger of the value and 1.
"""

import warnings
from typing import Any

import awkward as ak
import fastjet
import numpy as np

from benchmarks.jets_reference import definition, to_awkward
from clustergym.jets import (
    Events,
    cluster_jets,
    energy_correlators,
    lund_declusterings,
    n_subjettiness,
    soft_drop,
    trim,
)

AXES = {"one-pass-kt": "OnePass_KT_Axes", "kt": "KT_Axes", "wta-kt": "WTA_KT_Axes"}
#: Wide enough to make one jet of any jet's constituents.
WHOLE = definition("cambridge", 10.0)


def constituents(events: Events, radius: float = 0.8, min_pt: float = 200) -> Events:
    """The anti-kt jets of these events, one an entry."""
    rows, offsets = cluster_jets(events, "antikt", radius, min_pt=min_pt).member_rows()
    return Events(events.momenta[rows], offsets)


def pseudojets(event: np.ndarray) -> list[Any]:
    particles = [fastjet.PseudoJet(*row) for row in event.tolist()]
    for index, particle in enumerate(particles):
        particle.set_user_index(index)
    return particles


def rows_of(jets: Any) -> np.ndarray:
    return np.array([[jet.px(), jet.py(), jet.pz(), jet.E()] for jet in jets]).reshape(-1, 4)


def their(tool: str, sequence: Any, **options: Any) -> Any:
    with warnings.catch_warnings(action="ignore"):  # it warns of exclusive jets for every algorithm
        return getattr(sequence, tool)(**options)


def reclustered(jets: Events) -> Any:
    return fastjet.ClusterSequence(to_awkward(jets), WHOLE)


def error(ours: Any, theirs: Any) -> float:
    ours, theirs = (np.asarray(ak.ravel(each), np.float64) for each in (ours, theirs))
    if ours.shape != theirs.shape or (np.isnan(ours) != np.isnan(theirs)).any():
        return np.inf
    return float(np.nanmax(np.abs(ours - theirs) / np.maximum(np.abs(theirs), 1), initial=0))


def soft_drop_errors(jets: Events, z_cut: float, beta: float) -> dict[str, float]:
    ours = soft_drop(jets, z_cut, beta, 0.8)
    theirs = their(
        "exclusive_jets_softdrop_grooming", reclustered(jets), beta=beta, symmetry_cut=z_cut, R0=0.8
    )
    rows, offsets = ours.member_rows()
    kept = ak.sort(ak.unflatten(jets.momenta[rows, 0], np.diff(offsets)))
    split = np.diff(offsets) > 1  # a lone massless particle's mass is the root of a rounding error
    return {
        "pt": error(ours.pt, theirs.ptsoftdrop),
        "eta": error(ours.eta, theirs.etasoftdrop),
        "phi": error(ours.phi, theirs.phisoftdrop),
        "E": error(ours.momenta[:, 3], theirs.Esoftdrop),
        "mass": error(ours.mass[split], np.maximum(theirs.msoftdrop, 0)[split]),
        "z_g": error(ours.z_g, theirs.symmetrysoftdrop),
        "r_g": error(ours.r_g, theirs.deltaRsoftdrop),
        "constituents": error(kept, ak.sort(theirs.constituents.px, axis=-1)),
    }


def one_by_one(jets: Events) -> list[Any]:
    """A ClusterSequence of PseudoJets for each jet."""
    return [fastjet.ClusterSequence(pseudojets(jet), definition("antikt", 10.0)) for jet in jets]


def their_trimming(sequences: list[Any], radius: float = 0.2, fraction: float = 0.05) -> list[Any]:
    trimmer = fastjet.Filter(definition("kt", radius), fastjet.SelectorPtFractionMin(fraction))
    return [trimmer(sequence.inclusive_jets()[0]) for sequence in sequences]


def trimming_errors(jets: Events, radius: float, fraction: float) -> dict[str, float]:
    ours, theirs = trim(jets, radius, fraction), their_trimming(one_by_one(jets), radius, fraction)
    kept = [sorted(each.user_index() for each in jet.constituents()) for jet in theirs]
    return {
        "momenta": error(ours.momenta, rows_of(theirs)),
        "constituents": error(np.concatenate(ours.constituents), ak.Array(kept)),
    }


def subjettiness_errors(jets: Events, axes: str, beta: float) -> dict[str, float]:
    theirs = their("njettiness", reclustered(jets), axes_definition=AXES[axes], beta=beta, R0=0.8)
    return {"tau 1 to 4": error(n_subjettiness(jets, (1, 2, 3, 4), beta, 0.8, axes=axes), theirs)}


def correlator_errors(jets: Events, beta: float) -> dict[str, float]:
    sequence, ours = reclustered(jets), energy_correlators(jets, beta)
    asked = {name: {"func": name} for name in ("c2", "d2", "n2")} | {"e2": {"npoint": 2}, "e3": {"npoint": 3}}
    return {
        name: error(
            getattr(ours, name), their("exclusive_jets_energy_correlator", sequence, beta=beta, **how)
        )
        for name, how in asked.items()
    }


def lund_errors(jets: Events) -> dict[str, float]:
    ours, theirs = (
        lund_declusterings(jets),
        their("exclusive_jets_lund_declusterings", reclustered(jets), njets=1),
    )
    return {
        "counts": error(np.diff(ours.offsets), ak.num(theirs, axis=2)),
        "delta": error(ours.delta, theirs.Delta),
        "kt": error(ours.kt, theirs.kt),
    }


def their_areas(event: np.ndarray, algorithm: str, radius: float, min_pt: float, edge: float) -> np.ndarray:
    """For each jet by falling pT: its area, and its pT after FastJet's subtraction of the grid's median."""
    particles = pseudojets(event)
    ghosts = fastjet.AreaDefinition(fastjet.active_area, fastjet.GhostedAreaSpec(edge))
    sequence = fastjet.ClusterSequenceArea(particles, definition(algorithm, radius), ghosts)
    estimator = fastjet.GridMedianBackgroundEstimator(2.5, 0.55)
    estimator.set_particles(particles)
    subtractor = fastjet.Subtractor(estimator)
    jets = fastjet.sorted_by_pt(sequence.inclusive_jets(min_pt))
    return np.array([[jet.area(), subtractor(jet).pt()] for jet in jets]).reshape(-1, 2)
