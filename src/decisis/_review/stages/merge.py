"""The merge stage: one finding for one cause, with what linters and failed CI jobs saw at the same lines."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from decisis._core.severity import Category
from decisis._core.text import clip
from decisis._findings.finding import Finding, Proof
from decisis._findings.merge import merge
from decisis._knowledge.ranking.terms import terms_of
from decisis._review.stage_result import StageResult
from decisis._review.tool_results import ToolResult

_MOST_JOBS_NAMED = 3
"""One fault can fail every job of a matrix."""


def merge_duplicates(findings: Iterable[Finding], tool_results: Iterable[ToolResult]) -> StageResult:
    by_file_name = defaultdict(list)
    for result in tool_results:
        by_file_name[posixpath.basename(result.path)].append(result)
    merged, duplicates = merge(replace(each, cause=_broken_rule(each) or each.cause) for each in findings)
    backed = []
    for finding in merged:
        proofs = _corroborations(finding, by_file_name[posixpath.basename(finding.anchor.path)])
        backed.append(replace(finding, proofs=(*finding.proofs, *proofs)))
    return StageResult(findings=tuple(backed), unchallenged=tuple(backed), rejected=tuple(duplicates))


def _broken_rule(finding: Finding) -> str:
    """A secret cites no rule, and each has to be revoked by itself. A defect may merely mention one."""
    is_breach = finding.breaks_rule or not finding.votes
    # Every spec has an FR-001.
    return f"{finding.rule_id} of {finding.citation.source}" if is_breach and finding.citation else ""


def _corroborations(finding: Finding, results: Iterable[ToolResult]) -> Iterator[Proof]:
    anchor = finding.anchor
    if anchor.removed or finding.commit:  # Its lines are not the head's.
        return
    named_jobs = set[str]()
    for result in results:
        is_here = result.path == anchor.path or (
            result.path.startswith("/") and result.path.endswith(f"/{anchor.path}")
        )
        if not (is_here and result.start <= anchor.end and anchor.start <= result.end):
            continue
        message = clip(result.message, 300)
        if not _is_of_one_matter(finding, message, result.is_crash):
            continue
        if result.is_of_job:
            if result.tool in named_jobs or len(named_jobs) == _MOST_JOBS_NAMED:
                continue
            named_jobs.add(result.tool)
        yield Proof("job" if result.is_of_job else "tool", anchor.path, result.start, message, result.tool)


def _is_of_one_matter(finding: Finding, message: str, is_crash: bool) -> bool:
    """A crash backs the claim of a bug and no other, as its test is named after the code whatever is wrong with it.

    All else must speak of the same thing: "line too long" backs no bug.
    """
    if is_crash:
        return bool(finding.votes) and finding.category in (Category.BUG, Category.RUNTIME_ERROR)
    shared = terms_of(message).keys() & terms_of(f"{finding.title} {finding.problem}").keys()
    return bool(shared - terms_of("line code file value function variable error test fail failure").keys())
