"""`clustergym cluster`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.reading import GRAPHS, reads
from clustergym.core.errors import InputError

if TYPE_CHECKING:
    from clustergym.graphs import Partition

_TITLES = {"cpm": "CPM quality", "bipartite": "bipartite modularity", "signed": "signed modularity"}


def _number_or_text(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _write_summary(path: Path, found: "Partition") -> None:
    from clustergym.graphs.community_tables import write_table
    from clustergym.graphs.reports.summary import summarise

    summary = summarise(found.graph, found.labels)
    leading = ["; ".join(map(str, nodes)) for nodes in summary.leading_nodes]
    write_table(
        path, {"community": range(found.n_communities)} | summary._asdict() | {"leading_nodes": leading}
    )


def _report(found: "Partition", with_resolution: bool, significance: Any, as_json: bool) -> None:
    graph = found.graph
    name, (score, quality) = (
        graph.objective.name,
        (found.modularity, found.quality) if graph.n_edges else (None, None),
    )
    if as_json:
        facts: dict[str, Any] = {"nodes": graph.n_nodes, "edges": graph.n_edges}
        facts |= {"communities": found.n_communities, "modularity": score}
        if graph.is_directed or name != "modularity":
            facts |= {"objective": name, "directed": graph.is_directed, "quality": quality}
        if with_resolution:
            facts["resolution"] = found.resolution
        if significance:
            facts |= {"has_structure": significance.has_structure, "z_score": significance.z_score}
            facts["rewired_modularity"] = significance.rewired.mean()
        print(json.dumps(facts))
        return
    links = f"{graph.n_edges:,} {'arcs' if graph.is_directed else 'edges'}"
    counted = f"{graph.n_nodes:,} nodes, {links}, {found.n_communities:,} communities"
    scale = f" at resolution {found.resolution:.4g}" * with_resolution
    title = _TITLES.get(name, "directed " * graph.is_directed + "modularity")
    typer.echo(f"{counted}, {title} {'undefined' if quality is None else f'{quality:.6f}'}{scale}", err=True)
    if significance:
        typer.echo(significance, err=True)


@reads(GRAPHS)
def cluster(
    file: Annotated[
        Path, typer.Argument(help="A table of edges, a matrix, GraphML, GML, GEXF, Pajek and more.")
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write a .csv, .tsv or .parquet table, or a .gexf or .graphml graph."
        ),
    ] = None,
    agent: Annotated[
        str, typer.Option(help="auto, pretrained, cooling, greedy, louvain, or an agent's file.")
    ] = "auto",
    resolution: Annotated[
        str,
        typer.Option(
            help="Larger gives smaller communities. auto, or an agent's file, lets an agent choose."
        ),
    ] = "1",
    n_communities: Annotated[int | None, typer.Option(help="Give exactly this many communities.")] = None,
    min_size: Annotated[int | None, typer.Option(help="Join smaller communities to a neighbour.")] = None,
    seed: options.Seed = 0,
    time_limit: Annotated[
        float | None, typer.Option(help="Keep improving for this many seconds, or until Ctrl-C.")
    ] = None,
    n_jobs: Annotated[int, typer.Option(help="Threads to use, or -1 for every core.")] = 1,
    address: options.Address = None,
    start: Annotated[
        Path | None, typer.Option(help="A table of nodes and communities to improve on.")
    ] = None,
    start_column: Annotated[str | None, typer.Option(help="That table's column of communities.")] = None,
    fixed: Annotated[
        Path | None, typer.Option(help="A table of some nodes and the communities that they must be in.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(help="Write each community's size, conductance and leading nodes here.")
    ] = None,
    confidence: Annotated[
        bool, typer.Option("--confidence", help="Add each node's agreement between seeds, as a column.")
    ] = False,
    significance: Annotated[
        bool, typer.Option("--significance", help="Set the modularity against that of rewired graphs.")
    ] = False,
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
    from clustergym.core.figures import check_figure_path
    from clustergym.core.running.interrupt import stop_on_interrupt
    from clustergym.core.running.tasks import Task
    from clustergym.graphs import read_graph, read_partition
    from clustergym.graphs.community_tables import check_ending, node_columns, read_fixed, table_lines
    from clustergym.graphs.reports.markup import MARKUP
    from clustergym.graphs.search import trust

    options.refuse_overwriting([file, Path(agent), Path(resolution), start, fixed], output, summary, plot)
    if output:
        check_ending(output, MARKUP)
    if summary:
        check_ending(summary)
    check_figure_path(plot)
    if confidence and as_json and not output:
        raise InputError("--confidence adds a column, which --json does not print: name a file with --output")
    scale = _number_or_text(resolution)
    graph, labels = read_graph(file, **reading), None
    encoding = reading.get("encoding", "utf-8-sig")
    held = read_fixed(fixed, graph, encoding=encoding) if fixed else None
    tested = trust.significance(graph, seed=seed) if significance else None
    if start:
        labels = read_partition(start, graph, column=start_column, partial=True, encoding=encoding)
    with stop_on_interrupt() as stop, Task("clustering"):
        found = apply.cluster(
            graph,
            agent,
            scale,
            seed,
            time_limit,
            n_jobs,
            n_communities=n_communities,
            min_size=min_size,
            start=labels,
            fixed=held,
            stop=stop,
            address=address,
        )
    if stop.is_set():
        typer.echo("stopped early; this is the best partition so far", err=True)
    more = {"confidence": trust.confidence(found, seed=seed)} if confidence else {}
    if output:
        found.write(output, **more)
    elif not as_json:
        sys.stdout.write("".join(table_lines(node_columns(found.nodes, found.labels, **more))))
    if summary:
        _write_summary(summary, found)
    _report(found, isinstance(scale, str) or n_communities is not None, tested, as_json)
    if plot:
        from clustergym.core.figures import saved_figure
        from clustergym.graphs.plots import plot_dendrogram, plot_partition

        with saved_figure(plot, (12, 5.5)) as figure:
            left, right = figure.subplots(1, 2)
            plot_partition(found, left)
            plot_dendrogram(found, right)
