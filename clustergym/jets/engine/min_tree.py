"""A priority queue with no branches to mispredict: a binary tree in which each node holds its lowest key.

Node 1 is the root, and item i's key is at `leaves + i`. An absent item has an infinite key.
"""

import numpy as np

from clustergym.core.compiled.jit import inlined

ONE = np.uint64(1)


def tree_size(items: int) -> int:
    """The length of an array that can hold a tree of this many items."""
    return 2 << max(items - 1, 0).bit_length()


@inlined
def clear_tree(tree: np.ndarray, items: int) -> int:
    """Make room for `items` absent items, and return the number of leaves."""
    leaves = 1
    while leaves < items:
        leaves *= 2
    for node in range(leaves, 2 * leaves):
        tree[np.uint64(node)] = np.inf
    return leaves


@inlined
def build_tree(tree: np.ndarray, leaves: int) -> None:
    """Fill the inner nodes, after keys were written straight into the leaves."""
    for node in range(leaves - 1, 0, -1):
        tree[np.uint64(node)] = min(tree[np.uint64(2 * node)], tree[np.uint64(2 * node + 1)])


@inlined
def set_key(tree: np.ndarray, leaves: int, item: int, key: float) -> None:
    """Change one item's key."""
    node = np.uint64(leaves + item)
    tree[node] = key
    while node > ONE:
        key = min(key, tree[node ^ ONE])
        node >>= ONE
        tree[node] = key


@inlined
def lowest_item(tree: np.ndarray, leaves: int) -> np.int64:
    """The first of the items that have the lowest key."""
    node, bits = ONE, tree.view(np.int64)  # comparing bits is quicker than comparing floats
    while node < np.uint64(leaves):
        node += node
        node += np.uint64(bits[node] != bits[1])
    return np.int64(node) - leaves
