"""For an RL researcher: your own graphs, reward and agent."""

import gymnasium as gym
import networkx as nx
import numpy as np

from clustergym.agents.dqn import DQN
from clustergym.graphs import louvain


def my_graphs(seed):
    return nx.relaxed_caveman_graph(8, 8, 0.2, seed=seed)


class PaidInModularity(gym.Wrapper):
    def step(self, action):
        before = self.unwrapped.modularity()
        observation, _, terminated, truncated, info = self.env.step(action)
        return observation, 100 * (self.unwrapped.modularity() - before), terminated, truncated, info


def make_env():
    return PaidInModularity(gym.make("LouvainCluster-v0", graph=my_graphs))


def my_agent(observation):
    """Any function of the observation is an agent. It has a row per slot, and a dummy's row is -1."""
    link, expected, _gain, _stays = observation.reshape(-1, 4).T
    return np.where(link >= 0, link - expected, -np.inf).argmax()


def play(policy, graph):
    env = make_env()
    observation, done = env.reset(seed=0, options={"graph": graph})[0], False
    while not done:
        observation, _, done, _, info = env.step(policy(observation))
    return info["modularity"]


model = DQN(make_env, seed=0, gamma=0.0, hidden=(32, 32), learning_rate=5e-3, updates_per_step=1 / 16)
model.learn(12_000)
unseen = nx.relaxed_caveman_graph(20, 8, 0.2, seed=1)
learned = play(lambda observation: model.predict(observation)[0], unseen)
print(f"DQN {learned:.4f}, by hand {play(my_agent, unseen):.4f}, Louvain {louvain(unseen).modularity:.4f}")
