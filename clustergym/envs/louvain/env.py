"""LouvainCluster-v0."""

from typing import Any

import numpy as np

from clustergym.envs.graph_env import GraphEnv, GraphSource
from clustergym.envs.louvain.kernel import FEATURES, step
from clustergym.graphs.start import NO_LABELS, begin, loaded_engine, plan


class LouvainClusterEnv(GraphEnv):
    """DOC"""

    features = FEATURES
    step_kernel = staticmethod(step)

    def __init__(
        self,
        graph: GraphSource = None,
        *,
        n_slots: int = 5,
        resolution: float = 1.0,
        rewards: tuple[float, float] = (1.0, -0.1),
        render_mode: str | None = None,
    ) -> None:
        super().__init__(graph, resolution, n_slots=n_slots, rewards=rewards, render_mode=render_mode)

    def _begin(self, rng: np.uint64, options: dict[str, Any]) -> None:
        graph = self._pick_graph(options)
        engine = loaded_engine(graph, self.resolution, self._claim(plan(graph).size))
        begin(engine, rng, False, 1, NO_LABELS, NO_LABELS)
        self.graph = graph
