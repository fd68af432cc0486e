"""Start-up, time and peak memory of each public function, reader and command, at two sizes.

    python -m benchmarks.everything [WORD ...]      only the cases whose names contain a word

Each case runs in a fresh process. "cold" is that process on a tiny input with no compiled kernels, and "warm"
the same with them. Memory is what the call adds to the process's peak; for a command, the whole process's.
"""

import ctypes
import gc
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import python, timed


def _megabytes(field: str) -> float:
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) / 1000


def _measure(name: str, folder: Path) -> None:
    from benchmarks.cases import CASES

    case, results = CASES[name], []
    case.prepare(case.size // 100, folder)()
    for size in (case.size, 10 * case.size):
        call = case.prepare(size, folder)
        gc.collect()
        ctypes.CDLL("libc.so.6").malloc_trim(0)  # or the call would reuse what preparing freed
        Path("/proc/self/clear_refs").write_text("5")
        before, (seconds, result) = _megabytes("VmRSS"), timed(call)
        memory = result if name.startswith("clustergym ") else _megabytes("VmHWM") - before
        del result
        results += [min(seconds, timed(call)[0]) if seconds < 1 else seconds, max(memory, 0.1)]
    print(json.dumps([*results, timed(case.peer(case.size, folder))[0] if case.peer else None]))


def main(words: list[str]) -> None:
    from benchmarks.cases import CASES

    print("| Case | Size | Cold, s | Warm, s | Time, s | At 10x | Memory, MB | At 10x | Peer, s |")
    print("|---" * 9 + "|")
    for name, case in CASES.items():
        if words and not any(word in name for word in words):
            continue
        with tempfile.TemporaryDirectory() as folder:
            run = partial(python, "-m", "benchmarks.everything")
            small, memory, large, more_memory, peer = json.loads(
                run("--measure", name, folder).splitlines()[-1]
            )
            warm, cold = timed(partial(run, "--start", name, folder))[0], ""
            if case.cold:
                empty = os.environ | {"CLUSTERGYM_CACHE": f"{folder}/cache"}
                cold = f"{timed(partial(run, '--start', name, folder, env=empty))[0]:.1f}"
        cells = [
            name,
            f"{case.size:,} {case.unit}",
            cold,
            f"{warm:.1f}",
            f"{small:.3g}",
            f"{large / small:.1f}x",
        ]
        cells += [f"{memory:.0f}", f"{more_memory / memory:.1f}x" if memory > 1 else f"{more_memory:.0f} MB"]
        print(f"| {' | '.join(cells)} | {f'{peer:.3g}' if peer else ''} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        _measure(sys.argv[2], Path(sys.argv[3]))
    elif sys.argv[1:2] == ["--start"]:
        from benchmarks.cases import CASES

        CASES[sys.argv[2]].prepare(CASES[sys.argv[2]].size // 100, Path(sys.argv[3]))()
    else:
        main(sys.argv[1:])
