"""`clustergym jets`."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli.options import Decorrelate, Json, Seed, refuse_overwriting
from clustergym.cli.reading import EVENTS, reads
from clustergym.cli.tables import print_table
from clustergym.core.errors import InputError

Finder = Callable[..., Any]
_RADIUS, _TAGGED_RADIUS, _MIN_PT = 0.4, 0.8, 5.0
_RHO_USE = "--rho is for an agent that grooms, such as --agent JetMass-v0, or for --subtract"
#: The format of each column that is printed, where the table has it.
_SHOWN = {"event": ">", "jet": "d", "pt": ".3f", "rapidity": ".4f", "phi": ".4f", "mass": ".3f"}
_SHOWN |= {
    "run": ">",
    "weight": ".5g",
    "file": "d",
    "area": ".4f",
    "rho": ".3f",
    "score": ".4f",
    "in_range": "d",
}


def _printed(columns: dict[str, Any]) -> dict[str, Any]:
    shown = {name: columns[name].tolist() for name in _SHOWN if name in columns}
    return shown | {"constituents": list(map(str, columns.get("constituents", columns["n_constituents"])))}


def _classic(
    rule: dict[str, Any], areas: dict[str, Any], rho: float | None
) -> tuple[Finder, float | None, float]:
    """`_finder` for an algorithm. `areas` has `areas` or `subtract`, and the options for ghosts."""
    from clustergym.jets import JetDefinition, active_areas, cluster_jets, subtract_pileup
    from clustergym.jets.definition import SPHERICAL

    definition = JetDefinition(**rule)
    subtracts, measures = areas.pop("subtract", False), areas.pop("areas", False)
    if rho is not None and not subtracts:
        raise InputError(_RHO_USE)
    if "ghost_area" in areas and not (subtracts or measures):
        raise InputError("--ghost-area is for --areas or --subtract")

    def find(events: Any, *, min_pt: float, n_jobs: int, skip_bad_events: bool) -> Any:
        found = cluster_jets(
            events, definition, min_pt=min_pt, n_jobs=n_jobs, skip_bad_events=skip_bad_events
        )
        if subtracts:
            return subtract_pileup(found, rho, min_pt=min_pt, n_jobs=n_jobs, **areas)
        if measures:
            found.per_jet["area"] = active_areas(found, n_jobs=n_jobs, **areas).area
        return found

    return find, definition.radius, 0.0 if definition.algorithm in SPHERICAL else _MIN_PT


def _finder(agent: str, radius: float | None, seed: int, rho: float | None) -> tuple[Finder, float, float]:
    """What turns events into jets, its radius, and its default least pT."""
    from clustergym.agents.agent import Agent
    from clustergym.agents.families.jet_mass.apply import groom_jets
    from clustergym.agents.families.kt.apply import find_jets
    from clustergym.jets.pileup.large_jets import MIN_PT, RADIUS

    loaded = Agent.load(agent)
    if loaded.interface.env_id in ("JetMass-v0", "JetMassTracks-v0"):
        radius = RADIUS if radius is None else radius
        return partial(groom_jets, agent=loaded, radius=radius, rho=rho), radius, MIN_PT
    if rho is not None:
        raise InputError(_RHO_USE)
    radius = _RADIUS if radius is None else radius
    return partial(find_jets, agent=loaded, radius=radius, seed=seed), radius, _MIN_PT


class _Tagging:
    """Adds a tagger's columns to each batch of jets, and counts those outside its range."""

    def __init__(self, name: str, decorrelate: bool, n_jobs: int) -> None:
        from clustergym.capsnets.tagging.jets import load_jet_tagger

        self.tagger = load_jet_tagger(name)._replace(decorrelate=decorrelate, n_jobs=n_jobs)
        self.causes: Counter[str] = Counter()

    def add_to(self, found: Any, radius: float | None) -> None:
        from clustergym.capsnets.tagging.coverage import in_range
        from clustergym.jets.substructure.sources import constituents_of

        scores, causes = self.tagger.tagged(constituents_of(found, {}), radius)
        found.per_jet |= {"score": scores, "in_range": in_range(causes, len(scores)).astype("int8")}
        self.causes.update({cause: int(mask.sum()) for cause, mask in causes.items()})


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value is not False}


