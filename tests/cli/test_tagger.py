import csv
import json

import numpy as np
import pytest
from typer.testing import CliRunner

from clustergym.capsnets import join, load_sample, load_tagger
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.jets import write_events
from tests.capsnets.toys import drawn_plots, massless, toy_dijets


def run(*arguments):
    result = CliRunner().invoke(app, ["tagger", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.stdout


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two files of towers, the sample made from them, and a tagger trained on it."""
    folder = tmp_path_factory.mktemp("tagger")
    for name, width in ("narrow", 0.04), ("wide", 0.2):
        write_events(toy_dijets(name, width, 40).towers(), folder / f"{name}.parquet")
    files = folder / "narrow.parquet", f"$^top$={folder / 'wide.parquet'}"
    run("prepare", *files, "--signal", "$^top$", "-o", folder / "toy.sample")
    options = "--model", "jet", "--epochs", 4, "--batch-size", 4
    assert "rejection at 50%" in run("train", folder / "toy.sample", *options, "-o", folder / "toy.tagger")
    return folder


def test_evaluate_reports_baselines_and_draws(folder):
    files = folder / "toy.tagger", folder / "toy.sample"
    rows = run("evaluate", *files, "--baselines", "--decorrelate", "--plots", folder / "plots", "--json")[
        "results"
    ]
    assert [row["tagger"] for row in rows] == ["jet, decorrelated", "jet", "adaboost", "trees", "jet-trees"]
    assert rows[1]["auc"]["value"] > 0.9 and rows[4]["auc"]["value"] > 0.5
    assert drawn_plots(folder / "plots") == 8
    assert "the selection keeps 100.0% of narrow" in run("evaluate", *files)
    join([toy_dijets("$^top$", 0.2, 7, seed=1), toy_dijets("narrow", 0.04, 6, seed=1)]).save(folder / "fresh")
    assert run("evaluate", files[0], folder / "fresh", "--all", "--json")["results"][0]["events"] == 13


def test_predict_scores_every_event_of_a_file(folder):
    tagger, events = folder / "toy.tagger", folder / "mine.parquet"
    wide = toy_dijets("other", 0.15, 1)
    write_events([np.empty((0, 4)), massless(30, 0, 0), wide.towers()[0]], events)
    assert run("predict", tagger, events, "-o", folder / "scores.csv", "--json")["selected"] == 1
    with (folder / "scores.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert list(rows[0]) == ["event", "selected", "score", "length_$^top$", "length_narrow"]
    assert [row["selected"] for row in rows] == ["0", "0", "1"]
    assert float(rows[2]["score"]) == pytest.approx(load_tagger(tagger).scores(wide)[0], abs=1e-4)
    assert run("predict", tagger, events).count("not selected") == 2


def test_one_class_can_be_scored_but_not_learned_or_judged(folder):
    tagger, one = folder / "toy.tagger", folder / "one.sample"
    count = run("prepare", folder / "narrow.parquet", "-o", one, "--json")["events"]["narrow"]
    assert len(run("predict", tagger, one, "--json")["table"]) == count
    with pytest.raises(InputError, match="at least two classes"):
        run("train", one, "-o", folder / "one.tagger")
    with pytest.raises(InputError, match="only one class"):
        run("evaluate", tagger, one)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train toy.sample -o toy.tagger --model cnn", "another model"),
        ("train toy.sample -o toy.sample", "where 'tagger' is needed"),
        ("train wide.parquet -o new.tagger", "not a clustergym tagger sample"),
        ("predict toy.tagger wide.parquet -o wide.parquet", "is an input"),
        (
            "predict toy.tagger wide.parquet -o scores.parquet",
            "scores.parquet: name a file that ends in .csv",
        ),
        ("prepare wide.parquet narrow.parquet -o ./wide.parquet", "is an input"),
        ("prepare a=wide.parquet b=./wide.parquet -o new.sample", "named twice"),
        ("evaluate toy.tagger toy.sample --all", "learned from"),
        ("export toy.tagger -o toy.tagger", "is an input"),
        ("prepare wide.parquet -o new.sample --signal top", "signal must be one of"),
        ("simulate qcd tth -o new.sample", "cannot be mixed"),
        ("study qcd --only cnn", "and not 'cnn'"),
        ("study top", "study must be one of"),
    ],
)
def test_mistakes_are_named(command, words, folder, monkeypatch):
    monkeypatch.chdir(folder)
    with pytest.raises(InputError, match=words):
        run(*command.split())


def test_a_small_study_goes_from_pythia_to_verdicts(tmp_path):
    printed = run("study", "top-jets", "--size", "small", "--folder", tmp_path, "--n-jobs", 1)
    assert "CapsNet level CNN, against qcd" in printed
    assert json.loads((tmp_path / "top-jets.json").read_text())["events"] == {"zprime": 15, "qcd": 15}


def test_pretraining_writes_a_small_tagger_that_can_be_fine_tuned(folder, tmp_path):
    path = tmp_path / "top.tagger"
    run("pretrain", "-o", path, "--folder", tmp_path, "--collisions", 340, "--epochs", 1, "--n-jobs", 1)
    assert path.stat().st_size < 1_000_000
    run("train", folder / "toy.sample", "--start", path, "--epochs", 1, "-o", tmp_path / "tuned.tagger")
    tuned = load_tagger(tmp_path / "tuned.tagger")
    assert (tuned.architecture, tuned.classes[0]) == (load_tagger(path).architecture, "$^top$")


def test_the_top_tagger_does_not_take_whole_events_for_jets(folder):
    assert not any(
        row["selected"] for row in run("predict", "top", folder / "wide.parquet", "--json")["table"]
    )


def test_no_command_replaces_an_input_or_a_trained_tagger(folder, tmp_path):
    trained = (folder / "toy.tagger").read_bytes()
    (tmp_path / "roc.png").write_bytes(trained)
    with pytest.raises(InputError, match="is an input"):
        run("evaluate", tmp_path / "roc.png", folder / "toy.sample", "--plots", tmp_path)
    with pytest.raises(InputError, match="is an input"):
        run("study", "top-jets", "--file", tmp_path / "roc.png", "--folder", tmp_path)
    with pytest.raises(InputError, match="another seed"):
        options = "--model", "jet", "--batch-size", 4, "--seed", 1
        run("train", folder / "toy.sample", *options, "-o", tmp_path / "roc.png")
    assert (tmp_path / "roc.png").read_bytes() == trained
    unnamed = CliRunner().invoke(app, ["tagger", "train", str(folder / "toy.sample")])
    assert unnamed.exit_code == 2 and "--output" in unnamed.output


def test_two_simulations_at_one_seed_are_not_pooled(tmp_path):
    paths = [tmp_path / f"{count}.sample" for count in (7, 12)]
    for path in paths:
        run("simulate", "zprime", "--events", path.stem, "--n-jobs", 1, "-o", path)
    with pytest.raises(InputError, match="7 of 19 events repeat"):
        run("prepare", *paths, "-o", tmp_path / "pooled.sample")
    run("prepare", *paths, "--drop-repeats", "-o", tmp_path / "pooled.sample")
    assert load_sample(tmp_path / "pooled.sample").checksum() == load_sample(paths[1]).checksum()
    assert load_sample(tmp_path / "pooled.sample").detector == "simple"
