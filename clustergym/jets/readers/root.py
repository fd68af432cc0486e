"""ROOT trees from Delphes and PFNano, or any tree that keeps a collection's momenta in ragged branches."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.jets.events import Events, offsets_of
from clustergym.jets.kinematics import from_columns, pick_columns
from clustergym.jets.storage import damage_reported

_NICKNAMES = {
    "towers": ["Tower"],
    "tracks": ["Track"],
    "particles": ["Particle"],
    "eflow": ["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"],
}
_DEFAULTS = ("Tower", "PFCands", "PFCand")
_TRUTH = {"Status": "status", "IsPU": "collision"}
_WEIGHTS = ("Event.Weight", "genWeight")


def _collections(tree: Any) -> dict[str, dict[str, str]]:
    """For each collection that has momenta, the branch of each quantity."""
    fields: dict[str, dict[str, str]] = {}
    for branch in tree.keys(full_paths=False):
        prefix, _, field = branch.rpartition("." if "." in branch else "_")
        fields.setdefault(prefix, {})[field] = branch
    found = {}
    for prefix, branches in fields.items():
        picked = pick_columns(branches)
        if picked:
            truth = {quantity: field for field, quantity in _TRUTH.items() if field in branches}
            found[prefix] = {quantity: branches[field] for quantity, field in (picked | truth).items()}
    return found


def _choose(file: Any, collection: str | None) -> tuple[Any, list[dict[str, str]]]:
    names = file.keys(filter_classname=["TTree", "ROOT::RNTuple"], cycle=False)
    offered: list[str] = []
    for name in sorted(names, key=lambda name: name not in ("Delphes", "Events")):
        found = _collections(file[name])
        by_case = {prefix.lower(): prefix for prefix in found}
        if collection is None:
            wanted = [prefix for prefix in _DEFAULTS if prefix in found][:1] or list(found)[: len(found) == 1]
        elif collection.lower() in by_case:
            wanted = [by_case[collection.lower()]]
        else:
            wanted = _NICKNAMES.get(collection.lower(), [])
        if wanted and all(prefix in found for prefix in wanted):
            return file[name], [found[prefix] for prefix in wanted]
        offered += found
    if not offered:
        raise InputError("no tree in it has branches of px, py, pz, E or pt, eta, phi, mass")
    problem = "it has no towers or PF candidates" if collection is None else f"it has no {collection}"
    raise InputError(f"{problem}; set the collection option to one of {', '.join(offered)}")


def _particles(awkward: Any, arrays: Any, branches: dict[str, str]) -> dict[str, np.ndarray]:
    """One collection as flat arrays, with the event of each particle."""
    ragged = {name: arrays[branch] for name, branch in branches.items()}
    ragged = {name: values[:, None] if values.ndim == 1 else values for name, values in ragged.items()}
    columns = {name: awkward.to_numpy(awkward.flatten(values)) for name, values in ragged.items()}
    sizes = awkward.to_numpy(awkward.num(next(iter(ragged.values()))))
    flat: dict[str, Any] = {
        name: columns.pop(name).astype(np.int32) for name in ("pdg_id", "collision") if name in columns
    }
    final = columns.pop("status") == 1 if "status" in columns else slice(None)
    flat |= {"momenta": from_columns(columns), "event": np.repeat(np.arange(len(sizes)), sizes)}
    return {name: values[final] for name, values in flat.items()}


def read_root(path: Path, size: int, collection: str | None) -> Iterator[Events]:
    """Batches of one collection. Of generator particles, only the final state is kept."""
    uproot, awkward = require("uproot", "events"), require("awkward", "events")
    with damage_reported("ROOT"), path.open("rb") as stream, uproot.open(stream, array_cache=None) as file:
        if file.file.fEND > path.stat().st_size:
            raise InputError(f"it is cut short: it has {path.stat().st_size:,} of {file.file.fEND:,} bytes")
        tree, collections = _choose(file, collection)
        weights = [name for name in _WEIGHTS if name in tree.keys(full_paths=False)][:1]
        wanted = [branch for branches in collections for branch in branches.values()] + weights
        first = 0
        for arrays in tree.iterate(filter_name=wanted, step_size=size):
            parts = [_particles(awkward, arrays, branches) for branches in collections]
            shared = [name for name in parts[0] if all(name in part for part in parts)]
            flat = {name: np.concatenate([part[name] for part in parts]) for name in shared}
            order = np.argsort(flat["event"], kind="stable")
            flat = {name: values[order] for name, values in flat.items()}
            offsets = offsets_of(np.bincount(flat.pop("event"), minlength=len(arrays)))
            weight = [awkward.to_numpy(awkward.ravel(arrays[name])).astype(np.float64) for name in weights]
            per_event = {"weight": weight[0]} if weight and len(weight[0]) == len(arrays) else {}
            yield Events(flat.pop("momenta"), offsets, flat, per_event, first_event=first)
            first += len(arrays)
