"""Awkward and dask-awkward arrays: results that keep the input's lists, missing entries and own records."""

import importlib.util
import sys
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol

import numpy as np

from clustergym.core.errors import require


class Awkward(Protocol):
    """An array of awkward or dask-awkward, neither of which need be installed."""

    @property
    def layout(self) -> Any: ...
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, where: Any) -> Any: ...
    def __len__(self) -> int: ...


class Lazy(Awkward, Protocol):
    """A dask-awkward array."""

    @property
    def npartitions(self) -> int: ...


def _is_array_of(package: str, source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get(package), "Array", ()))


def is_lazy(source: object) -> bool:
    return _is_array_of("dask_awkward", source)


def list_depth(source: Any) -> int:
    """1 for an awkward array of lists of particles, 2 for lists of those, and so on; else less."""
    if not (is_lazy(source) or _is_array_of("awkward", source)):
        return 0
    return source.ndim - (1 if source.fields else 2)


def _layout_of(values: Any) -> Any:
    ak = require("awkward", "events")
    is_numbers = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
    return ak.contents.NumpyArray(values) if is_numbers else ak.Array(values).layout


def as_lists(values: Any, offsets: np.ndarray) -> Awkward:
    ak = require("awkward", "events")
    lists = ak.contents.ListOffsetArray(ak.index.Index64(offsets), _layout_of(values))
    return ak.Array(lists, behavior=getattr(values, "behavior", None))


def as_records(fields: Mapping[str, Any], name: str | None = None) -> Awkward:
    """One record for each row of these columns. Named ones get the methods of `vector`, if that is there."""
    behavior = None
    if name and importlib.util.find_spec("vector"):
        behavior = importlib.import_module("vector.backends.awkward").behavior
    ak = require("awkward", "events")
    contents = list(map(_layout_of, fields.values()))
    records = ak.contents.RecordArray(
        contents, list(fields), parameters={"__record__": name} if name else None
    )
    return ak.Array(records, behavior=behavior)


def with_own_constituents(found: Awkward, particles: Awkward) -> Awkward:
    """Replace the rows of `particles` in any field `constituents` by the records there, without a copy."""
    ak = sys.modules["awkward"]

    def replaced(layout: Any) -> Any:
        if layout.is_list:
            return layout.copy(content=replaced(layout.content))
        if not (layout.is_record and "constituents" in layout.fields):
            return layout
        contents, at = list(layout.contents), layout.fields.index("constituents")
        rows = ak.index.Index64(contents[at].content.data)
        contents[at] = contents[at].copy(content=ak.contents.IndexedArray.simplified(rows, particles.layout))
        return layout.copy(contents=contents)

    behavior = {**(found.behavior or {}), **(particles.behavior or {})}
    return ak.Array(replaced(found.layout), behavior=behavior or None, attrs=particles.attrs)


def map_lists(source: Any, fields: list[str], compute: Callable[[Awkward], Any]) -> Any:
    """Replace each innermost list of particles by one entry of what `compute` makes of all those lists.

    Only these `fields` of the particles are read. A dask-awkward array stays lazy.
    """
    if is_lazy(source):
        return source.map_partitions(partial(map_lists, fields=fields, compute=compute), label="clustergym")
    ak, behaviors = sys.modules["awkward"], []
    is_rehearsal = ak.backend(source) == "typetracer"  # dask finds the result's type, and the columns to read

    def descend(layout: Any, depth: int) -> Any:
        if layout.is_option:
            option = layout.to_IndexedOptionArray64()
            index = option.index
            if not is_rehearsal:
                index = ak.index.Index64(np.where(index.data < 0, -1, np.cumsum(index.data >= 0) - 1))
            return ak.contents.IndexedOptionArray.simplified(index, descend(option.project(), depth))
        if layout.is_indexed:
            return descend(layout.project(), depth)
        lists = (layout.to_RegularArray() if layout.is_numpy else layout).to_ListOffsetArray64(True)
        if depth > 1:
            inner = lists.content if is_rehearsal else lists.content[: lists.offsets[-1]]
            return ak.contents.ListOffsetArray(lists.offsets, descend(inner, depth - 1))
        needed = ak.Array(lists[fields] if fields else lists, behavior=source.behavior)
        found = ak.Array(compute(ak.typetracer.length_zero_if_typetracer(needed)))
        if is_rehearsal:
            found = ak.Array(found.layout.to_typetracer(forget_length=True), behavior=found.behavior)
        found = with_own_constituents(found, ak.Array(lists.content, behavior=source.behavior))
        behaviors.append(found.behavior)
        return found.layout

    return ak.Array(descend(source.layout, list_depth(source)), behavior=behaviors[0], attrs=source.attrs)
