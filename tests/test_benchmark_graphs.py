"""The benchmarks' graphs are the ones that the best reported values assume, from whichever copy."""

import io
import tarfile
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import pytest
import scipy.io

from benchmarks import common
from clustergym import cluster
from clustergym.core.errors import InputError


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a graph on a loopback server, packed as the collection packs it."""
    (folder := tmp_path / "served/Newman").mkdir(parents=True)

    def publish(name, graph):
        text = io.BytesIO()
        scipy.io.mmwrite(text, nx.to_scipy_sparse_array(graph), symmetry="general")
        member = tarfile.TarInfo(f"{name}/{name}.mtx")
        member.size = text.tell()
        with tarfile.open(folder / f"{name}.tar.gz", "w:gz") as archive:
            archive.addfile(member, io.BytesIO(text.getvalue()))

    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("CLUSTERGYM_DATASET_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr("clustergym.graphs.datasets.cache_folder", lambda: tmp_path / "cache")
        monkeypatch.setattr(common, "graph_folder", None)
        common.real_graph.cache_clear()
        yield publish
        server.shutdown()
    common.real_graph.cache_clear()


def test_directions_loops_and_weights_are_taken_off(publish):
    stored = nx.karate_club_graph().to_directed()
    stored.remove_edge(1, 0)
    stored.add_edge(5, 5)
    publish("karate", stored)
    assert cluster(common.real_graph("karate")).modularity == pytest.approx(common.best_reported()["karate"])


def test_lesmis_keeps_its_weights(publish):
    publish("lesmis", nx.les_miserables_graph())
    assert cluster(common.real_graph("lesmis")).modularity == pytest.approx(common.best_reported()["lesmis"])


@pytest.mark.parametrize(
    ("name", "graph"), [("lesmis", nx.Graph(nx.les_miserables_graph().edges)), ("karate", nx.path_graph(34))]
)
def test_another_version_of_a_graph_is_refused(publish, name, graph):
    publish(name, graph)
    with pytest.raises(InputError, match=f"{name} should have"):
        common.real_graph(name)


def test_a_folder_of_copies_is_used_in_place_of_the_collection(publish, tmp_path, monkeypatch):
    publish("karate", nx.karate_club_graph())
    publish("lesmis", nx.les_miserables_graph())
    (tmp_path / "copies").mkdir()
    (tmp_path / "served/Newman/karate.tar.gz").rename(tmp_path / "copies/karate.tar.gz")
    monkeypatch.setattr("sys.argv", ["benchmark", "--folder", str(tmp_path / "copies")])

    def part():
        assert common.real_graph("karate").n_edges == 78
        common.real_graph("lesmis")

    with pytest.raises(SystemExit, match=r"holds none of lesmis\.graph"):
        common.run_parts(part)
