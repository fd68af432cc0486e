"""LouvainScale-v0."""

from typing import Any

import numpy as np

from clustergym.core.errors import InputError, whole_number
from clustergym.core.options import without_options
from clustergym.envs.base import SlotEnv
from clustergym.envs.graphs.base import GraphDecision, _is_edge
from clustergym.envs.graphs.scale.features import FEATURES
from clustergym.envs.graphs.scale.instances import VALIDATION_SEEDS, Instance, generated, prepared
from clustergym.envs.graphs.scale.kernel import WALK, Walk, step
from clustergym.graphs.graph import Graph
from clustergym.graphs.inputs import as_graph
from clustergym.graphs.labels import numbered_labels
from clustergym.graphs.partition import Partition
from clustergym.graphs.search.scales import Scales, find_scales

#: Each of a user's graphs is met with this many different sets of scales.
_VARIANTS = 8


def _with_groups(graph: Any, groups: Any) -> tuple[Graph, np.ndarray | None]:
    graph = without_options(as_graph, graph)
    return graph, None if groups is None else numbered_labels(graph, groups)


class LouvainScaleEnv(SlotEnv):
    """Choose the scale at which a graph's communities are nearest to its real groups, which are hidden.

    ## Episode
    The reset finds the graph's partitions from fine to coarse. The resolution starts at 8, or at about half
    the root of the number of nodes if that is more, and falls by factors of √2 until each component is one
    community or it reaches 1/128. Two independent Leiden-type runs take these scales in turn.
    The agent starts at the finest, and the episode terminates when it stops. It is never truncated.

    ## Actions
    Slot 0 stops at the scale in hand, and slot `j` goes `j` scales coarser. Slots beyond the coarsest scale
    are dummies, which stop.

    ## Observation
    `n_slots` rows of `features`, one for the scale of each slot, flattened. They are made from the graph
    alone, and do not change when its weights are multiplied. Each is a share or the logarithm of a ratio,
    stretched and clipped to [-1, 1]. A dummy's are all -1.

    | Feature | Meaning |
    |---|---|
    | `inside` | The share of weight inside communities, from 0 to 1 |
    | `resolution`, `modularity` | The scale's resolution, and its modularity at resolution 1 |
    | `groups`, `largest`, `unevenness` | Effective number of communities, the largest's share, their spread |
    | `partner` | The share of a community's outside weight that leads to one other |
    | `leak`, `leak_spread` | Weight between communities over that by chance, and its spread among them |
    | `estimate` | Newman's estimate of the resolution, over the scale's own |
    | `saving`, `saving_lost` | The description length saved per edge, and how far that is from the most |
    | `like_finer`, `like_coarser` | Agreement with the scales beside it, which come from the other run |
    | `lasting` | Agreement with the same run's next scale |
    | `stabler_behind`, `stabler_ahead` | How much more stable the stablest finer and coarser scales are |
    | `scales_left` | How many scales remain before one community holds nine tenths of the nodes |
    | `degree`, `degree_spread`, `triangles`, `best_modularity` | Of the graph, and the same in every slot |

    ## Reward
    The change in the adjusted Rand index (ARI) to the real groups, times `reward_scale`. So the return is
    `info["ari"]` less the finest scale's. The last `info` also has `best_ari`, the most that any scale
    reaches, and `resolution` and `communities`. Without groups, rewards are 0 and the ARIs are NaN.

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `graph`, `groups` | A graph and its groups, in any form that `modularity` takes, or a list of each |
    | `graph` alone | Also a function from a seed to a graph and its groups |
    | `n_graphs` | Without `graph`, episodes draw from this many of `labelled_graph`, each kept once made |
    | `n_slots` | At least 2 |

    `reset(options={"graph": g, "groups": labels})` plays one graph, whose groups may be left out.
    `partition()` is the scale in hand, and `decision()` gives its index and those of the slots.
    `expert_action()` heads for the most stable scale, which is the best classic rule overall.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    slot_zero_name = "finest scale"
    shortcut_name = "resolution 1"
    reset_options = frozenset({"graph", "groups"})
    #: The current episode's.
    graph: Graph

    def __init__(
        self,
        graph: Any = None,
        groups: Any = None,
        *,
        n_graphs: int = 1000,
        n_slots: int = 4,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(n_slots, (reward_scale, reward_scale), render_mode)
        self.n_graphs = whole_number("n_graphs", n_graphs, 1, VALIDATION_SEEDS)
        self._source: Any = graph
        self._prepared: dict[tuple[int, int], Instance] = {}
        if graph is None or callable(graph):
            if groups is not None:
                raise InputError("groups= needs the graph that they belong to, as graph=")
            return
        if not isinstance(graph, list | tuple) or (graph and _is_edge(graph[0])):
            graph, groups = [graph], None if groups is None else [groups]
        if not graph:
            raise InputError("graph= is an empty list")
        if groups is None:
            raise InputError(
                "the env pays by agreement with the real groups, so graph= needs groups= beside it"
            )
        if len(groups) != len(graph):
            raise InputError(f"graph= lists {len(graph)} graphs, but groups= lists {len(groups)}")
        self._source = [_with_groups(*pair) for pair in zip(graph, groups, strict=True)]

    def _pick(self, rng: np.uint64, options: dict[str, Any]) -> Instance:
        def made(graph: Graph, groups: np.ndarray | None, seed: Any = rng) -> Instance:
            return prepared(find_scales(graph, np.random.default_rng(seed)), groups)

        if isinstance(scales := options.get("graph"), Scales):
            return prepared(scales, _with_groups(scales.graph, options.get("groups"))[1])
        if "graph" in options:
            return made(*_with_groups(options["graph"], options.get("groups")))
        if options:
            raise InputError('the option "groups" needs the option "graph" beside it')
        draw = self._draw_bits()
        if self._source is None:
            return generated(draw % self.n_graphs)
        if callable(self._source):
            pair = self._source(draw >> 33)
            if not (isinstance(pair, tuple) and len(pair) == 2):
                raise InputError("the function given as graph= must return a graph and its groups")
            return made(*_with_groups(*pair))
        key = divmod(draw % (len(self._source) * _VARIANTS), _VARIANTS)
        if key not in self._prepared:
            graph, groups = self._source[key[0]]
            self._prepared[key] = made(graph, groups, key)
        return self._prepared[key]

    def _begin(self, rng: np.uint64, options: dict[str, Any]) -> None:
        self.graph, walk = self._pick(rng, options)
        self._claim(len(walk))[:] = walk

    def _walk(self) -> Walk:
        self._require_reset()
        return WALK.views(self.state[self._dynamics])

    @property
    def scale(self) -> int:
        """The index of the scale in hand, from 0 for the finest."""
        return int(self._walk().head["scale"])

    def partition(self) -> Partition:
        """The communities of the scale in hand, with its resolution."""
        walk = self._walk()
        labels = walk.labels.reshape(len(walk.resolutions), -1)[walk.head["scale"]]
        return Partition(self.graph, labels.astype(np.int64), float(walk.resolutions[walk.head["scale"]]))

    def decision(self) -> GraphDecision:
        """`item` and `candidates` are scales, and `community` holds the labels of that in hand."""
        graph, scales = self.graph, self._targets().astype(np.int64)
        tails, heads, weights = graph.edges()
        degree = np.bincount(np.append(tails, heads), np.tile(weights, 2), graph.n_nodes)
        arrays = graph.indptr, graph.indices, graph.weights, degree, self.partition().labels
        return GraphDecision(self.scale if len(scales) else None, scales, *arrays)

    def outcome(self) -> dict[str, Any]:
        walk = self._walk()
        scale, agreement = walk.head["scale"], walk.agreement + (0 if walk.head["labelled"] else np.nan)
        labels = walk.labels.reshape(len(agreement), -1)[scale]
        return {
            "ari": float(agreement[scale]),
            "best_ari": float(agreement.max()),
            "resolution": float(walk.resolutions[scale]),
            "communities": int(labels.max()) + 1 if len(labels) else 0,
        }

    def _describe(self) -> str:
        reached, stopped = self.outcome(), "stopped at " * bool(self._field("head")["terminated"])
        return f"{stopped}resolution {reached['resolution']:.3g}, {reached['communities']} communities"

    def _draw(self, axes: Any) -> None:
        from clustergym.graphs.plots import plot_partition

        plot_partition(self.partition(), axes, highlight=np.zeros(self.graph.n_nodes, bool))
