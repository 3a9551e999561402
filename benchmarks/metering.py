"""What a command costs, with all that it starts. Linux only."""

import os
import shlex
import shutil
import subprocess
import tempfile
import threading
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

# Git notes each object that it takes from a pack, which shows a walk that prints little.
_WRAPPER = """#!/bin/bash
note=$(mktemp -d -p {folder})
printf '%s\\0' "$@" > "$note/arguments"
GIT_TRACE_PACK_ACCESS="$note/objects" {git} "$@" | tee "$note/output"
exit "${{PIPESTATUS[0]}}"
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The resident memory of all its processes together, sampled every 20 ms."""
    status: int
    output: bytes


def cost_of(command, cwd, env):
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started, done, samples = perf_counter(), threading.Event(), [0]
        process = subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)

        def sample():
            while not done.wait(0.02):
                samples.append(_resident(process.pid))

        threading.Thread(target=sample, daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, wall = os.waitstatus_to_exitcode(status), perf_counter() - started
        done.set()
        said = errors if process.returncode and not output.tell() else output
        said.seek(0)
        return Cost(wall, usage.ru_utime + usage.ru_stime, max(samples) / 2**20, process.returncode, said.read())


def _resident(pid, parent=b""):
    """Until a child runs its own program, its memory is its parent's."""
    with suppress(OSError):
        folder = Path("/proc", str(pid))
        if (command := (folder / "cmdline").read_bytes()) != parent:
            children = [child for task in folder.glob("task/*/children") for child in task.read_text().split()]
            own = int((folder / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            return own + sum(_resident(child, command) for child in children)
    return 0


def asked_of_git(command, cwd, env):
    """For each git command: its calls, the bytes that they return, and the packed objects that they read."""
    with tempfile.TemporaryDirectory() as folder:
        wrapper = Path(folder, "git")
        wrapper.write_text(_WRAPPER.format(folder=shlex.quote(folder), git=shlex.quote(shutil.which("git"))))
        wrapper.chmod(0o755)
        cost_of(command, cwd, env | {"PATH": f"{folder}:{env['PATH']}"})
        asked = defaultdict(Counter)
        for note in Path(folder).glob("tmp.*"):
            arguments = (note / "arguments").read_text(errors="replace").split("\0")
            name = next(each for each in arguments if each != "-c" and "=" not in each)
            asked[name].update(calls=1, bytes=(note / "output").stat().st_size, objects=_lines(note / "objects"))
        return asked


def _lines(path):
    with suppress(FileNotFoundError), path.open("rb") as file:
        return sum(1 for _ in file)
    return 0
