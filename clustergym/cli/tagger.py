"""`clustergym tagger`."""

import json
import os
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli.options import Decorrelate, Json, Seed, refuse_overwriting
from clustergym.cli.reading import EVENTS, reads
from clustergym.cli.tables import print_table
from clustergym.core.errors import InputError
from clustergym.core.running.tasks import Task

tagger = typer.Typer(
    help="Tag collider events and jets with capsule networks.\n\n"
    "Example: clustergym tagger study qcd --size small --folder studies",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Jobs = Annotated[int, typer.Option(help="Processes that generate events, or -1 for every core.")]
Device = Annotated[str, typer.Option(help="auto (a GPU if there is one), cpu, cuda, cuda:1, ...")]
Detector = Annotated[str, typer.Option(help="simple, flow (with tracks) or delphes.")]
FileDetector = Annotated[
    str, typer.Option(help="simple, flow, delphes, none (for towers), or auto: simple if there are PDG ids.")
]
Estimator = Annotated[
    str, typer.Option(help="signal (its capsule's length), or difference (less the backgrounds').")
]
TaggerFile = Annotated[Path, typer.Argument(metavar="TAGGER", help="A file that `train` wrote, or top.")]
SampleFile = Annotated[Path, typer.Argument(help="A file that `simulate` or `prepare` wrote.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Processes = Annotated[list[str], typer.Argument(help="zprime, qcd, tt, or with Sherpa tth and ttbb.")]

_SELECTION = "dijet, jet, tth, none, constituents (one jet an entry), or as in jet,radius=0.8,min_pt=500."

#: Each figure's title and format.
_FIGURES = {
    "auc": ("AUC", ".4f"),
    "accuracy": ("accuracy", ".3f"),
    "rejection_30": ("rejection at 30%", ".1f"),
    "rejection_50": ("rejection at 50%", ".1f"),
    "window_change": ("top window's change", ".0%"),
}


def _print_results(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        return print(json.dumps(summary))
    rows = summary["results"]
    names = [row["tagger"] + (f" against {row['background']}" if "background" in row else "") for row in rows]
    shown = {key: figure for key, figure in _FIGURES.items() if key in rows[0]}
    columns = {title: [row[key] for row in rows] for key, (title, _) in shown.items()}
    print_table([{"tagger": names} | columns], dict(shown.values()))
    _print_efficiencies(summary)


def _print_efficiencies(summary: dict[str, Any]) -> None:
    if shares := summary.get("efficiencies"):
        print("the selection keeps " + ", ".join(f"{share:.1%} of {name}" for name, share in shares.items()))


def _save_sample(sample: Any, output: Path, as_json: bool) -> None:
    sample.save(output)
    sizes = sample.class_sizes()
    summary = {"output": str(output), "selection": sample.selection, "events": sizes}
    summary["efficiencies"] = sample.efficiencies()
    if as_json:
        return print(json.dumps(summary))
    listed = ", ".join(f"{size:,} {name}" for name, size in sizes.items())
    print(f"{listed}; the signal is {sample.classes[0]}: {output}")
    _print_efficiencies(summary)


@tagger.command()
def simulate(
    processes: Processes,
    output: Output,
    events: Annotated[int, typer.Option("--events", "-n", help="Selected events for each process.")] = 1000,
    detector: Detector = "simple",
    selection: Annotated[str | None, typer.Option(help=f"If not the process's own: {_SELECTION}")] = None,
    pileup: Annotated[int, typer.Option(help="Minimum-bias collisions to add to each event.")] = 0,
    groom: Annotated[
        bool, typer.Option("--groom", help="Let the shipped agent take the pile-up out.")
    ] = False,
    seed: Seed = 0,
    n_jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Generate a sample of selected calorimeter events. The first process is the signal.

    Example: clustergym tagger simulate zprime qcd --events 5000 --output events.sample
    """
    import clustergym
    from clustergym import capsnets
    from clustergym.capsnets.simulation.processes import check_processes

    check_processes(processes)
    with Task("simulating") as task:
        make = partial(capsnets.simulate, count=events, seed=seed, detector=detector, n_jobs=n_jobs)
        make = partial(
            make, selection=selection, pileup=pileup, groomer=clustergym.groom_jets if groom else None
        )
        parts = [make(name, progress=partial(task.update, name)) for name in dict.fromkeys(processes)]
    _save_sample(capsnets.join(parts), output, as_json)


@tagger.command()
@reads(EVENTS)
def prepare(
    files: Annotated[list[str], typer.Argument(help="Event files or samples, each as FILE or LABEL=FILE.")],
    output: Output,
    selection: Annotated[str, typer.Option(help=_SELECTION)] = "dijet",
    signal: Annotated[str | None, typer.Option(help="The signal's label; by default the first.")] = None,
    detector: FileDetector = "auto",
    weighted: Annotated[
        bool, typer.Option("--weighted/--unweighted", help="Keep the events' weights.")
    ] = True,
    drop_repeats: Annotated[
        bool, typer.Option("--drop-repeats", help="Keep one copy of each event.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Make a sample from your own files of particles or towers.

    Example: clustergym tagger prepare zprime=signal.root qcd=dijets.root --output events.sample
    """
    from clustergym.capsnets.simulation import pipeline

    labels: dict[str, str | None] = {}
    for file in files:
        label, _, path = ("", "", file) if Path(file).exists() or "=" not in file else file.partition("=")
        if any(Path(path).samefile(other) for other in labels):
            raise InputError(f"{path} is named twice")
        labels[path] = label or None
    refuse_overwriting(list(map(Path, labels)), output)
    sample = pipeline.prepare(
        labels,
        selection,
        detector=detector,
        weighted=weighted,
        seed=seed,
        drop_repeats=drop_repeats,
        **reading,
    )
    _save_sample(sample if signal is None else sample.with_signal(signal), output, as_json)


@tagger.command()
def train(
    sample: SampleFile,
    output: Output,
    model: Annotated[
        str | None,
        typer.Option(
            help="graph (the best), graph-unrouted, deep-sets; "
            "or on images pooling (the default for events), conv, simple, jet, tth, rings or cnn."
        ),
    ] = None,
    view: Annotated[
        str, typer.Option(help="What the model sees, if not its usual view, as in truth-graph.")
    ] = "",
    start: Annotated[Path | None, typer.Option(help="Fine-tune this tagger: a file, or top.")] = None,
    squash: Annotated[str, typer.Option(help="linear or quadratic.")] = "linear",
    hidden_capsules: Annotated[int, typer.Option(help="Add a layer of this many capsules.")] = 0,
    epochs: Annotated[int, typer.Option(help="The most epochs.")] = 30,
    patience: Annotated[int, typer.Option(help="Stop after this many epochs without a gain.")] = 3,
    batch_size: Annotated[int | None, typer.Option(help="Events in a step: 32 images or 64 graphs.")] = None,
    augment: Annotated[bool, typer.Option(help="Turn and mirror events at random.")] = True,
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Train a tagger and test it. If it is stopped, the same command goes on. It also runs under torchrun.

    Example: clustergym tagger train events.sample --model pooling --epochs 5 --output zprime.tagger
    """
    from clustergym import capsnets
    from clustergym.capsnets.evaluation import reports
    from clustergym.capsnets.networks.models import usual_view

    refuse_overwriting([start] if start else [], output)
    schedule = capsnets.Schedule(epochs, patience, batch_size, augment, seed)
    events, architecture = capsnets.load_sample(sample), None
    first = capsnets.load_tagger(start, "cpu") if start else None
    if not start or (model, view, squash, hidden_capsules) != (None, "", "linear", 0):
        model = model or ("graph" if events.selection == "constituents" else "pooling")
        architecture = capsnets.Architecture(
            model, view or usual_view(model, events.selection), squash, hidden_capsules
        )
    with Task("training") as task:

        def report(run: Any) -> None:
            task.update("training", run.step, epochs * run.steps_per_epoch)
            if run.history and run.loss_sum == 0:
                words = "epoch {}: loss {loss:.4f}, validation accuracy {accuracy:.4f}"
                typer.echo(words.format(len(run.history), **run.history[-1]), err=True)

        trained, run = capsnets.train(
            events, architecture, schedule, start=first, checkpoint=output, device=device, report=report
        )
    if os.environ.get("RANK", "0") == "0":
        summary = {"output": str(output), "history": run.history, "cpu_seconds": run.cpu_seconds}
        summary["efficiencies"] = events.efficiencies()
        _print_results(summary | {"results": reports.evaluate(trained, events)}, as_json)


@tagger.command()
def evaluate(
    file: TaggerFile,
    sample: SampleFile,
    every_event: Annotated[bool, typer.Option("--all", help="Use every event, not the test fifth.")] = False,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Fit and test the boosted trees too.")
    ] = False,
    plots: Annotated[Path | None, typer.Option(help="A folder for the plots.")] = None,
    decorrelate: Decorrelate = False,
    estimator: Estimator = "difference",
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Report AUC, accuracy and background rejection, with uncertainties.

    Example: clustergym tagger evaluate zprime.tagger events.sample --baselines --plots plots
    """
    from clustergym.capsnets import load_sample, load_tagger
    from clustergym.capsnets.evaluation import reports

    refuse_overwriting([file, sample], *(plots.glob("*.png") if plots else ()))
    options: dict[str, Any] = {"every_event": every_event, "estimator": estimator, "baselines": baselines}
    loaded, events = load_tagger(file, device), load_sample(sample)
    rows = reports.evaluate(loaded, events, decorrelate=decorrelate, figures=plots, seed=seed, **options)
    _print_results({"results": rows, "efficiencies": events.efficiencies()}, as_json)


@tagger.command()
@reads(EVENTS)
def predict(
    file: TaggerFile,
    events: Annotated[Path, typer.Argument(help="A sample, or any file that `clustergym jets` reads.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write a CSV table.")] = None,
    detector: FileDetector = "auto",
    decorrelate: Decorrelate = False,
    estimator: Estimator = "difference",
    device: Device = "auto",
    seed: Seed = 0,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Score every event of a file, and say whether it passes the tagger's selection.

    Example: clustergym tagger predict zprime.tagger delphes.root --output scores.csv
    """
    from clustergym.capsnets import load_tagger
    from clustergym.capsnets.evaluation import reports

    refuse_overwriting([file, events], output)
    rows = reports.predictions(
        load_tagger(file, device),
        events,
        detector=detector,
        estimator=estimator,
        decorrelate=decorrelate,
        seed=seed,
        **reading,
    )
    if output:
        count, selected = reports.write_csv(rows, output)
        summary = {"output": str(output), "events": count, "selected": selected}
        counted = f"{count:,} events, of which {selected:,} are selected: {output}"
        print(json.dumps(summary) if as_json else counted)
    elif as_json:
        print(json.dumps({"table": list(rows)}))
    else:
        for row in rows:
            print(
                f"event {row['event']}: {row['score']:+.4f}" + ("" if row["selected"] else " (not selected)")
            )


@tagger.command()
def export(file: TaggerFile, output: Output, as_json: Json = False) -> None:
    """Write a tagger as an ONNX model, from its view to scores.

    Example: clustergym tagger export zprime.tagger --output zprime.onnx
    """
    from clustergym.capsnets import load_tagger

    refuse_overwriting([file], output)
    loaded = load_tagger(file, "cpu")
    loaded.export_onnx(output)
    summary = {"output": str(output), "view": loaded.architecture.view, "classes": loaded.classes}
    print(json.dumps(summary) if as_json else f"from the {summary['view']} view to scores: {output}")


@tagger.command()
@reads(EVENTS)
def study(
    name: Annotated[
        str, typer.Argument(help="qcd, pileup, ditop, top-jets, continuum, mixed, inside or tth.")
    ],
    folder: Annotated[Path, typer.Option(help="For events, taggers, plots and results.")] = Path("studies"),
    size: Annotated[str, typer.Option(help="small (seconds), medium (minutes) or paper.")] = "medium",
    events: Annotated[int | None, typer.Option(help="Events for each process, if not the size's.")] = None,
    epochs: Annotated[int | None, typer.Option(help="The most epochs, if not the size's.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run only this model; may be repeated.")] = None,
    seeds: Annotated[int | None, typer.Option(help="Trainings of each network, if not the size's.")] = None,
    file: Annotated[Path | None, typer.Option(help="top-jets: the public top-tagging set's HDF5.")] = None,
    detector: Detector = "simple",
    device: Device = "auto",
    seed: Seed = 0,
    n_jobs: Jobs = -1,
    as_json: Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Run a study of the capsule paper. Studies in one folder share their work, and go on if stopped.

    Example: clustergym tagger study continuum --size small --folder studies
    """
    from clustergym import groom_jets
    from clustergym.capsnets.studies.run import Setup, run_study

    refuse_overwriting([file] if file else [], *folder.glob("*.json"), *folder.glob("*.png"))
    with Task(f"the {name} study") as task:
        setup = Setup(
            folder,
            size,
            events,
            epochs,
            only or (),
            seed,
            seeds,
            detector,
            file,
            device,
            n_jobs,
            task.update,
            reading,
            groom_jets,
        )
        summary = run_study(name, setup)
    _print_results(summary, as_json)
    if as_json:
        return
    stated = "{first} {relation} {second}, against {background}"
    judged = "{verdict} (AUC {difference:+.4f} +- {error:.4f})"
    for claim in summary["claims"]:
        print(f"{stated}: {judged}".format(**claim))
        print(f"  by the signal capsule alone: {judged}".format(**claim["by_signal_capsule"]))
    for entry, points in summary.get("curves", {}).items():
        print(
            f"{entry}, AUC by training events: "
            + ", ".join("{value:.3f} at {events:,}".format(**own) for own in points)
        )
    if summary["paper"]:
        print(f"the paper: {summary['paper']}")
    print(f"plots and results: {folder}")


@tagger.command()
def pretrain(
    output: Output,
    folder: Annotated[Path, typer.Option(help="For the jets and the checkpoint.")] = Path("pretraining"),
    collisions: Annotated[int, typer.Option(help="How many to generate.")] = 340_000,
    epochs: Annotated[int, typer.Option(help="The most epochs.")] = 8,
    model: Annotated[str, typer.Option(help="graph, graph-unrouted or deep-sets.")] = "graph",
    device: Device = "auto",
    seed: Seed = 0,
    n_jobs: Jobs = -1,
    as_json: Json = False,
) -> None:
    """Generate top and QCD jets, and train on them as the shipped top tagger was. It goes on if stopped.

    Example: clustergym tagger pretrain --output top.tagger
    """
    from clustergym.capsnets.studies import pretraining
    from clustergym.capsnets.studies.run import Setup

    with Task("pretraining") as task:
        setup = Setup(
            folder,
            events=collisions,
            epochs=epochs,
            seed=seed,
            device=device,
            n_jobs=n_jobs,
            report=task.update,
        )
        rows = pretraining.pretrain(model, output, setup)
    _print_results({"output": str(output), "results": rows}, as_json)


@tagger.command()
def check_cuts(
    processes: Processes,
    events: Annotated[int, typer.Option("--events", "-n", help="Trials on each side of the cuts.")] = 5000,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure the share of selected events that the generator cuts lose.

    Example: clustergym tagger check-cuts qcd tt
    """
    from clustergym.capsnets.simulation.pipeline import cut_loss

    losses = {name: cut_loss(name, events, seed) for name in processes}
    lines = (f"{name}: {loss['lost']:.1%} +- {loss['error']:.1%} lost" for name, loss in losses.items())
    print(json.dumps(losses) if as_json else "\n".join(lines))
