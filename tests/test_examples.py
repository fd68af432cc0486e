import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["sb3_dqn", "maskable_ppo"])
def test_the_example_agent_comes_close_to_louvain(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / f"examples/{name}.py"), run_name="__main__")
    agent, louvain = map(float, re.findall(r"\d\.\d+", capsys.readouterr().out))
    assert agent > 0.95 * louvain > 0.5


def test_the_readme_shows_the_example_that_is_tested():
    assert (ROOT / "examples/sb3_dqn.py").read_text() in (ROOT / "README.md").read_text()
