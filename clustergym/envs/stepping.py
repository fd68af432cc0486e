"""Carrying out a command in each of many envs, in one compiled call on any number of threads.

A command is a slot to take, `SKIP`, or the address of an order for a new episode.

A step of a thousand envs takes about as long as waking a thread. So a helper stays in its kernel for a
moment after a job, and the caller does whatever no helper has taken: it never waits for one to start.
"""

import functools
import os
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait

import numpy as np

from clustergym.core.compiled.intrinsics import (
    arena_at,
    array_at,
    atomic_add,
    atomic_read,
    atomic_swap,
    call_step,
    pause,
)
from clustergym.core.compiled.jit import lean_kernel, subroutine
from clustergym.envs.slots import MAX_SLOTS, START, open_slots

SKIP = -2
_BATCHES_PER_THREAD = 16
#: How often a thread looks for work before it goes back to Python: some hundred microseconds.
_PATIENCE = 10_000
# The board that threads share has the job, and then counters on cache lines of their own.
_STEP, _LOAD, _N_ENVS, _WIDTH, _ARENAS, _COMMANDS, _OBSERVATIONS, _REWARDS, _TERMINATED = range(9)
_LINE = 16
_UNFINISHED, _UNTAKEN = _LINE, 2 * _LINE  # batches of the job, and of each thread's share


@lean_kernel
def are_slots(actions: np.ndarray, n_slots: int) -> bool:
    wrong = False
    for action in actions:
        wrong |= (action < 0) | (action >= n_slots)
    return not wrong


@lean_kernel
def read_masks(arenas: np.ndarray, masks: np.ndarray) -> None:
    for env in range(len(masks)):
        n_shown = open_slots(arena_at(arenas[env, 0], arenas[env, 1])).head.n_shown
        for slot in range(masks.shape[1]):
            masks[env, slot] = slot < n_shown


@lean_kernel
def read_experts(arenas: np.ndarray, actions: np.ndarray) -> None:
    for env in range(len(actions)):
        actions[env] = open_slots(arena_at(arenas[env, 0], arenas[env, 1])).head.expert


@subroutine
def _carry_out(board: np.ndarray, first: int, end: int) -> None:
    step, n_envs = board[_STEP], board[_N_ENVS]
    arenas = array_at(board[_ARENAS], (n_envs, 2), np.int64)
    commands = array_at(board[_COMMANDS], n_envs, np.int64)
    observations = array_at(board[_OBSERVATIONS], (n_envs, board[_WIDTH]), np.float32)
    rewards = array_at(board[_REWARDS], n_envs, np.float64)
    terminated = array_at(board[_TERMINATED], n_envs, np.bool_)
    for env in range(first, end):
        state, command = arena_at(arenas[env, 0], arenas[env, 1]), commands[env]
        if command >= MAX_SLOTS:
            call_step(board[_LOAD], state, command, observations[env])
            call_step(step, state, START, observations[env])
        elif command != SKIP:
            rewards[env], terminated[env] = call_step(step, state, command, observations[env])


@subroutine
def _take_batches(board: np.ndarray, thread: int, n_threads: int) -> int:
    """Work through this thread's share, whose arenas its core has cached, then the others'. Count them."""
    n_done, n_batches = 0, n_threads * _BATCHES_PER_THREAD
    for turn in range(n_threads):
        owner = (thread + turn) % n_threads
        while atomic_read(board, _UNTAKEN + owner * _LINE) > 0:
            untaken = atomic_add(board, _UNTAKEN + owner * _LINE, -1)
            if untaken > 0:  # the job cannot change before this batch is reported, so it is safe to read
                batch, n_envs = (owner + 1) * _BATCHES_PER_THREAD - untaken, board[_N_ENVS]
                _carry_out(board, batch * n_envs // n_batches, (batch + 1) * n_envs // n_batches)
                n_done += 1
    if n_done:
        atomic_add(board, _UNFINISHED, -n_done)
    return n_done


@lean_kernel
def _help(board: np.ndarray, thread: int, n_threads: int) -> None:
    idle = 0
    while idle < _PATIENCE:
        idle = 0 if _take_batches(board, thread, n_threads) else idle + 1
        pause()


@lean_kernel
def _await(board: np.ndarray) -> bool:
    for _ in range(_PATIENCE):
        if not atomic_read(board, _UNFINISHED):
            return True
        pause()
    return False


@lean_kernel
def _lead(
    board: np.ndarray,
    n_threads: int,
    step: int,
    load: int,
    arenas: np.ndarray,
    commands: np.ndarray,
    observations: np.ndarray,
    rewards: np.ndarray,
    terminated: np.ndarray,
) -> bool:
    """Post a job and work on it. False if a helper is still busy with a part."""
    board[_STEP], board[_LOAD], board[_N_ENVS], board[_WIDTH] = (
        step,
        load,
        len(commands),
        observations.shape[1],
    )
    board[_ARENAS], board[_COMMANDS] = arenas.ctypes.data, commands.ctypes.data
    board[_OBSERVATIONS], board[_REWARDS] = observations.ctypes.data, rewards.ctypes.data
    board[_TERMINATED] = terminated.ctypes.data
    if n_threads == 1:
        _carry_out(board, np.int64(0), len(commands))
        return True
    atomic_swap(board, _UNFINISHED, n_threads * _BATCHES_PER_THREAD)
    for thread in range(n_threads):
        atomic_swap(board, _UNTAKEN + thread * _LINE, _BATCHES_PER_THREAD)
    _take_batches(board, np.int64(0), n_threads)
    return _await(board)


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1024, "clustergym")  # threads start only when none is idle


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # a child has none of its parent's threads


class Crew:
    """The calling thread, and `n_threads - 1` helpers."""

    def __init__(self, n_threads: int) -> None:
        self.n_threads = n_threads
        self._board = np.zeros(_UNTAKEN + n_threads * _LINE, np.int64)
        self._helpers: dict[int, Future[None]] = {}
        self._pool: ThreadPoolExecutor | None = None

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Crew, (self.n_threads,)

    def run(self, step: int, load: int, *arrays: np.ndarray) -> None:
        """Given the two kernels' addresses, then arenas, commands, observations, rewards and terminated.

        Only a step writes its entry of the last two.
        """
        for thread in range(1, self.n_threads):
            if self._pool is not _pool():
                self._pool, self._helpers = _pool(), {}
            if thread not in self._helpers or self._helpers[thread].done():
                self._helpers[thread] = _pool().submit(_help, self._board, thread, self.n_threads)
        try:
            finished = _lead(self._board, self.n_threads, step, load, *arrays)
            while not finished:
                for helper in filter(Future.done, self._helpers.values()):
                    helper.result()  # raises what a kernel raised
                time.sleep(0)  # a helper may be waiting for this core
                finished = _await(self._board)
        except BaseException:
            wait(self._helpers.values())  # they write to arrays that are about to be freed
            raise
