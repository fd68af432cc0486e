"""Towers from Delphes, with the ATLAS card that is installed beside it."""

import re
import tempfile
from pathlib import Path
from typing import Any

from clustergym.capsnets.simulation.programs import find_program, run_program
from clustergym.core.errors import InputError, require, whole_number
from clustergym.jets.events import Events
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.readers import read_events

_PROGRAM = "DelphesHepMC3", "delphes"
_TOWER_BRANCH = re.compile(r"^\s*add Branch (\w+)/\w+ Tower Tower", re.MULTILINE)
_MODULES = re.compile(r"set ExecutionPath \{([^}]*)\}")
_MAX_SEED = 2**31 - 1


def towers_only_card(card: str, seed: int) -> str:
    """The same detector, stopped after the module that makes towers and writing only those."""
    branch, modules = _TOWER_BRANCH.search(card), _MODULES.search(card)
    path = re.sub(r"#.*", "", modules[1]).split() if modules else []
    if branch is None or branch[1] not in path:
        raise InputError("this Delphes card writes no Tower branch")
    kept = " ".join(path[: path.index(branch[1]) + 1])
    card = _MODULES.sub(f"set ExecutionPath {{ {kept} TowerWriter }}", card)
    # To Delphes, a seed of 0 means the clock.
    return (
        f"{card}\nset RandomSeed {1 + seed % _MAX_SEED}\nmodule TreeWriter TowerWriter {{\n{branch[0]}\n}}\n"
    )


def write_hepmc(events: Events, path: Path) -> None:
    """HepMC 3 text in which every particle leaves one vertex between the beams."""
    ids, masses = events.per_particle["pdg_id"], invariant_mass(events.momenta)
    with path.open("w") as file:
        file.write("HepMC::Version 3.02.00\nHepMC::Asciiv3-START_EVENT_LISTING\n")
        for index in range(len(events)):
            rows = events.rows(index)
            file.write(f"E {index} 1 {rows.stop - rows.start + 2}\nU GEV MM\nW 1\n")
            file.write("P 1 0 2212 0 0 6500 6500 0 4\nP 2 0 2212 0 0 -6500 6500 0 4\nV -1 0 [1,2]\n")
            columns = zip(ids[rows].tolist(), events[index].tolist(), masses[rows].tolist(), strict=True)
            for number, (pdg_id, (px, py, pz, energy), mass) in enumerate(columns, 3):
                file.write(f"P {number} -1 {pdg_id} {px:.9g} {py:.9g} {pz:.9g} {energy:.9g} {mass:.6g} 1\n")
        file.write("HepMC::Asciiv3-END_EVENT_LISTING\n")


def run_delphes(events: Events, card: str, collection: str) -> Events:
    """The same events with the particles of one collection, as `read_events` names it, that a card writes."""
    require("uproot", "events")
    if "pdg_id" not in events.per_particle:
        raise InputError("Delphes needs particles with PDG ids, and these have none")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "card.tcl").write_text(card)
        write_hepmc(events, folder / "particles.hepmc")
        run_program(find_program(*_PROGRAM), ["card.tcl", "seen.root", "particles.hepmc"], folder)
        found = read_events(folder / "seen.root", collection=collection)
    if len(found) != len(events):
        raise OSError(f"Delphes returned {len(found)} of {len(events)} events")
    return Events(found.momenta, found.offsets, {}, events.per_event, events.partons)


def installed_card(experiment: str = "ATLAS") -> str:
    return (find_program(*_PROGRAM).parents[1] / f"cards/delphes_card_{experiment}.tcl").read_text()


def delphes_towers(particles: Any, seed: int = 0) -> Events:
    """Towers from Delphes' ATLAS card, found through `CLUSTERGYM_DELPHES` or on the PATH.

    Args:
        particles: events with PDG ids, in any form that `as_events` takes.
        seed: fixes the smearing.

    Returns:
        The same events, with towers in place of particles. Labels, weights and partons are kept.

    Example:
        >>> seen = delphes_towers(sample_events("qcd"))  # doctest: +SKIP
    """
    card = towers_only_card(installed_card(), whole_number("seed", seed, 0))
    return run_delphes(as_events(particles), card, "towers")
