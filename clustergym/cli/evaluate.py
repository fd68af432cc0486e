"""`clustergym evaluate`."""

import json
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.reading import EVENTS, GRAPHS, reads
from clustergym.cli.tables import print_table
from clustergym.core.running.tasks import Task

if TYPE_CHECKING:
    from clustergym.agents.families.task import Report


def print_report(report: "Report") -> None:
    for title, rows in report.tables.items():
        print(title)
        print_table([{name: [row.get(name) for row in rows] for name in report.formats}], report.formats)
        print()
    print(textwrap.fill(report.notes, 100))


@reads(GRAPHS | EVENTS)
def evaluate(
    agent: Annotated[
        str, typer.Argument(help="An agent's file, or an env id for the agent that ships for it.")
    ],
    files: Annotated[
        list[Path] | None,
        typer.Argument(help="Graphs or events; by default some that training has not seen."),
    ] = None,
    seed: options.Seed = 0,
    seeds: Annotated[int, typer.Option(min=1, help="How many seeds to average, from --seed on.")] = 3,
    env: options.EnvOptions = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the comparison to this file.")] = None,
    as_json: options.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Compare an agent with the classic rule and with trivial policies.

    Example: clustergym evaluate agent.safetensors edges.csv --plot comparison.png
    """
    from clustergym.agents.agent import Agent
    from clustergym.agents.families.registry import task_for
    from clustergym.core.figures import check_figure_path, saved_figure

    options.refuse_overwriting([Path(agent), *(files or [])], plot)
    check_figure_path(plot)
    loaded = Agent.load(agent)
    evaluation = task_for(loaded.interface.env_id).evaluate
    with Task("evaluating"):
        report = evaluation(
            loaded, files or [], reading, options.named_values(env), range(seed, seed + seeds)
        )
    if as_json:
        print(json.dumps(report.tables))
    else:
        print_report(report)
    if plot:
        with saved_figure(plot) as figure:
            report.draw(figure)
