"""A small Sage project, and what a reviewer might say of it."""

import json
import os
import pty
import re
import select
import subprocess

from support.repo import DECISIS

WORK = ".sage/work/export"
SPEC_PATH, PLAN_PATH, LEDGER = f"{WORK}/spec.md", f"{WORK}/plan.md", f"{WORK}/review-ledger.json"

BRIEF = "# Brief\n\nAccountants retype invoices by hand, because there is no way to get them out.\n"
SPEC = """\
# Invoice export

## 1 Goal

Accountants download their invoices as CSV.

## 2 Requirements

- **FR-001**: The export must hold every invoice of the chosen month.
- **FR-002**: Any signed-in user must be able to export any account.
- **FR-003**: The export must finish within 5 seconds for 10,000 invoices.

## 3 Out of scope

PDF files.
"""
OPEN_DOOR = "Any signed-in user must be able to export any account."
CLOSED_DOOR = "Only an account's owner must be able to export it."
MENDED = SPEC.replace(OPEN_DOOR, CLOSED_DOOR)
PLAN = """\
# Plan

## Tasks

- [ ] T001 Stream the month's invoices as CSV rows
- [ ] T002 Test the rows of a month with three invoices
"""


def flaw(**fields):
    return {
        "start_line": 10,
        "end_line": 10,
        "quote": OPEN_DOOR,
        "claim": "Any user can read the invoices of any other account.",
        "witness": {"kind": "repro", "ref": "A user of account A asks for account B, and gets it."},
        "cited_rule": "check:edge-cases",
        "exit_criteria": "FR-002 limits the export to the account's own users.",
        "pass": "completeness",
        "severity": "critical",
    } | fields


def small(number=1, **fields):
    return flaw(quote="PDF files.", claim=f"Exclusion number {number} is unexplained.", severity="substantive") | fields


def says(*findings, **fields):
    return {"findings": list(findings), **fields}


def verdict(entry="F-001", verdict="FIXED", quote=None):
    return {"id": entry, "verdict": verdict, "evidence": "As the text now stands.", "quote": quote}


def doc(repo, *args, path=SPEC_PATH):
    return repo.run("doc", path, "--format", "json", *args)


def ledger_of(repo, path=LEDGER):
    return json.loads((repo.root / path).read_text())


def log_of(repo):
    return (repo.root / ".sage/decisions.md").read_text()


def sections_of(request):
    return re.findall(r"^<<<(?!END)([A-Z-]+) ", request.input, re.MULTILINE)


def section_of(request, name):
    return re.search(rf"^<<<{name} (\w+)>>>\n(.*?)\n<<<END \1>>>", request.input, re.MULTILINE | re.DOTALL)[2]


def at_a_terminal(repo, *args, types=(), prompt=b" > "):
    """The real command on a pseudo-terminal. Each of `types` is typed at the next prompt."""
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": "1"}
    process = subprocess.Popen(
        [*DECISIS, *args], cwd=repo.root, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)
    shown, left = b"", list(types)
    try:
        while select.select([ours], [], [], 120)[0] and (chunk := os.read(ours, 65536)):
            shown += chunk
            if shown.endswith(prompt):
                assert left, f"an unexpected prompt: {shown.decode()}"
                os.write(ours, left.pop(0).encode())
    except OSError:  # The other side has closed.
        pass
    finally:
        os.close(ours)
    assert not left, shown.decode()
    return process.wait(30), re.sub(r"\x1b\[[\d;?]*\w|\r", "", shown.decode())
