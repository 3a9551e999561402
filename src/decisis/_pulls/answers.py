"""An answer as it is posted. A model's words and the repository's are escaped."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from decisis._core.text import clip, squeeze
from decisis._findings.report import excerpt
from decisis._forges.protocol import PullComment
from decisis._output.escape import fenced, markdown, span
from decisis._pulls.discussion import marker
from decisis._pulls.threads import MOST_ANSWERS, DueComment
from decisis._review.points import CheckedPoint
from decisis._review.threads.question import AnswerOutcome, ThreadAnswer, Withdrawal

_MOST_QUOTED_LINES = 8
_WITHHELD = "The details of this finding are kept out of this thread; the run's report has the answer."
_NOT_BACKED = "There is no answer to this that a quote from the repository bears out."
_NOT_CONFIRMED = "The verifier did not confirm, from the code, that this refutes the finding."
_HOW_TO_DISMISS = "A maintainer can settle it with `decisis: dismiss {key} REASON`."


@dataclass(frozen=True)
class PublicAnswer:
    """What `pull.json` keeps of an answer: no more than may be shown in public."""

    to: str
    """The id of the question."""
    outcome: AnswerOutcome
    points: tuple[CheckedPoint, ...]
    is_withheld: bool
    withdrawal: Withdrawal

    @classmethod
    def of(cls, answer: ThreadAnswer) -> "PublicAnswer":
        # Points that argue for a withdrawal would be misleading where there is none.
        points = () if answer.is_withheld or answer.outcome is AnswerOutcome.NOT_CONFIRMED else answer.points
        return cls(answer.question.id, answer.outcome, points, answer.is_withheld, answer.withdrawal)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "PublicAnswer":
        points = tuple(CheckedPoint(*fields) for fields in stored["points"])
        withdrawal = Withdrawal(*stored["withdrawal"])
        return cls(stored["to"], AnswerOutcome(stored["outcome"]), points, stored["is_withheld"], withdrawal)


class NewAnswer(NamedTuple):
    to: PullComment
    key: str
    body: str


def ready_answer(due: DueComment) -> NewAnswer:
    return _answer(due, {}, [due.ready_answer])


def model_answer(due: DueComment, answer: PublicAnswer, withdraws: list[str], still_open: Collection[str]) -> NewAnswer:
    """`withdraws` and `still_open` are keys of the finding's places."""
    state = {"withdraws": withdraws, "argument": answer.withdrawal.argument} if withdraws else {}
    return _answer(due, state, [*_reasons(answer), _verdict(due.key, answer.outcome, withdraws, still_open)])


def _answer(due: DueComment, state: Mapping[str, object], blocks: list[str]) -> NewAnswer:
    """Where there is no thread, it has to say what it answers."""
    asker = "" if due.comment.thread else f"To {span(due.comment.author)}{f', on {due.key}' if due.key else ''}:"
    last = f"<sub>That makes {MOST_ANSWERS} answers, and no further one will come here.</sub>" if due.is_last else ""
    body = "\n\n".join(filter(None, [marker("answer", {"to": due.id, "key": due.key, **state}), asker, *blocks, last]))
    return NewAnswer(due.comment, due.key, body)


def _reasons(answer: PublicAnswer) -> Iterator[str]:
    if answer.outcome is AnswerOutcome.NOT_CONFIRMED:
        yield _NOT_CONFIRMED
    elif not answer.points:
        yield _WITHHELD if answer.is_withheld else _NOT_BACKED
    for point in answer.points:
        place = span(f"{point.path}:{point.line}") + (", before the change" if point.is_removed else "")
        yield f"{markdown(clip(squeeze(point.text), 600))} ({place})"
        yield fenced([text for _, text in excerpt((("", row) for row in point.quote.split("\n")), _MOST_QUOTED_LINES)])


def _verdict(key: str, outcome: AnswerOutcome, withdrawn: list[str], still_open: Collection[str]) -> str:
    if withdrawn:
        rest = f" It stands at {', '.join(still_open)}." if still_open else ""
        return f"**The verifier agrees, and {', '.join(withdrawn)} is withdrawn.**{rest}"
    if not still_open:
        return ""
    if outcome is AnswerOutcome.CHECKED:
        return f"**{key} stands,** as a check raised it, and no model overrules one. {_HOW_TO_DISMISS.format(key=key)}"
    return f"**{key} stands.** {_HOW_TO_DISMISS.format(key=key)}"
