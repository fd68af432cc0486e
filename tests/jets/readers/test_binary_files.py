import pickle
from pathlib import Path

import awkward as ak
import h5py
import numpy as np
import pyarrow.parquet as pq
import pytest
import uproot
import vector

from benchmarks.event_files import write_root, write_top_tagging
from benchmarks.jets_reference import to_awkward
from clustergym import jets as package
from clustergym.core.errors import InputError
from clustergym.jets import cluster_jets, read_events, sample_events, stream_events, write_events
from clustergym.jets.writers import events as writer

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")


@pytest.mark.parametrize(
    "options", [{"format": "fixed"}, {"format": "table", "complib": "blosc", "complevel": 5}]
)
@pytest.mark.parametrize("label_type", [int, bool])
def test_top_tagging_layout(tmp_path, sample, options, label_type):
    write_top_tagging(tmp_path / "top.h5", sample, label_type, **options)
    events = read_events(tmp_path / "top.h5")
    assert events.counts.tolist() == np.minimum(sample.counts, 200).tolist()
    assert np.array_equal(events[3], sample[3][:200].astype(np.float32))
    assert events.per_event["label"][:3].tolist() == ["qcd", "top", "qcd"]
    assert [events.partons[i].tolist() for i in (0, 1)] == [[], [[400, 0, 100, 500]]]
    assert np.array_equal(list(stream_events(tmp_path / "top.h5", 2))[1][1], events[3])


class LeavesAFile:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_hdf5_attributes_are_never_unpickled(tmp_path, sample):
    write_top_tagging(tmp_path / "top.h5", sample, format="table")
    with h5py.File(tmp_path / "top.h5", "r+") as file:
        file["table"].attrs["info"] = np.bytes_(pickle.dumps(LeavesAFile(tmp_path / "ran"), 0))
    assert len(read_events(tmp_path / "top.h5")) == len(sample)
    assert not (tmp_path / "ran").exists()


def test_a_tiny_hdf5_file_that_declares_a_huge_table(tmp_path):
    with h5py.File(tmp_path / "top.h5", "w") as file:
        file["table/block0_items"] = [b"E_0", b"PX_0", b"PY_0", b"PZ_0"]
        file.create_dataset("table/block0_values", (10**11, 4), "f4", chunks=True)
    with pytest.raises(InputError, match="declares 1,600,000,000,000 bytes"):
        read_events(tmp_path / "top.h5")


def test_root_collections(tmp_path, sample):
    write_root(tmp_path / "nano.root", sample)
    events = read_events(tmp_path / "nano.root")
    assert np.array_equal(events.offsets, sample.offsets)
    assert np.allclose(events.momenta, sample.momenta)
    assert set(read_events(tmp_path / "nano.root", collection="jet").counts) == {2}
    with pytest.raises(InputError, match=r"no towers; .* one of PFCands, Jet"):
        read_events(tmp_path / "nano.root", collection="towers")


def test_shared_delphes_file_against_its_own_jets(shared):
    path = shared / "data/events/generated/zprime_tt.root"
    with uproot.open(path) as file:
        stored = file["Delphes"].arrays(filter_name=["GenJet.PT", "Tower.E", "Track.P"])
    assert read_events(path).momenta[:, 3] == pytest.approx(
        ak.flatten(stored["Tower.E"]).to_numpy(), rel=1e-5
    )
    assert read_events(path).per_event["event"].tolist() == list(range(50))
    tracks = read_events(path, collection="tracks").momenta
    assert np.linalg.norm(tracks[:, :3], axis=1) == pytest.approx(
        ak.flatten(stored["Track.P"]).to_numpy(), rel=1e-5
    )
    jets = cluster_jets(read_events(path, collection="particles").visible(), "antikt", 0.6, min_pt=20)
    assert jets.pt == pytest.approx(ak.flatten(stored["GenJet.PT"]).to_numpy(), rel=1e-5)


def test_shared_pfnano_file(shared):
    events = read_events(shared / "data/events/root/pfnano.root")
    with uproot.open(shared / "data/events/root/pfnano.root") as file:
        stored = vector.zip(
            {name: file["Events"][f"PFCands_{name}"].array() for name in ("pt", "eta", "phi", "mass")}
        )
    assert (len(events), len(events.momenta)) == (10, 18197)
    assert np.allclose(
        events[9], np.column_stack([stored[9].px, stored[9].py, stored[9].pz, stored[9].E]), 1e-5, 1e-6
    )


@pytest.mark.parametrize(("suffix", "tolerance"), [(".parquet", 0), (".npz", 0.002)])
def test_our_files_keep_everything(tmp_path, sample, suffix, tolerance):
    sample = sample[:]
    sample.momenta[:] *= 1.00123
    write_events(iter([sample[:4], sample[4:]]), tmp_path / f"events{suffix}")
    events = read_events(tmp_path / f"events{suffix}")
    for ours, written in (events, sample), (events.partons, sample.partons):
        assert np.array_equal(ours.offsets, written.offsets)
        assert np.abs(ours.momenta - written.momenta).max() <= tolerance
        np.testing.assert_equal(
            (ours.per_particle, ours.per_event), (written.per_particle, written.per_event)
        )


def test_parquet_is_plain_to_other_libraries_and_theirs_to_us(tmp_path, sample):
    write_events(sample, tmp_path / "ours.parquet")
    assert ak.from_parquet(tmp_path / "ours.parquet")[2].px.tolist() == sample[2][:, 0].tolist()
    ak.to_parquet(
        ak.Array({"particles": to_awkward(sample)}), tmp_path / "theirs.parquet", extensionarray=False
    )
    assert np.array_equal(read_events(tmp_path / "theirs.parquet").momenta, sample.momenta)
    pq.write_table(pq.read_table(tmp_path / "ours.parquet").select(["px", "py"]), tmp_path / "half.parquet")
    with pytest.raises(InputError, match="found px, py"):
        read_events(tmp_path / "half.parquet")


@pytest.mark.parametrize("suffix", [".parquet", ".npz"])
def test_a_newer_version_is_refused(tmp_path, sample, monkeypatch, suffix):
    with monkeypatch.context() as patch:
        patch.setattr(writer, "VERSION", 2)
        write_events(sample, tmp_path / f"events{suffix}")
    with pytest.raises(InputError, match="format version 2"):
        read_events(tmp_path / f"events{suffix}")


@pytest.mark.parametrize("suffix", [".parquet", ".npz", ".root", ".h5"])
def test_a_cut_file_is_an_error(tmp_path, sample, suffix):
    path = tmp_path / f"events{suffix}"
    {".root": write_root, ".h5": write_top_tagging}.get(suffix, lambda p, e: write_events(e, p))(path, sample)
    whole = path.read_bytes()
    for end in 10, len(whole) // 2, len(whole) - 20:
        path.write_bytes(whole[:end])
        with pytest.raises(InputError, match="cut short"):
            read_events(path)


def test_the_shipped_sample():
    assert Path(package.__file__).with_name("sample.npz").stat().st_size < 1_000_000
    assert len(sample_events("minbias")) >= 400
    tops = sample_events("boosted-top")
    hardest = np.array([jets.mass[0] for jets in cluster_jets(tops, "antikt", 1.0)])
    assert 165 < np.median(hardest) < 195
    tops.momenta[:] = 0
    assert sample_events("boosted-top").momenta[:, 3].all()
    with pytest.raises(InputError, match="it has no 'higgs'"):
        sample_events("higgs")
