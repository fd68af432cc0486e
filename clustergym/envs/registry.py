"""The ids of the environments, and the class behind each."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym

from clustergym.core.errors import InputError

ENTRY_POINTS = {
    "LouvainCluster-v0": "clustergym.envs.graphs.louvain.env:LouvainClusterEnv",
    "LouvainPaper-v0": "clustergym.envs.graphs.paper.env:LouvainPaperEnv",
    "LouvainModularity-v0": "clustergym.envs.graphs.modularity.env:LouvainModularityEnv",
    "LouvainSearch-v0": "clustergym.envs.graphs.search.env:LouvainSearchEnv",
    "LouvainScale-v0": "clustergym.envs.graphs.scale.env:LouvainScaleEnv",
    "KtCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "AntiKtCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "CambridgeCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "JetMass-v0": "clustergym.envs.jets.jet_mass.env:JetMassEnv",
    "JetMassTracks-v0": "clustergym.envs.jets.jet_mass.env:JetMassEnv",
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "AntiKtCluster-v0": {"algorithm": "antikt"},
    "CambridgeCluster-v0": {"algorithm": "cambridge"},
    "JetMassTracks-v0": {"tracks": True},
}
#: For each id that a user has registered, its `task`.
USER_TASKS: dict[str, Any] = {}


def _add(env_id: str, entry_point: Any, options: dict[str, Any]) -> None:
    # The envs check call order and actions themselves; Gymnasium's wrappers would double a step's cost.
    gym.register(
        env_id,
        entry_point,
        vector_entry_point=f"clustergym.envs.vector:{env_id}",
        kwargs=options,
        order_enforce=False,
        disable_env_checker=True,
    )


def register_envs() -> None:
    for env_id, entry_point in ENTRY_POINTS.items():
        _add(env_id, entry_point, _OPTIONS.get(env_id, {}))


def register(env_id: str, entry_point: Callable[..., Any] | str, *, task: Any = None, **options: Any) -> None:
    """Give a family of your own an id, for `gym.make`, `gym.make_vec` and the learners.

    Args:
        env_id: a new id, such as "Mine-v0".
        entry_point: a subclass of `SlotEnv`, a function that makes an env, or either as "module:name".
        task: for `train`, the id of the shipped env whose settings and validation to use, or a `Task`.
        **options: default arguments of the env.

    Example:
        >>> register("WideLouvain-v0", ENTRY_POINTS["LouvainCluster-v0"], n_slots=9)
        >>> gym.make_vec("WideLouvain-v0", 4).reset(seed=0)[0].shape
        (4, 36)
    """
    if env_id in ENTRY_POINTS:
        raise InputError(f"{env_id} is a shipped env: give yours another id")
    if not (callable(entry_point) or (isinstance(entry_point, str) and ":" in entry_point)):
        raise InputError(f'the entry point must be a class, a function or "module:name", not {entry_point!r}')
    if isinstance(task, str) and task not in ENTRY_POINTS:
        raise InputError(f"task must be a Task or one of {', '.join(ENTRY_POINTS)}, not {task!r}")
    _add(env_id, entry_point, options)
    USER_TASKS[env_id] = task
