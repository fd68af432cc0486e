"""Events written in each format that `read_events` reads, as input for benchmarks."""

from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import uproot
import vector

from benchmarks.jets_reference import to_awkward
from clustergym.jets import Events, write_events

#: Per ending: the file's opening, an event's opening, a particle's row, an event's close, the file's close.
_TEXT = {
    ".csv": ("event,px,py,pz,E\n", "", "{index},%.9g,%.9g,%.9g,%.9g\n", "", ""),
    ".dat": ("", "", "%.9g %.9g %.9g %.9g\n", "#END\n", ""),
    ".hepmc": (
        "HepMC::Version 3\n",
        "E {index} 0 {count}\n",
        "P 1 0 22 %.16e %.16e %.16e %.16e 0 1\n",
        "",
        "",
    ),
    ".lhe": (
        '<LesHouchesEvents version="1.0">\n',
        "<event>\n{count} 1 1.0 100 0.01 0.1\n",
        "22 1 0 0 0 0 %.10e %.10e %.10e %.10e 0 0 9\n",
        "</event>\n",
        "</LesHouchesEvents>\n",
    ),
}


def write_top_tagging(path, events, label_type=int, **options):
    padded = np.zeros((len(events), 200, 4), np.float32)
    for row, event in zip(padded, events, strict=True):
        row[: len(event[:200])] = event[:200, [3, 0, 1, 2]]
    table = pd.DataFrame(
        padded.reshape(-1, 800), columns=[f"{a}_{i}" for i in range(200) for a in ("E", "PX", "PY", "PZ")]
    )
    signal = np.arange(len(events)) % 2
    truth = {"truthE": 500, "truthPX": 400, "truthPY": 0, "truthPZ": 100}
    extra = {name: np.float32(value * signal) for name, value in truth.items()} | {
        "ttv": 0,
        "is_signal_new": signal.astype(label_type),
    }
    pd.concat([table, pd.DataFrame(extra)], axis=1).to_hdf(path, key="table", **options)


def write_root(path, events):
    particles = vector.Array(to_awkward(events))
    fields = {name: getattr(particles, name) for name in ("pt", "eta", "phi", "mass")}
    with uproot.recreate(path) as file:
        branches = {"PFCands": ak.zip(fields), "Jet": ak.zip(fields)[:, :2]}
        file.mktree("Events", {name: values.type for name, values in branches.items()}).extend(branches)


def write_event_file(events: Events, path: Path) -> None:
    if path.suffix in _TEXT:
        opening, before, row, after, close = _TEXT[path.suffix]
        with path.open("w") as file:
            file.write(opening)
            for index, event in enumerate(events):
                template = before.format(index=index, count=len(event)) + row.format(index=index) * len(event)
                file.write(template % tuple(event.ravel().tolist()) + after)
            file.write(close)
    elif path.suffix in (".root", ".h5"):
        (write_root if path.suffix == ".root" else write_top_tagging)(path, events)
    else:
        write_events(events, path)
