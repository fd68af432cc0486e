"""Each kind of write, on a full disk and under kill -9: the file that was there stays whole."""

import multiprocessing
import os
import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

from clustergym.agents.agent import Agent
from clustergym.core.figures import saved_figure
from clustergym.graphs import write_communities
from clustergym.jets import cluster_jets, sample_events, write_events, write_jets


def write_figure(path):
    with saved_figure(path) as figure:
        figure.subplots().plot([0, 1])


WRITERS = {
    "agent.safetensors": lambda path: Agent.load("LouvainCluster-v0").save(path),
    "communities.csv": lambda path: write_communities(path, range(3000), np.zeros(3000, int)),
    "events.parquet": lambda path: write_events(sample_events()[:5], path),
    "events.npz": lambda path: write_events(sample_events()[:5], path),
    "jets.csv": lambda path: write_jets(cluster_jets(sample_events()[:5], "kt", 0.4), path),
    "jets.parquet": lambda path: write_jets(cluster_jets(sample_events()[:5], "kt", 0.4), path),
    "plot.png": write_figure,
}


def write_past_a_limit(path, killed):
    """Past 1000 bytes, a write either fails as on a full disk or kills the process on the spot."""
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL if killed else signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    try:
        WRITERS[path.name](path)
    except OSError:
        os._exit(3)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("killed", [False, True], ids=["disk full", "killed"])
@pytest.mark.parametrize("name", WRITERS)
def test_the_old_file_survives(tmp_path, name, killed):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(b"precious")
    process = multiprocessing.get_context("fork").Process(target=write_past_a_limit, args=(path, killed))
    process.start()
    process.join(60)
    assert process.exitcode == (-signal.SIGXFSZ if killed else 3)
    assert path.read_bytes() == b"precious"
    assert [file for file in tmp_path.iterdir() if not (killed and file.name.startswith(".partial-"))] == [
        path
    ]


def test_kernels_run_when_no_cache_can_be_written(tmp_path):
    # Root may write anywhere, except below a file.
    (tmp_path / "__pycache__").touch()
    (tmp_path / "module.py").write_text(
        "from clustergym.core.compiled.jit import kernel\n"
        "@kernel\ndef double(x):\n    return 2 * x\nprint(double(21))"
    )
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "CLUSTERGYM_CACHE"), str(tmp_path / "module.py"))
    assert (
        subprocess.check_output([sys.executable, tmp_path / "module.py"], env=os.environ | nowhere) == b"42\n"
    )
