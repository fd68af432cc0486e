"""The top-tagging data set's layout: a pandas table in HDF5, with one zero-padded jet a row.

It is read with h5py, because pandas and PyTables unpickle a file's attributes when they open it.
"""

import pickletools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.core.errors import InputError, require
from clustergym.core.ragged import offsets_of
from clustergym.core.running.tasks import counted
from clustergym.jets.events import Events, screened
from clustergym.jets.readers.stored import check_expansion, damage_reported

_AXES = ("PX", "PY", "PZ", "E")
_TOP = 6


def _blocks(group: Any) -> Iterator[tuple[list[str], Any, str | None]]:
    """pandas keeps columns in blocks. Yields each block's names, data set, and field there, if any."""
    if "table" in group:
        table = group["table"]
        for field in table.dtype.names[1:]:
            pickled = bytes(table.attrs[f"{field}_kind"])  # its strings are read off; nothing is run
            yield [text for _, text, _ in pickletools.genops(pickled) if isinstance(text, str)], table, field
        return
    for name in group:
        if name.startswith("block") and name.endswith("_items"):
            check_expansion(group[name].nbytes, group[name].id.get_storage_size())
            yield [item.decode() for item in group[name][:]], group[name.replace("_items", "_values")], None


def _rows(dataset: Any, rows: slice) -> np.ndarray:
    """Read in the file's own type, because h5py cannot convert the bit fields that hold pandas's booleans."""
    stored = dataset.id.get_type()
    if dataset.dtype.hasobject or stored.get_size() != dataset.dtype.itemsize:
        return dataset[rows]
    values = np.empty((len(range(len(dataset))[rows]), *dataset.shape[1:]), dataset.dtype)
    space = dataset.id.get_space()
    space.select_hyperslab((rows.start, *[0] * (values.ndim - 1)), values.shape)
    dataset.id.read(require("h5py", "events").h5s.create_simple(values.shape), space, values, stored)
    return values


def _columns(blocks: list[tuple[list[str], Any, str | None]], rows: slice) -> dict[str, np.ndarray]:
    read = {dataset.name: dataset for _, dataset, _ in blocks}
    read = {name: _rows(dataset, rows) for name, dataset in read.items()}
    columns: dict[str, np.ndarray] = {}
    for names, dataset, field in blocks:
        values = read[dataset.name][field] if field else read[dataset.name]
        if values.dtype.kind in "fiub":
            columns |= zip(names, values.reshape(len(values), -1).T, strict=False)
    return columns


def _events(columns: dict[str, np.ndarray], first: int, skip: bool) -> Events:
    width = next(index for index in range(len(columns) + 1) if f"E_{index}" not in columns)
    padded = np.array([[columns[f"{axis}_{index}"] for axis in _AXES] for index in range(width)]).transpose(
        2, 0, 1
    )
    real = padded.any(axis=2)
    per_event, partons = {}, None
    if "is_signal_new" in columns:
        per_event["label"] = np.where(columns["is_signal_new"] != 0, "top", "qcd")
    if "truthE" in columns:
        truth = np.column_stack([columns[f"truth{axis}"] for axis in _AXES])
        tops = truth[truth.any(axis=1)]
        about = {"pdg_id": np.full(len(tops), _TOP, np.int32), "parent": np.full(len(tops), -1, np.int32)}
        partons = Events(tops, offsets_of(truth.any(axis=1)), about, first_event=first)
    return screened(
        padded[real], offsets_of(real.sum(axis=1)), {}, per_event, partons, first_event=first, skip=skip
    )


def read_top_tagging(path: Path, size: int, skip_bad_events: bool = False) -> Iterator[Events]:
    """Batches of jets, each as an event, labelled "top" or "qcd"."""
    h5py = require("h5py", "events")
    require("hdf5plugin", "events")  # the Blosc compression that pandas offers
    with damage_reported("HDF5"), h5py.File(path, "r") as file:
        blocks = list(_blocks(file["table"])) if isinstance(file.get("table"), h5py.Group) else []
        if not any("E_0" in names for names, _, _ in blocks):
            raise InputError(
                "expected a pandas table under the key 'table', with columns E_0, PX_0, PY_0, PZ_0, ..."
            )
        for _, dataset, _ in blocks:
            check_expansion(dataset.nbytes, min(dataset.id.get_storage_size(), path.stat().st_size))
        firsts = range(0, len(blocks[0][1]), size)
        for first in counted(firsts, "reading events", len(firsts)):
            yield _events(_columns(blocks, slice(first, first + size)), first, skip_bad_events)
