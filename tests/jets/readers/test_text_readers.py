import bz2
import contextlib
import gzip
import lzma
import sys

import numpy as np
import pyhepmc
import pylhe
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from clustergym.core.errors import InputError, require
from clustergym.jets import read_events, stream_events

zstd = require("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd", "events")
FIRST, SECOND = [[1.5, -2, 3, 4.25], [0, 3, -4, 5]], [[10, 0, 0, 12.5]]
CSV = "event,px,py,pz,E\n7,1.5,-2,3,4.25\n7,0,3,-4,5\n8,10,0,0,12.5\n"
FASTJET = "# a comment\n1.5 -2 3 4.25\n0 3 -4 5\n#END\n10 0 0 12.5\n#END\n"
LHE = """<LesHouchesEvents version="3.0">
<header>
<event> & other things that are not XML
</header>
<init>
2212 2212 6500 6500 0 0 0 0 3 1
</init>
<event npLO="1">
3 1 0.5 91 0.007 0.1
21 -1 0 0 501 502 0 0 9 9 0 0 9
22 1 1 1 0 0 1.5 -2 3 0.425D+01 0 0 9
13 1 1 1 0 0 0 3 -4 5 0 0 9
#pdf 1 2
</event>
<event>
1 1 2.0 91 0.007 0.1
25 1 0 0 0 0 10 0 0 12.5 7.5 0 9
<rwgt></rwgt></event>
</LesHouchesEvents>
"""


def hepmc(version):
    """The same two events in MeV, as the HepMC library writes them."""

    def write(path):
        with pyhepmc.open(path, "w", format=f"hepmc{version}") as file:
            for number, rows in enumerate([FIRST, SECOND]):
                event, vertex = pyhepmc.GenEvent(pyhepmc.Units.MEV, pyhepmc.Units.MM), pyhepmc.GenVertex()
                event.event_number, event.weights = number, [0.5 + number]
                vertex.add_particle_in(pyhepmc.GenParticle((0, 0, 9e3, 9e3), 2212, 4))
                for row in rows:
                    vertex.add_particle_out(pyhepmc.GenParticle(tuple(1000 * np.array(row)), 211, 1))
                event.add_vertex(vertex)
                file.write(event)
        return path.read_text()

    return write


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    path = tmp_path_factory.mktemp("hepmc") / "events"
    return {"csv": CSV, "fastjet": FASTJET, "lhe": LHE, "hepmc2": hepmc(2)(path), "hepmc3": hepmc(3)(path)}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("text") / "events.txt"

    def read(contents, **options):
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return read_events(path, **options)

    return read


def assert_both_events(events):
    assert events.counts.tolist() == [2, 1]
    assert events.momenta == pytest.approx(np.array(FIRST + SECOND))


KINDS = ["csv", "fastjet", "lhe", "hepmc2", "hepmc3"]


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_as_windows_saves_it_and_without_its_footer(texts, read, kind):
    assert_both_events(read(texts[kind]))
    assert_both_events(read("\ufeff" + texts[kind].replace("\n", " \r\n\r\n")))
    if kind != "csv":
        assert_both_events(read(texts[kind].rstrip().rpartition("\n")[0]))


@pytest.mark.parametrize("library", [gzip, bz2, lzma, zstd])
def test_compression_and_its_cuts(texts, read, library):
    packed = library.compress(texts["hepmc3"].encode())
    assert_both_events(read(packed))
    for end in len(packed) // 2, len(packed) - 3:
        with pytest.raises(InputError, match="cut short"):
            read(packed[:end])


def test_ids_weights_and_subevents(texts, read):
    assert read(LHE).per_particle["pdg_id"].tolist() == [22, 13, 25]
    assert read(LHE).per_event["weight"].tolist() == [0.5, 2]
    for kind in "hepmc2", "hepmc3":
        assert read(texts[kind]).per_event["weight"].tolist() == [0.5, 1.5]
    events = read("#SUBSTART\n1 0 0 1 22\n#SUBSTART\n1 0 0 2 -211\n#END\n#END\n")
    assert events.counts.tolist() == [2, 0]
    assert {name: v.tolist() for name, v in events.per_particle.items()} == {
        "pdg_id": [22, -211],
        "collision": [0, 1],
    }


