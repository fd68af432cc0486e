"""Training a tagger: the paper's recipe, resumable at any step, on one process or under `torchrun`."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from clustergym.capsnets.networks import torch, workers
from clustergym.capsnets.networks.models import Architecture
from clustergym.capsnets.samples.images import randomly_turned
from clustergym.capsnets.samples.sample import Sample
from clustergym.capsnets.tagging.ranks import Ranks, joined_ranks
from clustergym.capsnets.tagging.tagger import Tagger, load_checkpoint
from clustergym.core.errors import InputError, whole_number
from clustergym.core.files import PathLike

LEARNING_RATE, DECAY = 0.001, 0.9
_CHECKPOINT_SECONDS = 120
_VALIDATION_BLOCK = 4096


@dataclass(frozen=True)
class Schedule:
    """How long to train, and on what batches.

    Args:
        epochs: the most epochs.
        patience: stop after this many epochs without a better validation accuracy.
        batch_size: the events in a step, over all ranks.
        augment: turn and mirror events at random.
        seed: fixes the first weights, the batches and the turns.

    Example:
        >>> schedule = Schedule(epochs=5, seed=1)
    """

    epochs: int = 30
    patience: int = 3
    batch_size: int = 32
    augment: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in ("epochs", 1), ("patience", 1), ("batch_size", 1), ("seed", 0):
            whole_number(name, getattr(self, name), least, 2**63 - 1)


@dataclass
class Progress:
    """Where a run stands. `history` has each finished epoch's mean loss and validation accuracy."""

    steps_per_epoch: int
    step: int = 0
    loss_sum: float = 0.0
    cpu_seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)

    @property
    def epochs_since_best(self) -> int:
        accuracies = [epoch["accuracy"] for epoch in self.history]
        return len(accuracies) - 1 - int(np.argmax(accuracies)) if accuracies else 0


def _identity(sample: Sample, architecture: Architecture, schedule: Schedule) -> dict[str, Any]:
    """What must be the same for one run to go on from another."""
    fixed = {name: getattr(schedule, name) for name in ("batch_size", "augment", "seed")}
    return {"sample": sample.checksum()} | asdict(architecture) | fixed


class _Run:
    """Three copies of a network: the one that learns, its running average, and the best average so far.

    The average evens out the noise of Adam's steps, which a short run's learning rate has no time to do.
    """

    def __init__(self, sample: Sample, architecture: Architecture, schedule: Schedule, ranks: Ranks) -> None:
        self.sample, self.schedule, self.ranks = sample, schedule, ranks
        self.identity = _identity(sample, architecture, schedule)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(schedule.seed)
            network = architecture.build(len(sample.classes)).to(ranks.device)
        seen = np.delete(sample.fingerprints(), sample.part("test"))
        self.live, self.average, self.best = (
            Tagger(copy.deepcopy(network), architecture, sample.classes, sample.selection, seen)
            for _ in range(3)
        )
        self.weights = list(self.live.network.parameters())
        self.optimiser = torch.optim.Adam(self.weights, LEARNING_RATE, fused=True)
        self.training, self.validation = sample.part("train"), sample.part("validation")
        self.progress = Progress(math.ceil(len(self.training) / schedule.batch_size))

    def _stateful(self) -> dict[str, Any]:
        return {"live": self.live.network, "average": self.average.network, "optimiser": self.optimiser}

    def save(self, path: PathLike | None) -> None:
        if path is not None and self.ranks.rank == 0:
            state = {name: part.state_dict() for name, part in self._stateful().items()}
            usable = self.best if self.progress.history else self.average
            usable.save(path, state | {"identity": self.identity, "progress": asdict(self.progress)})

    def resume(self, path: PathLike) -> None:
        best, state = load_checkpoint(path)
        theirs = state["identity"] if state else {}
        if changed := [name for name, value in self.identity.items() if theirs.get(name) != value]:
            raise InputError(
                f"{path} is from a run with another {' and '.join(changed)}; delete it or choose another name"
            )
        self.best.network.load_state_dict(best.network.state_dict())
        for name, part in self._stateful().items():
            part.load_state_dict(state[name])
        self.progress = Progress(**state["progress"])

    def finished(self) -> bool:
        out_of_patience = self.progress.epochs_since_best >= self.schedule.patience
        return out_of_patience or len(self.progress.history) >= self.schedule.epochs

    def start_epoch(self) -> list[np.ndarray]:
        """Set the learning rate, and return the batches that are left."""
        epoch = len(self.progress.history)
        self.optimiser.param_groups[0]["lr"] = LEARNING_RATE * DECAY**epoch
        order = np.random.default_rng([self.schedule.seed, 0, epoch]).permutation(self.training)
        steps = self.progress.steps_per_epoch
        return np.array_split(order, steps)[self.progress.step - epoch * steps :]

    def learn(self, indices: np.ndarray) -> None:
        """One step. Every rank draws the whole batch and takes its share, so their number changes nothing."""
        batch, progress = self.sample[indices], self.progress
        if self.schedule.augment:
            batch = randomly_turned(batch, np.random.default_rng([self.schedule.seed, 1, progress.step]))
        own = batch[self.ranks.rank :: self.ranks.size]

        def loss_of(share: slice) -> torch.Tensor:
            labels = torch.tensor(own.labels[share], dtype=torch.int64, device=self.ranks.device)
            return self.live.network.loss(self.live.images(own[share]), labels).sum() / len(batch)

        *gradients, total = workers.gradients(loss_of, self.weights)
        self.ranks.add_up([*gradients, total])
        if not math.isfinite(mean_loss := total.item()):
            raise InputError(f"the loss is not finite at step {progress.step}; are the energies in GeV?")
        for weight, gradient in zip(self.weights, gradients, strict=True):
            weight.grad = gradient
        self.optimiser.step()
        progress.step, progress.loss_sum = progress.step + 1, progress.loss_sum + mean_loss
        with torch.no_grad():  # mostly the last tenth of the steps so far
            for mean, weight in zip(self.average.network.parameters(), self.weights, strict=True):
                mean.lerp_(weight, max(10 / (9 + progress.step), 1e-3))

    def end_epoch(self) -> None:
        own, right = self.validation[self.ranks.rank :: self.ranks.size], 0
        for start in range(0, len(own), _VALIDATION_BLOCK):
            block = self.sample[own[start : start + _VALIDATION_BLOCK]]
            right += int((self.average.lengths(block).argmax(axis=1) == block.labels).sum())
        progress = self.progress
        loss, progress.loss_sum = progress.loss_sum / progress.steps_per_epoch, 0.0
        progress.history.append({"loss": loss, "accuracy": self.ranks.total(right) / len(self.validation)})
        if progress.epochs_since_best == 0:
            self.best.network.load_state_dict(self.average.network.state_dict())


