"""MATLAB files that hold an adjacency matrix, as the SuiteSparse collection's do."""

import io
import subprocess
import sys
from pathlib import Path

import scipy.sparse

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import from_matrix
from clustergym.graphs.readers.source import Source


def read(source: Source) -> Graph:
    # One wrong byte can crash SciPy's MATLAB parser, so it runs in a process of its own.
    command = [sys.executable, "-P", str(Path(__file__).with_name("matlab_child.py"))]
    child = subprocess.run(command, input=source.data, capture_output=True, check=False)
    if child.returncode:
        said = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        cause = said if child.returncode == 1 else "it is damaged"
        raise source.error(f"cannot read a matrix from this MATLAB file: {cause}")
    matrix = scipy.sparse.load_npz(io.BytesIO(child.stdout))
    source.declared_nodes(min(matrix.shape))
    with source.building():
        return from_matrix(matrix, source.options, *(range(1, size + 1) for size in matrix.shape))
