import numpy as np
import pytest

from clustergym.core.compiled.jit import lean_kernel
from clustergym.jets import JetDefinition, as_events
from clustergym.jets.algorithms import exact
from clustergym.jets.algorithms.small_events import TIED, allocate_table, follow_if_clear
from clustergym.jets.results import UNUSED_STEP, blank_history

DEFINITIONS = [
    *[JetDefinition(name, radius) for name in ("kt", "cambridge", "antikt") for radius in (0.4, 1.5, 1000)],
    *[JetDefinition("genkt", 0.7, power=power) for power in (-10, 0.5, 10)],
    JetDefinition("kt", 1.0, up_to=3),
    JetDefinition("kt", 0.6, d_cut=4.0),
    JetDefinition("cambridge", 0.8, recombination="wta"),
]


@lean_kernel
def count_steps(table, momenta, rule, history):
    return follow_if_clear(table, momenta, rule, history, np.int64(0))


@pytest.fixture(scope="module")
def events(sample):
    """Real particles; then with padding, twins and some along the beam; then on grids, full of ties."""
    rng = np.random.default_rng(0)
    real = [rng.permutation(event)[: rng.integers(129)] for event in sample for _ in range(4)]
    odd = [[0, 0, 0, 0], [0, 0, 5, 5], [0, 0, -2, 2], [0, 0, 0, 1]]
    strange = [
        rng.permutation(np.vstack([event[:40], event[: at % 2], odd[: at % 5 + 1]]))
        for at, event in enumerate(real)
    ]
    grids = [
        as_events(
            {
                "pt": rng.integers(1, 4, size),
                "eta": rng.integers(6, size=size) / 5,
                "phi": rng.integers(-3, 3, size) / 5,
            }
        )[0]
        for size in rng.integers(2, 12, 300)
    ]
    return as_events(real + strange + grids)


@pytest.mark.parametrize("definition", DEFINITIONS, ids=repr)
def test_the_short_cut_takes_the_engines_steps(events, definition, monkeypatch):
    quick = exact.recombine(events.momenta, events.offsets, definition)
    monkeypatch.setattr(exact, "small_size", lambda _: -1)
    engine = exact.recombine(events.momenta, events.offsets, definition)
    assert np.array_equal(quick.owners, engine.owners)
    assert np.array_equal(quick.history.pseudojet, engine.history.pseudojet)
    taken, inside = engine.history.pseudojet != UNUSED_STEP, engine.owners >= 0
    assert np.array_equal(quick.history.partner[taken], engine.history.partner[taken])
    assert np.array_equal(quick.history.distance[taken], engine.history.distance[taken])
    assert np.array_equal(quick.shares[inside], engine.shares[inside])


@pytest.mark.parametrize("algorithm", ["kt", "cambridge", "antikt"])
def test_only_ties_are_left_to_the_engine(sample, algorithm):
    rule, event = JetDefinition(algorithm).rule, sample[0][:60]
    assert count_steps(allocate_table(), event, rule, blank_history(60)) == 60
    assert count_steps(allocate_table(), event[[0, 0, 0]], rule, blank_history(3)) == TIED
