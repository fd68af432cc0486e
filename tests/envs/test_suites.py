from dataclasses import replace

import gymnasium as gym
import networkx as nx
import numpy as np
import pytest

from clustergym import InputError, cluster
from clustergym.envs.rollout import play
from clustergym.envs.suites import FAMILIES, PARTS, SIZES, event_suite, fresh_graph, suite
from clustergym.envs.suites.families import FIRST_FRESH_SEED
from clustergym.envs.suites.graphs import checksum
from clustergym.graphs import louvain

GRAPH_ENVS = ["LouvainCluster-v0", "LouvainPaper-v0", "LouvainModularity-v0", "LouvainSearch-v0"]


def test_every_graph_is_remade_from_its_seed_and_the_parts_share_none():
    instances = [each for part in PARTS for each in suite(part)]
    assert len(instances) == len(FAMILIES) * len(SIZES) * sum(PARTS.values())
    assert len({checksum(each.graph) for each in instances}) == len(instances)
    assert max(each.seed for each in instances) < FIRST_FRESH_SEED


def test_a_graph_that_has_changed_is_refused():
    instance = suite("random/small/test")[0]
    with pytest.raises(InputError, match="random/small/test/0 does not match its checksum"):
        gym.make("LouvainSearch-v0", graph=replace(instance, seed=instance.seed + 1))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_best_known_is_above_louvain_and_within_reach(family):
    instances = suite(f"{family}/small/validation")
    assert np.mean([each.gap(louvain(each.graph).modularity) for each in instances]) > 0.002
    assert all(-0.005 < each.gap(cluster(each.graph, passes=200).modularity) < 0.03 for each in instances)


def test_the_new_families_have_the_degrees_that_their_names_say():
    degrees = {
        family: np.diff(fresh_graph(3, (family,), (2000, 2000)).indptr)
        for family in ("regular", "preferential")
    }
    assert np.mean(degrees["regular"] == degrees["regular"].max()) > 0.97
    assert degrees["preferential"].max() > 15 * np.median(degrees["preferential"])


@pytest.mark.parametrize("env_id", GRAPH_ENVS)
def test_any_graph_env_takes_a_suite_and_names_the_instance_and_its_gap(env_id):
    instances = {each.name: each for each in suite("census/small/test")}
    env = gym.make(env_id, graph=list(instances.values()))
    play(env, "expert", seed=1)
    info = env.outcome()
    instance = instances[info["instance"]]
    reached = nx.community.modularity(instance.graph.to_networkx(), env.partition().communities())
    assert info["gap"] == pytest.approx(1 - reached / instance.best)
    play(env, "expert", graph=instance.graph)
    assert "gap" not in env.outcome()


def test_the_vector_env_names_instances_too():
    envs = gym.make_vec("LouvainSearch-v0", 2, graph=suite("hub/small/train"), budget=1)
    envs.reset(seed=0)
    info = envs.step(np.array([7, 7]))[4]
    assert all(name.startswith("hub/small/train/") for name in info["instance"])
    assert info["gap"].shape == (2,)


def test_there_is_no_gap_at_another_resolution():
    env = gym.make("LouvainSearch-v0", graph=suite("hub/small/test"), resolution=2.0, budget=2)
    play(env, "expert")
    assert np.isnan(env.outcome()["gap"])


@pytest.mark.parametrize("name", ["small", "train/test", "tiny/test", "", 3])
def test_an_unknown_suite_is_refused(name):
    for make in (suite, event_suite):
        with pytest.raises(InputError, match="validation"):
            make(name)


def test_the_parts_of_the_events_share_none():
    energies = [[event[:, 3].sum() for event in event_suite(part)] for part in PARTS]
    assert min(map(len, energies)) > 20
    assert len(set().union(*energies)) == sum(map(len, energies))
