"""A finding as `show` gives it."""

from dataclasses import dataclass, field

from decisis._findings.finding import Finding
from decisis._review.points import CheckedPoint
from decisis._review.result import Report
from decisis._run.host import PendingRequest
from decisis._run.status import RunStatus
from decisis._run.usage import Usage


@dataclass(frozen=True)
class ShownFinding:
    finding: Finding
    review: Report
    question: str = ""
    run: str | None = None
    status: RunStatus = RunStatus.COMPLETE
    answer: tuple[CheckedPoint, ...] = ()
    dropped: int = 0
    """The points whose quotes were not found."""
    failures: tuple[str, ...] = ()
    pending: tuple[PendingRequest, ...] = ()
    usage: Usage = field(default_factory=Usage)
