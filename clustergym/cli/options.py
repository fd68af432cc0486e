"""Options that several commands share."""

import ast
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.core.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Address = Annotated[
    str | None, typer.Option(help="Run on the Ray cluster at this address, such as host:6379.")
]
Undirected = Annotated[bool, typer.Option("--undirected", help="Add a directed graph's two directions.")]
Weight = Annotated[str, typer.Option(help="The column or attribute that holds a graph's weights.")]
Unweighted = Annotated[bool, typer.Option("--unweighted", help="Ignore a graph's weights.")]
Format = Annotated[
    str | None, typer.Option("--format", help="A graph file's format, if its name does not tell.")
]
Encoding = Annotated[str, typer.Option(help="The encoding of a text file.")]
Collection = Annotated[str | None, typer.Option(help="ROOT: towers, tracks, particles, eflow or a branch.")]
Limit = Annotated[int | None, typer.Option(help="Read only this many events of a file.")]
Header = Annotated[bool | None, typer.Option(help="Whether an edge list's first row names its columns.")]
Delimiter = Annotated[str | None, typer.Option(help="What separates an edge list's columns.")]
EnvOptions = Annotated[
    list[str] | None, typer.Option("--env", metavar="NAME=VALUE", help="An env option, such as n_slots=8.")
]


def reading_options(**given: Any) -> dict[str, Any]:
    """Keywords for a reader, without those left at their defaults."""
    given["weight"] = None if given.pop("unweighted") else given["weight"]
    defaults = {"undirected": False, "weight": "weight", "encoding": "utf-8-sig"}
    return {name: value for name, value in given.items() if value != defaults.get(name)}


def named_values(pairs: list[str] | None) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is a Python literal, true or false, or else text."""
    values = {}
    for pair in pairs or []:
        name, equals, text = pair.partition("=")
        if not equals:
            raise InputError(f"expected NAME=VALUE, got {pair!r}")
        try:
            values[name] = ast.literal_eval(
                text.title() if text.lower() in ("true", "false", "none") else text
            )
        except (ValueError, SyntaxError):
            values[name] = text
    return values


def refuse_overwriting(inputs: list[Path], *outputs: Path | None) -> None:
    for output in outputs:
        if output and output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is an input; write to another file")
