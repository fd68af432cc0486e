import numpy as np
import pytest

from clustergym.capsnets import processes, simulate, simulation
from clustergym.capsnets.sherpa import BottomCuts, connect_colours, rewrite_events
from clustergym.core.errors import InputError


def test_a_larger_sample_reuses_the_chunks_of_a_smaller(tmp_path, monkeypatch):
    small = simulate("qcd", 10, folder=tmp_path)
    assert (small.jets[..., 0] > 350).all() and (np.abs(small.jets[..., 1]) < 2).all()
    monkeypatch.setattr(processes, "pythia_events", None)
    larger = simulate("qcd", 20, folder=tmp_path)
    assert len(larger) == 20 and larger[:10].checksum() == small.checksum()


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


def particle(pdg_id, status, colour, anticolour, momentum="0 0 1 1"):
    return f"{pdg_id} {status} 0 0 {colour} {anticolour} {momentum} 0 0 9".split()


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


def test_cuts_keep_their_events_and_their_share_of_the_cross_section(tmp_path):
    def event(momentum):
        rows = particle(5, 1, 1, 0, "30 0 0 31"), particle(-5, 1, 0, 1, momentum)
        return (
            "<event trials='5' x='1'>\n2 1 8.0 1 1 1\n"
            + "".join(" ".join(row) + "\n" for row in rows)
            + "</event>\n"
        )

    text = "<init></init>\n" + "".join(map(event, ["0 30 0 31", "0 9 0 11", "30 1 0 31", "0 30 900 901"]))
    cuts, path = BottomCuts(15, 2.6, 0.3), tmp_path / "out.lhe"
    assert rewrite_events(text, path, cuts.passes, np.random.default_rng(0)) == (1, 8.0 / 20)
    assert path.read_text().count("<event>") == 1 and " 0 30 0 31 " in path.read_text()
