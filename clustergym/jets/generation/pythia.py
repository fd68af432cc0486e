"""Pythia 8: the settings of each process, and its event record turned into `Events`."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.core.ragged import offsets_of
from clustergym.jets.events import NEUTRINOS, Events, concatenate

_HARD = ("PartonLevel:MPI = off",)
_HADRONIC_W = ("24:onMode = off", "24:onIfAny = 1 2 3 4 5")
_TOP_PAIR = (*_HARD, "Top:gg2ttbar = on", "Top:qqbar2ttbar = on", *_HADRONIC_W)
_BOOSTED = "PhaseSpace:pTHatMin = 500."

PROCESSES = {
    "zprime": (
        *_HARD,
        *_HADRONIC_W,
        "NewGaugeBoson:ffbar2gmZZprime = on",
        "Zprime:gmZmode = 3",
        "32:m0 = 1000.",
        "32:mWidth = 1.",
        "32:doForceWidth = on",
        "32:onMode = off",
        "32:onIfAny = 6",
    ),
    "qcd": (*_HARD, "HardQCD:all = on", "PhaseSpace:pTHatMin = 300."),
    "tt": _TOP_PAIR,
    "tth": (
        *_HARD,
        "HiggsSM:gg2Httbar = on",
        "HiggsSM:qqbar2Httbar = on",
        "25:onMode = off",
        "25:onIfMatch = 5 -5",
        "24:onMode = off",
        "24:onPosIfAny = 11 13",
        "24:onNegIfAny = 1 2 3 4",
    ),
    "boosted-top": (*_TOP_PAIR, _BOOSTED),
    "boosted-w": (*_HARD, "WeakDoubleBoson:ffbar2WW = on", *_HADRONIC_W, _BOOSTED),
    "minbias": ("SoftQCD:inelastic = on",),
}
_COMMON = ("Beams:eCM = 13000.", "Print:quiet = on")
_MAX_SEED = 900_000_000
#: Pythia's status codes for the resonances and the outgoing particles of the hardest process.
_HARD_STATUS = (22, 23)
BATCH = 100


def _configured(settings: Sequence[str], seed: int = 0) -> Any:
    """A generator that has read the settings, and after them the seed."""
    pythia, seed = require("pythia8mc", "generate").Pythia("", False), 1 + seed % _MAX_SEED
    for setting in (*_COMMON, *settings, "Random:setSeed = on", f"Random:seed = {seed}"):
        if not pythia.readString(setting, False):
            raise InputError(f"Pythia does not accept the setting {setting!r}")
    if pythia.settings.unfinishedInput():
        raise InputError("a list in the settings opens with { and is never closed")
    if pythia.settings.mode("Random:seed") != seed or not pythia.settings.flag("Random:setSeed"):
        raise InputError(
            "Pythia skips all that follows Main:subrun, the seed too, so every chunk would repeat; "
            "write each subrun as a card of its own"
        )
    return pythia


class Beams(NamedTuple):
    """The settings that give another generator the same beams, and whether a mirror in z swaps equals."""

    settings: tuple[str, ...]
    symmetric: bool


def checked_beams(settings: Sequence[str]) -> Beams:
    """The beams as Pythia has them after reading. Refuses settings that cannot be run in seeded chunks."""
    read = _configured(settings).settings
    frame = read.mode("Beams:frameType")
    if frame > 3 or read.word("Beams:LHEF") != read.wordDefault("Beams:LHEF"):
        raise InputError("the settings take events from an LHE file, which every chunk would start again")
    tables = read.getFlagMap("Beams:"), read.getModeMap("Beams:"), read.getParmMap("Beams:")
    values = {entry.name: entry.valNow for table in tables for entry in table.values()}
    boost = {2: values["Beams:eA"] - values["Beams:eB"], 3: values["Beams:pzA"] + values["Beams:pzB"]}
    symmetric = values["Beams:idA"] == values["Beams:idB"] and not boost.get(frame)
    return Beams(tuple(f"{name} = {value}" for name, value in values.items()), symmetric)


def start_pythia(settings: Sequence[str], seed: int, hooks: Any = None) -> Any:
    """An initialised generator, with any `UserHooks`. The seed overrides any in the settings."""
    pythia = _configured(settings, seed)
    require("awkward", "generate")
    if hooks is not None:
        pythia.setUserHooksPtr(hooks)
    if not pythia.init():
        raise InputError("Pythia could not start with these settings; do they switch a process on?")
    return pythia


def _hard_process(ids: np.ndarray, status: np.ndarray, mother: np.ndarray) -> tuple[list[int], list[int]]:
    """The rows of an event's partons, and their parents among them. A resonance is taken as it decays."""
    rows = np.flatnonzero(np.isin(np.abs(status), _HARD_STATUS)).tolist()
    place = {row: index for index, row in enumerate(rows)}
    parents = []
    for row in place:
        last = first = int(mother[row])
        while first not in place and 0 < mother[first] < first and ids[mother[first]] == ids[last]:
            first = int(mother[first])  # back through the copies that radiation and recoil made
        parents.append(place.get(first, -1))
        if first in place:
            rows[place[first]] = last
    return rows, parents


def batch_events(batch: Any, label: str) -> Events:
    """The visible final states and the hard partons of what Pythia's `nextBatch` returned."""
    awkward = require("awkward", "generate")
    record, offsets = awkward.flatten(batch["prt"]), offsets_of(awkward.to_numpy(awkward.num(batch["prt"])))
    ids, status, mother = (awkward.to_numpy(record[name]) for name in ("id", "status", "mother1"))
    momenta = np.column_stack([awkward.to_numpy(record["p"][axis]) for axis in ("px", "py", "pz", "e")])
    rows, parents, counts = [], [], []
    for start, end in pairwise(offsets):
        own_rows, own_parents = _hard_process(ids[start:end], status[start:end], mother[start:end])
        rows += [start + row for row in own_rows]
        parents += own_parents
        counts.append(len(own_rows))
    partons = Events(
        momenta[rows], offsets_of(counts), {"pdg_id": ids[rows], "parent": np.array(parents, np.int32)}
    )
    visible = (status > 0) & ~np.isin(np.abs(ids), NEUTRINOS)
    per_particle = {"pdg_id": ids[visible], "collision": np.zeros(visible.sum(), np.int32)}
    per_event = {
        "label": np.full(len(batch), label),
        "weight": awkward.to_numpy(batch["info"]["weights"][:, 0]),
    }
    return Events(momenta[visible], offsets_of(visible)[offsets], per_particle, per_event, partons)


def pythia_events(settings: Sequence[str], count: int, seed: int, label: str) -> Events:
    """The visible final state of `count` events, with their hard partons."""
    pythia, parts = start_pythia(settings, seed), []
    while count:
        batch = pythia.nextBatch(min(count, BATCH))  # it leaves out events that fail
        if not len(batch):
            batch = pythia.nextBatch(BATCH)[:count]
        if not len(batch):
            raise InputError(f"Pythia failed on {BATCH} events in a row with these settings")
        parts.append(batch_events(batch, label))
        count -= len(batch)
    return concatenate(parts)
