"""Tables of particles give the same events, or the same question, whatever holds them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import uproot

import clustergym
from clustergym.core.errors import InputError
from clustergym.jets import as_events, cluster_jets, read_events, stream_events
from clustergym.jets.readers.flat_tables import events_of_blocks
from clustergym.jets.readers.options import EventOptions

FILES = Path(__file__).parents[2] / "cases/files"
PX = [30.0, 20, 40, 25]
FOUR = pd.DataFrame({"px": PX, "py": 0.0, "pz": 0.0, "E": PX})


def columns_of(frame):
    return {name: frame[name].to_numpy() for name in frame}


@pytest.fixture(params=["pandas", "arrow", "dict", "parquet", "tree", "rntuple"])
def held(request, tmp_path):
    def hold(frame):
        path = tmp_path / "table"
        if request.param == "parquet":
            frame.to_parquet(path)
        elif request.param in ("tree", "rntuple"):
            with uproot.recreate(path) as file:
                (file.mktree if request.param == "tree" else file.mkrntuple)("t", columns_of(frame))
        else:
            return {"pandas": frame, "arrow": pa.table(frame), "dict": columns_of(frame)}[request.param]
        return path

    return hold


def test_run_lumi_and_event_are_one_key(held):
    events = as_events(held(FOUR.assign(run=[1, 1, 1, 2], lumi=[1, 1, 2, 2], event=7, weight=[3.0, 3, 4, 5])))
    assert [event[:, 0].tolist() for event in events] == [[30, 20], [40], [25]]
    np.testing.assert_equal(events.per_event, {"run": [1, 1, 2], "event": [7, 7, 7], "weight": [3, 4, 5]})


def test_an_unfamiliar_key_is_a_question_that_the_option_settles(held):
    table = held(pd.read_csv(FILES / "evcol_jet_id.csv"))
    with pytest.raises(InputError, match=r"jet_id, .*event_column= \(--event-column\)"):
        as_events(table)
    assert as_events(table, event_column="jet_id").per_event["event"].tolist() == [1, 2]
    assert as_events(table, event_column="none").counts.tolist() == [4]
    with pytest.raises(InputError, match=r"names 'jet', but the columns are .*jet_id"):
        as_events(table, event_column="jet")


@pytest.mark.parametrize("names", ["a,b", ["a", "b"]])
def test_several_named_keys_and_a_unit(held, names):
    events = as_events(held(FOUR.assign(a=[1, 1, 1, 2], b=[1, 1, 2, 2])), event_column=names, unit="TeV")
    assert (events.counts.tolist(), events.momenta[0, 0]) == ([2, 1, 1], 30_000)


def test_only_the_final_state_is_kept(held):
    events = as_events(held(pd.read_csv(FILES / "status.csv")))
    assert events.momenta[:, 3].sum() == pytest.approx(300.02)
    with pytest.raises(InputError, match="no particle has status 1"):
        as_events(held(FOUR.assign(event=1, status=[-22, 83, 84, 91])))


def test_wide_tables(held):
    frame = pd.read_csv(FILES / "dimuons_wide.csv")
    events = as_events(held(frame))
    assert np.hypot(*events.momenta[:, :2].T) == pytest.approx([40, 38, 30, 33])
    assert (events.counts.tolist(), events.per_event["event"].tolist()) == ([2, 2], [10, 11])
    frame.columns = ["a", "b", *(f"mu{n}_{name}" for n in (1, 2) for name in ("pt", "eta", "phi"))]
    frame.iloc[0, 5:] = np.nan
    assert as_events(held(frame.astype({"mu2_pt": float}))).counts.tolist() == [1, 2]


def test_bad_events_are_named_or_skipped(held):
    table = held(FOUR.assign(event=[4, 4, 5, 6], E=[30, 20, -1, 25.0]))
    with pytest.raises(
        InputError, match=r"event number 5, counted from 0 as event 1: .*skip_bad_events=True"
    ):
        as_events(table)
    events = as_events(table, skip_bad_events=True)
    assert (events.per_event["event"].tolist(), events.skipped) == ([4, 6], 1)


@pytest.mark.parametrize(
    "extra",
    [
        {"pdg_id": [211, 211, 22, 22]},
        {"id": [211, 211, 22, 22]},
        {"code": [-11, -11, 11, 11]},
        {"charge": [0, 0, 1, 1]},
        {"particle": [0, 1, 2, 3]},
        {"is_pileup": [0, 0, 1, 1]},
        {"sample": 3},
        {"name": ["pi", "pi", "K", "K"]},
        {"weight": [0.5, 1, 1, 1]},
    ],
)
def test_properties_of_particles_ask_nothing(extra):
    events = as_events(FOUR.drop(columns="E").assign(**extra))
    assert (events.counts.tolist(), events.per_event) == ([4], {})


@pytest.mark.parametrize("name", ["Etot", "p0", "fourth", "inv_mass"])
def test_an_unfamiliar_energy_is_refused(name):
    table = pd.read_csv(FILES / "energy_unknown.csv").rename(columns={"Etot": name})
    with pytest.raises(InputError, match=f"{name} may be one"):
        as_events(table)
    assert as_events(table.assign(**{name: 300}))[0].tolist() == [[300, 0, 0, 300]]  # it changes nothing


@pytest.mark.parametrize(
    "frame",
    [
        FOUR.assign(event=[5, 5, 5, 9]).set_index("event"),
        FOUR.assign(entry=[0, 0, 0, 1], subentry=[0, 1, 2, 0]).set_index(["entry", "subentry"]),
        FOUR.assign(run=[1, 1, 1, 2], event=1).set_index("run"),
        pd.concat([FOUR[:3], FOUR[3:]], keys=["a", "b"]),
        FOUR.set_axis([0, 0, 0, 1]),
        FOUR.groupby([0, 0, 0, 1]).agg(list),
        pa.table(FOUR.groupby([0, 0, 0, 1]).agg(list)),
        FOUR.add_prefix("part_").assign(evt=list("aaab")).convert_dtypes(),
    ],
)
def test_data_frames_as_people_hold_them(frame):
    assert [event[:, 0].tolist() for event in as_events(frame)] == [PX[:3], PX[3:]]


def test_a_degree_sign_is_no_punctuation():
    assert as_events(pd.read_csv(FILES / "deg_sign.csv")).momenta[:, 0].sum() == pytest.approx(24.243, 1e-3)


def test_a_filtered_frame_is_still_one_event():
    assert len(cluster_jets(FOUR[FOUR.px > 20].sort_values("px")).labels) == 3


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ({"event": [1, 1, None, 2]}, "row 2: the event number is empty"),
        ({"event": [1, 1, 2, 2], "entry": range(4)}, "entry and event separate the rows differently"),
        ({"PX": 1.0}, "more than one column named"),
        ({"py": ["0", "0", "n/a", "0"]}, "row 2: py must be a number"),
        ({"pid": [22, 22.5, 22, 22]}, "row 1: the PDG id"),
    ],
)
def test_errors_name_the_row_or_the_columns(extra, message):
    with pytest.raises(InputError, match=message):
        as_events(FOUR.assign(**extra))


@pytest.mark.parametrize("rows", [1, 2, 3])
def test_blocks_may_be_cut_anywhere(rows):
    def read(numbers):
        frame = FOUR.assign(event=numbers)
        blocks = (columns_of(frame[start : start + rows]) for start in range(0, 4, rows))
        return [
            event[:, 0].tolist() for events in events_of_blocks(blocks, EventOptions()) for event in events
        ]

    assert read([1, 2, 2, 2]) == [PX[:1], PX[1:]]
    with pytest.raises(InputError, match="row 3: event 1 comes again"):
        read([1, 2, 3, 1])


def test_flat_files_stream_and_stop_at_the_limit(tmp_path):
    FOUR.assign(event=range(4), E=[30, -1, 40, 25.0]).to_parquet(path := tmp_path / "flat.parquet")
    batches = list(stream_events(path, 2, skip_bad_events=True))
    assert [(batch.entries.tolist(), batch.skipped) for batch in batches] == [([0, 2], 1), ([3], 0)]
    assert read_events(path, skip_bad_events=True, limit=3).entries.tolist() == [0, 2]


@pytest.mark.parametrize("function", [cluster_jets, clustergym.find_jets, clustergym.groom_jets])
def test_whatever_takes_events_takes_the_options(function):
    assert len(function(FOUR.assign(shot=[1, 1, 2, 2]), event_column="shot")) == 2
    assert len(function(FILES / "one_bad_gluon.lhe", skip_bad_events=True)) == 2
    for source in FOUR, FILES / "flat.root":
        with pytest.raises(InputError, match=r"no option 'event_colum'; .* event_column"):
            function(source, event_colum="shot")
