"""Workers and their parent are killed at the worst moments. Each run is a script, so a hang is a timeout."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

SCRIPT = """
import math, os, signal, subprocess, sys, time
from multiprocessing.connection import Connection
from pathlib import Path
from clustergym.core.running.jobs import run_jobs

def die_while_answering(job):
    if job == 1 and not Path("died").exists():
        Path("died").touch()
        def send_half(self, data):
            os.write(self.fileno(), bytes(data[: len(data) // 2]))
            os.kill(os.getpid(), signal.SIGKILL)
        Connection._send = send_half
    return [job] * 100

def always_die(job):
    os.kill(os.getpid(), signal.SIGKILL)

def run_a_program(job):
    subprocess.run([sys.executable, "-c", f"import time; open('busy{{job}}', 'w'); time.sleep(600)"])

def have_workers(job):
    return sum(run_jobs(math.factorial, [job, job], 2, processes=True))

if __name__ == "__main__":
    {main}
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start(*arguments, main=""):
        if main:
            (tmp_path / "script.py").write_text(SCRIPT.format(main=main))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, *(arguments or ["script.py"])]
        started.append(subprocess.Popen(command, cwd=tmp_path, start_new_session=True, **pipes))
        return started[-1]

    yield start
    for run in started:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(run.pid, signal.SIGKILL)
        run.communicate()


def wait_until(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_job_runs_again_if_its_worker_dies_halfway_through_the_answer(start, tmp_path):
    run = start(main="print(*map(sum, run_jobs(die_while_answering, range(4), 2, processes=True)))")
    assert run.communicate(timeout=90) == ("0 100 200 300\n", "")
    assert (tmp_path / "died").exists()


def test_a_job_that_kills_every_worker_is_an_error(start):
    run = start(main="list(run_jobs(always_die, range(4), 2, processes=True))")
    assert "ChildProcessError: two worker processes died" in run.communicate(timeout=90)[1].splitlines()[-1]


def test_jobs_may_have_workers_and_a_run_may_be_left_unfinished(start):
    run = start(main="left = run_jobs(have_workers, [3, 4], 2, processes=True); print(next(left))")
    assert run.communicate(timeout=90) == ("12\n", "")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_workers_and_their_programs_end_with_the_parent(start, tmp_path, name):
    handler = "signal.signal(signal.SIGINT, signal.default_int_handler)"  # a background job ignores it
    run = start(main=f"{handler}; list(run_jobs(run_a_program, range(4), 2, processes=True))")
    wait_until(lambda: len(list(tmp_path.glob("busy*"))) == 2)
    family = psutil.Process(run.pid).children(recursive=True)
    assert len(family) >= 4
    run.send_signal(getattr(signal, name))
    wait_until(lambda: run.poll() is not None and all(map(has_ended, family)))


def test_terminating_generate_ends_workers_that_are_inside_pythia(start):
    run = start("-m", "clustergym", "generate", "qcd", "-n", "100000", "--n-jobs", "2", "-o", "qcd.parquet")
    family = psutil.Process(run.pid).children
    wait_until(lambda: sum(child.cpu_times().user > 2 for child in family()) == 2)
    workers = family()
    run.terminate()
    wait_until(lambda: all(map(has_ended, workers)))
