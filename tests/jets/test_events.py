import subprocess
import sys

import awkward as ak
import fastjet
import numpy as np
import pandas as pd
import pytest
import vector

from clustergym.core.errors import InputError
from clustergym.jets import Events, as_events, concatenate, overlay, sample_events

NAMED = {"pt": [10.0, 20, 5], "eta": [0.5, -2, 4], "phi": [3.0, -1, 0], "mass": [0.14, 5, 0.5]}
VECTORS = vector.array({name: np.array(values) for name, values in NAMED.items()})
ROWS = np.column_stack([VECTORS.px, VECTORS.py, VECTORS.pz, VECTORS.E])
CARTESIAN = dict(zip(("px", "py", "pz", "E"), ROWS.T, strict=True))


@pytest.mark.parametrize(
    "source",
    [
        ROWS.tolist(),
        np.asfortranarray(ROWS),
        ROWS.astype(">f8"),
        NAMED,
        pd.DataFrame(NAMED),
        VECTORS,
        VECTORS.to_xyzt(),
        list(VECTORS),
        vector.zip(NAMED),
        vector.zip(CARTESIAN),
        ak.zip(NAMED),
        ak.Array(ROWS.tolist()),
        np.rec.fromarrays(list(NAMED.values()), names="pT,eta,phi,mass"),
        np.rec.fromarrays(ROWS[:, [3, 0, 1, 2]].T, names="E,px,py,pz"),
        {"pt": VECTORS.pt, "y": VECTORS.rapidity, "phi": VECTORS.phi, "m": VECTORS.mass},
        {"pt": VECTORS.pt, "rapidity": VECTORS.rapidity, "phi": VECTORS.phi, "E": VECTORS.E},
        CARTESIAN | dict.fromkeys("xyzt", (1, 2, 3)),
        [fastjet.PseudoJet(*row) for row in ROWS.tolist()],
    ],
)
def test_forms_of_one_event(source):
    events = as_events(source)
    assert len(events) == 1
    assert events[0] == pytest.approx(ROWS)


@pytest.mark.parametrize(
    "source",
    [
        [ROWS[:2], ROWS[2:]],
        [VECTORS[:2], VECTORS[2:]],
        [ROWS[:2].tolist(), ROWS[2:].tolist()],
        ak.unflatten(ak.zip(NAMED), [2, 1]),
        ak.unflatten(vector.zip(CARTESIAN), [0, 2, 1])[1:],
        ak.Array([ROWS[2:].tolist(), ROWS[:2].tolist()])[::-1],
        {name: ak.unflatten(values, [2, 1]) for name, values in NAMED.items()},
        pd.DataFrame(NAMED | {"event": [7, 7, 3]}),
    ],
)
def test_forms_of_a_batch(source):
    events = as_events(source)
    assert events.counts.tolist() == [2, 1]
    assert events.momenta == pytest.approx(ROWS)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (np.ones((4, 3)), r"shape \(4, 3\)"),
        (np.ones(4), r"shape \(4,\)"),
        (None, "rows of px"),
        ([["a", "b", "c", "d"]], "cannot read particles"),
        ({"pt": [1.0], "phi": [1.0]}, "found pt, phi"),
        (NAMED | {"pt": [1.0]}, "differ in length"),
        (NAMED | {"event": [1, 2, 1]}, "sort the table by event"),
        (
            ak.Array([[{"px": 1, "py": 0, "pz": 0, "E": None}, {"px": 1, "py": 0, "pz": 0, "E": 1}]]),
            "cannot read",
        ),
        ([ROWS, [[1, 0, 0, 1], [0, np.inf, 0, 1]]], "event 1: particle 1 is not finite"),
        ([ROWS, [], [[5, 0, 0, 1]]], r"event 2: particle 0 has E < \|p\|"),
        (ROWS[:, [3, 0, 1, 2]], "event 0: particle 0 has E <"),
    ],
)
def test_bad_arrays_are_named(source, message):
    with pytest.raises(InputError, match=message):
        as_events(source)


@pytest.mark.parametrize("offsets", [[0, 4], [1, 3], [0, 5, 3], [], [0, -1, 3]])
def test_offsets_must_cover_the_rows(offsets):
    with pytest.raises(InputError, match="offsets must rise"):
        Events(ROWS, offsets)


