"""LouvainCluster-v0."""

from typing import Any

from clustergym.envs.graphs.base import GraphSource, MoveEnv
from clustergym.envs.graphs.louvain.kernel import FEATURES, step
from clustergym.envs.graphs.orders import graph_order, load
from clustergym.envs.orders import Order


class LouvainClusterEnv(MoveEnv):
    """Make Louvain's moves, one node at a time, through the whole hierarchy.

    This is a first test of an agent, and no open problem: the one-line rule `argmax(gain)` over the slots is
    right on every step.

    ## Episode
    Nodes start alone, and are visited in an order that the seed fixes. A node is shown if it has a link out
    of its community; after a move, its neighbours are queued again. A level ends when the queue is empty or
    a sweep gains no modularity, and its communities become the next level's nodes. The episode ends with
    the first level on which nothing has merged, and within 50 steps per node whatever the policy.
    It terminates and is never truncated.

    ## Actions
    Slot 0 stays. The others are neighbouring communities in shuffled order, those of highest gain if not
    all fit. The rest are dummies: legal, but they stay and pay the penalty. A bad move is carried out.

    ## Observation
    `n_slots` rows of `features`, flattened. A dummy's are all -1. The first three are divided by the largest
    `link` or `expected` shown, so they mean the same on every graph and level.

    | Feature | Meaning |
    |---|---|
    | `link` | Weight from the node to the slot's community |
    | `expected` | The weight that chance would give: resolution x both degrees / total degree |
    | `gain` | Half of how much `link - expected` exceeds slot 0's |
    | `stays` | 1 in slot 0 |

    ## Reward
    +0.001 for a move of the largest gain (ties count), and -1 otherwise. A mistake makes for more moves, so
    it must cost more than those can earn: with these values the expert earns most
    ([measured](../results/envs.md)). With `rewards=(0, -1)` no policy can earn more, on any graph.

    ## Arguments
    | Argument | Meaning |
    |---|---|
    | `graph` | A graph, a list, a function of an integer seed or an iterator; default 96 generated graphs |
    | `n_slots` | 2 to 64; default 5 |
    | `resolution` | Larger gives smaller communities |
    | `rewards` | The pair for right and wrong moves |
    | `render_mode` | `"ansi"`, `"rgb_array"` or `"human"` |

    `reset(options={"graph": g})` plays one episode on `g`. The last `info` has `modularity` and
    `communities` of `partition()`, whose communities are split into connected pieces, and `split_gain`,
    the part of that modularity which the splitting added. After `reset(seed=s)`, following
    `expert_action()` gives `louvain(graph, seed=s)`.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    load_kernel = staticmethod(load)

    def __init__(
        self,
        graph: GraphSource = None,
        *,
        n_slots: int = 5,
        resolution: float = 1.0,
        rewards: tuple[float, float] = (0.001, -1.0),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(graph, resolution, n_slots=n_slots, rewards=rewards, render_mode=render_mode)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        graph = self._pick_graph(options)
        blank, own = graph_order(graph, self.resolution)
        self.graph = graph
        return self._reserve(blank, rng) + own
