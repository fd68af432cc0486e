"""Running a study: simulate, train, test every tagger on the same events, and judge the paper's claims."""

import json
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.capsnets.evaluation import performance, plots
from clustergym.capsnets.evaluation.trees import BASELINES, baseline_lengths
from clustergym.capsnets.networks.models import Architecture
from clustergym.capsnets.samples.sample import Sample, join
from clustergym.capsnets.simulation.pileup import Groomer
from clustergym.capsnets.simulation.pipeline import read_sample, simulate
from clustergym.capsnets.studies.catalogue import SIZES, STUDIES, Claim, Entry, Study
from clustergym.capsnets.tagging.metrics import (
    ESTIMATORS,
    estimate,
    measure,
    over_seeds,
    resampled_aucs,
    roc_curves,
    variance_of_mean,
)
from clustergym.capsnets.tagging.training import Progress, Schedule, train
from clustergym.core.errors import InputError, whole_number
from clustergym.core.figures import save_figure
from clustergym.core.files import PathLike, write_whole
from clustergym.core.options import one_of

RESULTS_VERSION = 1
#: Two AUCs are level if they differ by less than this.
LEVEL = 0.01
_CURVE_DIVISORS, _CURVE_BATCH = (8, 4, 2, 1), 64


@dataclass(frozen=True)
class Setup:
    """How to run a study. `events` (for each process), `epochs` and `seeds` override the size's own.

    `only` keeps some of the study's models. Each network is trained `seeds` times, from `seed` on. `file`
    holds labelled top and QCD jets for the top-jets study, and is read with the options in `reading`.
    `report` is told what is under way, how much of it is done, and of how much. `groomer` takes out pile-up.
    """

    folder: PathLike
    size: str = "medium"
    events: int | None = None
    epochs: int | None = None
    only: Sequence[str] = ()
    seed: int = 0
    seeds: int | None = None
    detector: str = "simple"
    file: PathLike | None = None
    device: str = "auto"
    n_jobs: int = 1
    report: Callable[[str, int, int], object] = lambda *_: None
    reading: Mapping[str, Any] = field(default_factory=dict)
    groomer: Groomer | None = None


class _Result(NamedTuple):
    """The test events' output capsules, for each seed."""

    capsules: list[np.ndarray]
    cpu_seconds: float
    epochs: int = 0

    def lengths(self, events: np.ndarray) -> list[np.ndarray]:
        return [np.linalg.norm(capsules[events], axis=-1) for capsules in self.capsules]


def _simulated(counts: dict[str, int], setup: Setup, pileup: int = 0) -> Sample:
    folder = Path(setup.folder, "events")
    make = partial(simulate, seed=setup.seed, detector=setup.detector, folder=folder, n_jobs=setup.n_jobs)
    make = partial(make, pileup=pileup, groomer=setup.groomer if pileup else None)
    return join([make(name, count, progress=partial(setup.report, name)) for name, count in counts.items()])


def _from_file(path: PathLike, count: int, reading: Mapping[str, Any]) -> Sample:
    sample = read_sample(path, "jet", **{"limit": 3 * count, **reading})
    if set(sample.classes) != {"top", "qcd"}:
        raise InputError(f"{path} must hold jets labelled top and qcd, not {', '.join(sample.classes)}")
    return sample[sample.places() < count]


