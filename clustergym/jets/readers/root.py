"""ROOT trees and RNTuples: a collection's momenta in ragged branches, or a flat table of particles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.core.options import spelt
from clustergym.core.ragged import group
from clustergym.core.running.tasks import counted
from clustergym.jets.events import Events, screened
from clustergym.jets.kinematics import along_beam, from_columns, pick_columns, transverse_momentum
from clustergym.jets.readers.flat_tables import (
    BLOCK_ROWS,
    event_columns,
    event_facts,
    events_of_blocks,
    is_fact,
    particle_columns,
)
from clustergym.jets.readers.options import EventOptions
from clustergym.jets.readers.stored import damage_reported
from clustergym.jets.readers.track_columns import take_tracks, track_columns

_NICKNAMES = {
    "towers": ["Tower"],
    "tracks": ["Track"],
    "particles": ["Particle"],
    "eflow": ["EFlowTrack", "EFlowPhoton", "EFlowNeutralHadron"],
}
_DEFAULTS = ("Tower", "PFCands", "part")  # of Delphes, PFNano and JetClass
#: NanoAOD keeps only the constituents of fat jets in it, which are no event.
_ONLY_IF_ASKED = "PFCand"
_TRUTH = {"status": "status", "generatorstatus": "status", "ispu": "collision"}
#: Their status is an origin or a decay mode.
_NO_GENERATOR_STATUS = ("Photon", "GenVisTau")
_WEIGHTS = ("Event.Weight", "genWeight")  # before any other
_EVENT_HEADER = re.compile(r"^Event(Header|InfoAux(Dyn)?)\.")
_SCALAR = re.compile(r"(std::)?(u?int\d+_t|float|double|bool|string)|char\*")
_LHC_BEAM = 7000.0


def _branches(tree: Any) -> list[str]:
    """Without the counters that some writers add. An RNTuple's subfields are named from their parents."""
    names = tree.keys(full_paths=not hasattr(tree, "branches"))
    counters = {f"n{name}" for name in names}
    return [name for name in names if name not in counters]


def _collections(tree: Any) -> dict[str, dict[str, str]]:
    """For each collection that has momenta, the branch of each quantity."""
    fields: dict[str, dict[str, str]] = {}
    for branch in _branches(tree):
        name = re.sub(r"\.momentum\.([xyz])$", r".p\1", branch)  # EDM4hep
        prefix, _, field = name.rpartition("." if "." in name else "_")
        fields.setdefault(prefix, {})[field] = branch
    found = {}
    for prefix, branches in fields.items():
        if picked := pick_columns(branches):
            picked |= {_TRUTH[field.lower()]: field for field in branches if field.lower() in _TRUTH}
            picked |= track_columns(branches)
            if "Tower" in prefix or "ET" in branches:  # a tower mixes collisions, and its IsPU is never set
                picked.pop("collision", None)
            if prefix in _NO_GENERATOR_STATUS:
                picked.pop("status", None)
            found[prefix] = {quantity: branches[field] for quantity, field in picked.items()}
    return found


def _is_flat(tree: Any) -> bool:
    """Whether this is a table: one number a branch in each entry, and one set of momenta."""
    names = _branches(tree)
    return bool(particle_columns(names)) and all(_SCALAR.fullmatch(tree[name].typename) for name in names)


def _choose(file: Any, collection: str | None) -> tuple[Any, list[dict[str, str]]]:
    names = file.keys(filter_classname=["TTree", "ROOT::RNTuple"], cycle=False)
    offered: list[str] = []
    for name in sorted(names, key=lambda name: name not in ("Delphes", "Events")):
        found = _collections(file[name])
        by_case = {prefix.lower(): prefix for prefix in found}
        if collection is None:
            lone = list(found) if len(found) == 1 and _ONLY_IF_ASKED not in found else []
            wanted = [prefix for prefix in _DEFAULTS if prefix in found][:1] or lone
        elif collection.lower() in by_case:
            wanted = [by_case[collection.lower()]]
        else:
            wanted = _NICKNAMES.get(collection.lower(), [])
        if wanted and all(prefix in found for prefix in wanted):
            return file[name], [found[prefix] for prefix in wanted]
        slots = len(particle_columns(_branches(file[name])))
        if collection is None and len(found) in (0, slots) and slots > 1 and _is_flat(file[name]):
            return file[name], []  # wide, with one event a row
        offered += found
    if not offered:
        raise InputError("no tree in it has branches of px, py, pz, E or pt, eta, phi, mass")
    problem = "it has no towers or PF candidates" if collection is None else f"it has no {collection}"
    if collection is None and _ONLY_IF_ASKED in offered:
        problem += f" of whole events ({_ONLY_IF_ASKED} holds only the constituents of fat jets)"
    raise InputError(f"{problem}; set {spelt('collection')} to one of {', '.join(offered)}")


def _field(arrays: Any, branch: str) -> Any:
    return arrays[branch] if branch in arrays.fields else arrays[tuple(branch.split("."))]


