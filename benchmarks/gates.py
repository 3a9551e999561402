"""Run the gates on every spec, plan and ADR of some repositories, and print a sample of the faults to read.

python benchmarks/gates.py REPOSITORY... [--sample 40] [--seed 1] [--gate NAME] [--list] [--time N]
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from decisis._core.masking import Masker
from decisis._core.text import clip
from decisis._repo.codebase import Codebase
from decisis._repo.objects import Objects
from decisis._repo.tree import Tree
from decisis._repo.workspace import open_workspace
from decisis._specs.dossier import open_dossier
from decisis._specs.gates import State, run_gates

DOCUMENT = re.compile(
    r"(?:^|[/-])(?:spec|plan|tasks|requirements|design|proposal)\.md$|/(?:adr|decisions)/\d[^/]*\.(?:md|rst)$"
)
NO_DOCUMENT = re.compile(r"(?:^|/)(?:templates?|checklists|fixtures|[\w-]*tests?|commands|prompts|agents)/|template\.")


def reviews(folder):
    """Each document with its gates and their seconds. Nothing is kept from one document to the next."""
    with open_workspace(folder) as workspace:
        git = workspace.without_checkout()
        for path in workspace.tree(workspace.head).entries:
            if DOCUMENT.search(path) and not NO_DOCUMENT.search(path):
                code = Codebase(git, Tree(Objects(workspace.git), workspace.head), Masker())
                began = time.perf_counter()
                dossier = open_dossier(code, path)
                yield dossier, run_gates(dossier, code), time.perf_counter() - began


def whole_process(folder, path):
    """The seconds of `decisis doc` with no model, from start to exit: the median of three runs."""
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", "decisis", "doc", path, "--model", "none", "--no-write"]
            began = time.perf_counter()
            done = subprocess.run(
                command, cwd=folder, env={"PATH": os.environ["PATH"], "HOME": home}, capture_output=True
            )
            times.append(time.perf_counter() - began)
            assert done.stdout, done.stderr
    return statistics.median(times)


def print_times(folder, gate_seconds, number, seed):
    paths = sorted(gate_seconds, key=gate_seconds.get)
    times = [whole_process(folder, path) for path in random.Random(seed).sample(paths, min(number, len(paths)))]
    print(
        f"  whole process: median {statistics.median(times):.2f} s, longest {max(times):.2f} s,",
        f"{sum(seconds >= 1 for seconds in times)} of {len(times)} at 1 s or more;",
        f"{whole_process(folder, paths[-1]):.2f} s for {paths[-1]}, whose gates take longest",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--sample", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--gate", action="append", help="sample only this gate's faults")
    parser.add_argument("--list", action="store_true", help="list every document")
    parser.add_argument("--time", type=int, metavar="N", help="time the command on N documents of each repository")
    options = parser.parse_args()

    states, counts, faults = Counter(), Counter(), []
    for folder in options.repositories:
        gate_seconds = {}
        for dossier, gates, seconds in reviews(folder):
            gate_seconds[dossier.subject.path] = seconds
            if options.list:
                print(f"{seconds:.2f} s  {dossier.kind:5} {dossier.subject.path}")
            for gate in gates:
                states[gate.name, gate.state] += 1
                counts[gate.name] += len(gate.faults)
                if not options.gate or gate.name in options.gate:
                    faults += [(folder.name, gate.name, each, dossier.subject.lines) for each in gate.faults]
        times = list(gate_seconds.values())
        slow = sum(seconds > 0.25 for seconds in times)
        median, longest = statistics.median(times or [0]), max(times, default=0)
        print(
            f"{folder.name}: {len(times)} documents, median {median:.3f} s, longest {longest:.3f} s, {slow} over 0.25 s"
        )
        if options.time and times:
            print_times(folder, gate_seconds, options.time, options.seed)
    for name, number in counts.items():
        print(f"{name:16} {number:4} faults;", ", ".join(f"{states[name, state]} {state}" for state in State))
    sample = random.Random(options.seed).sample(faults, min(options.sample, len(faults)))
    for number, (repository, gate, fault, lines) in enumerate(sample, 1):
        print(f"\n{number}. [{gate}] {repository}/{fault.path}:{fault.start}\n   {fault.claim}")
        print("   >", clip(" ".join(lines[fault.start - 1 : fault.end]).strip(), 360))


if __name__ == "__main__":
    main()
