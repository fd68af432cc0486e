"""RLlib's PPO on LouvainCluster-v0. RLlib pins Gymnasium, so install it apart: `make test-rllib` does."""

import gymnasium as gym
import networkx as nx
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.tune.registry import register_env

from clustergym.graphs import louvain

register_env("louvain", lambda options: gym.make("clustergym:LouvainCluster-v0", **options))
config = (
    PPOConfig()
    .environment("louvain")
    .env_runners(num_env_runners=0, num_envs_per_env_runner=16)
    .training(gamma=0.0, lr=3e-3, train_batch_size_per_learner=2048, minibatch_size=512, num_epochs=6)
    .rl_module(model_config={"fcnet_hiddens": [64, 64], "fcnet_activation": "relu"})
    .debugging(seed=0)
)
algorithm = config.build_algo()
for _ in range(25):
    algorithm.train()
policy = algorithm.get_module()

graph = nx.les_miserables_graph()
env = gym.make("LouvainCluster-v0", graph=graph)
observation, done = env.reset(seed=0)[0], False
while not done:
    logits = policy.forward_inference({"obs": torch.from_numpy(observation)[None]})["action_dist_inputs"]
    observation, _, done, _, info = env.step(int(logits.argmax()))
print(f"PPO {info['modularity']:.4f}, Louvain {louvain(graph).modularity:.4f}")
algorithm.stop()
