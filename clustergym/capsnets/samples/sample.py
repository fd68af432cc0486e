"""Labelled calorimeter events, stored sparsely: a list of hits from which every kind of image is drawn."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.errors import InputError
from clustergym.core.files import PathLike
from clustergym.core.options import one_of
from clustergym.core.ragged import are_offsets, entry_of_rows, gather, offsets_of
from clustergym.core.weights import load_weights, save_weights
from clustergym.jets.events import Events
from clustergym.jets.kinematics import from_columns

VERSION = 2
_KIND = "tagger sample"
#: Of every five events of a class, in order.
_PARTS = {"train": (0, 1, 2), "validation": (3,), "test": (4,)}
_PER_EVENT = ("jets", "labels", "weights")


class Kind(IntEnum):
    """What a hit is. All but towers mark the axis of a reconstructed object with its pT."""

    TOWER = 0
    LEPTON = 1
    LIGHT_JET = 2
    LEPTONIC_B = 3
    HADRONIC_B = 4
    OTHER_B = 5


BOTTOMS = (Kind.LEPTONIC_B, Kind.HADRONIC_B, Kind.OTHER_B)


class Hits(NamedTuple):
    """`jet` is 0 or 1 for a tower in one of the two leading jets, and otherwise -1."""

    et: np.ndarray
    eta: np.ndarray
    phi: np.ndarray
    kind: np.ndarray
    jet: np.ndarray


_HIT_TYPES = (np.float32, np.float32, np.float32, np.uint8, np.int8)


def as_hits(columns: Sequence[np.ndarray]) -> Hits:
    return Hits(*(np.asarray(column, kind) for column, kind in zip(columns, _HIT_TYPES, strict=True)))


@dataclass(frozen=True, eq=False, repr=False)
class Sample:
    """Event i has hits `offsets[i]:offsets[i + 1]` and the class `classes[labels[i]]`. Class 0 is the signal.

    `jets` is (events, 2, 4): the pT, η, φ and mass of the two leading jets, or zeros where there is none.
    `selection` names the jets and cuts that made it, and `detector` what made its towers, if that is known.
    `weights` has one for each event, by default 1. `tallies` has each class's summed weight before and after
    the selection, where that is known.

    Example:
        >>> sample = join([simulate("zprime", 20), simulate("qcd", 20)])
        >>> sample[sample.labels == 1].class_sizes()
        {'zprime': 0, 'qcd': 20}
    """

    hits: Hits
    offsets: np.ndarray
    jets: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    selection: str
    detector: str = ""
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    tallies: Mapping[str, Sequence[float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        weights = np.asarray(self.weights, np.float64) if np.size(self.weights) else np.ones(len(self))
        if weights.shape != (len(self),):
            raise InputError(f"{len(self):,} events need as many weights, not the shape {weights.shape}")
        if not np.isfinite(weights).all():
            raise InputError(f"the weight of event {np.isfinite(weights).argmin()} is not finite")
        object.__setattr__(self, "weights", weights)

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        return f"Sample({self.selection}, {self.class_sizes()})"

    def __getitem__(self, which: Any) -> "Sample":
        """The events of a slice, a mask or a list of indices."""
        which = [which] if np.isscalar(which) else which
        rows, offsets = gather(self.offsets, which)
        hits = Hits(*(column[rows] for column in self.hits))
        per_event = {name: getattr(self, name)[which] for name in _PER_EVENT}
        return replace(self, hits=hits, offsets=offsets, **per_event)

    def passing(self, passed: np.ndarray) -> "Sample":
        """The events that pass the selection, with the tallies of its efficiency."""
        sums = (
            np.bincount(self.labels, own, len(self.classes)) for own in (self.weights, self.weights * passed)
        )
        return replace(
            self[passed], tallies=dict(zip(self.classes, np.column_stack([*sums]).tolist(), strict=True))
        )

    def efficiencies(self) -> dict[str, float]:
        """The share of each class that passed the selection, by weight, where that is known."""
        return {name: after / before for name, (before, after) in self.tallies.items() if before}

    def event_of_hits(self) -> np.ndarray:
        return entry_of_rows(self.offsets)

    def class_sizes(self) -> dict[str, int]:
        sizes = np.bincount(self.labels, minlength=len(self.classes))
        return dict(zip(self.classes, sizes.tolist(), strict=True))

    def relabelled(self, names: Sequence[str]) -> "Sample":
        """The same events with these class names, one each. The first event's class is the signal."""
        index = {name: label for label, name in enumerate(dict.fromkeys(names))}
        labels = np.array([index[name] for name in names], np.int32)
        tallies = _added({names[0]: own} for own in self.tallies.values()) if len(index) == 1 else {}
        return replace(self, labels=labels, classes=tuple(index), tallies=tallies)

    def with_signal(self, name: str) -> "Sample":
        """The same events with this class first."""
        one_of("signal", name, self.classes)
        return self.in_classes((name, *(other for other in self.classes if other != name)))

    def in_classes(self, classes: tuple[str, ...]) -> "Sample":
        """The same events, with labels that count in another list of classes, which holds all of these."""
        labels = np.array([classes.index(name) for name in self.classes], np.int32)[self.labels]
        return replace(self, labels=labels, classes=classes)

    def places(self) -> np.ndarray:
        """How many events of its own class come before each event."""
        places = np.empty(len(self), np.int64)
        for label, size in enumerate(self.class_sizes().values()):
            places[self.labels == label] = np.arange(size)
        return places

    def part(self, name: str) -> np.ndarray:
        """One part of the split, which is 3:1:1 in each class.

        An event's part depends only on its place in its class, so it is the same in every mix of classes.

        Args:
            name: "train", "validation" or "test".

        Returns:
            The indices of its events.

        Example:
            >>> test = sample[sample.part("test")]
        """
        return np.flatnonzero(np.isin(self.places() % 5, _PARTS[name]))

    def checksum(self) -> int:
        total = zlib.crc32(repr(self.classes).encode())
        for array in *self.hits, self.offsets, self.labels, self.weights[self.weights != 1]:
            total = zlib.crc32(np.ascontiguousarray(array).data, total)
        return total

    def fingerprints(self) -> np.ndarray:
        """64 bits for each event, by which it is known in any sample. Empty events get 0."""
        columns, found = self.hits[:3], np.zeros(len(self), np.int64)
        for event, (start, end) in enumerate(pairwise(self.offsets.tolist())):
            if content := b"".join(column[start:end].tobytes() for column in columns):
                found[event] = int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)
        return found

    def repeats(self) -> np.ndarray:
        """Find the events that are copies of earlier ones.

        Returns:
            A mask that is true for each copy, and false for the first of its kind.

        Example:
            >>> distinct = sample[~sample.repeats()]
        """
        fingerprints = self.fingerprints()
        repeated = fingerprints != 0
        repeated[np.unique(fingerprints, return_index=True)[1]] = False
        return repeated

    def check_distinct(self) -> None:
        """Refuse repeated events: one copy could train, and another test."""
        if (repeated := self.repeats()).any():
            raise InputError(
                f"{repeated.sum():,} of {len(self):,} events repeat earlier ones, as those of two runs at "
                "one seed do; give each run its own seed= (--seed), or keep sample[~sample.repeats()] "
                "(tagger prepare --drop-repeats)"
            )

    def check_trainable(self) -> None:
        """Refuse a sample that repeats events or lacks a class, or in which a part would lack one."""
        if len(self.classes) < 2:
            raise InputError(f"training needs at least two classes, and every event is {self.classes[0]!r}")
        for name, size in self.class_sizes().items():
            if size < 5:
                raise InputError(f"the 3:1:1 split needs five events of each class, and {name!r} has {size}")
        balanced_weights(self.weights, self.labels, self.classes)
        self.check_distinct()

    def towers(self) -> Events:
        """The towers as four-momenta: `events=` for a jet env, and one by one the input of `jet_graph`.

        Returns:
            Events of massless towers, each with its class as its label.

        Example:
            >>> jets = cluster_jets(sample.towers(), "antikt", 0.4)
        """
        towers = self.particles(self.hits.kind == Kind.TOWER)
        per_event = {"label": np.array(self.classes)[self.labels], "weight": self.weights}
        return Events(towers.momenta, towers.offsets, {}, per_event)

    def particles(self, kept: np.ndarray) -> Events:
        """The hits of a mask as massless four-momenta, each with its `kind`."""
        et, eta, phi, kind = (column[kept] for column in self.hits[:4])
        momenta = from_columns({"pt": et, "eta": eta, "phi": phi})
        return Events(momenta, offsets_of(kept)[self.offsets], {"kind": kind})

    def save(self, path: PathLike) -> None:
        arrays = self.hits._asdict() | {name: getattr(self, name) for name in ("offsets", *_PER_EVENT)}
        about = {"version": VERSION, "classes": self.classes, "selection": self.selection}
        save_weights(path, _KIND, about | {"detector": self.detector, "tallies": self.tallies}, arrays)


