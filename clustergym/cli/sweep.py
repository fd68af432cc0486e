"""`clustergym sweep`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.evaluate import print_report
from clustergym.cli.reading import GRAPHS, reads

_FORMATS = {
    "resolution": ".3g",
    "communities": ",d",
    "largest": ".1%",
    "inside": ".1%",
    "modularity": ".4f",
    "stability": ".2f",
    "chosen": "",
}
_NOTES = (
    "largest is the share of nodes in the largest community, and inside that of the weight inside "
    "communities. modularity is at resolution 1. stability is the agreement with the scales on either side."
)


@reads(GRAPHS)
def sweep(
    file: Annotated[Path, typer.Argument(help="A graph, in any format that `cluster` reads.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write the table as .csv, .tsv or .parquet.")
    ] = None,
    agent: Annotated[str, typer.Option(help="auto, or the file of an agent of LouvainScale-v0.")] = "auto",
    seed: options.Seed = 0,
    plot: Annotated[Path | None, typer.Option(help="Draw the scales to this file.")] = None,
    as_json: options.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """List a graph's scales from fine to coarse, with their stability and the agent's choice.

    Example: clustergym sweep edges.csv --plot scales.png
    """
    from clustergym.agents.families.scale import apply
    from clustergym.agents.families.task import Report
    from clustergym.core.figures import check_figure_path, saved_figure
    from clustergym.graphs.community_tables import check_ending, write_table

    options.refuse_overwriting([file, Path(agent)], output, plot)
    if output:
        check_ending(output)
    check_figure_path(plot)
    swept = apply.sweep(file, agent, seed, **reading)
    columns = swept.columns()
    rows = [
        {name: value if value == value else None for name, value in zip(columns, row, strict=True)}
        for row in zip(*(column.tolist() for column in columns.values()), strict=True)
    ]
    if output:
        write_table(output, columns)
    if as_json:
        print(json.dumps(rows))
    else:
        marked = [row | {"chosen": "<- agent" if row["chosen"] else ""} for row in rows]
        print_report(Report({str(file): marked}, _FORMATS, _NOTES, swept.plot))
    if plot:
        with saved_figure(plot) as figure:
            swept.plot(figure.subplots())
