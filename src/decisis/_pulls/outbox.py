"""`pull.json`: all that `send` needs of a run, so that it needs neither the repository nor a model."""

import json
import re
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from decisis._core.errors import InputError
from decisis._core.files import store
from decisis._core.severity import Severity
from decisis._core.text import digest
from decisis._findings.finding import Evidence, Finding, Lens
from decisis._findings.gates import for_public, posting_of
from decisis._findings.ledger.files import read_ledger
from decisis._findings.ledger.ledger import Ledger
from decisis._findings.ledger.parsing import parse_ledger
from decisis._findings.places import all_places
from decisis._findings.report import without_markup
from decisis._forges.protocol import PullRef, Repo, Site
from decisis._forges.sites import FORGES, is_clone_of, remotes_of
from decisis._pulls.answers import PublicAnswer
from decisis._pulls.clone import enclosing_clone
from decisis._repo.anchor import Anchor
from decisis._repo.change import ChangedFile
from decisis._review.options import ReviewOptions
from decisis._review.report.summary import scope
from decisis._review.result import Report
from decisis._run.run import RUN_ID, Run, run_named, runs_dir
from decisis._run.status import RunStatus

FORMAT = 1
_NAME = "pull.json"


@dataclass(frozen=True)
class PublicFinding:
    """One place of a finding, as far as it may be shown in public."""

    entry: str | None
    """Its id in the ledger."""
    severity: Severity
    path: str
    start: int
    end: int
    title: str
    explanation: str
    is_withheld: bool
    suggestion: str
    replacement: str | None
    rule_id: str | None
    rule_place: str | None
    rule_quote: str | None
    is_waivable: bool
    in_hunk: bool = True
    finding_id: str = ""
    """What the places of one finding share."""
    confirmed_by: Literal["verifier", "check", ""] = ""
    """Empty for a guess, such as a ban that a pattern read out of prose, and where a stored run does not say."""
    is_tested: bool = False
    """A test that fails on the code passes with the replacement."""
    removed_line: int = 0
    """If it is about removed code, the last line of that in the base."""

    @classmethod
    def of(
        cls,
        finding: Finding,
        finding_id: str,
        unwaivable: frozenset[str],
        *,
        is_a_weakness: bool,
        removed_line: int = 0,
    ) -> "PublicFinding":
        finding = for_public(finding)
        anchor, citation = finding.anchor, finding.citation
        is_withheld = is_a_weakness or bool(posting_of(finding).withheld)
        is_confirmed = finding.evidence is Evidence.VERIFIED
        return cls(
            entry=finding.ledger_id,
            severity=finding.severity,
            path=anchor.path,
            start=anchor.start,
            end=anchor.end,
            title=finding.title,
            explanation="" if is_withheld else f"{finding.problem} {finding.reason}".strip(),
            is_withheld=is_withheld,
            suggestion=finding.suggestion,
            replacement=finding.replacement,
            rule_id=finding.rule_id,
            rule_place=f"{citation.source}:{citation.line}" if citation else None,
            rule_quote=without_markup(citation.quote) if citation else None,
            is_waivable=finding.rule_id not in unwaivable,
            in_hunk=finding.in_hunk,
            finding_id=finding_id,
            confirmed_by=("verifier" if finding.is_confirmed else "check") if is_confirmed else "",
            is_tested=bool(finding.trial and finding.trial.is_green_with_fix),
            removed_line=removed_line,
        )

    @property
    def identity(self) -> Hashable:
        """A stored run may not say which places belong together."""
        return self.finding_id or self


@dataclass(frozen=True)
class Outbox:
    run: str
    ref: PullRef
    clone: str | None
    """The repository that the run was started in, if any."""
    status: RunStatus = RunStatus.INCOMPLETE
    head: str = ""
    scope: str = ""
    """What was and was not reviewed."""
    findings: tuple[PublicFinding, ...] = ()
    local_only: int = 0
    """How many findings are too uncertain to be posted."""
    base_branch: str = ""
    base_tip: str = ""
    unraised: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    """For each open entry that was not raised again: why it is not fixed, and whether it has lapsed."""
    ledger_path: str = ""
    ledger: Ledger = field(default_factory=lambda: Ledger.new(""))
    part: str = ""
    """If a filter or the choice of lenses left something out: `part_of` its options."""
    answers: tuple[PublicAnswer, ...] = ()
    reinstated: Sequence[Sequence[str]] = ()
    """Each earlier objection and entry whose withdrawal no longer holds."""


def part_of(options: ReviewOptions) -> str:
    """A digest of which part of a change is reviewed: the lenses, and the filter on paths."""
    return digest(*options.lenses, "", *options.target.files.patterns)[:12]


def start_outbox(run: Run, ref: PullRef, clone: Path | None) -> None:
    """Before the review, so that one which crashes is refused by `send`, and no older one is taken for it."""
    _write(run, Outbox(run.id, ref, str(clone) if clone else None))