def _added(tallies: Iterable[Mapping[str, Sequence[float]]]) -> dict[str, Sequence[float]]:
    totals: dict[str, Sequence[float]] = {}
    for own in tallies:
        totals |= {name: np.add(totals.get(name, 0), pair).tolist() for name, pair in own.items()}
    return totals


def balanced_weights(weights: np.ndarray, labels: np.ndarray, classes: Sequence[Any] = ()) -> np.ndarray:
    """Weights with a mean of 1 in each class, so that cross sections do not decide which class counts."""
    sizes, sums = np.bincount(labels), np.bincount(labels, weights)
    for label in np.flatnonzero((sizes > 0) & (sums <= 0)).tolist():
        name = classes[label] if classes else label
        raise InputError(f"the weights of class {name!r} add up to {sums[label]:g}, and must be above 0")
    return weights * sizes[labels] / sums[labels]


def split_by_source(sources: np.ndarray) -> np.ndarray:
    """An order of one class's events in which those of one source fall in the same part of the split.

    It leaves out a few events, to end on a whole five.
    """
    by_source: dict[Any, list[int]] = {}
    for event, source in enumerate(sources.tolist()):
        by_source.setdefault(source, []).append(event)
    places: list[list[int]] = [[] for _ in range(5)]
    for events in by_source.values():
        min(places, key=len).extend(events)
    return np.array(list(zip(*places, strict=False)), np.int64).ravel()


