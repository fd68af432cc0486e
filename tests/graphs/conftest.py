import pytest

from clustergym.graphs.readers import read_graph


@pytest.fixture(scope="session")
def save(tmp_path_factory):
    """Write text or bytes to a file of the given name, and return its path."""
    folder = tmp_path_factory.mktemp("files")

    def write(name, contents):
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return folder / name

    return write


@pytest.fixture(scope="session")
def edges(save):
    """Read contents as a file, and return its edges as sorted (name, name, weight) triples."""

    def read(name, contents, **options):
        graph = read_graph(save(name, contents), **options).to_networkx()
        return sorted((*sorted([u, v]), weight) for u, v, weight in graph.edges(data="weight"))

    return read
