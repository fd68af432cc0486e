import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clustergym.capsnets import simulate
from clustergym.capsnets.samples.sample import split_by_source
from clustergym.capsnets.simulation import pipeline as simulation
from clustergym.capsnets.simulation import processes
from clustergym.capsnets.simulation.sherpa import connect_colours, rewrite_events
from clustergym.capsnets.simulation.showering import DecayCuts
from clustergym.core.errors import InputError


def test_a_larger_sample_reuses_the_chunks_of_a_smaller(tmp_path, monkeypatch):
    small = simulate("qcd", 10, folder=tmp_path)
    assert (small.jets[..., 0] > 350).all() and (np.abs(small.jets[..., 1]) < 2).all()
    monkeypatch.setattr(processes, "pythia_events", None)
    larger = simulate("qcd", 20, folder=tmp_path)
    assert len(larger) == 20 and larger[:10].checksum() == small.checksum()


def test_two_workers_make_the_sample_that_one_makes(tmp_path, monkeypatch):
    alone = simulate("qcd", 70, folder=tmp_path / "alone")
    monkeypatch.setattr(processes, "pythia_events", None)  # so only other processes can make events
    shared = simulate("qcd", 70, folder=tmp_path / "shared", n_jobs=2)
    assert shared.checksum() == alone.checksum() and len(list((tmp_path / "shared").iterdir())) > 1


def test_a_cut_above_the_selection_is_found_out(monkeypatch):
    monkeypatch.setattr(processes, "_CROSS_SECTION_EVENTS", 300)
    monkeypatch.setitem(processes.PROCESSES, "qcd", processes.PythiaProcess("qcd", 600.0))
    loss = simulation.cut_loss("qcd", 100)
    assert loss["lost"] > 0.7 and 0 < loss["error"] < 0.1


def test_bad_requests_are_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("CLUSTERGYM_SHERPA", str(tmp_path))
    for process, count, words in (
        ("top", 5, "process must be"),
        ("qcd", 0, "at least 1"),
        ("ttbb", 5, "sherpa"),
    ):
        with pytest.raises(InputError, match=words):
            simulate(process, count, folder=tmp_path)


def particle(pdg_id, status, colour, anticolour):
    return f"{pdg_id} {status} 0 0 {colour} {anticolour} 0 0 1 1 0 0 9".split()


def test_colour_lines_follow_the_sampled_colours():
    event = [particle(21, -1, 1, 2), particle(21, -1, 2, 3), particle(6, 1, 1, 0), particle(-6, 1, 0, 3)]
    connect_colours(event, np.random.default_rng(0))
    (a, b), (c, d), top, antitop = (row[4:6] for row in event)
    assert (top, antitop, b) == ([a, "0"], ["0", d], c) and len({a, b, d}) == 3


def test_no_gluon_is_joined_to_itself():
    for seed in range(10):
        event = [particle(21, -1, 2, 2), particle(21, -1, 1, 1), particle(6, 1, 1, 0), particle(-6, 1, 0, 1)]
        connect_colours(event, np.random.default_rng(seed))
        assert all(row[4] != row[5] for row in event)


def test_events_are_copied_and_give_their_cross_section(tmp_path):
    rows = particle(5, 1, 1, 0), particle(-5, 1, 0, 1)
    event = "<event trials='5' x='1'>\n2 1 8.0 1 1 1\n" + "".join(" ".join(row) + "\n" for row in rows)
    text, path = "<init></init>\n" + 4 * (event + "</event>\n"), tmp_path / "out.lhe"
    assert rewrite_events(text, path, 3, np.random.default_rng(0)) == 8.0 / 5
    assert path.read_text().count("<event>") == 12


