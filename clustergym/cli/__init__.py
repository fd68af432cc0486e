"""The `clustergym` command. Its modules parse and print, and import the heavy parts only when run."""

import gc
import importlib
import logging
import sys
import warnings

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


@app.callback()
def _start() -> None:
    # numba would import every installed extension of it, which can take a second; no kernel here uses one.
    if "--help" not in sys.argv:
        importlib.import_module("numba.core.entrypoints")._already_initialized = True  # type: ignore[attr-defined]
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
