"""Time and memory of a review with no model: a 500-line change in a repository with 50 ADRs.

    python benchmarks/speed.py [FOLDER_OF_ADRS]

The repository is made here, with 1,000 files, 300 commits and five rule checks. Its ADRs are the
first 50 of the folder, or made-up ones of about 5 KB.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import made_up

RUNS = 21


def build(root, adrs):
    commits = [made_up.project(adrs), *({made_up.module(n): made_up.code(100)} for n in range(300))]
    made_up.create(root, (("Change", files) for files in commits))
    for n in range(10):
        with (root / made_up.module(n)).open("a") as file:
            file.write(made_up.code(50))


def measure(root):
    started = time.perf_counter()
    command = [sys.executable, "-m", "decisis", "review", "--model", "none", "--format", "text"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(folder=None):
    real = [path.read_text() for path in sorted(Path(folder).glob("*[0-9]-*.md"))[:50]] if folder else []
    adrs = real or [made_up.adr(n) for n in range(1, 51)]
    with tempfile.TemporaryDirectory() as temporary:
        build(Path(temporary), adrs)
        seconds, megabytes = zip(*(measure(temporary) for _ in range(RUNS)), strict=True)
    print(
        f"{len(adrs)} ADRs, {sum(map(len, adrs)) // 1000} KB: median {statistics.median(seconds):.2f} s of {RUNS} runs"
    )
    print(f"slowest {max(seconds):.2f} s, peak memory {max(megabytes):.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
