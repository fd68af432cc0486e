"""MATLAB files that hold an adjacency matrix, as the SuiteSparse collection's do."""

import io
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse

from clustergym.graphs.convert import from_matrix
from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.source import Source


def read(source: Source) -> Graph:
    try:
        variables = scipy.io.loadmat(io.BytesIO(source.data))
        problem = variables.get("Problem")
        if isinstance(problem, np.ndarray) and "A" in (problem.dtype.names or ()):
            variables = {"A": problem["A"].item()}
        matrices = {name: value for name, value in variables.items() if _is_matrix(value)}
        for matrix in filter(scipy.sparse.issparse, matrices.values()):
            matrix.tocsc().check_format(full_check=True)
    except NotImplementedError as error:
        raise source.error(
            "MATLAB 7.3 files cannot be read; save it with -v7, or as Matrix Market"
        ) from error
    except Exception as error:  # SciPy reports damage with errors of many kinds
        raise source.error(f"this is not a readable MATLAB file ({error})") from error
    square = [name for name, matrix in matrices.items() if matrix.shape[0] == matrix.shape[1] > 1]
    names = ["A"] if "A" in matrices else square
    if len(names) != 1:
        found = ", ".join(square) or "none"
        raise source.error(f"expected Problem.A, A or just one square matrix; the square ones are: {found}")
    matrix = matrices[names[0]]
    source.declared_nodes(min(matrix.shape))
    with source.building():
        return from_matrix(
            matrix, undirected=source.undirected, weighted=source.weight is not None, first_node=1
        )


def _is_matrix(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) or scipy.sparse.issparse(value)
    return is_array and value.ndim == 2 and value.dtype.kind in "biufc"
