"""Record Louvain's play as a Minari data set, for offline RL.  pip install "minari[hdf5]"

It goes to ~/.minari/datasets, or to the folder that MINARI_DATASETS_PATH names.
"""

import gymnasium as gym
import minari
import numpy as np
from minari.data_collector import EpisodeBuffer

env = gym.make("clustergym:LouvainCluster-v0")


def episode(seed):
    observations, masks, steps = [env.reset(seed=seed)[0]], [env.action_masks()], []
    while not (steps and steps[-1][2]):
        action = env.expert_action()
        observation, reward, terminated, truncated, _ = env.step(action)
        observations.append(observation)
        masks.append(env.action_masks())
        steps.append((action, reward, terminated, truncated))
    actions, rewards, terminations, truncations = map(np.array, zip(*steps, strict=True))
    return EpisodeBuffer(
        seed=seed,
        observations=np.array(observations),
        actions=actions,
        rewards=rewards,
        terminations=terminations,
        truncations=truncations,
        infos={"action_mask": np.array(masks)},
    )


minari.create_dataset_from_buffers(
    "clustergym/louvain/expert-v0",
    [episode(seed) for seed in range(20)],
    env=env,
    algorithm_name="Louvain",
    description="Louvain's moves on the default graphs of LouvainCluster-v0",
)
dataset = minari.load_dataset("clustergym/louvain/expert-v0")
print(f"{dataset.total_episodes} episodes, {dataset.total_steps:,} steps")
