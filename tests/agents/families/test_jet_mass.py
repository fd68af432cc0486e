import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import clustergym
from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.apply import weights_by
from clustergym.agents.families.jet_mass.evaluation import (
    Tuned,
    agent_masses,
    best_setting,
    compare,
    true_masses,
)
from clustergym.agents.training import run as training
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.jets import (
    Events,
    cluster_jets,
    overlay,
    sample_events,
    soft_drop,
    subtract_charged,
    with_tracks,
    write_events,
)
from clustergym.jets.groomers import puppi, puppi_columns, softkiller
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.pileup.large_jets import pileup_levels, totals

STORED = Path(__file__).parents[2] / "stored/jet-mass-agent-v1.safetensors"
each_env = pytest.mark.parametrize("env_id", ["JetMass-v0", "JetMassTracks-v0"])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def piled():
    return overlay(sample_events("boosted-top")[:8], sample_events("minbias"), 50, seed=1)


@pytest.fixture(scope="module")
def tracked(piled):
    return with_tracks(piled)


@each_env
def test_the_compiled_run_weights_as_the_agent_does_in_the_env(env_id):
    agent = Agent.load(env_id)
    env = agent.make_env()
    weights = weights_by(agent, env.sample[:40], n_jobs=2)
    for jet in range(40):
        play(env, agent.network, jet=jet)
        assert np.array_equal(env.jets().labels == 0, weights[env.sample.rows(jet)] > 0)
        assert env.jets().momenta[0] == pytest.approx(weights[env.sample.rows(jet)] @ env.particles)


def test_a_stored_agent_gives_the_masses_that_it_gave_when_it_was_made(piled, tracked):
    expected = [175.34356, 235.55673, 82.03219, 226.56546, 179.67212, 162.60817, 144.06441, 73.19004]
    for events in piled, tracked:
        assert clustergym.groom_jets(events, STORED).mass[:8] == pytest.approx(expected, abs=1e-4)


def test_the_tracks_agent_is_closer_to_the_truth_than_puppi_at_any_setting():
    agent = Agent.load("JetMassTracks-v0")
    jets = agent.make_env(events=sample_events("boosted-top", "qcd")[::2], annotate=puppi_columns).sample
    truth = true_masses(jets)
    errors = [np.median(np.abs(masses - truth)) for masses in puppi(jets, 0.8).values()]
    assert np.median(np.abs(agent_masses(agent, jets) - truth)) < min(errors)


def test_groom_jets_weights_particles_where_there_are_tracks(piled, tracked):
    groomed = clustergym.groom_jets(tracked)
    assert np.array_equal(groomed.momenta, clustergym.groom_jets(tracked, "JetMassTracks-v0").momenta)
    weight, vertex = groomed.events.per_particle["groom_weight"], tracked.per_particle["vertex"]
    inside = groomed.original.labels >= 0
    assert np.array_equal(weight[inside & (vertex != 0)], vertex[inside & (vertex != 0)] == 1)
    assert len(set(weight[vertex == 0])) > 5
    assert groomed.momenta.sum(axis=0) == pytest.approx(weight @ tracked.momenta)
    assert soft_drop(groomed, z_cut=0).mass == pytest.approx(groomed.mass)
    assert np.sort(groomed.original.pt) == pytest.approx(
        np.sort(cluster_jets(piled, "antikt", 0.8, min_pt=300).pt)
    )
    bare = clustergym.groom_jets(tracked.keep(inside), **pileup_levels(tracked))
    assert np.median(np.abs(bare.mass / groomed.mass - 1)) < 0.03
    with pytest.raises(InputError, match="have no tracks"):
        clustergym.groom_jets(piled, "JetMassTracks-v0")
    with pytest.raises(InputError, match="no track from another vertex"):
        clustergym.groom_jets(subtract_charged(tracked))


def test_the_shipped_agent_is_closer_to_the_truth_than_softkiller_at_any_scale():
    jets = gym.make("JetMass-v0").unwrapped.sample
    truth = invariant_mass(totals(jets, jets.per_particle["hard"]))
    mine = agent_masses(Agent.load("JetMass-v0"), jets)
    errors = [np.median(np.abs(masses - truth)) for masses in softkiller(jets, 0.8).values()]
    assert np.median(np.abs(mine - truth)) < min(errors)


def test_groom_jets_takes_pile_up_out_of_each_anti_kt_jet(piled):
    groomed, whole = clustergym.groom_jets(piled), cluster_jets(piled, "antikt", 0.8, min_pt=300)
    assert np.array_equal(groomed.counts, whole.counts)
    kept, inside = groomed.labels >= 0, whole.labels >= 0
    assert len(set(zip(groomed.jet_rows()[kept], whole.jet_rows()[kept], strict=True))) == len(whole.pt)
    hard, energy = piled.per_particle["collision"] == 0, piled.momenta[:, 3]
    assert energy[kept & hard].sum() > 0.95 * energy[inside & hard].sum()
    assert energy[kept & ~hard].sum() < 0.2 * energy[inside & ~hard].sum()
    assert np.array_equal(clustergym.groom_jets(piled[5]).momenta, groomed[5].momenta)


