import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.agents.dqn.replay import PrioritisedReplay, Replay

MASKS = np.ones((2, 2), bool)


def fill(replay, rng, n_steps):
    """Two envs whose observation is the step's number. Returns each one's real transitions by that number."""
    history, resetting = [{}, {}], np.zeros(2, bool)
    replay.start(np.zeros((2, 1)), MASKS)
    for step in range(n_steps):
        rewards, (terminated, truncated) = rng.random(2), (rng.random((2, 2)) < 0.15) & ~resetting
        replay.add(np.arange(2), rewards, terminated, truncated, np.full((2, 1), step + 1), MASKS)
        for env in np.flatnonzero(~resetting):
            history[env][step] = rewards[env], terminated[env], truncated[env]
        resetting = terminated | truncated
    return history


@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 60), st.booleans())
def test_n_step_returns_match_the_episodes(seed, n_steps, length, prioritised):
    rng = np.random.default_rng(seed)
    replay = PrioritisedReplay(40, 2, 1, 2, alpha=1, beta=1) if prioritised else Replay(40, 2, 1, 2)
    history = fill(replay, rng, length)
    batch = replay.batch(*replay.draw(rng, 800, 0), n_steps, 0.5)
    seen = set()
    for (start,), env, total, discount, (end,), _, weight in zip(*batch, strict=True):
        if not weight:
            continue
        seen.add((env, start))
        expected = 0.0
        for step in range(int(start), min(int(start) + n_steps, length)):
            reward, terminated, truncated = history[env][step]
            expected += 0.5 ** (step - start) * reward
            if terminated or truncated:
                break
        assert (total, discount, end) == pytest.approx(
            (expected, 0.5 ** (end - start) * (not terminated), step + 1)
        )
    assert seen == {(env, step) for env in range(2) for step in history[env] if step >= length - 20}


def test_a_restart_cuts_the_episodes_under_way():
    replay, no = Replay(20, 2, 1, 2), np.zeros(2, bool)
    for first in (0, 10):
        replay.start(np.full((2, 1), first), MASKS)
        replay.add(np.arange(2), np.ones(2), no, no, np.full((2, 1), first + 1), MASKS)
    batch = replay.batch(*replay.draw(np.random.default_rng(0), 99, 0), 3, 0.5)
    kept = batch.weights > 0
    assert set(zip(batch.observations[kept, 0], batch.next_observations[kept, 0], strict=True)) == {
        (0, 1),
        (10, 11),
    }


def test_draws_follow_priorities_and_weights_undo_them():
    replay, rng = PrioritisedReplay(40, 2, 1, 2, alpha=1, beta=1), np.random.default_rng(0)
    fill(replay, rng, 30)
    usable = np.flatnonzero(replay.usable)
    errors = rng.uniform(1, 5, len(usable))
    replay.learn_from(usable, errors)
    drawn, weights = replay.draw(rng, 200_000, 0)
    assert np.bincount(drawn)[usable] / len(drawn) == pytest.approx(errors / errors.sum(), rel=0.08)
    assert np.bincount(drawn, weights)[usable] / weights.sum() == pytest.approx(1 / len(usable), rel=0.08)
