"""Boosted jets from PFNano, in coffea: python examples/coffea_analysis.py NANO.root [virtual | dask]"""

import sys

import awkward as ak
import hist
from coffea.nanoevents import NanoAODSchema, NanoEventsFactory

from clustergym.jets import cluster_jets, energy_correlators, n_subjettiness, soft_drop

path, mode = sys.argv[1], sys.argv[2] if len(sys.argv) > 2 else "virtual"
NanoAODSchema.warn_missing_crossrefs = False
events = NanoEventsFactory.from_root({path: "Events"}, schemaclass=NanoAODSchema, mode=mode).events()

# PUPPI's weights scale the candidates' momenta. All their other fields stay with them.
candidates = events.PFCands[events.PFCands.puppiWeight > 0]
for field in "pt", "mass":
    candidates = ak.with_field(candidates, candidates[field] * candidates.puppiWeight, field)

jets = cluster_jets(candidates, "antikt", 0.8, min_pt=170)
if mode != "dask":  # a lazy array gives these records straight away
    jets = jets.to_awkward(candidates)
jets = jets[abs(jets.eta) < 2.4]

groomed = soft_drop(jets, z_cut=0.1, beta=0)  # events by jets, like `jets`
tau = n_subjettiness(jets, (2, 3))
columns = {
    "mass": groomed.mass,
    "tau32": tau[:, :, 1] / tau[:, :, 0],
    "n2": energy_correlators(groomed).n2,
    "tracks": ak.sum(groomed.constituents.charge != 0, axis=-1),
}
table = ak.flatten(ak.zip(columns))
table = table.compute() if mode == "dask" else table

histogram = hist.Hist.new.Reg(15, 0, 300, name="mass").Reg(10, 0, 1, name="tau32").Double()
histogram.fill(mass=table.mass, tau32=table.tau32)
print(f"{len(table)} jets; mean N2 {ak.nanmean(table.n2):.3f}, with {ak.mean(table.tracks):.1f} tracks")
print(histogram.project("mass"))