def _particles(
    awkward: Any, arrays: Any, branches: dict[str, str], unit: str | None
) -> dict[str, np.ndarray]:
    """One collection as flat arrays, with the event of each particle."""
    ragged = {name: _field(arrays, branch) for name, branch in branches.items()}
    ragged = {name: values[:, None] if values.ndim == 1 else values for name, values in ragged.items()}
    columns = {name: awkward.to_numpy(awkward.flatten(values)) for name, values in ragged.items()}
    sizes = awkward.to_numpy(awkward.num(next(iter(ragged.values()))))
    flat: dict[str, Any] = {
        name: columns.pop(name).astype(np.int32) for name in ("pdg_id", "collision") if name in columns
    }
    flat |= take_tracks(columns)
    final = (columns.pop("status", 1) == 1) & ~along_beam(columns)
    flat |= {"momenta": from_columns(columns, unit), "event": np.repeat(np.arange(len(sizes)), sizes)}
    return {name: values[final] for name, values in flat.items()}


def _blocks(tree: Any, names: list[str], size: int) -> Iterator[Any]:
    return counted(tree.iterate(filter_name=names, step_size=size), "reading events", tree.num_entries, len)


def _ragged_events(
    tree: Any, collections: list[dict[str, str]], size: int, options: EventOptions
) -> Iterator[Events]:
    awkward = require("awkward", "events")
    titles = {name: _EVENT_HEADER.sub("", name) for name in _branches(tree)}
    parents = {name.partition(".")[0] for name in titles if "." in name}  # Delphes's hold only counts
    useful = sorted((name for name in titles if is_fact(titles[name])), key=lambda name: name not in _WEIGHTS)
    about = {name: titles[name] for name in useful if not {name, name.removeprefix("n")} & parents}
    wanted = [branch for branches in collections for branch in branches.values()] + list(about)
    first = 0
    for arrays in _blocks(tree, wanted, size):
        parts = [_particles(awkward, arrays, branches, options.unit) for branches in collections]
        if any("vertex" in part for part in parts):  # a collection of neutrals has no column for it
            parts = [{"vertex": np.zeros(len(part["event"]), np.int8)} | part for part in parts]
        shared = [name for name in parts[0] if all(name in part for part in parts)]
        flat = {name: np.concatenate([part[name] for part in parts]) for name in shared}
        order, offsets = group(flat.pop("event"), len(arrays))
        flat = {name: values[order] for name, values in flat.items()}
        given = {title: _field(arrays, name) for name, title in about.items()}
        single = {
            title: awkward.to_numpy(awkward.ravel(values))
            for title, values in given.items()
            if not values.fields and (values.ndim == 1 or awkward.all(awkward.num(values) == 1))
        }
        facts = event_facts(single, np.arange(len(arrays)))
        yield screened(
            flat.pop("momenta"), offsets, flat, facts, first_event=first, skip=options.skip_bad_events
        )
        first += len(arrays)


def _flat_blocks(tree: Any, options: EventOptions) -> Iterator[dict[str, np.ndarray]]:
    awkward, names, first = require("awkward", "events"), _branches(tree), 0
    is_wide = len(particle_columns(names)) != 1
    if options.event_column is None and not is_wide and not event_columns(names, options):
        raise InputError(
            f"it has one particle an entry, and none of {', '.join(names)[:300]} is known to separate "
            f"events; set {spelt('event_column')} to that branch, to entry if each is an event, "
            "or to none if all are one"
        )
    for arrays in _blocks(tree, names, BLOCK_ROWS):
        entries = {"entry": first + np.arange(len(arrays))} if options.event_column == "entry" else {}
        yield entries | {name: awkward.to_numpy(arrays[name]) for name in names}
        first += len(arrays)


def _with_unit(tree: Any, collections: list[dict[str, str]], options: EventOptions) -> EventOptions:
    if tree.name == "Delphes":
        options.refuse("Delphes files, which are in GeV", "unit")
    is_atlas = any(re.search(r"Aux(Dyn)?\.", name) for branches in collections for name in branches.values())
    return replace(options, unit="MeV") if is_atlas and options.unit is None else options


def _refuse_unlikely_unit(events: Events) -> None:
    if 2 * np.count_nonzero(transverse_momentum(events.momenta) > _LHC_BEAM) > len(events.momenta):
        raise InputError(
            f"most particles have a pT above {_LHC_BEAM:,g}, so the unit may not be GeV; "
            f"set {spelt('unit')} to MeV or GeV"
        )


def read_root(path: Path, size: int, options: EventOptions) -> Iterator[Events]:
    """Batches of one collection. Of generator particles, only the final state is kept."""
    uproot = require("uproot", "events")
    with damage_reported("ROOT"), path.open("rb") as stream, uproot.open(stream, array_cache=None) as file:
        if file.file.fEND > path.stat().st_size:
            raise InputError(f"it is cut short: it has {path.stat().st_size:,} of {file.file.fEND:,} bytes")
        tree, collections = _choose(file, options.collection)
        options = _with_unit(tree, collections, options)
        if not collections or (_is_flat(tree) and len(_collections(tree)) == 1):
            batches = events_of_blocks(_flat_blocks(tree, options), options)
        else:
            options.refuse("a tree of one event an entry", "event_column", "energy_column")
            batches = _ragged_events(tree, collections, size, options)
        for events in batches:
            if options.unit is None and tree.name != "Delphes" and not events.first_event:
                _refuse_unlikely_unit(events)
            yield events
