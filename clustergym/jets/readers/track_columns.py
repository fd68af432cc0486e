"""The columns in which a source says what its tracker knew."""

from collections.abc import Iterable

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.options import spelt
from clustergym.jets.events import OTHER, PRIMARY, UNTRACKED, Events
from clustergym.jets.kinematics import plain_name

_QUANTITIES = ("vertex", "charge", "puppiweight", "isrecopu")


def track_columns(names: Iterable[str]) -> dict[str, str]:
    """The name of each such column, by quantity. A charge alone says nothing."""
    found = {plain_name(name): name for name in names if plain_name(name) in _QUANTITIES}
    return {} if found.keys() == {"charge"} else found


def take_tracks(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Take those quantities out of `columns`, and make of them any `vertex` and `puppi_weight`."""
    given = {name: np.ma.filled(columns.pop(name), 0) for name in _QUANTITIES if name in columns}
    given, found = {name: values for name, values in given.items() if values.dtype.kind in "biuf"}, {}
    if "puppiweight" in given:
        found["puppi_weight"] = given["puppiweight"].astype(np.float64)
    # A column of this name with other values numbers the vertices of a decay chain, or the like.
    if "vertex" in given and np.isin(np.nan_to_num(given["vertex"]), (PRIMARY, UNTRACKED, OTHER)).all():
        found["vertex"] = np.nan_to_num(given["vertex"]).astype(np.int8)
    elif "charge" in given and given.keys() & {"puppiweight", "isrecopu"}:
        # CMS records its choice of a track's vertex as a PUPPI weight of 1 or 0.
        is_other = given["isrecopu"] != 0 if "isrecopu" in given else given["puppiweight"] < 0.5
        found["vertex"] = ((given["charge"] != 0) * np.where(is_other, OTHER, PRIMARY)).astype(np.int8)
    return found


def puppi_applied(events: Events) -> Events:
    """Scaled by their own weights, which are then used up. A particle of weight 0 becomes padding."""
    if "puppi_weight" not in events.per_particle:
        raise InputError(f"{spelt('puppi')} needs the particles' own puppiWeight, and these have none")
    weights = events.per_particle["puppi_weight"]
    for row in np.flatnonzero(~((weights >= 0) & (weights <= 1)))[:1]:
        raise InputError(
            f"{events.name_of_row(row)} has the PUPPI weight {weights[row]}, not one from 0 to 1"
        )
    weighted = events.changed(events.momenta * weights[:, None])
    del weighted.per_particle["puppi_weight"]
    return weighted
