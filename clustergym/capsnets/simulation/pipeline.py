"""From a process or a user's file to selected events: generator, detector, selection."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import towers
from clustergym.capsnets.samples.flow import FlowDetector
from clustergym.capsnets.samples.sample import Sample, is_sample_file, join, load_sample, split_by_source
from clustergym.capsnets.samples.selection import parsed_selection, select
from clustergym.capsnets.simulation.delphes import delphes_towers
from clustergym.capsnets.simulation.pileup import NO_PILEUP, Groomer, Pileup
from clustergym.capsnets.simulation.processes import process_named
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike, cache_folder
from clustergym.core.options import one_of, spelt
from clustergym.core.running.chunks import chunk_seeds, digest, kept_chunks
from clustergym.jets.events import Events
from clustergym.jets.readers import stream_events

DETECTORS: dict[str, Callable[[Events, int], Events]] = {
    "simple": towers,
    "flow": FlowDetector().__call__,
    "delphes": delphes_towers,
    "none": lambda events, _: events,
}
#: Part of every cached chunk's name: raise it when the same settings would give other events.
_PHYSICS_VERSION = 1
_FILE_BATCH, _MOST_FAILURES = 2000, 10_000
#: Requests for fewer events than this are met with short chunks, numbered apart to have seeds of their own.
_SMALL, _SHORT_CHUNK, _FIRST_SHORT = 200, 250, 10**6


class _Chunk(NamedTuple):
    process: str
    detector: str
    size: int
    seed: int
    number: int
    outside: bool = False
    selection: str = ""
    pileup: Pileup = NO_PILEUP

    def run(self) -> tuple[Sample, np.ndarray, np.ndarray | None]:
        """Every event, the mask of those selected, and each one's source if events can share one."""
        # Other hard events, so that a tagger of clean ones can be tested under pile-up.
        label = self.process + self.pileup.description()
        hard_seed, detector_seed = chunk_seeds(2, label, self.seed, self.number, self.outside)
        process = process_named(self.process)
        particles = process.events(self.size, hard_seed, self.outside)
        del particles.per_event["weight"]  # the events are unweighted, and this is only their cross section
        selection = self.selection or process.selection
        seen = self.pileup.seen(particles, DETECTORS[self.detector], selection, detector_seed)
        sample, passed = select(seen, selection, self.process, particles=particles)
        return sample, passed, particles.per_event.get("source")

    def selected(self) -> Sample:
        sample, passed, sources = self.run()
        kept = sample.passing(passed)
        return kept if sources is None else kept[split_by_source(sources[passed])]

    def path(self, folder: Path) -> Path:
        recipe = repr((_PHYSICS_VERSION, process_named(self.process), self))
        return folder / f"{self.process}-{digest(recipe)}.sample"


def simulate(
    process: str,
    count: int,
    *,
    seed: int = 0,
    detector: str = "simple",
    selection: str | None = None,
    pileup: int = 0,
    groomer: Groomer | None = None,
    folder: PathLike | None = None,
    n_jobs: int = 1,
    progress: Callable[[int, int], object] | None = None,
) -> Sample:
    """Generate events, and keep those that pass the process's selection after the detector.

    Events are made in seeded chunks that are kept, so a stopped call goes on, and a sample of 200 or more is
    the start of every larger one.

    Args:
        process: "zprime", "qcd" or "tt", or with Sherpa "tth" or "ttbb". Their settings are the capsule
            paper's, and differ from those that `clustergym.jets.generate` has under these names.
        count: the number of selected events.
        seed: fixes the events. Samples that you will pool need different seeds.
        detector: "simple", "flow", "delphes" or "none".
        selection: as `select` takes it, in place of the process's own. The generator cuts stay.
        pileup: minimum-bias collisions to add to each event, before the detector.
        groomer: takes the pile-up out of jets before the selection, such as `clustergym.groom_jets`.
        folder: where chunks are kept; by default in the cache.
        n_jobs: worker processes, or -1 for every core. The events do not depend on it.
        progress: is told how many events there are so far, and of how many.

    Returns:
        A sample of one class, named as the process. `efficiencies()` has the share that was selected.

    Example:
        >>> simulate("zprime", 20).class_sizes()
        {'zprime': 20}
    """
    count, seed = whole_number("the number of events", count, 1), whole_number("seed", seed, 0)
    size, first = (_SHORT_CHUNK, _FIRST_SHORT) if count < _SMALL else (process_named(process).chunk, 0)
    one_of("detector", detector, DETECTORS)
    kept = cache_folder() / "samples" if folder is None else Path(folder)
    added = Pileup.checked(pileup, groomer)
    cuts = parsed_selection(selection or process_named(process).selection)[0]
    chunks = (
        _Chunk(process, detector, size, seed, number, False, cuts, added) for number in itertools.count(first)
    )
    parts, missing = [], count
    for path in kept_chunks(_Chunk.selected, Sample.save, ((own, own.path(kept)) for own in chunks), n_jobs):
        parts.append(load_sample(path)[:missing])
        missing -= len(parts[-1])
        if progress:
            progress(count - missing, count)
        if not missing:
            break
        if missing == count and len(parts) * size >= _MOST_FAILURES:
            raise InputError(f"none of {len(parts) * size:,} {process} events passes the selection {cuts}")
    return replace(join(parts), detector=detector + added.description())


