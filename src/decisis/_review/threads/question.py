"""A question about a posted finding, and what comes of it. All texts are masked."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from decisis._review.points import CheckedPoint


class Question(NamedTuple):
    """`run.json` holds these fields in this order."""

    id: str
    author: str
    text: str
    earlier: str
    """What was said in its thread before it."""
    key: str
    """Of the finding, on the pull request."""
    entries: Sequence[str]
    """The ids of that finding's places in the ledger."""
    title: str
    problem: str
    """As it was posted. Empty if its comment withholds the details."""


class Withdrawal(NamedTuple):
    to: str
    """The id of the objection."""
    entries: Sequence[str]
    argument: str
    """What the verifier was told."""


class AnswerOutcome(StrEnum):
    STANDS = "stands"
    WITHDRAWN = "withdrawn"
    NOT_CONFIRMED = "not_confirmed"
    """The answer would have given in, and the verifier did not."""
    CHECKED = "checked"
    """The answer gives in, but a check found it, which no model overrules."""
    SETTLED = "settled"
    """It was fixed, dismissed or withdrawn before."""


@dataclass(frozen=True)
class ThreadAnswer:
    question: Question
    outcome: AnswerOutcome
    points: tuple[CheckedPoint, ...] = ()
    is_withheld: bool = False
    """Only the outcome is posted, as with the finding's own details."""
    withdrawn: Sequence[str] = ()
    argument: str = ""

    @property
    def withdrawal(self) -> Withdrawal:
        return Withdrawal(self.question.id, self.withdrawn, self.argument)
