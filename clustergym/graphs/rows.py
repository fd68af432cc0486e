"""Compressed sparse rows: where each node's row starts, its neighbours, and their weights."""

import numpy as np

from clustergym.core.compiled.jit import lean_kernel

Rows = tuple[np.ndarray, np.ndarray, np.ndarray]


def row_numbers(indptr: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(indptr) - 1, dtype=np.uint32), np.diff(indptr))


def compress(tails: np.ndarray, heads: np.ndarray, values: np.ndarray, n_nodes: int, mirror: bool) -> Rows:
    """Group arcs by tail, in order, adding repeats. With `mirror`, each is also entered backwards."""
    room = len(tails) * (1 + mirror)
    indptr, indices, weights = np.zeros(n_nodes + 1, np.uint32), np.empty(room, np.uint32), np.empty(room)
    _fill_rows(tails, heads, values, mirror, indptr, indices, weights, np.zeros(n_nodes, np.uint32))
    indices.resize(indptr[-1], refcheck=False)
    weights.resize(indptr[-1], refcheck=False)
    return indptr, indices, weights


def reverse_weights(rows: Rows) -> np.ndarray:
    """For each arc, the weight of the opposite arc, or NaN where there is none."""
    indptr, indices, weights = rows
    n_nodes = len(indptr) - 1
    incoming = compress(indices, row_numbers(indptr), weights, n_nodes, False)
    backward = np.empty_like(weights)
    _look_up_rows(indptr, indices, *incoming, np.full(n_nodes, np.nan), backward)
    return backward


@lean_kernel
def _fill_rows(
    tails: np.ndarray,
    heads: np.ndarray,
    values: np.ndarray,
    mirror: bool,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    seen_before: np.ndarray,
) -> None:
    for arc in range(len(tails)):
        indptr[tails[arc]] += 1
        indptr[heads[arc]] += mirror & (tails[arc] != heads[arc])
    for node in range(1, len(indptr)):
        indptr[node] += indptr[node - 1]
    # Filling each row from its end, last arc first, leaves indptr at the rows' starts.
    for arc in range(len(tails) - 1, -1, -1):
        tail, head = tails[arc], heads[arc]
        for _ in range(1 + (mirror & (tail != head))):
            indptr[tail] -= 1
            indices[indptr[tail]] = head
            weights[indptr[tail]] = values[arc]
            tail, head = head, tail
    used = 0
    for node in range(len(indptr) - 1):
        start, indptr[node] = indptr[node], used
        for entry in range(start, indptr[node + 1]):
            head = indices[entry]
            if seen_before[head] > indptr[node]:  # one past the place where this neighbour was last kept
                weights[seen_before[head] - 1] += weights[entry]
            else:
                indices[used], weights[used] = head, weights[entry]
                used += 1
                seen_before[head] = used
    indptr[len(indptr) - 1] = used


@lean_kernel
def _look_up_rows(
    indptr: np.ndarray,
    indices: np.ndarray,
    other_indptr: np.ndarray,
    other_indices: np.ndarray,
    other_weights: np.ndarray,
    dense_row: np.ndarray,
    found: np.ndarray,
) -> None:
    for node in range(len(indptr) - 1):
        for entry in range(other_indptr[node], other_indptr[node + 1]):
            dense_row[other_indices[entry]] = other_weights[entry]
        for entry in range(indptr[node], indptr[node + 1]):
            found[entry] = dense_row[indices[entry]]
        for entry in range(other_indptr[node], other_indptr[node + 1]):
            dense_row[other_indices[entry]] = np.nan
