"""The ids of the environments, and the class behind each."""

import gymnasium as gym

ENTRY_POINTS = {
    "LouvainCluster-v0": "clustergym.envs.graphs.louvain.env:LouvainClusterEnv",
    "LouvainPaper-v0": "clustergym.envs.graphs.paper.env:LouvainPaperEnv",
    "LouvainModularity-v0": "clustergym.envs.graphs.modularity.env:LouvainModularityEnv",
    "KtCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "AntiKtCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "CambridgeCluster-v0": "clustergym.envs.jets.kt.env:KtClusterEnv",
    "JetMass-v0": "clustergym.envs.jets.jet_mass.env:JetMassEnv",
}
_OPTIONS = {"AntiKtCluster-v0": {"algorithm": "antikt"}, "CambridgeCluster-v0": {"algorithm": "cambridge"}}


def register_envs() -> None:
    for env_id, entry_point in ENTRY_POINTS.items():
        # The envs check call order and actions themselves; Gymnasium's wrappers would double a step's cost.
        gym.register(
            env_id,
            entry_point,
            vector_entry_point=f"clustergym.envs.vector:{env_id}",
            kwargs=_OPTIONS.get(env_id, {}),
            order_enforce=False,
            disable_env_checker=True,
        )
