"""How many calls the knowledge lens makes on a real change: cold, with the rules cached, and unchanged.

    python benchmarks/calls.py CLONE A..B

The model is this script. It gives every sentence with a binding word as a rule, and finds no breach.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from peers_server import rules_in


def answer(log):
    request = json.load(sys.stdin)
    with Path(log).open("a") as file:
        file.write(request["role"] + "\n")
    print(json.dumps({"rules": rules_in(request["input"]), "findings": []}))


def main(clone, commits):
    with tempfile.TemporaryDirectory() as home:
        log, note = Path(home, "calls"), Path(home, "note")
        note.write_text("Please review.")
        model = "cmd:" + shlex.join([sys.executable, str(Path(__file__).resolve()), "--answer", str(log)])
        command = [
            sys.executable,
            "-m",
            "decisis",
            "review",
            "--range",
            commits,
            "--lens",
            "knowledge",
            "--model",
            model,
        ]
        environment = {"PATH": os.environ["PATH"], "HOME": home}
        # The note changes each comparison, and no document.
        for name, extra in [("cold", []), ("rules cached", ["--context", note]), ("unchanged", ["--context", note])]:
            log.write_text("")
            done = subprocess.run(
                [*command, *extra, "--format", "json"], cwd=clone, env=environment, capture_output=True
            )
            report = json.loads(done.stdout)
            print(name, report["status"], dict(Counter(log.read_text().split())), report["coverage"])


if __name__ == "__main__":
    answer(sys.argv[2]) if sys.argv[1] == "--answer" else main(*sys.argv[1:])
