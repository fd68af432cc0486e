import gymnasium as gym
import networkx as nx
from stable_baselines3 import DQN

from clustergym.graphs import louvain

env = gym.make("LouvainCluster-v0")  # importing clustergym registers the id
model = DQN("MlpPolicy", env, gamma=0.0, learning_rate=2e-3, seed=0).learn(20_000)

graph = nx.les_miserables_graph()
observation, done = env.reset(seed=0, options={"graph": graph})[0], False
while not done:
    observation, _, done, _, info = env.step(model.predict(observation, deterministic=True)[0])
print(f"DQN {info['modularity']:.4f}, Louvain {louvain(graph).modularity:.4f}")