def fill_outbox(run: Run, report: Report, options: ReviewOptions) -> None:
    """Completes the outbox with the result of the review."""
    assert report.record and report.record.origin.pull and options.ledger
    is_whole = set(options.lenses) == set(Lens) and not report.record.change.left_out_by_filter
    public = [finding for finding in report.findings if posting_of(finding).policy != "local_only"]
    filled = replace(
        read_outbox(run.folder),
        status=report.status,
        head=report.record.change.target.head_commit or "",
        scope=scope(report),
        findings=public_places(public, report.record.unwaivable, report.record.change.files),
        base_branch=report.record.origin.pull.base_branch,
        base_tip=report.record.change.target.base_tip,
        unraised={
            entry.id: (entry.remark, entry.has_lapsed) for entry in (report.ledger.still_open if report.ledger else ())
        },
        local_only=len(report.findings) - len(public),
        ledger_path=options.ledger,
        ledger=read_ledger(Path(options.ledger)),
        part="" if is_whole else part_of(options),
        answers=tuple(map(PublicAnswer.of, report.answers)),
        reinstated=report.reinstated,
    )
    _write(run, filled)


def public_places(
    findings: Sequence[Finding], unwaivable: frozenset[str], files: Sequence[ChangedFile] = ()
) -> tuple[PublicFinding, ...]:
    """If one place of a defect is a matter of security, the details of any other would give it away."""
    defects = (place for place in all_places(findings) if place.cause and not place.breaks_rule)
    weaknesses = {place.cause for place in defects if posting_of(place).withheld == "security_detail"}
    by_path = {file.path: file for file in files}
    return tuple(
        PublicFinding.of(
            place,
            each.id,
            unwaivable,
            is_a_weakness=place.cause in weaknesses,
            removed_line=_removed_line(place.anchor, by_path.get(place.anchor.path)),
        )
        for each in findings
        for place in each.places
    )


def _removed_line(anchor: Anchor, file: ChangedFile | None) -> int:
    """An anchor has removed code by its text, and by the nearest line that is left."""
    if not (file and anchor.removed and anchor.code):
        return 0
    removed = [line for line in file.lines if line.tag == "-"]
    starts = (index for index, line in enumerate(removed) if file.text_of(line) == anchor.code[0])
    runs = (removed[start : start + len(anchor.code)] for start in starts)
    return next((run[-1].old for run in runs if file.anchor_of_removed(run) == anchor), 0)


def find_outbox(name: str | None, cwd: Path) -> Outbox:
    """The outbox of a run, named by its id or its folder; by default the latest that can be meant in `cwd`."""
    if name:
        if re.fullmatch(r"[0-9a-f-]+", name) and not (RUN_ID.fullmatch(name) or Path(name).exists()):
            name = run_named(name, _NAME)
        folder = runs_dir() / name if RUN_ID.fullmatch(name) else Path(name)
        if not (folder / _NAME).is_file():
            raise InputError(f"{name} is no run of `decisis review --pr`; runs are kept for 30 days")
        return read_outbox(folder)
    enclosing = enclosing_clone(cwd)
    remotes = remotes_of(enclosing)
    for path in sorted(runs_dir().glob(f"*/{_NAME}"), key=lambda path: -path.stat().st_mtime_ns):
        outbox = read_outbox(path.parent)
        # In a repository, a run that names no pull request of it and was not started there is not the one to send.
        if enclosing is None or outbox.clone == str(enclosing.root) or is_clone_of(remotes, outbox.ref.repo):
            return outbox
    raise InputError("there is no review of a pull request to send; run `decisis review --pr N` first")


def read_outbox(folder: Path) -> Outbox:
    with suppress(OSError, ValueError, KeyError, TypeError):
        stored = json.loads((folder / _NAME).read_bytes())
        if stored.pop("format") != FORMAT:
            raise InputError(f"{folder / _NAME} was written by a newer Decisis; upgrade to send it")
        return _from_json(stored)
    raise InputError(f"{folder / _NAME} is damaged; review the pull request again")


def _from_json(stored: dict[str, Any]) -> Outbox:
    ((forge, web, api), owner, name), number = stored["ref"]
    site = Site({known.name: known for known in FORGES}[forge], web, api)
    findings = stored.pop("remarks")
    return replace(
        Outbox(**stored),
        ref=PullRef(Repo(site, owner, name), int(number)),
        status=RunStatus(stored["status"]),
        findings=tuple(PublicFinding(**fields | {"severity": Severity(fields["severity"])}) for fields in findings),
        ledger=parse_ledger(json.dumps(stored["ledger"]).encode()),
        answers=tuple(map(PublicAnswer.from_json, stored.get("answers", ()))),
    )


def _write(run: Run, outbox: Outbox) -> None:
    (site, owner, name), number = outbox.ref
    ref = [[[site.forge.name, site.web, site.api], owner, name], number]
    fields = {"remarks" if key == "findings" else key: value for key, value in vars(outbox).items()}
    fields.update(ref=ref, remarks=list(map(asdict, outbox.findings)), ledger=outbox.ledger.to_json())
    fields["answers"] = list(map(asdict, outbox.answers))
    text = json.dumps({"format": FORMAT, **fields}, indent=1)
    store(run.folder / _NAME, text)
    if (out := run.presentation.get("out")) and (Path(out) / "status.json").exists():
        store(Path(out) / _NAME, text)
