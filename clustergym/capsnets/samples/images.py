"""What taggers see, drawn from a sample's hits. An image's rows run along η and its columns along φ."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from clustergym.capsnets.samples.calorimeter import azimuth_difference
from clustergym.capsnets.samples.graphs import GraphSize, draw_graphs
from clustergym.capsnets.samples.sample import BOTTOMS, Kind, Sample
from clustergym.core.options import one_of
from clustergym.jets.events import Events
from clustergym.jets.kinematics import TWO_PI

SIZE, POOLED_SIZE, JET_SIZE = 180, 45, 40
MAX_ETA = 2.5
#: Half the side of a jet image, in ΔR.
JET_REACH = 1.0
_GHOST_ET, _LEPTON_REACH = 1e-3, 0.05
_JET_GRAPH, _EVENT_GRAPH, _SMALL_JETS = GraphSize(80, 16), GraphSize(112, 24), GraphSize(64, 12, nested=False)
_OBJECTS = ((Kind.TOWER,), (Kind.LEPTON,), (Kind.LIGHT_JET,))


def _paint(shape: tuple[int, ...], index: tuple[np.ndarray, ...], values: np.ndarray) -> np.ndarray:
    """Images with each value added at its index, if it has one inside them."""
    inside = np.logical_and.reduce([(at >= 0) & (at < size) for at, size in zip(index, shape, strict=True)])
    images = np.zeros(shape, np.float32)
    pixels = np.ravel_multi_index(tuple(at[inside].astype(np.int64) for at in index), shape)
    np.add.at(images.reshape(-1), pixels, values[inside].astype(np.float32))
    return images


def _pixel(eta: np.ndarray, phi: np.ndarray, size: int = SIZE) -> tuple[np.ndarray, np.ndarray]:
    row = np.floor((eta.astype(np.float64) + MAX_ETA) * (size / (2 * MAX_ETA)))
    return row, np.floor(phi.astype(np.float64) * (size / TWO_PI)) % size


def event_images(
    sample: Sample, maps: tuple[tuple[Kind, ...], ...] = ((Kind.TOWER,),), size: int = SIZE
) -> np.ndarray:
    """E_T over |η| < 2.5 and all of φ, with one map for each group of kinds of hit."""
    map_of_kind = np.full(256, -1)
    for number, kinds in enumerate(maps):
        map_of_kind[list(kinds)] = number
    hits = sample.hits
    index = sample.event_of_hits(), map_of_kind[hits.kind], *_pixel(hits.eta, hits.phi, size)
    return _paint((len(sample), len(maps), size, size), index, hits.et)


def pooled_images(sample: Sample) -> np.ndarray:
    """log(1 + E_T / GeV) of the event image summed in blocks of 4x4."""
    return np.log1p(event_images(sample, size=POOLED_SIZE))


def ditop_images(sample: Sample) -> np.ndarray:
    """The 40x40 pixels around each leading jet, pasted at η = 0 and φ = π/2 and 3π/2 of an empty image."""
    hits, event = sample.hits, sample.event_of_hits()
    row, column = _pixel(hits.eta, hits.phi)
    visible = (hits.kind == Kind.TOWER) & (row >= 0) & (row < SIZE)
    half, pasted = JET_SIZE // 2, []
    for jet, centre in enumerate((SIZE // 4, 3 * SIZE // 4)):
        pt, eta, phi, _ = sample.jets[event, jet].T
        axis_row, axis_column = _pixel(eta, phi)
        down, across = row - axis_row, (column - axis_column + SIZE // 2) % SIZE - SIZE // 2
        near = visible & (pt > 0) & (np.minimum(down, across) >= -half) & (np.maximum(down, across) < half)
        pasted.append((event[near], SIZE // 2 + down[near], centre + across[near], hits.et[near]))
    event, row, column, et = map(np.concatenate, zip(*pasted, strict=True))
    return _paint((len(sample), 1, SIZE, SIZE), (event, np.zeros_like(event), row, column), et)


def jet_images(sample: Sample, jets: int = 1) -> np.ndarray:
    """A 40x40 map for each leading jet, centred on its E_T centroid and normalised to a sum of 1.

    Its principal axis runs along the rows, and it is flipped so that the upper half of each
    axis holds the most E_T.
    """
    hits = sample.hits
    own = (hits.jet >= 0) & (hits.jet < jets)
    event, jet, et = sample.event_of_hits()[own], hits.jet[own], hits.et[own].astype(np.float64)
    image = event * jets + jet
    share = et / np.bincount(image, et)[image]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(image, share * values)[image]

    x, y = hits.eta[own], azimuth_difference(hits.phi[own], sample.jets[event, jet, 2])
    x, y = x - mean(x), y - mean(y)
    angle = np.arctan2(2 * mean(x * y), mean(x * x - y * y)) / 2
    rotated = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    flipped = (np.where(mean(np.sign(axis)) < 0, -axis, axis) for axis in rotated)
    row, column = (np.floor((axis / JET_REACH + 1) * JET_SIZE / 2) for axis in flipped)
    images = _paint((len(sample), jets, JET_SIZE, JET_SIZE), (event, jet, row, column), share)
    return images / np.maximum(images.sum(axis=(2, 3), keepdims=True), np.float32(1e-30))


def _leading_jet(sample: Sample) -> Events:
    return sample.particles(sample.hits.jet == 0)


def _towers(sample: Sample) -> Events:
    return sample.particles(sample.hits.kind == Kind.TOWER)


def _pasted_jets(sample: Sample) -> Events:
    """The two leading jets, moved to η = 0 and φ = 0 and π."""
    hits = sample.hits
    _, eta, phi, _ = sample.jets[sample.event_of_hits(), hits.jet].T
    moved = hits._replace(eta=hits.eta - eta, phi=hits.phi - phi + np.pi * hits.jet)
    return replace(sample, hits=moved).particles(hits.jet >= 0)


def _with_objects(sample: Sample, origins: bool) -> Events:
    """Jets join as ghosts that tag their subjets. The lepton takes the place of its own towers."""
    hits, event = sample.hits, sample.event_of_hits()
    is_lepton, leptons = hits.kind == Kind.LEPTON, np.full((2, len(sample)), np.nan)
    leptons[:, event[is_lepton]] = hits.eta[is_lepton], hits.phi[is_lepton]
    apart = np.hypot(hits.eta - leptons[0, event], azimuth_difference(hits.phi, leptons[1, event]))
    kind = hits.kind if origins else np.where(np.isin(hits.kind, BOTTOMS), Kind.OTHER_B, hits.kind)
    tagged = hits._replace(et=np.where(kind >= Kind.LIGHT_JET, _GHOST_ET, hits.et), kind=kind)
    return replace(sample, hits=tagged).particles((kind != Kind.TOWER) | ~(apart < _LEPTON_REACH))


class View(NamedTuple):
    """A way to draw events, and the shape that it gives each: (maps, rows, columns), or a graph's one row.

    `scope` is how much it shows: "jet", "ditop", "event", "objects" or "truth".
    """

    draw: Callable[[Sample], np.ndarray]
    shape: tuple[int, ...]
    scope: str
    graph: GraphSize | None = None


def _event_view(scope: str, *maps: tuple[Kind, ...]) -> View:
    return View(partial(event_images, maps=maps), (len(maps), SIZE, SIZE), scope)


def _graph_view(scope: str, particles: Callable[[Sample], Events], size: GraphSize) -> View:
    return View(lambda sample: draw_graphs(particles(sample), size), (size.width,), scope, size)


VIEWS = {
    "event": _event_view("event", (Kind.TOWER,)),
    "objects": _event_view("objects", *_OBJECTS, BOTTOMS),
    "truth": _event_view("truth", *_OBJECTS, *((kind,) for kind in BOTTOMS)),
    "pooled": View(pooled_images, (1, POOLED_SIZE, POOLED_SIZE), "event"),
    "ditop": View(ditop_images, (1, SIZE, SIZE), "ditop"),
    "jet": View(jet_images, (1, JET_SIZE, JET_SIZE), "jet"),
    "jets": View(partial(jet_images, jets=2), (2, JET_SIZE, JET_SIZE), "ditop"),
    "event-graph": _graph_view("event", _towers, _EVENT_GRAPH),
    "jet-graph": _graph_view("jet", _leading_jet, _JET_GRAPH),
    "ditop-graph": _graph_view("ditop", _pasted_jets, _EVENT_GRAPH),
    "small-jets-graph": _graph_view("event", _towers, _SMALL_JETS),
    "objects-graph": _graph_view("objects", partial(_with_objects, origins=False), _SMALL_JETS),
    "truth-graph": _graph_view("truth", partial(_with_objects, origins=True), _SMALL_JETS),
}


def draw(sample: Sample, view: str = "event") -> np.ndarray:
    """Draw a sample's events as a tagger sees them. An event image takes 130 kB, so draw in batches.

    Args:
        sample: the events.
        view: "event", "pooled", "ditop", "jet", "jets", "objects" or "truth"; or "event-graph",
            "jet-graph", "ditop-graph", "small-jets-graph", "objects-graph" or "truth-graph".

    Returns:
        Dense float32 images, (events, maps, η, φ), or graphs, each packed in one row.

    Example:
        >>> draw(sample[:8], "jet").shape
        (8, 1, 40, 40)
    """
    return VIEWS[one_of("view", view, VIEWS)].draw(sample)


def randomly_turned(sample: Sample, rng: np.random.Generator) -> Sample:
    """Each event under a random symmetry of the collider: a turn about the beam, and mirrors in η and φ."""
    eta_sign, phi_sign = rng.choice(np.array([-1, 1], np.float32), (2, len(sample)))
    turn = rng.uniform(0, TWO_PI, len(sample)).astype(np.float32)
    hits, event, jets = sample.hits, sample.event_of_hits(), sample.jets.copy()
    jets[..., 1] *= eta_sign[:, None]
    jets[..., 2] = (jets[..., 2] * phi_sign[:, None] + turn[:, None]) % TWO_PI
    phi = (hits.phi * phi_sign[event] + turn[event]) % TWO_PI
    return replace(sample, hits=hits._replace(eta=hits.eta * eta_sign[event], phi=phi), jets=jets)
