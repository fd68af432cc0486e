import json

import numpy as np
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

import clustergym
from clustergym.agents.agent import Agent
from clustergym.agents.families.kt.evaluation import evaluate_on_events, match_jets
from clustergym.agents.training import run as training
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.jets import as_events, cluster_jets, sample_events, write_events
from clustergym.jets.results import gather


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("env_id", ["KtCluster-v0", "AntiKtCluster-v0", "CambridgeCluster-v0"])
def test_the_shipped_agents_follow_the_rule_on_a_process_they_did_not_train_on(env_id):
    (rows,) = evaluate_on_events(Agent.load(env_id), {"": sample_events("zprime")}, range(1)).tables.values()
    rows = {row["policy"]: row for row in rows}
    assert rows["agent"]["agreement"] > 0.995
    assert rows["agent"]["within_1%"] > 0.95
    assert rows["exact rule"]["identical"] == 1
    assert rows["random"]["identical"] < 0.05


def test_a_jet_is_matched_by_shared_pt_not_by_shared_particles():
    events = as_events([[[pt, 0, 0, pt] for pt in (30, 1, 1, 8, 5)]] * 2)
    exact = gather(events, [0, 0, 0, 3, 3] * 2, min_pt=20)
    matches = match_jets(exact, gather(events, [0, 1, 1, 0, 4, 0, 0, 0, 3, 4]))
    assert matches.identical.tolist() == [False, True]
    assert matches.pt_residual == pytest.approx([38 / 32 - 1, 0])


def test_find_jets_gives_an_event_the_same_jets_alone_in_a_batch_and_on_threads():
    events = sample_events("boosted-w")[:6]
    batch = clustergym.find_jets(events, radius=0.7, min_pt=100, n_jobs=2)
    assert batch.pt == pytest.approx(cluster_jets(events, "antikt", 0.7, min_pt=100).pt, rel=0.01)
    alone = clustergym.find_jets(events[4], radius=0.7, min_pt=100)
    assert np.array_equal(alone.labels, batch[4].labels)
    assert np.array_equal(alone.dendrogram(0), batch[4].dendrogram(0))
    assert not len(clustergym.find_jets(np.zeros((3, 4))))
    with pytest.raises(InputError, match="trained on LouvainCluster-v0"):
        clustergym.find_jets(events, "LouvainCluster-v0")


@pytest.mark.parametrize(("algorithm", "steps"), [("dqn", 40_000), ("sb3-dqn", 16_000)])
def test_train_evaluate_and_run_on_a_users_file(tmp_path, monkeypatch, algorithm, steps):
    monkeypatch.setattr(training, "VALIDATIONS", 1)
    file, agent, plot = tmp_path / "events.npz", tmp_path / "agent.safetensors", tmp_path / "plot.png"
    write_events(sample_events("qcd")[:20], file)
    run("train", "KtCluster-v0", file, "--algo", algorithm, "--steps", steps, "-o", agent)
    (rows,) = json.loads(run("evaluate", agent, file, "--limit", 5, "--json", "--plot", plot)).values()
    assert rows[0]["agreement"] > 2 * rows[-1]["agreement"]
    assert np.mean(np.ptp(imread(plot)[..., :3], axis=2) > 0.2) > 0.002  # empty axes have no colour
    table = json.loads(run("jets", file, "--agent", agent, "--json"))["table"]
    assert [jet["pt"] for jet in table] == clustergym.find_jets(file, agent, min_pt=5).pt.tolist()


def test_options_that_do_not_apply_are_refused(tmp_path):
    with pytest.raises(InputError, match="no option 'undirected'"):
        run("evaluate", "KtCluster-v0", "--undirected")
    with pytest.raises(InputError, match="no option 'collection'"):
        run("evaluate", "LouvainCluster-v0", "--collection", "towers")
    with pytest.raises(InputError, match="--n-jets is for the classic algorithms"):
        run("jets", tmp_path / "events.npz", "--agent", "KtCluster-v0", "--n-jets", 2)
