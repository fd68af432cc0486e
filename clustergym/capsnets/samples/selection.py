"""The paper's event selections, which turn towers into a `Sample`."""

import itertools
from collections.abc import Sequence

import numpy as np

from clustergym.capsnets.samples.calorimeter import BOTTOM, ELECTRON, MUON, collider_coordinates, separations
from clustergym.capsnets.samples.sample import Kind, Sample, as_hits
from clustergym.core.errors import InputError
from clustergym.core.options import one_of
from clustergym.core.ragged import entry_of_rows, group
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.events import Events
from clustergym.jets.kinematics import invariant_mass, transverse_momentum
from clustergym.jets.results import Jets

#: The algorithm and radius of each selection's jets.
SELECTIONS = {"dijet": ("cambridge", 1.0), "jet": ("cambridge", 1.0), "tth": ("antikt", 0.4)}
TOP_MASS = 173.0
_MIN_JET_PT = 20.0
_TOP = 6
_B_KINDS = {_TOP: Kind.LEPTONIC_B, -_TOP: Kind.HADRONIC_B}


def _within(momenta: np.ndarray, min_pt: float, max_eta: float) -> np.ndarray:
    pt, eta, _ = collider_coordinates(momenta)
    return (pt > min_pt) & (np.abs(eta) < max_eta)


def _isolated_leptons(particles: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Electrons and muons in the acceptance, with under a quarter of their pT again within ΔR = 0.3."""
    leptons = particles[np.isin(np.abs(ids), (ELECTRON, MUON)) & _within(particles, 5.0, 2.5)]
    in_cone = (separations(leptons, particles) < 0.3) @ transverse_momentum(particles)
    return leptons[in_cone < 1.25 * transverse_momentum(leptons)]


def _has_boosted_top(bottoms: np.ndarray, light: np.ndarray) -> bool:
    """Whether the b jet and two light jets that come closest to the top mass pass as a boosted top."""
    tops = np.array([b + one + two for b in bottoms for one, two in itertools.combinations(light, 2)])
    misses = np.abs(invariant_mass(tops) - TOP_MASS)
    return bool(misses.min() < 30 and transverse_momentum(tops[misses.argmin()]) > 200)


def _tth_objects(particles: Events, event: int, jets: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The momenta and kinds of an event's lepton and jets, if it passes the ttH selection."""
    jets = jets[_within(jets, _MIN_JET_PT, 2.3)]
    if len(jets) < 6 or particles.partons is None:
        return None
    lepton = _isolated_leptons(particles[event], particles.per_particle["pdg_id"][particles.rows(event)])
    if len(lepton) != 1:
        return None
    jets = jets[separations(lepton, jets)[0] > 0.2]  # an electron is also a jet of towers
    rows = particles.partons.rows(event)
    ids, parents = (particles.partons.per_particle[name][rows] for name in ("pdg_id", "parent"))
    quarks = np.flatnonzero(np.abs(ids) == BOTTOM)
    if len(jets) < 6 or len(quarks) != 4:
        return None
    distances = separations(particles.partons[event][quarks], jets)
    matched = distances.argmin(axis=1)
    if distances.min(axis=1).max() > 0.4 or len(set(matched)) < 4:
        return None
    kinds = np.full(len(jets), Kind.LIGHT_JET)
    kinds[matched] = [_B_KINDS.get(ids[at] if at >= 0 else 0, Kind.OTHER_B) for at in parents[quarks]]
    if not _has_boosted_top(jets[matched], jets[kinds == Kind.LIGHT_JET]):
        return None
    return np.concatenate([lepton, jets]), np.concatenate([[Kind.LEPTON], kinds])


def select(
    towers: Events,
    selection: str = "dijet",
    label: str = "unlabelled",
    *,
    particles: Events | None = None,
    jets: Sequence[Jets] | None = None,
) -> tuple[Sample, np.ndarray]:
    """Find the jets of towers, and apply a selection's cuts.

    Args:
        towers: the events after the detector.
        selection: "dijet" needs the two leading jets above 350 GeV within |η| < 2, "jet" only the first, and
            "tth" is the paper's semileptonic selection.
        label: the name of the events' class.
        particles: the same events before the detector, with their partons; "tth" takes its leptons and its
            b flavours from them.
        jets: each event's jets of these towers, such as an agent's, in place of the selection's own.

    Returns:
        Every event as a sample of one class, and a mask of those that pass.

    Example:
        >>> every, passed = select(towers(sample_events("boosted-top")), "jet", "top")
        >>> tops = every[passed]
    """
    rule = SELECTIONS[one_of("selection", selection, SELECTIONS)]
    found = list(cluster_jets(towers, *rule, min_pt=_MIN_JET_PT) if jets is None else jets)
    if [len(own.labels) for own in found] != towers.counts.tolist():
        raise InputError("the jets must be those of these towers, event by event")
    leading = np.zeros((len(towers), 2, 4))
    for event, own in enumerate(found):
        leading[event, : len(own)] = own.momenta[:2]
    owner = np.concatenate([np.empty(0, np.int32), *(own.labels for own in found)])
    jet = np.where(owner < 2, owner, -1)
    parts = [(entry_of_rows(towers.offsets), towers.momenta, np.full(len(jet), Kind.TOWER), jet)]
    passed = np.asarray(_within(leading, 350.0, 2.0)[:, : 1 if selection == "jet" else 2].all(axis=1))
    if selection == "tth":
        if particles is None or particles.partons is None or "pdg_id" not in particles.per_particle:
            raise InputError("the tth selection needs particles with PDG ids and the hard process's partons")
        for event, own in enumerate(found):
            objects = _tth_objects(particles, event, own.momenta)
            passed[event] = objects is not None
            if objects is not None:
                parts.append((np.full(len(objects[0]), event), *objects, np.full(len(objects[0]), -1)))
    events, momenta, kinds, jet = map(np.concatenate, zip(*parts, strict=True))
    real = np.flatnonzero(transverse_momentum(momenta) > 0)  # not padding
    order, offsets = group(events[real], len(towers))
    rows = real[order]
    sample = Sample(
        as_hits([*collider_coordinates(momenta[rows]), kinds[rows], jet[rows]]),
        offsets,
        np.stack([*collider_coordinates(leading), invariant_mass(leading)], axis=-1).astype(np.float32),
        np.zeros(len(towers), np.int32),
        (label,),
        selection,
    )
    return sample, passed
