"""`tag_jets`: a graph tagger run on a user's jets, in NumPy."""

import functools
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, overload

import numpy as np

from clustergym.capsnets.graph_capsules import ROUTINGS, Layers, class_capsules, numpy_layers
from clustergym.capsnets.samples.images import VIEWS
from clustergym.capsnets.samples.selection import select
from clustergym.capsnets.tagging.coverage import in_range
from clustergym.capsnets.tagging.metrics import estimate
from clustergym.capsnets.tagging.stored import SHIPPED, Calibration, calibrated, read_tagger
from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.core.options import one_of
from clustergym.core.running.jobs import run_jobs, worker_count
from clustergym.jets.events import Events
from clustergym.jets.inputs import for_each_list
from clustergym.jets.nested import Awkward
from clustergym.jets.results import JetBatch, Jets
from clustergym.jets.substructure.sources import Plain, constituents_of, nested_constituents

_VIEW = "jet-graph"
#: So many jets' messages stay in a core's own cache.
_BATCH = 32
_PREFIX = "state/network/"


class JetTagger(NamedTuple):
    layers: Layers
    routings: int
    calibration: Calibration
    decorrelate: bool = False
    n_jobs: int = 1

    def tagged(self, jets: Events, radius: float | None) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The scores, and the jets that are unlike the training jets, by cause."""
        view, sample = VIEWS[_VIEW], select(Events(jets.momenta, jets.offsets), "constituents")[0]

        def of_batch(start: int) -> np.ndarray:
            assert view.graph is not None
            graphs = view.graph.unpacked(view.draw(sample[start : start + _BATCH]))
            return estimate(np.linalg.norm(class_capsules(graphs, self.layers, self.routings), axis=-1))

        batches = run_jobs(of_batch, range(0, len(sample), _BATCH), worker_count(self.n_jobs))
        scores = np.concatenate([np.empty(0), *batches])
        if self.decorrelate:
            scores = self.calibration.decorrelation.ranks(scores, sample.jets[:, 0])
        scores[np.diff(sample.offsets) == 0] = np.nan
        return scores, self.calibration.coverage.outside(sample, radius)


def _read(path: PathLike) -> JetTagger:
    about, arrays, calibration = read_tagger(path)
    model, view = (about["architecture"][name] for name in ("model", "view"))
    if model not in ROUTINGS or view != _VIEW:
        raise InputError(
            f"{path} is a {model} tagger of the {view} view, and jets need a graph one of the {_VIEW} view; "
            "use its scores() (tagger predict)"
        )
    weights = {name.removeprefix(_PREFIX): array for name, array in arrays.items()}
    return JetTagger(numpy_layers(weights), ROUTINGS[model], calibrated(calibration))


_read_shipped = functools.cache(_read)


def load_jet_tagger(tagger: PathLike) -> JetTagger:
    if not isinstance(tagger, str | Path):
        raise InputError(
            f"the tagger must be a name or a file, such as save() writes, not a {type(tagger).__name__}"
        )
    if Path(tagger).is_file():
        return _read(tagger)
    if str(tagger).lower() not in SHIPPED:
        raise InputError(f"{str(tagger)!r} is neither a file nor a shipped tagger: {', '.join(SHIPPED)}")
    return _read_shipped(SHIPPED[str(tagger).lower()])


def unlike_training(causes: Mapping[str, int], jets: int) -> str:
    """Words for how many of these jets had each cause."""
    listed = "; ".join(f"{count:,} with {cause}" for cause, count in causes.items())
    return f"of {jets:,} jets, some lie outside what the tagger was trained on: {listed}"


def _scores(tagger: JetTagger, outside: str, radius: float | None, jets: Events) -> np.ndarray:
    scores, causes = tagger.tagged(jets, radius)
    if causes and outside == "warn":
        counts = {cause: int(mask.sum()) for cause, mask in causes.items()}
        warnings.warn(f'{unlike_training(counts, len(jets))}; outside="nan" marks them', stacklevel=3)
    if outside == "nan":
        scores[~in_range(causes, len(jets))] = np.nan
    return scores


@overload
def tag_jets(jets: Plain, tagger: PathLike = ..., **options: Any) -> np.ndarray: ...
@overload
def tag_jets(jets: Awkward, tagger: PathLike = ..., **options: Any) -> Awkward: ...
def tag_jets(
    jets: Any,
    tagger: PathLike = "top",
    *,
    decorrelate: bool = False,
    outside: str = "warn",
    n_jobs: int = 1,
    **reading: Any,
) -> np.ndarray | Awkward:
    """Score jets with a pretrained capsule network. It needs no torch.

    Args:
        jets: what `cluster_jets` returns, or constituents, one jet an entry, as `as_events` takes them.
        tagger: "top", for ungroomed anti-kt jets of R = 0.8 above 350 GeV, or the file of a fine-tuned one.
        decorrelate: give each score's rank, from 0 to 1, among background jets of the same mass and pT.
            A cut on that keeps the background's mass spectrum.
        outside: for jets unlike those of the training, "warn", "nan" to give them no score, or "ignore".
        n_jobs: threads, or -1 for every core.
        reading: the fields of `EventOptions`, such as `unit`.

    Returns:
        A score for each jet, from -1 to 1 and higher for a top, or NaN for a jet of no particles.
        An awkward or dask-awkward array gives one of its own kind and shape.

    Example:
        is_top = tag_jets(cluster_jets("events.hepmc", "antikt", 0.8, min_pt=400), "top") > 0
    """
    one_of("outside", outside, ("warn", "nan", "ignore"))
    loaded = load_jet_tagger(tagger)._replace(decorrelate=bool(decorrelate), n_jobs=n_jobs)
    definition = jets.definition if isinstance(jets, Jets | JetBatch) else None
    score = functools.partial(_scores, loaded, outside, definition.radius if definition else None)
    if (nested := nested_constituents(jets)) is not None:
        return for_each_list(nested, score, reading)
    return score(constituents_of(jets, reading))
