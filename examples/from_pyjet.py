"""For a pyjet user: python examples/from_pyjet.py EVENTS.root"""

import sys

from clustergym.jets import cluster_jets, read_events

events = read_events(sys.argv[1])  # pyjet's structured arrays go straight into cluster_jets too

# Was pyjet.cluster(event, R=1.0, p=-1).inclusive_jets(ptmin=200), event by event.
batch = cluster_jets(events, algorithm="antikt", radius=1.0, min_pt=200)
print(f"{len(batch.momenta)} jets above 200 GeV in {len(events)} events")

jets = batch[first := int(batch.counts.argmax())]
constituents = events[first][jets.constituents[0]]  # was jets[0].constituents_array(ep=True)
subjets = cluster_jets(constituents, algorithm="kt", radius=1.0, n_jets=2)  # was exclusive_jets(2)
print(f"event {first}: leading jet pT {jets.pt[0]:.1f} GeV, mass {jets.mass[0]:.1f} GeV")
print("its two subjets' pT:", subjets.pt.round(1))
