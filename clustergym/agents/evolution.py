"""Evolution strategies for the gated network of LouvainModularity-v0, on generated graphs. No torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from clustergym.agents.agent import Agent, Interface, Layers
from clustergym.core.compiled.network import pack, workspace
from clustergym.graphs.engine.gated import CONTEXT_FEATURES, OPTION_FEATURES, run_gated
from clustergym.graphs.engine.levels import split_into_pieces
from clustergym.graphs.engine.start import SINGLETONS, begin, loaded_engine
from clustergym.graphs.engine.state import ENGINE
from clustergym.graphs.generators import (
    census_graph,
    correlation_graph,
    hub_graph,
    planted_graph,
    random_graph,
    team_graph,
)
from clustergym.graphs.graph import Graph

_GREEDY = {"link": 1.0, "expected": -1.0, "stay_link": 4e-6, "noise": 1e-6}
GREEDY_GATES = np.array([_GREEDY.get(name, 0.0) for name in OPTION_FEATURES])
N_SLOTS = 4
#: How far a parameter moves each gate. Scores matter only up to scale, so the link's gate stays 1.
_REACH = {"link": 0.0, "expected": 0.15}
DENSE_SHARE = 0.25


@dataclass(frozen=True)
class EvolutionConfig:
    hidden: int = 12
    graphs_per_step: int = 8
    pairs_per_graph: int = 10
    noise: float = 0.12
    learning_rate: float = 0.03
    #: What e times the work must gain, in standard deviations of modularity among rivals on one graph.
    work_penalty: float = 1.0
    #: Nodes times passes in one trial.
    trial_size: int = 60_000
    n_slots: int = N_SLOTS


def gated_agent(layers: Layers, n_slots: int = N_SLOTS) -> Agent:
    """The agent of LouvainModularity-v0 whose gates these layers compute."""
    features = OPTION_FEATURES + CONTEXT_FEATURES
    interface = Interface("LouvainModularity-v0", features, len(features) * n_slots, n_slots)
    rounded = [(weight.astype(np.float32), bias.astype(np.float32)) for weight, bias in layers]
    return Agent(interface, "gated", True, rounded)


def _dense_graph(rng: np.random.Generator, n_arcs: int) -> Graph:
    """One where a move gains little beside the links at stake."""
    seed, n_groups, kind = int(rng.integers(2**62)), int(rng.integers(3, 25)), rng.random()
    if kind < 1 / 3:
        return correlation_graph(
            round(1.1 * n_arcs**0.5), seed, n_groups=n_groups, signal=rng.uniform(0.02, 0.2)
        )
    n_nodes = round((n_arcs / np.exp(rng.uniform(np.log(0.03), np.log(0.6)))) ** 0.5)
    # From no groups, through those that can just be told from chance at 1, to clear ones.
    degree, strength = n_arcs / n_nodes, max(rng.uniform(-0.8, 3.5), 0)
    contrast = 1 + strength * n_groups / degree**0.5
    return random_graph(n_nodes, seed, mean_degree=degree, n_groups=n_groups, contrast=contrast)


def training_graph(rng: np.random.Generator, n_nodes: int) -> Graph:
    """One of a wide range of generated graphs. A dense one has fewer nodes, so as to cost the same."""
    if rng.random() < DENSE_SHARE:
        return _dense_graph(rng, 12 * n_nodes)
    seed, kind, uniform = int(rng.integers(2**62)), rng.random(), rng.uniform
    if kind < 0.45:
        return team_graph(n_nodes, seed, teams_per_node=uniform(1.6, 5), mixing=uniform(0.1, 0.6))
    if kind < 0.65:
        return hub_graph(n_nodes, seed, mean_degree=uniform(3, 8), mixing=uniform(0.2, 0.8))
    if kind < 0.85:
        shape = {"mean_degree": uniform(3, 14), "mixing": uniform(0.3, 0.7), "cliques": uniform(0, 0.9)}
        return planted_graph(n_nodes, seed, **shape)
    graph = census_graph(n_nodes, seed)
    return graph if kind < 0.93 else graph.without_weights()


class Evolution:
    """Antithetic evolution strategies with Adam, starting from the greedy rule. A timestep is one update."""

    def __init__(self, config: EvolutionConfig, seed: int) -> None:
        self.config, self.rng, self.num_timesteps = config, np.random.default_rng(seed), 0
        weight = self.rng.normal(0, 0.4, (config.hidden, len(CONTEXT_FEATURES)))
        weight[:, CONTEXT_FEATURES.index("last_pass")] -= 2  # so the last pass starts out greedy
        # So do graphs of low modularity, whose small gains are easily drowned.
        weight[:, CONTEXT_FEATURES.index("modularity")] += 1.5
        bias, departure = np.full(config.hidden, -0.5), np.zeros(config.hidden * len(OPTION_FEATURES))
        self.parameters = np.concatenate([weight.ravel(), bias, departure])
        self.momentum, self.variance = np.zeros((2, len(self.parameters)))

    def layers(self, parameters: np.ndarray) -> Layers:
        """The output's bias is fixed at the greedy rule, and the hidden units learn how to depart from it."""
        hidden, n_context = self.config.hidden, len(CONTEXT_FEATURES)
        weight, bias, departure = np.split(parameters, [n_context * hidden, (n_context + 1) * hidden])
        reach = np.array([_REACH.get(name, 0.25) for name in OPTION_FEATURES])
        return [
            (weight.reshape(hidden, n_context), bias),
            (reach[:, None] * departure.reshape(-1, hidden), GREEDY_GATES),
        ]

    def _trial(
        self, engine: np.ndarray, parameters: np.ndarray, n_passes: int, rng: Any
    ) -> tuple[float, float]:
        network = pack("gated", True, self.layers(parameters))
        begin(engine, rng, True, n_passes, SINGLETONS)
        run_gated(engine, network, self.config.n_slots, workspace(network, self.config.n_slots), 2**62)
        return split_into_pieces(engine)[0], ENGINE.view(engine, "head")["work"]

    def _gradient_on_one_graph(self, noise: float) -> np.ndarray:
        config, rng = self.config, self.rng
        n_passes = round(np.exp(rng.uniform(np.log(4), np.log(50))))
        n_nodes = max(round(config.trial_size / n_passes * rng.uniform(0.2, 1)), 30)
        engine = loaded_engine(training_graph(rng, n_nodes), 1.0)
        nudges = rng.normal(size=(config.pairs_per_graph, len(self.parameters)))
        nudges = np.concatenate([nudges, -nudges])
        streams = np.tile(rng.integers(2**63, size=config.pairs_per_graph, dtype=np.uint64), 2)
        modularity, work = np.transpose(
            [
                self._trial(engine, self.parameters + noise * nudge, n_passes, stream)
                for nudge, stream in zip(nudges, streams, strict=True)
            ]
        )
        spread = np.subtract(*np.percentile(modularity, [84, 16])) / 2 + 1e-6
        fitness = np.clip((modularity - np.median(modularity)) / spread, -3, 3)
        return (fitness - config.work_penalty * np.log(work)) @ nudges / len(nudges)

    def _step(self, total_steps: int) -> None:
        left = 1 - self.num_timesteps / total_steps
        noise = self.config.noise * (0.4 + 0.6 * left)
        gradient = np.mean(
            [self._gradient_on_one_graph(noise) for _ in range(self.config.graphs_per_step)], axis=0
        )
        self.num_timesteps += 1
        self.momentum += 0.2 * (gradient - self.momentum)
        self.variance += max(0.02, 1 / self.num_timesteps) * (gradient**2 - self.variance)
        rate = self.config.learning_rate * max(left, 0.05)
        self.parameters += rate * self.momentum / np.sqrt(self.variance + 1e-12)

    def learn(self, total_timesteps: int, callback: Callable[[], bool], *, reset_num_timesteps: bool) -> None:
        self.num_timesteps = 0 if reset_num_timesteps else self.num_timesteps
        end = self.num_timesteps + total_timesteps
        while self.num_timesteps < end and callback():
            self._step(end)

    def export(self) -> Agent:
        return gated_agent(self.layers(self.parameters), self.config.n_slots)

    def state_dict(self) -> dict[str, Any]:
        names = "parameters", "momentum", "variance", "num_timesteps"
        return {name: getattr(self, name) for name in names} | {"rng": self.rng.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rng.bit_generator.state = state.pop("rng")
        vars(self).update(state)
