"""Which family's `Task` serves each env id."""

import importlib

from clustergym.agents.task import Task
from clustergym.core.errors import InputError

_MODULES = {
    "LouvainCluster-v0": "graph_tasks",
    "LouvainPaper-v0": "graph_tasks",
    "LouvainModularity-v0": "graph_tasks",
    "KtCluster-v0": "jet_tasks",
    "AntiKtCluster-v0": "jet_tasks",
    "CambridgeCluster-v0": "jet_tasks",
    "JetMass-v0": "jet_tasks",
}


def task_for(env_id: str | None) -> Task:
    if env_id not in _MODULES:
        raise InputError(f"{env_id} is not a clustergym env; they are {', '.join(_MODULES)}")
    return importlib.import_module(f"clustergym.agents.{_MODULES[env_id]}").TASKS[env_id]
