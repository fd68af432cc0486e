"""`scanpy.tl.leiden`'s call. It imports neither scanpy nor igraph."""

import inspect
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.sparse

from clustergym.agents.families.graphs.apply import cluster
from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import one_of
from clustergym.graphs.inputs import cell_graph
from clustergym.interop.conventions import largest_first, seed_of

if TYPE_CHECKING:
    from anndata import AnnData

#: leidenalg's partition types, and the objective of each.
_OBJECTIVES = {
    "RBConfigurationVertexPartition": "modularity",
    "ModularityVertexPartition": "modularity",
    "CPMVertexPartition": "cpm",
}
#: The keywords of `cluster` that scanpy's arguments do not already set.
_FURTHER = inspect.signature(cluster).parameters.keys() - {"graph", "seed", "passes", "start", "reading"}


def leiden(
    adata: "AnnData",
    resolution: float | str | None = 1,
    *,
    n_communities: int | None = None,
    restrict_to: tuple[str, Sequence[str]] | None = None,
    random_state: Any = 0,
    key_added: str | None = "leiden",
    adjacency: Any = None,
    directed: bool | None = None,
    use_weights: bool = True,
    n_iterations: int = -1,
    partition_type: type | None = None,
    neighbors_key: str | None = None,
    obsp: str | None = None,
    copy: bool = False,
    flavor: str = "leidenalg",
    **clustering_args: Any,
) -> "AnnData | None":
    """Cluster cells with `cluster`, and store the result as `scanpy.tl.leiden` does.

    `adata.obs[key_added]` gets the categories "0", "1", ..., largest first. `adata.uns[key_added]` gets
    `params`, with the resolution that was used, and `modularity`.

    Args:
        adata: cells, after `scanpy.pp.neighbors`.
        resolution: larger gives smaller clusters. "auto" lets the agent of LouvainScale-v0 choose.
        n_communities: give exactly this many clusters.
        restrict_to: a column of `obs` and some of its categories. Only those cells are clustered, and the
            default key becomes "leiden_R".
        random_state: a seed, a NumPy generator or None. It may also be given as `rng`.
        key_added: the key in `obs` and `uns`.
        adjacency: a matrix of cells by cells, in place of the connectivities.
        directed: whether a matrix that is not symmetric is a directed graph, or has its two directions added.
        use_weights: False counts each link as 1.
        n_iterations: each is two passes of the search; -1 is `cluster`'s default effort.
        partition_type: leidenalg's class for modularity or for CPM.
        neighbors_key: the `key_added` of `scanpy.pp.neighbors`.
        obsp: the graph's key in `obsp`.
        copy: write to a copy of `adata`.
        flavor: only sets the default of `directed`, which is True for "leidenalg".
        **clustering_args: `initial_membership`, `objective_function`, or keywords of `cluster`
            such as `min_size`, `time_limit` and `n_jobs`.

    Returns:
        The copy, if one was asked for.

    Example:
        leiden(adata, n_communities=12, key_added="clusters")
    """
    one_of("flavor", flavor, ("leidenalg", "igraph", "networkit"))
    random_state = clustering_args.pop("rng", random_state)
    options = _options(clustering_args, partition_type, n_iterations)
    matrix, chosen = _matrix(adata, adjacency, obsp, neighbors_key), None
    if restrict_to is not None:
        chosen = _chosen_cells(adata, restrict_to)
        matrix = matrix[chosen][:, chosen]
    seed, resolution = seed_of(random_state), 1 if resolution is None else resolution
    directed = flavor == "leidenalg" if directed is None else directed
    matrix = matrix if use_weights else (matrix != 0).astype(float)
    found = cluster(
        _as_scanpy_weighs(matrix, directed, options.get("objective")),
        resolution=resolution,
        n_communities=n_communities,
        seed=seed,
        undirected=not directed,
        **options,
    )
    numbers = list(map(str, range(found.n_communities)))
    labels, key = pd.Categorical.from_codes(largest_first(found.labels), numbers), key_added or "leiden"
    if restrict_to is not None:
        names = adata.obs[restrict_to[0]].to_numpy(object).astype(str).astype(object)
        names[chosen] = "-".join(restrict_to[1]) + "," + labels.to_numpy(object)
        labels = pd.Categorical(names, sorted(set(names), key=_natural_order))
        key += "_R" * (key == "leiden")
    # Only what an h5ad file can hold, so a generator is recorded as the seed that it gave.
    params = {"resolution": found.resolution, "random_state": seed, "n_iterations": n_iterations}
    params |= {} if n_communities is None else {"n_communities": n_communities}
    adata = adata.copy() if copy else adata
    adata.obs[key] = labels
    adata.uns[key] = {"params": params, "modularity": found.modularity if found.graph.n_edges else np.nan}
    return adata if copy else None


