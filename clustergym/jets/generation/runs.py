"""Events from Pythia 8, made in seeded chunks and written to a file."""

import math
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clustergym.core.errors import InputError, real_number, require, whole_number
from clustergym.core.files import PathLike, checked_ending
from clustergym.core.running.chunks import chunk_seeds, digest, kept_chunks
from clustergym.core.running.jobs import worker_count
from clustergym.jets.events import Events
from clustergym.jets.generation.pythia import PROCESSES, checked_beams, pythia_events
from clustergym.jets.kinematics import transverse_momentum
from clustergym.jets.pileup.collisions import overlay
from clustergym.jets.pileup.tracks import with_tracks
from clustergym.jets.readers import stream_events
from clustergym.jets.writers.events import SUFFIXES, write_events

CHUNK = 1000
MAX_PILEUP = 1000
#: The collisions that a chunk's pile-up is drawn from.
_PILEUP_POOL = 1000


class _Chunk(NamedTuple):
    label: str
    settings: tuple[str, ...]
    first: int
    size: int
    seed: int
    pileup: int
    max_eta: float


def _make(chunk: _Chunk) -> Events:
    hard_seed, pool_seed, overlay_seed, track_seed = chunk_seeds(4, chunk.label, chunk.seed, chunk.first)
    events = pythia_events(chunk.settings, chunk.size, hard_seed, chunk.label)
    if chunk.pileup:
        beams, size = checked_beams(chunk.settings), min(chunk.size * chunk.pileup, _PILEUP_POOL)
        pool = pythia_events([*PROCESSES["minbias"], *beams.settings], size, pool_seed, "minbias")
        events = overlay(events, pool, chunk.pileup, overlay_seed, mirror=beams.symmetric)
    if chunk.max_eta < math.inf:
        events = events.keep(
            np.abs(events.momenta[:, 2]) <= math.sinh(chunk.max_eta) * transverse_momentum(events.momenta)
        )
    return with_tracks(events, track_seed)


def _process(name: str) -> tuple[str, tuple[str, ...]]:
    """The label and settings of a process of ours, or of a user's card."""
    if name.lower() in PROCESSES:
        return name.lower(), PROCESSES[name.lower()]
    if not Path(name).is_file():
        raise InputError(f"{name!r} is neither a Pythia card nor one of the processes {', '.join(PROCESSES)}")
    card = Path(name).read_text("utf-8-sig", errors="replace")  # only comments can be other than ASCII
    lines = map(str.strip, re.sub(r"(?ms)^\s*/\*.*?\*/", "", card).splitlines())
    return Path(name).stem, tuple(filter(None, lines))


def generate(
    processes: Mapping[str, int],
    path: PathLike,
    *,
    seed: int = 0,
    settings: Sequence[str] = (),
    pileup: int = 0,
    max_eta: float | None = None,
    n_jobs: int = 1,
    address: str | None = None,
    progress: Callable[[int], object] | None = None,
) -> None:
    """Generate events with Pythia 8 and write them, with their truth, to a .parquet or .npz file.

    Their `vertex` is that of `with_tracks`, at its defaults.

    Finished chunks wait in a folder beside `path`, so the same call goes on from where one was stopped.

    Args:
        processes: the number of events for each name in `PROCESSES`, or path of a Pythia card.
        path: the file to write.
        seed: fixes the events.
        settings: Pythia settings that apply after each process's own.
        pileup: minimum-bias collisions to add to each event.
        max_eta: leave out particles beyond this pseudorapidity.
        n_jobs: worker processes, or -1 for every core.
        address: a Ray cluster's. Its workers send their events back, so they need no shared folder.
        progress: called with the number of events in each chunk as it is finished.

    Example:
        >>> generate({"zprime": 100, "qcd": 100}, "events.parquet", seed=1)
    """
    checked_ending(path, "events", SUFFIXES)
    require("pyarrow", "generate")
    common = (
        whole_number("seed", seed, 0),
        whole_number("pileup", pileup, 0, MAX_PILEUP),
        math.inf if max_eta is None else real_number("max_eta", max_eta, 0, 100),
    )
    size = CHUNK // (1 + pileup // 10)  # pile-up makes events large
    chunks: list[_Chunk] = []
    for name, count in processes.items():
        label, own = _process(str(name))
        own += tuple(line for setting in settings for line in setting.splitlines())
        if any((label, own) == chunk[:2] for chunk in chunks):
            raise InputError(f"{label} is named twice, and would give the same events twice")
        try:
            checked_beams(own)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
        for first in range(0, whole_number(f"the number of {label} events", count, 1), size):
            chunks.append(_Chunk(label, own, first, min(size, count - first), *common))
    if not chunks:
        raise InputError(f"name a Pythia card, or some of the processes {', '.join(PROCESSES)}")
    folder = Path(f"{Path(path)}.clustergym-chunks")
    parts = {chunk: folder / f"{digest(repr(chunk), 20)}.parquet" for chunk in chunks}
    workers = min(worker_count(n_jobs, address), len(chunks))
    made = kept_chunks(_make, write_events, parts.items(), workers, address)
    for _, chunk in zip(made, chunks, strict=True):
        if progress:
            progress(chunk.size)
    write_events((batch for part in parts.values() for batch in stream_events(part, CHUNK)), path)
    shutil.rmtree(folder)
