"""What `fix` did, as blocks and as JSON."""

from collections.abc import Iterator
from typing import Any

from decisis._core.text import count, first_few, lines_of
from decisis._fixes.result import FixOutcome, FixReport, FixState
from decisis._output.blocks import Block, Card, Cards, Headline, Paragraph, Patch, Tone, bullet_section
from decisis._output.formats import Format, write
from decisis._run.report import failures_and_pending, how_to_answer, usage_line
from decisis._run.status import RunStatus

_MOST_LINES_OF_DETAIL = 20


def render(report: FixReport, form: Format) -> str:
    return write(form, _blocks(report), lambda: _as_json(report))


def headline(report: FixReport) -> str:
    if report.status is RunStatus.WAITING:
        return f"WAITING for {count(len(report.pending), 'answer')}; nothing is written yet."
    states = [f"{report.count(state):,} {_label(state, report)}" for state in FixState if report.count(state)]
    tally = f"{count(len(report.outcomes), 'finding')} in {report.target}: {', '.join(states)}."
    parts = [
        "INCOMPLETE." if report.status is RunStatus.INCOMPLETE else "",
        "Dry run: nothing was written." if report.patch is not None else "",
        tally if states else f"The latest review, of {report.target}, has no confirmed finding to fix.",
    ]
    if report.left_alone:
        parts.append(f"Left alone, as unconfirmed, dismissed or deferred: {report.left_alone:,}.")
    return " ".join(filter(None, parts))


def _blocks(report: FixReport) -> Iterator[Block]:
    tone: Tone = "bad" if report.status is RunStatus.INCOMPLETE else "warn" if report.exit_code else "plain"
    yield Headline("fix", headline(report), tone)
    yield from failures_and_pending((), report.pending)
    for outcome in report.outcomes:
        yield Cards([_card(outcome, report)])
        if outcome.diff:
            yield Patch(outcome.diff)
    yield bullet_section("Warnings", report.warnings)
    yield Paragraph(" ".join(_next_steps(report)), "dim")
    if report.usage.calls and not report.pending:
        yield Paragraph(usage_line(report.usage), "dim")


def _label(state: FixState, report: FixReport) -> str:
    return "can be fixed" if state is FixState.FIXED and report.patch is not None else state.replace("_", " ")


def _card(outcome: FixOutcome, report: FixReport) -> Card:
    finding, detail = outcome.finding, lines_of(outcome.detail)[-_MOST_LINES_OF_DETAIL:]
    fields = {
        "How" if outcome.state is FixState.FIXED else "Why": _sentence(outcome.reason),
        "Tried": _sentence("; ".join(outcome.passed)),
        "Test": f"Kept as `{outcome.kept_test}`." if outcome.kept_test else "",
    }
    places = count(len(finding.places), "place") if finding.other_places else ""
    return Card(
        finding.severity,
        _label(outcome.state, report),
        finding.title,
        str(finding.anchor),
        " · ".join(filter(None, [finding.short_id, places, "patch by a model" if outcome.is_by_model else ""])),
        is_settled=outcome.state in (FixState.FIXED, FixState.ALREADY_FIXED),
        fields=[(name, text) for name, text in fields.items() if text],
        test=detail,
    )


def _sentence(text: str) -> str:
    return text and f"{text[0].upper()}{text[1:].rstrip('.。')}."


def _next_steps(report: FixReport) -> Iterator[str]:
    if report.status is RunStatus.WAITING:
        yield how_to_answer(report.run)
        return
    if report.files and report.patch is None:
        yield f"Changed {first_few([f'`{path}`' for path in report.files])}. Nothing was staged or committed."
    if report.files and not report.is_tested:
        yield "The code was not compiled or run, and may lack an import; `--prove` runs the tests near it."
    is_mended = report.count(FixState.FIXED) or report.count(FixState.ALREADY_FIXED)
    if report.is_of_staged and is_mended and report.patch is None:
        yield "The fixes are in your working tree: `git add` them before you commit."
    if report.status is RunStatus.INCOMPLETE:
        yield "Mend what failed, and run it again for the rest: any answers that did arrive are cached."


def _as_json(report: FixReport) -> dict[str, Any]:
    return {
        "schema": "decisis.fix.v1",
        "run": report.run,
        "status": report.status,
        "headline": headline(report),
        "review": report.review,
        "fixes": [_outcome_json(outcome) for outcome in report.outcomes],
        "left_alone": report.left_alone,
        "files": report.files,
        "patch": None if report.patch is None else report.patch.decode(errors="surrogateescape"),
        "warnings": report.warnings,
        "pending": [request._asdict() for request in report.pending],
        "usage": report.usage.to_json(),
    }


def _outcome_json(outcome: FixOutcome) -> dict[str, Any]:
    finding = outcome.finding
    return {
        "id": finding.id,
        "ledger_id": finding.ledger_id,
        "title": finding.title,
        "path": finding.anchor.path,
        "start_line": finding.anchor.start,
        "state": outcome.state,
        "reason": outcome.reason,
        "detail": outcome.detail,
        "diff": "".join(f"{row}\n" for row in outcome.diff),
        "is_by_model": outcome.is_by_model,
        "is_proved": outcome.is_proved,
        "passed": outcome.passed,
        "kept_test": outcome.kept_test,
    }
