"""LouvainModularity-v0."""

from typing import Any

import numpy as np

from clustergym.core.errors import whole_number
from clustergym.envs.graphs.base import GraphSource, MoveEnv
from clustergym.envs.graphs.modularity.kernel import FEATURES, step
from clustergym.envs.graphs.orders import graph_order, load
from clustergym.envs.orders import Order
from clustergym.graphs.labels import numbered_labels


class LouvainModularityEnv(MoveEnv):
    """Raise a graph's modularity as far as possible, with moves that may lose some on the way.

    ## Episode
    An episode is `passes` passes of a Leiden-type method; each starts from the partition that the last one
    found. On each level of a pass, nodes move between communities. Then each community is *refined*: its
    nodes start alone, and each that is still alone may join a subcommunity inside it. Subcommunities become
    the next level's nodes, so a later move can take part of a community elsewhere.

    A node is shown only if it has a link out of its community or would gain by leaving it. A pass ends
    within 50 steps per node, whatever the policy, and a phase that has had 48 sweeps ends with the next
    that gains nothing. Episodes terminate and are never truncated.

    ## Actions
    Slot 0 stays. The others are shuffled: an empty community, if the node is not alone, and neighbouring
    communities, those of highest gain if not all fit. The rest are dummies, which stay.

    ## Observation
    `n_slots` rows of `features`, flattened, each within [-1, 1]. A dummy's are all -1. The first six are
    shares of the node's degree, and cost a constant per slot:

    | Feature | Meaning |
    |---|---|
    | `link` | Weight from the node to the slot's community |
    | `expected` | The weight that chance would give; `link - expected` is the greedy rule's score |
    | `lone_link` | `link` if that community is a single node; else 0 |
    | `noise` | `link` times a random factor, which is fixed for this node and community during a phase |
    | `stay_edge`, `stay_link` | In slot 0, a mean edge and the mean of `link` and `expected`; else 0 |

    The rest are the context, the same in every slot and fixed during a sweep:

    | Feature | Meaning |
    |---|---|
    | `refining` | 1 while refining |
    | `passes_left`, `last_pass` | The share of passes still to come, and 1 in the last |
    | `from_singletons` | 1 in a pass that began with every node alone |
    | `episode_length` | ln(passes) / 4 |
    | `input_level`, `coarseness` | 1 on the input graph, and ln(input nodes / this level's) / 5 |
    | `first_sweep`, `later_sweeps` | 1 in a phase's first sweep, and sweeps so far / 6 |
    | `density` | ln(1 + neighbours per node on this level) / 4 |
    | `modularity` | At the start of the sweep, or 0 if negative |

    ## Reward
    The change in modularity, times `reward_scale`. Refining changes none. The last step also pays what
    splitting disconnected communities adds, so the return is `info["modularity"]` less the start's.

    ## Arguments
    `graph`, `resolution`, `n_slots` (at least 3) and the last `info` are as in LouvainCluster-v0.
    `reset(options={"partition": p})` starts from a partition, in any form that `modularity` takes.
    `expert_action()` is the greedy rule, which makes the episode the Leiden method.
    """

    features = FEATURES
    step_kernel = staticmethod(step)
    load_kernel = staticmethod(load)
    reset_options = frozenset({"graph", "partition"})

    def __init__(
        self,
        graph: GraphSource = None,
        *,
        n_slots: int = 5,
        resolution: float = 1.0,
        passes: int = 6,
        reward_scale: float = 1.0,
        render_mode: str | None = None,
    ) -> None:
        rewards = (reward_scale, reward_scale)
        super().__init__(
            graph, resolution, n_slots=n_slots, rewards=rewards, render_mode=render_mode, least_slots=3
        )
        self.passes = whole_number("passes", passes, 1, 10**6)

    def _order(self, rng: int, options: dict[str, Any]) -> Order:
        graph, start = self._pick_graph(options), options.get("partition")
        labels = None
        if start is not None:
            labels = np.ascontiguousarray(numbered_labels(graph, start, partial=True), np.uint32)
        blank, own = graph_order(graph, self.resolution, True, self.passes, labels)
        self.graph, self._start = graph, labels
        return self._reserve(blank, rng) + own
