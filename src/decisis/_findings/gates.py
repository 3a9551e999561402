"""Setting a finding's evidence level and severity from checked facts, and deciding where it may be posted."""

from dataclasses import replace
from typing import Literal, NamedTuple

from decisis._core.severity import Axis, Category, Severity
from decisis._findings.finding import Axes, Evidence, Finding, TrialResult
from decisis._knowledge.document import Provenance

_LONGEST_COMMENT = 4000
_RULES_OUT_MUST_FIX = (TrialResult.PASSED, TrialResult.OLDER, TrialResult.RIGGED)


def gate(finding: Finding) -> Finding:
    """Lower the severity to what the evidence supports."""
    evidence, severity, axes = _evidence_of(finding), claimed_severity(finding), finding.axes
    if not finding.votes and evidence is Evidence.VERIFIED:
        # A check shows the breach itself, and its rule supplies the impact.
        axes = Axes(Axis.YES, Axis.YES, Axis.YES)
    # After the evidence is weighed: a test must not lift a finding that the verifier has called unreal.
    axes = finding.trial.settle(axes) if finding.trial else axes
    is_serious = axes.real is axes.triggerable is axes.impactful is Axis.YES
    fails_an_axis = severity is Severity.MUST_FIX and (is_ruled_out(finding) or not is_serious)
    if fails_an_axis or evidence is not Evidence.VERIFIED or _is_claimed_outside_diff(finding):
        severity = severity.at_most(Severity.SHOULD_FIX)
    # Until it is confirmed, a defect with no line in the diff is only a note. A breach of a rule still counts.
    has_no_place = _is_claimed_outside_diff(finding) and not (finding.breaks_rule or finding.is_confirmed)
    if has_no_place or (severity is Severity.SHOULD_FIX and evidence is Evidence.SUSPICION):
        severity = Severity.NOTE
    return replace(finding, evidence=evidence, severity=severity, axes=axes, fails_an_axis=fails_an_axis)


def is_ruled_out(finding: Finding) -> bool:
    """Its test keeps it from `must_fix`."""
    return finding.trial is not None and finding.trial.result in _RULES_OUT_MUST_FIX


def _evidence_of(finding: Finding) -> Evidence:
    """The highest level whose conditions are met. A check's finding keeps the level that the check gave it."""
    if not finding.votes:
        return finding.evidence
    if finding.is_confirmed:
        return Evidence.VERIFIED
    if (finding.trigger or finding.proving_test) and finding.axes.triggerable is Axis.YES:
        has_fix = finding.suggestion or finding.replacement is not None
        return Evidence.IMPACT_EXPLAINED if finding.impact and has_fix else Evidence.TRIGGER_PATH_IDENTIFIED
    is_backed = len(finding.found_by) > 1 or finding.citation or finding.proofs
    return Evidence.CORROBORATED if is_backed else Evidence.SUSPICION


def claimed_severity(finding: Finding) -> Severity:
    """The lowest vote holds until the verifier rates it. Only `must_fix`, and a rule's level, need a finder's vote."""
    votes = sorted((vote for _, vote in finding.votes), key=lambda vote: vote.weight)
    if not votes:
        return finding.severity
    highest = votes[-1] if finding.breaks_rule or votes[-1] is Severity.MUST_FIX else Severity.SHOULD_FIX
    return finding.verifier_severity.at_most(highest) if finding.verifier_severity else votes[0]


def _is_claimed_outside_diff(finding: Finding) -> bool:
    """A check has compared both versions. A model's claim has only the diff to tie it to the change."""
    return bool(finding.votes) and not finding.in_hunk


class Posting(NamedTuple):
    policy: Literal["inline", "body_summary", "local_only"]
    withheld: Literal["low_evidence_suspicion", "security_detail", "too_long", "other_explained"] | None = None
    """Why the explanation must not be posted, if it must not."""


def is_private(finding: Finding) -> bool:
    """Its rule is in a file that git ignores. Its title and its fix may repeat that rule, so none of it is posted."""
    return finding.citation is not None and finding.citation.provenance is Provenance.PRIVATE


def for_public(place: Finding) -> Finding:
    """Whatever is posted or uploaded is drawn from this. A confidential finding keeps only where to look."""
    if place.trial and place.trial.is_green_with_fix is False:  # One click would commit what is known not to help.
        place = replace(place, replacement=None)
    if not place.is_confidential:
        return place
    title, advice = "A finding that draws on unpublished rules", ""
    if place.rule_id and (place.breaks_rule or not place.votes):
        title = f"This breaks the rule `{place.rule_id}`"
    elif place.fails_ticket:
        title = f"This does not do what the ticket {place.ticket} asks"
        advice = f"Compare these lines with {place.ticket}. That ticket is private, so it is not retold here."
    elif place.ticket:
        title = f"A finding that may draw on the private ticket {place.ticket}"
    return replace(
        place,
        title=title,
        problem="",
        reason="",
        suggestion=advice,
        replacement=None,
        citation=place.citation and replace(place.citation, quote=""),
    )


def posting_of(finding: Finding) -> Posting:
    if finding.evidence is Evidence.SUSPICION:
        return Posting("local_only", "low_evidence_suspicion")
    is_in_doubt = not finding.is_confirmed and (finding.fails_an_axis or _is_claimed_outside_diff(finding))
    is_local = finding.severity is Severity.NOTE or is_in_doubt or is_private(finding)
    is_inline = finding.severity is Severity.MUST_FIX and finding.in_hunk
    posting = Posting("local_only" if is_local else "inline" if is_inline else "body_summary")
    if finding.category is Category.SECURITY and finding.votes:
        return posting._replace(withheld="security_detail")
    if finding.is_confidential:
        return posting._replace(withheld="other_explained")
    is_too_long = len(finding.problem + finding.reason + finding.suggestion) > _LONGEST_COMMENT
    return posting._replace(withheld="too_long") if is_too_long else posting
