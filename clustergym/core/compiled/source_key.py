"""A hash of a source file and of all that it imports, so that editing a callee recompiles its callers."""

import functools
import hashlib
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

_PACKAGE = next(folder for folder in Path(__file__).parents if folder.name == "clustergym")
# Parsing the files would slow every start. This finds each import statement, and a match too many is safe.
_IMPORT = re.compile(
    r"[\n;:][ \t]*(?:from[ \t]*([\w. \t]+?)[ \t]*)?import\b[ \t]*(\((?:[^)#]|#.*)*\)|[^;#\n]*)"
)


@functools.cache
def _files_of(module: Path) -> tuple[Path, ...]:
    """A package stands for every file in it, since its attributes and lazy names can reach any of them."""
    if module.is_dir():
        return tuple(module.rglob("*.py"))
    file = module.with_name(f"{module.name}.py")
    return (file,) if file.is_file() else ()


def _imported(source: Path, text: str) -> Iterator[Path]:
    """The modules that `text` may import from clustergym or from its own package, without their endings."""
    packages = list(takewhile(lambda folder: (folder / "__init__.py").is_file(), source.parents))
    roots = {root.name: root for root in [_PACKAGE, *packages[-1:]]}
    for origin, names in _IMPORT.findall("\n" + text.replace("\\\n", " ")):
        # `import a.b` binds all of `a`. Names after `from` lie within the module before them.
        for module in [origin] if origin else re.findall(r"\w+", names):
            first, *rest = (part.strip() for part in module.split("."))
            level = len(module) - len(module.lstrip("."))
            if 0 < level <= len(source.parents):
                yield source.parents[level - 1].joinpath(*rest)
            elif first in roots:
                yield roots[first].joinpath(*rest)


@functools.cache
def _read(source: Path) -> tuple[bytes, frozenset[Path]]:
    """A file's hash, and the files that it imports."""
    content = source.read_bytes().replace(b"\r\n", b"\n") if source.is_file() else b""
    modules = _imported(source, content.decode(errors="replace"))
    return hashlib.sha256(content).digest(), frozenset(file for each in modules for file in _files_of(each))


@functools.cache
def source_key(source: Path) -> str:
    """Changes whenever `source` does, or a file that it imports, directly or not."""
    reached, waiting = {source}, [source]
    while waiting:
        found = _read(waiting.pop())[1] - reached
        reached |= found
        waiting += found
    return hashlib.sha256(
        _read(source)[0] + b"".join(sorted(_read(file)[0] for file in reached))
    ).hexdigest()[:16]
