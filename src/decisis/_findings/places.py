"""A finding is a cause, with every place where it shows.

Waivers, severities and the ledger's entries are of one place. The verifier and the reader get the places together.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from itertools import count

from decisis._core.severity import Axis, Category, Severity
from decisis._findings.finding import Evidence, Finding, Lens
from decisis._findings.gates import is_ruled_out, posting_of

_MOST_CHALLENGED_AT_ONCE = 20
_HARM_OF: dict[str, int] = {Category.SECURITY: 3, Category.BUG: 2, Category.RUNTIME_ERROR: 2, Category.PERFORMANCE: 1}


def harm_rank(finding: Finding) -> tuple[int, ...]:
    """Lower for more harm: by severity; then what is certain, what the verifier rates higher, and the kind."""
    rating = finding.verifier_severity or finding.severity
    return (
        -finding.severity.weight,
        finding.evidence is not Evidence.VERIFIED,
        -rating.weight,
        Axis.NO in (finding.axes.triggerable, finding.axes.impactful),
        -_HARM_OF.get(finding.category, 0),
        not finding.proving_test,
    )


def join_causes(places: Sequence[Finding], links: Iterable[tuple[str, str]]) -> list[Finding]:
    """Gives one cause to the places whose `cause_key`s are linked. Two rules are never one: each is answered for."""
    rules = {place.cause for place in places if place.cause and (place.breaks_rule or not place.votes)}
    groups: dict[str, frozenset[str]] = {}
    for one, other in sorted(links):
        joined = groups.get(one, frozenset([one])) | groups.get(other, frozenset([other]))
        if len(joined) > 1 and len(joined & rules) < 2:
            groups.update(dict.fromkeys(joined, joined))
    return [
        replace(place, cause=min(group & rules or group)) if (group := groups.get(place.cause_key)) else place
        for place in places
    ]


def weighed_as_causes(places: Iterable[Finding]) -> list[Finding]:
    """The confirmed places of a defect weigh as much as its gravest, so that they are told once.

    A breach keeps its own weight if its rule is broken in several places, or raises only notes.
    """
    weighed = []
    for group in _by_cause(places, lambda _: None):
        is_sweeping = sum(place.breaks_rule for place in group) > 1
        # Only the first place shows its rule.
        group.sort(key=lambda place: not place.breaks_rule)
        gravest = min(group, key=harm_rank)
        for place in group:
            is_backed = gravest.is_confirmed and place.is_confirmed and not is_ruled_out(place)
            keeps_its_own = place.breaks_rule and (is_sweeping or place.severity is Severity.NOTE)
            if is_backed and not keeps_its_own and place.severity is not gravest.severity:
                place = replace(place, severity=gravest.severity, axes=gravest.axes, fails_an_axis=False)
            weighed.append(place)
    return weighed


def all_places(findings: Iterable[Finding]) -> list[Finding]:
    return [place for finding in findings for place in finding.places]


def with_places(places: Sequence[Finding]) -> Finding:
    """The reverse of `Finding.places`."""
    return replace(places[0], other_places=tuple(places[1:])) if places[1:] else places[0]


def without_places(findings: Iterable[Finding], indices: Collection[int]) -> list[Finding]:
    """What is left of each finding. `indices` are of `all_places(findings)`."""
    numbers = count()
    left = ([place for place in finding.places if next(numbers) not in indices] for finding in findings)
    return [with_places(places) for places in left if places]


def fold(places: Iterable[Finding]) -> list[Finding]:
    """One finding for the places of one cause that weigh the same, so that none raises or hides another."""

    def weight(place: Finding) -> Hashable:
        return place.severity, posting_of(place).policy == "local_only", place.deferred_to

    def order(place: Finding) -> tuple[bool, bool]:
        """A forge can attach a comment only to a place in the diff, and it should open with words that are posted."""
        return not place.in_hunk, bool(place.ticket)

    folded = (with_places(sorted(group, key=order)) for group in _by_cause(places, weight))
    return sorted(folded, key=harm_rank)


def fold_claims(places: Iterable[Finding]) -> list[Finding]:
    """For the challenge: one verdict on a defect, or on the breaches that the same models claim alike."""

    def order(place: Finding) -> tuple[object, ...]:
        return not place.trial, -top_vote(place).weight, place.is_further_place, place.anchor

    def kind(place: Finding) -> Hashable:
        return None if place.lens is Lens.DEFECTS and not place.breaks_rule else (place.votes, place.trial)

    return [
        with_places(group[start : start + _MOST_CHALLENGED_AT_ONCE])
        for group in (sorted(each, key=order) for each in _by_cause(places, kind))
        for start in range(0, len(group), _MOST_CHALLENGED_AT_ONCE)
    ]


def top_vote(place: Finding) -> Severity:
    return max((vote for _, vote in place.votes), key=lambda vote: vote.weight)


def judged_places(finding: Finding) -> list[Finding]:
    """Its places, each with what the verifier has said of the whole."""
    first, *others = finding.places
    quoted = tuple(proof for proof in first.proofs if proof.by == "verifier")
    return [
        first,
        *(
            replace(
                place,
                axes=first.axes,
                verifier_severity=first.verifier_severity,
                proofs=(*(proof for proof in place.proofs if proof.by != "verifier"), *quoted),
            )
            for place in others
        ),
    ]


def clear_places(finding: Finding, numbers: Collection[int]) -> tuple[Finding | None, list[Finding]]:
    """What is left of a finding without these places, which count from 1; and those places."""
    numbered = list(enumerate(judged_places(finding), 1))
    left = [place for number, place in numbered if number not in numbers]
    return with_places(left) if left else None, [place for number, place in numbered if number in numbers]


def _by_cause(places: Iterable[Finding], weight: Callable[[Finding], Hashable]) -> Iterable[list[Finding]]:
    groups = defaultdict[Hashable, list[Finding]](list)
    for index, place in enumerate(places):
        groups[(place.cause, weight(place)) if place.cause else index].append(place)
    return groups.values()
