"""Peak memory of loading 500,000 events and training on them, in a fresh process.

    python -m benchmarks.capsnet_memory [--model conv] [--steps 200]

The events are 2,000 simulated ones, repeated and turned at random. Without --steps it trains an epoch,
validates and tests.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import peak_megabytes
from clustergym.capsnets import join, simulate
from clustergym.capsnets.samples.images import randomly_turned

EVENTS = 500_000
RUN = """
import contextlib
from clustergym.capsnets import Schedule, load_sample, reports, train

def report(progress):
    if progress.step == {steps}:
        raise StopIteration

sample = load_sample({path!r})
with contextlib.suppress(StopIteration):
    tagger, _ = train(sample, {model!r}, Schedule(epochs=1), checkpoint={path!r} + ".tagger", report=report)
    reports.evaluate(tagger, sample)
"""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="conv")
    parser.add_argument("--steps", type=int)
    options = parser.parse_args()
    events = join([simulate(name, 1000) for name in ("zprime", "qcd")])
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "large.sample")
        randomly_turned(events[np.arange(EVENTS) % len(events)], np.random.default_rng(0)).save(path)
        peak = peak_megabytes(RUN.format(path=str(path), **vars(options)))
        print(f"{EVENTS:,} events, {path.stat().st_size / 1e6:.0f} MB on disk: {peak:.0f} MB at the peak")


if __name__ == "__main__":
    main()
