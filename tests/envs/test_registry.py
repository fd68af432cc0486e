"""What every registered env must do."""

import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common import env_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

from clustergym.agents.sb3.adapters import SB3VecEnv
from clustergym.envs import ENTRY_POINTS
from clustergym.envs.rollout import play
from clustergym.graphs.generators import census_graph

each_env = pytest.mark.parametrize("env_id", ENTRY_POINTS)


def random_actions(env, count):
    return np.random.default_rng(0).integers(env.action_space.n, size=count)


@each_env
def test_both_checkers_are_silent(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id).unwrapped)
        env_checker.check_env(gym.make(env_id))


@each_env
def test_observations_masks_and_the_expert_agree(env_id):
    env = gym.make(env_id)
    observation, _ = env.reset(seed=1)
    for action in random_actions(env, 1500):
        slots, mask = observation.reshape(env.action_space.n, -1), env.unwrapped.action_masks()
        assert observation in env.observation_space
        assert (slots[~mask] == -1).all()
        assert (slots[mask, 0] >= 0).all()
        assert mask[0]
        assert mask[env.unwrapped.expert_action()]
        observation, reward, terminated, truncated, _ = env.step(action)
        assert (type(reward), type(terminated), truncated) == (float, bool, False)
        if terminated:
            observation, _ = env.reset()


@each_env
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(env_id, duplicate):
    env = gym.make(env_id)
    env.reset(seed=2)
    env.step(1)
    twin = duplicate(env)
    for action in random_actions(env, 800):
        step = env.step(action)
        assert data_equivalence(step, twin.step(action), exact=True)
        if step[2]:
            assert data_equivalence(env.reset(), twin.reset(), exact=True)


@each_env
@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_env_matches_scalar_envs_step_for_step(env_id, mode):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode)
    scalar = gym.make_vec(env_id, 3, "sync", vector_kwargs={"autoreset_mode": gym.vector.AutoresetMode(mode)})
    assert data_equivalence(native.reset(seed=5), scalar.reset(seed=5), exact=True)
    rng, n_ended, step = np.random.default_rng(0), 0, 0
    while n_ended < 5:
        actions = np.where(
            rng.random(3) < 0.9, native.expert_action(), rng.integers(native.single_action_space.n)
        )
        *mine, my_info = native.step(actions)
        *theirs, their_info = scalar.step(actions)
        assert all(map(np.array_equal, mine, theirs))
        assert np.array_equal(native.action_masks(), scalar.call("action_masks"))
        if mine[2].any():
            assert str(my_info) == str(their_info)
        n_ended, step = n_ended + mine[2].sum(), step + 1
        native = pickle.loads(pickle.dumps(native)) if step == 20 else native


@each_env
def test_the_sb3_adapter_matches_sb3s_own_vector_env(env_id):
    mine, theirs = SB3VecEnv(env_id, 2), make_vec_env(lambda: gym.make(env_id), 2, seed=3)
    mine.seed(3)
    assert np.array_equal(mine.reset(), theirs.reset())
    n_ended = 0
    while n_ended < 2:
        actions = np.array(mine.env_method("expert_action"))
        (*step, infos), (*expected, expected_infos) = mine.step(actions), theirs.step(actions)
        assert all(map(np.array_equal, step, expected))
        for index in step[2].nonzero()[0]:
            assert np.array_equal(
                infos[index]["terminal_observation"], expected_infos[index]["terminal_observation"]
            )
            assert infos[index]["episode"]["l"] == expected_infos[index]["episode"]["l"]
            n_ended += 1


def test_the_vector_env_follows_a_scalar_env_that_is_reset_by_hand():
    vector, alone = gym.make_vec("LouvainCluster-v0", 2), gym.make("LouvainCluster-v0")
    vector.reset(seed=0)
    first = vector.envs[0]
    vector.step([0, 0])
    for env in (first, alone):
        env.reset(seed=1, options={"graph": census_graph(5000)})
    assert np.array_equal(vector.step([1, 1])[0][0], alone.step(1)[0])


def test_masks_follow_the_envs_and_not_the_observations():
    envs = SB3VecEnv("LouvainCluster-v0", 16, render_mode="ansi")
    envs.seed(0)
    observations = envs.reset()
    before = observations[:, ::4] >= 0
    observations[:] = 0
    assert np.array_equal(envs.env_method("action_masks"), before)
    fresh = np.array([seen for seen, _ in envs.env_method("reset", options={"graph": census_graph(5000)})])
    assert not np.array_equal(fresh[:, ::4] >= 0, before)
    assert np.array_equal(envs.env_method("action_masks"), fresh[:, ::4] >= 0)
    assert f"{fresh[0, 1]:.4g}" in envs.get_images()[0]


