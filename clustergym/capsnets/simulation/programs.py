"""Finding and running the optional programs from conda-forge."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from clustergym.core.errors import InputError


def find_program(name: str, package: str) -> Path:
    """A program in the environment that `CLUSTERGYM_<PACKAGE>` names, or else on the PATH."""
    variable = f"CLUSTERGYM_{package.upper()}"
    prefix = os.environ.get(variable)
    found = shutil.which(name, path=str(Path(prefix, "bin")) if prefix else None)
    if found is None:
        raise InputError(
            f"{name} was not found; run `micromamba create -p DIR -c conda-forge {package}` "
            f"and set {variable}=DIR"
        )
    return Path(found).resolve()


def run_program(program: Path, arguments: Sequence[str], folder: Path) -> None:
    """Run to the end in `folder`, and report the program's last words if it fails."""
    done = subprocess.run(
        [program, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    if done.returncode:
        words = re.sub(r"\x1b\[[\d;?]*\w", "", done.stdout.decode(errors="replace"))
        raise OSError(f"{program.name} failed with exit status {done.returncode}: {words.strip()[-400:]}")
