"""Merging the findings that report one cause at one place, and joining the places of a cause by their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, combinations

from decisis._core.quotes import overlap
from decisis._findings.finding import Evidence, Finding, Lens, Rejected, RejectionKind
from decisis._findings.places import harm_rank, join_causes
from decisis._findings.similarity import group_by_cause
from decisis._repo.anchor import LineIndex

_NEARBY = 5
_ALIKE_FROM_AFAR = 0.5
"""Without a place in common, more of the words must agree."""
_MOST_OF_ONE_NAME = 50


def merge(findings: Iterable[Finding]) -> tuple[list[Finding], list[Rejected]]:
    """The merged findings, and a note for each claim that went into another."""
    by_path = defaultdict(list)
    for finding in sorted(findings, key=_precedence):
        by_path[finding.anchor.path].append(finding)
    merged, duplicates, links = [], [], []
    for path in sorted(by_path):
        for group in _groups(by_path[path]):
            merged.append(_merged(group))
            links += [(merged[-1].cause_key, other.cause) for other in group if other.cause and merged[-1].votes]
            reason = f"the same as the finding at {group[0].anchor}: {group[0].title}"
            duplicates += [Rejected.of(other, RejectionKind.DUPLICATE, reason) for other in group[1:] if other.votes]
    return join_causes(merged, [*links, *_told_alike(merged)]), duplicates


def _told_alike(findings: Iterable[Finding]) -> Iterator[tuple[str, str]]:
    """Defects from different requests whose titles name one symbol, and whose words agree. Each keeps its place."""
    defects = [each for each in findings if each.request and not (each.breaks_rule or each.is_further_place)]
    by_name = defaultdict(list)
    for index, defect in enumerate(defects):
        for name in set(re.findall(r"`([^`]+)`", defect.title)):
            by_name[name].append(index)
    pairs = sorted({pair for each in by_name.values() for pair in combinations(each[:_MOST_OF_ONE_NAME], 2)})
    texts = [f"{defect.title}\n{defect.problem}" for defect in defects]
    groups = group_by_cause(texts, lambda a, b: not _are_of_one_reply(defects[a], defects[b]), _ALIKE_FROM_AFAR, pairs)
    return ((defects[first].cause_key, defects[other].cause_key) for first, *others in groups for other in others)


def _are_of_one_reply(one: Finding, other: Finding) -> bool:
    return (one.found_by, one.lens, one.request) == (other.found_by, other.lens, other.request)


def _precedence(finding: Finding) -> tuple[object, ...]:
    """A group keeps the wording of its first: a check, else a breach of a rule, else the most severe.

    Words that may draw on a private ticket come last, so that a finding is not withheld if it need not be.
    """
    is_proven = finding.evidence is Evidence.VERIFIED
    kind = not is_proven, not finding.votes, not finding.breaks_rule, bool(finding.ticket)
    return *kind, not finding.fails_ticket, -finding.severity.weight, finding.is_further_place, finding.merged_from


def _groups(findings: Sequence[Finding]) -> list[list[Finding]]:
    """First those that cite one rule at one place, then those whose words tell of one cause."""
    if not any(finding.votes for finding in findings):
        return [[finding] for finding in findings]
    by_rule: list[list[Finding]] = []
    places = LineIndex[int](lambda index: (by_rule[index][0].anchor.start, by_rule[index][0].anchor.end))
    for finding in findings:
        here = (by_rule[index] for index in places.over(finding.anchor.start, finding.anchor.end))
        if group := next((group for group in here if _cite_one_rule(group[0], finding)), None):
            group.append(finding)
        else:
            by_rule.append([finding])
            places.add(len(by_rule) - 1)
    firsts = [group[0] for group in by_rule]
    texts = [f"{first.title}\n{first.problem if first.votes else first.reason}" for first in firsts]
    near = (places.over(finding.anchor.start - _NEARBY, finding.anchor.end + _NEARBY) for finding in firsts)
    pairs = ((a, b) for a, others in enumerate(near) for b in others if a < b)
    joined = group_by_cause(texts, lambda a, b: _may_join(firsts[a], firsts[b]), pairs=pairs)
    return [list(chain.from_iterable(by_rule[index] for index in indices)) for indices in sorted(joined)]


def _cite_one_rule(first: Finding, other: Finding) -> bool:
    if not (first.citation and other.citation and first.anchor.overlaps(other.anchor) and _may_join(first, other)):
        return False
    # A finding of a defect that mentions the rule may be about something else on that line.
    if Lens.DEFECTS in (first.lens, other.lens):
        return False
    is_one_sentence = first.citation.source == other.citation.source and overlap(
        first.citation.quote, other.citation.quote
    )
    return first.rule_id == other.rule_id or (is_one_sentence and first.found_by != other.found_by)


def _may_join(first: Finding, other: Finding) -> bool:
    """`first` has precedence. A check's finding does not absorb a model's that is more severe."""
    if not (first.votes or other.votes) or (not first.votes and not first.severity.at_least(other.severity)):
        return False
    is_same_reporter = _are_of_one_reply(first, other)
    if is_same_reporter and first.lens is Lens.DEFECTS and (first.title, first.problem) != (other.title, other.problem):
        return False  # One model that lists two defects means two.
    one, two = first.anchor, other.anchor
    if one.overlaps(two):
        return True
    # Two models may point a few lines apart and mean one place, unless each names something that the other does not.
    is_near = one.start <= two.end + _NEARBY and two.start <= one.end + _NEARBY
    are_two_models = bool(first.votes and other.votes) and not is_same_reporter
    return is_near and are_two_models and not (_names_more(first, other) and _names_more(other, first))


def _names_more(finding: Finding, other: Finding) -> bool:
    named = re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", f"{finding.title} {finding.problem}")))
    return not set(named) <= set(re.findall(r"\w+", " ".join([other.title, other.problem, *other.anchor.code])))


def _merged(group: list[Finding]) -> Finding:
    """A field that is not named here keeps the value of the group's first."""
    first = group[0]
    merged = replace(
        first,
        found_by=tuple(dict.fromkeys(name for finding in group for name in finding.found_by)),
        merged_from=tuple(name for finding in group for name in finding.merged_from),
    )
    if not first.votes:
        return merged
    # A model that voted twice keeps its higher vote.
    votes = dict(sorted((vote for finding in group for vote in finding.votes), key=lambda vote: vote[1].weight))
    told = group if first.ticket else [finding for finding in group if not finding.ticket]
    cited = next((finding for finding in told if finding.citation), first)
    reported = (finding.reported_severity for finding in group if finding.reported_severity)
    return replace(
        merged,
        votes=tuple(sorted(votes.items())),
        is_confidential=any(finding.is_confidential for finding in told),
        reported_severity=max(reported, key=lambda severity: severity.weight),
        lens=Lens.DEFECTS if any(finding.lens is Lens.DEFECTS for finding in group) else Lens.KNOWLEDGE,
        rule_id=cited.rule_id,
        citation=cited.citation,
        trigger=next((finding.trigger for finding in told if finding.trigger), ""),
        impact=next((finding.impact for finding in told if finding.impact), ""),
        proofs=tuple(dict.fromkeys(proof for finding in told for proof in finding.proofs)),
        lookups=tuple(dict.fromkeys(lookup for finding in told for lookup in finding.lookups)),
        unmet_intent=next((finding.unmet_intent for finding in told if finding.unmet_intent), ""),
    )


def in_order(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The most harmful first. Findings that would share an id get numbered titles, and so different ids."""
    seen: Counter[str] = Counter()
    for finding in sorted(findings, key=_report_order):
        seen[finding.id] += 1
        yield finding if seen[finding.id] == 1 else replace(finding, title=f"{finding.title} (#{seen[finding.id]})")


def _report_order(finding: Finding) -> tuple[object, ...]:
    return harm_rank(finding), finding.is_further_place, finding.anchor.path, finding.anchor.start, finding.title
