"""Tables that are already columns: pandas, polars, Arrow, Parquet and Python rows."""

import contextlib
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from clustergym.core.errors import InputError
from clustergym.core.tables.table import Block, Table


class FrameTable(Table):
    """`keys` are the titles as the user has them. A column that Arrow would alter stays a NumPy array."""

    def __init__(self, keys: Sequence[Hashable], columns: Iterable[Any]) -> None:
        self.keys, self.titles = keys, [str(key) for key in keys]
        columns = [_column(values) for values in columns]
        n_rows, n_sampled = len(columns[0]) if columns else 0, max(40, min(1000, 40_000 // (len(keys) or 1)))
        self.sample = [[_text(value) for value in column[:n_sampled].tolist()] for column in columns]
        self.all_sampled = n_rows <= n_sampled
        self.blocks = iter([Block(columns, range(n_rows))])


def frame_table(frame: Any) -> FrameTable:
    """A pandas frame with its index, unless that only counts rows, or anything that Arrow can take."""
    if not hasattr(frame, "iloc"):
        table = pa.table(frame)
        return FrameTable(table.column_names, table.columns)
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if frame.shape[0] == frame.shape[1] and set(index) == set(frame.columns):
        levels = [index.to_flat_index().rename(None)]
    elif index.names == [None] and index.dtype.kind in "iu":
        levels = []
    keys = ["" if level.name is None else level.name for level in levels] + list(frame.columns)
    return FrameTable(keys, levels + [column for _, column in frame.items()])


def parquet_table(contents: bytes) -> FrameTable:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(pa.BufferReader(contents)).read(use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"it is no Parquet file, or is damaged ({error})") from error
    # pandas stores an unnamed index last. Row names come first, and row numbers are of no use.
    index = [name for name in table.column_names if name == "__index_level_0__"]
    names = [name for name in table.column_names if name not in index]
    if index and len(table) == len(names) and {*map(str, table[index[0]].to_pylist())} == {*names}:
        return FrameTable(["", *names], table.select(index + names).columns)
    return FrameTable(names, table.select(names).columns)


def _text(value: Any) -> str:
    return "" if value is None else str(int(value) if isinstance(value, bool) else value)


def _column(values: Any) -> Any:
    with contextlib.suppress(pa.ArrowException, OverflowError):
        column = values if isinstance(values, pa.ChunkedArray) else pa.array(values, from_pandas=True)
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
        if pa.types.is_dictionary(column.type):
            column = _column(pa.chunked_array([column.dictionary])).take(column.indices)
        if "string" in str(column.type) and not pa.types.is_nested(column.type):
            return column.cast(pa.large_string())
        if pa.types.is_primitive(column.type) or isinstance(values, pa.ChunkedArray):
            return column
    return np.fromiter(values, object, len(values))
