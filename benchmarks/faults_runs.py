"""One run of the real command line, with something done to it on the way."""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from support.repo import DECISIS

_PATIENCE = 150
_PR_SET_CHILD_SUBREAPER = 36
# Most of a run's time goes into imports, so the clock alone would seldom strike between two writes.
_IN_STEPS = """
import os, runpy, sys
line = int(sys.argv.pop(1))
os.set_inheritable(line, False)
STEPS = {"os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "subprocess.Popen", "socket.connect"}
def wait(event, args):
    if event in STEPS or (event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)):
        os.write(line, b".")
        os.read(line, 1)
sys.addaudithook(wait)
runpy.run_module("decisis", run_name="__main__", alter_sys=True)
"""


@dataclass
class Run:
    code: int
    out: str
    err: str
    seconds: float
    steps: int
    was_reached: bool
    """Whether the moment of the fault came before the end."""
    survivors: list[str]


def run(scene, strike=lambda _: None, *, step=None, seconds=None, stdout=None):
    """`strike` gets the process before that step, or after those seconds."""
    out, err = scene.world.root / "stdout", scene.world.root / "stderr"
    ours, theirs = socket.socketpair()
    program = DECISIS if step is None else [sys.executable, "-c", _IN_STEPS, str(theirs.fileno())]
    with ours, out.open("wb") as written, err.open("wb") as said:
        with theirs:
            process = subprocess.Popen(
                [*program, *scene.args],
                cwd=scene.world.root / "repo",
                stdin=subprocess.DEVNULL,
                stdout=stdout or written,
                stderr=said,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )
        started, steps, was_reached = time.monotonic(), 0, False
        with suppress(ConnectionError):
            while step is not None and select.select([ours], [], [], _PATIENCE)[0] and ours.recv(1):
                if steps == step:
                    was_reached = True
                    strike(process)
                steps += 1
                ours.send(b".")
        if seconds is not None and not _ends(process, seconds):
            was_reached = True
            strike(process)
        hung = [] if _ends(process, _PATIENCE) else ["the run itself"]
        process.kill()
    took = time.monotonic() - started
    code, left = process.wait(), hung + survivors()
    return Run(code, out.read_text(errors="replace"), err.read_text(errors="replace"), took, steps, was_reached, left)


def _ends(process, seconds):
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    return process.returncode is not None


def adopt_orphans():
    assert not ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def survivors(grace=3):
    """They are ended here, so that none is counted twice."""
    deadline = time.monotonic() + grace
    while (alive := _orphans()) and time.monotonic() < deadline:
        time.sleep(0.02)
    for pid in alive:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    return list(alive.values())


def _orphans():
    """This process has adopted them. Its own children, unlike them, are in its session."""
    alive = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = file.read_text().rpartition(")")
            _, parent, _, session = rest.split()[:4]
            if int(parent) == os.getpid() and int(session) != os.getsid(0):
                pid = int(file.parent.name)
                # One that has just ended may have left children, so it takes another look to be sure.
                if os.waitpid(pid, os.WNOHANG)[0]:
                    return _orphans()
                alive[pid] = name.partition("(")[2]
    return alive
