"""FastJet as the reference for the jet benchmarks and tests, and the generated events that they share."""

from typing import Any

import awkward as ak
import fastjet
import numpy as np

from clustergym.jets import Events, JetBatch
from clustergym.jets.generation.cache import generate_once

FASTJET = {
    "kt": fastjet.kt_algorithm,
    "cambridge": fastjet.cambridge_algorithm,
    "antikt": fastjet.antikt_algorithm,
}
DURHAM = fastjet._swig.JetDefinition0Param(fastjet.ee_kt_algorithm)


def generated(count: int, *processes: str) -> Events:
    """`count` events, shared evenly among the processes. They are made once and kept in the cache folder."""
    return generate_once(dict.fromkeys(processes, count // len(processes)), seed=5)


def to_awkward(events: Events) -> Any:
    fields = dict(zip(("px", "py", "pz", "E"), events.momenta.T.copy(), strict=True))
    return ak.unflatten(ak.zip(fields, with_name="Momentum4D"), events.counts)


def definition(algorithm: str, radius: float, power: float | None = None) -> Any:
    if algorithm == "genkt":
        return fastjet.JetDefinition(fastjet.genkt_algorithm, radius, power)
    return fastjet.JetDefinition(FASTJET[algorithm], radius)


def compare(jets: JetBatch, their_jets: Any, their_constituents: Any) -> tuple[int, float]:
    """How many events differ in any jet's constituents; in the rest, the largest momentum error over E."""
    n_jets = ak.to_numpy(ak.num(their_jets))
    members = ak.flatten(their_constituents, axis=1)
    sizes, firsts = ak.to_numpy(ak.num(members)), ak.to_numpy(ak.fill_none(ak.min(members, axis=1), 0))
    starts = np.repeat(jets.events.offsets[:-1], n_jets)
    theirs = np.full(len(jets.labels), -1)  # each side names a particle's jet by its first particle
    theirs[ak.to_numpy(ak.flatten(members)) + np.repeat(starts, sizes)] = np.repeat(firsts, sizes)
    own_members, own_sizes = jets.members()
    own_starts = np.repeat(jets.events.offsets[:-1], jets.counts)
    own_firsts = own_members[np.cumsum(own_sizes) - own_sizes]
    ours = np.full(len(jets.labels), -1)
    ours[own_members + np.repeat(own_starts, own_sizes)] = np.repeat(own_firsts, own_sizes)
    event_of = np.repeat(np.arange(len(jets)), jets.events.counts)
    differing = np.unique(event_of[ours != theirs])
    momenta = np.zeros_like(jets.events.momenta)
    momenta[starts + firsts] = np.column_stack(
        [ak.flatten(their_jets[axis]) for axis in ("px", "py", "pz", "E")]
    )
    errors = np.abs(momenta[own_starts + own_firsts] - jets.momenta).max(axis=1) / jets.momenta[:, 3]
    return len(differing), float(errors[~np.isin(event_of[own_starts], differing)].max(initial=0))


def compare_inclusive(jets: JetBatch, jet_definition: Any) -> tuple[int, float]:
    sequence = fastjet.ClusterSequence(to_awkward(jets.events), jet_definition)
    return compare(jets, sequence.inclusive_jets(), sequence.constituent_index())


def compare_exclusive(jets: JetBatch, jet_definition: Any, n_jets: int) -> tuple[int, float]:
    sequence = fastjet.ClusterSequence(to_awkward(jets.events), jet_definition)
    return compare(
        jets, sequence.exclusive_jets(n_jets=n_jets), sequence.exclusive_jets_constituent_index(n_jets)
    )
