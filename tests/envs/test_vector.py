"""The vector env against Gymnasium's own, on threads, and under TorchRL."""

import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from clustergym import InputError
from clustergym.agents.sb3.adapters import SB3VecEnv
from clustergym.core.compiled.jit import lean_kernel
from clustergym.envs import ENTRY_POINTS
from clustergym.envs.graphs.louvain.env import LouvainClusterEnv
from clustergym.envs.vector import SlotVectorEnv
from clustergym.graphs.generators import census_graph

SMALL = [census_graph(size, size) for size in (8, 12, 30)]


def random_actions(envs, count):
    return np.random.default_rng(0).integers(envs.single_action_space.n, size=(count, envs.num_envs))


class ResetsInPython(LouvainClusterEnv):
    def reset(self, **arguments):
        return super().reset(**arguments)[0], self._about()

    def outcome(self):
        return super().outcome() | self._about()

    def _about(self):
        return {"instance": f"{self.graph.n_nodes} nodes"}


@pytest.mark.parametrize("family", [LouvainClusterEnv, ResetsInPython])
@pytest.mark.parametrize("mode", list(gym.vector.AutoresetMode))
def test_every_autoreset_mode_matches_gymnasiums_under_a_time_limit(family, mode):
    mine = SlotVectorEnv(family, 6, mode, max_episode_steps=25, n_jobs=2, graph=SMALL)
    theirs = gym.vector.SyncVectorEnv(
        [lambda: gym.wrappers.TimeLimit(family(SMALL), 25)] * 6, autoreset_mode=mode
    )
    assert data_equivalence(mine.reset(seed=1), theirs.reset(seed=1), exact=True)
    endings = np.zeros(2, int)
    for turn, actions in enumerate(random_actions(mine, 300)):
        step = mine.step(actions)
        assert data_equivalence(step, theirs.step(actions), exact=True)
        endings += step[2].sum(), step[3].sum()
        chosen = (step[2] | step[3]) & (mode.value == "Disabled") | (np.arange(6) == turn % 60)
        if chosen.any():
            fresh = [envs.reset(options={"reset_mask": chosen}) for envs in (mine, theirs)]
            assert data_equivalence(*fresh, exact=True)
    assert endings.min() > 10


def test_misuse_of_disabled_autoreset_is_refused():
    envs = gym.make_vec("LouvainCluster-v0", 2, autoreset_mode="Disabled", max_episode_steps=1)
    with pytest.raises(gym.error.ResetNeeded):
        envs.reset(options={"reset_mask": np.array([True, False])})
    envs.reset(seed=0)
    assert envs.step([0, 0])[3].all()
    envs.reset(options={"reset_mask": np.array([True, False])})
    with pytest.raises(gym.error.ResetNeeded, match=r"\[1\] have ended"):
        envs.step([0, 0])
    with pytest.raises(InputError, match="a bool for each"):
        envs.reset(options={"reset_mask": [0, 1]})


def test_call_attributes_masks_and_the_expert_reach_each_env():
    envs = gym.make_vec("LouvainCluster-v0", 5, mask_in_info=True)
    envs.set_attr("resolution", [1.0, 2.0, 3.0, 4.0, 5.0])
    assert envs.get_attr("resolution") == (1, 2, 3, 4, 5)
    infos = envs.reset(seed=0)[1]
    for _ in range(400):
        assert np.array_equal(infos["action_mask"], envs.call("action_masks"))
        assert np.array_equal(envs.expert_action(), envs.call("expert_action"))
        actions = [envs.single_action_space.sample(mask) for mask in infos["action_mask"]]
        observations, *_, infos = envs.step(actions)
    assert np.array_equal(envs.get_attr("last_observation"), observations)
    with pytest.raises(InputError, match="2 values"):
        envs.set_attr("resolution", [1, 2])


@pytest.mark.parametrize("env_id", ENTRY_POINTS)
def test_threads_change_no_result(env_id):
    one, three = (gym.make_vec(env_id, 7, n_jobs=n_jobs, max_episode_steps=9) for n_jobs in (1, 3))
    assert data_equivalence(one.reset(seed=0), three.reset(seed=0), exact=True)
    for turn, actions in enumerate(random_actions(one, 30)):
        assert data_equivalence(one.step(actions), three.step(actions), exact=True)
        three = pickle.loads(pickle.dumps(three)) if turn == 9 else three


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_forked_child_goes_on_with_a_threaded_env():
    envs, context = gym.make_vec("KtCluster-v0", 16, n_jobs=2), multiprocessing.get_context("fork")
    envs.reset(seed=0)
    envs.step(envs.expert_action())
    receiver, sender = context.Pipe()
    child = context.Process(target=lambda: sender.send(envs.step(envs.expert_action())[0]), daemon=True)
    child.start()
    assert receiver.poll(60)
    assert np.array_equal(receiver.recv(), envs.step(envs.expert_action())[0])
    child.join()


@lean_kernel
def failing_step(state, action, observation):
    if action == 1:
        raise ValueError("from the kernel")
    return 0.0, False


class Failing(LouvainClusterEnv):
    step_kernel = staticmethod(failing_step)


def test_a_kernels_error_reaches_the_caller_from_any_thread():
    envs = SlotVectorEnv(Failing, 32, n_jobs=2, graph=SMALL)
    envs.reset(seed=0)
    for culprit in range(32):
        assert not envs.step(np.zeros(32, int))[2].any()
        with pytest.raises(ValueError, match="from the kernel"):
            envs.step((np.arange(32) == culprit) * 1)


def test_a_source_that_runs_dry_leaves_every_env_whole():
    envs = gym.make_vec("LouvainCluster-v0", 2, graph=iter(SMALL), max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([0, 0])
    with pytest.raises(InputError, match="no graph"):
        envs.step([0, 0])
    assert len(envs.envs[0].partition().labels) == 30


def test_sb3_is_told_of_truncation():
    envs = SB3VecEnv("LouvainCluster-v0", 2, max_episode_steps=1)
    envs.reset()
    *_, ended, infos = envs.step(np.zeros(2, int))
    assert ended.all()
    assert all(info["TimeLimit.truncated"] for info in infos)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("mode", ["Disabled", "SameStep"])
def test_torchrl_collects_whole_episodes(mode):
    import torch
    from torchrl.collectors import Collector
    from torchrl.envs import GymWrapper

    def stay(observation):
        return torch.zeros(len(observation), dtype=torch.int64)

    native = gym.make_vec("LouvainCluster-v0", 3, graph=SMALL, autoreset_mode=mode, n_jobs=2)
    envs = GymWrapper(native, categorical_action_encoding=True)
    envs.set_seed(4)
    (batch,) = Collector(envs, stay, frames_per_batch=300, total_frames=300)
    ended, seen = batch["next", "done"][0, :, 0].numpy(), batch["next", "observation"][0].numpy()
    assert batch.shape == (3, 100)
    assert set(np.diff(ended.nonzero()[0])) <= {8, 12, 30}
    assert ended.sum() >= 3
    assert (seen[ended, :4] == 0).all()
    assert (batch["observation"][..., 3] == 1).all()
