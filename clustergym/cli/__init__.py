"""The `clustergym` command. Its modules parse and print, and import the heavy parts only when run."""

import gc
import logging
import sys
import warnings
from typing import Annotated

import typer

from clustergym.cli.batch import batch
from clustergym.cli.cluster import cluster
from clustergym.cli.evaluate import evaluate
from clustergym.cli.generate import generate
from clustergym.cli.jets import jets
from clustergym.cli.tagger import tagger
from clustergym.cli.train import train
from clustergym.core.errors import MissingExtraError

#: These are printed as one line; any other is a fault of ours, and keeps its traceback.
USER_ERRORS = (ValueError, OSError, MissingExtraError, MemoryError)

app = typer.Typer(
    help="Cluster graphs and particle jets, and train agents that learn to.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (cluster, train, evaluate, jets, generate, batch):
    app.command(no_args_is_help=False)(command)
app.add_typer(tagger, name="tagger")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"clustergym {version('clustergym')}")
        raise typer.Exit


@app.callback()
def _start(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    if "--help" not in sys.argv:
        from clustergym.core.intrinsics import skip_numba_extensions

        skip_numba_extensions()
    logger = logging.getLogger("clustergym")  # the readers say there what they read
    logger.setLevel(logging.INFO)
    logger.handlers = [logging.StreamHandler()]
    warnings.showwarning = lambda message, *_, **__: print(f"warning: {message}", file=sys.stderr)


def main() -> None:
    try:
        app()
    except USER_ERRORS as error:
        sys.exit(f"error: {' '.join(str(error).split()) or type(error).__name__}")
    finally:
        gc.freeze()  # collecting numba's objects on the way out would take a tenth of a second
