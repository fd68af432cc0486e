"""Event selections, the paper's and a user's own, which turn towers into a `Sample`."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import BOTTOM, ELECTRON, MUON, collider_coordinates, separations
from clustergym.capsnets.samples.sample import Kind, Sample, as_hits
from clustergym.core.errors import InputError, real_number
from clustergym.core.options import one_of
from clustergym.core.ragged import entry_of_rows, group
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.definition import JetDefinition
from clustergym.jets.events import Events
from clustergym.jets.kinematics import invariant_mass, transverse_momentum
from clustergym.jets.results import JetBatch, Jets, gather

TOP_MASS = 173.0
_MIN_JET_PT = 20.0
_TOP = 6
_B_KINDS = {_TOP: Kind.LEPTONIC_B, -_TOP: Kind.HADRONIC_B}


class Selection(NamedTuple):
    """The leading `jets` jets must be above `min_pt` and within `max_eta`."""

    algorithm: str = "cambridge"
    radius: float = 1.0
    jets: int = 2
    min_pt: float = 350.0
    max_eta: float = 2.0


#: "tth" has further cuts, and with "constituents" each event is one jet as it stands.
SELECTIONS = {
    "dijet": Selection(),
    "jet": Selection(jets=1),
    "tth": Selection("antikt", 0.4, 0, _MIN_JET_PT),
    "none": Selection(jets=0, min_pt=_MIN_JET_PT),
    "constituents": Selection(jets=0, min_pt=0.0),
}
_SETTINGS = "algorithm", "radius", "min_pt", "max_eta"


def parsed_selection(text: str) -> tuple[str, Selection]:
    """The cuts of a name with any changes, as in "jet,radius=0.8,min_pt=500", and one way to spell them."""
    name, *changes = "".join(str(text).lower().split()).split(",")
    cuts = usual = SELECTIONS[one_of("selection", name, SELECTIONS)]
    for key, _, value in (change.partition("=") for change in changes):
        key = one_of("setting of a selection", key.replace("-", "_"), _SETTINGS)
        if not usual.jets and (name != "none" or key in _SETTINGS[2:]):
            raise InputError(f"the {name} selection has no {key} to set")
        try:
            cuts = cuts._replace(**{key: value if key == "algorithm" else real_number(key, float(value), 0)})  # type: ignore[arg-type]
        except ValueError as error:
            raise InputError(f"in the selection {text!r}, {key} must be a number of at least 0") from error
    JetDefinition(cuts.algorithm, cuts.radius)
    changed = (key for key in _SETTINGS if getattr(cuts, key) != getattr(usual, key))
    return ",".join([name, *(f"{key}={getattr(cuts, key)}".removesuffix(".0") for key in changed)]), cuts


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


def _jets_of(towers: Events, selection: str, cuts: Selection, given: Sequence[Jets] | None) -> JetBatch:
    if given is not None:
        if [len(own.labels) for own in given] != towers.counts.tolist():
            raise InputError("the jets must be those of these towers, event by event")
        momenta = np.concatenate([np.empty((0, 4)), *(own.momenta for own in given)])
        owners = np.concatenate([np.empty(0, np.int32), *(own.labels for own in given)])
        return JetBatch(towers, momenta, np.array([len(own) for own in given], np.int64), owners, None)
    if selection == "constituents":
        return gather(towers, np.zeros(len(towers.momenta)))
    return cluster_jets(towers, cuts.algorithm, cuts.radius, min_pt=min(_MIN_JET_PT, cuts.min_pt))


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
            "tth" is the paper's semileptonic selection. "none" keeps every event, and "constituents" takes
            each for one jet. Change the first two as in "jet,algorithm=antikt,radius=0.8,min_pt=500".
        label: the name of the events' class.
        particles: the same events before the detector, with their partons; "tth" takes its leptons and its
            b flavours from them.
        jets: each event's jets of these towers, such as an agent's, in place of the selection's own.

    Returns:
        Every event as a sample of one class, with its weight, and a mask of those that pass.

    Example:
        >>> every, passed = select(towers(sample_events("boosted-top")), "jet", "top")
        >>> tops = every[passed]
    """
    selection, cuts = parsed_selection(selection)
    found, leading = _jets_of(towers, selection, cuts, jets), np.zeros((len(towers), 2, 4))
    for place in range(2):
        has_one = found.counts > place
        leading[has_one, place] = found.momenta[found.offsets[:-1][has_one] + place]
    jet = np.where(found.labels < 2, found.labels, -1)
    parts = [(entry_of_rows(towers.offsets), towers.momenta, np.full(len(jet), Kind.TOWER), jet)]
    passed = np.asarray(_within(leading, cuts.min_pt, cuts.max_eta)[:, : cuts.jets].all(axis=1))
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
        weights=towers.per_event.get("weight", np.empty(0)),
    )
    return sample, passed
