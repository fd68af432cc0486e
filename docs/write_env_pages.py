"""Copy each env's docstring, which is its manual page, to docs/envs/.  python docs/write_env_pages.py"""

import inspect
from pathlib import Path

from gymnasium.envs.registration import load_env_creator

from clustergym.envs import ENTRY_POINTS


def pages() -> dict[Path, str]:
    """Ids that share a class share a page."""
    ids_by_text: dict[str, list[str]] = {}
    for env_id, entry_point in ENTRY_POINTS.items():
        ids_by_text.setdefault(inspect.getdoc(load_env_creator(entry_point)), []).append(env_id)
    note = "<!-- Written by docs/write_env_pages.py from the env's docstring. -->"
    return {
        Path(__file__).parent / f"envs/{ids[0]}.md": f"{note}\n# {', '.join(ids)}\n\n{text}\n"
        for text, ids in ids_by_text.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
