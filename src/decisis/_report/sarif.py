"""The report as SARIF 2.1.0."""

import re
from typing import Any
from urllib.parse import quote

from decisis import __version__
from decisis._core import inert
from decisis._core.finding import Finding, Severity
from decisis._report import remarks, wording
from decisis._report.jsonform import dumps
from decisis._review.result import Report
from decisis._review.weighing.gates import posting_of

_LEVELS = {Severity.MUST_FIX: "error", Severity.SHOULD_FIX: "warning", Severity.NOTE: "none"}


def render_sarif(report: Report) -> str:
    rules = {_rule_id(finding): _rule(finding) for finding in report.findings}
    notes = [wording.headline(report), *report.failures]
    level = "note" if report.is_finished else "error"
    invocation = {
        "executionSuccessful": report.is_finished,
        "toolExecutionNotifications": [{"level": level, "message": _message(note)} for note in notes],
    }
    run = {
        "invocations": [invocation],
        "tool": {"driver": {"name": "Decisis", "version": __version__, "rules": list(rules.values())}},
        "results": [_result(finding, list(rules).index(_rule_id(finding))) for finding in report.findings],
    }
    return dumps({"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]})


def _rule_id(finding: Finding) -> str:
    return finding.rule_id or finding.category


def _rule(finding: Finding) -> dict[str, Any]:
    words = finding.citation.quote if finding.citation else _rule_id(finding).replace("_", " ").capitalize()
    return {"id": _rule_id(finding), "shortDescription": _message(words)}


def _message(text: str) -> dict[str, str]:
    """In SARIF's plain text, brackets make a link, and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]]", r"\\\g<0>", inert.line(text)))}


def _result(finding: Finding, rule_index: int) -> dict[str, Any]:
    anchor, posting = finding.anchor, posting_of(finding)
    place = {
        "artifactLocation": {"uri": quote(anchor.path, errors="surrogateescape")},
        "region": {"startLine": anchor.start, "endLine": anchor.end},
    }
    result = {
        "ruleId": _rule_id(finding),
        "ruleIndex": rule_index,
        "kind": "review" if finding.severity is Severity.NOTE else "fail",
        "level": _LEVELS.get(finding.severity, "note"),
        "message": _message(remarks.public_comment(finding)),
        "locations": [{"physicalLocation": place}],
        "partialFingerprints": {"decisis/v1": finding.id},
        "properties": {"severity": finding.severity, "evidence_level": finding.evidence, "post_policy": posting.policy},
    }
    if posting.policy == "local_only" or finding.severity in (Severity.MINOR, Severity.NIT):
        why = "For the person at hand only." if posting.policy == "local_only" else "A nit."
        result["suppressions"] = [{"kind": "external", "justification": why}]
    return result
