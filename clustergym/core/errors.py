"""The errors that users are meant to read, and the checks that many of them share."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from types import ModuleType


class InputError(ValueError):
    """Bad input. The message names the cause and the place.

    It is a `ValueError`. A command prints it as one line, and exits with a status other than 0.

    Example:
        >>> import clustergym
        >>> try:
        ...     clustergym.cluster([("a", "b", -1.0)])
        ... except clustergym.InputError as error:
        ...     print("negative" in str(error))
        True
    """


class MissingExtraError(ImportError):
    """An optional dependency is not installed. The message gives the install line."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra brings it.

    Args:
        module: its name, as in an import statement.
        extra: the extra of clustergym that installs it.

    Returns:
        The module.

    Raises:
        MissingExtraError: if it is not installed.

    Example:
        >>> require("matplotlib", "plot").__name__
        'matplotlib'
    """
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
    """Check that `value` is a whole number in range, or raise an `InputError` that names it.

    Args:
        name: what the error calls it.
        value: what the user gave.
        least: the lowest value allowed.
        most: the highest, if there is one.

    Returns:
        The value as an int.

    Example:
        >>> whole_number("n_slots", 5, 2, 64)
        5
    """
    if not isinstance(value, Integral) or int(value) < least or (most is not None and int(value) > most):
        allowed = f"of at least {least}" if most is None else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}")
    return int(value)


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    """Check that `value` is a real number in range, or raise an `InputError` that names it.

    Args:
        name: what the error calls it.
        value: what the user gave.
        least: the lowest value allowed.
        most: the highest, if there is one.

    Returns:
        The value as a float.

    Example:
        >>> real_number("radius", 1, 0)
        1.0
    """
    if not isinstance(value, Real) or not least <= float(value) <= most:
        allowed = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
        raise InputError(f"{name} must be a number {allowed}, not {value!r}")
    return float(value)
