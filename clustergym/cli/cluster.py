"""`clustergym cluster`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.reading import GRAPHS, reads


@reads(GRAPHS)
def cluster(
    file: Annotated[
        Path, typer.Argument(help="A table of edges, a matrix, GraphML, GML, GEXF, Pajek and more.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write a .csv, .tsv or .parquet table.")
    ] = None,
    agent: Annotated[
        str, typer.Option(help="auto, pretrained, cooling, greedy, louvain, or an agent's file.")
    ] = "auto",
    resolution: Annotated[float, typer.Option(help="Larger gives smaller communities.")] = 1.0,
    seed: options.Seed = 0,
    time_limit: Annotated[
        float | None, typer.Option(help="Keep improving for this many seconds, or until Ctrl-C.")
    ] = None,
    n_jobs: Annotated[int, typer.Option(help="Cores to use under --time-limit, or -1 for all.")] = 1,
    address: options.Address = None,
    start: Annotated[
        Path | None, typer.Option(help="A table of nodes and communities to improve on.")
    ] = None,
    start_column: Annotated[str | None, typer.Option(help="That table's column of communities.")] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the partition and its dendrogram to this file.")
    ] = None,
    as_json: options.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Find a graph's communities, and print or write them as CSV: node,community.

    Example: clustergym cluster edges.csv --output communities.csv
    """
    from clustergym.agents.families.graphs import apply
    from clustergym.core.running.interrupt import stop_on_interrupt
    from clustergym.graphs import read_graph, read_partition, write_communities
    from clustergym.graphs.community_tables import check_ending, community_lines

    options.refuse_overwriting([file, Path(agent), start], output, plot)
    check_ending(output or "")
    graph, labels = read_graph(file, **reading), None
    if start:
        encoding = reading.get("encoding", "utf-8-sig")
        labels = read_partition(start, graph, column=start_column, partial=True, encoding=encoding)
    with stop_on_interrupt() as stop:
        found = apply.cluster(
            graph, agent, resolution, seed, time_limit, n_jobs, start=labels, stop=stop, address=address
        )
    if stop.is_set():
        typer.echo("stopped early; this is the best partition so far", err=True)
    if output:
        write_communities(output, found.nodes, found.labels)
    elif not as_json:
        sys.stdout.write("".join(community_lines(found.nodes, found.labels)))
    score = found.modularity if graph.n_edges else None
    if as_json:
        counts = {"nodes": graph.n_nodes, "edges": graph.n_edges, "communities": found.n_communities}
        print(json.dumps(counts | {"modularity": score}))
    else:
        counted = f"{graph.n_nodes:,} nodes, {graph.n_edges:,} edges, {found.n_communities:,} communities"
        typer.echo(f"{counted}, modularity {'undefined' if score is None else f'{score:.6f}'}", err=True)
    if plot:
        from clustergym.core.figures import saved_figure
        from clustergym.graphs.plots import plot_dendrogram, plot_partition

        with saved_figure(plot, (12, 5.5)) as figure:
            left, right = figure.subplots(1, 2)
            plot_partition(found, left)
            plot_dendrogram(found, right)
