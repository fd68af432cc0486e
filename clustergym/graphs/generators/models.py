"""Seeded random graphs that resemble census maps, social networks, the internet and correlation matrices."""

from typing import Any

import numpy as np

from clustergym.core.compiled.jit import lean_kernel
from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.graphs.generators.drawing import Pairs, checked_rng, draw_stubs, power_law, shuffled_graph
from clustergym.graphs.graph import Graph

MAX_CORRELATED_NODES = 20_000

# Fitted to Delaware's 2010 census blocks.
EDGES_PER_BLOCK = 2.407
ENCLAVE_SHARE = 0.025
SLIVER_SHARE = 0.07
OPEN_LAND_SHARE = 0.12
MEDIAN_BORDER = 16_800.0

#: A rectangle still to be cut into `blocks`; `line` numbers the cuts that its low and high sides lie on.
_REGION = np.dtype([("low", "f8", 2), ("high", "f8", 2), ("line", "i8", (2, 2)), ("blocks", "i8")])
#: Per axis: where the block's high side ends, and the next block along the same line.
_BLOCK = np.dtype([("side_end", "f8", 2), ("next", "i4", 2), ("size", "f8")])
#: The blocks on the low side of a cut that the high side has not passed yet.
_LINE = np.dtype([("first", "i4"), ("last", "i4")])
_BORDER = np.dtype([("earlier", "i4"), ("later", "i4"), ("length", "f8")])


def census_graph(n_nodes: int, seed: int | None = 0) -> Graph:
    """A connected planar map of blocks, dense in towns and sparse between, weighted by border length.

    It has about 2.4 edges a node, and nodes that are close in number are close on the map.

    Example:
        louvain(census_graph(10_000, seed=1)).modularity
    """
    rng = checked_rng(n_nodes, seed)
    n_enclaves, n_slivers = int(ENCLAVE_SHARE * n_nodes), int(SLIVER_SHARE * n_nodes)
    n_blocks = n_nodes - n_enclaves - n_slivers
    if n_blocks == 1:
        return Graph.from_edges([], [], nodes=1)
    n_borders = round(EDGES_PER_BLOCK * n_nodes) - n_enclaves - 2 * n_slivers
    earlier, later, lengths = _street_map(rng, n_blocks, n_borders)

    # An enclave lies inside one block and a sliver between two, mostly along long borders.
    odds = lengths**0.7
    hosts = rng.choice(len(lengths), n_enclaves + n_slivers, p=odds / odds.sum())
    extras = np.arange(n_blocks, n_nodes)
    perimeters = lengths[hosts] * rng.lognormal(-0.7, 0.7, len(hosts))
    sources = np.concatenate([earlier, earlier[hosts], later[hosts[:n_slivers]]])
    targets = np.concatenate([later, extras, extras[:n_slivers]])
    lengths = np.concatenate([lengths, perimeters, perimeters[:n_slivers]])

    number = np.empty(n_nodes, np.uint32)
    number[np.argsort(np.append(np.arange(n_blocks), earlier[hosts]), kind="stable")] = np.arange(n_nodes)
    weights = np.ceil(lengths * (MEDIAN_BORDER / np.median(lengths)))
    return Graph.from_edges(number[sources], number[targets], weights, nodes=n_nodes)


def planted_graph(n_nodes: int, seed: int | None = 0, **options: Any) -> Graph:
    """The graph of `planted_partition`, which takes the same options.

    Example:
        planted_graph(1000, seed=1, mixing=0.4)
    """
    return planted_partition(n_nodes, seed, **options)[0]


def planted_partition(
    n_nodes: int,
    seed: int | None = 0,
    *,
    mean_degree: float = 8.0,
    mixing: float = 0.25,
    cliques: float = 0.0,
    min_size: int = 12,
) -> tuple[Graph, np.ndarray]:
    """An unweighted graph with heavy-tailed degrees and group sizes, and each node's planted group.

    About `mixing` of the edges run between groups. A share `cliques` of those inside come as small
    cliques, as co-authors do. Groups have at least `min_size` nodes, and more if `mean_degree` needs it.

    Example:
        graph, groups = planted_partition(1000, seed=1, mixing=0.4)
    """
    rng = checked_rng(n_nodes, seed, mean_degree, mixing=mixing, cliques=cliques)
    smallest = max(whole_number("min_size", min_size, 2), round(1.5 * mean_degree * (1 - mixing)))
    sizes = _group_sizes(rng, n_nodes, smallest, max(2 * smallest, n_nodes**0.72))
    group = np.repeat(np.arange(len(sizes)), sizes)
    room = np.maximum(sizes[group] - 1, 1)

    # A large group has room for larger hubs, so each node's tail is cut off by its own group.
    degrees = power_law(rng, n_nodes, 1.5, np.maximum(2.5 * room / max(mean_degree, 2.5), 2))
    degrees *= mean_degree / degrees.mean()
    # Random partners repeat in a small group, so more are drawn than should remain.
    inside = -room * np.log1p(-np.minimum(degrees * (1 - mixing) / room, 0.9))
    parts = [
        _join_teams(*_mingle(rng, inside * (1 - cliques), group), _team_sizes(rng, inside.sum(), False)),
        _join_teams(*_mingle(rng, inside * cliques / _TEAM_MATES, group), _team_sizes(rng, inside.sum())),
        _pair_across(rng, draw_stubs(rng, degrees * mixing), group),
    ]
    return shuffled_graph(rng, parts, group)


