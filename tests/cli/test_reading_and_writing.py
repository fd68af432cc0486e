"""What every command shares: the reading options, and never losing a file."""

import dataclasses
import json
import subprocess
import sys

import gymnasium as gym
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import clustergym
from clustergym.cli import app
from clustergym.core.errors import InputError
from clustergym.graphs import GraphOptions, louvain, modularity
from clustergym.jets.readers.options import EventOptions
from tests.conftest import CASES_FOLDER

FILES = CASES_FOLDER / "files"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "edges.csv").write_text("source,target\na,b\nc,d\na,b\n")
    (tmp_path / "nodes.csv").write_text("node,community\na,0\nb,0\n")
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)


@pytest.mark.parametrize(
    ("options", "commands"),
    [
        (GraphOptions, ["cluster", "train", "evaluate"]),
        (EventOptions, ["jets", "train", "evaluate", "tagger prepare", "tagger predict", "tagger study"]),
    ],
)
def test_every_command_takes_every_reading_option(options, commands):
    for words in commands:
        command = typer.main.get_command(app)
        for word in words.split():
            command = command.commands[word]
        defaults = {parameter.name: parameter.default for parameter in command.params}
        assert dataclasses.asdict(options()).items() <= defaults.items(), words


def test_advice_works_where_it_is_given(run):
    arcs = [[0, 1, 1], [0, 0, 1], [0, 0, 0]]
    for call in clustergym.cluster, louvain, lambda graph, **reading: modularity(graph, [0, 0, 1], **reading):
        with pytest.raises(InputError, match="undirected=True"):
            call(arcs)
        call(arcs, undirected=True)
    with pytest.raises(InputError, match=r"undirected=True.*give that to as_graph"):
        gym.make("LouvainCluster-v0", graph=[pd.DataFrame(arcs)])
    ends = "--source", "user_id", "--target", "friend_id"
    assert "10,0" in run("cluster", FILES / "edge_id_user_ids.csv", *ends).stdout
    scores = run("evaluate", "KtCluster-v0", FILES / "evcol_jet_id.csv", "--event-column", "jet_id", "--json")
    assert json.loads(scores.stdout)


def test_it_says_what_it_read_and_new_nodes_start_alone(run):
    result = run("cluster", "edges.csv", "--start", "nodes.csv")
    assert "read edges.csv: ends 'source' and 'target', weights none, 3 rows, 1 merged\n" in result.stderr
    assert result.stdout == "node,community\na,0\nb,0\nc,1\nd,1\n"
    grown = clustergym.cluster([("a", "b"), ("c", "d"), ("d", "e")], start=louvain("edges.csv"))
    assert grown.labels.tolist() == [0, 0, 1, 1, 1]


def test_a_start_table_with_labels_beside_the_communities(run):
    result = run("cluster", "edges.csv", "--start", FILES / "id_label_louvain.csv")
    assert "columns 'Id' and 'louvain'" in result.stderr


def test_jets_carry_a_tables_own_event_numbers(run):
    table = json.loads(run("jets", FILES / "event_numbers.csv", "--json").stdout)["table"]
    assert [row["event"] for row in table] == [1, 2, 3]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("cluster edges.csv --start nodes.csv -o ./nodes.csv", "is an input"),
        ("cluster edges.csv -o x.txt --plot x.txt", "two outputs"),
        ("cluster edges.csv -o x.xlsx", "cannot write"),
        ("cluster edges.csv -o x.csv.gz", "cannot write"),
        ("train -o x.png --plot x.png", "two outputs"),
        ("train", "agent.safetensors exists"),
        (("batch", "cluster edges.csv --seed {s} --plot x.png", "--vary", "s=1,2"), "one file"),
        (("batch", "train --seed {s}", "--vary", "s=1,2"), "one file"),
        (("batch", "cluster edges.csv --start nodes.csv -o {s}.csv", "--vary", "s=x,nodes"), "is an input"),
    ],
)
def test_no_file_is_lost(run, tmp_path, words, cause):
    (tmp_path / "agent.safetensors").write_text("the first agent")
    before = {path: path.read_text() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=cause):
        run(*(words.split() if isinstance(words, str) else words))
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


def test_standard_output_is_appended_to(run, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as file:
        command = [sys.executable, "-m", "clustergym", "cluster", "edges.csv", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=file, check=True)
    assert log.read_text() == "earlier\nnode,community\na,0\nb,0\nc,1\nd,1\n"
