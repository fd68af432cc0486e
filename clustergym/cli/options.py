"""Options that several commands share."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.core.errors import InputError, MissingExtraError

#: These are printed as one line; any other is a fault of ours, and keeps its traceback.
USER_ERRORS = (ValueError, OSError, MissingExtraError, MemoryError)

Decorrelate = Annotated[
    bool, typer.Option("--decorrelate", help="Score so that a cut keeps the background's mass spectrum.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Seed = Annotated[int, typer.Option(min=0, help="Fixes every random choice.")]
Address = Annotated[
    str | None, typer.Option(help="Run on the Ray cluster at this address, such as host:6379.")
]
EnvOptions = Annotated[
    list[str] | None, typer.Option("--env", metavar="NAME=VALUE", help="An env option, such as n_slots=8.")
]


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


def refuse_overwriting(inputs: Sequence[Path | None], *outputs: Path | None) -> None:
    """Refuse, before any work, an output that is also an input or another output."""
    written = [output for output in outputs if output and (output.is_file() or not output.exists())]
    for at, output in enumerate(written):
        if output.exists() and any(path and path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"{output} is an input; write to another file")
        if any(output.resolve() == other.resolve() for other in written[:at]):
            raise InputError(f"{output} is named for two outputs; give each its own file")
