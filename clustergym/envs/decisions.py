"""What an env hands to a researcher's own code: the decision at hand, and its whole state."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Decision:
    """The choice that the next action makes. Its arrays are read-only, and hold until the env next changes.

    Attributes:
        item: what is in hand. None once the episode is over, and in an env whose actions concern no one item.
        candidates: what each real slot stands for, by default its own number. Empty once the episode is over.
    """

    item: int | None
    candidates: np.ndarray

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                vars(self)[name] = view = value.view()
                view.flags.writeable = False


@dataclass(frozen=True, eq=False, repr=False)
class EnvState:
    """What `get_state` returns. Nothing changes it, so it can be restored any number of times."""

    family: type
    arena: np.ndarray
    random: Any  # the state of `np_random`, which picks later episodes
    attributes: dict[str, Any]
