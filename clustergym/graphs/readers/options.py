"""How to read a graph: the options that every function and command that takes one shares."""

from dataclasses import dataclass

from clustergym.core.errors import InputError
from clustergym.core.options import ReadingOptions, one_of
from clustergym.graphs.objective import OBJECTIVES

UNWEIGHTED_ADVICE = "; to ignore the weights, pass weight=None (--unweighted)"
ENDS_ADVICE = "name the two ends with source= and target= (--source, --target)"


@dataclass(frozen=True)
class GraphOptions(ReadingOptions):
    """The keywords of `read_graph`, `as_graph`, `cluster`, `louvain` and `modularity`.

    Args:
        undirected: add the two directions' weights of a directed graph, which is otherwise kept as one.
        weight: the column or attribute that holds the weights; None ignores them.
        source: in a table, the column of each edge's first end: its title, or its position from 0.
        target: likewise, of the other end.
        bipartite: the two ends are different kinds of thing, so user 1 and film 1 are `left:1` and `right:1`.
            False says that they are alike, where the titles suggest otherwise.
        format: one of `FORMATS`, where a file's contents and name do not tell.
        encoding: of a text file.
        delimiter: what separates a text table's cells; " " is any run of blanks.
        header: whether a text table's first row holds titles.
        directed: each edge leads from its first end to its second, in input that declares no direction.
        objective: what communities are scored by: "modularity", "cpm", "bipartite" for Barber's modularity,
            or "signed", which takes negative weights. By default a `Graph` keeps its own.

    Example:
        clustergym.cluster("papers.csv", source="citing", target="cited", weight=None)
    """

    undirected: bool = False
    weight: str | int | None = "weight"
    source: str | int | None = None
    target: str | int | None = None
    bipartite: bool | None = None
    format: str | None = None
    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    header: bool | None = None
    directed: bool = False
    objective: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.directed and self.undirected:
            raise InputError("give directed=True (--directed) or undirected=True (--undirected), not both")
        if self.objective is not None:
            one_of("objective (--objective)", self.objective, OBJECTIVES)

    @property
    def signed(self) -> bool:
        """Whether weights may be negative."""
        return self.objective == "signed"

    @property
    def names_weight(self) -> bool:
        """Whether the weights must be found under a name that the user chose."""
        return self.weight not in (None, "weight")

    def refuse_weight_name(self, source: str) -> None:
        """For a source whose weights have no name, though they can be ignored."""
        if self.names_weight:
            self.refuse(source, "weight")
