import json

import pytest
from typer.testing import CliRunner

from clustergym.cli import app


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    (tmp_path / "a b; {seed}.txt").write_text("1 2\n2 3\n3 1\n3 4\n4 5\n5 6\n6 4\n")
    (tmp_path / "bad.txt").write_text("1 2 -5\n")


def batch(*arguments):
    return CliRunner().invoke(app, ["batch", *arguments, "--n-jobs=1", "--json"])


def test_every_combination_runs_and_one_failure_spares_the_rest(tmp_path):
    done = batch(
        "cluster {file} --resolution {r} -o out/{stem}-{r}.csv", "bad.txt", "a b; {seed}.txt", "--vary=r=0,1"
    )
    results = json.loads(done.stdout)
    assert all("negative weight" in each["error"] for each in results[:2])
    assert [each["result"]["communities"] for each in results[2:]] == [1, 2]
    assert sorted(file.name for file in tmp_path.glob("out/*")) == ["a b; {seed}-0.csv", "a b; {seed}-1.csv"]
    assert "2 of 4 jobs failed" in str(done.exception)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["train --seed {seed}", "--vary=seed=0,1"], "would write one file"),
        (["cluster {file} --seed {seed}", "bad.txt"], "{seed}, but it was given no values"),
        (["cluster bad.txt", "--vary=seed=0,1"], "does not use {seed}"),
        (["rm {file}", "bad.txt"], "must start with one of"),
    ],
)
def test_mistakes_are_found_before_any_work(arguments, message):
    assert message in str(batch(*arguments).exception)
