"""The kernel cache and the decorators, on toy kernels."""

import ast
import errno
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import clustergym
from clustergym.core.compiled import source_key as keys
from clustergym.core.compiled.jit import inlined, kernel, subroutine

CALLEE = "from clustergym.core.compiled.jit import subroutine\n@subroutine\ndef value():\n    return {}\n"
CALLER = "from clustergym.core.compiled.jit import kernel\n{}\n@kernel\ndef call():\n    return {}()\n"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A package whose `caller.call()` gives what `inner.callee.value()` does."""
    monkeypatch.setenv("CLUSTERGYM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "toy/inner").mkdir(parents=True)
    files = {
        "__init__.py": "",
        "inner/__init__.py": "from .callee import value",
        "inner/callee.py": CALLEE.format(1),
        "relay.py": "from toy.inner.callee import value\ndef later():\n    from toy.caller import call",
        "unrelated.py": "",
        "caller.py": CALLER.format("from toy.inner.callee import value", "value"),
    }
    for name, text in files.items():
        (tmp_path / "toy" / name).write_text(text)
    return tmp_path / "toy"


def forget():
    for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
        del sys.modules[name]
    for cached in (keys.source_key, keys._read, keys._files_of):
        cached.cache_clear()
    importlib.invalidate_caches()


def run_afresh():
    """The kernel's result in a new import, and whether it was compiled for that."""
    forget()
    call = importlib.import_module("toy.caller").call
    return call(), bool(call.stats.cache_misses)


def run_in_a_new_process(toy):
    script = "from toy.caller import call; print(call(), len(call.stats.cache_misses))"
    return subprocess.run([sys.executable, "-c", script], cwd=toy.parent, capture_output=True, text=True)


@pytest.mark.parametrize(
    "statement",
    [
        "from toy.inner import value",
        "from toy.inner import callee",
        "from toy.inner.callee import *",
        "from toy.inner.callee import value  # a comment (with brackets)",
        "from toy.inner.callee import (  # a comment :)\n    value as other,\n)",
        "from toy.inner.callee \\\n    import value",
        "import toy.inner.callee",
        "import os, toy.inner.callee as other",
        "import os; from toy.inner.callee import value",
        "if True: from toy.inner.callee import value",
        "def later():\n    from toy.inner.callee import value",
        "from .inner.callee import value",
        "from . import inner",
        "from toy.relay import value",  # which imports the caller in turn
    ],
)
def test_the_key_follows_every_form_of_import(toy, statement):
    (toy / "caller.py").write_text(f"{statement}\n")
    before = keys.source_key(toy / "caller.py")
    forget()
    assert keys.source_key(toy / "caller.py") == before
    (toy / "inner/callee.py").write_text(CALLEE.format(2))
    forget()
    assert keys.source_key(toy / "caller.py") != before


def test_only_an_edit_to_what_a_kernel_imports_compiles_it_again(toy):
    (toy / "caller.py").write_text(CALLER.format("from toy.inner import value  # through __init__", "value"))
    assert run_afresh() == (1, True)
    (toy / "unrelated.py").write_text("edited = True")
    assert run_afresh() == (1, False)
    (toy / "inner/callee.py").write_text(CALLEE.format(2))
    assert run_in_a_new_process(toy).stdout == "2 1\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: bytes(4),
        lambda content: bytes(len(content)),
        lambda content: content[:400] + bytes(byte ^ 1 for byte in content[400:600]) + content[600:],
    ],
    ids=["emptied", "cut", "a few zeros", "zeroed", "flipped bits"],
)
def test_a_damaged_file_is_a_miss_and_is_replaced(toy, damage):
    run_afresh()
    (file,) = toy.parent.glob("cache/kernels/*/*")
    file.write_bytes(damage(file.read_bytes()))
    assert run_afresh() == (1, True)
    assert run_afresh() == (1, False)


def test_a_full_disk_is_a_miss(toy, monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fail)
        assert run_afresh() == (1, True)
    assert not list(toy.parent.glob("cache/kernels/*/*"))
    assert run_afresh() == (1, True)


def test_a_process_that_compiles_says_so_once(toy):
    with (toy / "caller.py").open("a") as caller:
        caller.write("@kernel\ndef another():\n    return 2\nanother()\n")
    (line,) = run_in_a_new_process(toy).stderr.splitlines()
    assert "compiling" in line
    assert str(toy.parent / "cache") in line
    again = run_in_a_new_process(toy)
    assert (again.stdout, again.stderr) == ("1 0\n", "")


def numba_names(source):
    """What a file takes from numba and llvmlite: by import, by attribute, or by a module's name in text."""
    names = set()
    for node in ast.walk(ast.parse(source.read_text("utf-8"))):
        match node:
            case ast.Import():
                names |= {ast.unparse(alias) for alias in node.names}
            case ast.ImportFrom():
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
            case ast.Attribute(value=ast.Name(id=owner)):
                names.add(f"{owner}.{node.attr}")
            case ast.Constant(value=str(text)) if " " not in text:
                names.add(text)
    return {name for name in names if re.match(r"(numba|llvmlite)\b", name)}


def test_one_module_holds_all_private_use_of_numba():
    public = {"numba", "numba.njit", "numba.config"}
    sources = Path(clustergym.__file__).parent.rglob("*.py")
    assert [source.name for source in sources if numba_names(source) - public] == ["intrinsics.py"]


def test_closures_do_not_share_compiled_code():
    def adding(amount):
        return kernel(lambda value: value + amount)

    assert [adding(1)(0), adding(2)(0)] == [1, 2]


@pytest.mark.parametrize("decorator", [subroutine, inlined])
def test_python_cannot_call_a_kernel_only_function(decorator):
    @decorator
    def first(values):
        return values[0]

    with pytest.raises(TypeError, match="first can only be called from a compiled kernel"):
        first(np.ones(1))
    assert kernel(lambda values: first(values))(np.ones(1)) == 1
    with pytest.raises(TypeError, match="compiled kernel"):
        first(np.ones(1))
