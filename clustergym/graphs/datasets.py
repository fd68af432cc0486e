"""Graphs of the SuiteSparse Matrix Collection, fetched by name and cached."""

import os
import re
from pathlib import Path

from clustergym.core.errors import InputError
from clustergym.core.files import atomic_path, cache_folder
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers import read_graph
from clustergym.graphs.readers.options import GraphOptions
from clustergym.graphs.readers.source import MAX_BYTES, unpack

COLLECTION_URL = "https://sparse.tamu.edu/MM"
TIMEOUT_SECONDS = 30


def load_dataset(
    name: str, *, undirected: bool = False, weight: str | None = "weight", base_url: str | None = None
) -> Graph:
    """Read a graph of the collection, which is fetched on first use.

    Args:
        name: "Group/name", or a state's census graph as in "or2010".
        undirected: add the two directions' weights of a directed graph.
        weight: `None` ignores the weights.
        base_url: a mirror of the collection; by default `CLUSTERGYM_DATASET_URL`, or else its own site.

    Returns:
        The graph, whose nodes are the matrix's row numbers, from 1.

    Raises:
        InputError: if it cannot be fetched. The message says where to put a copy.

    Example:
        >>> load_dataset("Newman/karate")
        Graph(34 nodes, 78 edges)
    """
    path = dataset_path(name)
    if not path.is_file():
        base = base_url or os.environ.get("CLUSTERGYM_DATASET_URL") or COLLECTION_URL
        _fetch(f"{base.rstrip('/')}/{path.parent.name}/{path.name}", path)
    return read_graph(path, undirected=undirected, weight=weight)


def is_cached(name: str) -> bool:
    """Whether `load_dataset(name)` needs no network.

    Args:
        name: as for `load_dataset`.

    Returns:
        True if its archive is in the cache. Nothing is fetched.

    Example:
        >>> graph = load_dataset("Newman/karate")
        >>> is_cached("Newman/karate")
        True
    """
    return dataset_path(name).is_file()


def dataset_path(name: str) -> Path:
    """Where the dataset's archive is kept, or would be. One downloaded by hand can be put there.

    Args:
        name: as for `load_dataset`.

    Returns:
        A path in the user's cache folder, or in `CLUSTERGYM_CACHE` if that is set.

    Example:
        >>> dataset_path("or2010").parts[-2:]
        ('DIMACS10', 'or2010.tar.gz')
    """
    full_name = f"DIMACS10/{name.lower()}" if re.fullmatch(r"[A-Za-z]{2}2010", name) else name
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.+-]*", full_name, re.ASCII):
        raise InputError(
            f"a dataset is named as Group/name, such as Newman/karate, or as or2010 for a state, not {name!r}"
        )
    return cache_folder() / "datasets" / f"{full_name}.tar.gz"


def _fetch(url: str, path: Path) -> None:
    import http.client
    import urllib.request

    if not url.startswith(("https://", "http://")):
        raise InputError(f"a dataset's address must start with https:// or http://, unlike {url}")
    try:
        with atomic_path(path) as scratch:
            with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response, scratch.open("wb") as file:
                while chunk := response.read(2**20):
                    file.write(chunk)
                    if file.tell() > MAX_BYTES:
                        raise InputError(f"{url} is larger than the limit of {MAX_BYTES:,} bytes")
            # A download that was cut short, or a login page, must not enter the cache.
            if not unpack(scratch, GraphOptions(), url).name.endswith(".mtx"):
                raise InputError(f"{url} is not an archive with a Matrix Market file in it")
    except (OSError, http.client.HTTPException) as error:
        advice = f"check the name, or download it yourself and save it as {path}"
        raise InputError(f"cannot fetch {url} ({error}); {advice}") from error
