import json

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import clustergym
from clustergym.agents.agent import Agent
from clustergym.agents.families.jet_mass.apply import kept_by
from clustergym.agents.families.jet_mass.evaluation import ITSELF, TRUTH, Measured, compare
from clustergym.agents.training import run as training
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.envs.rollout import play
from clustergym.jets import cluster_jets, overlay, sample_events, write_events
from clustergym.jets.groomers import softkiller
from clustergym.jets.kinematics import invariant_mass
from clustergym.jets.pileup.large_jets import pileup_levels, totals


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def piled():
    return overlay(sample_events("boosted-top")[:8], sample_events("minbias"), 50, seed=1)


def test_the_compiled_run_keeps_what_the_agent_keeps_in_the_env():
    agent = Agent.load("JetMass-v0")
    env = agent.make_env()
    kept = kept_by(agent, env.sample[:40], n_jobs=2)
    for jet in range(40):
        play(env, agent.network, jet=jet)
        assert np.array_equal(env.jets().labels == 0, kept[env.sample.rows(jet)])


def test_the_shipped_agent_is_closer_to_the_truth_than_softkiller_at_any_scale():
    jets = gym.make("JetMass-v0").unwrapped.sample
    truth = invariant_mass(totals(jets, jets.per_particle["hard"]))
    mine = invariant_mass(totals(jets, kept_by(Agent.load("JetMass-v0"), jets)))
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


def test_jets_without_pile_up_are_left_alone():
    events = sample_events("boosted-top", "qcd")[::4]
    expected = cluster_jets(events, "antikt", 0.8, min_pt=300).mass
    assert np.mean(np.isclose(clustergym.groom_jets(events).mass, expected, rtol=0.01)) > 0.95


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
    with pytest.raises(InputError, match="trained on KtCluster-v0"):
        clustergym.groom_jets(odd, "KtCluster-v0")


def test_scores_of_known_smearings_and_a_setting_that_leaves_no_mass():
    rng, truth = np.random.default_rng(0), np.full(4000, 100.0)
    agent = Measured({"": truth + rng.normal(-2, 3, 4000)}, {"": truth}, truth)
    piled = {"mild": 90 + rng.normal(0, 6, 4000), "wide": 90 + rng.normal(0, 9, 4000), "empty": 0 * truth + 1}
    groomer = Measured(piled, {"mild": 0.9 * truth, "wide": 0.9 * truth, "empty": 0 * truth}, truth)
    assert groomer.best_setting(ITSELF) == "mild"
    del piled["empty"]
    measured = {"agent": agent, "groomer": groomer}
    mine, to_truth, to_itself = compare(measured, measured, np.arange(4000) // 2)
    assert (to_truth["against"], to_itself["against"]) == (TRUTH, ITSELF)
    assert [row["bias"] for row in (mine, to_truth, to_itself)] == pytest.approx([-0.02, -0.1, 0], abs=0.004)
    assert mine["resolution"] == pytest.approx(0.03, rel=0.05)
    low, high = to_itself["narrower_ci"]
    assert 0.45 < low < 0.5 < high < 0.55


def test_train_evaluate_and_run_on_a_users_file(tmp_path, monkeypatch, piled):
    monkeypatch.setattr(training, "VALIDATIONS", 1)
    file, agent, plot = tmp_path / "events.npz", tmp_path / "agent.safetensors", tmp_path / "plot.png"
    write_events(piled, file)
    run("train", "JetMass-v0", file, "--steps", 100_000, "-o", agent)
    (rows,) = json.loads(run("evaluate", agent, file, "--seeds", 1, "--json", "--plot", plot)).values()
    assert [row["method"] for row in rows if row["against"] == TRUTH][:3] == [
        "agent",
        "ungroomed",
        "trimming",
    ]
    assert abs(rows[0]["bias"]) < 0.15
    assert np.mean(np.ptp(imread(plot)[..., :3], axis=2) > 0.2) > 0.002  # empty axes have no colour
    table = json.loads(run("jets", file, "--agent", agent, "--json"))["table"]
    assert [jet["mass"] for jet in table] == clustergym.groom_jets(file, agent).mass.tolist()
