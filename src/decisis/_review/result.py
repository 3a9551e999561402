"""All that a review has to say. Every format is drawn from `Report`, at the end."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from decisis._core.errors import Exit
from decisis._core.severity import Severity
from decisis._findings.finding import Finding, Lens, Rejected, TraceRow
from decisis._knowledge.ranking.summary import DocumentSummary
from decisis._repo.change import Change
from decisis._repo.origin import Origin
from decisis._review.dismissals.summary import DismissalSummary
from decisis._review.plan import Plan
from decisis._review.threads.question import ThreadAnswer
from decisis._run.host import PendingRequest
from decisis._run.status import RunStatus
from decisis._run.usage import Usage
from decisis._tickets.ticket import Ticket


# How far a review has come, as `status.json` has it: RANKER until a model is asked, HUNTER from rerank to hunt,
# VERIFIER in prove and challenge, and EXPLAINER while the folder is written. A docstring would enter the schema.
class FolderPhase(StrEnum):
    RANKER = "ranker"
    HUNTER = "hunter"
    VERIFIER = "verifier"
    EXPLAINER = "explainer"


Progress = Callable[[FolderPhase, str], None]
"""Is told the phase that a run is in, and a line for a person; the line may be empty."""


class FileState(StrEnum):
    REVIEWED = "reviewed"
    CHECKED = "checked"
    SKIPPED = "skipped"
    FAILED = "failed"


class FileResult(NamedTuple):
    path: str
    state: FileState
    reason: str | None = None
    change: str | None = None
    old_path: str | None = None
    added: int = 0
    removed: int = 0


class Outdated(NamedTuple):
    """A document or a rule that is no longer true of the code. `signal` says why."""

    path: str
    signal: str
    line: int | None = None


class Waiver(NamedTuple):
    path: str
    line: int
    rule_id: str
    reason: str
    is_new: bool
    is_used: bool


class Coverage(NamedTuple):
    documents: int = 0
    """The documents that are in force or proposed, and cover a changed file."""
    documents_judged: int = 0
    rules_checked: int = 0
    rules_judged: int = 0
    rules_unjudged: int = 0


class CandidateFinding(NamedTuple):
    """A claim as it was made, before anything was checked."""

    source: str
    path: str
    start: int
    end: int
    severity: str
    category: str
    title: str
    problem: str
    reason: str
    suggestion: str
    id: str = ""


# Why the challenge ended.
class Halt(StrEnum):
    TIME_BUDGET = "time_budget"
    MAX_ROUNDS = "max_rounds"
    REPEATED_CONTRADICTION = "repeated_contradiction"
    ALL_CANDIDATES_VERIFIED = "all_candidates_verified"
    NO_ACTIVE_CANDIDATES = "no_active_candidates"
    NO_NEW_EVIDENCE = "no_new_evidence"


MAX_ROUNDS = 3
MAX_ROUNDS_WITHOUT_EVIDENCE = 1
MAX_CONTRADICTIONS = 2
"""On one finding."""


class ChallengeRound(NamedTuple):
    challenged: int = 0
    passed: int = 0
    new_evidence: int = 0
    refuted: tuple[Rejected, ...] = ()
    unsettled: tuple[Finding, ...] = ()
    contradictions: tuple[str, ...] = ()
    """A signature for each verdict that its own evidence, or an earlier verdict, speaks against."""
    elapsed_ms: int = 0
    """Since the first round began."""
    halt: Halt | None = None
    """Why it is the last one. None also while its answers are still to come."""


def repeated_contradictions(rounds: Sequence[ChallengeRound]) -> list[str]:
    seen = Counter(signature for round_ in rounds for signature in round_.contradictions)
    return [signature for signature, times in seen.items() if times >= MAX_CONTRADICTIONS]


class ReviewRecord(NamedTuple):
    """How a review came to its findings, for the run folder."""

    change: Change
    origin: Origin
    plan: Plan
    hunter_names: tuple[str, ...]
    candidates: tuple[CandidateFinding, ...]
    rounds: tuple[ChallengeRound, ...]
    failed_phase: FolderPhase | None
    """The first in which a model gave no answer."""
    unwaivable: frozenset[str]


class PlannedRequest(NamedTuple):
    role: str
    subject: str
    tokens: int
    is_exact: bool
    """False where it depends on answers that are not in yet."""


class EntrySummary(NamedTuple):
    """An entry of a ledger, as a report tells of it."""

    id: str
    severity: str
    claim: str
    place: str
    remark: str = ""
    has_lapsed: bool = False
    """It is not fixed, but no longer counts against the change."""
    place_of: str | None = None
    """The id of the finding, if this is one of its other places."""


class RoundResult(NamedTuple):
    """What the ledger's loop decided, where this review counts as one of its rounds."""

    number: int
    action: str
    reason: str
    needs_disposition: tuple[str, ...]