def hub_graph(
    n_nodes: int,
    seed: int | None = 0,
    *,
    mean_degree: float = 4.2,
    mixing: float = 0.3,
    cliques: float = 0.1,
    leaves: float = 0.35,
) -> Graph:
    """A connected, unweighted graph of regions around huge hubs, like the internet's autonomous systems.

    Each node has a provider in its region, and a share `leaves` take no other link. About `mixing` of
    the other links go to any region's hubs, and a share `cliques` join one provider's customers in cliques.

    Example:
        hub_graph(10_000, seed=1, leaves=0.5)
    """
    rng = checked_rng(n_nodes, seed, mean_degree, mixing=mixing, cliques=cliques, leaves=leaves)
    sizes = _group_sizes(rng, n_nodes, max(8, n_nodes // 100), max(16, n_nodes / 3))
    region = np.repeat(np.arange(len(sizes)), sizes)
    top = (np.cumsum(sizes) - sizes)[region]

    def senior_of(nodes: np.ndarray) -> np.ndarray:
        """An earlier node of the same region, most often one of its very first."""
        return top[nodes] + ((nodes - top[nodes]) * rng.random(len(nodes)) ** 6).astype(np.int64)

    everyone = np.arange(n_nodes)
    provider = senior_of(everyone)
    tops = np.flatnonzero(top == everyone)
    provider[tops] = top[(tops * rng.random(len(tops))).astype(np.int64)]

    demand = power_law(rng, n_nodes, 1.8, n_nodes**0.5) * (rng.random(n_nodes) >= leaves)
    demand *= n_nodes * max(mean_degree / 2 - 1, 0) / max(demand.sum(), 1)
    # Links to hubs repeat, so more are drawn than should remain.
    customers = draw_stubs(rng, demand * (1 - cliques) * (1 + n_nodes**-0.15))
    abroad = rng.random(len(customers)) < mixing
    upstream = senior_of(np.where(abroad, rng.integers(n_nodes, size=len(customers)), customers))
    peers = _mingle(rng, 3 * demand * cliques / _TEAM_MATES, provider)
    parts = [
        (everyone, provider),
        (customers, upstream),
        _join_teams(*peers, _team_sizes(rng, len(peers[0]))),
    ]
    return shuffled_graph(rng, parts, region)[0]


def team_graph(
    n_nodes: int, seed: int | None = 0, *, teams_per_node: float = 2.5, mixing: float = 0.15
) -> Graph:
    """An unweighted graph of overlapping cliques that grows as co-authorship does, with no planted answer.

    Each team descends from an earlier one. Its places go to newcomers and to that team's members, but a
    share `mixing` of the latter go to anyone seen before.

    Example:
        team_graph(1000, seed=1, teams_per_node=4)
    """
    rng = checked_rng(n_nodes, seed, mixing=mixing)
    if not 1 <= teams_per_node <= 100:
        raise InputError(f"teams_per_node must be from 1 to 100, not {teams_per_node!r}")
    places = np.arange(round(n_nodes * teams_per_node))
    sizes = 1 + rng.geometric(0.38, len(places))
    team, first = np.repeat(places, sizes)[: len(places)], np.cumsum(sizes) - sizes
    ancestor = (places * rng.random(len(places))).astype(int)[team]
    holder = first[ancestor] + rng.integers(sizes[ancestor])
    holder = np.where(rng.random(len(places)) < mixing, rng.integers(places + 1), np.minimum(holder, places))
    newcomers = np.argsort(rng.random(len(places)) - (holder == places) - (places == 0))[:n_nodes]
    holder[holder == places] = 0
    holder[newcomers] = newcomers
    while not np.array_equal(holder[holder], holder):
        holder = holder[holder]
    members = np.unique(holder, return_inverse=True)[1]
    return shuffled_graph(rng, [_join_teams(members, team, sizes)], np.zeros(n_nodes))[0]


def random_graph(
    n_nodes: int, seed: int | None = 0, *, mean_degree: float = 8.0, n_groups: int = 1, contrast: float = 2.0
) -> Graph:
    """An unweighted graph of any density, whose pairs are linked independently.

    With one group it is an Erdős-Rényi graph. With `n_groups` equal groups, a pair inside one is `contrast`
    times as likely to be linked as a pair across, or certain to be if `mean_degree` asks for more.

    >>> random_graph(1000, mean_degree=165, n_groups=10).n_nodes
    1000
    """
    rng = checked_rng(n_nodes, seed, mean_degree)
    group = np.arange(n_nodes) % whole_number("n_groups", n_groups, 1)
    contrast = real_number("contrast", contrast, 1, 1e6)
    across = mean_degree / max(n_nodes - 1 + (contrast - 1) * max(n_nodes / n_groups - 1, 0), 1)
    parts = []
    for members in (np.flatnonzero(group == each) for each in range(min(n_groups, n_nodes))):
        first, second = _random_pairs(rng, len(members), contrast * across)
        parts.append((members[first], members[second]))
    if n_groups > 1:
        first, second = _random_pairs(rng, n_nodes, across)
        apart = group[first] != group[second]
        parts.append((first[apart], second[apart]))
    return shuffled_graph(rng, parts, group)[0]


def correlation_graph(
    n_nodes: int, seed: int | None = 0, *, n_groups: int = 8, n_samples: int = 100, signal: float = 0.1
) -> Graph:
    """The positive correlations between series of `n_samples` values, as for shares or genes.

    About `signal` of a series' variance is common to its group, and as much to all series. Most pairs are
    linked, so memory grows as the square of `n_nodes`.

    >>> correlation_graph(300, signal=0.05).n_nodes
    300
    """
    rng = checked_rng(n_nodes, seed, signal=signal)
    whole_number("n_nodes", n_nodes, 1, MAX_CORRELATED_NODES)
    factors = rng.normal(
        size=(whole_number("n_groups", n_groups, 1) + 1, whole_number("n_samples", n_samples, 3))
    )
    loadings = np.sqrt(signal) * rng.uniform(0.5, 1.5, (2, n_nodes, 1))
    series = loadings[0] * factors[rng.integers(n_groups, size=n_nodes)] + loadings[1] * factors[-1]
    series += np.sqrt(max(1 - 2 * signal, 0)) * rng.normal(size=series.shape)
    matrix = np.atleast_2d(np.corrcoef(series))
    sources, targets = np.nonzero(np.triu(matrix > 0, 1))
    return Graph.from_edges(sources, targets, matrix[sources, targets], nodes=n_nodes)


def _random_pairs(rng: np.random.Generator, count: int, chance: float) -> Pairs:
    """Each pair of numbers below `count`, with this chance."""
    n_pairs = count * (count - 1) // 2
    ranks = rng.choice(n_pairs, rng.binomial(n_pairs, min(chance, 1)), replace=False, shuffle=False)
    rows = np.cumsum(np.arange(count))  # the rank of the first pair whose larger number is one higher
    larger = np.searchsorted(rows, ranks, "right")
    return ranks - rows[larger - 1], larger


def _street_map(rng: np.random.Generator, n_blocks: int, n_borders: int) -> tuple[np.ndarray, ...]:
    """Cut a square into blocks, and return the two sides and the length of at most `n_borders` borders."""
    # Where a cut's share of the blocks differs from its share of the land, towns emerge.
    land_shares = rng.uniform(0.25, 0.75, n_blocks)
    odds = land_shares / (1 - land_shares) * np.exp(rng.standard_t(2, n_blocks).clip(-6, 6) * 0.6)
    odds[rng.random(n_blocks) < OPEN_LAND_SHARE] = 0  # the whole low side stays one block
    regions = np.zeros(n_blocks, _REGION)  # a stack, of which only the first pages are ever touched
    regions[0] = (0, 0), (1, 1), 0, n_blocks
    blocks, borders = np.zeros(n_blocks, _BLOCK), np.empty(3 * n_blocks, _BORDER)
    lines = np.full(2 * n_blocks, -1, np.int32).view(_LINE)
    borders = borders[: _cut_into_blocks(land_shares, odds / (1 + odds), regions, blocks, lines, borders)]

    # Streets mostly cross, so the shortest borders shrink to corners; each block's longest holds it on.
    earlier, later, lengths = borders["earlier"], borders["later"], borders["length"]
    merit = lengths / np.minimum(blocks["size"][earlier], blocks["size"][later])
    merit *= rng.lognormal(0, 1, len(merit))
    longest = np.zeros(n_blocks)
    np.maximum.at(longest, later, lengths)
    merit[lengths == longest[later]] = np.inf
    surplus = max(len(merit) - n_borders, 0)
    kept = merit >= np.partition(merit, surplus)[surplus]
    return earlier[kept], later[kept], lengths[kept] * rng.lognormal(0, 0.35, np.count_nonzero(kept))


@lean_kernel
def _cut_into_blocks(
    land_shares: np.ndarray, block_shares: np.ndarray, regions: Any, blocks: Any, lines: Any, borders: Any
) -> int:
    """Cut depth first, low side first: blocks then meet each line in order, so borders need no search."""
    depth = n_lines = n_blocks = n_borders = 0
    while depth >= 0:
        region = regions[depth]
        width, height = region.high[0] - region.low[0], region.high[1] - region.low[1]
        if region.blocks > 1:
            axis = int(height > width)
            n_lines += 1
            depth += 1
            regions[depth] = region
            lower = regions[depth]
            lower.blocks = 1 + int((region.blocks - 1) * block_shares[n_lines])
            region.blocks -= lower.blocks
            lower.high[axis] = region.low[axis] = region.low[axis] + max(width, height) * land_shares[n_lines]
            lower.line[axis, 1] = region.line[axis, 0] = n_lines
            continue
        block = blocks[n_blocks]
        block.size = (width * height) ** 0.5
        for axis in range(2):
            reached, end = region.low[1 - axis], region.high[1 - axis]
            behind, ahead = lines[region.line[axis, 0]], lines[region.line[axis, 1]]
            while region.line[axis, 0] and reached < end:  # line 0 is the edge of the map
                other, border = blocks[behind.first], borders[n_borders]
                border.earlier, border.later = behind.first, n_blocks
                border.length = min(end, other.side_end[axis]) - reached
                n_borders += 1
                reached = other.side_end[axis]
                if reached <= end:
                    behind.first = other.next[axis]
            block.side_end[axis] = end
            if ahead.last < 0:
                ahead.first = n_blocks
            elif region.line[axis, 1]:
                blocks[ahead.last].next[axis] = n_blocks
            ahead.last = n_blocks
        n_blocks += 1
        depth -= 1
    return n_borders


def _group_sizes(rng: np.random.Generator, n_nodes: int, smallest: int, largest: float) -> np.ndarray:
    ends = np.cumsum(smallest * power_law(rng, n_nodes // smallest, 0.8, largest / smallest)).astype(int)
    return np.diff(ends[ends <= n_nodes - smallest], prepend=0, append=n_nodes)


def _mingle(rng: np.random.Generator, counts: np.ndarray, group: np.ndarray) -> Pairs:
    """Stubs in random order within their groups, and those groups."""
    stubs = draw_stubs(rng, counts)
    stubs = stubs[np.argsort(group[stubs] + rng.random(len(stubs)))]
    return stubs, group[stubs]


#: The mean number of others that a member of one of `_team_sizes`' teams meets there.
_TEAM_MATES = 4.0


def _team_sizes(rng: np.random.Generator, n_stubs: float, cliques: bool = True) -> np.ndarray:
    count = int(n_stubs) // 3 + 1
    return 2 + rng.geometric(0.45, count) if cliques else np.full(2 * count, 2)


def _join_teams(stubs: np.ndarray, group: np.ndarray, sizes: np.ndarray) -> Pairs:
    """Deal consecutive stubs into teams of these sizes, and link team mates of the same group."""
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), len(stubs)) + 1]
    team = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)[: len(stubs)]
    first = np.arange(len(team))
    sources, targets = [stubs[:0]], [stubs[:0]]
    for gap in range(1, sizes.max()):
        first = first[first + gap < len(team)]
        first = first[(team[first] == team[first + gap]) & (group[first] == group[first + gap])]
        sources.append(stubs[first])
        targets.append(stubs[first + gap])
    return np.concatenate(sources), np.concatenate(targets)


def _pair_across(rng: np.random.Generator, stubs: np.ndarray, group: np.ndarray) -> Pairs:
    """Pair stubs at random, drawing again a few times for pairs that fall within one group."""
    found = []
    for _ in range(3):
        pairs = rng.permutation(stubs)[: len(stubs) // 2 * 2].reshape(-1, 2)
        across = group[pairs[:, 0]] != group[pairs[:, 1]]
        found.append(pairs[across])
        stubs = pairs[~across].ravel()
    pairs = np.concatenate(found)
    return pairs[:, 0], pairs[:, 1]
