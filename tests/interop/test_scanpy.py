import inspect

import anndata
import igraph
import leidenalg
import numpy as np
import pandas as pd
import pytest
import scanpy as sc
import scipy.sparse
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph

import clustergym
from clustergym import InputError
from clustergym.interop import leiden

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture
def cells():
    """Three kinds that any method finds, and under "other" a graph that groups the cells otherwise.

    `sc.pp.neighbors` would compile for half a minute, so its keys are filled in here.
    """
    points, kinds = make_blobs([30, 60, 45], 20, random_state=0)
    others = make_blobs([35, 100], 20, random_state=1)[0]
    obs = pd.DataFrame(
        {"kind": pd.Categorical(np.array(["t10", "t2", "b"])[kinds])}, [f"c{i}" for i in range(135)]
    )
    adata = anndata.AnnData(points, obs)
    for key, prefix, placed in ("neighbors", "", points), ("other", "other_", others):
        arcs = kneighbors_graph(placed, 25).astype(np.float32)
        adata.obsp[f"{prefix}connectivities"] = (arcs + arcs.T) / 2
        adata.uns[key] = {name + "_key": prefix + name for name in ("connectivities", "distances")}
    return adata


def scanpys_modularity(matrix, labels, directed=False, weighted=True, resolution=1):
    graph = sc._utils.get_igraph_from_adjacency(matrix, directed=directed)
    return igraph.Graph.modularity(graph, labels.cat.codes, "weight" if weighted else None, resolution)


def test_every_argument_of_scanpys_is_taken_with_its_default():
    ours, theirs = (inspect.signature(each).parameters for each in (leiden, sc.tl.leiden))
    assert theirs.keys() - ours.keys() <= {"rng", "n_jobs", "use", "out"}  # keywords of scanpy 1.13
    for name in "resolution", "use_weights", "n_iterations", "copy":
        assert ours[name].default == theirs[name].default


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"resolution": 0.5, "key_added": "coarse", "random_state": 3, "n_iterations": 2},
        {"neighbors_key": "other", "resolution": 0.2},
        {"obsp": "other_connectivities", "resolution": 0.2},
        {"restrict_to": ("kind", ["t2", "b"])},
        {"restrict_to": ("kind", ["b"]), "key_added": "finer", "resolution": 0.2},
        {"use_weights": False, "directed": False},
        {"partition_type": leidenalg.ModularityVertexPartition, "resolution": None},
        {"partition_type": leidenalg.CPMVertexPartition, "resolution": 0.01},
    ],
    ids=str,
)
def test_it_writes_what_scanpy_writes(cells, options):
    theirs = sc.tl.leiden(cells, copy=True, flavor="leidenalg", **options)
    assert leiden(cells, **options) is None
    pd.testing.assert_frame_equal(cells.obs, theirs.obs)
    key = cells.obs.columns[-1]
    expected = theirs.uns[key]["params"]
    assert cells.uns[key]["params"] == {"random_state": 0} | expected | {
        "resolution": expected["resolution"] or 1
    }


@pytest.mark.parametrize("use_weights", [True, False])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("symmetric", [True, False])
def test_it_maximises_scanpys_objective(cells, symmetric, directed, use_weights):
    matrix = scipy.sparse.random(135, 135, 0.04, "csr", rng=0) + scipy.sparse.eye(135)
    matrix = matrix + matrix.T if symmetric else matrix
    options = {"adjacency": matrix, "directed": directed, "use_weights": use_weights, "resolution": 1.3}
    leiden(cells, **options)
    sc.tl.leiden(cells, key_added="theirs", flavor="leidenalg", **options)
    ours, theirs = (
        scanpys_modularity(matrix, cells.obs[key], directed, use_weights, 1.3) for key in ("leiden", "theirs")
    )
    assert cells.uns["leiden"]["modularity"] == pytest.approx(ours, abs=1e-9)
    assert ours >= theirs


@pytest.mark.parametrize(("resolution", "count"), [(0.45, 1), (0.55, 3), (1.9, 3), (2.1, 135)])
def test_cpm_has_the_scale_that_it_has_in_scanpys_igraph(cells, resolution, count):
    kinds = cells.obs["kind"].cat.codes.to_numpy()
    matrix = scipy.sparse.csr_matrix(np.where(kinds[:, None] == kinds, 1, 0.25) - np.eye(135))
    for find in leiden, sc.tl.leiden:
        find(cells, resolution, adjacency=matrix, flavor="igraph", objective_function="CPM", n_iterations=2)
        assert cells.obs["leiden"].nunique() == count


