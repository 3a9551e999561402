"""Before the challenge: waive, merge, and attach what other tools saw."""

from collections.abc import Sequence
from dataclasses import replace

from decisis._review.ground import Ground
from decisis._review.merge import merge
from decisis._review.outcome import Outcome
from decisis._review.tool_results import ToolResult, corroborations
from decisis._review.waivers import apply_waivers


def refine(outcome: Outcome, ground: Ground, tool_results: Sequence[ToolResult]) -> None:
    waived = apply_waivers(outcome.findings, ground.change, ground.library.unwaivable)
    merged, duplicates = merge(waived.kept)
    outcome.findings = [
        replace(finding, proofs=(*finding.proofs, *corroborations(finding, tool_results))) for finding in merged
    ]
    outcome.unchallenged = tuple(outcome.findings)
    outcome.rejected += waived.rejected + duplicates
    outcome.waivers += waived.waivers
    outcome.warnings += waived.warnings
