"""The gate stage: each place gets its final lines, severity and rank, and those of one cause become one finding."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import replace

from decisis._core.severity import Severity
from decisis._core.text import clip, squeeze
from decisis._findings.finding import Finding, Lens
from decisis._findings.gates import gate
from decisis._findings.merge import in_order
from decisis._findings.places import fold, weighed_as_causes
from decisis._knowledge.library import Library
from decisis._repo.change import ChangedFile
from decisis._review.inputs import ReviewInputs
from decisis._review.stage_result import StageResult

# Only a sentence that opens with it, in the present: "Fix code that deviated from ADR-3" says the opposite.
_DEPARTS = re.compile(
    r"(?:^[-* ]*|[.;:] +)(?:(?:this(?: change| commit| pr)?|we|it) +)?(?:\w+ly +)?"
    r"(?:(?:departs?|deviates?|diverges?) +from|supersedes|overrides|reverses|amends)"
    r" +(?:the +)?(?P<what>\S+(?: \S+)?)",
    re.I | re.MULTILINE,
)


def gate_findings(
    findings: Iterable[Finding], inputs: ReviewInputs, departures: Iterable[tuple[str, str]]
) -> StageResult:
    """`departures` are those that a model has read in the description: each document, with the words."""
    change, library = inputs.change, inputs.library
    gated = [gate(_into_hunk(place, change.by_path[place.anchor.path])) for place in findings]
    declared = _declared_in(change.description, library) | dict(departures)
    places = _marked_if_confidential(_with_departures(gated, library, declared), inputs)
    return StageResult(findings=tuple(fold(weighed_as_causes(in_order(places)))))


def _marked_if_confidential(places: list[Finding], inputs: ReviewInputs) -> list[Finding]:
    """Beside what their own judge has claimed, which is marked already: whatever cites such a rule."""
    library = inputs.library
    ids = {entry.rule.id for entry in library.entries if library.has_confidential_words(entry.rule)}
    read_by_host = next((each.key for each in inputs.private_tickets if inputs.host_reads_confidential), "")
    return [
        replace(place, is_confidential=True, ticket=place.ticket or read_by_host)
        if place.rule_id in ids
        or (place.citation and library.is_confidential(place.citation.provenance))
        or (inputs.host_reads_confidential and place.votes and "host" in place.found_by)
        else place
        for place in places
    ]


def _into_hunk(finding: Finding, file: ChangedFile) -> Finding:
    """A forge takes a comment only if both its ends are in one hunk."""
    anchor, ranges = finding.anchor, file.head_ranges
    touched = file.ranges_over(anchor.start, anchor.end)
    # A check knows its lines. The ledger follows them, so they stay, and the finding goes in the review's body.
    if finding.commit or not ranges or not (touched or finding.votes or anchor.removed):
        return replace(finding, in_hunk=False)
    shared = [range(max(hunk.start, anchor.start), min(hunk.stop, anchor.end + 1)) for hunk in touched]
    best = max(shared, key=lambda lines: (len(file.added.intersection(lines)), len(lines)), default=range(0))
    if len(best) == anchor.end - anchor.start + 1:
        return finding
    if finding.checked_by and finding.replacement is not None:  # It fits these lines and no others.
        return replace(finding, in_hunk=False)
    if best:
        return replace(finding, anchor=file.anchor(best[0], best[-1]), replacement=None)
    following = bisect_left(ranges, anchor.start, key=lambda hunk: hunk.start)
    ends = (end for hunk in ranges[max(0, following - 1) : following + 1] for end in (hunk[0], hunk[-1]))
    nearest = min(ends, key=lambda line: abs(line - anchor.start))
    problem = f"This is about `{anchor}`, which is outside the diff. {finding.problem}"
    # In a list of places, these lines would pass for the breach.
    cause = "" if finding.breaks_rule or not finding.votes else finding.cause
    return replace(finding, anchor=file.anchor(nearest, nearest), problem=problem, replacement=None, cause=cause)


def _declared_in(description: str, library: Library) -> dict[str, str]:
    """The decisions that the description plainly says it departs from, each with the words."""
    return {
        document.path: match[0].lstrip("-*.;: ")
        for match in _DEPARTS.finditer(description)
        for document in library.index.mentioned_in(match["what"])
    }


def _with_departures(findings: Iterable[Finding], library: Library, declared: Mapping[str, str]) -> list[Finding]:
    """Teams change their minds: breaches of a decision that the change openly replaces get that as their cause.

    The change's own word is a waiver by another name, so it cannot fold what is not waivable.
    """
    kept: list[Finding] = []
    folded: dict[str, list[Finding]] = {}
    for finding in findings:
        source = finding.citation.source if finding.citation else ""
        has_changed = (source in library.replaced or source in declared) and finding.rule_id not in library.unwaivable
        if has_changed and finding.lens is Lens.KNOWLEDGE and finding.severity is not Severity.NOTE:
            folded.setdefault(source, []).append(finding)
        else:
            kept.append(finding)
    for source, breaches in folded.items():
        if successor := library.replaced.get(source):
            how, then = (f"This change brings `{successor}`, which replaces or amends it.", "the team has agreed to it")
        else:
            how, then = (
                f'The description says: "{clip(squeeze(declared[source]), 200)}".',
                "the team agrees, and record it in an ADR",
            )
        kept += _as_departure(breaches, source, how, then)
    return kept


def _as_departure(breaches: list[Finding], source: str, how: str, then: str) -> list[Finding]:
    """It is one question to the team, so its places weigh the same."""
    gravest = max((breach.severity for breach in breaches), key=lambda severity: severity.weight)
    return [
        replace(
            breach,
            cause=source,
            severity=gravest.at_most(Severity.SHOULD_FIX),
            title=f"The decision in `{source}` changed",
            problem=f"{how} This code breaks the old decision.",
            reason="Until the new decision is merged, the old one is in force.",
            suggestion=f"Confirm that {then}.",
            replacement=None,
            reported_severity=None,
        )
        for breach in breaches
    ]
