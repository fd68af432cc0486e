"""MaskablePPO on batched envs, saved without pickle and then run compiled."""

import networkx as nx
import torch
from sb3_contrib import MaskablePPO

import clustergym
from clustergym.agents.sb3 import SB3VecEnv, export_agent

env = SB3VecEnv("LouvainCluster-v0", n_envs=64)
settings = {"gamma": 0.0, "learning_rate": 3e-3, "n_steps": 32, "batch_size": 512, "n_epochs": 4}
model = MaskablePPO("MlpPolicy", env, policy_kwargs={"activation_fn": torch.nn.ReLU}, seed=0, **settings)
export_agent(model.learn(60_000)).save("ppo.safetensors")

graph = nx.les_miserables_graph()
mine, classic = (clustergym.cluster(graph, agent).modularity for agent in ("ppo.safetensors", "louvain"))
print(f"MaskablePPO {mine:.4f}, Louvain {classic:.4f}")
