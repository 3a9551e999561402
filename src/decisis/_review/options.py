"""What a review was asked to do, and how that is saved for `resume`."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from decisis._core.depth import Depth, Effort
from decisis._core.errors import InputError
from decisis._core.files import replace_file
from decisis._core.globs import Globs
from decisis._core.masking.marks import ANY_MARK, MARK
from decisis._core.masking.masker import Masker, masked
from decisis._core.masking.secrets import is_secret_file
from decisis._core.text import decode
from decisis._findings.finding import Lens
from decisis._repo.change import Change
from decisis._repo.origin import PullOrigin
from decisis._repo.targets import ALONE, Target, TargetKind
from decisis._review.threads.question import Question, Withdrawal
from decisis._review.tool_results import ToolResult
from decisis._run.run import ModelOptions, Run
from decisis._tickets.ticket import Ticket

STORED_PATCH = "change.patch"
"""The file in the run's folder where a patch is kept for `resume`, unless it holds a secret."""


class ProveOptions(NamedTuple):
    """`--prove` and its flags. No config can set them: only the user's command line."""

    runners: Sequence[str] = ()
    mounts: Sequence[str] = ()
    seconds: float = 60
    project: str | None = None
    """For a pull request: the user's clone, where the dependencies are installed."""


@dataclass(frozen=True)
class ReviewOptions(ModelOptions):
    target: Target = field(default_factory=Target)
    depth: Depth | None = None
    """None leaves the depth of the defect review to the plan."""
    lenses: tuple[Lens, ...] = tuple(Lens)
    effort: Effort | None = None
    language: str = "en"
    intent: str = ""
    first_marks: str | None = None
    """The marks that `intent` had before `masked` gave it more. `resume` numbers the diff's secrets after these."""
    tickets: tuple[Ticket, ...] = ()
    """They are no part of `intent`, which ranks the knowledge and can declare a departure from it."""
    seeks_tickets: bool = False
    """They are still to be read. Not so for a pull request or on `resume`, which have them already."""
    is_published: bool = False
    """Others read its findings: it is of a pull request, in CI, or in a format that is uploaded."""
    tool_results: tuple[ToolResult, ...] = ()
    force: bool = False
    dry_run: bool = False
    against: str | None = None
    """A spec, or its plan. Like `ledger`, an absolute path."""
    ledger: str | None = None
    may_write_ledger: bool = True
    may_write_store: bool = True
    store_root: str | None = None
    """For a pull request: the user's clone, if it is of that repository and the pull request is no fork's."""
    clone: str | None = None
    """The same, also for a fork's."""
    pull: PullOrigin | None = None
    pull_comments: Mapping[str, str] = field(default_factory=dict)
    """Other people's comments on a pull request, masked, by the path that they are on."""
    questions: tuple[Question, ...] = ()
    """Those in its threads that wait for an answer."""
    withdrawals: tuple[Withdrawal, ...] = ()
    """Those that earlier answers have made."""
    warnings: tuple[str, ...] = ()
    prove: ProveOptions | None = None

    @property
    def knowledge_depth(self) -> Depth:
        return self.depth or Depth.STANDARD

    def checkout(self, root: Path) -> Path | None:
        """The user's own. A pull request is reviewed in a clone of ours, whose root is `root`."""
        return (Path(self.clone) if self.clone else None) if self.pull else root

    def masked(self, mask: Masker) -> "ReviewOptions":
        """Every text in it that comes from outside, through the masker."""
        intent = mask(self.intent)
        return replace(
            self,
            intent=intent,
            first_marks=self.first_marks if intent == self.intent else "".join(re.findall(ANY_MARK, self.intent)),
            tool_results=tuple(result._replace(message=mask(result.message)) for result in self.tool_results),
            tickets=tuple(ticket._replace(text=mask(ticket.text)) for ticket in self.tickets),
            pull=self.pull and self.pull._replace(title=mask(self.pull.title)),
            pull_comments={path: mask(text) for path, text in self.pull_comments.items()},
            questions=tuple(each._replace(text=mask(each.text), earlier=mask(each.earlier)) for each in self.questions),
        )


