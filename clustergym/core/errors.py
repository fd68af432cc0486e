"""The errors that users are meant to read, and the checks that many of them share."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and the place."""


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install line."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'{error.name} is not installed; in your clustergym checkout, run: pip install ".[{extra}]"'
        ) from error


@contextmanager
def refusing_unknown_options() -> Iterator[None]:
    """For keywords that users typed: a misspelt or mistyped one is bad input, not a crash."""
    try:
        yield
    except TypeError as error:
        cause = str(error).split(" was raised from")[0]  # Gymnasium appends every argument
        raise InputError(f"a setting or env option is not valid: {cause}") from error


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """Return `value` as an int, or refuse it by name."""
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """Return `value` as a float, or refuse it by name."""
    if not isinstance(value, Real) or not least <= float(value) <= most:
        allowed = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a number {allowed}, not {value!r}")
    return float(value)
