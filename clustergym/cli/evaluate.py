"""`clustergym evaluate`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.reading import EVENTS, GRAPHS, reads

if TYPE_CHECKING:
    from clustergym.agents.families.task import Report

_MOST_IN_A_CELL = 7


def _cell(value: Any, style: str) -> str:
    if isinstance(value, list):
        shown = " ".join(_cell(each, style).removesuffix("%") for each in value[:_MOST_IN_A_CELL])
        return shown + " ..." * (len(value) > _MOST_IN_A_CELL)
    return "-" if value is None else format(value, style)


def print_report(report: "Report") -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    for title, rows in report.tables.items():
        table = Table(title=Text(title), title_justify="left", box=None, pad_edge=False)
        for name, style in report.formats.items():
            table.add_column(name.replace("_", " "), justify="right" if style else "left")
        for row in rows:
            table.add_row(*(Text(_cell(row.get(name), style)) for name, style in report.formats.items()))
        Console(width=200).print(table)
        print()
    Console().print(Text(report.notes))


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
    from clustergym.core.figures import saved_figure

    options.refuse_overwriting([Path(agent), *(files or [])], plot)
    loaded = Agent.load(agent)
    evaluation = task_for(loaded.interface.env_id).evaluate
    report = evaluation(loaded, files or [], reading, options.named_values(env), range(seed, seed + seeds))
    if as_json:
        print(json.dumps(report.tables))
    else:
        print_report(report)
    if plot:
        with saved_figure(plot) as figure:
            report.draw(figure)