def train(
    sample: Sample,
    architecture: Architecture | str = "conv",
    schedule: Schedule | None = None,
    *,
    checkpoint: PathLike | None = None,
    device: str = "auto",
    report: Callable[[Progress], object] | None = None,
) -> tuple[Tagger, Progress]:
    """Train on the sample's training part with Adam at 0.001, times 0.9 each epoch, and keep the best epoch.

    Args:
        sample: at least five events of each class, none of them repeated.
        architecture: or just the name of a model.
        schedule: by default `Schedule()`.
        checkpoint: a tagger file, written after each epoch and every two minutes. If it exists, training
            goes on from it and ends as if it had never stopped.
        device: "auto" (a GPU if there is one), or any of torch's names.
        report: called on the first rank after each step and each epoch.

    Returns:
        The tagger, and the run, whose `history` has each epoch's loss and validation accuracy.

    Example:
        >>> tagger, run = train(sample, "pooling", Schedule(epochs=1), checkpoint="zprime.tagger")
    """
    architecture = Architecture(architecture) if isinstance(architecture, str) else architecture
    sample.check_trainable()
    if architecture.view in ("objects", "truth") and sample.selection != "tth":
        raise InputError(f"the {architecture.view} view needs the tth selection, not {sample.selection}")
    with joined_ranks(device) as ranks:
        run = _Run(sample, architecture, schedule or Schedule(), ranks)
        if checkpoint is not None and Path(checkpoint).exists():
            run.resume(checkpoint)
        if ranks.total(run.progress.step) != ranks.size * run.progress.step:
            raise InputError(f"the ranks read different checkpoints; {checkpoint} must be on a shared disk")
        if not run.progress.step:
            run.save(checkpoint)  # a path that cannot be written fails now
        saved_at, cpu_start = time.monotonic(), time.process_time() - run.progress.cpu_seconds
        while not run.finished():
            for indices in [*run.start_epoch(), None]:
                if indices is None:
                    run.end_epoch()
                else:
                    run.learn(indices)
                run.progress.cpu_seconds = time.process_time() - cpu_start
                if indices is None or time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                    run.save(checkpoint)
                    saved_at = time.monotonic()
                if report and ranks.rank == 0:
                    report(run.progress)
    return run.best, run.progress
