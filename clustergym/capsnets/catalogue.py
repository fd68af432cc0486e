"""The paper's studies as data: the samples, the taggers, the claims, and three sizes of each."""

from collections.abc import Sequence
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


class Claim(NamedTuple):
    """That the AUC of `first` is "above" that of `second`, or "level" with it, against one background."""

    first: str
    relation: str
    second: str
    background: str


class Study(NamedTuple):
    """The first process is the signal. `events` (for each process) and epochs are the medium size's."""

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


_QCD, _QCD_EVENTS = ("zprime", "qcd"), 20_000
_ADABOOST, _TREES = Entry("AdaBoost", "adaboost"), Entry("trees with masses", "trees")
_SIMPLIFIED = Entry("simplified", "simple", 2)

STUDIES = {
    "qcd": Study(
        _QCD,
        _QCD_EVENTS,
        (Entry("pooling", "pooling", 4), _SIMPLIFIED, Entry("convolutional", "conv", 1), _ADABOOST, _TREES),
        (Claim("pooling", "above", _TREES.name, "qcd"), Claim("convolutional", "above", _TREES.name, "qcd")),
        "accuracy about 96%, and 95.6% for the simplified CapsNet",
    ),
    "inside": Study(_QCD, _QCD_EVENTS, (_SIMPLIFIED,), paper="accuracy 95.6%", draws_capsules=True),
    "ditop": Study(
        _QCD,
        5000,
        (Entry("CapsNet", "conv", 2, "ditop"), Entry("CNN", "cnn", 2, "jets")),
        (Claim("CapsNet", "level", "CNN", "qcd"),),
    ),
    "top-jets": Study(
        _QCD,
        10_000,
        (Entry("CapsNet", "jet", 3), Entry("CNN", "cnn", 3)),
        (Claim("CapsNet", "level", "CNN", "qcd"),),
    ),
    "continuum": Study(
        ("zprime", "tt"),
        7500,
        (Entry("pooling", "pooling", 7), Entry("convolutional", "conv", 2), _ADABOOST, _TREES),
        (
            Claim("pooling", "above", "AdaBoost", "tt"),
            Claim("pooling", "above", "convolutional", "tt"),
            Claim("AdaBoost", "above", "convolutional", "tt"),
        ),
    ),
    "mixed": Study(
        ("zprime", "qcd", "tt"),
        6000,
        (
            Entry("pooling, 3 classes", "pooling", 3),
            Entry("pooling, 2 classes", "pooling", 3, merged=True),
            Entry("convolutional, 3 classes", "conv", 2),
            Entry("convolutional, 2 classes", "conv", 2, merged=True),
        ),
        (
            Claim("pooling, 3 classes", "above", "pooling, 2 classes", "qcd"),
            Claim("pooling, 3 classes", "level", "pooling, 2 classes", "tt"),
            Claim("convolutional, 3 classes", "level", "convolutional, 2 classes", "qcd"),
        ),
    ),
    "tth": Study(
        ("tth", "ttbb"),
        10_000,
        (
            Entry("calorimeter", "tth", 6, "event"),
            Entry("objects", "tth", 6, "objects"),
            Entry("truth", "tth", 6, "truth"),
        ),
        (Claim("objects", "above", "calorimeter", "ttbb"), Claim("truth", "above", "objects", "ttbb")),
        "AUC 0.715, 0.792 and 0.927",
    ),
}
