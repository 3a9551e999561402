"""What `fix` was asked to do, and what came of it."""

from dataclasses import dataclass
from enum import StrEnum

from decisis._core.errors import Exit
from decisis._findings.finding import Finding
from decisis._repo.line_edits import FilePatches
from decisis._review.options import ProveOptions
from decisis._run.host import PendingRequest
from decisis._run.status import RunStatus
from decisis._run.usage import Usage


@dataclass(frozen=True)
class FixOptions:
    ids: tuple[str, ...] = ()
    """If empty, all findings that were confirmed."""
    dry_run: bool = False
    prove: ProveOptions | None = None
    keeps_tests: bool = False


@dataclass
class NotFixedError(Exception):
    """Why a finding, or one patch for it, came to nothing."""

    reason: str
    detail: str = ""
    """What a test printed, masked. It is for the next attempt, and for the user."""


@dataclass
class UnfinishedFixError(Exception):
    """A model has failed or waits, or a check or the tests could not run, so that nothing is known of the patch."""

    reason: str


class FixState(StrEnum):
    FIXED = "fixed"
    ALREADY_FIXED = "already_fixed"
    NOT_FIXED = "not_fixed"
    UNFINISHED = "unfinished"


@dataclass(frozen=True)
class FixOutcome:
    finding: Finding
    state: FixState
    reason: str = ""
    """Why it is not fixed; or how a model's patch fixes it."""
    detail: str = ""
    patch: FilePatches = ()
    is_by_model: bool = False
    diff: tuple[str, ...] = ()
    """The patch as a report shows it, masked."""
    passed: tuple[str, ...] = ()
    """Each trial that the patch has passed, in words."""
    is_proved: bool = False
    """Its test failed before the patch, and passes with it."""
    kept_test: str | None = None
    lacks_its_test: bool = False
    """It was to be kept, and could not be."""


@dataclass(frozen=True)
class FixReport:
    run: str
    status: RunStatus
    review: str
    """The id of the review's run."""
    target: str
    is_of_staged: bool
    is_tested: bool
    outcomes: tuple[FixOutcome, ...]
    left_alone: int
    """The findings that were not confirmed, or that the user has rejected or deferred."""
    files: tuple[str, ...]
    """Those that were written, or that a dry run would write."""
    patch: bytes | None
    """For `git apply`; only in a dry run."""
    warnings: tuple[str, ...]
    pending: tuple[PendingRequest, ...]
    usage: Usage

    def count(self, state: FixState) -> int:
        return sum(outcome.state is state for outcome in self.outcomes)

    @property
    def exit_code(self) -> Exit:
        is_left = self.count(FixState.NOT_FIXED) or any(each.lacks_its_test for each in self.outcomes)
        return self.status.exit_code() or (Exit.FINDINGS if is_left else Exit.DONE)
