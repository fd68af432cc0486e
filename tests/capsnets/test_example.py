import re
import runpy
from pathlib import Path


def test_the_chain_from_events_to_a_tag(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/towers_to_tag.py"), run_name="__main__")
    assert float(re.search(r"AUC (\S+)", capsys.readouterr().out)[1]) > 0.7
