"""One finding for one cause at one place, in the order in which they are shown."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from decisis._core.finding import Finding
from decisis._knowledge.quotes import overlap
from decisis._knowledge.terms import terms_of


def merge(findings: Iterable[Finding]) -> list[Finding]:
    """Of two that say the same, the better backed one stays."""
    by_path: dict[str, list[Finding]] = defaultdict(list)
    for finding in sorted(findings, key=lambda each: (-each.evidence.weight, -each.severity.weight, not each.reason)):
        kept = by_path[finding.anchor.path]
        if (index := next((n for n, other in enumerate(kept) if _are_one(other, finding)), None)) is None:
            kept.append(finding)
        else:
            kept[index] = replace(kept[index], found_by=tuple(dict.fromkeys(kept[index].found_by + finding.found_by)))
    return [finding for kept in by_path.values() for finding in kept]


def _are_one(one: Finding, other: Finding) -> bool:
    if not one.anchor.overlaps(other.anchor):
        return False
    if one.rule_id == other.rule_id:
        return one.found_by != ("prohibition",) or one.found_by != other.found_by or one.title == other.title
    if not (one.citation and other.citation) or one.found_by == other.found_by == ("check",):
        return False
    if (
        one.found_by != other.found_by
        and one.citation.source == other.citation.source
        and overlap(one.citation.quote, other.citation.quote)
    ):
        return True
    mine, theirs = (terms_of(f"{each.title} {each.problem}").keys() for each in (one, other))
    return one.found_by != ("prohibition",) and len(mine & theirs) > 0.7 * len(mine | theirs)


def in_order(findings: Iterable[Finding]) -> Iterator[Finding]:
    """The most severe first. Two places with one fingerprint get different titles, and so different ids."""
    seen: Counter[str] = Counter()
    for finding in sorted(
        findings, key=lambda each: (-each.severity.weight, each.anchor.path, each.anchor.start, each.title)
    ):
        seen[finding.id] += 1
        yield (finding if seen[finding.id] == 1 else replace(finding, title=f"{finding.title} (#{seen[finding.id]})"))
