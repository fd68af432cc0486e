"""Beat Louvain by search: try each move, let the rule finish the episode, and keep what ends best."""

import gymnasium as gym
import networkx as nx

from clustergym.graphs import louvain

graph = nx.gnm_random_graph(60, 180, seed=0)
env = gym.make("LouvainCluster-v0", graph=graph)  # importing clustergym registers the id


def ending(state, action):
    env.set_state(state)
    while not (step := env.step(action))[2]:
        action = env.expert_action()
    return step[4]["modularity"]


env.reset(seed=0)
done = False
while not done:
    state, slots = env.get_state(), range(len(env.decision().candidates))
    best = max([env.expert_action(), *slots], key=lambda slot: ending(state, slot))  # ties go to the rule
    env.set_state(state)
    *_, done, _, info = env.step(best)
print(f"lookahead {info['modularity']:.4f}, Louvain {louvain(graph, seed=0).modularity:.4f}")
