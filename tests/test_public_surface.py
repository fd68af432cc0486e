"""Every exported name exists and explains itself."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("clustergym/**/*.py"))
    if re.search(r"^__all__\b", path.read_text("utf-8"), re.MULTILINE)
]


def faults(thing):
    """What a reader of the reference would miss. Constants cannot carry a docstring."""
    thing = getattr(thing, "py_func", thing)  # a compiled kernel's source
    if not callable(thing):
        return []
    text = thing.__doc__ or ""
    # Dataclasses and named tuples make one up from their fields.
    found = [] if text and not text.startswith(f"{thing.__name__}(") else ["no docstring"]
    if inspect.isfunction(thing):
        result = thing.__annotations__.get("return", "Any")
        if str(result).removeprefix("typing.") == "Any":
            found.append("no return type")
        if not re.search(r"^\s*(Examples?:$|>>> )", text, re.MULTILINE):
            found.append("no example")
    return found


@pytest.mark.parametrize("name", MODULES)
def test_exported_names_are_documented(name):
    module = importlib.import_module(name)
    found = {export: faults(getattr(module, export)) for export in module.__all__}
    assert {export: missing for export, missing in found.items() if missing} == {}


def test_the_check_sees_each_fault():
    assert faults(lambda: None) == ["no docstring", "no return type", "no example"]
    assert {"clustergym", "clustergym.graphs", "clustergym.jets"} <= set(MODULES)
