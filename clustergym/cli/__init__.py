"""The `clustergym` command. Its modules parse and print, and import the heavy parts only when run."""

import gc
import sys
import warnings

import typer

from clustergym.core.errors import MissingExtraError

app = typer.Typer(
    help="Cluster graphs and particle jets, and train agents that learn to.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in ():
    app.command(no_args_is_help=False)(command)


@app.callback()
def _start() -> None:
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, MissingExtraError, MemoryError) as error:
        sys.exit(f"error: {' '.join(str(error).split()) or type(error).__name__}")
    finally:
        gc.freeze()  # collecting numba's objects on the way out would take a tenth of a second
