"""Events, towers, a jet graph, an agent's jets, jet images, and a CapsNet's tag."""

import numpy as np

import clustergym
from clustergym import capsnets
from clustergym.jets import jet_graph, sample_events

parts = []
for process in "boosted-top", "qcd":  # a few shipped events; `clustergym generate` makes more
    towers = capsnets.towers(sample_events(process))
    graphs = [jet_graph(event, "cambridge", radius=1.0) for event in towers]
    # The graphs also serve as `events=` in gym.make("CambridgeCluster-v0", ...).
    jets = clustergym.find_jets(graphs, "CambridgeCluster-v0", radius=1.0)
    sample, passed = capsnets.select(towers, "jet", process, jets=jets)
    print(
        f"{process}: {np.mean([len(graph.edges) for graph in graphs]):.0f} edges a graph, {passed.sum()} jets"
    )
    parts.append(sample[passed])

sample = capsnets.join(parts)
tagger, _ = capsnets.train(sample, "jet", capsnets.Schedule(epochs=10, patience=10, batch_size=8))

test = sample[sample.part("test")]
print("jet images:", capsnets.draw(test, "jet").shape)
print(f"the first is {test.classes[test.labels[0]]}, and scores {tagger.scores(test)[0]:+.2f}")
auc = capsnets.measure(tagger.lengths(test), test.labels)["auc"]
print(f"AUC {auc['value']:.2f} +- {auc['error']:.2f} on {len(test)} unseen jets")
