"""The `clustergym` command. Its modules parse and print, and import the heavy parts only when run."""

import gc
import logging
import sys
import warnings
from typing import Annotated

import typer

from clustergym import __version__
from clustergym.cli.batch import batch
from clustergym.cli.commands import commands
from clustergym.cli.options import USER_ERRORS
from clustergym.cli.progress import showing_progress

app = typer.Typer(
    help="Cluster graphs and particle jets, and train agents that learn to.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(commands)
app.command()(batch)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"clustergym {__version__}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    if "--help" not in sys.argv:
        from clustergym.core.compiled.intrinsics import skip_numba_extensions

        skip_numba_extensions()
    logger = logging.getLogger("clustergym")  # the readers say there what they read
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    try:
        with showing_progress():
            app()
    except USER_ERRORS as error:
        sys.exit(f"error: {' '.join(str(error).split()) or type(error).__name__}")
    finally:
        gc.freeze()  # collecting numba's objects on the way out would take a tenth of a second
