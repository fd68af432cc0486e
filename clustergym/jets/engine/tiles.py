"""Where the current pseudojets lie in the rapidity-azimuth plane.

The plane is cut into wide columns of azimuth, and each column into thin tiles of rapidity. Pseudojets sit in
slots, tile after tile, so that the part of a column near a point is one short run of slots.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.intrinsics import LANES, close_lanes
from clustergym.core.compiled.jit import inlined, subroutine
from clustergym.jets.kinematics import TWO_PI

EMPTY = -1
#: The slots that one mask of bits covers.
SPAN = 64
#: The few particles beyond this rapidity share the end tiles.
TILED_RAPIDITY = 7.0


class Tiles(NamedTuple):
    head: Annotated[
        Any,
        record(
            columns=np.int64,
            rows=np.int64,
            columns_per_radian=np.float64,
            rows_per_rapidity=np.float64,
            lowest_rapidity=np.float64,
        ),
    ]
    first_slot: Annotated[np.ndarray, np.uint32]  # by tile
    slot_of: Annotated[np.ndarray, np.uint32]  # by pseudojet
    occupant: Annotated[np.ndarray, np.int32]  # the rest by slot
    rapidity: Annotated[np.ndarray, np.float64]  # infinite in an empty slot
    azimuth: Annotated[np.ndarray, np.float64]
    gap: Annotated[np.ndarray, np.float64]  # the ΔR² to its nearest, when that was found
    moving: Annotated[np.ndarray, np.float64]  # pseudojet, rapidity, azimuth and gap of those to be arranged


TILES = Layout(Tiles)
open_tiles = TILES.opener()


def tile_lengths(capacity: int) -> dict[str, int]:
    """The array lengths for events of up to `capacity` particles."""
    slots = 2 * capacity + 3 * LANES  # each merge can take one more; scans run over both ends
    by_slot = dict.fromkeys(("occupant", "rapidity", "azimuth", "gap"), slots)
    return {"first_slot": capacity + 4, "slot_of": capacity, "moving": 4 * capacity, **by_slot}


@inlined
def row_of(head: Any, rapidity: float) -> int:
    return int(min(max((rapidity - head.lowest_rapidity) * head.rows_per_rapidity, 0.0), head.rows - 1.0))


@inlined
def tile_of(head: Any, rapidity: float, azimuth: float) -> int:
    return min(int(azimuth * head.columns_per_radian), head.columns - 1) * head.rows + row_of(head, rapidity)


@inlined
def window(head: Any, rapidity: float, azimuth: float, reach: float) -> tuple[int, int, int, int]:
    """The first column, number of columns, first row and end row that cover a circle."""
    reach += 1e-9
    around = min(reach, math.pi)
    first = int((azimuth - around + TWO_PI) * head.columns_per_radian)
    count = min(int((azimuth + around + TWO_PI) * head.columns_per_radian) - first + 1, head.columns)
    return first, count, row_of(head, rapidity - reach), row_of(head, rapidity + reach) + 1


@inlined
def run_of(head: Any, first_slot: np.ndarray, column: int, first_row: int, end_row: int) -> tuple[Any, Any]:
    """The slots of some rows of a column of a `window`, whose columns count on around the circle."""
    column -= head.columns * ((column >= head.columns) + (column >= 2 * head.columns))
    base = column * head.rows
    return np.int64(first_slot[np.uint64(base + first_row)]), np.int64(first_slot[np.uint64(base + end_row)])


@inlined
def close_slots(plane: np.ndarray, start: int, end: int, own: int, bound: float) -> Any:
    """As bits from `start`, the other slots whose ΔR² from slot `own` is within `bound` or their own gap."""
    tiles, close = open_tiles(plane), 0
    rapidity, azimuth = tiles.rapidity[own], tiles.azimuth[own]
    for at in range(0, min(end - start, SPAN), LANES):
        close |= (
            close_lanes(start + at, rapidity, azimuth, tiles.rapidity, tiles.azimuth, tiles.gap, bound) << at
        )
    return close & ~((np.uint64(own - start) < np.uint64(SPAN)) << ((own - start) & (SPAN - 1)))


@inlined
def occupy(plane: np.ndarray, slot: int, pseudojet: int, rapidity: float, azimuth: float, gap: float) -> None:
    tiles, at = open_tiles(plane), np.uint64(slot)
    tiles.occupant[at], tiles.slot_of[np.uint64(pseudojet)] = pseudojet, slot
    tiles.rapidity[at], tiles.azimuth[at], tiles.gap[at] = rapidity, azimuth, gap


@inlined
def vacate(plane: np.ndarray, slot: int) -> None:
    tiles = open_tiles(plane)
    tiles.occupant[np.uint64(slot)], tiles.rapidity[np.uint64(slot)] = EMPTY, np.inf


@inlined
def stage(
    moving: np.ndarray, place: int, pseudojet: int, rapidity: float, azimuth: float, gap: float
) -> None:
    """Put a pseudojet in line for `arrange`."""
    at = 4 * place
    moving[at], moving[at + 1], moving[at + 2], moving[at + 3] = pseudojet, rapidity, azimuth, gap


@subroutine
def arrange(plane: np.ndarray, count: int) -> None:
    """Choose tiles that suit the `count` staged pseudojets, and sort them in by counting."""
    tiles = open_tiles(plane)
    head, moving, first_slot = tiles.head, tiles.moving, tiles.first_slot
    low, high = TILED_RAPIDITY, -TILED_RAPIDITY
    for at in range(count):
        low, high = min(low, moving[4 * at + 1]), max(high, moving[4 * at + 1])
    head.lowest_rapidity = max(low, -TILED_RAPIDITY)
    head.columns = max(1, int(math.sqrt(count) / 7))  # balances the runs in a scan against their length
    head.rows = max(1, count // head.columns)
    head.columns_per_radian = head.columns / TWO_PI
    head.rows_per_rapidity = head.rows / max(min(high, TILED_RAPIDITY) - head.lowest_rapidity, 1e-3)
    n_tiles = head.columns * head.rows
    for tile in range(n_tiles + 1):
        first_slot[tile] = 0
    for at in range(count):
        first_slot[tile_of(head, moving[4 * at + 1], moving[4 * at + 2])] += 1
    end = LANES
    for tile in range(n_tiles + 1):
        end += first_slot[tile]
        first_slot[tile] = end
    first_slot[n_tiles + 1] = len(tiles.occupant)
    for at in range(0, 4 * count, 4):
        tile = tile_of(head, moving[at + 1], moving[at + 2])
        first_slot[tile] -= 1
        occupy(
            plane, np.int64(first_slot[tile]), int(moving[at]), moving[at + 1], moving[at + 2], moving[at + 3]
        )
    for slot in range(LANES):
        vacate(plane, slot)
    for slot in range(end, end + count + LANES):
        vacate(plane, slot)


@subroutine
def close_ranks(plane: np.ndarray) -> None:
    """Arrange the remaining pseudojets again, so that scans do not wade through empty slots."""
    tiles, count = open_tiles(plane), 0
    for slot in range(LANES, tiles.first_slot[tiles.head.columns * tiles.head.rows]):
        if tiles.occupant[slot] != EMPTY:
            pseudojet = np.int64(tiles.occupant[slot])
            stage(tiles.moving, count, pseudojet, tiles.rapidity[slot], tiles.azimuth[slot], tiles.gap[slot])
            count += 1
    arrange(plane, np.int64(count))


@subroutine
def insert(plane: np.ndarray, pseudojet: int, rapidity: float, azimuth: float) -> None:
    """Place a pseudojet. If its tile is full, the next empty slot is passed back to it from tile to tile."""
    tiles = open_tiles(plane)
    home = tile = tile_of(tiles.head, rapidity, azimuth)
    slot = np.int64(tiles.first_slot[home])
    while tiles.occupant[slot] != EMPTY:
        slot += 1
    while tiles.first_slot[tile + 1] <= slot:
        tile += 1
    while tile > home:
        first = np.int64(tiles.first_slot[tile])
        if first != slot:
            moved = np.int64(tiles.occupant[first])
            occupy(plane, slot, moved, tiles.rapidity[first], tiles.azimuth[first], tiles.gap[first])
        tiles.first_slot[tile] += 1
        slot, tile = first, tile - 1
    occupy(plane, slot, pseudojet, rapidity, azimuth, 0.0)
