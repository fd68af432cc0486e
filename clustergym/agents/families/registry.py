"""Which family's `Task` serves each env id."""

import importlib

from clustergym.agents.families.task import Task
from clustergym.core.errors import InputError
from clustergym.envs.registry import USER_TASKS

_FAMILIES = {
    "LouvainCluster-v0": "graphs",
    "LouvainPaper-v0": "graphs",
    "LouvainModularity-v0": "graphs",
    "LouvainSearch-v0": "search",
    "LouvainScale-v0": "scale",
    "KtCluster-v0": "kt",
    "AntiKtCluster-v0": "kt",
    "CambridgeCluster-v0": "kt",
    "JetMass-v0": "jet_mass",
    "JetMassTracks-v0": "jet_mass",
}


def task_for(env_id: str | None) -> Task:
    if env_id in USER_TASKS:
        task = USER_TASKS[env_id]
        if not isinstance(task, Task | str):
            raise InputError(
                f"{env_id} has no settings to train with: register it with task=, an id or a Task"
            )
        return task if isinstance(task, Task) else task_for(task)
    if env_id not in _FAMILIES:
        raise InputError(f"{env_id} is not a clustergym env; they are {', '.join(_FAMILIES)}")
    return importlib.import_module(f"clustergym.agents.families.{_FAMILIES[env_id]}.settings").TASKS[env_id]
