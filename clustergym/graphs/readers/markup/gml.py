"""GML files. networkx refuses many real ones, for repeated edges or labels or for non-ASCII text."""

import re
from collections.abc import Iterator

from clustergym.graphs.graph import Graph
from clustergym.graphs.readers.assemble import Listing
from clustergym.graphs.readers.source import Source
from clustergym.graphs.readers.spelling import unescaped

_TOKEN = re.compile(r'"(?:[^"\\]|\\"(?![ \t]*[\r\n\]])|\\)*+"|#[^\r\n]*|\r\n?|[^\s\[\]"]+|[^ \t]')


def read(source: Source) -> Graph:
    listing, labels, edges, graphs = Listing(source), [], [], []
    for path, fields, line in _lists(source):
        if path == ("graph", "node"):
            listing.add_node(fields.get("id"), line)
            labels.append(fields.get("label") or fields.get("name", ""))
        elif path == ("graph", "edge"):
            edges.append((fields, line))
        elif path == ("graph",):
            graphs.append(fields)
        if len(graphs) > 1 or (graphs and path[:1] == ("graph",) and len(path) > 1):
            raise source.error("the file holds more than one graph", line)
    if not graphs:
        raise source.error("there is no 'graph [ ... ]' in this GML file")
    for fields, line in edges:
        directed = fields.get("directed", graphs[0].get("directed", "0")).lower() in ("1", "true")
        listing.add_edge(fields.get("source"), fields.get("target"), fields, directed, line)
    return listing.graph(labels)


def _lists(source: Source) -> Iterator[tuple[tuple[str, ...], dict[str, str], int]]:
    """Each list of the two outer levels, as it closes: the keys that lead to it, its values, its line."""
    stack: list[tuple[str, dict[str, str], int]] = [("", {}, 0)]
    key, line = None, 1
    for match in _TOKEN.finditer(source.text):
        token = match[0]
        if token.isspace() or token[0] == "#":
            line += token[0] in "\r\n"
        elif token == '"':
            raise source.error("a quotation mark is not closed", line)
        elif key is None and token == "]" and len(stack) > 1:
            if len(stack) <= 3:
                yield tuple(name for name, _, _ in stack[1:]), *stack[-1][1:]
            stack.pop()
        elif key is None and token[0] not in '[]"':
            key = token.lower()
        elif key is None or token == "]":
            raise source.error(
                f"expected {f'a value for {key!r}' if key else 'a key'}, not {token[:40]!r}", line
            )
        elif token == "[":
            stack.append((key, {}, line))
            key = None
        else:
            stack[-1][1][key] = unescaped(token[1:-1]) if token[0] == '"' else token
            key, line = None, line + token.count("\n")
    if len(stack) > 1:
        raise source.error(f"the file ends before '{stack[-1][0]} [' is closed", stack[-1][2])
