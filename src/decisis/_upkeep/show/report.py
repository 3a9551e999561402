"""One finding, and the answer to a question about it, in each format."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from decisis._core.text import count
from decisis._output.blocks import Block, Headline, Paragraph, Section
from decisis._output.formats import Format, write
from decisis._review.report import sections
from decisis._review.report.answers import point_blocks
from decisis._review.report.formats import finding_json, quickfix
from decisis._run.report import failures_and_pending, how_to_answer, usage_line
from decisis._run.status import RunStatus
from decisis._upkeep.show.result import ShownFinding


def render(shown: ShownFinding, form: Format) -> str:
    if form.name == "quickfix":
        return "".join(quickfix(place, shown.review.root) for place in shown.finding.places)
    return write(form, _blocks(shown, form.name), lambda: _as_json(shown))


def _blocks(shown: ShownFinding, form: str) -> Iterator[Block]:
    """`_cli/destination.py` knows the headline."""
    state = {RunStatus.WAITING: "WAITING for an answer. ", RunStatus.INCOMPLETE: "INCOMPLETE: no answer came. "}
    text = f"Finding {shown.finding.short_id} of the review of {shown.review.target}."
    yield Headline("show", state.get(shown.status, "") + text, "plain" if shown.status.is_finished else "warn")
    yield from failures_and_pending(shown.failures, shown.pending)
    if shown.pending and shown.run:
        yield Paragraph(how_to_answer(shown.run), "dim")
        return
    yield Section("Finding", [sections.cards([shown.finding], form)])
    if not shown.question:
        yield sections.hint(replace(shown.review, findings=(shown.finding,)), shown.finding.short_id)
    elif shown.status.is_finished:
        yield Section(f"Asked: {shown.question}", list(_answer(shown)))
        yield Paragraph(usage_line(shown.usage), "dim")


def _answer(shown: ShownFinding) -> Iterator[Block]:
    yield from point_blocks(shown.answer)
    if not shown.answer:
        yield Paragraph("The model gave no answer that the repository bears out.")
    if shown.dropped:
        yield Paragraph(f"Dropped, for a quote that is not there: {count(shown.dropped, 'claim')}.", "dim")


def _as_json(shown: ShownFinding) -> dict[str, Any]:
    return {
        "schema": "decisis.show.v1",
        "run": shown.run,
        "status": shown.status,
        "review": shown.review.run,
        "finding": finding_json(shown.finding),
        "question": shown.question or None,
        "answer": [point._asdict() for point in shown.answer],
        "dropped": shown.dropped,
        "failures": shown.failures,
        "pending": [request._asdict() for request in shown.pending],
        "usage": shown.usage.to_json(),
    }