def tth_matrix_elements(card, count, seed):
    """What Sherpa writes, for q qbar to boosted tops and a Higgs boson across the beam, of rising energy."""
    events = []
    for pt in np.linspace(250, 350, count):
        angles = np.arange(3) * 2 * np.pi / 3
        final = [
            (pdg_id, 1, 1, 2, *colours, pt * np.cos(angle), pt * np.sin(angle), 0, np.hypot(pt, mass), mass)
            for pdg_id, colours, mass, angle in zip(
                (6, -6, 25), ((1, 0), (0, 2), (0, 0)), (173, 173, 125), angles, strict=True
            )
        ]
        half = sum(row[-2] for row in final) / 2
        beams = [(2, -1, 0, 0, 1, 0, 0, 0, half, half, 0), (-2, -1, 0, 0, 0, 2, 0, 0, -half, half, 0)]
        rows = "".join(" ".join(map(str, row)) + " 0 9\n" for row in beams + final)
        events.append(f"<event trials='2'>\n5 1 3.0 300 -1 0.1\n{rows}</event>\n")
    head = '<LesHouchesEvents version="1.0">\n<init>\n2212 2212 6500 6500 0 0 0 0 3 1\n1 1 1 1\n</init>\n'
    return head + "".join(events)


@pytest.fixture
def mock_sherpa(monkeypatch):
    monkeypatch.setattr(processes, "run_sherpa", tth_matrix_elements)
    monkeypatch.setattr(processes, "_CROSS_SECTION_EVENTS", 1000)


def test_decay_cuts_share_out_the_events_and_their_cross_section(mock_sherpa):
    process = processes.PROCESSES["tth"]
    inside, outside = (process.cross_section(0, side) for side in (False, True))
    assert inside > outside > 0 and inside + outside == pytest.approx(1.5, rel=0.06)
    events = process.events(60, 0)
    assert np.unique(events.per_event["source"], return_counts=True)[1].max() == process.decays
    bottoms = events.partons.momenta[np.abs(events.partons.per_particle["pdg_id"]) == 5]
    # Recoil against radiation moves the quarks after the cuts have seen them.
    assert np.mean(np.hypot(*bottoms[:, :2].T) < 15) < 0.01


class Parton:
    def __init__(self, pdg_id, pt, eta, phi):
        self.idAbs, self.pT, self.eta, self.phi = (lambda own=own: own for own in (pdg_id, pt, eta, phi))
        self.px, self.py = (lambda own=own: pt * own for own in (np.cos(phi), np.sin(phi)))


@pytest.mark.parametrize(
    ("row", "changed", "passes"),
    [
        (0, (5, 21, 2.4, 1), True),
        (0, (5, 19, 0, 1), False),
        (0, (5, 60, -2.6, 1), False),
        (0, (5, 60, 0, 2 * np.pi - 0.2), False),
        (4, (1, 70, 0, np.pi), False),
        (2, (5, 21, 0, 2), False),
        (6, (13, 30, 2.7, 0), False),
        (7, (12, 1, 5, 0), True),
    ],
)
def test_each_decay_cut(row, changed, passes):
    event = [(5, 60, 0, 1), (5, 50, 0, 0), (5, 100, 0, 2), (5, 25, 0, 3), (1, 70, 0, 0), (2, 90, 1, 0)]
    event += [(11, 30, 0, 0), (12, 30, 0, 0)]
    assert DecayCuts().passes([Parton(*own) for own in event])
    event[row] = changed
    assert DecayCuts().passes([Parton(*own) for own in event]) == passes


@given(st.lists(st.integers(0, 30)))
def test_events_of_one_source_share_a_place_in_the_split(sources):
    sources = np.array(sources, int)
    order = split_by_source(sources)
    assert len(set(order)) == len(order) and len(order) % 5 == 0
    assert len(sources) - len(order) <= 4 * np.bincount(sources).max(initial=0)
    for source in sources:
        assert len(set(np.flatnonzero(sources[order] == source) % 5)) <= 1


def test_no_matrix_element_of_a_test_event_is_trained_on(mock_sherpa, tmp_path):
    sample = simulate("tth", 40, folder=tmp_path)
    every, _, sources = simulation._Chunk("tth", "simple", 250, 0, simulation._FIRST_SHORT).run()
    source_of = dict(zip(every.jets[:, 0, 0].tolist(), sources.tolist(), strict=True))
    train, test = (
        [source_of[pt] for pt in sample.jets[sample.part(name), 0, 0].tolist()] for name in ("train", "test")
    )
    assert len(set(train)) < len(train) and not set(train) & set(test)
