import gymnasium as gym
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from clustergym.envs.rollout import play
from clustergym.graphs import louvain, read_graph
from clustergym.graphs.engine.state import current_modularity
from clustergym.graphs.generators import census_graph, hub_graph
from tests.graphs.strategies import all_connected, multigraphs


def make(**options):
    return gym.make("LouvainCluster-v0", **options).unwrapped


@given(multigraphs(), st.integers(2, 7), st.sampled_from([0, 1, 2.5]), st.integers(0, 99))
def test_the_expert_gives_louvains_partition(graph, n_slots, resolution, seed):
    env = make(graph=graph, n_slots=n_slots, resolution=resolution)
    play(env, "expert", seed)
    assert env.partition().labels.tolist() == louvain(graph, resolution, seed).labels.tolist()


@pytest.mark.parametrize("file", ["census/de2010.mtx", "dimacs10/as-22july06.graph", "dimacs10/jazz.graph"])
def test_the_expert_gives_louvains_partition_on_real_graphs(shared, file):
    env = make(graph=(graph := read_graph(shared / "data/graphs" / file)))
    play(env, "expert", 7)
    assert np.array_equal(env.partition().labels, louvain(graph, seed=7).labels)


@given(multigraphs(), st.integers(0, 99))
def test_any_policy_ends_with_the_modularity_that_networkx_gives(graph, seed):
    env, rng = make(graph=graph), np.random.default_rng(seed)
    env.reset(seed=seed)
    for _ in range(50 * len(graph)):
        *_, terminated, _, info = env.step(rng.integers(5))
        if terminated:
            break
    assert terminated
    assert all_connected(graph, env.partition())
    assert info["modularity"] == pytest.approx(
        nx.community.modularity(graph, env.partition().communities()), abs=1e-12
    )


def test_the_reward_is_for_the_move_that_raises_modularity_most():
    env = make(graph=nx.karate_club_graph(), rewards=(2, -3), n_slots=20)
    observation, terminated = env.reset(seed=0)[0], False
    while not terminated:
        state, mask, reached, rewards = env.state.copy(), env.action_masks(), [], []
        for action in range(20):
            env.state[:] = state
            rewards.append(env.step(action)[1])
            reached.append(current_modularity(env._engine()))
        best = np.isclose(reached, max(reached), rtol=0, atol=1e-13) & mask
        assert rewards == np.where(best, 2, -3).tolist()
        assert (np.array(reached)[~mask] == reached[0]).all()
        assert best[np.where(mask, observation[2::4], -2).argmax()]
        env.state[:] = state
        observation, _, terminated, *_ = env.step(env.expert_action())


def test_features_follow_their_definitions():
    graph = nx.Graph([(0, 1, {"weight": 3}), (1, 2, {"weight": 1})])
    env = make(graph=graph, render_mode="ansi")
    seed = next(seed for seed in range(99) if env.reset(seed=seed) and "node 1 of" in env.render())
    slots = env.reset(seed=seed)[0].reshape(5, 4)
    expected = [[0, 0, 0, 1], [1 / 3, 0.5 / 3, 0.5 / 6, 0], [1, 1.5 / 3, 1.5 / 6, 0]]
    assert np.array(sorted(slots[:3].tolist())) == pytest.approx(np.array(expected))


def test_the_experts_slot_gives_nothing_away():
    env, counts = make(graph=hub_graph(3000, mean_degree=16)), np.zeros(5)
    env.reset(seed=0)
    for _ in range(3000):
        counts[env.expert_action()] += env.action_masks().all()
        env.step(env.expert_action())
    assert counts[1:] / counts[1:].sum() == pytest.approx([0.25] * 4, abs=0.05)


def test_features_do_not_depend_on_the_scale_of_weights():
    matrix = census_graph(80).to_scipy()
    envs = [make(graph=matrix * scale) for scale in (1, 2.0**-600, 2.0**600)]
    seen = [[env.reset(seed=0)[0], *(env.step(env.expert_action())[0] for _ in range(150))] for env in envs]
    assert np.array_equal(seen[0], seen[1])
    assert np.array_equal(seen[0], seen[2])


def test_moving_back_and_forth_cannot_drag_an_episode_out():
    env = make(graph=census_graph(300))
    expert_steps, steps = play(env, "expert").decisions.sum(), 1
    env.reset(seed=0)
    while not env.step(env.expert_action() or 1)[2]:  # never stays
        steps += 1
    assert steps < 3 * expert_steps


def test_graphs_come_from_a_list_a_function_or_an_iterator():
    for source in ([nx.path_graph(4), nx.path_graph(5)], lambda seed: nx.path_graph(4 + seed % 2)):
        env = make(graph=source)
        assert {env.reset(seed=seed) and env.graph.n_nodes for seed in range(12)} == {4, 5}
    env = make(graph=map(nx.path_graph, [4, 5]))
    assert [env.reset() and env.graph.n_nodes for _ in range(2)] == [4, 5]
    with pytest.raises(ValueError, match="yielded no graph"):
        env.reset()
    env.reset(options={"graph": nx.path_graph(9)})
    assert env.graph.n_nodes == 9


@pytest.mark.parametrize("share", [0.01, 0.2, 1.0])
def test_play_that_strays_to_lengthen_episodes_earns_less_than_the_expert(share):
    env, rng, more_right_moves = make(), np.random.default_rng(0), 0
    for seed in range(12):
        expert, rewards, ended = play(env, "expert", seed), [], False
        env.reset(seed=seed)
        while not ended:
            action = (env.expert_action() or 1) if rng.random() < share else env.expert_action()
            _, reward, ended, _, _ = env.step(action)
            rewards.append(reward)
        assert sum(rewards) < expert.reward or min(rewards) > 0
        more_right_moves += np.count_nonzero(np.greater(rewards, 0)) > expert.decisions.sum()
    assert more_right_moves


def test_the_last_frame_of_a_large_graph_keeps_the_layout():
    env, places = gym.make("LouvainCluster-v0", graph=census_graph(600)).unwrapped, []
    for finish in (lambda: env.reset(seed=0), lambda: play(env, "expert")):
        finish()
        env._draw(axes := Figure().add_subplot())
        places.append(max((each.get_offsets() for each in axes.collections), key=len))
    assert len(places[0]) == 600
    assert np.array_equal(*places)
