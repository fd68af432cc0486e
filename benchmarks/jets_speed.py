"""Jets against FastJet on one thread, and how costs grow.  python -m benchmarks.jets_speed [PART ...]"""

import itertools
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import fastjet
import numpy as np

from benchmarks.common import run_parts
from benchmarks.jets_reference import FASTJET, definition, generated, to_awkward
from clustergym.core.compiled.jit import lean_kernel
from clustergym.jets import Events, as_events, cluster_jets, jet_graph, overlay
from clustergym.jets.engine import recombination as engine

SIZES = (100, 500, 2_000, 10_000)


def sized_events(size: int, count: int) -> Events:
    """Hard events of exactly `size` particles: thinned at random, or filled up with pile-up."""
    hard = generated(1000, "zprime", "qcd", "tt", "tth", "boosted-top")
    rng = np.random.default_rng(size)
    events = overlay(
        hard[rng.choice(len(hard), count)], generated(1000, "minbias"), size // 150 + 8, seed=size
    )
    kept = []
    for index, event in enumerate(events):
        pileup = events.per_particle["collision"][events.rows(index)]
        kept.append(event[np.argsort(pileup + rng.random(len(event)))[:size]])
    return as_events([event for event in kept if len(event) == size])


def best_times(*calls: Callable[[], Any], rounds: int = 5) -> list[float]:
    """The least CPU time of each call, taking turns."""
    best = [np.inf] * len(calls)
    for _, (index, call) in itertools.product(range(rounds), enumerate(calls)):
        start = time.process_time()
        call()
        best[index] = min(best[index], time.process_time() - start)
    return best


def their_jets(array: Any, rule: Any) -> Any:
    return fastjet.ClusterSequence(array, rule).inclusive_jets()


def batches() -> None:
    print("particles    R  algorithm  µs an event: Events   awkward   fastjet  speed-ups")
    for size in SIZES:
        events = sized_events(size, 150_000 // size)
        array = to_awkward(events)
        for radius, algorithm in itertools.product((0.4, 1.0), FASTJET):
            ours, through_awkward, theirs = best_times(
                partial(cluster_jets, events, algorithm, radius),
                partial(cluster_jets, array, algorithm, radius),
                partial(their_jets, array, definition(algorithm, radius)),
            )
            each = "".join(
                f"{1e6 * seconds / len(events):10.1f}" for seconds in (ours, through_awkward, theirs)
            )
            print(
                f"{size:9} {radius:4}  {algorithm:19}{each}",
                f"{theirs / ours:.2f}x {theirs / through_awkward:.2f}x",
            )


def one_by_one(call: Callable[[Any], Any], events: list[Any]) -> None:
    for event in events:
        call(event)


def singles() -> None:
    print("ms a call, one event at a time, at 100, 1,000, 10,000 and 100,000 particles")
    samples = [list(sized_events(size, max(1, 10_000 // size))) for size in (100, 1_000, 10_000, 100_000)]
    names = ("antikt", "kt", "hierarchical-kt", "cone", "split-merge")
    calls = {name: partial(cluster_jets, algorithm=name) for name in names} | {"jet_graph": jet_graph}
    calls["fastjet antikt"] = partial(their_jets, rule=definition("antikt", 0.4))
    for name, call in calls.items():
        inputs = samples[:3] if name == "split-merge" else samples
        if name.startswith("fastjet"):
            inputs = [list(to_awkward(as_events(events))) for events in samples]
        times = best_times(*(partial(one_by_one, call, events) for events in inputs), rounds=2)
        print(
            f"{name:16}", *(f"{1e3 * t / len(events):10.3f}" for t, events in zip(times, inputs, strict=True))
        )


@lean_kernel
def play(
    state: np.ndarray, momenta: np.ndarray, stride: int, found: np.ndarray, distances: np.ndarray
) -> None:
    """What an env asks of the engine, with choices that run through the slots whatever the rule says."""
    engine.load(state, momenta, 0.4, 1.0)
    for step in range(len(momenta)):
        pseudojet = engine.closest(state)[0]
        slot = (
            step * stride % (engine.neighbours(state, pseudojet, 0.8, np.bool_(False), found, distances) + 1)
        )
        engine.apply(state, pseudojet, np.int64(found[slot - 1] if slot else engine.BEAM))


def steps() -> None:
    events = list(sized_events(500, 100))
    call = partial(
        play, engine.allocate(500), stride=7919, found=np.empty(6, np.int32), distances=np.empty(6)
    )
    (seconds,) = best_times(partial(one_by_one, call, events))
    print(f"closest pair, 6 neighbours within 2R and any action: {2e3 * seconds / len(events):.2f} µs a step")


if __name__ == "__main__":
    run_parts(batches, singles, steps)
