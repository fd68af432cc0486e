"""Every command but `batch`, which runs these."""

import typer

from clustergym.cli.cluster import cluster
from clustergym.cli.evaluate import evaluate
from clustergym.cli.generate import generate
from clustergym.cli.jets import jets
from clustergym.cli.sweep import sweep
from clustergym.cli.tagger import tagger
from clustergym.cli.train import train

commands = typer.Typer(add_completion=False, rich_markup_mode=None)
for command in (cluster, sweep, train, evaluate, jets, generate):
    commands.command()(command)
commands.add_typer(tagger, name="tagger")
