"""`clustergym generate`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from clustergym.cli.options import Address, Json, Seed
from clustergym.core.running.tasks import Task


def generate(
    processes: Annotated[
        list[str],
        typer.Argument(
            help="zprime, qcd, tt, tth, boosted-top, boosted-w, minbias, or the path of a Pythia card. "
            "NAME=COUNT gives one its own number of events."
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="A .parquet file, or a compact .npz.")],
    events: Annotated[int, typer.Option("--events", "-n", help="Events for each process.")] = 1000,
    seed: Seed = 0,
    settings: Annotated[
        list[str] | None, typer.Option("--set", help="A Pythia setting; may be repeated.")
    ] = None,
    pileup: Annotated[int, typer.Option(help="Minimum-bias collisions to add to each event.")] = 0,
    max_eta: Annotated[float | None, typer.Option(help="Leave out particles beyond this |eta|.")] = None,
    n_jobs: Annotated[int, typer.Option(help="Worker processes, or -1 for every core.")] = -1,
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Generate 13 TeV proton collisions with Pythia 8. If it is stopped, the same command goes on from there.

    Example: clustergym generate zprime qcd --events 2000 --seed 1 --output events.parquet
    """
    from clustergym.jets.generation import runs

    counts: dict[str, int] = {}
    for process in processes:
        name, equals, count = process.rpartition("=")
        name, number = (name, int(count)) if equals and count.isdecimal() else (process, events)
        counts[name] = counts.get(name, 0) + number
    total = sum(counts.values())
    with Task("generating", total) as task:
        runs.generate(
            counts,
            output,
            seed=seed,
            settings=settings or (),
            pileup=pileup,
            max_eta=max_eta,
            n_jobs=n_jobs,
            address=address,
            progress=task.advance,
        )
    if as_json:
        print(json.dumps({"output": str(output), "events": total, "processes": counts, "seed": seed}))
    else:
        print(f"{total:,} events: {output}")