def save_run(run: Run, cwd: Path, options: ReviewOptions, change: Change) -> None:
    """Writes `run.json`. Commits are pinned, and the index and the working tree are read anew on `resume`."""
    resolved, target = change.target, options.target
    start = f"{resolved.base_tip}..." if resolved.base_tip else f"{resolved.base_commit}.."
    commits = f"{resolved.head_commit}{ALONE}" if target.range.endswith(ALONE) else f"{start}{resolved.head_commit}"
    record: dict[str, Any] = {
        "cwd": str(cwd),
        "kind": resolved.kind,
        "range": commits if resolved.kind is TargetKind.RANGE else target.range,
        "base": resolved.base_commit or "" if resolved.kind is TargetKind.PATCH else target.base,
        "trees": [resolved.base.oid, resolved.head.oid],
        "files": target.files.patterns,
        "depth": options.depth,
        "lenses": options.lenses,
        "models": options.models,
        "verifier": options.verifier,
        "effort": options.effort,
        "language": options.language,
        "intent": options.intent,
        "tool_results": options.tool_results,
        "timeout": options.timeout,
        "jobs": options.jobs,
        "force": options.force,
        "use_cache": options.use_cache,
        "max_tokens": options.max_tokens,
        "against": options.against,
        "ledger": options.ledger,
        "may_write_store": options.may_write_store,
        "store_root": options.store_root,
        "label": target.label,
        "pull": options.pull,
        "remarks": options.pull_comments,
        "may_write": options.may_write_ledger,
        "prove": options.prove and options.prove._asdict(),
    }
    if options.warnings:
        record["warnings"] = options.warnings
    if options.clone:
        record["clone"] = options.clone
    if options.tickets:
        record["tickets"] = options.tickets
    if options.questions or options.withdrawals:
        record |= {"questions": options.questions, "withdrawals": options.withdrawals}
    if options.first_marks is not None:
        record["first_marks"] = options.first_marks
    if any(masked(spec) != spec for spec in options.specs):
        raise InputError("a secret in a model's command cannot be stored for `resume`; pass it in a variable")
    if options.prove and any(masked(spec) != spec for spec in options.prove.runners):
        raise InputError("a secret in --prove-runner cannot be stored for `resume`")
    run.save(record)
    if resolved.kind is TargetKind.PATCH and not _holds_secret(target.patch, change):
        replace_file(run.folder / STORED_PATCH, target.patch)


def options_from_record(record: dict[str, Any]) -> ReviewOptions:
    files, label = Globs.of(record["files"]), record.get("label", "")
    return ReviewOptions(
        target=Target(TargetKind(record["kind"]), record["range"], b"", record["base"], files, label),
        depth=record["depth"] and Depth(record["depth"]),
        lenses=tuple(map(Lens, record["lenses"])),
        models=tuple(record["models"]),
        verifier=record["verifier"],
        effort=record["effort"] and Effort(record["effort"]),
        language=record["language"],
        intent=record["intent"],
        first_marks=record.get("first_marks"),
        tickets=tuple(Ticket(*fields) for fields in record.get("tickets", ())),
        is_published=bool(record.get("pull")),
        tool_results=tuple(ToolResult(*fields) for fields in record["tool_results"]),
        timeout=record["timeout"],
        jobs=record["jobs"],
        force=record["force"],
        use_cache=record["use_cache"],
        max_tokens=record["max_tokens"],
        against=record.get("against"),
        ledger=record.get("ledger"),
        may_write_store=record.get("may_write_store", False),
        store_root=record.get("store_root"),
        clone=record.get("clone"),
        pull=record.get("pull") and PullOrigin(*record["pull"]),
        pull_comments=record.get("remarks", {}),
        questions=tuple(Question(*fields) for fields in record.get("questions", ())),
        withdrawals=tuple(Withdrawal(*fields) for fields in record.get("withdrawals", ())),
        warnings=tuple(record.get("warnings", ())),
        may_write_ledger=record.get("may_write", True),
        prove=ProveOptions(**record["prove"]) if record.get("prove") else None,
    )


def _holds_secret(patch: bytes, change: Change) -> bool:
    """A hunk can show the middle of a key, which only the whole file gives away."""
    texts = (text for file in change.readable for text in file.text_with("+- ").split("\n"))
    return (
        any(map(is_secret_file, change.all_paths))
        or any(MARK in text for text in texts)
        or bool(Masker(thorough=True).scan(decode(patch))[1])
    )
