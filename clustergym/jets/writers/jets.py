"""Jets as a table of one jet a row."""

import csv
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.files import PathLike, atomic_path, checked_ending
from clustergym.core.ragged import entry_of_rows, offsets_of
from clustergym.jets.results import JetBatch
from clustergym.jets.writers.events import write_tables


def jet_columns(jets: JetBatch, constituents: bool = False) -> dict[str, Any]:
    """The table's columns. Jets count from each event's hardest.

    `event` is the source's own number, with its place from 0 in `entry`, or else that place.
    """
    about = jets.events.per_event
    event = entry_of_rows(jets.offsets)
    members, sizes = jets.members()
    columns: dict[str, Any] = {
        "event": about.get("event", jets.events.entries)[event],
        "jet": np.arange(len(event)) - jets.offsets[event],
        "pt": jets.pt,
        "rapidity": jets.rapidity,
        "phi": jets.phi,
        "mass": jets.mass,
        **dict(zip(("px", "py", "pz", "E"), jets.momenta.T, strict=True)),
        "n_constituents": sizes,
    }
    if constituents:
        flat = members.tolist()
        columns["constituents"] = [flat[start:end] for start, end in pairwise(offsets_of(sizes).tolist())]
    if "event" in about:
        columns["entry"] = jets.events.entries[event]
    return columns | {name: about[name][event] for name in ("run", "weight") if name in about}


def jet_tables(batches: Iterable[JetBatch], constituents: bool = False) -> Iterator[dict[str, Any]]:
    """`jet_columns` of each batch, all with the columns of the first. What a later one lacks is NaN."""
    names: list[str] = []
    for jets in batches:
        columns = jet_columns(jets, constituents)
        names = names or list(columns)
        yield {name: columns.get(name, np.full(len(jets.momenta), np.nan)) for name in names}


def jet_rows(columns: dict[str, Any]) -> Iterator[tuple[Any, ...]]:
    """`jet_columns` row by row, as plain Python values."""
    return zip(
        *(values if isinstance(values, list) else values.tolist() for values in columns.values()), strict=True
    )


def _write_csv(tables: Iterable[dict[str, Any]], path: Path) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        for index, columns in enumerate(tables):
            if index == 0:
                writer.writerow(columns)
            writer.writerows(jet_rows(columns))


def _arrow_table(columns: dict[str, Any]) -> Any:
    import pyarrow as arrow

    lists = arrow.list_(arrow.int32())  # stated, because a batch with no jets would not show it
    return arrow.table(
        {name: arrow.array(v, lists if isinstance(v, list) else None) for name, v in columns.items()}
    )


def write_jets(batches: JetBatch | Iterable[JetBatch], path: PathLike, *, constituents: bool = False) -> None:
    """Write one batch of jets, or a stream of them, as .csv or .parquet."""
    suffix = checked_ending(path, "jets", (".csv", ".parquet"))
    tables = jet_tables([batches] if isinstance(batches, JetBatch) else batches, constituents)
    with atomic_path(path) as scratch:
        if suffix == ".csv":
            _write_csv(tables, scratch)
        else:
            write_tables(map(_arrow_table, tables), scratch)
