"""The progress line, as a pseudo-terminal receives it."""

import gzip
import os
import random
import re
import subprocess
import sys
from contextlib import suppress

import networkx as nx
import pytest

from clustergym.agents.progress import Monitor
from clustergym.core.compression import open_plain
from clustergym.core.running.tasks import Task, counted, leading_task
from clustergym.jets import sample_events, stream_events, write_events

pty = pytest.importorskip("pty")
HURRIED = """
import sys, time
from clustergym.cli import main, progress
from clustergym.core.running.tasks import Task
progress.DELAY, progress.REFRESH = 0.05, 0.01
"""


def on_terminal(*arguments, stdout=None, **variables):
    """What a Python run sends to its terminal."""
    ours, theirs = pty.openpty()
    environment, chunks = os.environ | {"TERM": "xterm"} | variables, []
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=stdout or theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other end has closed
            while chunk := os.read(ours, 2**16):
                chunks.append(chunk)
    os.close(ours)
    return b"".join(chunks).decode()


def screen(sent):
    """The lines that are left on the terminal."""
    lines, column = [""], 0
    for piece in re.split(r"(\r|\n|\x1b\[K)", re.sub(r"\x1b\[\?7[lh]", "", sent)):
        if piece == "\n":
            lines.append("")
        elif piece == "\r":
            column = 0
        else:
            rest = "" if piece == "\x1b[K" else piece + lines[-1][column + len(piece) :]
            lines[-1], column = lines[-1][:column] + rest, column + len(piece) * (piece != "\x1b[K")
    return lines


BUSY = f"""{HURRIED}
with progress.showing_progress(), Task("sorting\\n", 4, done=1):
    time.sleep(0.3)
    print("out")
    time.sleep(0.1)
    print("half", end="", file=sys.stderr, flush=True)
    time.sleep(0.1)
    print(" a line", file=sys.stderr)
    time.sleep(0.1)
    raise SystemExit("error")
"""


def test_the_line_makes_way_for_output_and_errors():
    sent = on_terminal("-c", BUSY)
    assert "[#####---------------]  25% sorting" in sent
    assert screen(sent) == ["out", "half a line", "error", ""]


def test_nothing_is_drawn_off_a_terminal_or_on_a_dumb_one():
    piped = subprocess.run([sys.executable, "-c", BUSY], capture_output=True)
    assert (piped.stdout, piped.stderr) == (b"out\n", b"half a line\nerror\n")
    assert on_terminal("-c", BUSY, TERM="dumb") == "out\r\nhalf a line\r\nerror\r\n"


def test_a_short_run_draws_nothing():
    code = f"{HURRIED}progress.DELAY = 600\nmain()"
    assert re.fullmatch(r"clustergym [\d.]+\r\n", on_terminal("-c", code, "--version"))


def test_a_command_shows_its_search_and_keeps_its_output_clean(tmp_path):
    nx.write_edgelist(nx.ring_of_cliques(5, 4), tmp_path / "ring.edges", data=False)
    with (tmp_path / "out.csv").open("w") as output:
        arguments = "cluster", tmp_path / "ring.edges", "--time-limit", 1
        sent = on_terminal("-c", f"{HURRIED}main()", *arguments, stdout=output)
    shares = [int(share) for share in re.findall(r"(\d+)% clustering", sent)]
    assert len(set(shares)) > 2 and max(shares) > 50
    assert screen(sent)[-2:] == ["20 nodes, 35 edges, 5 communities, modularity 0.657143", ""]
    assert not any("0:0" in line for line in screen(sent))
    rows = (tmp_path / "out.csv").read_text().splitlines()
    assert len(rows) == 21 and all(re.fullmatch(r"\w+,\w+", row) for row in rows)


def test_the_outermost_lasting_fraction_leads():
    with Task("command") as command, Task("file", 10) as file, Task("block", 5) as block:
        assert leading_task() is command
        file.started = block.started = block.started - 1
        assert leading_task() is file
    assert leading_task() is None
    assert [leading_task().done for _ in counted(["ab", "cde", ""], "letters", 5, len)] == [0, 2, 5]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_reading_counts_the_files_own_bytes(tmp_path, pack):
    (path := tmp_path / "data").write_bytes(
        pack(bytes(ord("a") + byte % 16 for byte in random.Random(0).randbytes(2**20)))
    )
    with open_plain(path) as stream:
        stream.read(2**19)
        task = leading_task()
        assert (task.name, task.total) == ("reading data", path.stat().st_size)
        assert 0.49 < task.done / task.total < 0.75
    assert leading_task() is None


def test_binary_event_files_count_their_events(tmp_path):
    write_events(sample_events("zprime")[:6], tmp_path / "events.parquet")
    seen = [
        (leading_task().done, leading_task().total) for _ in stream_events(tmp_path / "events.parquet", 2)
    ]
    assert seen == [(0, 6), (2, 6), (4, 6)] and leading_task() is None


def test_training_reports_its_steps_and_last_validation():
    with Monitor(10, 100, False, None) as monitor:
        monitor.report(20, {}, "ratio 0.9")
        monitor.report(30, {})
        assert (
            vars(leading_task()).items() >= {"name": "training: ratio 0.9", "done": 30, "total": 100}.items()
        )
