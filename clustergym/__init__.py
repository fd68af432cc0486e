"""Gymnasium environments and agents that learn to cluster graphs and particle jets."""

from typing import TYPE_CHECKING

from clustergym.core.errors import InputError
from clustergym.core.lazy import lazy_names
from clustergym.envs.registry import register_envs

if TYPE_CHECKING:
    from clustergym.agents.agent import Agent
    from clustergym.agents.evaluation import evaluate
    from clustergym.agents.families.graphs.apply import cluster
    from clustergym.agents.families.jet_mass.apply import groom_jets
    from clustergym.agents.families.kt.apply import find_jets
    from clustergym.agents.families.scale.apply import sweep
    from clustergym.capsnets.tagging.jets import tag_jets

__all__ = [
    "Agent",
    "InputError",
    "__version__",
    "cluster",
    "evaluate",
    "find_jets",
    "groom_jets",
    "sweep",
    "tag_jets",
]
# Loaded on first use, since numba and torch take a while to import.
__getattr__ = lazy_names(
    __name__,
    {
        "Agent": "agents.agent",
        "cluster": "agents.families.graphs.apply",
        "evaluate": "agents.evaluation",
        "find_jets": "agents.families.kt.apply",
        "groom_jets": "agents.families.jet_mass.apply",
        "sweep": "agents.families.scale.apply",
        "tag_jets": "capsnets.tagging.jets",
    },
)
__version__ = "0.1.0"

register_envs()
