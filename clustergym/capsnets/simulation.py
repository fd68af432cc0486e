"""From a process or a user's file to selected events: generator, detector, selection."""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.calorimeter import towers
from clustergym.capsnets.delphes import delphes_towers
from clustergym.capsnets.processes import process_named
from clustergym.capsnets.sample import Sample, is_sample_file, join, load_sample, split_by_source
from clustergym.capsnets.selection import select
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike, cache_folder
from clustergym.core.jobs import run_jobs
from clustergym.jets.events import Events
from clustergym.jets.readers import stream_events

DETECTORS: dict[str, Callable[[Events, int], Events]] = {
    "simple": towers,
    "delphes": delphes_towers,
    "none": lambda events, _: events,
}
#: Part of every cached chunk's name: raise it when the same settings would give other events.
_PHYSICS_VERSION = 1
_FILE_BATCH = 2000
#: Requests for fewer events than this are met with short chunks, numbered apart to have seeds of their own.
_SMALL, _SHORT_CHUNK, _FIRST_SHORT = 200, 250, 10**6


def _detector(name: str) -> Callable[[Events, int], Events]:
    if name not in DETECTORS:
        raise InputError(f"the detector must be one of {', '.join(DETECTORS)}, not {name!r}")
    return DETECTORS[name]


class _Chunk(NamedTuple):
    process: str
    detector: str
    size: int
    seed: int
    number: int
    outside: bool = False

    def run(self) -> tuple[Sample, np.ndarray, np.ndarray | None]:
        """Every event, the mask of those selected, and each one's source if events can share one."""
        entropy = [self.seed, self.number, self.outside, *self.process.encode()]
        hard_seed, detector_seed = np.random.SeedSequence(entropy).generate_state(2).tolist()
        process = process_named(self.process)
        particles = process.events(self.size, hard_seed, self.outside)
        seen = _detector(self.detector)(particles, detector_seed)
        sample, passed = select(seen, process.selection, self.process, particles=particles)
        return sample, passed, particles.per_event.get("source")

    def path(self, folder: Path) -> Path:
        recipe = repr((_PHYSICS_VERSION, process_named(self.process), self))
        return folder / f"{self.process}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.sample"


def _cached(job: tuple[_Chunk, Path]) -> Path:
    chunk, path = job
    if not path.is_file():
        sample, passed, sources = chunk.run()
        selected = sample[passed]
        (selected if sources is None else selected[split_by_source(sources[passed])]).save(path)
    return path


def simulate(
    process: str,
    count: int,
    *,
    seed: int = 0,
    detector: str = "simple",
    folder: PathLike | None = None,
    n_jobs: int = 1,
    progress: Callable[[int, int], object] | None = None,
) -> Sample:
    """`count` selected events of "zprime", "qcd", "tt", "tth" or "ttbb". The last two need Sherpa.

    Events are made in seeded chunks and kept in `folder` (by default in the cache), so a stopped call goes
    on, and a sample of 200 or more is the start of every larger one.
    `progress` is told how many there are so far, and of how many.
    """
    count, seed = whole_number("the number of events", count, 1), whole_number("seed", seed, 0)
    size, first = (_SHORT_CHUNK, _FIRST_SHORT) if count < _SMALL else (process_named(process).chunk, 0)
    _detector(detector)
    kept = cache_folder() / "samples" if folder is None else Path(folder)
    chunks = (_Chunk(process, detector, size, seed, number) for number in itertools.count(first))
    parts, missing = [], count
    for path in run_jobs(_cached, ((chunk, chunk.path(kept)) for chunk in chunks), n_jobs, processes=True):
        parts.append(load_sample(path)[:missing])
        missing -= len(parts[-1])
        if progress:
            progress(count - missing, count)
        if not missing:
            break
    return join(parts)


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
    seed: int = 0,
    limit: int | None = None,
) -> Iterator[tuple[Sample, np.ndarray]]:
    """Every event of a file that `read_events` reads, in batches, each with the mask of those that pass.

    With the "auto" detector, particles that have PDG ids go through the simple calorimeter, and all else
    is taken for towers. Events are labelled `label`, or as the file labels them, or by its name.
    """
    for batch in stream_events(path, _FILE_BATCH, limit=limit):
        automatic = "simple" if "pdg_id" in batch.per_particle else "none"
        detect = _detector(automatic if detector == "auto" else detector)
        seen = detect(batch, whole_number("seed", seed, 0) + batch.first_event)
        sample, passed = select(seen, selection, label or Path(path).name.partition(".")[0], particles=batch)
        if label is None and "label" in batch.per_event:
            sample = sample.relabelled(batch.per_event["label"].astype(str).tolist())
        yield sample, passed


def prepare(
    files: Mapping[str, str | None], selection: str = "dijet", *, detector: str = "auto", seed: int = 0
) -> Sample:
    """One sample from files of events, each with its label or None, and from samples."""
    parts = [
        load_sample(path)
        if is_sample_file(path)
        else read_sample(path, selection, detector=detector, label=label, seed=seed)
        for path, label in files.items()
    ]
    return join(
        [
            part if label is None else part.relabelled([label] * len(part))
            for part, label in zip(parts, files.values(), strict=True)
        ]
    )


def read_sample(
    path: PathLike,
    selection: str = "dijet",
    *,
    detector: str = "auto",
    label: str | None = None,
    seed: int = 0,
    limit: int | None = None,
) -> Sample:
    """The events of a file that pass the selection; see `read_batches`."""
    batches = read_batches(path, selection, detector=detector, label=label, seed=seed, limit=limit)
    sample = join([batch[passed] for batch, passed in batches])
    if not len(sample):
        raise InputError(f"{path}: no event passes the {selection} selection")
    return sample
