"""How far the generator cuts move a tagger's AUC: on the events that they keep, and with the lost ones too.

    python -m benchmarks.capsnet_cuts studies/taggers/rings-*-0.tagger

The taggers must share their two classes, which must be processes of `clustergym tagger simulate`.
"""

import argparse

import numpy as np
from sklearn.metrics import roc_auc_score

from clustergym.capsnets import load_tagger
from clustergym.capsnets.simulation.pipeline import across_cuts

RESAMPLES = 200


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("taggers", nargs="+")
    parser.add_argument("--events", type=int, default=8000, help="trials on each side of the cuts")
    parser.add_argument("--seed", type=int, default=2, help="not the seed of the taggers' own events")
    options = parser.parse_args()
    taggers = [load_tagger(path) for path in options.taggers]
    sides = [side for name in taggers[0].classes for side in across_cuts(name, options.events, options.seed)]
    sizes = [len(sample) for sample, _ in sides]
    print("signal kept and lost, background kept and lost:", *sizes)
    is_signal, kept = np.repeat([1, 1, 0, 0], sizes), np.repeat([1, 0, 1, 0], sizes)
    counts = np.random.default_rng(0).poisson(size=(1 + RESAMPLES, sum(sizes)))
    counts[0] = 1
    weights = counts * np.repeat([pb for _, pb in sides], sizes)
    for tagger in taggers:
        scores = np.concatenate([tagger.scores(sample) for sample, _ in sides])
        with_cuts, without = (
            np.array([roc_auc_score(is_signal, scores, sample_weight=own * used) for own in weights])
            for used in (kept, 1)
        )
        shifts, about = with_cuts - without, tagger.architecture
        print(
            f"{about.model}, {about.view}: AUC {with_cuts[0]:.3f} +- {with_cuts[1:].std():.3f}, "
            f"of which the cuts add {shifts[0]:+.4f} +- {shifts[1:].std():.4f}"
        )


if __name__ == "__main__":
    main()
