"""What may be kept of a `compare` reply. Whatever cannot be checked is rejected, with the reason."""

from decisis._core.finding import Evidence, Finding, Rejected, Severity
from decisis._core.text import clip, squeeze
from decisis._knowledge.quotes import Quoter, plain
from decisis._knowledge.rules import Rule
from decisis._models.roles import Breach, CompareAnswer, Staleness
from decisis._repo.change import Change
from decisis._review.anchor import UnanchoredError, place
from decisis._review.compare import Comparison
from decisis._review.ground import Ground
from decisis._review.outcome import Outcome
from decisis._review.result import Outdated

_SHORTEST_DEPARTURE = 12


def take_breaches(answer: CompareAnswer, comparison: Comparison, ground: Ground, model: str, outcome: Outcome) -> None:
    outcome.reviewed_paths.update(comparison.paths)
    outcome.judged_rules.update(rule.id for rule in comparison.rules)
    for breach in answer.findings:
        try:
            outcome.findings.append(_finding(breach, _cited_rule(breach, comparison, ground), ground.change, model))
        except UnanchoredError as error:
            outcome.rejected.append(Rejected(clip(squeeze(breach.title), 200), clip(str(error), 400)))
    for stale in answer.outdated:
        _take_outdated(stale, comparison, outcome)
    for departure in answer.departures:
        quote = plain(departure.quote)
        if len(quote) >= _SHORTEST_DEPARTURE and quote in plain(ground.change.description):
            outcome.departures[departure.rule_source] = departure.quote
        else:
            title = clip(f"A departure from {departure.rule_source}", 200)
            outcome.rejected.append(Rejected(title, "its quote is not in the change's description"))


def _take_outdated(stale: Staleness, comparison: Comparison, outcome: Outcome) -> None:
    document = next((rule.document for rule in comparison.rules if rule.source == stale.path), None)
    signal = clip(squeeze(stale.signal), 300)
    if document and (passage := Quoter(document.page).find(stale.quote)):
        outcome.outdated.append(Outdated(stale.path, signal, passage.line))
    else:
        outcome.rejected.append(Rejected(signal, "its quote is in no document that was compared"))


def _cited_rule(breach: Breach, comparison: Comparison, ground: Ground) -> Rule:
    rule = next((rule for rule in comparison.rules if rule.id == breach.rule_id), None)
    cited = ground.library.by_path.get(breach.rule_source or "")
    if cited and not cited.status.is_live:
        raise UnanchoredError(f"it cites {cited.path}, which is {cited.status}")
    if rule is None:
        raise UnanchoredError(
            f"it cites the rule {breach.rule_id}, which is not among those in force that were compared"
        )
    if breach.rule_source and breach.rule_source != rule.source:
        raise UnanchoredError(f"the rule {rule.id} is not from {breach.rule_source}")
    return rule


def _finding(breach: Breach, rule: Rule, change: Change, model: str) -> Finding:
    placed = place(breach, change)
    if not rule.covers(placed.file.path):
        raise UnanchoredError(f"the rule {rule.id} does not cover {placed.file.path}")
    if not placed.is_in_hunk:
        raise UnanchoredError(f"the code that it quotes, at {placed.anchor}, is not part of this change")
    severity = breach.severity.at_most(rule.ceiling if placed.is_changed_code else Severity.NOTE)
    if not (breach.suggestion.strip() or placed.replacement):
        severity = severity.at_most(Severity.SHOULD_FIX)
    return Finding(
        anchor=placed.anchor,
        severity=severity,
        category=breach.category,
        evidence=Evidence.CORROBORATED,
        title=clip(squeeze(breach.title), 200),
        problem=clip(breach.problem.strip(), 2000),
        reason=clip(breach.reason.strip(), 2000) or rule.rationale,
        suggestion=clip(breach.suggestion.strip(), 2000) or rule.fix or f"Keep to the rule: {rule.summary}",
        found_by=(model,),
        rule_id=rule.id,
        citation=rule.citation,
        replacement=placed.replacement,
        reported_severity=breach.severity if severity is not breach.severity else None,
    )
