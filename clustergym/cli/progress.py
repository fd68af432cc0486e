"""One line of progress for every command. It shows only on a terminal, and leaves nothing behind."""

import os
import stat
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

from clustergym.core.running.tasks import Task, leading_task

#: In seconds: when the line first shows, how often it is drawn, and how long it stands back after output.
DELAY, REFRESH, PAUSE = 2.0, 0.2, 0.02
_BAR = 20
_ERASE, _CLIP, _WRAP = "\x1b[K", "\x1b[?7l", "\x1b[?7h"


def _text(task: Task | None, seconds: float) -> str:
    clock = f"{int(seconds) // 60}:{int(seconds) % 60:02}"
    name = "".join(filter(str.isprintable, task.name)) if task else "working"
    if not task or (share := task.share()) is None:
        return f"{clock} {name}"
    return f"{clock} [{'#' * int(share * _BAR):-<{_BAR}}] {int(share * 100):3}% {name}"


def _in_background(terminal: TextIO) -> bool:
    with suppress(AttributeError, OSError):  # without job control, nothing is
        return os.tcgetpgrp(terminal.fileno()) != os.getpgrp()
    return False


class _Line:
    """The cursor rests at the line's start and stays visible, so a killed command leaves a sound terminal."""

    def __init__(self, terminal: TextIO) -> None:
        self.terminal, self.lock, self.ended = terminal, threading.RLock(), threading.Event()
        self.is_shown, self.is_taken, self.written_at = False, False, 0.0

    def draw_until_ended(self) -> None:
        started, wait = time.monotonic(), DELAY
        while not self.ended.wait(wait):
            with self.lock:
                now, wait = time.monotonic(), REFRESH
                if not (self.is_taken or now < self.written_at + PAUSE or _in_background(self.terminal)):
                    self._send(f"{_ERASE}{_CLIP}{_text(leading_task(), now - started)}{_WRAP}\r")
                    self.is_shown = True

    def erase(self) -> None:
        if self.is_shown:
            self._send(_ERASE)
            self.is_shown = False

    def _send(self, text: str) -> None:
        with suppress(OSError):  # the terminal may be gone, and the work goes on
            self.terminal.write(text)
            self.terminal.flush()


class _AroundLine:
    """A stream that erases the line before it writes."""

    def __init__(self, stream: TextIO, line: _Line) -> None:
        self._stream, self._line, self._is_terminal = stream, line, stream.isatty()

    def write(self, text: str) -> int:
        line = self._line
        with line.lock:
            line.erase()
            count = self._stream.write(text)
            line.written_at = time.monotonic()
            if text and self._is_terminal:
                line.is_taken = not text.endswith("\n")
        return count

    def writelines(self, lines: Iterable[str]) -> None:
        for text in lines:
            self.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def showing_progress() -> Iterator[None]:
    """Once the block has run for `DELAY` seconds, show its leading `Task` and the time so far."""
    is_first_rank = os.environ.get("RANK", "0") == "0"  # under torchrun, all share one terminal
    if not (sys.stderr and sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and is_first_rank):
        yield
        return
    line = _Line(sys.stderr)
    drawing = threading.Thread(target=line.draw_until_ended, daemon=True)
    with ExitStack() as streams:
        streams.enter_context(redirect_stderr(_AroundLine(sys.stderr, line)))
        # What goes into a pipe often comes out on the same terminal.
        if sys.stdout and not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            streams.enter_context(redirect_stdout(_AroundLine(sys.stdout, line)))
        drawing.start()
        try:
            yield
        finally:
            line.ended.set()
            drawing.join()
            line.erase()