@reads(EVENTS)
def jets(
    files: Annotated[
        list[Path], typer.Argument(help="HepMC, LHE, ROOT, FastJet text, CSV, HDF5, Parquet or .npz.")
    ],
    algorithm: Annotated[
        str | None,
        typer.Option(
            "--algorithm",
            "-a",
            help="antikt (default), kt, cambridge, genkt, hierarchical-kt, durham, ee-genkt, cone, "
            "split-merge or split-drop.",
        ),
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(help="Let an agent decide instead: its file, or a jet env's id for the shipped one."),
    ] = None,
    radius: Annotated[
        float | None, typer.Option("--radius", "-R", help="The jet radius: 0.4, or 0.8 to groom or tag.")
    ] = None,
    min_pt: Annotated[
        float | None,
        typer.Option(
            help="Leave out softer jets: 5 GeV; 0 for e+e-; 300 before grooming; 350 for --tag top."
        ),
    ] = None,
    tag: Annotated[
        str | None, typer.Option(help="Score each jet with a tagger: top, or the file of a fine-tuned one.")
    ] = None,
    decorrelate: Decorrelate = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv, .parquet or .root table.")
    ] = None,
    constituents: Annotated[bool, typer.Option("--constituents", help="List each jet's particles.")] = False,
    draw: Annotated[Path | None, typer.Option(help="Draw one event to a .png, .pdf or .svg file.")] = None,
    event: Annotated[int, typer.Option(min=0, help="The event to draw, by its place from 0.")] = 0,
    power: Annotated[float | None, typer.Option(help="The p of genkt and ee-genkt.")] = None,
    n_jets: Annotated[int | None, typer.Option(help="Exclusive jets: stop at this many.")] = None,
    up_to: Annotated[int | None, typer.Option(help="As --n-jets, but small events give fewer.")] = None,
    d_cut: Annotated[float | None, typer.Option(help="Exclusive jets: stop at this distance.")] = None,
    y_cut: Annotated[
        float | None, typer.Option(help="e+e-: --d-cut over the event's energy squared.")
    ] = None,
    recombination: Annotated[str | None, typer.Option(help="e-scheme (default) or winner-take-all.")] = None,
    seed_pt: Annotated[float | None, typer.Option(help="Cones: the softest seed, in GeV.")] = None,
    overlap: Annotated[float | None, typer.Option(help="Cones: the overlap threshold; default 0.75.")] = None,
    areas: Annotated[bool, typer.Option("--areas", help="Add each jet's active area.")] = False,
    subtract: Annotated[
        bool, typer.Option("--subtract", help="Take rho times its area from each jet.")
    ] = False,
    ghost_area: Annotated[float | None, typer.Option(help="The area for each ghost; default 0.01.")] = None,
    rho: Annotated[
        float | None, typer.Option(help="The pile-up's pT per area, if not to be measured.")
    ] = None,
    visible: Annotated[
        bool, typer.Option("--visible/--keep-neutrinos", help="Leave out neutrinos, or not.")
    ] = True,
    n_jobs: Annotated[int, typer.Option(help="Threads, or -1 for every core.")] = 1,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Cluster files of collider events into jets, and print or write them as a table.

    Example: clustergym jets events.hepmc --algorithm antikt --radius 0.4 --min-pt 20 --output jets.csv
    """
    from clustergym.core.figures import check_figure_path, save_figure
    from clustergym.jets import JetBatch, stream_events, write_jets
    from clustergym.jets.plots import draw_event
    from clustergym.jets.writers.jets import jet_rows, jet_tables

    refuse_overwriting([*files, *(Path(name) for name in (agent, tag) if name)], output, draw)
    check_figure_path(draw)
    if decorrelate and tag is None:
        raise InputError("--decorrelate is for the scores of --tag")
    tagging = None if tag is None else _Tagging(tag, decorrelate, n_jobs)
    if tagging:
        radius = _TAGGED_RADIUS if radius is None else radius
        min_pt = tagging.tagger.calibration.coverage.min_pt if min_pt is None else min_pt
    rule = _given(algorithm=algorithm, power=power, n_jets=n_jets, up_to=up_to, d_cut=d_cut, y_cut=y_cut)
    rule |= _given(recombination=recombination, seed_pt=seed_pt, overlap=overlap)
    with_areas = _given(areas=areas, subtract=subtract, ghost_area=ghost_area)
    if agent is None:
        find, radius, usual_pt = _classic(rule | {"radius": radius}, with_areas | {"seed": seed}, rho)
    else:
        for name in rule | with_areas:
            raise InputError(f"--{name.replace('_', '-')} is for the classic algorithms, not for --agent")
        find, radius, usual_pt = _finder(agent, radius, seed, rho)
    min_pt = usual_pt if min_pt is None else min_pt
    algorithm = f"agent {agent}" if agent else algorithm or "antikt"
    described = algorithm if radius is None else f"{algorithm}, R = {radius:g}"
    summary: dict[str, Any] = {"algorithm": algorithm, "radius": radius, "min_pt": min_pt}
    summary |= {"events": 0, "particles": 0, "jets": 0, "skipped": 0, "puppi": "puppi" in reading}
    notes = [", with their PUPPI weights"] if summary["puppi"] else []

    skip_bad_events = "skip_bad_events" in reading

    def clustered() -> Iterator[JetBatch]:
        for batch in stream_events(files if len(files) > 1 else files[0], **reading):
            if "puppi_weight" in batch.per_particle:
                notes[:] = [", without their PUPPI weights (--puppi uses them)"]
            if visible:  # as padding, so that the other particles keep their indices
                batch.momenta[batch.neutrinos()] = 0
            found = find(batch, min_pt=min_pt, n_jobs=n_jobs, skip_bad_events=skip_bad_events)
            if tagging:
                tagging.add_to(found, radius)
            if draw and "drawing" not in summary and event in (entries := found.events.entries.tolist()):
                index, summary["drawing"] = entries.index(event), str(draw)
                file = files[found.events.per_event["file"][index] if len(files) > 1 else 0]
                title = f"{file.name}, {found.events.name_of(index)}: {described}"
                save_figure(draw_event(found.events[index], found[index], title=title), draw)
            summary["events"] += len(found)
            summary["skipped"] += found.events.skipped
            summary["particles"] += int((found.events.momenta[:, 3] > 0).sum())
            summary["jets"] += len(found.momenta)
            yield found

    tables = jet_tables(clustered(), constituents)
    if output:
        write_jets(clustered(), output, constituents=constituents)
        summary["output"] = str(output)
    elif as_json:
        summary["table"] = [dict(zip(table, row, strict=True)) for table in tables for row in jet_rows(table)]
    else:
        print_table(map(_printed, tables), _SHOWN)
    if draw and "drawing" not in summary:
        skipped = f" and {summary['skipped']} skipped" if summary["skipped"] else ""
        raise InputError(
            f"there is no event {event} to draw: {summary['events']} were read{skipped}, counted from 0"
        )
    if tagging:
        from clustergym.capsnets.tagging.jets import unlike_training

        summary |= {"tagger": tag, "outside": tagging.causes}
        if tagging.causes:
            typer.echo(
                f"warning: {unlike_training(tagging.causes, summary['jets'])}; their in_range is 0", err=True
            )
    if as_json:
        print(json.dumps(summary))
    else:
        counted = f"{summary['jets']:,} jets of at least {min_pt:g} GeV in {summary['events']:,} events"
        counted += "".join(notes)
        if skip_bad_events:
            counted += f", with {summary['skipped']:,} skipped"
        typer.echo(f"{counted} ({described})" + (f": {output}" if output else ""), err=not output)