def test_selecting_and_joining_keep_truth_with_its_particles(sample):
    joined = concatenate([sample[[5, 2]], sample[3:3], sample[-1:]])
    for index, source in enumerate([5, 2, -1]):
        assert np.array_equal(joined[index], sample[source])
        assert np.array_equal(joined.partons[index], sample.partons[source])
        assert joined.per_event["label"][index] == sample.per_event["label"][source]
    photons = sample.keep(sample.per_particle["pdg_id"] == 22)
    assert np.array_equal(photons[4], sample[4][sample.per_particle["pdg_id"][sample.rows(4)] == 22])
    assert as_events(NAMED | {"pdgId": [211, -14, 11]}).visible().momenta == pytest.approx(ROWS[[0, 2]])


def test_overlay_adds_whole_collisions_after_the_hard_one(sample):
    pool = sample_events("minbias")
    pool = pool[pool.counts > 0][:10]
    events = overlay(sample[:3], pool, 4, seed=1)
    assert np.array_equal(events.momenta, overlay(sample[:3], pool, 4, seed=1).momenta)
    for index, event in enumerate(events):
        collision = events.per_particle["collision"][events.rows(index)]
        assert np.array_equal(event[collision == 0], sample[index])
        for number in range(1, 5):
            added = event[collision == number]
            (source,) = [other for other in pool if np.array_equal(other[:, 3], added[:, 3])]
            assert np.hypot(*added[:, :2].T) == pytest.approx(np.hypot(*source[:, :2].T))
            assert not np.allclose(added[:, 0], source[:, 0])


def test_clustering_the_shipped_sample_needs_no_extra():
    script = """
import sys
sys.modules |= dict.fromkeys(["awkward", "pyarrow", "uproot", "h5py", "pythia8mc", "matplotlib", "pandas"])
from clustergym.jets import cluster_jets, sample_events
assert len(cluster_jets(sample_events()[0]))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("library", [vector.array, vector.zip])
@pytest.mark.parametrize("names", ["px py pz mass", "pt phi pz mass", "px py eta E", "pt phi theta mass"])
def test_vectors_in_any_coordinates(library, names):
    assert as_events(library({name: getattr(VECTORS, name) for name in names.split()}))[0] == pytest.approx(
        ROWS
    )


@pytest.mark.parametrize("particles", [ak.zip(NAMED), vector.zip(CARTESIAN), ak.Array(ROWS.tolist())])
def test_masked_particles_are_padding_and_masked_events_are_empty(particles):
    expected = ROWS * [[1], [0], [1]]
    assert as_events(ak.mask(particles, [True, False, True]))[0] == pytest.approx(expected)
    batch = ak.unflatten(particles, [2, 1])
    cut = as_events(ak.mask(batch, ak.Array([[True, False], [True]])))
    assert (cut.counts.tolist(), cut.momenta) == ([2, 1], pytest.approx(expected))
    cut = as_events(ak.mask(batch, [False, True]))
    assert (cut.counts.tolist(), cut.momenta) == ([0, 1], pytest.approx(ROWS[2:]))


def test_ragged_arrays_keep_their_final_state_and_their_numbers():
    ragged = {name: ak.unflatten(values, [2, 1]) for name, values in (NAMED | {"status": [1, 2, 1]}).items()}
    events = as_events(ak.Array(ragged | {"event": [8, 5], "genWeight": [0.5, 2]}))
    assert events.momenta == pytest.approx(ROWS * [[1], [0], [1]])
    np.testing.assert_equal(events.per_event, {"event": [8, 5], "weight": [0.5, 2]})


def test_options_for_arrays():
    events = as_events([ROWS * 1000, [[5, 0, 0, -1]], ROWS, ROWS], unit="MeV", skip_bad_events=True, limit=3)
    assert (events.entries.tolist(), events.skipped) == ([0, 2], 1)
    assert events[0] == pytest.approx(ROWS)
    for name in "collection", "event_column":
        with pytest.raises(InputError, match=f"{name}= .* is not for"):
            as_events([ROWS], **{name: "x"})
