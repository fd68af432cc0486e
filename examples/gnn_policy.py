"""A graph neural network learns Louvain's moves from the reward, and sees the graph in place of features."""

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from clustergym.graphs import louvain
from clustergym.graphs.generators import planted_graph

N_SLOTS = 5


def tensors(decisions):
    """A padded batch: links and degrees as shares, and for each slot two marks on every node."""
    size = max(len(now.degree) for now in decisions)
    links, shares = np.zeros((len(decisions), size, size)), np.zeros((len(decisions), size))
    marks = np.zeros((len(decisions), N_SLOTS, size, 2))
    for row, now in enumerate(decisions):
        if now.item is not None:
            count = len(now.degree)
            links[row, :count, :count] = now.adjacency().toarray() / now.degree[:, None].clip(1e-12)
            shares[row, :count] = now.degree / now.degree.sum()
            marks[row, : len(now.candidates), :count, 0] = now.community == now.candidates[:, None]
            marks[row, :, now.item] = 0, 1
    return [torch.tensor(each, dtype=torch.float32) for each in (links, shares, marks)]


class Policy(nn.Module):
    """One round of messages. A slot is scored from the node in hand and from a mean over the graph."""

    def __init__(self, width=16):
        super().__init__()
        self.own, self.message = nn.Linear(2, width), nn.Linear(2, width, bias=False)
        self.score = nn.Linear(2 * width, 1)

    def forward(self, decisions, masks):
        links, shares, marks = tensors(decisions)
        hidden = torch.relu(self.own(marks) + self.message(links[:, None] @ marks))
        in_hand, overall = (hidden * marks[..., 1:]).sum(2), (hidden * shares[:, None, :, None]).sum(2)
        logits = 10 * self.score(torch.cat([in_hand, overall], -1))[..., 0]
        return torch.distributions.Categorical(logits=logits.masked_fill(~torch.tensor(masks), -1e9))


def play(policy, graph):
    env = gym.make("LouvainCluster-v0", graph=graph)
    env.reset(seed=0)
    done = False
    while not done:
        *_, done, _, info = env.step(policy([env.decision()], env.action_masks()[None]).mode.item())
    return info["modularity"]


torch.manual_seed(0)
policy, unseen = Policy(), planted_graph(120, seed=100)
untrained, optimiser = play(policy, unseen), torch.optim.Adam(policy.parameters(), 0.02)
graphs = [planted_graph(40, seed) for seed in range(20)]
envs = gym.make_vec("LouvainCluster-v0", 32, graph=graphs, autoreset_mode="SameStep")
envs.reset(seed=0)
for _ in range(300):  # REINFORCE, on each move's own reward
    choices = policy(envs.call("decision"), envs.action_masks())
    actions = choices.sample()
    rewards = torch.tensor(envs.step(actions.numpy())[1])
    optimiser.zero_grad()
    (-(rewards - rewards.mean()) * choices.log_prob(actions)).mean().backward()
    optimiser.step()
print(
    f"untrained {untrained:.4f}, trained {play(policy, unseen):.4f}, Louvain {louvain(unseen).modularity:.4f}"
)
