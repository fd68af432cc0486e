import itertools
import math
import os
import threading

import pytest

from clustergym.core.running.jobs import run_jobs, worker_count


def test_threads_run_together_and_results_keep_their_order():
    both = threading.Barrier(2, timeout=20)
    assert list(run_jobs(lambda job: (both.wait(), job)[1], range(10), 2)) == list(range(10))


def test_jobs_are_taken_only_a_little_ahead():
    jobs = itertools.count()
    assert next(run_jobs(math.factorial, jobs, 2)) == 1
    assert next(jobs) < 10


def test_processes_are_others_and_their_errors_come_back():
    assert str(os.getpid()) not in set(run_jobs(os.readlink, ["/proc/self"] * 3, 2, processes=True))
    with pytest.raises(ValueError, match="negative"):
        list(run_jobs(math.factorial, [1, -1], 2, processes=True))


def test_worker_counts():
    assert 1 <= worker_count(-1) <= os.cpu_count()
    with pytest.raises(ValueError, match="n_jobs"):
        worker_count(0)