def across_cuts(process: str, count: int, seed: int = 0) -> list[tuple[Sample, float]]:
    """The selected events of `count` trials inside the generator cuts, and outside, with each one's pb."""
    size, seed = whole_number("the number of events", count, 100), whole_number("seed", seed, 0)
    sides = []
    for outside in False, True:
        sample, passed, _ = _Chunk(process, "simple", size, seed, 0, outside).run()
        sides.append((sample[passed], process_named(process).cross_section(seed, outside) / len(passed)))
    return sides


def cut_loss(process: str, count: int, seed: int = 0) -> dict[str, float]:
    """The share of selected events that a process's generator cuts lose, from `count` trials on each side."""
    if not process_named(process).has_cuts:
        return {"lost": 0.0, "error": 0.0}
    selected, rates = zip(*((len(own), pb) for own, pb in across_cuts(process, count, seed)), strict=True)
    if not selected[0]:
        raise InputError(f"none of {count} {process} events passed the selection; try more")
    kept, lost = np.multiply(selected, rates).tolist()
    # With no event found outside, the error is what one event would be worth.
    errors = [rate * math.sqrt(max(found, 1)) for found, rate in zip(selected, rates, strict=True)]
    error = math.hypot(lost * errors[0], kept * errors[1]) / (kept + lost) ** 2
    return {"lost": lost / (kept + lost), "error": error, "inside": selected[0], "outside": selected[1]}


def read_batches(
    path: PathLike,
    selection: str,
    *,
    detector: str = "auto",
    label: str | None = None,
    weighted: bool = True,
    seed: int = 0,
    **reading: Any,
) -> Iterator[tuple[Sample, np.ndarray]]:
    """As `read_sample`, but every event, in batches, each with the mask of those that pass."""
    for batch in stream_events(path, _FILE_BATCH, **reading):
        if not weighted:
            batch.per_event.pop("weight", None)
        has_ids = "pdg_id" in batch.per_particle
        usual = "simple" if has_ids and parsed_selection(selection)[0] != "constituents" else "none"
        used = usual if detector == "auto" else one_of("detector", detector, DETECTORS)
        seen = DETECTORS[used](batch, whole_number("seed", seed, 0) + batch.first_event)
        sample, passed = select(seen, selection, label or Path(path).name.partition(".")[0], particles=batch)
        if label is None and "label" in batch.per_event:
            sample = sample.relabelled(batch.per_event["label"].astype(str).tolist())
        # Without ids all is taken for hadrons, which makes it another detector.
        named = used if has_ids or used == "none" else f"{used} without PDG ids"
        yield replace(sample, detector=named), passed


def read_sample(
    path: PathLike,
    selection: str = "dijet",
    *,
    detector: str = "auto",
    label: str | None = None,
    weighted: bool = True,
    seed: int = 0,
    **reading: Any,
) -> Sample:
    """Make a sample from an event file.

    Args:
        path: any file that `read_events` reads.
        selection: as `select` takes it, such as "dijet", "jet", "constituents" or "none".
        detector: "simple", "flow", "delphes" or "none". With "auto", particles that have PDG ids go through
            the simple calorimeter unless they are "constituents", and all else is taken for towers.
        label: the events' class. By default they are labelled as the file labels them, or by its name.
        weighted: whether to keep the file's event weights.
        seed: of the detector.
        **reading: options of `read_events`, such as `collection` and `limit`.

    Returns:
        The events that pass. The first label is the signal, but of "top" and "qcd" it is "top".

    Example:
        >>> sample = read_sample("delphes.root", "jet", label="top", limit=1000)
    """
    batches = read_batches(
        path, selection, detector=detector, label=label, weighted=weighted, seed=seed, **reading
    )
    sample = join([batch.passing(passed) for batch, passed in batches])
    if not len(sample):
        raise InputError(f"{path}: no event passes the {selection} selection")
    return sample.with_signal("top") if sample.classes == ("qcd", "top") else sample


def refuse_reading_options(paths: Iterable[PathLike], reading: Mapping[str, Any]) -> None:
    """Options for event files would be ignored if there are only samples to read."""
    if (given := [name for name, value in reading.items() if value]) and all(map(is_sample_file, paths)):
        raise InputError(f"{spelt(given[0])} is for event files, not for samples")


def prepare(
    files: Mapping[str, str | None],
    selection: str = "dijet",
    *,
    detector: str = "auto",
    seed: int = 0,
    weighted: bool = True,
    drop_repeats: bool = False,
    **reading: Any,
) -> Sample:
    """One sample from files of events, each with its label or None, and from samples; see `read_sample`."""
    refuse_reading_options(files, reading)

    def read(path: str, label: str | None) -> Sample:
        if not is_sample_file(path):
            return read_sample(
                path, selection, detector=detector, label=label, weighted=weighted, seed=seed, **reading
            )
        stored = load_sample(path) if weighted else replace(load_sample(path), weights=np.empty(0))
        return stored if label is None else stored.relabelled([label] * len(stored))

    sample = join([read(path, label) for path, label in files.items()])
    if drop_repeats:
        return sample[~sample.repeats()]
    sample.check_distinct()
    return sample
