"""The reading options, as flags that every command which reads graphs or events gets."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

Command = Callable[..., None]
Flags = dict[str, tuple[Any, Any]]


def _text(help: str) -> tuple[Any, None]:
    return Annotated[str | None, Option(help=help)], None


def _switch(flag: str, help: str) -> tuple[Any, bool]:
    return Annotated[bool, Option(flag, help=help)], False


_TEXT: Flags = {
    "encoding": (Annotated[str, Option(help="The encoding of a text file.")], "utf-8-sig"),
    "delimiter": _text("What separates a table's columns."),
}
GRAPHS: Flags = _TEXT | {
    "source": _text("The column of each edge's first end: its title, or its position from 0."),
    "target": _text("The column of each edge's other end."),
    "weight": (Annotated[str, Option(help="The column or attribute that holds the weights.")], "weight"),
    "unweighted": _switch("--unweighted", "Ignore a graph's weights."),
    "undirected": _switch("--undirected", "Add a directed graph's two directions."),
    "directed": _switch("--directed", "Each edge of a plain list leads from its first end to its second."),
    "objective": _text(
        "What scores communities: modularity, cpm, bipartite, or signed for negative weights."
    ),
    "bipartite": (Annotated[bool | None, Option(help="Whether the two ends are different kinds.")], None),
    "header": (Annotated[bool | None, Option(help="Whether an edge list's first row is titles.")], None),
    "format": _text("A graph file's format, if its contents and name do not tell."),
}
EVENTS: Flags = _TEXT | {
    "collection": _text("ROOT: towers, tracks, particles, eflow or a branch."),
    "limit": (Annotated[int | None, Option(help="Read only this many events of a file.")], None),
    "unit": _text("MeV, GeV or TeV, for a table or tree that names none."),
    "event_column": _text("The columns that separate a table's events, with commas; or blank, or none."),
    "energy_column": _text("A table's column of energies, under an unfamiliar title; or none."),
    "skip_bad_events": _switch("--skip-bad-events", "Skip and count unphysical or too small events."),
    "puppi": _switch("--puppi", "Scale particles by the file's own PUPPI weights."),
}


def reads(flags: Flags) -> Callable[[Command], Command]:
    """Give a command these flags. Its `reading` argument gets those that were set, as a reader's keywords."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            reading = {name: value for name in flags if (value := given.pop(name)) != flags[name][1]}
            if reading.pop("unweighted", False):
                reading["weight"] = None
            command(**given, reading=reading)

        own = [each for each in inspect.signature(command).parameters.values() if each.name != "reading"]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)
            for name, (kind, default) in flags.items()
        ]
        with_flags.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in own + added}
        return with_flags

    return decorate
