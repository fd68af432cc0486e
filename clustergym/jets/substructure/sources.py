"""The jets that the tools take, as `Events` of one jet each."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.running.jobs import run_jobs, worker_count
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.nested import is_lazy, list_depth
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.results import JetBatch, Jets

#: Jets that give NumPy arrays.
Plain = Jets | JetBatch | Events | np.ndarray | list | str


def nested_constituents(jets: Any) -> Any | None:
    """The lists of constituents in an awkward or dask-awkward array, or None if `jets` is neither."""
    if "constituents" in getattr(jets, "fields", ()):
        if (
            list_depth(jets) >= 0
            and jets["constituents"].ndim == jets.ndim + 1
            and not jets["constituents"].fields
        ):
            raise InputError("these jets' constituents are indices; make them with to_awkward(particles)")
        jets = jets["constituents"]
    return jets if is_lazy(jets) or list_depth(jets) > 0 else None


def members_of(jets: Jets | JetBatch, reading: dict[str, Any]) -> tuple[JetBatch, np.ndarray, Events]:
    """The jets as a batch, their constituents' rows in its events, and those constituents."""
    EventOptions.of(**reading).refuse("jets that are already clustered", *reading)
    batch = jets.as_batch() if isinstance(jets, Jets) else jets
    rows, offsets = batch.member_rows()
    return batch, rows, Events(batch.events.momenta.take(rows, axis=0), offsets)


def constituents_of(jets: Any, reading: dict[str, Any]) -> Events:
    return members_of(jets, reading)[2] if isinstance(jets, Jets | JetBatch) else as_events(jets, **reading)


def on_threads(
    measure: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, ...]], jets: Events, n_jobs: int
) -> tuple[np.ndarray, ...]:
    """The arrays that `measure` makes of momenta and offsets, for runs of the jets, joined end to end."""
    workers = worker_count(n_jobs)
    if workers == 1:
        return measure(jets.momenta, jets.offsets)
    cuts = np.linspace(0, len(jets), 4 * workers + 1).astype(np.int64)
    runs = (jets.offsets[first : last + 1] for first, last in pairwise(cuts))
    parts = run_jobs(lambda run: measure(jets.momenta[run[0] : run[-1]], run - run[0]), runs, workers)
    return tuple(map(np.concatenate, zip(*parts, strict=True)))
