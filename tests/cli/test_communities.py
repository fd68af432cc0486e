import json

import networkx as nx
import pandas as pd
import pytest
from matplotlib.image import imread
from typer.testing import CliRunner

from clustergym import InputError
from clustergym.cli import app


@pytest.fixture
def edges(tmp_path):
    nx.write_edgelist(
        nx.relabel_nodes(nx.ring_of_cliques(8, 6), "n{}".format), tmp_path / "edges.txt", data=False
    )
    return tmp_path / "edges.txt"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_auto_with_everything_that_users_do_next(edges, tmp_path):
    options = "--confidence", "--significance", "--json", "--summary", tmp_path / "summary.csv"
    facts = json.loads(run("cluster", edges, "--resolution", "auto", "-o", tmp_path / "out.gexf", *options))
    assert facts["communities"] == 8 and facts["has_structure"] and facts["rewired_modularity"] < 0.5
    assert nx.read_gexf(tmp_path / "out.gexf").nodes["n3"] == {"label": "n3", "community": 0, "confidence": 1}
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["size"].tolist() == [6] * 8 and set(summary.conductance) == {2 / 32}
    assert summary.leading_nodes[0] == "n0; n1; n2"
    rows = json.loads(run("sweep", edges, "--json"))
    assert [row["resolution"] for row in rows if row["chosen"]] == [facts["resolution"]]


def test_a_count_and_a_least_size(edges):
    lines = run("cluster", edges, "--n-communities", 3, "--confidence").splitlines()
    assert lines[0] == "node,community,confidence" and {line.split(",")[1] for line in lines[1:]} == {*"012"}
    assert json.loads(run("cluster", edges, "--min-size", 7, "--json"))["communities"] <= 4
    with pytest.raises(InputError, match="from 1 to 48, not 49"):
        run("cluster", edges, "--n-communities", 49)


def test_the_sweep_prints_writes_and_draws(edges, tmp_path):
    printed = run("sweep", edges, "-o", tmp_path / "scales.csv", "--plot", tmp_path / "scales.png")
    table = pd.read_csv(tmp_path / "scales.csv")
    assert printed.count("<- agent") == 1 and table[table.chosen].communities.tolist() == [8]
    assert imread(tmp_path / "scales.png").std() > 0.05


def test_evaluate_takes_a_graph_and_its_groups(edges, tmp_path):
    (tmp_path / "groups.csv").write_text("node,group\n" + "".join(f"n{at},{at // 6}\n" for at in range(48)))
    (rows,) = json.loads(
        run("evaluate", "LouvainScale-v0", edges, tmp_path / "groups.csv", "--json")
    ).values()
    assert (rows[0]["policy"], rows[0]["ari"]) == ("agent", 1)
