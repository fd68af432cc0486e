import re
import runpy
import sys
from functools import partialmethod
from pathlib import Path

import awkward as ak
import community
import networkx as nx
import numpy as np
import pytest
import uproot
from stable_baselines3 import DQN

from clustergym.jets import sample_events
from clustergym.jets.kinematics import directions, pseudorapidity, transverse_momentum

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    """Runs one, and returns its variables and the decimal numbers that it printed."""

    def run(name, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        variables = runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
        return variables, [float(number) for number in re.findall(r"\d\.\d+", capsys.readouterr().out)]

    return run


@pytest.mark.parametrize("name", ["sb3_dqn", "maskable_ppo", "own_reward"])
def test_the_example_agents_come_close_to_louvain(run_example, name):
    *agents, louvain = run_example(name)[1]
    assert min(agents) > 0.95 * louvain > 0.5


def test_the_graph_network_learns(run_example):
    variables, (_, trained, louvain) = run_example("gnn_policy")
    assert variables["untrained"] < 0.7 * louvain < 0.97 * louvain < trained


def test_lookahead_beats_louvain(run_example):
    lookahead, louvain = run_example("lookahead")[1]
    assert lookahead > 1.02 * louvain


@pytest.mark.filterwarnings("ignore:`.*` is set to None")
def test_the_minari_data_set_replays_in_the_env_that_it_names(run_example, tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    dataset = run_example("minari_dataset")[0]["dataset"]
    env, episode = dataset.recover_environment(), dataset[7]
    env.reset(seed=7)
    assert [env.step(action)[0].tolist() for action in episode.actions] == episode.observations[1:].tolist()
    assert (episode.rewards > 0).all()
    assert (episode.infos["action_mask"] == (episode.observations[:, ::4] >= 0)).all()


def test_the_readme_shows_the_example_that_is_tested():
    assert (ROOT / "examples/sb3_search.py").read_text() in (ROOT / "README.md").read_text()


def test_coming_from_python_louvain(run_example, tmp_path):
    graph = nx.les_miserables_graph()
    rows = [f"{source};{target};{weight}" for source, target, weight in graph.edges(data="weight")]
    (tmp_path / "edges.csv").write_text("\n".join(["Source;Target;Weight", *rows]), "utf-8-sig")
    variables, _ = run_example("from_python_louvain", "edges.csv")
    assert variables["score"] == pytest.approx(community.modularity(variables["partition"], graph))
    assert (
        variables["score"]
        >= community.modularity(community.best_partition(graph, random_state=0), graph) - 1e-12
    )


@pytest.mark.parametrize("mode", ["virtual", "dask"])
def test_the_coffea_analysis_finds_the_top_without_fastjet(run_example, tmp_path, monkeypatch, mode):
    monkeypatch.setitem(sys.modules, "fastjet", None)
    events = sample_events("boosted-top")[:60].visible()
    pt, eta = transverse_momentum(events.momenta), pseudorapidity(events.momenta)
    columns = {"pt": pt, "eta": eta, "phi": directions(events.momenta)[1], "mass": 0 * pt, "charge": 0 * pt}
    candidates = ak.unflatten(ak.zip(columns | {"puppiWeight": 1 + 0 * pt}), events.counts)
    numbers = dict.fromkeys(("run", "luminosityBlock", "event"), np.arange(60))
    with uproot.recreate(tmp_path / "nano.root") as file:
        file.mktree("Events", {"PFCands": candidates, **numbers})
    variables, _ = run_example("coffea_analysis", "nano.root", mode)
    spectrum = variables["histogram"].project("mass")
    assert 160 < spectrum.axes[0].centers[spectrum.values().argmax()] < 190
    assert spectrum.sum() > 60


def test_coming_from_pyjet(run_example, shared):
    variables, _ = run_example("from_pyjet", shared / "data/events/generated/zprime_tt.root")
    assert variables["subjets"].momenta.sum(axis=0) == pytest.approx(variables["jets"].momenta[0])
    assert variables["jets"].pt[0] > 200


def test_the_readmes_dqn_beats_louvain(run_example, monkeypatch):
    learn = DQN.learn
    monkeypatch.setattr(DQN, "__init__", partialmethod(DQN.__init__, seed=0))
    monkeypatch.setattr(DQN, "learn", lambda model, _: learn(model, 12_000))
    agent, louvain = run_example("sb3_search")[1]
    assert agent > 1.03 * louvain > 0.3
