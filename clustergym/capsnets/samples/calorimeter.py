"""A simple two-layer calorimeter, which turns particles into towers."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clustergym.core.errors import whole_number
from clustergym.core.ragged import entry_of_rows, group
from clustergym.jets.events import NEUTRINOS, Events
from clustergym.jets.inputs import as_events
from clustergym.jets.kinematics import TWO_PI, from_columns, transverse_momentum

COVERAGE = 3.2
BOTTOM, ELECTRON, MUON = 5, 11, 13
_ELECTROMAGNETIC = (ELECTRON, 22, 111)
_JOINED_PLACES = np.random.default_rng(0).random((10_007, 2))


class Layer(NamedTuple):
    """A grid of cells with the resolution stochastic / sqrt(E) ⊕ constant, and an E_T threshold in GeV.

    A cell's energy must also be `significance` times its resolution. Layers that are `joined` have one
    grid, and put the towers of a cell at one place in it.
    """

    eta_cells: int
    phi_cells: int
    stochastic: float
    constant: float
    threshold: float
    significance: float = 0.0
    joined: bool = False


ELECTROMAGNETIC = Layer(256, 256, 0.10, 0.007, 0.5)
HADRONIC = Layer(64, 64, 0.50, 0.03, 1.5)


def collider_coordinates(momenta: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """pT, pseudorapidity and azimuth of each row. A row along the beam has a large, finite η."""
    pt = transverse_momentum(momenta)
    eta = np.arcsinh(momenta[..., 2] / np.maximum(pt, 1e-30))
    return pt, eta, np.arctan2(momenta[..., 1], momenta[..., 0]) % TWO_PI


def azimuth_difference(phi: Any, other: Any) -> Any:
    """`phi - other`, wrapped to [-π, π)."""
    return (phi - other + math.pi) % TWO_PI - math.pi


def separations(momenta: np.ndarray, others: np.ndarray) -> np.ndarray:
    """ΔR from each row of `momenta` to each row of `others`, in one event or in each of many."""
    (_, eta, phi), (_, other_eta, other_phi) = collider_coordinates(momenta), collider_coordinates(others)
    return np.hypot(
        eta[..., None] - other_eta[..., None, :], azimuth_difference(phi[..., None], other_phi[..., None, :])
    )


def _read_out(events: Events, layer: Layer, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The event and momentum of each cell of one layer that passes its threshold."""
    _, eta, phi = collider_coordinates(events.momenta)
    inside = np.abs(eta) < COVERAGE
    height, width = 2 * COVERAGE / layer.eta_cells, TWO_PI / layer.phi_cells
    grid = len(events), layer.eta_cells, layer.phi_cells
    hit = entry_of_rows(events.offsets), (eta + COVERAGE) // height, phi // width
    struck = np.ravel_multi_index(tuple(index[inside].astype(np.int64) for index in hit), grid, "clip")
    cells, cell_of_particle = np.unique(struck, return_inverse=True)
    deposited = np.bincount(cell_of_particle, events.momenta[inside, 3], len(cells))
    resolution = np.hypot(layer.stochastic * np.sqrt(deposited), layer.constant * deposited)
    energy = rng.normal(deposited, resolution)
    if "explained" in events.per_particle:  # by tracks
        energy -= np.bincount(cell_of_particle, events.per_particle["explained"][inside], len(cells))
    event, row, column = np.unravel_index(cells, grid)
    # A random place in the cell keeps the grid from beating against an image's pixels.
    up, across = (
        _JOINED_PLACES[cells % len(_JOINED_PLACES)].T if layer.joined else rng.random((2, len(cells)))
    )
    eta, phi = (row + up) * height - COVERAGE, (column + across) * width
    et = energy / np.cosh(eta)
    seen = (et > layer.threshold) & (energy > layer.significance * resolution)
    return event[seen], from_columns({"pt": et[seen], "eta": eta[seen], "phi": phi[seen]})


def read_layers(
    events: Events, layers: tuple[Layer, Layer], rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """What `_read_out` gives for the electromagnetic layer, and for the hadronic one."""
    ids = np.abs(events.per_particle.get("pdg_id", np.zeros(len(events.momenta))))
    real = transverse_momentum(events.momenta) > 0
    fine = np.isin(ids, _ELECTROMAGNETIC)
    coarse = ~fine & ~np.isin(ids, (MUON, *NEUTRINOS))
    return [
        _read_out(events.keep(stopped & real), layer, rng)
        for stopped, layer in zip((fine, coarse), layers, strict=True)
    ]


def gathered(events: Events, parts: Sequence[tuple[np.ndarray, ...]], *names: str) -> Events:
    """The same events with other particles. Each part has their events, momenta and named columns."""
    event, momenta, *columns = map(np.concatenate, zip(*parts, strict=True))
    order, offsets = group(event, len(events))
    per_particle = {name: column[order] for name, column in zip(names, columns, strict=True)}
    return Events(momenta[order], offsets, per_particle, events.per_event, events.partons)


def towers(particles: Any, seed: int = 0) -> Events:
    """The massless towers of each event, ready for `cluster_jets`, `jet_graph` and a jet env's `events=`.

    Electrons and photons stop in the fine layer, muons and neutrinos in none, and all else in the coarse
    one. Particles without PDG ids count as hadrons.

    Args:
        particles: events in any form that `as_events` takes.
        seed: fixes the smearing.

    Returns:
        The same events, with towers in place of particles. Labels, weights and partons are kept.

    Example:
        >>> seen = towers(sample_events("qcd"), seed=1)
    """
    events, rng = as_events(particles), np.random.default_rng(whole_number("seed", seed, 0))
    return gathered(events, read_layers(events, (ELECTROMAGNETIC, HADRONIC), rng))
