"""One training run with any algorithm: validation, selection, checkpoints and resuming."""

import hashlib
import json
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from clustergym.agents.agent import Agent, load_checkpoint
from clustergym.agents.families.registry import task_for
from clustergym.agents.progress import Monitor
from clustergym.core.errors import InputError, refusing_unknown_options, require, whole_number
from clustergym.core.files import PathLike
from clustergym.core.torch_state import flatten_state, restore_state
from clustergym.envs.suites import Instance
from clustergym.graphs import as_graph
from clustergym.graphs.labels import numbered_labels
from clustergym.jets import as_events

VALIDATIONS = 20
SECONDS_BETWEEN_CHECKPOINTS = 30


class Learner(Protocol):
    @property
    def num_timesteps(self) -> int: ...
    def learn(
        self, total_timesteps: int, callback: Callable[[], bool], *, reset_num_timesteps: bool
    ) -> Any: ...
    def export(self) -> Agent: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...


@dataclass(frozen=True)
class Run:
    """What `train` trains. Anything left out takes the tuned value for the env and algorithm.

    Attributes:
        env_id: a clustergym env's id.
        algorithm: "dqn", "sb3-dqn", "masked-dqn", "maskable-ppo" or "evolution".
        steps: how long to train.
        seed: fixes the run.
        settings: the algorithm's, such as `{"gamma": 0.5}`.
        env_options: the env's arguments.
        files: graph or event files to train on, in place of the env's own inputs.
        reading: options for reading those files.

    Example:
        >>> run = Run("KtCluster-v0", "masked-dqn", steps=50_000, env_options={"radius": 0.8})
    """

    env_id: str = "LouvainCluster-v0"
    algorithm: str | None = None
    steps: int | None = None
    seed: int = 0
    settings: dict[str, Any] = field(default_factory=dict)
    env_options: dict[str, Any] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    reading: dict[str, Any] = field(default_factory=dict)

    def completed(self) -> "Run":
        task = task_for(self.env_id)
        algorithm = self.algorithm or next(iter(task.settings))
        if algorithm not in task.settings:
            raise InputError(f"{self.env_id} trains with {', '.join(task.settings)}; not with {algorithm!r}")
        settings = task.settings[algorithm] | self.settings
        tuned_steps = settings.pop("steps")
        steps = whole_number("steps", tuned_steps if self.steps is None else self.steps, 1)
        options = task.env_defaults | self.env_options
        return replace(self, algorithm=algorithm, steps=steps, settings=settings, env_options=options)

    def origin(self) -> dict[str, Any]:
        """As the agent's file records it."""
        described = {name: value for name, value in vars(self).items() if name != "env_id"}
        described["files"] = [file.name for file in self.files]
        return json.loads(
            json.dumps(described, default=lambda value: getattr(value, "__name__", repr(value)))
        )

    def options(self) -> dict[str, Any]:
        """The env's options, with the files read."""
        return task_for(self.env_id).training_options(self.files, self.reading) | self.env_options

    def learner(self, options: dict[str, Any]) -> Learner:
        assert self.algorithm
        if self.algorithm == "evolution":
            from clustergym.agents.evolution import Evolution, EvolutionConfig

            if self.files or self.env_options != task_for(self.env_id).env_defaults:
                raise InputError("evolution draws its own graphs, and takes no files or env options")
            return Evolution(EvolutionConfig(**self.settings), self.seed)
        if self.algorithm == "dqn":
            dqn = require("clustergym.agents.dqn.learner", "train").DQN
            return dqn(gym.make(self.env_id, **options), seed=self.seed, **self.settings)
        sb3 = require("clustergym.agents.sb3.learner", "train").SB3Learner
        return sb3(self.algorithm, self.env_id, options, self.seed, **self.settings)


def checkpoint_path(output: PathLike) -> Path:
    """Where a run keeps its checkpoint until it ends.

    Args:
        output: the agent file that the run will write.

    Returns:
        A path beside it.

    Example:
        >>> checkpoint_path("agent.safetensors").name
        'agent.checkpoint.safetensors'
    """
    return Path(output).with_suffix(".checkpoint.safetensors")


def _inputs_digest(options: dict[str, Any]) -> str:
    """A hash of the graphs, groups and events among env options. Names alone do not tell two inputs apart."""
    arrays, graphs = [], options.get("graph")
    if not (graphs is None or callable(graphs) or isinstance(graphs, Iterator)):
        groups = options.get("groups")
        if not isinstance(graphs, list | tuple):
            graphs, groups = [graphs], [groups]
        for each, labels in zip_longest(graphs, groups or ()):
            graph = each.graph if isinstance(each, Instance) else as_graph(each)
            arrays += [graph.indptr, graph.indices, graph.weights]
            if labels is not None:
                arrays.append(numbered_labels(graph, labels))
    for name in ("events", "minimum_bias"):
        if options.get(name) is not None:
            events = as_events(options[name])
            arrays += [events.offsets, events.momenta, events.per_particle.get("collision", np.empty(0))]
    digests = (hashlib.sha256(np.ascontiguousarray(array).data).digest() for array in arrays)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