def _merged(study: Study, count: int, setup: Setup) -> Sample:
    """As many events in all, of which half are signal and the backgrounds share the rest."""
    signal, *backgrounds = study.processes
    half = count * len(study.processes) // 2
    # In fives, so that each event keeps its part of the split when the backgrounds become one class.
    sample = _simulated(
        {signal: half} | dict.fromkeys(backgrounds, max(half // len(backgrounds) // 5, 1) * 5), setup
    )
    return replace(sample, labels=np.minimum(sample.labels, 1), classes=(signal, "background"))


def _fit(entry: Entry, sample: Sample, test: Sample, setup: Setup, batch_size: int | None = None) -> _Result:
    if entry.model in BASELINES:
        start = time.process_time()
        return _Result(
            [baseline_lengths(entry.model, sample, setup.seed, test)[..., None]], time.process_time() - start
        )
    architecture = Architecture(entry.model, entry.view)
    epochs = Study.epochs_at(setup.size, entry) if setup.epochs is None else setup.epochs
    seeds = setup.seeds or Study.seeds_at(setup.size, entry)

    def report(progress: Progress) -> None:
        setup.report(entry.name, progress.step, epochs * progress.steps_per_epoch)

    capsules, runs = [], []
    for seed in range(setup.seed, setup.seed + seeds):
        name = f"{entry.model}-{architecture.view}-{sample.checksum():08x}-{seed}.tagger"
        schedule, path = (
            Schedule(epochs, batch_size=batch_size, seed=seed),
            Path(setup.folder, "taggers", name),
        )
        tagger, run = train(
            sample, architecture, schedule, checkpoint=path, device=setup.device, report=report
        )
        capsules.append(tagger.capsules(test))
        runs.append(run)
    return _Result(capsules, max(run.cpu_seconds for run in runs), max(len(run.history) for run in runs))


def _curve(entry: Entry, sample: Sample, test: Sample, whole: _Result, setup: Setup) -> list[dict[str, Any]]:
    """The first seed's AUC against the training events. Batches shrink too, to keep as many steps."""
    points, each = [], min(sample.class_sizes().values())
    for divisor in (own for own in _CURVE_DIVISORS if each // own >= 5):
        fewer = sample[sample.places() < each // divisor]
        result = (
            whole
            if divisor == 1
            else _fit(entry, fewer, test, replace(setup, seeds=1), _CURVE_BATCH // divisor)
        )
        auc = measure(np.linalg.norm(result.capsules[0], axis=-1), test.labels, weights=test.weights)["auc"]
        points.append({"events": len(fewer.part("train")), **auc})
    return points


def verdict(relation: str, difference: float, error: float) -> str:
    """Whether a difference of AUCs bears out "above" or "level", by two standard errors."""
    margin = difference if relation == "above" else LEVEL - abs(difference)
    return "undecided" if abs(margin) <= 2 * error else "confirmed" if margin > 0 else "refuted"


def _judge(claim: Claim, aucs: dict[tuple[str, str, str], np.ndarray]) -> dict[str, Any]:
    """`aucs` are (seeds, replicas). The error joins that of the test events with that of the seeds."""

    def by(estimator: str) -> dict[str, Any]:
        first, second = (aucs[name, claim.background, estimator] for name in (claim.first, claim.second))
        gaps = first.mean(axis=0) - second.mean(axis=0)
        of_seeds = variance_of_mean(first[:, 0]) + variance_of_mean(second[:, 0])
        gap, error = float(gaps[0]), math.sqrt(gaps[1:].var() + of_seeds)
        return {"difference": gap, "error": error, "verdict": verdict(claim.relation, gap, error)}

    return claim._asdict() | by("difference") | {"by_signal_capsule": by("signal")}


def _compare(study: Study, results: dict[str, _Result], test: Sample, path: Path) -> dict[str, Any]:
    """Every tagger's figures against each background in turn, the claims, and the ROC curves at `path`."""
    rows, aucs, panels = [], {}, {}
    for label, background in enumerate(test.classes[1:], 1):
        events, curves = np.isin(test.labels, (0, label)), {}
        weights = test.weights[events]
        for name, result in results.items():
            lengths, is_signal = result.lengths(events), test.labels[events] == 0
            labels = np.minimum(test.labels[events], lengths[0].shape[1] - 1)
            for estimator in ESTIMATORS:
                of_seeds = [resampled_aucs(estimate(own, estimator), is_signal, weights) for own in lengths]
                aucs[name, background, estimator] = np.array(of_seeds)
            curves[name] = roc_curves(estimate(lengths[0]), is_signal, 0, weights)[0]
            row: dict[str, Any] = {"tagger": name, "background": background}
            row |= over_seeds([measure(own, labels, weights=weights) for own in lengths])
            row["auc_of_seeds"] = aucs[name, background, "difference"][:, 0].tolist()
            row["auc_of_signal_capsule"] = float(aucs[name, background, "signal"][:, 0].mean())
            rows.append(row | {"epochs": result.epochs, "cpu_seconds": result.cpu_seconds})
        panels[background] = curves
    save_figure(performance.roc_figure(panels), path)
    return {"results": rows, "claims": [_judge(claim, aucs) for claim in study.claims]}


def run_study(name: str, setup: Setup) -> dict[str, Any]:
    """Run a study, and write its figures and `NAME.json` to the folder. Work already done there is reused."""
    one_of("study", name, STUDIES)
    one_of("size", setup.size, SIZES)
    if setup.file is not None and name != "top-jets":
        raise InputError("only the top-jets study reads a file")
    study, folder = STUDIES[name].only(setup.only) if setup.only else STUDIES[name], Path(setup.folder)
    if setup.seeds is not None:
        whole_number("seeds", setup.seeds, 1)
    count = whole_number("events", study.events_at(setup.size) if setup.events is None else setup.events, 5)
    counts = dict.fromkeys(study.processes, count)
    sample = (
        _simulated(counts, setup, study.pileup)
        if setup.file is None
        else _from_file(setup.file, count, setup.reading)
    )
    test = sample[sample.part("test")]
    results = {
        entry.name: _fit(entry, _merged(study, count, setup) if entry.merged else sample, test, setup)
        for entry in study.entries
    }
    summary: dict[str, Any] = {
        "version": RESULTS_VERSION,
        "study": name,
        "events": sample.class_sizes(),
        "efficiencies": sample.efficiencies(),
        "paper": study.paper,
    }
    summary |= {"seed": setup.seed} | _compare(study, results, test, folder / f"{name}-roc.png")
    if curved := [entry for entry in study.entries if entry.name in study.curves]:
        summary["curves"] = {own.name: _curve(own, sample, test, results[own.name], setup) for own in curved}
        save_figure(performance.data_figure(summary["curves"]), folder / f"{name}-data.png")
    first = study.entries[0]
    view = "event" if first.model in BASELINES else Architecture(first.model, first.view).view
    save_figure(plots.event_figure(test, view), folder / f"{name}-events.png")
    if study.draws_capsules and first.model == "simple":
        plots.save_capsule_figures(test, results[first.name].capsules[0], folder, f"{name}-")
    write_whole(folder / f"{name}.json", json.dumps(summary, indent=1).encode())
    return summary
