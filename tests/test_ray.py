"""Jobs on a real two-node Ray cluster give what they give locally, even if a worker is killed."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import psutil
import pytest

from clustergym.agents.agent import Agent
from tests.ray_environment import loopback_only

RAY = Path(sys.executable).with_name("ray")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray clusters need Linux")


class Cluster:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.2", 0))
            port = probe.getsockname()[1]
        self.address, self.environment, self.nodes = (
            f"127.0.0.2:{port}",
            os.environ | loopback_only(folder),
            [],
        )
        head = "--head", f"--port={port}", "--include-dashboard=false", f"--temp-dir={folder}"
        # Ray would swap 127.0.0.1 for a public address, but keeps the rest of the loopback range.
        self.roles = {"127.0.0.2": head, "127.0.0.3": [f"--address={self.address}"]}

    def start(self):
        common = "--num-cpus=1", "--object-store-memory=100000000", "--disable-usage-stats", "--block"
        for host, role in self.roles.items():
            command = [RAY, "start", f"--node-ip-address={host}", *role, *common]
            environment = self.environment | {
                "PYTHONUNBUFFERED": "1",
                "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
            }
            self.nodes.append(
                node := subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
            )
            assert any("runtime started" in line for line in node.stdout)

    def processes(self):
        return [each for node in self.nodes for each in psutil.Process(node.pid).children(recursive=True)]

    def kill_a_busy_worker(self, run):
        while run.poll() is None:
            for process in self.processes():
                try:
                    if "ray::_call" in " ".join(process.cmdline()):
                        time.sleep(0.5)
                        process.send_signal(signal.SIGKILL)
                        return True
                except psutil.Error:
                    continue
            time.sleep(0.05)
        return False

    def stop(self):
        for process in [*self.processes(), *self.nodes]:
            try:
                process.kill()
            except psutil.NoSuchProcess:
                continue
        for node in self.nodes:
            node.communicate()

    def clustergym(self, folder, *arguments, remote, kill=False):
        folder.mkdir(exist_ok=True)
        where = ["--address", self.address, "--n-jobs=-1"] if remote else ["--n-jobs=1"]
        command = [sys.executable, "-m", "clustergym", *map(str, arguments), *where, "--json"]
        with subprocess.Popen(command, cwd=folder, env=self.environment, stdout=subprocess.PIPE) as run:
            assert not kill or self.kill_a_busy_worker(run)
            printed = run.communicate(timeout=300)[0]
        assert run.returncode == 0
        return json.loads(printed)


@pytest.fixture(scope="module")
def cluster():
    folder = Path(tempfile.mkdtemp(prefix="ray"))  # short, as socket paths must be
    cluster = Cluster(folder)
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.stop()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def graphs(tmp_path):
    for seed in range(3):
        nx.write_edgelist(nx.gnm_random_graph(300, 900, seed), tmp_path / f"g{seed}.txt", data=False)
    return sorted(tmp_path.glob("g*.txt"))


def assert_same_both_ways(cluster, tmp_path, *arguments, kill):
    local = cluster.clustergym(tmp_path / "local", *arguments, remote=False)
    assert cluster.clustergym(tmp_path / "ray", *arguments, remote=True, kill=kill) == local
    written = [{file.name: file for file in (tmp_path / side).iterdir()} for side in ("local", "ray")]
    assert written[0]
    assert written[0].keys() == written[1].keys()
    return [(file, written[1][name]) for name, file in written[0].items()]


def test_many_files(cluster, tmp_path, graphs):
    pairs = assert_same_both_ways(
        cluster, tmp_path, "batch", "cluster {file} -o {stem}.csv", *graphs, kill=False
    )
    assert all(local.read_bytes() == remote.read_bytes() for local, remote in pairs)


def test_a_sweep_survives_a_killed_worker(cluster, tmp_path):
    sweep = "batch", "train --steps 5000 --seed {seed} -o {seed}.safetensors", "--vary", "seed=0,1"
    for local, remote in assert_same_both_ways(cluster, tmp_path, *sweep, kill=True):
        assert (
            Agent.load(local).network.parameters.tobytes() == Agent.load(remote).network.parameters.tobytes()
        )


def test_generation_survives_a_killed_worker(cluster, tmp_path):
    job = "generate", "qcd", "zprime", "tt", "-n", 60, "-o", "events.parquet"
    ((local, remote),) = assert_same_both_ways(cluster, tmp_path, *job, kill=True)
    assert local.read_bytes() == remote.read_bytes()


def test_the_timed_search(cluster, tmp_path, graphs):
    louvain = cluster.clustergym(tmp_path, "cluster", graphs[0], "--agent=louvain", remote=False)
    found = cluster.clustergym(tmp_path, "cluster", graphs[0], "--time-limit=1.5", remote=True)
    assert found["modularity"] > louvain["modularity"] + 0.01
