"""The top and QCD jets that the shipped tagger learns from: Pythia's, seen by many different detectors."""

import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import azimuth_difference, collider_coordinates
from clustergym.capsnets.samples.flow import random_detector
from clustergym.capsnets.samples.sample import Sample, join, load_sample, split_by_source
from clustergym.capsnets.samples.selection import select
from clustergym.core.ragged import entry_of_rows
from clustergym.core.running.chunks import chunk_seeds, digest, kept_chunks
from clustergym.jets.algorithms.cluster import cluster_jets
from clustergym.jets.events import Events, concatenate
from clustergym.jets.generation.pythia import PROCESSES, pythia_events
from clustergym.jets.kinematics import transverse_momentum
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.results import JetBatch
from clustergym.jets.shipped import sample_events

RADIUS, MIN_PT, MAX_ETA = 0.8, 350.0, 2.4
#: Each class's process, and its share of a chunk's collisions. Fewer top jets are kept.
_CLASSES = {"top": ("boosted-top", 10 / 17), "qcd": ("qcd", 7 / 17)}
#: The least, the likeliest and the highest start of a chunk's window in the hard pT.
_WINDOW_STARTS = (330, 560, 1400)
_DETECTORS_A_CHUNK, _LOOKS = 4, 2
_PT_BIN = 0.05
#: Part of every cached chunk's name: raise it when the same settings would give other jets.
_PHYSICS_VERSION = 1


def _holds_top(jets: JetBatch) -> np.ndarray:
    """Whether all three quarks of a top lie within each jet's radius."""
    partons, event = jets.events.partons, entry_of_rows(jets.offsets)
    assert partons is not None
    ids, parent = (partons.per_particle[name].reshape(len(partons), -1) for name in ("pdg_id", "parent"))
    grandparent = np.take_along_axis(parent, parent, axis=1)
    top = np.where(np.abs(ids) < 6, np.where(grandparent < 0, parent, grandparent), -1)[event]
    _, eta, phi = (own.reshape(ids.shape)[event] for own in collider_coordinates(partons.momenta))
    inside = np.hypot(eta - jets.eta[:, None], azimuth_difference(phi, jets.phi[:, None])) < RADIUS
    return np.logical_or.reduce([(inside & (top == own)).sum(axis=1) == 3 for own in range(2)])


def leading_jets(seen: Events, label: str) -> Events:
    """The constituents of those of each event's two leading jets that pass, with the event's `per_event`."""
    found = cluster_jets(seen, "antikt", RADIUS, min_pt=MIN_PT)
    event = entry_of_rows(found.offsets)
    kept = (np.arange(len(event)) - found.offsets[event] < 2) & (np.abs(found.eta) < MAX_ETA)
    kept &= _holds_top(found) if label == "top" else True
    rows, offsets = found.member_rows()
    per_jet = {name: values[event] for name, values in seen.per_event.items()} | {"pt": found.pt}
    return Events(seen.momenta[rows], offsets, {}, per_jet)[kept]


def _seen(events: Events, seed: int) -> Events:
    """By a random detector or by none, and perhaps over a few soft collisions, as an underlying event."""
    rng = np.random.default_rng(seed)
    if rng.random() < 0.5:
        events = overlay(events, sample_events("minbias"), int(rng.integers(1, 7)), seed)
    if rng.random() < 0.1:
        return events.keep(transverse_momentum(events.momenta) > rng.choice([0, 0.5]))
    return random_detector(rng)(events, seed)


def _matched(classes: list[Events]) -> list[Events]:
    """As many jets of each class in each bin of pT, so that pT alone tells nothing."""
    bins = [(np.log(jets.per_event["pt"] / MIN_PT) / _PT_BIN).astype(int).clip(0, 99) for jets in classes]
    room = np.min([np.bincount(own, minlength=100) for own in bins], axis=0)
    kept = [np.concatenate([np.flatnonzero(own == at)[: room[at]] for at in range(100)]) for own in bins]
    return [jets[own] for jets, own in zip(classes, kept, strict=True)]


class _Chunk(NamedTuple):
    collisions: int
    seed: int
    number: int

    def generated(self) -> tuple[list[Events], np.random.Generator]:
        """Each class's collisions, in one window of pT and with one strength of the shower."""
        own_seed, *seeds = chunk_seeds(3, "top jets", self.seed, self.number)
        rng = np.random.default_rng(own_seed)
        least = math.exp(rng.triangular(*np.log(_WINDOW_STARTS)))
        varied = (
            "Beams:eCM = 13600.",
            f"PhaseSpace:pTHatMin = {least:.0f}",
            f"PhaseSpace:pTHatMax = {1.25 * least:.0f}",
            f"TimeShower:alphaSvalue = {rng.uniform(0.128, 0.145):.4f}",
        )
        return [
            pythia_events([*PROCESSES[process], *varied], round(share * self.collisions), seed, label)
            for (label, (process, share)), seed in zip(_CLASSES.items(), seeds, strict=True)
        ], rng

    def jets(self) -> Sample:
        """Both classes meet the same detectors. The jets of one collision stay in one part of the split."""
        (classes, rng), looks = self.generated(), []
        for events in classes:
            events.per_event["source"] = np.arange(len(events))
        for turn in range(_LOOKS * _DETECTORS_A_CHUNK):
            seed, share = int(rng.integers(2**63)), slice(turn % _DETECTORS_A_CHUNK, None, _DETECTORS_A_CHUNK)
            seen = (_seen(events[share], seed) for events in classes)
            looks.append(_matched(list(map(leading_jets, seen, _CLASSES))))
        samples = []
        for label, parts in zip(_CLASSES, zip(*looks, strict=True), strict=True):
            jets = concatenate(parts)
            sample = select(jets, "constituents", label)[0]
            distinct = ~sample.repeats()  # a collision may meet no detector twice
            samples.append(sample[distinct][split_by_source(jets.per_event["source"][distinct])])
        return join(samples)


def top_jets(
    collisions: int,
    folder: Path,
    seed: int = 0,
    n_jobs: int = 1,
    progress: Callable[[int, int], object] = lambda *_: None,
    chunk: int = 3400,
) -> Sample:
    """The jets of about this many collisions, from seeded chunks that are kept in `folder`."""
    chunks = [_Chunk(min(chunk, collisions), seed, number) for number in range(math.ceil(collisions / chunk))]
    paths = ((own, folder / f"top-jets-{digest(repr((_PHYSICS_VERSION, own)))}.sample") for own in chunks)
    parts = []
    for path in kept_chunks(_Chunk.jets, Sample.save, paths, n_jobs):
        parts.append(load_sample(path))
        progress(len(parts), len(chunks))
    return replace(join(parts), detector="")
