from pathlib import Path

import numpy as np
import pytest

from clustergym.core.errors import InputError
from clustergym.jets import generate, read_events
from clustergym.jets.generation import pythia
from clustergym.jets.generation import runs as generation
from clustergym.jets.kinematics import invariant_mass, transverse_momentum

CARDS = Path(__file__).parents[2] / "cases/files"


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    path = tmp_path_factory.mktemp("generated") / "events.parquet"
    generate(dict.fromkeys(["zprime", "qcd", "tt", "tth", "boosted-top", "boosted-w"], 6), path, seed=3)
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    return read_events(path)


def decays(events, label):
    """For each event of a process, the sorted (parent, child) pairs of PDG ids without their signs."""
    partons = events[events.per_event["label"] == label].partons
    assert len(partons) == 6
    for index in range(len(partons)):
        ids, parents = (partons.per_particle[name][partons.rows(index)] for name in ("pdg_id", "parent"))
        yield sorted(
            (abs(ids[parent]) if parent >= 0 else 0, abs(id_))
            for id_, parent in zip(ids, parents, strict=True)
        )


def test_each_process_has_its_decay_chain(events):
    for label, pairs in {
        "zprime": [(32, 6), (6, 24), (6, 5)],
        "tt": [(0, 6), (6, 24)],
        "boosted-top": [(0, 6)],
        "tth": [(25, 5), (0, 6), (6, 24)],
        "boosted-w": [(0, 24)],
    }.items():
        assert all(found.count(pair) == 2 for found in decays(events, label) for pair in pairs), label


def test_truth_conserves_momentum(events):
    partons = events.partons
    assert invariant_mass(partons.momenta[partons.per_particle["pdg_id"] == 32]) == pytest.approx(
        1000, abs=60
    )
    for index, rows in enumerate(partons):
        parents = partons.per_particle["parent"][partons.rows(index)]
        ids = partons.per_particle["pdg_id"][partons.rows(index)]
        for parent in np.flatnonzero(np.isin(ids, [24, -24, 25])):
            assert rows[parents == parent].sum(axis=0) == pytest.approx(rows[parent], abs=1e-5)
    assert np.median([event[:, 3].sum() for event in events]) == pytest.approx(13_000, abs=20)
    assert not np.isin(np.abs(events.per_particle["pdg_id"]), [12, 14, 16]).any()


def test_workers_and_interruptions_do_not_change_the_events(tmp_path, monkeypatch):
    monkeypatch.setattr(generation, "CHUNK", 2)
    made, make = [], generation.pythia_events
    monkeypatch.setattr(generation, "pythia_events", lambda *job: (made.append(job), make(*job))[1])
    generate({"tt": 5}, tmp_path / "parallel.parquet", seed=1, n_jobs=2)
    assert not made  # other processes made them

    def stop_at_second_chunk(_):
        if len(made) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        generate({"tt": 5}, tmp_path / "resumed.parquet", seed=1, progress=stop_at_second_chunk)
    assert not (tmp_path / "resumed.parquet").exists()
    generate({"tt": 5}, tmp_path / "resumed.parquet", seed=1)
    assert len(made) == 3
    events = read_events(tmp_path / "resumed.parquet")
    assert np.array_equal(events.momenta, read_events(tmp_path / "parallel.parquet").momenta)
    assert len({event.tobytes() for event in events}) == 5
    generate({"tt": 1}, tmp_path / "other.parquet", seed=2)
    assert not np.array_equal(read_events(tmp_path / "other.parquet")[0], events[0])


def test_a_card_with_pile_up_and_an_acceptance(tmp_path):
    card = tmp_path / "higgs.cmnd"
    card.write_text(
        "! Higgs\r\nHiggsSM:gg2H = on ! gg\r\n/*\r\nNo = such\r\n*/\r\n\r\nPartonLevel:MPI = off\r\n"
    )
    generate({str(card): 2}, tmp_path / "events.npz", settings=["25:m0 = 140."], pileup=3, max_eta=9)
    events = read_events(tmp_path / "events.npz")
    assert events.per_event["label"].tolist() == ["higgs"] * 2
    assert invariant_mass(events.partons[1][0]) == pytest.approx(140, abs=1)
    assert set(events.per_particle["collision"][events.rows(1)]) == {0, 1, 2, 3}
    vertex, is_pileup = events.per_particle["vertex"], events.per_particle["collision"] > 0
    assert (set(vertex[is_pileup]), set(vertex[~is_pileup])) == ({0, -1}, {0, 1})
    assert np.arcsinh(np.abs(events.momenta[:, 2]) / np.hypot(*events.momenta[:, :2].T)).max() < 9.1


@pytest.mark.parametrize(
    ("processes", "options", "message"),
    [
        ({"higgs": 1}, {}, "neither a Pythia card nor"),
        ({"tt": 0}, {}, "number of tt events"),
        ({"tt": 1}, {"settings": ["Top:typo = on"]}, "does not accept the setting 'Top:typo = on'"),
        ({"qcd": 1}, {"settings": ["HardQCD:all = off"]}, "could not start"),
        ({CARDS / "subrun.cmnd": 1}, {}, "subrun.cmnd: Pythia skips all that follows Main:subrun"),
        ({"tt": 1}, {"settings": ["main::SUBRUN 2"]}, "follows Main:subrun"),
        ({"tt": 1}, {"settings": [f"include = {CARDS / 'subrun.cmnd'}"]}, "follows Main:subrun"),
        ({"tt": 1}, {"settings": ["UncertaintyBands:List = {hi fsr:muRfac=0.5,"]}, "never closed"),
        ({"tt": 1}, {"settings": ["Beams:LHEF = tt.lhe"]}, "every chunk would start again"),
        ({"tt": 1}, {"settings": ["25:m0 = 120\n beams::frametype 4"]}, "every chunk would start again"),
        ({"tt": 1, "TT": 2}, {}, "named twice"),
        ({"tt": 1}, {"path": "events.txt"}, "ends in .parquet"),
    ],
)
def test_bad_requests_leave_nothing(tmp_path, processes, options, message):
    with pytest.raises(InputError, match=message):
        generate(processes, **{"path": tmp_path / "events.parquet"} | options)
    assert not list(tmp_path.iterdir())


def test_a_card_with_a_list_over_several_lines_is_read_to_its_end(tmp_path):
    generate({CARDS / "braces.cmnd": 3}, tmp_path / "events.parquet")
    assert transverse_momentum(read_events(tmp_path / "events.parquet").partons.momenta).min() > 100
    read = pythia.start_pythia(generation._process(str(CARDS / "braces.cmnd"))[1], 0).settings
    assert [entry.split()[0] for entry in read.wvec("UncertaintyBands:List")] == ["hi", "lo"]
    assert not read.flag("PartonLevel:MPI")


@pytest.mark.parametrize(
    ("beams", "energy", "pz"),
    [
        (["Beams:frameType = 2", "Beams:eA = 4000", "Beams:eB = 1000"], 5000, 3000),
        (["Beams:frameType = 3", "Beams:pzA = 1000", "Beams:pzB = -2000"], 3000, -1000),
        (["Beams:eCM = 14000"], 14_000, 0),
    ],
)
def test_pile_up_has_the_beams_of_the_hard_process(tmp_path, beams, energy, pz):
    generate({"qcd": 1}, tmp_path / "events.parquet", settings=beams, pileup=8)
    events = read_events(tmp_path / "events.parquet")
    for collision in range(1, 9):
        total = events.momenta[events.per_particle["collision"] == collision].sum(axis=0)
        assert total[2:] == pytest.approx([pz, energy], abs=0.02 * energy)  # less its neutrinos
