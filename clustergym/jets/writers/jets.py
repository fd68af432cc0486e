"""Jets as a table of one jet a row."""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.core.files import PathLike, atomic_path, checked_ending
from clustergym.core.ragged import entry_of_rows, offsets_of
from clustergym.jets.nested import as_lists
from clustergym.jets.results import JetBatch, Jets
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
    columns |= {name: about[name][event] for name in ("run", "weight", "file") if name in about}
    columns["eta"] = jets.eta
    for name, values in jets.per_jet.items():
        if name in columns or np.shape(values) != event.shape:
            raise InputError(
                f"per_jet[{name!r}] must have a new name, and a value for each of {len(event)} jets"
            )
        columns[name] = np.asarray(values)
    if jets.original is not None:
        columns |= {"original_pt": jets.original.pt, "original_mass": jets.original.mass}
    return columns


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


def _write_parquet(tables: Iterable[dict[str, Any]], path: Path) -> None:
    write_tables(map(_arrow_table, tables), path)


def _branch(values: Any) -> Any:
    if isinstance(values, list):
        return as_lists(np.fromiter(chain(*values), np.int32), offsets_of([len(each) for each in values]))
    return require("awkward", "events").Array(values.astype(str) if values.dtype == object else values)


def _write_root(tables: Iterable[dict[str, Any]], path: Path) -> None:
    tree = None
    with path.open("w+b") as opened, require("uproot", "events").recreate(opened) as file:
        for columns in tables:
            branches = {name: _branch(values) for name, values in columns.items()}
            if tree is None:
                tree = file.mktree("jets", {name: each.type.content for name, each in branches.items()})
            if len(columns["jet"]):
                tree.extend(branches)
    if tree is None:
        raise InputError("there is nothing to write")


def write_jets(
    batches: Jets | JetBatch | Iterable[JetBatch], path: PathLike, *, constituents: bool = False
) -> None:
    """Write a table of one jet a row, with its event's number, run and weight, and the columns in `per_jet`.

    Args:
        batches: jets, or a stream of batches of them.
        path: a .csv, .parquet or .root file, which appears only when it is complete. ROOT's TTree is "jets".
        constituents: also list the indices of each jet's particles.

    Example:
        write_jets(cluster_jets("events.hepmc", min_pt=20), "jets.root")
    """
    writers = {".csv": _write_csv, ".parquet": _write_parquet, ".root": _write_root}
    write = writers[checked_ending(path, "jets", tuple(writers))]
    batches = batches.as_batch() if isinstance(batches, Jets) else batches
    with atomic_path(path) as scratch:
        write(jet_tables([batches] if isinstance(batches, JetBatch) else batches, constituents), scratch)