def is_sample_file(path: PathLike) -> bool:
    """Whether a file starts as ours do, with a length and then JSON, and not as any event format does."""
    with Path(path).open("rb") as file:
        return file.read(10)[4:] == b'\0\0\0\0{"'


def _is_consistent(sample: Sample) -> bool:
    return bool(
        (sample.offsets.shape, sample.jets.shape) == ((len(sample) + 1,), (len(sample), 2, 4))
        and all(column.ndim == 1 and are_offsets(sample.offsets, len(column)) for column in sample.hits)
        and ((sample.labels >= 0) & (sample.labels < len(sample.classes))).all()
    )


def load_sample(path: PathLike) -> Sample:
    """Open a sample.

    Args:
        path: a file that `Sample.save`, `tagger simulate` or `tagger prepare` wrote.

    Returns:
        The whole sample, in memory.

    Example:
        >>> sample = load_sample("events.sample")
    """
    about, arrays = load_weights(path, _KIND, VERSION)
    try:
        hits = as_hits([arrays[name] for name in Hits._fields])
        parts = arrays["offsets"], arrays["jets"], arrays["labels"]
        names = tuple(about["classes"]), about["selection"], about.get("detector", "")
        sample = Sample(hits, *parts, *names, arrays.get("weights", np.empty(0)), about.get("tallies", {}))
    except (KeyError, TypeError) as error:
        raise InputError(f"{path} lacks a part of a sample: {error}") from error
    if not _is_consistent(sample):
        raise InputError(f"{path} holds hits, jets and labels that do not fit each other")
    return sample


def _shared_detector(samples: Sequence[Sample]) -> str:
    classes = {sample.detector: sample.classes for sample in samples if sample.detector}
    if len(classes) > 1 and set(classes) != {"delphes", "none"}:  # a file's towers are mostly Delphes'
        uses = "; ".join(f"{' and '.join(own)}: {detector}" for detector, own in classes.items())
        raise InputError(
            f"these events have different detectors ({uses}), which a tagger would learn to tell apart; "
            "give all as towers, or all as particles with PDG ids and one detector= (--detector)"
        )
    return next(iter(classes), "")


def join(samples: Sequence[Sample]) -> Sample:
    """Put samples end to end.

    Args:
        samples: of one selection and one detector.

    Returns:
        One sample. Classes of the same name merge, and the first sample's signal stays the signal.

    Example:
        >>> sample = join([simulate("zprime", 20), simulate("qcd", 20)])
    """
    selections = {sample.selection for sample in samples}
    if len(selections) != 1:
        raise InputError(f"samples need one selection to be joined, and these have {sorted(selections)}")
    if len(samples) == 1:
        return samples[0]
    detector = _shared_detector(samples)
    classes = tuple(dict.fromkeys(name for sample in samples for name in sample.classes))
    return Sample(
        Hits(*map(np.concatenate, zip(*(sample.hits for sample in samples), strict=True))),
        offsets_of(np.concatenate([np.diff(sample.offsets) for sample in samples])),
        np.concatenate([sample.jets for sample in samples]),
        np.concatenate([sample.in_classes(classes).labels for sample in samples]),
        classes,
        samples[0].selection,
        detector,
        np.concatenate([sample.weights for sample in samples]),
        _added(sample.tallies for sample in samples),
    )
