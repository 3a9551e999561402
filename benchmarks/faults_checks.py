"""What must hold after a run, whatever was done to it."""

import difflib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from faults_runs import Run
from ruamel.yaml import YAML, YAMLError

_VARYING = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}|\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.+Z]*)?")
_BOOKKEEPING = re.compile(r"^state/decisis/(?!ledgers/|runs/[^/]+/replies/)|/(?:logs|metrics)/|^out/run/|^out/report")
"""Files that must be whole, but differ from run to run."""
_REPORTED = ("status", "files", "knowledge", "findings", "rejected", "outdated", "pending", "verdict")


@dataclass
class State:
    files: dict[str, bytes]
    posted: list[str]
    litter: list[str]

    @classmethod
    def of(cls, scene):
        root = scene.world.root
        found = {
            str(path.relative_to(root)): path for disk in ("repo", "state", "out") for path in (root / disk).rglob("*")
        }
        files = {name: path.read_bytes() for name, path in found.items() if path.is_file() and "/clones/" not in name}
        litter = [
            *(root / "tmp").iterdir(),
            *(path for disk in ("repo", "state", "out", "cache") for path in (root / disk).rglob("*.tmp")),
        ]
        return cls(files, scene.posted, [str(path.relative_to(root)) for path in litter])

    @property
    def lasting(self):
        kept = {
            name: data.decode(errors="replace") for name, data in self.files.items() if not _BOOKKEEPING.search(name)
        }
        return {name: _steady(_canonical(name, text)) for name, text in kept.items()} | {
            "the forge": _steady(str(self.posted))
        }


@dataclass
class Result:
    run: Run
    state: State

    @property
    def said(self):
        return self.run.out + self.run.err + self.state.files.get("out/report.json", b"").decode(errors="replace")

    @property
    def report(self):
        """None from a command that gives none."""
        try:
            report = json.loads(self.run.out or self.state.files["out/report.json"])
        except (ValueError, KeyError):
            return None
        status = Path(report.get("folder") or "", "status.json")
        folder = next(
            (json.loads(data)["state"] for name, data in self.state.files.items() if str(status).endswith(f"/{name}")),
            None,
        )
        return {key: _steady(json.dumps(report.get(key), indent=0)) for key in _REPORTED} | {"run folder": folder}


def _canonical(name, text):
    """An incomplete review is rightly on record: in the log, and in the count of a finding that it showed."""
    if name.endswith("decisions.md"):
        return re.sub(r"### .*\n\n- Verdict: NOT REVIEWED.*\n(?:.+\n)*\n", "", text)
    if name.endswith("review-ledger.json") and _is_whole(name, text):
        return re.sub(r'"raised_count": \d+', "", json.dumps(json.loads(text), indent=0, sort_keys=True))
    return text


def _steady(text):
    return _VARYING.sub("", text)


def after_the_fault(before, result, undisturbed, *, is_warned=False):
    """`is_warned`: the run has said that it keeps no records, since the state folder is read-only."""
    run, state = result.run, result.state
    yield from (("damaged", name) for name, data in state.files.items() if not _is_whole(name, data))
    yield from (("lost", name) for name in before.files if _is_lost(name, before, state, undisturbed.state))
    yield from (("child left", name) for name in run.survivors)
    yield from (("litter", name) for name in state.litter)
    if found := re.search(r"Traceback \(most|Exception ignored|this is a bug|panicked", run.err):
        yield "traceback", found[0]
    if is_warned:
        yield from [("false success", "findings")] * (_found(result) != _found(undisturbed))
    elif run.code in (0, 4):
        yield from (("false success", each) for each in _differences(result, [undisturbed]))
        if not undisturbed.report and _steady(run.out) != _steady(undisturbed.run.out):
            yield "false success", "stdout"
    elif run.code > 0 and not run.err.strip() and '"incomplete"' not in str(result.report):
        yield "silent failure", f"exit {run.code}"


def _found(result):
    report = result.report or {}
    return report.get("status"), report.get("files"), re.sub(r'"ledger_id": [^,}]*', "", report.get("findings", ""))


def after_the_rerun(result, undisturbed):
    """If the disturbed run had done its work, this one is like a second undisturbed run."""
    yield from (("rerun differs", each) for each in _differences(result, undisturbed))


def _differences(result, allowed):
    def parts(each):
        return {"exit code": each.run.code} | (each.report or {}) | each.state.lasting

    found = parts(result)
    unlike = (
        [_told(key, found.get(key), want.get(key)) for key in found | want if found.get(key) != want.get(key)]
        for want in map(parts, allowed)
    )
    return min(unlike, key=len)


def _told(key, found, wanted):
    rows = difflib.ndiff(str(wanted).split("\n"), str(found).split("\n"))
    return f"{key}: {' '.join(' '.join(row.split()) for row in rows if row[0] in '+-')[:400]}"


def _is_whole(name, data):
    suffix = Path(name).suffix
    try:
        if suffix in (".json", ".sarif"):
            json.loads(data)
        elif suffix == ".jsonl":
            list(map(json.loads, data.splitlines()))
        elif suffix == ".yaml" or (suffix == ".md" and data.startswith(b"---\n")):
            YAML(typ="safe").load(data if suffix == ".yaml" else data[: data.index(b"\n---\n")])
    except (ValueError, YAMLError):
        return False
    return suffix not in (".md", ".yaml", ".txt") or data.endswith(b"\n")


def _is_lost(name, before, after, undisturbed):
    """A file keeps each line that an undisturbed run keeps. A resumed run's status is its own to change."""
    if name not in after.files:
        return name in undisturbed.files
    old, new, usual = (
        set(_steady(each.files.get(name, b"").decode("latin-1")).split("\n")) for each in (before, after, undisturbed)
    )
    return not name.endswith("/status.json") and not (old & usual) <= new
