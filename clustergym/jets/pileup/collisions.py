"""Pile-up: minimum-bias collisions laid over hard events."""

import numpy as np

from clustergym.core.errors import InputError, whole_number
from clustergym.core.ragged import entry_of_rows, group
from clustergym.jets.events import Events, check_size


def overlay(
    events: Events, minimum_bias: Events, collisions: int, seed: int | None = None, *, mirror: bool = True
) -> Events:
    """Add `collisions` random minimum-bias events to each event, each turned about the beam at random.

    They follow the event's own particles, and `per_particle["collision"]` numbers them from 1. Tracks,
    in `per_particle["vertex"]`, are kept if both sets of events have them.

    Args:
        events: the hard events.
        minimum_bias: the collisions to draw from.
        collisions: how many to add to each event.
        seed: fixes the draws.
        mirror: also flip half of them in z, which is right only if the two beams are alike.

    Returns:
        The events with their pile-up.

    Example:
        >>> busy = overlay(sample_events("qcd"), sample_events("minbias"), 50, seed=0)
    """
    if whole_number("collisions", collisions, 0) and not len(minimum_bias):
        raise InputError("there are no minimum-bias events to overlay")
    check_size(
        collisions * len(minimum_bias.momenta) // max(len(minimum_bias), 1), "an event with this pile-up"
    )
    rng = np.random.default_rng(None if seed is None else whole_number("seed", seed, 0))
    extra = minimum_bias[rng.integers(max(len(minimum_bias), 1), size=len(events) * collisions)]
    source = entry_of_rows(extra.offsets)
    turns = np.exp(2j * np.pi * rng.random(len(extra)))
    turned = (extra.momenta[:, 0] + 1j * extra.momenta[:, 1]) * turns[source]
    extra.momenta[:, 0], extra.momenta[:, 1] = turned.real, turned.imag
    if mirror:
        extra.momenta[:, 2] *= rng.choice([-1.0, 1.0], len(extra))[source]
    added_to, number = np.divmod(source, max(collisions, 1))
    own = {"collision": np.zeros(len(events.momenta), np.int32)} | events.per_particle
    added = extra.per_particle | {
        "collision": (number + 1 + own["collision"].max(initial=0)).astype(np.int32)
    }
    if "vertex" in added:  # every track of an added collision is from another vertex
        added["vertex"] = -np.abs(added["vertex"])
    order, offsets = group(np.concatenate([entry_of_rows(events.offsets), added_to]), len(events))
    return Events(
        np.concatenate([events.momenta, extra.momenta])[order],
        offsets,
        {name: np.concatenate([own[name], added[name]])[order] for name in own if name in added},
        events.per_event,
        events.partons,
    )
