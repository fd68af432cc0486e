"""The shipped events, parted by process, so that a test event is of a kind that training has not seen."""

from clustergym.core.errors import InputError
from clustergym.jets.events import Events
from clustergym.jets.shipped import sample_events

PROCESSES = {"train": ("qcd", "tt"), "validation": ("tth",), "test": ("zprime", "boosted-top", "boosted-w")}


def event_suite(part: str) -> Events:
    """Events for a jet env's `events=`.

    Args:
        part: "train", "validation" or "test".

    Returns:
        The shipped events of that part's processes.

    Example:
        >>> set(event_suite("validation").per_event["label"].tolist())
        {'tth'}
    """
    if part not in tuple(PROCESSES):
        raise InputError(f"a suite of events is one of {', '.join(PROCESSES)}; not {part!r}")
    return sample_events(*PROCESSES[part])
