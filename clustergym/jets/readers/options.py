"""How to read events: the options that every function and command that reads them shares."""

from dataclasses import dataclass

from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import ReadingOptions, spelt
from clustergym.jets.kinematics import gev_per


@dataclass(frozen=True)
class EventOptions(ReadingOptions):
    """The keywords of `read_events`, `as_events`, `cluster_jets` and the like.

    Args:
        collection: in a ROOT file, "towers", "tracks", "particles", "eflow" or a branch.
        limit: read only this many events.
        unit: "MeV", "GeV" or "TeV", for a table or tree that does not name its own. The default is GeV.
        encoding: of a text file.
        delimiter: what separates the columns of a text table.
        event_column: the column that separates the events of a table of one particle a row, or several, as
            a list or with commas. "none" says that all rows are one event, and "blank" that empty rows
            separate them.
        energy_column: a table's column of energies, under an unfamiliar title; or "none".
        skip_bad_events: leave out events with an unphysical particle, and count them in `Events.skipped`.
        puppi: scale each particle by the source's own PUPPI weight, as CMS does before it finds large jets.

    Example:
        EventOptions.of(event_column="run,jet_id", unit="MeV")
    """

    collection: str | None = None
    limit: int | None = None
    unit: str | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    event_column: str | list | None = None
    energy_column: str | None = None
    skip_bad_events: bool = False
    puppi: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        named = self.event_column
        if isinstance(named, list | tuple) and not (named and all(isinstance(name, str) for name in named)):
            raise InputError(f"{spelt('event_column')} must be one name or several, not {named!r}")
        if self.limit is not None:
            whole_number("limit", self.limit, 1)
        if self.unit is not None:
            gev_per(self.unit)
