"""How to read events: the options that every function and command that reads them shares."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from clustergym.core.errors import InputError, whole_number
from clustergym.jets.kinematics import gev_per


@dataclass(frozen=True)
class EventOptions:
    """The keywords of `read_events`, `as_events`, `cluster_jets` and the like.

    Args:
        collection: in a ROOT file, "towers", "tracks", "particles", "eflow" or a branch.
        limit: read only this many events.
        unit: "MeV", "GeV" or "TeV", for a table or tree that does not name its own. The default is GeV.
        encoding: of a text file.
        delimiter: what separates the columns of a text table.
        event_column: the column that separates the events of a table of one particle a row, or several, as
            a list or with commas. "none" says that all rows are one event.
        skip_bad_events: leave out events with an unphysical particle, and count them in `Events.skipped`.

    Example:
        EventOptions.of(event_column="run,jet_id", unit="MeV")
    """

    collection: str | None = None
    limit: int | None = None
    unit: str | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    event_column: str | Sequence[str] | None = None
    skip_bad_events: bool = False

    def __post_init__(self) -> None:
        for name in "collection", "unit", "encoding", "delimiter":
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{spelt(name)} must be text, not {value!r}")
        named = self.event_column if isinstance(self.event_column, list | tuple) else [self.event_column]
        if self.event_column is not None and not (named and all(isinstance(name, str) for name in named)):
            raise InputError(
                f"{spelt('event_column')} must be one name or several, not {self.event_column!r}"
            )
        if self.limit is not None:
            whole_number("limit", self.limit, 1)
        if self.unit is not None:
            gev_per(self.unit)

    @classmethod
    def of(cls, **given: Any) -> "EventOptions":
        """From keywords that a user typed, so that a misspelt one is bad input."""
        known = [field.name for field in fields(cls)]
        for name in given:
            if name not in known:
                raise InputError(f"there is no option {name!r}; the reading options are {', '.join(known)}")
        return cls(**given)

    def refuse(self, source: str, *names: str) -> None:
        """Refuse those of these options that were given, since they mean nothing for this source."""
        for name in names:
            if getattr(self, name) != getattr(EventOptions, name):
                raise InputError(f"{spelt(name)} is not for {source}")


def spelt(option: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{option}= (--{option.replace('_', '-')})"
