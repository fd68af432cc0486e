import gymnasium as gym
import networkx as nx
from stable_baselines3 import DQN

from clustergym import cluster
from clustergym.graphs import louvain

env = gym.make("LouvainSearch-v0")  # importing clustergym registers the id
model = DQN("MlpPolicy", env, gamma=1.0, learning_rate=5e-4, target_update_interval=500, batch_size=64)
model.learn(100_000)  # about a minute

graph = nx.barabasi_albert_graph(1000, 3, seed=0)
print(f"DQN {cluster(graph, agent=model).modularity:.4f}, Louvain {louvain(graph).modularity:.4f}")
