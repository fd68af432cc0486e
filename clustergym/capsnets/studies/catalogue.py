"""The paper's studies as data: the samples, the taggers, the claims, and three sizes of each."""

from collections.abc import Sequence
from itertools import chain, pairwise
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
    """The first process is the signal. `events` (of each process), epochs and seeds are the medium size's.

    Its `pileup` is groomed away. The entries named in `curves` are also trained on fewer events.
    """

    processes: tuple[str, ...]
    events: int
    entries: tuple[Entry, ...]
    claims: tuple[Claim, ...] = ()
    paper: str = ""
    draws_capsules: bool = False
    pileup: int = 0
    curves: tuple[str, ...] = ()

    def only(self, models: Sequence[str]) -> "Study":
        """The same study with only these models, and the claims about them."""
        offered = list(dict.fromkeys(entry.model for entry in self.entries))
        for model in set(models).difference(offered):
            raise InputError(f"this study has the models {', '.join(offered)}, and not {model!r}")
        entries = tuple(entry for entry in self.entries if entry.model in models)
        names = {entry.name for entry in entries}
        claims = tuple(claim for claim in self.claims if {claim.first, claim.second} <= names)
        return self._replace(
            entries=entries, claims=claims, curves=tuple(own for own in self.curves if own in names)
        )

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
_GRAPH = "graph capsules"
#: For ttH: each level's image, graph and strongest trees.
_LEVELS = {
    "calorimeter": ("event", "small-jets-graph", "event-trees"),
    "objects": ("objects", "objects-graph", "b-trees"),
    "truth": ("truth", "truth-graph", "truth-trees"),
}


def _on_graphs(view: str, epochs: int, trees: str = "event-trees", level: str = "") -> tuple[Entry, ...]:
    """The graph capsules, and then their rivals, which know as much."""
    return (
        Entry(_GRAPH + level, "graph", epochs, view),
        Entry("no routing" + level, "graph-unrouted", epochs, view),
        Entry("deep sets" + level, "deep-sets", epochs, view),
        Entry("trees" + (level or " with substructure"), trees),
    )


def _with_graphs(study: Study, *groups: tuple[Entry, ...]) -> Study:
    """The study with these groups first, and the claims that the first of each is above the rest."""
    claims = [
        Claim(first.name, "above", rival.name, background)
        for first, *rivals in groups
        for rival in rivals
        for background in study.processes[1:]
    ]
    return study._replace(entries=(*chain(*groups), *study.entries), claims=(*claims, *study.claims))


_ON_EVENTS = _on_graphs("event-graph", 4)
_PAPER = {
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
    "pileup": Study(_QCD, 10_000, (Entry("pooling", "pooling", 6, seeds=1), _TREES), pileup=50),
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
            *(Entry(f"rings, {level}", "rings", 10, own[0]) for level, own in _LEVELS.items()),
            *(Entry(f"convolutional, {level}", "tth", 4, own[0], seeds=1) for level, own in _LEVELS.items()),
        ),
        tuple(
            Claim(f"{model}, {more}", "above", f"{model}, {less}", "ttbb")
            for model in (_GRAPH, "rings", "convolutional")
            for less, more in pairwise(_LEVELS)
        ),
        "AUC 0.715, 0.792 and 0.927",
        curves=tuple(f"{model}, {level}" for level in _LEVELS for model in (_GRAPH, "trees")),
    ),
}
_GROUPS = {
    "ditop": [_on_graphs("ditop-graph", 4, "ditop-trees")],
    "top-jets": [_on_graphs("jet-graph", 4, "jet-trees")],
    "tth": [_on_graphs(view, 6, trees, f", {level}") for level, (_, view, trees) in _LEVELS.items()],
}
STUDIES = {name: _with_graphs(study, *_GROUPS.get(name, [_ON_EVENTS])) for name, study in _PAPER.items()}
STUDIES["inside"] = Study(
    _QCD, _QCD_EVENTS, (_SIMPLIFIED, *_ON_EVENTS[2:]), paper="accuracy 95.6%", draws_capsules=True
)
