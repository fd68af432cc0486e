"""A script: turns the MATLAB file on standard input into its adjacency matrix, as .npz on standard output."""

import io
import sys
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse


def adjacency(file: io.BytesIO) -> scipy.sparse.coo_array:
    if scipy.io.matlab.matfile_version(file)[0] == 2:
        sys.exit("it is of version 7.3; save it with -v7, or as Matrix Market")
    variables = scipy.io.loadmat(file)
    problem = variables.get("Problem")
    if isinstance(problem, np.ndarray) and "A" in (problem.dtype.names or ()):
        variables = {"A": problem["A"].item()}
    matrices = {name: value for name, value in variables.items() if _is_matrix(value)}
    square = [name for name, matrix in matrices.items() if matrix.shape[0] == matrix.shape[1] > 1]
    if "A" not in matrices and len(square) != 1:
        sys.exit(f"expected Problem.A, A or just one square matrix, but found {', '.join(square) or 'none'}")
    matrix = matrices["A" if "A" in matrices else square[0]]
    if not scipy.sparse.issparse(matrix):
        matrix = matrix.astype(np.result_type(matrix, np.float64))  # sparse arrays need native byte order
    elif matrix.format == "csc":
        matrix.check_format(full_check=True)
    return scipy.sparse.coo_array(matrix)


def _is_matrix(value: Any) -> bool:
    is_array = isinstance(value, np.ndarray) or scipy.sparse.issparse(value)
    return is_array and value.ndim == 2 and value.dtype.kind in "biufc"


if __name__ == "__main__":
    packed = io.BytesIO()
    scipy.sparse.save_npz(packed, adjacency(io.BytesIO(sys.stdin.buffer.read())), compressed=False)
    sys.stdout.buffer.write(packed.getbuffer())
