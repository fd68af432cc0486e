import awkward as ak
import dask_awkward as dak
import numpy as np
import pytest

from benchmarks.jets_reference import to_awkward
from clustergym import InputError
from clustergym.jets import (
    as_events,
    cluster_jets,
    energy_correlators,
    lund_declusterings,
    n_subjettiness,
    soft_drop,
    trim,
)

TOOLS = {
    "soft drop": lambda jets: soft_drop(jets).z_g,
    "trim": lambda jets: trim(jets).mass,
    "tau": lambda jets: n_subjettiness(jets, (1, 3)),
    "n2": lambda jets: energy_correlators(jets).n2,
    "lund": lambda jets: lund_declusterings(jets).kt,
}
LARGE = {"radius": 0.8, "min_pt": 200}


@pytest.fixture(scope="module")
def particles(sample):
    array = to_awkward(sample[:8])
    return ak.with_field(ak.with_field(array, ak.local_index(array), "mine"), array.px, "unused")


@pytest.fixture(scope="module")
def jets(particles):
    return cluster_jets(particles, **LARGE).to_awkward(particles)


def test_constituents_are_the_users_own_records(particles, jets):
    batch = cluster_jets(particles, **LARGE)
    assert jets.constituents.mine.tolist() == batch.to_awkward().constituents.tolist()
    assert ak.ravel(jets.eta).tolist() == pytest.approx(batch.eta)
    groomed, expected = soft_drop(jets), soft_drop(batch)
    assert ak.flatten(groomed.constituents.mine).tolist() == [each.tolist() for each in expected.constituents]
    assert ak.ravel(groomed.pz).tolist() == pytest.approx(expected.momenta[:, 2])
    with pytest.raises(InputError, match=r"to_awkward\(particles\)"):
        soft_drop(batch.to_awkward())
    with pytest.raises(InputError, match="sizes differ"):
        batch.to_awkward(particles[::-1])


def test_missing_and_skipped_events_and_particles(particles):
    holes = ak.mask(ak.mask(particles, particles.mine % 3 > 0), np.arange(8) != 2)
    jets = cluster_jets(holes, **LARGE).to_awkward(holes)
    present = particles[particles.mine % 3 > 0]
    expected = cluster_jets(present, **LARGE).to_awkward(present).constituents.mine.tolist()
    assert jets.constituents.mine.tolist() == [*expected[:2], None, *expected[3:]]
    exclusive = cluster_jets(holes, "kt", n_jets=2, skip_bad_events=True).to_awkward(holes)
    assert ak.num(exclusive).tolist() == [2] * 7
    assert ak.ravel(ak.sum(exclusive.constituents.px, axis=-1)).tolist() == pytest.approx(
        ak.ravel(exclusive.px)
    )


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_results_keep_the_shape_and_its_missing_entries(particles, jets, tool):
    whole = tool(jets.constituents)
    assert ak.num(whole).tolist() == ak.num(jets).tolist()
    assert ak.ravel(whole).tolist() == pytest.approx(tool(cluster_jets(particles, **LARGE)).ravel())

    def cut(array):
        return ak.mask(ak.pad_none(array[::-1][1:], 3), np.arange(7) != 1)[:, ::-1]

    assert tool(cut(jets.constituents)).tolist() == cut(whole).tolist()
    assert tool(ak.firsts(jets[:, 1:])).tolist() == ak.firsts(whole[:, 1:]).tolist()
    assert tool(ak.pad_none(jets.constituents, 200, axis=2)).tolist() == whole.tolist()
    assert tool(jets[:0]).tolist() == []


def test_unnamed_columns_in_awkward(jets):
    plain = ak.Array([jet.tolist() for jet in as_events(ak.flatten(jets.constituents))])
    assert soft_drop(plain).mass.tolist() == ak.ravel(soft_drop(jets).mass).tolist()


def test_subjets_of_each_jet(jets):
    subjets = cluster_jets(jets.constituents, "kt", 1.0, up_to=2)
    assert ak.num(subjets, axis=2).tolist() == ak.full_like(jets.px, 2).tolist()
    alone = cluster_jets(jets.constituents[0, 1], "kt", 1.0, n_jets=2)
    assert subjets[0, 1].px.tolist() == alone.momenta[:, 0].tolist()


@pytest.mark.parametrize("tool", [*TOOLS.values(), lambda jets: soft_drop(jets).constituents.mine])
def test_dask_stays_lazy_and_reads_only_what_is_used(particles, jets, tmp_path, tool):
    holes = ak.mask(particles, np.arange(8) != 2)
    ak.to_parquet(ak.Array({"found": holes}), tmp_path / "particles.parquet", row_group_size=3)
    stored = dak.from_parquet(tmp_path / "particles.parquet", split_row_groups=True).found
    lazy = tool(cluster_jets(stored, **LARGE))
    assert lazy.npartitions == 3
    assert lazy.compute(scheduler="sync").tolist() == ak.mask(tool(jets), np.arange(8) != 2).tolist()
    (columns,) = dak.report_necessary_columns(lazy).values()
    assert "found.px" in columns
    assert "found.unused" not in columns
