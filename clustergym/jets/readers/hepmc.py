"""HepMC 2 and 3 text. Only final-state particles are kept; every declared count is checked."""

from collections.abc import Iterable, Iterator

import numpy as np

from clustergym.core.errors import InputError
from clustergym.jets.events import check_size
from clustergym.jets.kinematics import gev_per
from clustergym.jets.readers.text import Line, Record, bad_line, particle_id


class _Event:
    """An event being read. HepMC 3 declares its particles; HepMC 2 its vertices, which declare theirs."""

    def __init__(self, fields: list[str], place: str, listing: str) -> None:
        self.place, self.unit, self.weight = place, 1.0, 1.0
        self.number, self.may_have_weights = np.int64(int(fields[1])), True
        self.momenta: list[float] = []
        self.ids: list[int] = []
        self.is_version_3 = "IO_GenEvent" not in listing and (len(fields) == 4 or fields[4] == "@")
        self.particles_due = int(fields[3]) if self.is_version_3 else 0
        self.vertices_due = 0 if self.is_version_3 else int(fields[8])
        check_size(self.particles_due, place)
        if not self.is_version_3:
            weights_at = 12 + int(fields[11])  # after the random states
            self.weight = float(fields[weights_at + 1]) if int(fields[weights_at]) else 1.0

    def add_particle(self, fields: list[str]) -> None:
        self.particles_due -= 1
        self.may_have_weights = False
        if self.is_version_3:
            pdg_id, momentum, status = fields[3], fields[4:8], fields[9]
        else:
            pdg_id, momentum, status, _flows = fields[2], fields[3:7], fields[8], fields[12]
        if int(status) == 1:
            self.momenta.extend(map(float, momentum))
            self.ids.append(particle_id(pdg_id))

    def add(self, fields: list[str]) -> None:
        if fields[0] == "U":
            self.unit = gev_per(fields[1])
        elif (
            fields[0] == "W" and self.is_version_3 and self.may_have_weights
        ):  # a later W names the next run's
            self.weight, self.may_have_weights = float(fields[1]), False
        elif fields[0] == "V" and not self.is_version_3:
            self.vertices_due -= 1
            self.particles_due += int(fields[7]) + int(fields[8])
            check_size(self.particles_due + len(self.ids), self.place)

    def finish(self) -> Record:
        for due, what in (self.particles_due, "particles"), (self.vertices_due, "vertices"):
            if due:
                fault = f"is cut short: it has {due} fewer" if due > 0 else f"has {-due} more"
                raise InputError(f"{self.place} {fault} {what} than it declares")
        momenta = np.array(self.momenta).reshape(-1, 4) * self.unit
        return Record(momenta, {"pdg_id": self.ids}, {"weight": self.weight, "event": self.number})


def read_hepmc(lines: Iterable[Line]) -> Iterator[Record]:
    """The events of a HepMC listing, with or without its footer."""
    event, count, listing = None, 0, ""
    for number, text in lines:
        if text[0] == "A":
            continue
        fields = text.split()
        kind = fields[0]
        if event and (kind == "E" or kind.startswith("HepMC::")):
            yield event.finish()
            event = None
        try:
            if kind == "E":
                event = _Event(fields, f"event {count} (line {number})", listing)
                count += 1
            elif event and kind == "P":
                event.add_particle(fields)
                if event.particles_due < 0:
                    event.finish()
            elif event:
                event.add(fields)
            elif kind.startswith("HepMC::"):
                listing = kind
            elif kind in ("P", "V"):
                raise InputError(f"line {number} belongs to no event: an E line is missing")
        except InputError:
            raise
        except (ValueError, IndexError, OverflowError) as error:
            raise bad_line(number, text, f"a HepMC {kind} record") from error
    if event:
        yield event.finish()
