"""The answers to questions, in a report."""

from collections.abc import Iterable, Iterator
from typing import Any

from decisis._findings.report import excerpt
from decisis._output.blocks import Block, Code, Paragraph, Section
from decisis._review.points import CheckedPoint
from decisis._review.threads.question import AnswerOutcome, ThreadAnswer

_MOST_QUOTED_LINES = 6
_OUTCOMES = {
    AnswerOutcome.STANDS: "The finding stands.",
    AnswerOutcome.WITHDRAWN: "The verifier agrees, and withdraws the finding.",
    AnswerOutcome.NOT_CONFIRMED: "The verifier does not agree, so the finding stands, and this is not posted.",
    AnswerOutcome.CHECKED: "A check raised the finding, so it stands.",
    AnswerOutcome.SETTLED: "The finding is no longer open.",
}


def point_blocks(points: Iterable[CheckedPoint]) -> Iterator[Block]:
    for point in points:
        yield Paragraph(f"{point.text} (`{point.path}:{point.line}`{', before the change' * point.is_removed})")
        rows = ((str(number), text) for number, text in enumerate(point.quote.split("\n"), point.line))
        yield Code(excerpt(rows, _MOST_QUOTED_LINES))


def answer_section(answer: ThreadAnswer) -> Section:
    question, withheld = answer.question, " Only that is posted." * answer.is_withheld
    outcome = Paragraph(_OUTCOMES[answer.outcome] + withheld, "bold")
    return Section(f"Answer to {question.author} on {question.key}", [*point_blocks(answer.points), outcome])


def answer_json(answer: ThreadAnswer) -> dict[str, Any]:
    return {
        "key": answer.question.key,
        "to": answer.question.author,
        "question": answer.question.text,
        "points": [point._asdict() for point in answer.points],
        "outcome": answer.outcome,
        "is_withheld": answer.is_withheld,
    }
