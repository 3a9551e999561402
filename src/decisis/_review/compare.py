"""Rules against the diff: which rules, and in which requests."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from decisis._core.finding import Severity
from decisis._core.text import clip, squeeze
from decisis._knowledge.rules import Rule
from decisis._knowledge.terms import terms_of
from decisis._models.sections import section
from decisis._repo.change import Change
from decisis._review.ground import Ground
from decisis._review.parts import Part, Piece, halve_if_worthwhile, pack, size_of, text_of
from decisis._review.result import Noted

RULES_PER_REQUEST = 50
PART_SIZE = 120_000
_LONGEST_DESCRIPTION = 16_000


@dataclass(frozen=True)
class Comparison:
    rules: tuple[Rule, ...]
    part: Part

    @property
    def paths(self) -> list[str]:
        return [piece.file.path for piece in self.part]

    def request(self, ground: Ground) -> str:
        """The rules come first: they change least, so a provider's prompt cache can serve them."""
        return (
            section("RULES", self._rules_text())
            + risks_section(ground.spec.risks)
            + description_section(ground.change.description)
            + section("DIFF", text_of(self.part))
        )

    def _rules_text(self) -> str:
        groups = groupby(self.rules, key=lambda rule: rule.source)
        return "\n\n".join(
            f"# rule_source: {source}\n" + "\n".join(map(self._describe, rules)) for source, rules in groups
        )

    def _describe(self, rule: Rule) -> str:
        covered = [path for path in self.paths if rule.covers(path)]
        details = {
            "words": clip(rule.quote, 3000) if rule.quote != rule.summary else "",
            "why": rule.rationale,
            "breach": rule.violation,
            "bad": "; ".join(rule.bad[:2]),
            "good": "; ".join(rule.good[:2]),
            "only for": ", ".join(covered) if len(covered) < len(self.paths) else "",
        }
        rows = (f"  {label}: {squeeze(text)}" for label, text in details.items() if text)
        return "\n".join([f"- {rule.id} [{rule.level}] {rule.summary}", *rows])

    def halves(self) -> "list[Comparison]":
        """Two smaller requests that cover the same; none if it cannot get smaller."""
        parts = halve_if_worthwhile(self.part)
        if len(self.rules) > 1 and (not parts or len(self._rules_text()) > size_of(self.part)):
            middle = len(self.rules) // 2
            return _comparisons([self.rules[:middle], self.rules[middle:]], self.part)
        return [each for part in parts or () for each in _comparisons([self.rules], part)]


def description_section(description: str) -> str:
    rest = "\n[the rest of the description is left out]" * (len(description) > _LONGEST_DESCRIPTION)
    return section("DESCRIPTION", description[:_LONGEST_DESCRIPTION] + rest) if description else ""


def risks_section(risks: Sequence[Noted]) -> str:
    rows = [f"{each.id} ({each.severity}, {each.remark}) {each.place}: {each.claim}" for each in risks]
    return section("KNOWN RISKS", "\n".join(rows)) if rows else ""


def choose_rules(rules: Sequence[Rule], ground: Ground, cap: int) -> list[Rule]:
    """The `cap` rules likeliest to be broken: by their words, their document's rank and their level."""
    if len(rules) <= cap:
        return list(rules)
    asked = ground.query.terms()
    terms = [terms_of(f"{rule.summary} {rule.quote} {rule.violation}").keys() for rule in rules]
    spread = Counter(term for each in terms for term in each)
    shared = [
        math.fsum(math.log(1 + len(rules) / spread[term]) for term in each if term in asked) / math.sqrt(10 + len(each))
        for each in terms
    ]
    scores = {each.document.path: each.score for each in ground.ranked}
    best_words, best_document = max(shared) or 1, max([1, *scores.values()])

    def promise(index: int) -> float:
        rule = rules[index]
        weight = 0.3 * (rule.ceiling is Severity.MUST_FIX) - 0.5 * (not rule.ceiling.at_least(Severity.SHOULD_FIX))
        return shared[index] / best_words + 0.6 * scores.get(rule.source, best_document) / best_document + weight

    return [rules[index] for index in sorted(range(len(rules)), key=promise, reverse=True)[:cap]]


def plan_comparisons(rules: Sequence[Rule], change: Change) -> list[Comparison]:
    ordered = sorted(rules, key=lambda rule: (rule.source, rule.line, rule.id))
    planned = []
    covered = (file for file in change.readable if any(rule.covers(file.path) for rule in rules))
    for part in pack([Piece.of(file) for file in covered], PART_SIZE):
        in_scope = [rule for rule in ordered if any(rule.covers(piece.file.path) for piece in part)]
        planned += _comparisons(_batches(in_scope), part)
    return planned


def _batches(rules: list[Rule]) -> list[list[Rule]]:
    """As few as can be. A source is split only where no batch has room for it whole."""
    batches: list[list[Rule]] = [[] for _ in range(math.ceil(len(rules) / RULES_PER_REQUEST))]
    groups = [list(group) for _, group in groupby(rules, key=lambda rule: rule.source)]
    for group in sorted(groups, key=len, reverse=True):
        while group:
            fitting = (batch for batch in batches if len(batch) + len(group) <= RULES_PER_REQUEST)
            batch = next(fitting, min(batches, key=len))
            room = RULES_PER_REQUEST - len(batch)
            batch += group[:room]
            group = group[room:]
    return batches


def _comparisons(batches: Iterable[Sequence[Rule]], part: Part) -> list[Comparison]:
    """Each batch with just the files that it covers, and just the rules that cover those."""
    planned = []
    for batch in batches:
        pieces = tuple(piece for piece in part if any(rule.covers(piece.file.path) for rule in batch))
        rules = tuple(rule for rule in batch if any(rule.covers(piece.file.path) for piece in pieces))
        planned += [Comparison(rules, pieces)] if pieces else []
    return planned
