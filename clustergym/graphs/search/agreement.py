"""How far two labellings of the same nodes agree."""

import numpy as np

from clustergym.core.compiled.jit import kernel


@kernel
def sorted_by_label(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nodes in the order of their labels, and where each label starts among them."""
    starts = np.zeros(np.int64(labels.max()) + 3, np.int64)
    for label in labels:
        starts[label + 2] += 1
    for label in range(2, len(starts)):
        starts[label] += starts[label - 1]
    members = np.empty(len(labels), np.uint32)
    for node in range(len(labels)):
        members[starts[labels[node] + 1]] = node
        starts[labels[node] + 1] += 1
    return members, starts[:-1]


@kernel
def adjusted_rand(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index of two uint32 labellings: 1 if they are the same, and about 0 by chance."""
    if not len(first):
        return 1.0
    members, starts = sorted_by_label(first)
    met, sizes = np.zeros(np.int64(second.max()) + 1), np.zeros(np.int64(second.max()) + 1)
    in_both = in_first = in_second = 0.0
    for label in range(len(starts) - 1):
        for place in range(starts[label], starts[label + 1]):
            other = second[members[place]]
            in_both += met[other]
            in_first += place - starts[label]
            in_second += sizes[other]
            met[other] += 1
            sizes[other] += 1
        for place in range(starts[label], starts[label + 1]):
            met[second[members[place]]] = 0
    if in_both == in_first == in_second:
        return 1.0
    by_chance = in_first * in_second / (len(first) * (len(first) - 1) / 2)
    return (in_both - by_chance) / ((in_first + in_second) / 2 - by_chance)
