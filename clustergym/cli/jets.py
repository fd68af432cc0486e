"""`clustergym jets`."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli.options import Collection, Encoding, Json, Limit, Seed, refuse_overwriting
from clustergym.core.errors import InputError

_SMALL_JETS = 0.4, 5.0
_SHOWN = {"event": "7d", "jet": "5d", "pt": "12.3f", "rapidity": "11.4f", "phi": "9.4f", "mass": "11.3f"}


def _print_table(tables: Iterable[dict[str, Any]]) -> None:
    from clustergym.jets.tables import jet_rows

    for index, columns in enumerate(tables):
        if index == 0:
            print("  event  jet          pt   rapidity      phi       mass  constituents")
        shown = {name: columns[name] for name in _SHOWN}
        last = columns.get("constituents", columns["n_constituents"])
        for row, constituents in zip(jet_rows(shown), last, strict=True):
            print("".join(map(format, row, _SHOWN.values())), "", constituents)


def _finder(agent: str | None, rule: dict[str, Any], seed: int) -> tuple[Callable[..., Any], float, float]:
    """What turns events into jets, and its default radius and least pT. `rule` has the options given."""
    if agent is None:
        from clustergym.jets import cluster_jets

        return partial(cluster_jets, **rule), *_SMALL_JETS
    from clustergym.agents.agent import Agent
    from clustergym.agents.grooming import groom_jets
    from clustergym.agents.jet_finding import find_jets
    from clustergym.jets.large_jets import MIN_PT, RADIUS

    for name in rule:
        raise InputError(f"--{name.replace('_', '-')} is for the classic algorithms, not for --agent")
    loaded = Agent.load(agent)
    if loaded.interface.env_id == "JetMass-v0":
        return partial(groom_jets, agent=loaded), RADIUS, MIN_PT
    return partial(find_jets, agent=loaded, seed=seed), *_SMALL_JETS


def jets(
    file: Annotated[Path, typer.Argument(help="HepMC, LHE, ROOT, FastJet text, CSV, HDF5, Parquet or .npz.")],
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm",
            "-a",
            help="antikt (default), kt, cambridge, genkt, hierarchical-kt, cone, split-merge or split-drop.",
        ),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="Let an agent decide instead: its file, or a jet env's id for the shipped one."),
    ] = None,
    radius: Annotated[
        float | None, typer.Option("--radius", "-R", help="The jet radius: 0.4, or 0.8 for JetMass-v0.")
    ] = None,
    min_pt: Annotated[
        float | None,
        typer.Option(help="Leave out softer jets: 5 GeV, or 300 before grooming for JetMass-v0."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv or .parquet table.")
    ] = None,
    constituents: Annotated[bool, typer.Option("--constituents", help="List each jet's particles.")] = False,
    draw: Annotated[Path | None, typer.Option(help="Draw one event to a .png, .pdf or .svg file.")] = None,
    event: Annotated[int, typer.Option(min=0, help="The event to draw, from 0.")] = 0,
    power: Annotated[float | None, typer.Option(help="The p of genkt.")] = None,
    n_jets: Annotated[int | None, typer.Option(help="Exclusive jets: stop at this many.")] = None,
    d_cut: Annotated[float | None, typer.Option(help="Exclusive jets: stop at this distance.")] = None,
    seed_pt: Annotated[float | None, typer.Option(help="Cones: the softest seed, in GeV.")] = None,
    overlap: Annotated[float | None, typer.Option(help="Cones: the overlap threshold; default 0.75.")] = None,
    collection: Collection = None,
    visible: Annotated[bool, typer.Option("--visible", help="Leave out neutrinos.")] = False,
    limit: Limit = None,
    unit: Annotated[str | None, typer.Option(help="MeV, GeV or TeV, for a table that names none.")] = None,
    encoding: Encoding = "utf-8-sig",
    n_jobs: Annotated[int, typer.Option(help="Threads, or -1 for every core.")] = 1,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Cluster a file of collider events into jets, and print or write them as a table.

    Example: clustergym jets events.hepmc --algorithm antikt --radius 0.4 --min-pt 20 --output jets.csv
    """
    from clustergym.jets import JetBatch, stream_events, write_jets
    from clustergym.jets.drawing import save_drawing
    from clustergym.jets.tables import jet_columns, jet_rows

    refuse_overwriting([file, *([Path(agent)] if agent else [])], output, draw)
    rule = {"algorithm": algorithm, "power": power, "n_jets": n_jets, "d_cut": d_cut}
    rule |= {"seed_pt": seed_pt, "overlap": overlap}
    given = {name: value for name, value in rule.items() if value is not None}
    find, usual_radius, usual_pt = _finder(agent, given, seed)
    radius, min_pt = usual_radius if radius is None else radius, usual_pt if min_pt is None else min_pt
    algorithm = f"agent {agent}" if agent else algorithm or "antikt"
    summary: dict[str, Any] = {"algorithm": algorithm, "radius": radius, "min_pt": min_pt}
    summary |= {"events": 0, "particles": 0, "jets": 0}

    def clustered() -> Iterator[JetBatch]:
        for batch in stream_events(file, collection=collection, limit=limit, unit=unit, encoding=encoding):
            found = find(batch.visible() if visible else batch, radius=radius, min_pt=min_pt, n_jobs=n_jobs)
            if draw and 0 <= (index := event - summary["events"]) < len(batch):
                title = f"{file.name}, event {event}: {algorithm}, R = {radius:g}"
                save_drawing(found.events[index], found[index], draw, title)
            summary["events"] += len(batch)
            summary["particles"] += len(found.labels)
            summary["jets"] += len(found.momenta)
            yield found

    tables = (jet_columns(found, constituents) for found in clustered())
    if output:
        write_jets(clustered(), output, constituents=constituents)
        summary["output"] = str(output)
    elif as_json:
        summary["table"] = [dict(zip(table, row, strict=True)) for table in tables for row in jet_rows(table)]
    else:
        _print_table(tables)
    if draw and event >= summary["events"]:
        raise InputError(f"there is no event {event} to draw: {summary['events']} were read, counted from 0")
    if as_json:
        print(json.dumps(summary))
    else:
        counted = f"{summary['jets']:,} jets of at least {min_pt:g} GeV in {summary['events']:,} events"
        typer.echo(
            f"{counted} ({algorithm}, R = {radius:g})" + (f": {output}" if output else ""), err=not output
        )
