"""Generated events that are made once and kept in the cache folder."""

from collections.abc import Mapping
from typing import Any

from clustergym.core.files import cache_folder
from clustergym.core.running.chunks import digest
from clustergym.jets.events import Events
from clustergym.jets.generation.runs import generate
from clustergym.jets.readers import read_events


def generate_once(processes: Mapping[str, int], **options: Any) -> Events:
    """What `generate` makes of these arguments, on every core."""
    recipe = repr((dict(processes), sorted(options.items())))
    path = cache_folder() / "events" / f"{'+'.join(processes)}-{digest(recipe)}.parquet"
    if not path.exists():
        generate(processes, path, n_jobs=-1, **options)
    return read_events(path)
