"""Which columns of a table hold the edges. Where two readings are plausible, it asks."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise, product

from clustergym.core.errors import InputError
from clustergym.core.tables.dialect import all_numbers, simplified
from clustergym.core.tables.table import Table
from clustergym.graphs.readers.options import ENDS_ADVICE, GraphOptions

_PAIRS = "source target, src dst, from to, origin destination, sender receiver, head tail, start end"
_MIXED = product(("source", "src", "from", "origin"), ("target", "dest", "destination", "tgt", "to"))
_ENDS = [*map(str.split, _PAIRS.split(", ")), *map(list, _MIXED)]
_WEIGHTS = ("weight", "weights", "edgeweight", "wt", "w", "value", "count", "strength", "freq", "frequency")
_TIME = r"(.*time(stamp|set)?|.*date|year|ts?|day)"
_NOT_NODES = re.compile(rf"|{'|'.join(_WEIGHTS)}|{_TIME}|type|direction|rating|score|key|unnamed0\d*")
_ROW_NUMBER = re.compile(r"((edge|link|row|.*interaction)(id|no|number)?|id|index|idx|no?|nr|x1?)")
_THINGS = "movie|film|item|product|book|song|track|artist|paper|event|group|tag|game|business|drug|disease"
_PEOPLE = "user|person|customer|member|author|actor|student|gene"
_ROLES = f"{_THINGS}|{_PEOPLE}|node|vertex|name|friend|follow(er|ee|ed)|parent|child|protein|cit(ing|ed)|id"


def _known_ends(titles: Sequence[str]) -> tuple[int, int] | None:
    plain = [*map(simplified, titles[:100])]
    for tail, head in _ENDS:
        for suffix in "", "id", "node", "nodeid", "name":
            if tail + suffix in plain and head + suffix in plain:
                return plain.index(tail + suffix), plain.index(head + suffix)
    return None


def _are_twins(first: str, second: str) -> bool:
    """Titles such as gene1 and gene2, user_a and user_b, or u and v."""
    both = f"{simplified(first)} {simplified(second)}"
    return re.fullmatch(r"(\D+)(?:1(\D*) \1[2]\2|0 \1[1])|(\D{3,})(?:a \3b|x \3y)|u v|i j", both) is not None


def is_header(cells: list[str], below: list[list[str]], options: GraphOptions) -> bool:
    """Whether a row holds the titles of an edge list."""
    plain = [*map(simplified, cells)]
    asked = {simplified(name) for name in (options.source, options.target) if isinstance(name, str)}
    weighed = isinstance(options.weight, str) and simplified(options.weight) in plain[2:]
    if _known_ends(cells) or (not all_numbers(cells[-1:]) and (weighed or (asked and asked <= {*plain}))):
        return True
    shapes = {re.sub(r"\d+", "0", cell) for row in below if row != cells for cell in row[:2]}
    if len(cells) < 2 or any(re.sub(r"\d+", "0", cell) in shapes for cell in cells[:2]):
        return False
    roles = [re.fullmatch(rf"({_ROLES})s?(id|name)?", title) for title in plain[:2]]
    twins = _are_twins(*cells[:2]) and (len(cells[0]) > 2 or cells[0] == "V1")
    return twins or all(roles) or bool({"source", "target"} & {*plain[:2]})


def _shared(table: Table, first: int, second: int) -> float:
    """How far two columns hold the same values, from 0 to 1."""
    one, other = {*table.sample[first]} - {""}, {*table.sample[second]} - {""}
    return len(one & other) / max(len(one), len(other), 1)


def _counts_rows(table: Table, at: int) -> bool:
    cells = table.sample[at]
    if _ROW_NUMBER.fullmatch(simplified(table.titles[at])):
        return len(set(cells)) == len(cells)
    return len(cells) >= 8 and all(a.isdecimal() and str(int(a) + 1) == b for a, b in pairwise(cells))


def _is_time(cells: Sequence[str], may_be_small: bool = True) -> bool:
    """Unix times, dates as 20240131, years, or whole numbers that only rise."""
    if not cells or not all(cell.isdecimal() and len(cell) < 20 for cell in cells):
        return False
    values = [*map(int, cells)]
    spans = [(6e8 * 1000**power, 2.2e9 * 1000**power) for power in range(4)]
    spans += [(1900, 2100), (19000101, 21001231)] * may_be_small
    rising = may_be_small and values == sorted(values) and len(set(values)) > 4 and values[-1] > 100
    return rising or any(least <= min(values) and max(values) <= most for least, most in spans)


def named_ends(table: Table, options: GraphOptions) -> tuple[int, int] | None:
    """The columns of the two ends, if the options or the titles say which they are."""
    if options.source is not None and options.target is not None:
        tail, head = table.column(options.source, "source"), table.column(options.target, "target")
        if tail == head:
            raise InputError(f"source and target are both the column {table.titles[tail]!r}")
        return tail, head
    if options.source is not None or options.target is not None:
        raise table.question("only one end is named", ENDS_ADVICE)
    if not (ends := _known_ends(table.titles)):
        return None
    # In person,friend,from,to the known titles are years, and in drug,target,source the last is a database.
    before = [at for at in _candidates(table) if at < min(ends) and not _counts_rows(table, at)]
    dated = all(_is_time(table.sample[at]) or re.match(r"\d{4}-\d\d-", table.sample[at][0]) for at in ends)
    rivals = len(before) > 1 and (_shared(table, *before[:2]) or table.titles[ends[0]].lower() == "start")
    is_backward = before and ends[0] > ends[1]
    if (len(before) > 1 and dated) or ((rivals or is_backward) and not _shared(table, *ends)):
        raise table.question("two pairs of columns may be the ends", ENDS_ADVICE)
    return ends


def _filled(table: Table) -> list[int]:
    """The columns, less any untitled margin on the left and the arrows of `1 -> 2` or `1 -- 2`."""
    fillers = {0: [{""}], 1: [{"->"}, {"--"}, {"-"}, {"<->"}, {"=>"}]}
    return [
        at for at, cells in enumerate(table.sample) if table.named or at > 1 or {*cells} not in fillers[at]
    ]


def _candidates(table: Table) -> list[int]:
    """The columns that may hold nodes. t and w are a time and a weight, except in `s t` and `v w`."""
    plain = [*map(simplified, table.titles[:101])]
    paired = [at for at, pair in enumerate(pairwise(plain), 1) if pair in (("s", "t"), ("v", "w"))]
    return [at for at in _filled(table)[:99] if at in paired or not _NOT_NODES.fullmatch(plain[at])]


def likely_ends(table: Table) -> tuple[int, int]:
    """The first two columns that can hold nodes, unless others are as likely."""
    columns, titles = _candidates(table), table.titles
    if len(titles) == 2 and not all_numbers(table.sample[1]):
        return 0, 1
    if len(columns) < 2 or {"type", "weight"} & {simplified(title) for title in titles[: columns[1]]}:
        raise table.question("there are no two columns of nodes, such as Source and Target", ENDS_ADVICE)
    first, second, *others = columns[:12]
    if not table.named and len(columns) > 4:
        advice = f"{ENDS_ADVICE}, or if it is no edge list, its format with format= (--format)"
        raise table.question(f"there is no header to say what {len(titles)} columns hold", advice)
    if not others or _are_twins(titles[first], titles[second]):
        return first, second
    twins = [pair for pair in pairwise([second, *others]) if _are_twins(*(titles[at] for at in pair))]
    words = [at for at in (first, second, *others) if not all_numbers(table.sample[at])]
    like_nodes = [at for at in others if at in words or "." not in "".join(table.sample[at])]
    counted = _counts_rows(table, first) and not _counts_rows(table, second) and others[0] in like_nodes
    if counted and twins == [(second, others[0])]:
        return twins[0]
    pairs = [*combinations(words, 2), *((second, at) for at in like_nodes if len({*table.sample[at]}) > 5)]
    rivals = any(_shared(table, *pair) >= 0.25 for pair in pairs)
    timed = _is_time(table.sample[first], False) and not _is_time(table.sample[second], False)
    if counted or timed or (not _shared(table, first, second) and (twins or rivals)):
        raise table.question("it is not clear which columns are the ends", ENDS_ADVICE)
    return first, second


def weight_column(table: Table, options: GraphOptions, ends: tuple[int, int], declared: bool) -> int | None:
    """`declared` says that the file's format makes an untitled third column the weight."""
    others = [at for at in _filled(table) if at not in ends and table.titles[at]]
    if options.weight is None or (not others and not options.names_weight):
        return None
    if others and not table.named and table.sample[others[0]][0].startswith("{"):
        return others[0]
    if options.names_weight:
        return table.column(options.weight, "weight")
    plain = {simplified(table.titles[at]): at for at in reversed(others)}
    plain = {title: at for title, at in plain.items() if "freq" not in title or all_numbers(table.sample[at])}
    if (found := next((plain[title] for title in _WEIGHTS if title in plain), None)) is not None:
        return found
    described = table.commented and len(plain) == 1 and all_numbers(table.sample[others[0]])
    if table.named and (not described or re.fullmatch(_TIME, next(iter(plain)))):
        return None
    if not declared and (min(others) < max(ends) or _is_time(table.sample[others[0]], len(others) == 1)):
        advice = f"pass weight={others[0]} (--weight {others[0]}) if it is, or weight=None (--unweighted)"
        raise table.question(
            f"column {others[0]} may be a time or a number of its own, and no weight", advice
        )
    return others[0]


def unused_numbers(table: Table, ends: tuple[int, int]) -> str | None:
    """The title of the first column that a user might have meant as weights."""
    never = re.compile(rf"|.*id|{_TIME}|from|to|start|end|label|key|type|unnamed0\d*|{_ROW_NUMBER.pattern}")
    for at, title in enumerate(table.titles):
        if at not in ends and not never.fullmatch(simplified(title)) and all_numbers(table.sample[at]):
            return title
    return None


def are_different_kinds(first: str, second: str) -> bool:
    """Titles such as userId and movieId."""
    kinds = [
        re.fullmatch(rf"(?:({_THINGS})|{_PEOPLE})s?(?:id)?", simplified(title)) for title in (first, second)
    ]
    return bool(kinds[0] and kinds[1] and kinds[0][1] != kinds[1][1])
