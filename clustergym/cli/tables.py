"""Printing tables in aligned columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

_MOST_IN_A_CELL = 7


def _cell(value: Any, style: str) -> str:
    if isinstance(value, list):
        shown = " ".join(_cell(each, style).removesuffix("%") for each in value[:_MOST_IN_A_CELL])
        return shown + " ..." * (len(value) > _MOST_IN_A_CELL)
    if isinstance(value, dict):  # a measurement, which is a lower limit if it has no error
        figure, error = format(value["value"], style), value["error"]
        return f"> {figure}" if error is None else f"{figure} +- {error:{style}}"
    return "-" if value is None else format(value, style)


def print_table(batches: Iterable[Mapping[str, Sequence[Any]]], styles: Mapping[str, str]) -> None:
    """Print each batch of columns as it comes. A column with a format in `styles` is aligned to the right."""
    widths: dict[str, int] = {}
    for index, batch in enumerate(batches):
        columns = []
        for title, values in batch.items():
            style = styles.get(title, "")
            cells = [title.replace("_", " ")] if index == 0 else []
            cells += [_cell(value, style) for value in values]
            width = widths[title] = max([widths.get(title, 0), *map(len, cells)])
            columns.append([cell.rjust(width) if style else cell.ljust(width) for cell in cells])
        for row in zip(*columns, strict=True):
            print("  ".join(row).rstrip())