@each_env
def test_a_spec_goes_through_json(env_id):
    spec = EnvSpec.from_json(gym.spec(env_id).to_json())
    assert np.array_equal(gym.make(spec).reset(seed=3)[0], gym.make(env_id).reset(seed=3)[0])
    vector = gym.make_vec(EnvSpec.from_json(gym.make_vec(env_id, 2).spec.to_json()))
    assert np.array_equal(vector.reset(seed=3)[0], gym.make_vec(env_id, 2, "sync").reset(seed=3)[0])


def test_worker_processes_step_as_this_one_does():
    env_id = "clustergym:LouvainCluster-v0"
    expected = gym.make_vec(env_id, 2)
    first, second = expected.reset(seed=0)[0], expected.step(np.ones(2, int))[0]
    forked = gym.make_vec(env_id, 2, "async")
    assert np.array_equal(forked.reset(seed=0)[0], first)
    assert np.array_equal(forked.step(np.ones(2, int))[0], second)
    forked.close()
    spawned = make_vec_env(env_id, 2, seed=0, vec_env_cls=SubprocVecEnv)
    assert np.array_equal(spawned.reset(), first)
    assert np.array_equal(spawned.step(np.ones(2, int))[0], second)
    spawned.close()


@each_env
def test_the_compiled_loop_plays_the_episode_that_stepping_does(env_id):
    env = gym.make(env_id).unwrapped
    tally, outcome = play(env, "expert", seed=4), env.outcome()
    env.reset(seed=4)
    rewards, terminated = [], False
    while not terminated:
        _, reward, terminated, _, info = env.step(env.expert_action())
        rewards.append(reward)
    assert info == outcome
    assert tally.decisions.sum() == tally.agreed.sum() == len(rewards)
    assert tally.reward == pytest.approx(sum(rewards))
    assert env.step(0)[1:3] == (0.0, True)


@pytest.mark.parametrize(
    ("env_id", "added"),
    [
        ("LouvainCluster-v0", ["gain"]),
        ("KtCluster-v0", ["closeness", "softer"]),
        ("AntiKtCluster-v0", ["closeness", "harder"]),
        ("CambridgeCluster-v0", ["closeness"]),
    ],
)
def test_the_one_line_rule_of_an_envs_page_is_right_on_every_step(env_id, added):
    env, rewards = gym.make(env_id), []
    assert f"`argmax({' + '.join(added)})`" in env.__doc__
    columns = [env.features.index(name) for name in added]
    for seed in range(30):
        observation, terminated = env.reset(seed=seed)[0], False
        while not terminated:
            action = observation.reshape(env.n_slots, -1)[:, columns].sum(axis=1).argmax()
            observation, reward, terminated, _, _ = env.step(action)
            rewards.append(reward)
    assert len(rewards) > 5000
    assert set(rewards) == {env.rewards[0]}


@each_env
def test_misuse_is_refused(env_id):
    env, vector = gym.make(env_id), gym.make_vec(env_id, 2)
    for too_soon in (lambda: env.step(0), env.unwrapped.expert_action, lambda: vector.step([0, 0])):
        with pytest.raises(gym.error.ResetNeeded):
            too_soon()
    env.reset()
    vector.reset()
    for action in (-1, env.action_space.n, 0.5, None):
        with pytest.raises(ValueError, match="whole number"):
            env.step(action)
        with pytest.raises(ValueError, match="whole numbers"):
            vector.step([0, action])
    with pytest.raises(ValueError, match="options are"):
        env.reset(options={"grpah": None})
    with pytest.raises(ValueError, match="n_slots"):
        gym.make(env_id, n_slots=1)


@each_env
def test_rendering(env_id):
    text, picture = gym.make(env_id, render_mode="ansi"), gym.make(env_id, render_mode="rgb_array")
    text.reset(seed=0)
    assert all(name in text.render() for name in text.unwrapped.features)
    picture.reset(seed=0)
    before = picture.render()
    play(picture.unwrapped, "expert", seed=0)
    assert (before.dtype, before.shape) == (np.uint8, (512, 512, 3))
    after = picture.render()
    # Within the axes, so that neither the frame nor a new title passes for a picture.
    inside = np.s_[40:460, 60:480]
    assert all((image[inside] < 230).any(axis=2).sum() > 500 for image in (before, after))
    assert (before[inside] != after[inside]).any(axis=2).sum() > 200


def test_an_episode_records_as_a_video(tmp_path):
    env = gym.wrappers.RecordVideo(
        gym.make("LouvainCluster-v0", render_mode="rgb_array"), str(tmp_path / "videos")
    )
    env.reset(seed=0, options={"graph": 1 - np.eye(4)})
    while not env.step(env.unwrapped.expert_action())[2]:
        pass
    env.close()
    assert next(tmp_path.glob("videos/*.mp4")).stat().st_size > 1000


def test_envs_and_pretrained_agents_load_no_torch():
    script = """
import sys, gymnasium as gym, numpy as np, clustergym
for env_id in clustergym.envs.ENTRY_POINTS:
    env = gym.make(env_id)
    env.reset()
    env.step(0)
clustergym.cluster(1 - np.eye(4), "pretrained")
sys.exit("torch" in sys.modules or "matplotlib" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