def _options(given: dict[str, Any], partition_type: type | None, n_iterations: int) -> dict[str, Any]:
    """Keywords for `cluster`, from those that scanpy hands on to leidenalg or igraph."""
    options = {name: value for name, value in given.items() if value is not None}
    if unknown := options.keys() - _FURTHER - {"initial_membership", "objective_function", "objective"}:
        raise InputError(
            f"{min(unknown)}= has no counterpart in clustergym; beyond its named arguments, leiden takes "
            f"initial_membership, objective_function, objective, {', '.join(sorted(_FURTHER))}"
        )
    objectives = [options.pop(name) for name in ("objective", "objective_function") if name in options]
    if partition_type is not None:
        name = getattr(partition_type, "__name__", str(partition_type))
        objectives.append(_OBJECTIVES[one_of("partition_type", name, _OBJECTIVES)])
    if len(objectives) > 1:
        raise InputError("give only one of partition_type, objective_function and objective")
    if objectives:
        options["objective"] = str(objectives[0]).lower()
    if "initial_membership" in options:
        options["start"] = np.asarray(options.pop("initial_membership"))
    if n_iterations != -1:
        options["passes"] = 2 * whole_number("n_iterations (or -1 for the default)", n_iterations, 1)
    return options


def _matrix(adata: "AnnData", adjacency: Any, obsp: str | None, neighbors_key: str | None) -> Any:
    if not hasattr(adata, "obsp"):
        raise InputError(f"leiden takes an AnnData, not a {type(adata).__name__}; cluster takes other graphs")
    if sum(each is not None for each in (adjacency, obsp, neighbors_key)) > 1:
        raise InputError("give only one of adjacency, obsp and neighbors_key")
    if neighbors_key not in (None, "neighbors"):
        obsp = adata.uns.get(neighbors_key, {}).get("connectivities_key")
        if obsp is None:
            raise InputError(f"uns has no neighbours under {neighbors_key!r}; run scanpy.pp.neighbors first")
    matrix = cell_graph(adata, obsp) if adjacency is None else adjacency
    if np.shape(matrix) != (adata.n_obs,) * 2:
        raise InputError(f"adjacency has the shape {np.shape(matrix)}, but there are {adata.n_obs} cells")
    return scipy.sparse.csr_array(matrix)


def _as_scanpy_weighs(matrix: Any, directed: bool, objective: str | None) -> Any:
    """scanpy makes an edge of each entry, where `cluster` makes one of two equal, opposite entries."""
    if objective == "cpm" and not directed:  # CPM sees the weights' scale, and modularity does not
        matrix = matrix + matrix.T
    if (loops := matrix.diagonal()).any() and abs(matrix - matrix.T).max() <= 1e-9 * abs(matrix).max():
        return matrix - scipy.sparse.diags_array(loops / 2)
    return matrix


def _chosen_cells(adata: "AnnData", restrict_to: tuple[str, Sequence[str]]) -> np.ndarray:
    column, categories = restrict_to if len(restrict_to) == 2 else (None, ())
    if isinstance(categories, str) or not len(categories) or not all(isinstance(c, str) for c in categories):
        raise InputError(f"restrict_to takes a column and a list of strings, not {restrict_to!r}")
    if column not in adata.obs:
        raise InputError(f"restrict_to: obs has no column {column!r}")
    if unknown := set(categories) - set(adata.obs[column].astype("category").cat.categories):
        raise InputError(f"restrict_to: {min(unknown)!r} is not a category of {column!r}")
    return np.flatnonzero(adata.obs[column].isin(categories))


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name))]
