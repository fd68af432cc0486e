import pickle
from typing import Annotated, Any, NamedTuple

import numpy as np
import pytest

from clustergym.core.compiled.arena import Layout, record
from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.compiled.rng import random_below, stream


class Tally(NamedTuple):
    head: Annotated[Any, record(rng=np.uint64, draws=np.int64)]
    flags: Annotated[np.ndarray, np.uint8]
    counts: Annotated[np.ndarray, np.float64]


TALLY = Layout(Tally)
open_tally = TALLY.opener()


@lean_kernel
def draw(state, times):
    tally = open_tally(state)
    for _ in range(times):
        tally.counts[random_below(tally.head, len(tally.counts))] += 1
        tally.head.draws += 1
    tally.flags[len(tally.flags) - 1] = 255


def test_kernels_and_python_see_the_same_fields():
    state = TALLY.allocate(flags=3, counts=5)
    TALLY.views(state).head["rng"] = stream(1)
    draw(state, 50_000)
    tally = TALLY.views(pickle.loads(pickle.dumps(state)))
    assert tally.head["draws"] == tally.counts.sum() == 50_000
    assert tally.flags.tolist() == [0, 0, 255]
    assert tally.counts == pytest.approx([10_000] * 5, rel=0.04)


def test_an_arena_past_the_limit_is_refused_before_allocating():
    with pytest.raises(ValueError, match="limit is 32 GiB"):
        TALLY.allocate(flags=1, counts=2**33)
