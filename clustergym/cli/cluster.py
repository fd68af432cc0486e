"""`clustergym cluster`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from clustergym.cli import options


def cluster(
    file: Annotated[
        Path, typer.Argument(help="An edge list, Matrix Market, METIS, GML, GraphML, GEXF or Pajek.")
    ],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the CSV here.")] = None,
    agent: Annotated[
        str, typer.Option(help="auto, pretrained, greedy, louvain, or an agent's file.")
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
    plot: Annotated[
        Path | None, typer.Option(help="Draw the partition and its dendrogram to this file.")
    ] = None,
    undirected: options.Undirected = False,
    weight: options.Weight = "weight",
    unweighted: options.Unweighted = False,
    file_format: options.Format = None,
    encoding: options.Encoding = "utf-8-sig",
    header: options.Header = None,
    delimiter: options.Delimiter = None,
    as_json: options.Json = False,
) -> None:
    """Find a graph's communities, and print or write them as CSV: node,community.

    Example: clustergym cluster edges.csv --output communities.csv
    """
    from clustergym.agents import clustering
    from clustergym.core.interrupt import stop_on_interrupt
    from clustergym.graphs.community_tables import community_lines, read_partition, write_communities
    from clustergym.graphs.readers import read_graph

    options.refuse_overwriting([file, Path(agent)], output, plot)
    layout = {"format": file_format, "encoding": encoding, "header": header, "delimiter": delimiter}
    reading = options.reading_options(undirected=undirected, weight=weight, unweighted=unweighted, **layout)
    graph = read_graph(file, **reading)
    labels = None if start is None else read_partition(start, graph, encoding=encoding)
    with stop_on_interrupt() as stop:
        found = clustering.cluster(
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
