"""What the models made of a change, and what they could not."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from decisis._core.finding import Finding, Rejected
from decisis._knowledge.rank import Ranked
from decisis._models.host import Pending
from decisis._models.protocol import NoAnswerError, WaitingError
from decisis._models.usage import Usage
from decisis._review.result import Outdated, PlannedRequest

Progress = Callable[[str], None]


@dataclass
class Outcome:
    consulted: list[Ranked]
    findings: list[Finding] = field(default_factory=list)
    rejected: list[Rejected] = field(default_factory=list)
    outdated: list[Outdated] = field(default_factory=list)
    departures: dict[str, str] = field(default_factory=dict)
    judged_documents: set[str] = field(default_factory=set)
    judged_rules: set[str] = field(default_factory=set)
    known_rules: set[str] = field(default_factory=set)
    reviewed_paths: set[str] = field(default_factory=set)
    failed_paths: dict[str, str] = field(default_factory=dict)
    waiting_paths: set[str] = field(default_factory=set)
    failures: dict[str, list[str]] = field(default_factory=dict)
    """By reason, what it befell."""
    pending: list[Pending] = field(default_factory=list)
    planned: list[PlannedRequest] | None = None
    warnings: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)

    def miss(self, error: NoAnswerError, task: str, paths: Iterable[str]) -> None:
        """Note a task that has no answer, and the files that therefore lack one."""
        if isinstance(error, WaitingError):
            self.waiting_paths.update(paths)
        else:
            self.failures.setdefault(str(error), []).append(task)
            self.failed_paths |= dict.fromkeys(paths, str(error))
