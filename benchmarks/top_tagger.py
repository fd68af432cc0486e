"""The shipped top tagger on jets that it has not seen.  python -m benchmarks.top_tagger [PART ...]

`aucs` and `sculpting` need Delphes. They use the jets that `tagger pretrain` left in ./pretraining,
or else make them. The taggers in that folder, as from `pretrain --model deep-sets`, get rows too.
"""

import functools
import re
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, median_times, python, run_parts
from clustergym import tag_jets
from clustergym.capsnets import Sample, draw, join, load_sample, load_tagger, measure, select
from clustergym.capsnets.evaluation.reports import evaluate
from clustergym.capsnets.evaluation.trees import baseline_lengths
from clustergym.capsnets.simulation.delphes import installed_card, run_delphes
from clustergym.capsnets.simulation.top_jets import leading_jets, top_jets
from clustergym.core.files import cache_folder
from clustergym.jets import as_events, sample_events, write_events
from clustergym.jets.generation.pythia import PROCESSES, pythia_events

#: As the public top-tagging set has them.
WINDOW, MAX_ETA = (550, 650), 2.0
SETTINGS = ("Beams:eCM = 14000.", "PhaseSpace:pTHatMin = 540.", "PhaseSpace:pTHatMax = 700.")
COLLISIONS, FOLDER, TREE_JETS = 12_000, Path("pretraining"), 200_000


def real_jets() -> Sample:
    stored = np.load(DATA / "events/top_tagging/jets.npz")
    jets = select(as_events(stored["momenta"]), "constituents")[0]
    return jets.relabelled(np.where(stored["is_top"], "top", "qcd").tolist()).with_signal("top")


def flow_card(experiment: str) -> str:
    """Delphes' own card, stopped after particle flow."""
    card = installed_card(experiment)
    modules = re.search(r"set ExecutionPath \{([^}]*?EFlowMerger)[^}]*\}", card)
    branches = "\n".join(re.findall(r"^\s*add Branch \S+ EFlow.*", card, re.MULTILINE))
    card = card.replace(modules[0], f"set ExecutionPath {{ {modules[1]} FlowWriter }}")
    return f"{card}\nset RandomSeed 1\nmodule TreeWriter FlowWriter {{\n{branches}\n}}\n"


@functools.cache
def collisions(label: str):
    process = PROCESSES["boosted-top" if label == "top" else label]
    return pythia_events([*process, *SETTINGS], COLLISIONS, 1, label)


@functools.cache
def delphes_jets(experiment: str) -> Sample:
    path = cache_folder() / "benchmarks" / f"top-jets-{experiment}.sample"
    if not path.exists():
        seen = {
            label: run_delphes(collisions(label), flow_card(experiment), "eflow") for label in ("top", "qcd")
        }
        sample = join(
            [select(leading_jets(own, label), "constituents", label)[0] for label, own in seen.items()]
        )
        pt, eta = sample.jets[:, 0, :2].T
        sample[(pt > WINDOW[0]) & (pt < WINDOW[1]) & (np.abs(eta) < MAX_ETA)].save(path)
    return load_sample(path)


@functools.cache
def own_jets() -> Sample:
    return top_jets(340_000, FOLDER / "events", n_jobs=-1)


def _cell(figure: dict, style: str) -> str:
    return f"{figure['value']:{style}} +- {figure['error'] or 0:{style}}"


def aucs() -> None:
    own = own_jets()
    tests = {"public": real_jets(), "ATLAS": delphes_jets("ATLAS"), "CMS": delphes_jets("CMS")}
    tests["own test part"] = own[own.part("test")[::3]]
    every = join(list(tests.values()))
    files = ["top", *sorted(FOLDER.glob("*.tagger"))]
    lengths = {str(file): load_tagger(file, "cpu").lengths(every) for file in files}
    lengths["jet-trees"] = baseline_lengths("jet-trees", own[own.places() < TREE_JETS], test=every)
    near_top = -np.abs(every.jets[:, 0, 3] - 180)
    lengths["jet mass"] = np.column_stack([near_top, -near_top])
    ends = np.cumsum([len(test) for test in tests.values()])
    for tagger, found in lengths.items():
        for (name, test), part in zip(tests.items(), np.split(found, ends[:-1]), strict=True):
            figures = measure(part, test.labels)
            cells = _cell(figures["auc"], ".4f"), _cell(figures["rejection_50"], ".0f")
            print(f"{tagger}, {len(test):,} {name} jets: AUC {cells[0]}, rejection at 50% {cells[1]}")


def sculpting() -> None:
    own, tagger = own_jets(), load_tagger("top", "cpu")
    test = own[own.part("test")]
    pt = test.jets[:, 0, 0]
    tests = {"own": test, "own, 500 to 700 GeV": test[(pt > 500) & (pt < 700)]}
    for name, jets in (tests | {name: delphes_jets(name) for name in ("ATLAS", "CMS")}).items():
        figures = "runs/top-tagger" if name == "own" else None
        for row in evaluate(tagger, jets, every_event=True, decorrelate=True, figures=figures):
            keys = (key for key in ("auc", "rejection_50", "window_change") if row[key])
            print(name, row["tagger"], *(f"{key} {_cell(row[key], '.3f')}" for key in keys), sep="; ")


def speed() -> None:
    """On one thread, from four-momenta to scores."""
    torch.set_num_threads(1)
    momenta, tagger = np.load(DATA / "events/top_tagging/jets.npz")["momenta"], load_tagger("top", "cpu")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        tagger.export_onnx(model := Path(folder, "top.onnx"))
        session = onnxruntime.InferenceSession(model, options)

        def with_onnx(batch: int) -> None:
            rows = draw(select(as_events(momenta), "constituents")[0], "jet-graph")
            for start in range(0, len(rows), batch):
                session.run(["score"], {"images": rows[start : start + batch]})

        calls = {
            f"ONNX Runtime, {batch} at once": functools.partial(with_onnx, batch) for batch in (1, 32, 1000)
        }
        calls["tag_jets"] = functools.partial(tag_jets, momenta)
        calls["torch"] = lambda: tagger.scores(select(as_events(momenta), "constituents")[0])
        for name, seconds in zip(calls, median_times(*calls.values()), strict=True):
            print(f"{name}: {len(momenta) / seconds:,.0f} jets/s")
        for count in 10_000, 100_000:
            many = np.resize(momenta, (count, *momenta.shape[1:]))
            (seconds,) = median_times(functools.partial(tag_jets, many), rounds=1)
            print(f"tag_jets on {count:,}: {count / seconds:,.0f} jets/s")
        write_events(events := sample_events("boosted-top"), file := Path(folder, "events.parquet"))
        command = functools.partial(python, "-m", "clustergym", "jets", file, "-R", 0.8, "--min-pt", 350)
        plain, tagged = median_times(command, functools.partial(command, "--tag", "top"), rounds=3)
        print(f"`clustergym jets` on {len(events)} events: {plain:.2f} s, and {tagged:.2f} s with --tag top")


if __name__ == "__main__":
    run_parts(aucs, sculpting, speed)
