"""A short cut for small events, such as one jet's constituents, that takes exactly the engine's steps.

Among so few, whole scans with no branches cost less than the engine's tiles and queue.
A key is the bits of d_ij R², with the lowest ones replaced by the two pseudojets, which for the beam are the
same. So one vector minimum finds both the distance and the pair. Each pair is in the key of at least one of
its members. If the remaining bits cannot tell two pairs apart, the event is left to the engine.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import inlined, subroutine
from clustergym.jets.definition import Rule
from clustergym.jets.engine.recombination import BEAM, beam_distance_of
from clustergym.jets.engine.schemes import add_up, momentum_of, winner_by_pt
from clustergym.jets.kinematics import direction, is_padding, separation
from clustergym.jets.results import History

_INDEX_BITS = 7
_ROWS = 1 << _INDEX_BITS
_PAIR = _ROWS * _ROWS - 1
_NO_KEY, _FAR = (2**63 - 1) & ~_PAIR, 1e100
#: Scans cover a multiple of this many rows, so that they have no remainder.
_BLOCK = 16
TIED = -1


class _Table(NamedTuple):
    head: Annotated[Any, record(rows=np.int64, radius2=np.float64, tied=np.bool_)]
    momenta: Annotated[np.ndarray, np.float64]
    rapidity: Annotated[np.ndarray, np.float64]  # _FAR in a row with no pseudojet
    azimuth: Annotated[np.ndarray, np.float64]
    beam_distance: Annotated[np.ndarray, np.float64]
    least_scale: Annotated[np.ndarray, np.float64]  # the least pt^2p that its key uses
    key: Annotated[np.ndarray, np.int64]


_TABLE = Layout(_Table)
open_table = _TABLE.opener(short_loops=True)
_BLANK = _TABLE.allocate(**dict.fromkeys(_Table._fields, _ROWS) | {"momenta": 4 * _ROWS})


def small_size(power: float) -> int:
    """The most rows for which the short cut pays, with AVX2. kt's keys go out of date more often."""
    return 80 if power > 0 else _ROWS


def allocate_table() -> np.ndarray:
    return _BLANK.copy()


@inlined
def _distance_bits(distance: float) -> np.int64:
    return np.float64(distance).view(np.int64) & ~_PAIR


@inlined
def _pair_distance(state: np.ndarray, a: int, b: int) -> float:
    table, i, j = open_table(state), np.uint64(a), np.uint64(b)
    apart = separation(table.rapidity[i], table.azimuth[i], table.rapidity[j], table.azimuth[j])
    return min(table.beam_distance[i], table.beam_distance[j]) * apart


@inlined
def _scan(state: np.ndarray, own: int, y: float, phi: float, rows: int) -> np.int64:
    """Put a pseudojet at this point, and find its key among the first rows."""
    table, at = open_table(state), np.uint64(own)
    scale, least = table.beam_distance[at], table.least_scale[at]
    lowest = _distance_bits(scale * table.head.radius2) | own
    flipped = lowest ^ _PAIR
    for row in range(rows & -_BLOCK):
        apart = separation(y, phi, table.rapidity[row], table.azimuth[row])
        key = _distance_bits(max(min(scale, table.beam_distance[row]), least) * apart) | row
        lowest, flipped = min(lowest, key), min(flipped, key ^ _PAIR)
    other = lowest & _PAIR
    table.head.tied |= lowest != flipped ^ _PAIR
    key = (lowest ^ other) | min(own, other) << _INDEX_BITS | max(own, other)
    table.rapidity[at], table.azimuth[at], table.key[at] = y, phi, key
    return key


@inlined
def _lowest_keys(state: np.ndarray) -> tuple[np.int64, np.int64]:
    """The least key, and the least with its pair's bits flipped, which is another's if there is a tie."""
    table = open_table(state)
    lowest = flipped = np.int64(_NO_KEY | _PAIR)
    for row in range(table.head.rows & -_BLOCK):
        lowest, flipped = min(lowest, table.key[row]), min(flipped, table.key[row] ^ _PAIR)
    return lowest, flipped


@inlined
def _place(state: np.ndarray, own: int, power: float) -> tuple[float, float]:
    table = open_table(state)
    px, py, pz, energy = momentum_of(table.momenta, own)
    table.beam_distance[np.uint64(own)] = beam_distance_of(px, py, power)
    return direction(px, py, pz, energy)


@inlined
def _load(state: np.ndarray, momenta: np.ndarray, rule: Rule) -> int:
    table, count = open_table(state), 0
    table.head.rows = (len(momenta) + _BLOCK - 1) & -_BLOCK
    table.head.radius2, table.head.tied = rule.radius * rule.radius, False
    for row in range(table.head.rows):
        table.rapidity[row], table.beam_distance[row], table.key[row] = _FAR, np.inf, _NO_KEY
    for row in range(len(momenta)):
        if not is_padding(momenta, row):
            for axis in range(4):
                table.momenta[4 * row + axis] = momenta[row, axis]
            table.rapidity[row], table.azimuth[row] = _place(state, row, rule.power)
            table.least_scale[row] = table.beam_distance[row]
            count += 1
    for row in range(len(momenta)):
        y, table.rapidity[row] = table.rapidity[row], _FAR
        if y != _FAR:  # a pair is left to its softer member, or with p = 0 to its later one
            _scan(state, row, y, table.azimuth[row], table.head.rows if rule.power else row + _BLOCK - 1)
    return count


@subroutine
def follow_if_clear(state: np.ndarray, momenta: np.ndarray, rule: Rule, history: History, start: int) -> int:
    """Write the engine's steps for a small event into `history` from `start`. Counts them, or is TIED."""
    table = open_table(state)
    head, steps, most = table.head, 0, _load(state, momenta, rule) - rule.fewest
    lowest, flipped = _lowest_keys(state)
    while steps < most and not head.tied:
        a, b = (lowest & _PAIR) >> _INDEX_BITS, lowest & (_ROWS - 1)
        i, j = np.uint64(a), np.uint64(b)
        # With p = 0 all are equally far from the beam, which takes the lowest index first.
        head.tied = (lowest != flipped ^ _PAIR) & ((a != b) | (rule.power != 0))
        distance = _pair_distance(state, a, b)
        if a != b and _distance_bits(distance) != lowest & ~_PAIR:  # one of them has changed since
            a = a if table.key[i] == lowest else b
            i = np.uint64(a)
            y, phi = table.rapidity[i], table.azimuth[i]
            table.rapidity[i], table.key[i] = _FAR, _NO_KEY
        else:
            distance = distance / head.radius2 if a != b else table.beam_distance[i]
            if distance > rule.d_cut:
                break
            at = np.uint64(start + steps)
            history.pseudojet[at], history.partner[at] = a, b if a != b else BEAM
            history.distance[at] = distance
            steps += 1
            table.rapidity[i] = table.rapidity[j] = _FAR
            table.key[i] = table.key[j] = _NO_KEY
            table.least_scale[i], table.beam_distance[j] = 0.0, np.inf
            if a == b:
                lowest, flipped = _lowest_keys(state)
                continue
            if rule.winner_takes_all:
                winner_by_pt(table.momenta, a, b)
            add_up(table.momenta, a, b)
            y, phi = _place(state, a, rule.power)
        lowest, flipped = _lowest_keys(state)  # without the new key, so that the two scans overlap
        key = _scan(state, a, y, phi, head.rows)
        lowest, flipped = min(lowest, key), min(flipped, key ^ _PAIR)
    return TIED if head.tied else steps