@pytest.mark.parametrize("kind", ["lhe", "hepmc2", "hepmc3"])
def test_a_cut_anywhere_gives_an_error_or_only_whole_events(texts, read, kind):
    text, outcomes = texts[kind], set()
    for end in range(len(text)):
        with contextlib.suppress(InputError):
            events = read(text[:end])
            outcomes.add(len(events))
            assert events.momenta == pytest.approx(np.array(FIRST + SECOND)[: len(events) + 1])
            if len(events) == 1:  # only if nothing of the second event is there
                assert text[:end].count("\nE") == 1 or text[:end].count("<ev") == 2
    assert outcomes == {1, 2}


@pytest.mark.parametrize(
    "text",
    [
        CSV.replace(",", ";").replace(".", ","),
        CSV.replace(",", "\t"),
        CSV.replace(",", " "),
        CSV.replace(",", " | "),
        CSV.upper().replace(",", ", "),
        "sep=,\nParticles of run 12,,,,\n,,,,\n" + CSV.replace("\n8", "\n,,,,\n8") + ",,,,\n",
        "\n".join('"' + line.replace(",", '","') + '"' for line in CSV.split()),
        CSV.replace("\n", ",\n").replace("-", "\N{MINUS SIGN}"),
        CSV.replace("\n8", "\nevent,px,py,pz,E\n8"),
        "# " + CSV.replace(",", " "),
        "Event ID,part_px,part_py,part_pz,part_E" + CSV[16:],
        ',E [MeV],Px (MeV/c),py,pz,note,evt\n0,4250,1500,-2000,3000,"a, b",x\n'
        "1,5e3,0,3e3,-4e3,,x\n2,12500,1e4,0,0,,y",
        "run,event,px,py,pz,m\n1,1,1.5,-2,3,1.677050983\n1,1,0,3,-4,0\n2,1,10,0,0,7.5\n",
        'event,px,py,pz,E\n-,MeV,MeV,[MeV],MeV\n7,"1,500.0",-2e3,3e3,4250\n7,0,3e3,-4e3,5e3\n8,1e4,0,0,12500',
        "My particles\n" + FASTJET.replace(" ", "\t").replace(".", ","),
    ],
)
def test_tables_as_people_save_them(read, text):
    assert_both_events(read(text))


def test_units_and_encodings_are_options(read):
    assert read("pt,eta,phi (deg)\n2000,0,90\n", unit="MeV")[0] == pytest.approx(np.array([[0, 2, 0, 2]]))
    assert_both_events(read(CSV.encode("utf-16"), encoding="utf-16"))
    with pytest.raises(InputError, match="encoding option"):
        read(CSV.encode("utf-16"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no particles"),
        ("event,px,py,pz,E\n", "no events"),
        (CSV[:-7], "line 4 is cut short"),
        ("px,py,pz,E,note\n1,0,0,2,a\n1,0,0,1", "line 3 is cut short"),
        (FASTJET[:-11], "line 5: energy is missing"),
        (CSV.replace("4.25", "n/a"), "line 2: E 'n/a' is not a number"),
        (CSV.replace("12.5", "nan"), "event 1: particle 0 is not finite"),
        (CSV + "7,1,0,0,1\n", "line 5: event 7 comes again"),
        (CSV + ",1,0,0,1\n", "line 5: the event number is empty"),
        (CSV.replace("4.25", "4,25"), "line 2: the row has 6 cells, but the header has 5"),
        (CSV.replace("4.25", '"4,25"'), "line 2: E '4,25' is ambiguous"),
        (CSV.replace("px", "momentum"), "found event, momentum, py"),
        (CSV.replace("event", "PX"), "more than one column"),
        (CSV.partition("\n")[2], "a header that names the columns"),
        ("HepMC::Version 3\nE 0 1 999999999999\n", "the limit is 2,000,000"),
        ("<event>\n999999999999 1 1 1 1 1\n", "the limit is 2,000,000"),
        (LHE.replace("3 1 0.5", "2 1 0.5"), "more particles than the 2"),
        (LHE.replace("3 1 0.5", "4 1 0.5"), "particle 3 of 4 in event 0"),
        ("x" * 2**20 + "\n", "line 1 is longer than the limit"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_file_and_the_place(read, text, message):
    with pytest.raises(InputError, match=r"events\.txt: .*" + message):
        read(text)


def test_streaming_reads_no_further_than_asked_and_counts_events_on(tmp_path):
    path = tmp_path / "events.dat"
    path.write_text("1 0 0 1\n#END\n" * 500 + "1 0 9 1\n")
    assert len(read_events(path, limit=7)) == 7
    batches = stream_events(path, 200)
    assert [next(batches).first_event for _ in range(2)] == [0, 200]
    with pytest.raises(InputError, match="event 500: particle 0"):
        next(batches)


PIECES = st.sampled_from(
    ["", "\n", " ", ",", ";", '"', "#", "-", "E", "P", "V", "9" * 30, "1e999", "nan", "\0", "<event>"]
)


@settings(max_examples=300)
@given(
    st.sampled_from(KINDS),
    st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 9), PIECES | st.text(max_size=3)), max_size=4),
)
@pytest.mark.filterwarnings("error")
def test_damaged_text_is_read_or_refused(texts, read, kind, edits):
    text = texts[kind]
    for start, length, piece in edits:
        start %= len(text) + 1
        text = text[:start] + piece + text[start + length :]
    with contextlib.suppress(InputError):
        assert np.isfinite(read(text).momenta).all()