class LedgerSummary(NamedTuple):
    """What the review did to its ledger."""

    path: str
    fixed: tuple[EntrySummary, ...]
    still_open: tuple[EntrySummary, ...]
    """The entries that were not raised again, and not shown to be fixed."""
    round: RoundResult | None
    is_written: bool = True


class WriteBack(NamedTuple):
    """What the review wrote to the store: new lessons, and the items that gained sources."""

    lessons: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    sources_added: int = 0


@dataclass(frozen=True)
class Report:
    run: str
    status: RunStatus
    target: str
    command: str = "review"
    files: tuple[FileResult, ...] = ()
    knowledge: tuple[DocumentSummary, ...] = ()
    findings: tuple[Finding, ...] = ()
    unchallenged: tuple[Finding, ...] = ()
    """The findings as they stood before the challenge and the gate, for `eval`."""
    rejected: tuple[Rejected, ...] = ()
    outdated: tuple[Outdated, ...] = ()
    older_outdated: int = 0
    """How many files the documents name that were gone even before this change."""
    waivers: tuple[Waiver, ...] = ()
    dismissals: tuple[DismissalSummary, ...] = ()
    touched: tuple[str, ...] = ()
    """Knowledge and config that the change edits or deletes. The base's version was used."""
    coverage: Coverage = field(default_factory=Coverage)
    failures: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    pending: tuple[PendingRequest, ...] = ()
    usage: Usage = field(default_factory=Usage)
    planned: tuple[PlannedRequest, ...] | None = None
    """Only in a dry run."""
    lenses: tuple[Lens, ...] = ()
    plan_notes: tuple[str, ...] = ()
    strengths: tuple[str, ...] = ()
    language: str = "en"
    record: ReviewRecord | None = None
    """None for `context` and `show`."""
    root: str = ""
    """Of the user's checkout, if there is one."""
    omitted: str = ""
    """A sentence on the work beside the target that its user may take for reviewed."""
    left_out_by_filter: int = 0
    lacks_answers: bool = False
    is_a_pull: bool = False
    folder: str | None = None
    written: WriteBack = field(default_factory=WriteBack)
    has_store: bool = True
    has_model: bool = False
    ledger: LedgerSummary | None = None
    against: tuple[str, ...] = ()
    matrix: tuple[TraceRow, ...] = ()
    carried_over: tuple[EntrySummary, ...] = ()
    tickets: tuple[Ticket, ...] = ()
    """Without their text."""
    answers: tuple[ThreadAnswer, ...] = ()
    reinstated: tuple[tuple[str, str], ...] = ()

    @property
    def is_finished(self) -> bool:
        return self.status.is_finished

    @property
    def counts(self) -> Counter[Severity]:
        return Counter(finding.severity for finding in self.findings)

    def exit_code(self, fail_on: Severity | None) -> Exit:
        return self.status.exit_code((finding.severity for finding in self.findings), fail_on)
