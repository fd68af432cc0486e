"""The environments. This file stays light: `import clustergym` runs it to register the ids."""

from typing import TYPE_CHECKING

from clustergym.core.lazy import lazy_names
from clustergym.envs.registry import ENTRY_POINTS, register

if TYPE_CHECKING:
    from clustergym.envs.base import SlotEnv
    from clustergym.envs.custom import Customised
    from clustergym.envs.rollout import play

__all__ = ["ENTRY_POINTS", "Customised", "SlotEnv", "play", "register"]
# Loaded on first use, since numba and torch take a while to import.
__getattr__ = lazy_names(__name__, {"Customised": "custom", "SlotEnv": "base", "play": "rollout"})
