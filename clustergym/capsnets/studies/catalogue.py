"""The paper's studies as data: the samples, the taggers, the claims, and three sizes of each."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from clustergym.core.errors import InputError

SIZES = ("small", "medium", "paper")
_SMALL_EVENTS, _PAPER_EVENTS, _PAPER_EPOCHS = 15, 500_000, 50


class Entry(NamedTuple):
    """A network or a tree baseline. With `merged`, it is trained with all backgrounds as one class."""

    name: str
    model: str
    epochs: int = 0
    view: str = ""
    merged: bool = False
    seeds: int = 3


class Claim(NamedTuple):
    """That the AUC of `first` is "above" that of `second`, or "level" with it, against one background."""

    first: str
    relation: str
    second: str
    background: str


class Study(NamedTuple):
    """The first process is the signal. `events` (of each process), epochs and seeds are the medium size's."""

    processes: tuple[str, ...]
    events: int
    entries: tuple[Entry, ...]
    claims: tuple[Claim, ...] = ()
    paper: str = ""
    draws_capsules: bool = False

    def only(self, models: Sequence[str]) -> "Study":
        """The same study with only these models, and the claims about them."""
        offered = list(dict.fromkeys(entry.model for entry in self.entries))
        for model in set(models).difference(offered):
            raise InputError(f"this study has the models {', '.join(offered)}, and not {model!r}")
        entries = tuple(entry for entry in self.entries if entry.model in models)
        names = {entry.name for entry in entries}
        claims = tuple(claim for claim in self.claims if {claim.first, claim.second} <= names)
        return self._replace(entries=entries, claims=claims)

    def events_at(self, size: str) -> int:
        return {"small": _SMALL_EVENTS, "medium": self.events}.get(size, _PAPER_EVENTS // len(self.processes))

    @staticmethod
    def epochs_at(size: str, entry: Entry) -> int:
        return {"small": 1, "medium": entry.epochs}.get(size, _PAPER_EPOCHS)

    @staticmethod
    def seeds_at(size: str, entry: Entry) -> int:
        return entry.seeds if size == "medium" else 1


_QCD, _QCD_EVENTS = ("zprime", "qcd"), 30_000
_ADABOOST, _TREES = Entry("AdaBoost", "adaboost"), Entry("trees with masses", "trees")
_SIMPLIFIED = Entry("simplified", "simple", 5, seeds=1)
_LEVELS = {"calorimeter": "event", "objects": "objects", "truth": "truth"}

STUDIES = {
    "qcd": Study(
        _QCD,
        _QCD_EVENTS,
        (
            Entry("pooling", "pooling", 6),
            _SIMPLIFIED,
            Entry("convolutional", "conv", 3, seeds=1),
            _ADABOOST,
            _TREES,
        ),
        (Claim("pooling", "above", _TREES.name, "qcd"), Claim("convolutional", "above", _TREES.name, "qcd")),
        "accuracy about 96%, and 95.6% for the simplified CapsNet",
    ),
    "inside": Study(_QCD, _QCD_EVENTS, (_SIMPLIFIED,), paper="accuracy 95.6%", draws_capsules=True),
    "ditop": Study(
        _QCD,
        15_000,
        (Entry("CapsNet", "conv", 3, "ditop"), Entry("CNN", "cnn", 3, "jets")),
        (Claim("CapsNet", "level", "CNN", "qcd"),),
    ),
    "top-jets": Study(
        _QCD,
        _QCD_EVENTS,
        (Entry("CapsNet", "jet", 4), Entry("CNN", "cnn", 4)),
        (Claim("CapsNet", "level", "CNN", "qcd"),),
    ),
    "continuum": Study(
        ("zprime", "tt"),
        25_000,
        (Entry("pooling", "pooling", 7), Entry("convolutional", "conv", 4, seeds=1), _ADABOOST, _TREES),
        (
            Claim("pooling", "above", "AdaBoost", "tt"),
            Claim("pooling", "above", _TREES.name, "tt"),
            Claim("pooling", "above", "convolutional", "tt"),
            Claim("AdaBoost", "above", "convolutional", "tt"),
        ),
    ),
    "mixed": Study(
        ("zprime", "qcd", "tt"),
        20_000,
        (
            Entry("pooling, 3 classes", "pooling", 5),
            Entry("pooling, 2 classes", "pooling", 5, merged=True),
            Entry("convolutional, 3 classes", "conv", 2, seeds=1),
            Entry("convolutional, 2 classes", "conv", 2, merged=True, seeds=1),
        ),
        (
            Claim("pooling, 3 classes", "above", "pooling, 2 classes", "qcd"),
            Claim("pooling, 3 classes", "level", "pooling, 2 classes", "tt"),
            Claim("convolutional, 3 classes", "level", "convolutional, 2 classes", "qcd"),
        ),
    ),
    "tth": Study(
        ("tth", "ttbb"),
        20_000,
        (
            *(Entry(f"rings, {level}", "rings", 10, view) for level, view in _LEVELS.items()),
            *(Entry(f"convolutional, {level}", "tth", 4, view, seeds=1) for level, view in _LEVELS.items()),
            _TREES,
            Entry("trees on b jets", "b-trees"),
            Entry("trees with truth", "truth-trees"),
        ),
        (
            *(
                Claim(f"{model}, {more}", "above", f"{model}, {less}", "ttbb")
                for model in ("rings", "convolutional")
                for less, more in pairwise(_LEVELS)
            ),
            Claim("rings, objects", "above", "trees on b jets", "ttbb"),
            Claim("rings, truth", "above", "trees with truth", "ttbb"),
        ),
        "AUC 0.715, 0.792 and 0.927",
    ),
}
