"""What a stage of a review returns. The pipeline adds these up, and the report is built from the sum."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

from decisis._core.text import digest
from decisis._findings.finding import Finding, Rejected, TraceRow, Witness
from decisis._knowledge.ranking.documents import Ranked
from decisis._knowledge.rules.rule import Rule
from decisis._models.protocol import NoAnswerError, WaitingError
from decisis._review.dismissals.summary import DismissalSummary
from decisis._review.result import CandidateFinding, ChallengeRound, FolderPhase, Outdated, PlannedRequest, Waiver
from decisis._review.threads.question import ThreadAnswer

if TYPE_CHECKING:
    from decisis._models.roles.role import ReplyClaim


class UnfinishedTask(NamedTuple):
    """A task that failed or waits for the host, and the files that are not fully reviewed because of it."""

    name: str
    reason: str
    paths: tuple[str, ...] = ()
    is_waiting: bool = False
    phase: FolderPhase | None = None
    """None unless it was a model's task."""
    reason_for_file: str = ""
    """What the report says beside each of those files, if not `reason`."""

    @classmethod
    def of(
        cls, error: NoAnswerError, name: str, paths: Iterable[str] = (), phase: FolderPhase = FolderPhase.HUNTER
    ) -> Self:
        return cls(name, str(error), tuple(paths), isinstance(error, WaitingError), phase)


class Omission(NamedTuple):
    """What was left out of a request to fit the model's context window, if anything."""

    task: str
    left_out: tuple[str, ...]
    paths: Sequence[str]


class ModelClaim(NamedTuple):
    """What a model said of the code. Nothing of it has been checked."""

    claim: "ReplyClaim"
    model: str
    rules: Sequence[Rule] = ()
    """Those that the model was given, and so may cite."""
    is_withdrawn: bool = False
    is_confidential: bool = False
    """Its request could see a confidential rule or a private ticket."""


# The event loop of Python 3.11 takes the repr of its result, which would spell out a document for each passage.
@dataclass(frozen=True, kw_only=True, repr=False)
class StageResult:
    """Every field is a tuple, so that any two results can be joined. A stage fills only its own fields."""

    # From any stage.
    findings: tuple[Finding, ...] = ()
    candidates: tuple[CandidateFinding, ...] = ()
    rejected: tuple[Rejected, ...] = ()
    outdated: tuple[Outdated, ...] = ()
    reviewed_paths: tuple[str, ...] = ()
    """The files that a model has read."""
    unfinished: tuple[UnfinishedTask, ...] = ()
    omissions: tuple[Omission, ...] = ()
    warnings: tuple[str, ...] = ()

    # From rerank and investigate.
    documents: tuple[Ranked, ...] = ()
    """The documents that the review goes by."""
    rule_counts: tuple[tuple[str, int], ...] = ()
    """The path of each document that a model has read, with the number of its rules."""
    rules: tuple[Rule, ...] = ()
    """The prose rules that cover a changed file."""
    decisions: tuple[Rule, ...] = ()
    """The rules that hunters and verifiers are told of."""

    # From compare, trace and hunt.
    claims: tuple[ModelClaim, ...] = ()
    judged_rule_ids: tuple[str, ...] = ()
    earlier_rules: tuple[Rule, ...] = ()
    """The rules that an earlier review's breaches cite, whether or not they were chosen this time."""
    departures: tuple[tuple[str, str], ...] = ()
    """Each document that the description says the change departs from, with the words."""
    message_hashes: tuple[str, ...] = ()
    """A hash of each commit message that an earlier review's answers were given."""
    matrix: tuple[TraceRow, ...] = ()
    strengths: tuple[str, ...] = ()

    # From waive, merge, challenge and retest, in that order.
    waivers: tuple[Waiver, ...] = ()
    """Those that were used, and those that the change adds."""
    unchallenged: tuple[Finding, ...] = ()
    rounds: tuple[ChallengeRound, ...] = ()
    retests: tuple[tuple[str, Witness], ...] = ()
    """The id of each ledger entry whose test was run again, with how that ended."""

    # From dismiss.
    dismissals: tuple[DismissalSummary, ...] = ()
    """Those that were used, and those that the change adds."""
    dismissed: tuple[tuple[Finding, str, str], ...] = ()
    """For the ledger: each place that was left out, with the id and the reason of its dismissal."""

    # From the threads of a pull request.
    answers: tuple[ThreadAnswer, ...] = ()
    withdrawn: tuple[str, ...] = ()
    """The ids of the ledger's entries that an objection has refuted, now or earlier."""
    reinstated: tuple[tuple[str, str], ...] = ()
    """Each earlier objection and entry whose withdrawal no longer holds."""

    # From the pipeline itself.
    hunter_names: tuple[str, ...] = ()
    planned: tuple[PlannedRequest, ...] = ()
    """In a dry run, the requests that the stages would make."""

    @classmethod
    def joined(cls, results: Iterable[Self]) -> Self:
        results = list(results)
        names = (field.name for field in fields(cls))
        return cls(**{name: tuple(chain(*(getattr(result, name) for result in results))) for name in names})

    def __add__(self, other: Self) -> Self:
        return self.joined([self, other])

    def revised_by(self, later: Self) -> Self:
        """Adds the result of a stage that was given the findings: those that it returns take their place."""
        return replace(self + later, findings=later.findings)

    def as_confidential(self) -> Self:
        return replace(self, claims=tuple(claim._replace(is_confidential=True) for claim in self.claims))

    @property
    def failures(self) -> list[UnfinishedTask]:
        return [task for task in self.unfinished if not task.is_waiting]

    @property
    def waiting_paths(self) -> set[str]:
        """The files on which the host still has to answer."""
        return {path for task in self.unfinished if task.is_waiting for path in task.paths}


def admit(outcomes: Iterable[tuple[CandidateFinding, Finding | Rejected]]) -> StageResult:
    """Gives each candidate an id, by which the run folder links it to the finding or the rejection that it became."""
    candidates, findings, rejected = [], [], []
    seen: Counter[str] = Counter()
    for candidate, outcome in outcomes:
        key = digest(*map(str, candidate))[:12]
        seen[key] += 1
        name = f"{key}-{seen[key]}"
        candidates.append(candidate._replace(id=name))
        if isinstance(outcome, Finding):
            findings.append(replace(outcome, merged_from=(name,)))
        else:
            rejected.append(replace(outcome, candidates=(name,)))
    return StageResult(findings=tuple(findings), candidates=tuple(candidates), rejected=tuple(rejected))


def model_claims(
    model: str, claims: Iterable["ReplyClaim"], withdrawn: Iterable["ReplyClaim"], rules: Sequence[Rule]
) -> tuple[ModelClaim, ...]:
    return (
        *(ModelClaim(claim, model, is_withdrawn=True) for claim in withdrawn),
        *(ModelClaim(claim, model, rules) for claim in claims),
    )