@each_env
def test_jets_without_pile_up_are_left_alone(env_id):
    events = with_tracks(sample_events("boosted-top", "qcd")[::4])
    expected = cluster_jets(events, "antikt", 0.8, min_pt=300).mass
    assert np.mean(np.isclose(clustergym.groom_jets(events, env_id).mass, expected, rtol=0.01)) > 0.95


def test_constituents_alone_need_the_level_of_pile_up(piled):
    whole = clustergym.groom_jets(piled)
    inside = piled.keep(cluster_jets(piled, "antikt", 0.8, min_pt=300).labels >= 0)
    hardest = piled.keep(cluster_jets(piled, "antikt", 1.0).labels == 0)
    for bare in inside, hardest, hardest[0]:
        with pytest.raises(InputError, match=r"rho= \(--rho\)"):
            clustergym.groom_jets(bare)
    levels = pileup_levels(piled)
    assert clustergym.groom_jets(inside, **levels).mass == pytest.approx(whole.mass)
    from_rho = clustergym.groom_jets(inside, rho=levels["rho"])
    assert np.median(np.abs(from_rho.mass / whole.mass - 1)) < 0.02
    for bad in {"rho": -1}, {"rho": [1, 2]}, {"threshold": 1.0}:
        with pytest.raises(InputError, match="rho must be"):
            clustergym.groom_jets(inside, **bad)


def test_the_command_takes_the_level_of_pile_up(tmp_path, piled):
    bare = piled.keep(cluster_jets(piled, "antikt", 0.8).labels == 0)
    write_events(bare, tmp_path / "bare.parquet")
    table = json.loads(
        run("jets", tmp_path / "bare.parquet", "--agent", "JetMass-v0", "--rho", 30, "--json")
    )["table"]
    assert [jet["mass"] for jet in table] == clustergym.groom_jets(bare, rho=30).mass.tolist()
    with pytest.raises(InputError, match="--rho is for an agent that grooms"):
        run("jets", tmp_path / "bare.parquet", "--rho", 30)


def test_odd_events_and_other_agents():
    assert not len(clustergym.groom_jets(np.zeros((2, 4))))
    odd = [[0, 0, 5, 5], [400, 0, 0, 400], [400, 0, 0, 400], [0, 0, 0, 0], [0, 1e-200, 0, 1e-200]]
    assert clustergym.groom_jets(odd, min_pt=0).labels[1:4].tolist() == [0, 0, -1]
    for vertex in [0, 0, 0, 0, 0], [1, 1, 0, -1, -1]:
        labels = clustergym.groom_jets(Events(odd, [0, 5], {"vertex": vertex}), min_pt=0).labels
        assert labels[1:4].tolist() == [0, 0, -1]
    with pytest.raises(InputError, match="trained on KtCluster-v0"):
        clustergym.groom_jets(odd, "KtCluster-v0")


def test_scores_of_known_smearings_and_a_setting_that_leaves_no_mass():
    rng, truth = np.random.default_rng(0), np.full(4000, 100.0)
    masses = {
        "mild": 90 + rng.normal(0, 6, 4000),
        "wide": 90 + rng.normal(0, 9, 4000),
        "empty": 0 * truth + 1,
    }
    measured = {"agent": Tuned("", truth + rng.normal(-2, 3, 4000)), "groomer": best_setting(masses, truth)}
    mine, theirs = compare(measured, truth, np.arange(4000) // 2)
    assert theirs["setting"] == "mild"
    assert [mine["bias"], theirs["bias"]] == pytest.approx([-0.02, -0.1], abs=0.004)
    assert mine["resolution"] == pytest.approx(0.03, rel=0.05)
    low, high = theirs["narrower_ci"]
    assert 0.45 < low < 0.5 < high < 0.55


@pytest.mark.parametrize(
    ("env_id", "steps", "baseline"),
    [("JetMass-v0", 100_000, "trimming"), ("JetMassTracks-v0", 200_000, "CHS")],
)
def test_train_evaluate_and_run_on_a_users_file(tmp_path, monkeypatch, tracked, env_id, steps, baseline):
    monkeypatch.setattr(training, "VALIDATIONS", 1)
    file, agent, plot = tmp_path / "events.npz", tmp_path / "agent.safetensors", tmp_path / "plot.png"
    write_events(tracked, file)
    run("train", env_id, file, "--steps", steps, "-o", agent)
    (rows,) = json.loads(run("evaluate", agent, file, "--seeds", 1, "--json", "--plot", plot)).values()
    assert [row["method"] for row in rows][:3] == ["agent", "ungroomed", baseline]
    assert abs(rows[0]["bias"]) < 0.15
    assert np.mean(np.ptp(imread(plot)[..., :3], axis=2) > 0.2) > 0.002  # empty axes have no colour
    table = json.loads(run("jets", file, "--agent", agent, "--json"))["table"]
    assert [jet["mass"] for jet in table] == clustergym.groom_jets(file, agent).mass.tolist()
