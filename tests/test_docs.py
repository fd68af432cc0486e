import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_env_pages_are_their_docstrings():
    pages = runpy.run_path(str(ROOT / "docs/write_env_pages.py"))["pages"]()
    assert {path: path.read_text("utf-8") for path in ROOT.glob("docs/envs/*")} == pages


@pytest.mark.parametrize("page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
