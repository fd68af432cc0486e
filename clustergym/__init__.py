"""Gymnasium environments and agents that learn to cluster graphs and particle jets."""

import importlib
from typing import TYPE_CHECKING, Any

from clustergym.envs import register_envs

if TYPE_CHECKING:
    from clustergym.agents.clustering import cluster

__all__ = ["cluster"]
#: Loaded on first use, since numba takes a while to import.
_HOMES = {"cluster": "clustergym.agents.clustering"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'clustergym' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


register_envs()
