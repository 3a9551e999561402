"""A review in each `--format`, and the one that is `json`."""

import os
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from decisis._core.text import count, first_few
from decisis._findings.finding import Finding, Trial, unnumbered_title
from decisis._findings.gates import posting_of
from decisis._findings.places import all_places
from decisis._findings.report import SCHEMA, knowledge_json
from decisis._output import escape
from decisis._output.formats import Format, write, write_blocks
from decisis._review.report import ci, sections, short
from decisis._review.report.answers import answer_json
from decisis._review.report.findings import label, lowered_from, proof_by_test
from decisis._review.report.summary import headline, next_step
from decisis._review.result import LedgerSummary, Report

_MOST_NAMED = 50
FOR_CI: dict[str, Callable[[Report], str]] = {
    "sarif": ci.render_sarif,
    "rdjson": ci.render_rdjson,
    "gitlab": ci.render_gitlab,
    "github": ci.render_github,
}


def render(report: Report, form: Format) -> str:
    if form.name in FOR_CI:
        return FOR_CI[form.name](report)
    if form.name == "html":
        from decisis._review.report import page  # Few runs ask for a page.

        return page.render_html(report)
    if form.name == "quickfix":
        return "".join(quickfix(place, report.root) for place in all_places(report.findings))
    layout = sections if form.is_verbose or report.command == "context" else short
    return write(form, layout.blocks(report, form.name), lambda: _as_json(report))


def render_hook(report: Report, form: Format, *, has_passed: bool) -> str:
    if form.is_verbose:
        return write_blocks(
            form, [*sections.blocks(report, form.name), *([] if has_passed else [short.ways_on(report)])]
        )
    if has_passed:
        return f"decisis: {escape.line(short.passed_hook(report))}\n"
    return write_blocks(form, short.blocked_hook(report, form.name))


def quickfix(place: Finding, root: str) -> str:
    """An editor opens the path from the current folder."""
    anchor = place.anchor
    path = os.path.relpath(Path(root, anchor.path)) if root else anchor.path
    first = "" if anchor.removed else next(iter(anchor.quoted), "")
    column, title = len(first) - len(first.lstrip()) + 1, unnumbered_title(place.title)
    return escape.line(f"{path}:{anchor.start}:{column}: {label(place.severity)}: {title} [{place.short_id}]") + "\n"


def notes_for_stderr(report: Report, form: Format) -> Iterator[str]:
    """What a format for CI or an editor has no place for, and stderr must tell."""
    if form.name in ("rdjson", "gitlab", "quickfix"):
        yield headline(report)  # An empty list cannot tell a clear review from one that read nothing.
    if form.name == "quickfix":
        yield from (f"decisis: {failure}" for failure in report.failures)
        if not report.is_finished:
            yield next_step(report)
    if form.name in (*FOR_CI, "quickfix"):
        yield from (f"decisis: warning: {warning}" for warning in report.warnings)


def _as_json(report: Report) -> dict[str, Any]:
    planned = report.planned
    return {
        "schema": SCHEMA,
        "run": report.run,
        "status": report.status,
        "headline": headline(report),
        "target": report.target,
        "files": [file._asdict() for file in report.files],
        "knowledge": [knowledge_json(document) for document in report.knowledge],
        "findings": [finding_json(finding) for finding in report.findings],
        "rejected": [asdict(rejection) for rejection in report.rejected],
        "outdated": [stale._asdict() for stale in report.outdated],
        "older_outdated": report.older_outdated,
        "waivers": [waiver._asdict() for waiver in report.waivers],
        "dismissals": [dismissal._asdict() for dismissal in report.dismissals],
        "touched": report.touched,
        "coverage": report.coverage._asdict(),
        "failures": report.failures,
        "warnings": report.warnings,
        "pending": [request._asdict() for request in report.pending],
        "planned": None if planned is None else [request._asdict() for request in planned],
        "lenses": report.lenses,
        "plan_notes": report.plan_notes,
        "strengths": report.strengths,
        "written": report.written._asdict(),
        "folder": report.folder,
        "ledger": report.ledger and _ledger_json(report.ledger),
        "against": report.against,
        "matrix": [row._asdict() for row in report.matrix],
        "carried_over": [entry._asdict() for entry in report.carried_over],
        "tickets": [
            {key: getattr(each, key) for key in ("key", "url", "problem", "is_certain")} | {"is_read": not each.problem}
            for each in report.tickets
        ],
        "usage": report.usage.to_json(),
    } | ({"answers": list(map(answer_json, report.answers))} if report.is_a_pull else {})


def finding_json(finding: Finding) -> dict[str, Any]:
    anchor, citation = finding.anchor, finding.citation
    return {
        "id": finding.id,
        "severity": finding.severity,
        "category": finding.category,
        "path": anchor.path,
        "start_line": anchor.start,
        "end_line": anchor.end,
        "title": finding.title,
        "problem": _problem(finding),
        "reason": finding.reason,
        "suggestion": finding.suggestion,
        "evidence_level": finding.evidence,
        "rule_id": finding.rule_id,
        "rule_source": citation and citation.source,
        "rule_line": citation and citation.line,
        "rule_quote": citation and citation.quote,
        "rule_level": citation and citation.level,
        "quote": "\n".join(anchor.quoted),
        "quote_is_removed": anchor.removed,
        "replacement": finding.replacement,
        "lens": finding.lens,
        "trigger": finding.trigger,
        "impact": finding.impact,
        "axes": finding.axes._asdict(),
        "evidence": _evidence_json(finding),
        "test": finding.trial and _trial_json(finding.trial),
        "post_policy": posting_of(finding).policy,
        "reported_severity": lowered_from(finding),
        "severity_by_source": dict(finding.votes),
        "candidates": finding.merged_from,
        "found_by": finding.found_by,
        "ledger_id": finding.ledger_id,
        "deferred_to": finding.deferred_to,
        "other_places": [finding_json(place) for place in finding.other_places],
    }


def _problem(finding: Finding) -> str:
    """A program that shows only this still names every place."""
    places = [str(place.anchor) for place in finding.places]
    where = f" It shows in {count(len(places), 'place')}: {first_few(places, _MOST_NAMED)}." if places[1:] else ""
    return finding.problem + where


def _evidence_json(finding: Finding) -> list[dict[str, Any]]:
    listed = [each._asdict() | {"type": each.kind} for each in finding.proofs]
    if trial := finding.proving_test:
        usual = {"by": "tool", "path": trial.path, "line": 1, "note": proof_by_test(trial), "tool": trial.tool}
        listed.append(usual | {"is_removed": False, "type": "test", "command": trial.command})
    return listed


def _trial_json(trial: Trial) -> dict[str, Any]:
    return {
        "result": trial.result,
        "summary": trial.summary,
        **{key: getattr(trial, key) or None for key in ("tool", "command", "path", "code", "on_head", "on_base")},
        "is_green_with_fix": trial.is_green_with_fix,
        "error": trial.error or None,
    }


def _ledger_json(ledger: LedgerSummary) -> dict[str, Any]:
    return {
        "path": ledger.path,
        "is_written": ledger.is_written,
        "fixed": [entry._asdict() for entry in ledger.fixed],
        "still_open": [entry._asdict() for entry in ledger.still_open],
        "round": ledger.round and ledger.round._asdict(),
    }
