"""What the reading options of graphs and of events share."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, Self, TypeVar, get_args

import numpy as np

from clustergym.core.errors import InputError

Converted = TypeVar("Converted")


def spelt(option: str) -> str:
    """An option as Python and the command line spell it."""
    return f"{option}= (--{option.replace('_', '-')})"


def one_of(what: str, name: str, choices: Collection[str]) -> str:
    """Return `name`, or refuse it and list the choices."""
    if name not in choices:
        raise InputError(f"the {what} must be one of {', '.join(choices)}, not {name!r}")
    return name


@dataclass(frozen=True)
class ReadingOptions:
    """A subclass's fields are the keywords of functions, and the options of commands."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value, kinds = getattr(self, field.name), get_args(field.type) or (field.type,)
            alike = {int: Integral, bool: (bool, np.bool_, Integral), list: (list, tuple)}
            if not any(isinstance(value, alike.get(kind, kind)) for kind in kinds):  # type: ignore[arg-type]
                raise InputError(f"{spelt(field.name)} cannot be {value!r}")
        try:
            "a".encode(encoding := getattr(self, "encoding", "utf-8"))
        except (LookupError, ValueError) as error:
            raise InputError(f"{spelt('encoding')}: {encoding!r} is not a known text encoding") from error

    @classmethod
    def of(cls, **given: Any) -> Self:
        """From keywords that a user typed, so that a misspelt one is bad input."""
        known = [field.name for field in fields(cls)]
        for name in given.keys() - set(known):
            raise InputError(f"there is no option {name!r}; the reading options are {', '.join(known)}")
        return cls(**given)

    def refuse(self, source: str, *names: str) -> None:
        """Refuse those of these options that were given, since they mean nothing for this source."""
        for name in names:
            if (value := getattr(self, name)) != getattr(type(self), name):
                raise InputError(f"{spelt(name)} is not for {source}, but is {value!r}")


def without_options(convert: Callable[..., Converted], given: Any, **own: Any) -> Converted:
    """`convert(given, **own)`, for a caller that takes no other reading options, and says where they go."""
    try:
        return convert(given, **own)
    except InputError as error:
        if "(--" not in str(error):
            raise
        raise InputError(f"{error}; give that to {convert.__name__}, and pass its result here") from error
