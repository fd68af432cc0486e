"""Seeded chunks of work, kept in files, so that a result is the same however it is shared or resumed."""

import hashlib
import itertools
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from clustergym.core.running.jobs import Job, Result, run_jobs


def digest(recipe: str, length: int = 16) -> str:
    """A name for the file that keeps what this recipe makes."""
    return hashlib.sha256(recipe.encode()).hexdigest()[:length]


def chunk_seeds(count: int, label: str, *place: int) -> list[int]:
    """Independent seeds for the chunk of this label at this place, which starts with the user's seed."""
    return np.random.SeedSequence([*place, *label.encode()]).generate_state(count).tolist()


def kept_chunks(
    make: Callable[[Job], Result],
    save: Callable[[Result, Path], None],
    chunks: Iterable[tuple[Job, Path]],
    n_jobs: int,
    address: str | None = None,
) -> Generator[Path, None, None]:
    """Yield each chunk's file in turn. Workers make the missing ones, and need not see the folder."""
    ahead, in_turn = itertools.tee((chunk, path, not path.is_file()) for chunk, path in chunks)
    missing = (chunk for chunk, _, is_missing in ahead if is_missing)
    with closing(run_jobs(make, missing, n_jobs, processes=True, address=address)) as made:
        for _, path, is_missing in in_turn:
            if is_missing:
                save(next(made), path)
            yield path
