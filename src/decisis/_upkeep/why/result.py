"""What `why` found. All of its text is masked."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from decisis._knowledge.status.statuses import DecisionStatus
from decisis._run.host import PendingRequest
from decisis._run.status import RunStatus
from decisis._run.usage import Usage


class SourceKind(StrEnum):
    KNOWLEDGE = "knowledge"
    COMMENT = "comment"
    COMMIT = "commit"
    PULL = "pull_request"


class QuotedText(NamedTuple):
    text: str
    line: int | None = None


@dataclass(frozen=True)
class FoundSource:
    kind: SourceKind
    ref: str
    """`path:line`, a commit in short, or `owner/name#N`."""
    title: str
    reason: str
    """Why it is shown."""
    quotes: tuple[QuotedText, ...] = ()
    path: str | None = None
    line: int | None = None
    status: DecisionStatus | None = None
    successors: tuple[str, ...] = ()
    commit: str | None = None
    author: str | None = None
    date: str | None = None
    pull_request: int | None = None
    url: str | None = None
    pull_name: str = ""
    """In its forge's words: for a commit such as `pull request #12`, and for a pull request the noun alone."""

    @property
    def status_note(self) -> str:
        """Such as "superseded by PATH". Empty for what is simply in force."""
        if self.status is DecisionStatus.PROPOSED:
            return "only proposed"
        if self.status is None or self.status is DecisionStatus.ACCEPTED:
            return ""
        said = self.status.label
        by = " by " if self.status in (DecisionStatus.SUPERSEDED, DecisionStatus.AMENDED) else "; see "
        return f"{said}{by}{', '.join(self.successors)}" if self.successors else said

    @property
    def byline(self) -> str:
        pull = self.pull_name if self.kind is SourceKind.COMMIT else ""
        return " · ".join(filter(None, [self.date, self.author, pull, self.reason]))


class BackedClaim(NamedTuple):
    text: str
    source: str
    """The `ref` of a source."""
    quote: str


class RejectedClaim(NamedTuple):
    text: str
    reason: str


@dataclass(frozen=True)
class Gaps:
    """What was not read while the sources were gathered."""

    notes: list[str]
    """By choice, or for a limit."""
    failures: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class WhyResult:
    run: str
    query: str
    code: list[QuotedText]
    """The lines that were asked about."""
    sources: list[FoundSource]
    notes: list[str]
    failures: list[str]
    """Of a source, or of the model."""
    usage: Usage
    claims: Sequence[BackedClaim] = ()
    rejected: Sequence[RejectedClaim] = ()
    pending: tuple[PendingRequest, ...] = ()
    is_answered: bool = False

    @property
    def status(self) -> RunStatus:
        otherwise = RunStatus.COMPLETE if self.is_answered else RunStatus.SOURCES_ONLY
        return RunStatus.of(is_waiting=bool(self.pending), has_failed=bool(self.failures), otherwise=otherwise)
