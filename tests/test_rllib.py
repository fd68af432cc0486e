import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.ray_environment import loopback_only

ROOT = Path(__file__).parents[1]


@pytest.mark.skipif("RLLIB_PYTHON" not in os.environ, reason="needs RLlib's own environment: make test-rllib")
def test_rllibs_ppo_comes_close_to_louvain(tmp_path):
    command = [os.environ["RLLIB_PYTHON"], ROOT / "examples/rllib_ppo.py"]
    printed = subprocess.check_output(command, env=os.environ | loopback_only(tmp_path), text=True)
    agent, louvain = map(float, re.search(r"PPO (\S+), Louvain (\S+)", printed).groups())
    assert agent > 0.95 * louvain > 0.5