class _Trainer:
    def __init__(self, run: Run, output: PathLike) -> None:
        self.run, self.task, self.checkpoint = run, task_for(run.env_id), checkpoint_path(output)
        with refusing_unknown_options():
            options = run.options()
            self.learner = run.learner(options)
        self.origin = run.origin() | {"inputs": _inputs_digest(options if run.files else run.env_options)}
        self.curve: list[dict[str, float]] = []
        self.best, self.saved_at = self.learner.export(), time.monotonic()
        if self.checkpoint.exists():
            self._resume()
        self.save()  # finds out now if the folder cannot be written

    def _resume(self) -> None:
        self.best, training = load_checkpoint(self.checkpoint)
        # The oldest checkpoints name their files, but have no digest of them.
        stored: dict[str, Any] = {"inputs": self.origin["inputs"]} | self.best.origin
        changed = [name for name, value in self.origin.items() if value != stored.get(name)]
        if changed or self.best.interface.env_id != self.run.env_id:
            other = (changed or ["env"])[0]
            cause = "on other graphs or events" if other in ("files", "inputs") else f"with another {other}"
            raise InputError(
                f"{self.checkpoint} is from an unfinished run {cause}: "
                "repeat that run's command to resume it, or delete the file (--restart)"
            )
        if self.run.files and "inputs" not in self.best.origin:
            warnings.warn(f"{self.checkpoint} knows its files by name only; resuming on these", stacklevel=4)
        self.curve = stored["curve"]
        self.learner.load_state_dict(restore_state(*training)["learner"])

    def result(self) -> Agent:
        return replace(self.best, origin=self.origin | {"curve": self.curve})

    def save(self) -> None:
        self.result().save(self.checkpoint, flatten_state({"learner": self.learner.state_dict()}))
        self.saved_at = time.monotonic()

    def validate(self, monitor: Monitor) -> None:
        agent, steps = self.learner.export(), self.learner.num_timesteps
        figures = self.task.validate(agent, self.run.env_options)
        if all(figures["score"] >= point["score"] - self.task.score_noise for point in self.curve):
            self.best = agent
        self.curve.append({"steps": steps} | figures)
        note = ", ".join(f"{name} {value:.4f}" for name, value in list(figures.items())[:2])
        monitor.report(steps, {f"validation/{name}": value for name, value in figures.items()}, note)
        self.save()

    def learn(self, total: int, monitor: Monitor, stop: threading.Event) -> None:
        def each_step() -> bool:
            steps = self.learner.num_timesteps
            monitor.report(steps, {})
            if self.curve[-1]["steps"] + total / VALIDATIONS <= steps < total:
                self.validate(monitor)
            elif time.monotonic() > self.saved_at + SECONDS_BETWEEN_CHECKPOINTS:
                self.save()
            return not stop.is_set()

        if not self.curve:
            self.validate(monitor)
        self.learner.learn(total - self.learner.num_timesteps, each_step, reset_num_timesteps=False)


def train(
    run: Run,
    output: PathLike,
    *,
    progress_bar: bool = False,
    tensorboard_log: PathLike | None = None,
    stop: threading.Event | None = None,
) -> Agent | None:
    """Train, and save the agent that validates best.

    Until the run ends, a checkpoint lies beside `output`, and the same call resumes from it. A call with
    other settings or other data raises `InputError`.

    Args:
        run: what to train.
        output: the agent's file.
        progress_bar: whether to show one on stderr.
        tensorboard_log: a folder for TensorBoard's logs.
        stop: once this event is set, the run writes its checkpoint and ends.

    Returns:
        The agent, with its learning curve in `origin["curve"]`; or None if `stop` ended the run early.

    Example:
        >>> train(Run("LouvainCluster-v0", steps=128), "agent.safetensors").origin["curve"][-1]["steps"]
        128
    """
    run, stop = run.completed(), stop or threading.Event()
    assert run.steps
    if Path(output).is_dir():
        raise InputError(f"cannot write {output}: it is a folder")
    trainer = _Trainer(run, output)
    with Monitor(trainer.learner.num_timesteps, run.steps, progress_bar, tensorboard_log) as monitor:
        trainer.learn(run.steps, monitor, stop)
        if stop.is_set():
            trainer.save()
            return None
        trainer.validate(monitor)
    trainer.result().save(output)
    trainer.checkpoint.unlink()
    return trainer.result()