def test_real_cells_score_no_lower_and_go_on_through_the_pipeline():
    blood = sc.datasets.pbmc68k_reduced()  # it comes with scanpy
    sc.tl.leiden(blood, flavor="igraph", key_added="theirs")
    leiden(blood, flavor="igraph")
    ours, theirs = (
        scanpys_modularity(blood.obsp["connectivities"], blood.obs[key]) for key in ("leiden", "theirs")
    )
    assert ours >= theirs
    sc.tl.paga(blood, "leiden")
    assert blood.uns["leiden_sizes"].tolist() == blood.obs["leiden"].value_counts().tolist()


def test_a_count_gives_categories_by_size_in_natural_order(cells):
    leiden(cells, n_communities=12)
    sizes = cells.obs["leiden"].value_counts(sort=False)
    assert sizes.index.tolist() == [str(number) for number in range(12)]
    assert sizes.is_monotonic_decreasing and sizes.min() > 0
    leiden(cells, n_communities=11, restrict_to=("leiden", ["0"]))
    expected = [f"0,{number}" for number in range(11)] + [str(number) for number in range(1, 12)]
    assert cells.obs["leiden_R"].cat.categories.tolist() == expected


def test_an_automatic_resolution_is_recorded_and_survives_a_file(cells, tmp_path):
    leiden(cells, "auto", rng=np.random.default_rng(0))
    assert pd.crosstab(cells.obs["leiden"], cells.obs["kind"]).max(axis=1).tolist() == [60, 45, 30]
    cells.write_h5ad(tmp_path / "cells.h5ad")
    stored = anndata.read_h5ad(tmp_path / "cells.h5ad")
    assert stored.obs["leiden"].tolist() == cells.obs["leiden"].tolist()
    assert stored.uns["leiden"]["params"]["resolution"] == cells.uns["leiden"]["params"]["resolution"] > 0


def test_a_copy_and_a_view_leave_the_original_alone(cells):
    assert "leiden" in leiden(cells, copy=True).obs
    view = cells[cells.obs["kind"] != "b"]
    with pytest.warns(anndata.ImplicitModificationWarning):
        leiden(view)
    assert view.obs["leiden"].value_counts().tolist() == [60, 30] and "leiden" in view.uns
    assert "leiden" not in cells.obs and "leiden" not in cells.uns


def test_a_start_is_kept_where_nothing_beats_it(cells):
    ring = scipy.sparse.csr_array(np.roll(np.eye(135), 1, 1))
    options = {
        "adjacency": ring + ring.T,
        "resolution": 135 / 15**2,
    }  # arcs of 15 are best, wherever they begin
    start = np.roll(np.arange(135) // 15, 4)
    leiden(cells, initial_membership=start.tolist(), n_iterations=1, **options)
    assert scanpys_modularity(ring, cells.obs["leiden"], resolution=0.6) == pytest.approx(14 / 15 - 0.6 / 9)


def test_cluster_takes_cells_by_name(cells):
    found = clustergym.cluster(cells).to_series()
    assert found.index.tolist() == cells.obs_names.tolist()
    assert found.tolist() == pd.factorize(cells.obs["kind"])[0].tolist()
    cells.obs_names = ["same"] * 135
    with pytest.raises(InputError, match="obs_names_make_unique"):
        clustergym.cluster(cells)
    leiden(cells)
    assert cells.obs["leiden"].value_counts().tolist() == [60, 45, 30]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"obsp": "absent"}, "no graph 'absent'.*pp.neighbors"),
        ({"neighbors_key": "absent"}, "'absent'.*pp.neighbors"),
        ({"obsp": "connectivities", "neighbors_key": "other"}, "only one of"),
        ({"adjacency": np.eye(3)}, "135 cells"),
        ({"restrict_to": ("kind", [1])}, "list of strings"),
        ({"restrict_to": ("kind", ["x"])}, "'x' is not a category"),
        ({"restrict_to": ("absent", ["x"])}, "no column 'absent'"),
        ({"partition_type": leidenalg.SurpriseVertexPartition}, "partition_type must be one of"),
        ({"max_comm_size": 10}, "max_comm_size= has no counterpart"),
        ({"n_iterations": 0}, "n_iterations"),
        ({"flavor": "vtraag"}, "flavor"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_anything_is_written(cells, options, cause):
    with pytest.raises(InputError, match=cause):
        leiden(cells, **options)
    assert cells.obs.columns.tolist() == ["kind"] and "leiden" not in cells.uns
