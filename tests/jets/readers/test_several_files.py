import numpy as np
import pytest

from clustergym import InputError
from clustergym.jets import cluster_jets, read_events, write_events


def test_files_are_read_in_turn(tmp_path, sample):
    write_events(sample[:3], tmp_path / "a.parquet")
    write_events(sample[3:7], tmp_path / "b.parquet")
    events = read_events(paths := sorted(tmp_path.glob("*.parquet")))
    assert np.array_equal(events.momenta, sample[:7].momenta)
    assert events.per_event["file"].tolist() == [0, 0, 0, 1, 1, 1, 1]
    assert events.entries.tolist() == [0, 1, 2, 0, 1, 2, 3]
    assert [len(cluster_jets(paths, limit=limit)) for limit in (2, 3, 5, 9)] == [2, 3, 5, 7]
    with pytest.raises(InputError, match="file 0, event 0: 9999 jets asked"):
        cluster_jets(paths, "kt", n_jets=9999)


def test_no_files_is_an_error(tmp_path):
    with pytest.raises(InputError, match="at least one"):
        read_events(tmp_path.glob("*.root"))