def test_shared_hepmc_files_against_the_hepmc_library(shared):
    for path in [
        *(shared / "data/events/hepmc").iterdir(),
        shared / "data/events/generated/zprime_tt.hepmc3.gz",
    ]:
        with pyhepmc.open(path) as file:
            for ours, theirs in zip(read_events(path), file, strict=True):
                particles = theirs.numpy.particles
                rows = np.column_stack([particles.px, particles.py, particles.pz, particles.e])[
                    particles.status == 1
                ]
                assert sorted(ours.tolist()) == sorted(rows.tolist())


def test_shared_lhe_files_against_pylhe(shared):
    for path in (shared / "data/events/lhe").iterdir():
        for ours, theirs in zip(read_events(path), pylhe.LHEFile.fromfile(path).events, strict=True):
            assert ours.tolist() == [[p.px, p.py, p.pz, p.e] for p in theirs.particles if p.status == 1]


def test_shared_fastjet_files_against_numpy(shared):
    for path in (shared / "data/events/fastjet").glob("*.dat"):
        events = read_events(path)
        assert np.array_equal(events.momenta, np.loadtxt(path))
        assert len(events) == (10 if "10ev" in path.name else 1)
        assert events.per_particle["collision"].max() == (20 if "pileup" in path.name else 0)


@pytest.mark.parametrize("block", [30, 2**21])
@pytest.mark.parametrize(
    "text",
    [CSV, FASTJET, FASTJET.replace("#END", ""), "px,py,pz,E\n1.5,-2,3,4.25\n0,3,-4,5\n,,,\n10,0,0,12.5"],
)
def test_events_do_not_depend_on_where_blocks_end(read, monkeypatch, text, block):
    monkeypatch.setattr("clustergym.core.tables.text.BLOCK_CHARACTERS", block)
    monkeypatch.setattr("clustergym.core.tables.text._LEAST_ROWS", 1)
    assert_both_events(read(text, **{} if text in (CSV, FASTJET) else {"event_column": "blank"}))


def test_empty_rows_among_particles_get_a_question(read):
    with pytest.raises(InputError, match=r"line 5 follows an empty row.*event_column="):
        read(FASTJET.replace("#END", ""))
    assert read(FASTJET.replace("#END", ""), event_column="none").counts.tolist() == [3]


def test_a_unit_holds_for_its_own_column(read):
    with pytest.raises(InputError, match=r"that of m with unit="):
        read("pt [MeV],eta,phi,m\n3000,0,0,4\n")
    assert read("pt [MeV],eta,phi,m\n3000,0,0,4\n", unit="GeV")[0].tolist() == [[3, 0, 0, 5]]
