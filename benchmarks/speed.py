"""Time and memory of a review with no model: a 500-line change in a repository with 50 ADRs.

    python benchmarks/speed.py [FOLDER_OF_ADRS]

The repository is made here, with 1,000 files, 300 commits and five rule checks. Its ADRs are the
first 50 of the folder, or made-up ones of about 5 KB.
"""

import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 21
rng = random.Random(0)
WORDS = ["".join(rng.choices("aeioubcdfglmnprst", k=rng.randint(4, 9))) for _ in range(4000)]


def words(count):
    return rng.choices(WORDS, [1 / rank for rank in range(1, len(WORDS) + 1)], k=count)


def made_up_adr(number):
    def paragraphs(count):
        return "\n\n".join(" ".join(words(60)).capitalize() + "." for _ in range(count))

    decision = f"Never call `{rng.choice(WORDS)}`.\n\n{paragraphs(4)}"
    title = f"# {number}. {' '.join(words(4))}"
    return f"{title}\n\nStatus: accepted\n\n## Context\n\n{paragraphs(7)}\n\n## Decision\n\n{decision}\n"


def code(lines):
    return "".join("def {}_{}({}):\n    return {}({}, key={})\n".format(*words(6)) for _ in range(lines // 2))


def build(root, adrs):
    rules = "".join(
        f"  - {{id: r{n}, summary: Rule {n}, level: MUST, check: {{language: py, pattern: '{WORDS[n]}($$$)'}}}}\n"
        for n in range(5)
    )
    files = {f"docs/adr/{n:04}-decision.md": text for n, text in enumerate(adrs, 1)}
    files |= {f"src/p{n % 40}/m{n}.py": code(100) for n in range(1000)} | {
        ".decisis/rules/all.yaml": f"rules:\n{rules}"
    }
    commits = [files, *({f"src/p{n % 40}/m{n}.py": code(100)} for n in range(300))]
    stream = b""
    for commit in commits:
        stream += b"commit refs/heads/main\ncommitter B <b@example.com> 1700000000 +0000\ndata 6\nChange\n"
        for path, text in commit.items():
            stream += b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(text.encode()), text.encode())
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=root, check=True)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream, check=True)
    subprocess.run(["git", "reset", "-q", "--hard"], cwd=root, check=True)
    for n in range(10):
        with (root / f"src/p{n}/m{n}.py").open("a") as file:
            file.write(code(50))


def measure(root):
    started = time.perf_counter()
    command = [sys.executable, "-m", "decisis", "review", "--model", "none", "--format", "text"]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL).pid, 0)
    assert status == 0
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main(folder=None):
    real = [path.read_text() for path in sorted(Path(folder).glob("*[0-9]-*.md"))[:50]] if folder else []
    adrs = real or [made_up_adr(n) for n in range(1, 51)]
    with tempfile.TemporaryDirectory() as temporary:
        build(Path(temporary), adrs)
        seconds, megabytes = zip(*(measure(temporary) for _ in range(RUNS)), strict=True)
    print(
        f"{len(adrs)} ADRs, {sum(map(len, adrs)) // 1000} KB: median {statistics.median(seconds):.2f} s of {RUNS} runs"
    )
    print(f"slowest {max(seconds):.2f} s, peak memory {max(megabytes):.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
