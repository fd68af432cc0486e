"""The events that come with the package."""

import functools
from pathlib import Path

import numpy as np

from clustergym.core.errors import InputError
from clustergym.jets.events import Events
from clustergym.jets.readers.stored import read_npz


@functools.cache
def _shipped() -> Events:
    return read_npz(Path(__file__).with_name("sample.npz"))


def sample_events(*labels: str) -> Events:
    """The events that come with the package.

    Args:
        labels: among "boosted-top", "boosted-w", "zprime", "qcd", "tt", "tth" and "minbias". By default,
            all but "minbias".

    Returns:
        A copy of the events of these processes.

    Example:
        sample_events("boosted-top", "qcd")
    """
    events = _shipped()
    known = list(dict.fromkeys(events.per_event["label"].tolist()))
    for label in set(labels).difference(known):
        raise InputError(f"the shipped sample has {', '.join(known)}; it has no {label!r}")
    return events[np.isin(events.per_event["label"], labels or [name for name in known if name != "minbias"])]
