"""Times `decisis learn` on 10,000 made-up commits, or on a copy of a clone, and checks that its sources resolve.

python benchmarks/learn.py [CLONE]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMITS = 10_000
BODY = "Split the handler in two, and pass the settings down as an argument.\n\nSigned-off-by: T <t@example.com>"
REASON = "Worker {0} must never retry job_{0}, because the queue would deliver it twice and bill the customer again."


def stream() -> Iterator[str]:
    dice = random.Random(0)
    for number in range(COMMITS):
        body = REASON.format(number) if number % 20 == 0 else BODY
        yield f"commit refs/heads/main\ncommitter T <t@example.com> {10**9 + number} +0000\n"
        yield f"data <<END\nChange {number}\n\n{body}\nEND\n"
        for module in dice.sample(range(1000), 2):
            for suffix in ("py", "pyi"):
                code = "".join(f"def step_{line}(value): return value + {number}\n" for line in range(40))
                yield f"M 644 inline src/p{module % 30}/m{module}.{suffix}\ndata <<END\n{code}END\n"


def resolves(source: dict[str, Any], root: Path) -> bool:
    name = f"{source['ref']}^{{commit}}" if source["type"] == "commit" else f"HEAD:{source['path']}"
    shown = subprocess.run(["git", "cat-file", "-p", name], cwd=root, capture_output=True, check=False)
    return shown.returncode == 0 and source.get("line", 0) <= shown.stdout.count(b"\n") + 1


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        root, env = Path(home, "repo"), {"PATH": os.environ["PATH"], "HOME": home}
        if sys.argv[1:]:
            subprocess.run(["git", "clone", "-q", "--shared", "--no-checkout", sys.argv[1], root], env=env, check=True)
        else:
            subprocess.run(["git", "init", "-q", "-b", "main", root], env=env, check=True)
            subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input="".join(stream()).encode(), check=True)
        for label in ("first run", "second run"):
            start, command = time.perf_counter(), [sys.executable, "-m", "decisis", "learn", "--format", "json"]
            report = json.loads(subprocess.run(command, cwd=root, env=env, capture_output=True, check=True).stdout)
            seconds = time.perf_counter() - start
            sources = [source for each in report["proposals"] for source in each["sources"]]
            print(
                f"{label}: {seconds:.1f} s, {report['read']['commits']:,} commits, {len(report['proposals'])} "
                f"proposals, {sum(resolves(each, root) for each in sources)} of {len(sources)} sources resolve"
            )


if __name__ == "__main__":
    main()
