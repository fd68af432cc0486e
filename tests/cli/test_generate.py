import json

import numpy as np
from typer.testing import CliRunner

from clustergym.cli import app
from clustergym.jets import generate, read_events


def test_counts_seed_and_settings_reach_the_generator(tmp_path):
    setting, path = "HadronLevel:all = off", tmp_path / "command.parquet"
    options = ["-n", "2", "--seed", "4", "--set", setting, "--n-jobs", "1", "--json", "-o", str(path)]
    result = CliRunner().invoke(app, ["generate", "tt=1", "qcd", *options], catch_exceptions=False)
    assert json.loads(result.stdout)["processes"] == {"tt": 1, "qcd": 2}
    generate({"qcd": 2}, tmp_path / "direct.parquet", seed=4, settings=[setting])
    events = read_events(path)
    assert events.per_event["label"].tolist() == ["tt", "qcd", "qcd"]
    assert np.array_equal(events[1:].momenta, read_events(tmp_path / "direct.parquet").momenta)
    assert 21 in events.per_particle["pdg_id"]
