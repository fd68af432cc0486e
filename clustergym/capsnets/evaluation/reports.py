"""What a user asks of a trained tagger: its figures on a sample, and its scores for a file."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.capsnets.evaluation import performance, plots
from clustergym.capsnets.evaluation.trees import baseline_lengths, baselines_for
from clustergym.capsnets.samples.sample import Sample, is_sample_file, load_sample
from clustergym.capsnets.simulation.pipeline import read_batches, refuse_reading_options
from clustergym.capsnets.tagging.coverage import in_range
from clustergym.capsnets.tagging.metrics import estimate, measure, roc_curves, window_change
from clustergym.capsnets.tagging.tagger import Tagger
from clustergym.core.errors import InputError
from clustergym.core.figures import save_figure
from clustergym.core.files import PathLike, atomic_path, checked_ending

_NOT_CSV = ("parquet", "json", "tsv", "xlsx", "npy", "npz", "root", "h5", "gz", "bz2", "xz", "zst", "zip")


def evaluate(
    tagger: Tagger,
    sample: Sample,
    *,
    every_event: bool = False,
    estimator: str = "difference",
    decorrelate: bool = False,
    baselines: bool = False,
    figures: PathLike | None = None,
    seed: int = 0,
) -> list[dict[str, Any]]:
    """The tagger's figures on the sample's test part, or on `every_event` of a sample that it has not seen.

    With `baselines`, trees fitted to the training part follow it. `figures` is a folder for plots.
    With `decorrelate`, a row for the decorrelated score comes first. It has no accuracy.
    """
    if baselines and every_event:
        raise InputError(
            "the baselines learn from a part of the sample, so they cannot be tested on all of it"
        )
    sample = tagger.in_own_classes(sample)
    test = sample if every_event else sample[sample.part("test")]
    test.check_distinct()
    tagger.check_unseen(test)
    capsules = tagger.capsules(test)
    model = tagger.architecture.model
    lengths = {model: np.linalg.norm(capsules, axis=-1)}
    if baselines:
        names = baselines_for(tagger.architecture.view)
        lengths |= {name: baseline_lengths(name, sample, seed) for name in names}
    scores = {name: estimate(own, estimator) for name, own in lengths.items()}
    rows = [
        {"tagger": name, **measure(own, test.labels, estimator, test.weights)}
        for name, own in lengths.items()
    ]
    shown = {model: scores[model]}
    if decorrelate:
        name, ranks = f"{model}, decorrelated", tagger.scores_of(lengths[model], test, estimator, True)
        ranked = measure(np.column_stack([ranks, 1 - ranks]), test.labels, weights=test.weights)
        rows.insert(0, {"tagger": name, **ranked, "accuracy": None})
        scores[name] = shown[name] = ranks
    for row in rows:
        row["window_change"] = window_change(scores[str(row["tagger"])], test)
    if figures is not None:
        curves = {name: roc_curves(own, test.labels == 0, 0, test.weights)[0] for name, own in scores.items()}
        save_figure(
            performance.roc_figure({" and ".join(test.classes[1:]): curves}), Path(figures, "roc.png")
        )
        save_figure(performance.score_figure(shown, test), Path(figures, "scores.png"))
        save_figure(performance.sculpting_figure(shown, test), Path(figures, "sculpting.png"))
        if tagger.history:
            save_figure(performance.learning_figure(tagger.history), Path(figures, "learning.png"))
        save_figure(plots.event_figure(test, tagger.architecture.view), Path(figures, "events.png"))
        if capsules.shape[2] > 1:
            plots.save_capsule_figures(test, capsules, figures)
    return rows


def predictions(
    tagger: Tagger,
    path: PathLike,
    *,
    detector: str = "auto",
    estimator: str = "difference",
    decorrelate: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Iterator[dict[str, Any]]:
    """A row for each event of a sample or an event file: its score, and each class's capsule length.

    An event that fails the tagger's selection is scored too, but is unlike any that the tagger learned from:
    its `selected` is 0. `reading` holds options of `read_events`.
    """
    refuse_reading_options([path], reading)
    batches: Iterable[tuple[Sample, np.ndarray]]
    if is_sample_file(path):
        sample = load_sample(path)
        batches = [(sample, np.ones(len(sample), bool))]
    else:
        batches = read_batches(
            path, tagger.selection, detector=detector, weighted=False, seed=seed, **reading
        )
    names, first = ["selected", "score", *(f"length_{name}" for name in tagger.classes)], 0
    for batch, passed in batches:
        lengths = tagger.lengths(batch)
        if tagger.selection == "constituents" and tagger.calibration:  # which has no cuts to fail
            passed = passed & in_range(tagger.calibration.coverage.outside(batch), len(batch))
        columns = passed.astype(int), tagger.scores_of(lengths, batch, estimator, decorrelate), *lengths.T
        for event, row in enumerate(zip(*(column.tolist() for column in columns), strict=True), first):
            yield {"event": event} | {name: round(value, 7) for name, value in zip(names, row, strict=True)}
        first += len(batch)


def write_csv(rows: Iterable[dict[str, Any]], path: PathLike) -> tuple[int, int]:
    """Write predictions. Returns the number of events, and of selected ones."""
    checked_ending(path, "scores", [".csv"], lambda ending: ending[1:] not in _NOT_CSV)
    events = selected = 0
    with atomic_path(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for row in rows:
            writer.writerows([row.values()] if events else [row.keys(), row.values()])
            events, selected = events + 1, selected + row["selected"]
    return events, selected
