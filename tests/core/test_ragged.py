from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from clustergym.core.ragged import are_offsets, entry_of_rows, gather, group, offsets_of

LISTS = st.lists(st.lists(st.integers(0, 99), max_size=4), min_size=1, max_size=6)


def flat(lists):
    return np.array([value for own in lists for value in own], int), offsets_of(list(map(len, lists)))


def nested(values, offsets):
    return [values[start:end].tolist() for start, end in pairwise(offsets)]


@given(LISTS, st.data())
def test_gathering_is_indexing_a_list_of_lists(lists, data):
    values, offsets = flat(lists)
    indices = data.draw(st.lists(st.integers(-len(lists), len(lists) - 1)))
    mask = np.array([len(own) % 2 == 0 for own in lists])
    for which in indices, mask, data.draw(st.slices(len(lists))):
        rows, picked = gather(offsets, which)
        assert nested(values[rows], picked) == [lists[at] for at in np.arange(len(lists))[which]]


@given(LISTS)
def test_grouping_keeps_the_order_within_each_entry(lists):
    values, offsets = flat(lists)
    order, grouped = group(entry_of_rows(offsets)[::-1], len(lists))
    assert nested(values[::-1][order], grouped) == [own[::-1] for own in lists]


def test_offsets_must_rise_from_zero_to_the_rows():
    assert are_offsets(np.array([0, 0, 3]), 3)
    for wrong in [], [1, 3], [0, 2], [0, 4, 3], [[0, 3]]:
        assert not are_offsets(np.array(wrong), 3)
