"""Puts extreme input in every place that input comes from, and runs the real command line under caps on memory and CPU.

    python benchmarks/extremes.py [PLACE:SHAPE ...]

Each argument is a regular expression for the cases to run. A case fails if it dies, says "this is a bug", or prints a
message that is too long to read; one that passes its CPU cap shows where it was. Exit 1 if any fails.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.extremes import CASES, attempt

CPU_SECONDS = int(os.environ.get("CPU_SECONDS", "20"))


def main():
    chosen = [name for name in CASES if any(re.search(each, name) for each in sys.argv[1:] or [""])]
    os.environ.setdefault("KF_RULE_CACHE_DIR", str(Path(tempfile.gettempdir(), "decisis-secret-rules")))
    failed = 0
    for name in chosen:
        with tempfile.TemporaryDirectory() as folder:
            ending = attempt(name, Path(folder), CPU_SECONDS)
        failed += not ending.is_clear
        said = ending.err[:160] if ending.is_clear else f"FAILED {ending.err[:900]}"
        print(
            f"{name:32} exit {ending.code} {ending.seconds:5.1f} s {ending.megabytes:5} MB  {said.strip()}", flush=True
        )
    print(f"{failed} of {len(chosen)} cases failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
