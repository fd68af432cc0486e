"""LouvainSearch-v0."""

from typing import Any

import numpy as np

from clustergym.core.errors import InputError, real_number, whole_number
from clustergym.envs.graphs.base import GraphEnv, GraphSource
from clustergym.envs.graphs.search.kernel import step
from clustergym.envs.suites.families import fresh_graph
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.labels import starting_labels
from clustergym.graphs.search.operations import OPERATIONS, begin_search
from clustergym.graphs.search.state import FEATURES, SEARCH, loaded_search


class LouvainSearchEnv(GraphEnv):
    """Beat Louvain's modularity within a budget of work, by choosing the search's next pass.

    ## Episode
    An episode starts at the partition that Louvain finds; after `reset(seed=s)` it is that of
    `louvain(graph, seed=s)`. A step is a Leiden-type pass over all levels of the graph. The episode
    terminates with the step that uses up `budget`, after about as many steps, and is never truncated. Work is
    counted in edges read and nodes visited, so it is the same on every machine. Its unit, a *pass*, is five
    visits to every node.

    ## Actions
    The slots are always in this order, and none is a dummy. `env.unwrapped.operations` names them.

    | Slot | Operation | The pass |
    |---|---|---|
    | 0 | `greedy` | Makes only moves that gain. It is `expert_action()`; repeated, it is the Leiden method |
    | 1-4 | `stir 1` to `stir 4` | In each level's first sweep, staying loses 15, 33, 55 or 80% of its links |
    | 5-7 | `anneal 1` to `anneal 3` | First anneals each level for ten sweeps, at one of three temperatures |
    | 8 | `restart` | Is `stir 3` from single nodes, and so begins a new run |
    | 9 | `recombine recent` | Anneals the best partition's *cores* among the last three results |
    | 10 | `recombine runs` | The same, among the current partition and the ends of the last three runs |

    Slots 0 to 7 go on from the last step's result, even if that is worse than the best. A core is a set of
    nodes that all those partitions keep together, and it moves as one. A recombination ends with `stir 1`.

    ## Observation
    `n_slots` rows of `features`, flattened, each within [-1, 1]. The first two are the slot's own, and the
    rest are the same in every row. A *gain* g is on the scale of the reward at `reward_scale=1`, and is shown
    as sqrt(|g| / (1 + |g|)) with its sign.

    | Feature | Meaning |
    |---|---|
    | `latest`, `spent` | 1 for the last step's operation, and the share of the budget that this one has had |
    | `left`, `budget` | The share of the budget that is left, and ln(1 + budget) / 5 |
    | `modularity` | At the start, or 0 if negative |
    | `lead`, `below_best` | Gains: from the start to the best, and from the current partition to the best |
    | `change` | The last step's gain or loss |
    | `stale` | The passes since the best was found, over 10 |
    | `communities` | ln(the effective number of communities) / 6 |
    | `size`, `density` | ln(1 + nodes) / 14, and ln(1 + neighbours per node) / 6 |
    | `evenness` | The squared mean root of the degrees over their mean: 1 if all are equal |

    ## Reward
    The rise in the best modularity so far, times `10 * reward_scale / max(q (1 - q), 0.01)`, where q is the
    modularity at the start. A good episode then returns 0.3 to 3 times `reward_scale` on most graphs. The
    last step also pays what splitting disconnected communities adds. Use a discount of 1.

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `graph` | As in LouvainCluster-v0. By default each reset makes a hard graph of 400 to 1,600 nodes |
    | `budget` | In passes; or the least and the most, to draw one for each episode |
    | `n_slots` | Keeps only the first so many operations |
    | `resolution`, `reward_scale` | Of the modularity, and a factor on the reward |
    | `objective` | As in LouvainCluster-v0 |

    `reset(options={"graph": g, "partition": p})` sets the graph, and a start in place of Louvain's.
    `partition()` and `modularity()` are of the best so far. The last `info` is as in LouvainCluster-v0, with
    the `work` done and the `start_modularity`.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    slot_zero_name = shortcut_name = "greedy"
    reset_options = frozenset({"graph", "partition"})

    def __init__(
        self,
        graph: GraphSource = None,
        *,
        budget: float | tuple[float, float] = 40,
        n_slots: int = len(OPERATIONS),
        resolution: float = 1.0,
        objective: str | None = None,
        reward_scale: float = 30.0,
        render_mode: str | None = None,
    ) -> None:
        super().__init__(
            fresh_graph if graph is None else graph,
            resolution,
            objective,
            n_slots=whole_number("n_slots", n_slots, 2, len(OPERATIONS)),
            rewards=(reward_scale, reward_scale),
            render_mode=render_mode,
        )
        self.operations = tuple(OPERATIONS)[: self.n_slots]
        ends = budget if isinstance(budget, list | tuple) else (budget, budget)
        self.budget = tuple(real_number("budget", each, 1, 10**6) for each in ends)
        if len(self.budget) != 2 or self.budget[0] > self.budget[1]:
            raise InputError(f"budget must be a number of passes, or the least and the most, not {budget!r}")

    def _begin(self, rng: np.uint64, options: dict[str, Any]) -> None:
        graph, start = self._pick_graph(options), options.get("partition")
        labels = SINGLETONS if start is None else starting_labels(graph, start)
        least, most = self.budget
        budget = least * (most / least) ** self.np_random.random()
        begin_search(loaded_search(graph, self.resolution, self.n_slots, self._claim), rng, budget, labels)
        self.graph = graph

    def _search(self, name: str) -> Any:
        self._require_reset()
        return SEARCH.view(self.state[self._dynamics], name)

    def _engine(self) -> np.ndarray:
        """One that stands at the best partition. The episode's own does so only at the end."""
        if self._field("head")["terminated"]:
            return self._search("engine")
        engine = loaded_engine(self.graph, self.resolution)
        begin(engine, np.uint64(0), True, 1, self._search("best"))
        return engine

    def modularity(self) -> float:
        """The best so far. It takes constant time, so a reward can use it."""
        return float(self._search("head")["best"])

    def outcome(self) -> dict[str, Any]:
        head = self._search("head")
        return super().outcome() | {"work": float(head["work"]), "start_modularity": float(head["first"])}

    def _describe(self) -> str:
        head = self._search("head")
        return f"{head['work']:.1f} of {head['budget']:.3g} passes, best modularity {head['best']:.4f}"

    def _draw(self, axes: Any) -> None:
        from clustergym.graphs.plots import plot_partition

        plot_partition(self.partition(), axes)
