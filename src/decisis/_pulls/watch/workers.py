"""A forked process for each job, so that all its memory is given back. None outlives the watcher.

The watcher starts no thread, which is what makes forking safe. A child is told to stop by the end of its pipe from
the watcher, and that comes even when the watcher is killed.
"""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import NoReturn

from decisis._pulls.watch.events import Event

GRACE_SECONDS = 15
"""From being told to stop to being killed."""
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Work = Callable[[Callable[[Event], None]], None]


@contextmanager
def undisturbed() -> Iterator[None]:
    """A request to stop waits until the block is over."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _ENDINGS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@dataclass(eq=False)
class Worker:
    pid: int
    news: Connection
    lifeline: Connection
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def start(cls, work: Work, tidy: Callable[[], None], siblings: Iterable["Worker"]) -> "Worker":
        """Call this `undisturbed`. The child calls `tidy` last, however its work ended."""
        (news, report), (listen, lifeline) = Pipe(duplex=False), Pipe(duplex=False)
        if not (pid := os.fork()):
            try:
                os.setsid()
                for end in (news, lifeline, *(end for each in siblings for end in (each.news, each.lifeline))):
                    end.close()
                _serve(work, tidy, report, listen)
            finally:
                _vanish()
        report.close()
        listen.close()
        return cls(pid, news, lifeline)

    @property
    def age(self) -> float:
        return time.monotonic() - self.started

    def receive(self) -> Event | None:
        """None once the child has ended."""
        with suppress(EOFError, OSError):
            event: Event = self.news.recv()
            return event
        return None

    def ask_to_stop(self) -> None:
        self.lifeline.close()

    def reap(self) -> None:
        for kill in (os.kill, os.killpg):
            with suppress(ProcessLookupError, PermissionError):
                kill(self.pid, signal.SIGKILL)
        os.waitpid(self.pid, 0)
        self.news.close()
        self.lifeline.close()


def _serve(work: Work, tidy: Callable[[], None], report: Connection, listen: Connection) -> None:
    def tell(event: Event) -> None:
        with suppress(BrokenPipeError):
            report.send(event)

    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nowhere, stream)
    # A service manager signals every process. A second interruption would cut the cleaning up short.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: None)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_when_cut, args=(listen, threading.get_ident()), daemon=True).start()
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _ENDINGS)
        work(tell)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        tidy()


def _stop_when_cut(listen: Connection, main_thread: int) -> None:
    """Unwinding first, since that ends a model's program, which has a process group of its own."""
    listen.poll(None)
    signal.pthread_kill(main_thread, signal.SIGINT)
    time.sleep(GRACE_SECONDS)
    _vanish()


def _vanish() -> NoReturn:
    """With any git that is still running, and without the exit handlers that belong to the watcher."""
    with suppress(OSError):
        os.killpg(os.getpid(), signal.SIGKILL)
    os._exit(1)
