import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from clustergym.core.errors import InputError
from clustergym.graphs.datasets import dataset_path, is_cached, load_dataset

ADDRESS = "/MM/DIMACS10/or2010.tar.gz"


def archive():
    members = {
        "or2010/or2010_coord.mtx": b"%%MatrixMarket matrix array real general\n3 1\n1\n2\n3\n",
        "or2010/or2010.mtx": b"%%MatrixMarket matrix coordinate integer symmetric\n3 3 2\n2 1 5\n3 2 7\n",
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return packed.getvalue()


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """What a loopback server hands out, each file once."""
    served = {}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in served else 404)
            self.end_headers()
            self.wfile.write(served.pop(self.path, b""))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("CLUSTERGYM_DATASET_URL", f"http://127.0.0.1:{server.server_port}/MM/")
        monkeypatch.setenv("CLUSTERGYM_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "*")
        yield served
        server.shutdown()


def test_fetches_once_and_then_reads_the_cache(files):
    files[ADDRESS] = archive()
    assert not is_cached("or2010") and files
    assert load_dataset("or2010").weights.tolist() == [5, 5, 7, 7]
    assert is_cached("OR2010") and not files
    assert load_dataset("DIMACS10/or2010").nodes == range(1, 4)


@pytest.mark.parametrize(
    ("body", "cause"), [(None, "404"), (archive()[:-20], "ended before"), (b"<html>", "not an archive")]
)
def test_a_failed_fetch_leaves_nothing(files, body, cause):
    files.update({ADDRESS: body} if body else {})
    with pytest.raises(InputError, match=cause):
        load_dataset("or2010")
    assert not list(dataset_path("or2010").parent.iterdir())


@pytest.mark.parametrize("name", ["karate", "../x", "a/../b", "/a/b", "a/b?c", ""])
def test_refuses_other_names(name):
    with pytest.raises(InputError, match="Group/name"):
        load_dataset(name)
