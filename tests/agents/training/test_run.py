import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from clustergym.agents.agent import Agent, load_checkpoint
from clustergym.agents.families.graphs.evaluation import evaluate_on_graphs
from clustergym.agents.training import run as training
from clustergym.agents.training.run import Run, checkpoint_path, train
from clustergym.core.errors import InputError
from clustergym.graphs import read_graph
from clustergym.jets import sample_events, write_events


class StopAfter(threading.Event):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def is_set(self):
        self.calls -= 1
        return self.calls < 0


@pytest.fixture
def two_validations(monkeypatch):
    monkeypatch.setattr(training, "VALIDATIONS", 2)


def test_a_short_run_learns_the_rule_and_does_not_drag_episodes_out(tmp_path, two_validations):
    last = train(Run(steps=30_000), tmp_path / "a").origin["curve"][-1]
    assert last["agreement"] > 0.995
    assert last["ratio"] > 0.99
    assert last["length"] < 1.1
    assert [file.name for file in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize(
    "run",
    [
        Run(algorithm="dqn", steps=2560),
        Run(algorithm="sb3-dqn", steps=1600),
        Run(algorithm="masked-dqn", steps=1600),
        Run(algorithm="maskable-ppo", steps=512, settings={"n_steps": 4, "batch_size": 64}),
        Run("LouvainPaper-v0", steps=1400),
        Run("LouvainModularity-v0", steps=6, settings={"trial_size": 200, "graphs_per_step": 1}),
    ],
    ids=lambda run: run.algorithm or run.env_id,
)
def test_every_algorithm_stops_and_resumes_with_its_whole_state(tmp_path, run, two_validations):
    output = tmp_path / "a.safetensors"
    assert train(run, output, stop=StopAfter(4)) is None
    _, (tree, arrays) = load_checkpoint(checkpoint_path(output))
    resumed = training._Trainer(run.completed(), output)
    _, (tree_again, arrays_again) = load_checkpoint(checkpoint_path(output))
    assert 0 < resumed.learner.num_timesteps < run.steps
    assert tree == tree_again
    assert all(np.array_equal(arrays[name], arrays_again[name]) for name in arrays)
    with pytest.raises(ValueError, match="another seed"):
        train(Run(**vars(run) | {"seed": 1}), output)
    train(run, output)
    assert Agent.load(output).origin["curve"][-1]["steps"] >= run.steps


def test_a_checkpoint_resumes_on_the_same_data_only(tmp_path):
    def start(folder, text, **reading):
        (tmp_path / folder).mkdir(exist_ok=True)
        (file := tmp_path / folder / "edges.csv").write_text(f"source,target,weight\na,b,1\n{text}\n")
        return train(Run(steps=640, files=(file,), reading=reading), tmp_path / "a", stop=StopAfter(0))

    start("first", "b,c,2")
    for folder, text in [("other", "a,c,2"), ("first", "b,c,3")]:
        with pytest.raises(ValueError, match="unfinished run on other graphs"):
            start(folder, text)
    with pytest.raises(ValueError, match="another reading"):
        start("first", "b,c,2", weight=None)
    start("moved", "b,c,2")
    assert load_checkpoint(checkpoint_path(tmp_path / "a"))[0].origin["curve"][0]["steps"] == 0


@pytest.mark.parametrize("given", ["graph", "events"])
def test_other_inputs_of_the_same_description_do_not_resume(tmp_path, given):
    def start(index):
        write_events(sample_events("qcd")[index : index + 1], file := tmp_path / "events.npz")
        ring = np.roll(np.eye(50), index + 1, axis=0)  # too large for its repr to show the difference
        ring[:3] = ring[-3:] = ring[:, :3] = ring[:, -3:] = 0
        runs = {
            "graph": Run(steps=640, env_options={"graph": ring + ring.T}),
            "events": Run("CambridgeCluster-v0", steps=640, files=(file,)),
        }
        train(runs[given], tmp_path / "a", stop=StopAfter(0))

    start(0)
    start(0)
    with pytest.raises(ValueError, match="on other graphs or events"):
        start(1)


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_run_resumes_and_leaves_no_unreadable_file(tmp_path, signal_number):
    output = tmp_path / "a.safetensors"
    command = [sys.executable, "-m", "clustergym", "train", "--steps", "100000", "--output", output, "--json"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (
            checkpoint_path(output).exists() and Agent.load(checkpoint_path(output)).origin["curve"][1:]
        ):
            assert process.poll() is None
            time.sleep(0.02)
        time.sleep(np.random.default_rng(int(signal_number)).uniform(0, 0.2))
        process.send_signal(signal_number)
    assert process.returncode in (-signal.SIGKILL, 130)
    curves = [Agent.load(file).origin["curve"] for file in tmp_path.iterdir()]
    curve = train(Run(steps=100_000), output).origin["curve"]
    assert curve[: len(curves[0])] == curves[0]
    assert curve[-1]["agreement"] > 0.995


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (Run("Louvain-v9"), "not a clustergym env"),
        (Run(algorithm="evolution"), "trains with dqn"),
        (Run(settings={"gama": 1}), "gama"),
        (Run(env_options={"slots": 1}), "slots"),
        (Run(steps=0), "steps must be"),
    ],
)
def test_a_bad_run_is_refused(tmp_path, run, message):
    with pytest.raises(ValueError, match=message):
        train(run, tmp_path / "a")


def test_the_shipped_imitator_follows_louvain_on_a_real_graph(shared):
    graphs = {"de2010": read_graph(shared / "data/graphs/census/de2010.mtx")}
    (rows,) = evaluate_on_graphs(Agent.load("LouvainCluster-v0"), graphs, range(1)).tables.values()
    rows = {row["policy"]: row for row in rows}
    assert rows["agent"]["agreement"] > 0.999
    assert rows["agent"]["hard"] > 0.95
    assert rows["agent"]["ratio"] > 0.999
    assert rows["agent"]["dummies"] == rows["heaviest link"]["hard"] == 0
    assert rows["heaviest link"]["ratio"] < 0.5


def test_a_checkpoint_of_other_groups_is_refused(tmp_path):
    (graph := tmp_path / "edges.csv").write_text("a,b\nb,c\nc,a\nc,d\nd,e\ne,f\nf,d\n")
    (groups := tmp_path / "groups.csv").write_text("node,group\na,0\nb,0\nc,0\nd,1\ne,1\nf,1\n")
    run, output = training.Run("LouvainScale-v0", steps=64, files=(graph, groups)), tmp_path / "a.safetensors"
    training._Trainer(run.completed(), output)  # writes the first checkpoint
    training._Trainer(run.completed(), output)
    groups.write_text(groups.read_text().replace("c,0", "c,1"))
    with pytest.raises(InputError, match="on other graphs"):
        training.train(run, output)
