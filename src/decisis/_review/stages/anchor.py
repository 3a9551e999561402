"""The anchor stage: from a model's claim to a finding. Whatever cannot be checked is rejected, with the reason."""

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal

from decisis._core.quotes import code_spellings, in_code, in_prose, is_long_enough
from decisis._core.severity import Severity
from decisis._core.text import clip, digest, squeeze
from decisis._findings.anchoring import PlacedClaim, UnanchoredError, claimed_file, place_claim, places_in_removed
from decisis._findings.finding import Evidence, Finding, Lens, Proof, Rejected, RejectionKind
from decisis._knowledge.census.names import is_rule_file
from decisis._knowledge.document import PassageFinder
from decisis._knowledge.library import Library
from decisis._knowledge.rules.passages import quoted_rule
from decisis._knowledge.rules.rule import Rule
from decisis._knowledge.stores import is_within
from decisis._models.roles.review import BreachClaim, CodeQuote, DefectClaim, FurtherPlace
from decisis._models.roles.role import ReplyClaim
from decisis._repo.languages import is_prose
from decisis._review.inputs import ReviewInputs
from decisis._review.plan import IN_FOCUS
from decisis._review.result import CandidateFinding
from decisis._review.stage_result import ModelClaim, StageResult, admit
from decisis._review.stages.waive import ids_waived_in

_MOST_QUOTES = 12
_MOST_FURTHER_PLACES = 19


def anchor_claims(claims: Iterable[ModelClaim], inputs: ReviewInputs) -> StageResult:
    return admit(outcome for raw in claims for outcome in _places(_tied_to_change(raw, inputs), inputs))


def _places(raw: ModelClaim, inputs: ReviewInputs) -> Iterator[tuple[CandidateFinding, Finding | Rejected]]:
    """Each place of a defect is a claim of its own, so that one bad quote or one waiver takes only that place."""
    claim = raw.claim
    if not (isinstance(claim, DefectClaim) and claim.other_places) or raw.is_withdrawn:
        yield _candidate(claim, raw.model), _finding_or_rejection(raw, inputs)
        return
    listed = claim.other_places[:_MOST_FURTHER_PLACES]
    # Code that the change leaves alone is no place for a comment. It backs the finding.
    beyond = [place for place in listed if _is_beyond_the_diff(claim, place, inputs)]
    first = claim.model_copy(update={"evidence": [*beyond, *claim.evidence]})
    cause, taken = digest(raw.model, claim.path, claim.quote, claim.title), set[tuple[str, int]]()
    for each in (first, *(_claim_at(claim, place) for place in listed if place not in beyond)):
        outcome = _finding_or_rejection(raw._replace(claim=each), inputs)
        if isinstance(outcome, Finding):
            if (start := (outcome.anchor.path, outcome.anchor.start)) in taken:
                continue
            outcome = replace(outcome, cause=cause, is_further_place=bool(taken))
            taken.add(start)
        yield _candidate(each, raw.model), outcome


def _is_beyond_the_diff(claim: DefectClaim, place: FurtherPlace, inputs: ReviewInputs) -> bool:
    return not _is_in_hunk(_claim_at(claim, place), inputs) and bool(_starts_of(place.path, place.quote, inputs))


def _starts_of(path: str, quote: str, inputs: ReviewInputs) -> list[int]:
    code = in_code(inputs.code.lines(posixpath.normpath(path)) or ())
    return [start for text in code_spellings(quote) for start, _ in code.exact_places(text)]


def _claim_at(claim: DefectClaim, place: FurtherPlace) -> DefectClaim:
    own = place.model_dump() | {"end_line": place.start_line, "problem": place.problem.strip() or claim.problem}
    return claim.model_copy(update=own | {"replacement": None, "rule_id": None})


def _is_in_hunk(claim: DefectClaim, inputs: ReviewInputs) -> bool:
    with suppress(UnanchoredError):
        return place_claim(claim, inputs.change, inputs.code).is_in_hunk
    return False


def _tied_to_change(raw: ModelClaim, inputs: ReviewInputs) -> ModelClaim:
    """A fault in a file that the change leaves alone goes to the changed lines that its claim also quotes."""
    claim = raw.claim
    if not isinstance(claim, DefectClaim) or claimed_file(claim, inputs.change):
        return raw
    path, starts = posixpath.normpath(claim.path), _starts_of(claim.path, claim.quote, inputs)
    if not (starts and is_long_enough(claim.quote)):
        return raw
    line = min(starts, key=lambda start: abs(start - claim.start_line))
    problem = f"This is about `{path}:{line}`, which is outside the diff. {claim.problem}"
    for place in (*claim.other_places, *(FurtherPlace(**quote.model_dump()) for quote in claim.evidence)):
        if _is_in_hunk(moved := _claim_at(claim, place), inputs):
            evidence = [CodeQuote(path=path, quote=claim.quote), *claim.evidence]
            return raw._replace(claim=moved.model_copy(update={"problem": problem, "evidence": evidence}))
    return raw


def _candidate(claim: ReplyClaim, model: str) -> CandidateFinding:
    texts = (claim.title, claim.problem, claim.reason, claim.suggestion)
    return CandidateFinding(model, claim.path, claim.start_line, claim.end_line, claim.severity, claim.category, *texts)


def _finding_or_rejection(raw: ModelClaim, inputs: ReviewInputs) -> Finding | Rejected:
    claim, title = raw.claim, clip(squeeze(raw.claim.title), 200)
    if raw.is_withdrawn:
        return Rejected(title, "not repeated after its look-ups", RejectionKind.WITHDRAWN)
    try:
        if isinstance(claim, BreachClaim):
            finding = _breach_to_finding(claim, raw.rules, inputs, raw.model)
        else:
            assert isinstance(claim, DefectClaim)
            finding = _defect_to_finding(claim, raw.rules, inputs, raw.model)
    except UnanchoredError as error:
        return Rejected(title, clip(error.reason, 400), error.kind)
    if not (raw.is_confidential and isinstance(claim, DefectClaim)):
        return replace(finding, is_confidential=raw.is_confidential)
    failed = failed_ticket(claim, inputs)
    return replace(
        finding, is_confidential=True, ticket=failed or inputs.private_tickets[0].key, fails_ticket=bool(failed)
    )


def failed_ticket(claim: ReplyClaim, inputs: ReviewInputs) -> str:
    """The key of the private ticket whose words, checked, it says that the change fails. Else empty."""
    return next((each.key for each in inputs.private_tickets if _unmet_in(each.text, claim)), "")


def _unmet_in(stated: str, claim: ReplyClaim) -> str:
    words = clip(squeeze(claim.unmet_intent or ""), 300) if isinstance(claim, DefectClaim) else ""
    return words if words and in_prose(stated.split("\n")).evidence(words) else ""


def _breach_to_finding(breach: BreachClaim, rules: Sequence[Rule], inputs: ReviewInputs, model: str) -> Finding:
    """Raises UnanchoredError."""
    cited = inputs.library.by_path.get(breach.rule_source or "")
    if cited and not cited.status.is_live:
        raise UnanchoredError(f"it cites {cited.path}, which is {cited.status}")
    placed = place_claim(breach, inputs.change, inputs.code)
    rule = _covering(_broken_rule(breach, rules, placed, inputs.library), placed)
    is_moved_in = rule.comes_to_cover(placed.file.old_path, placed.file.path)
    if not (placed.is_in_hunk or is_moved_in):
        raise UnanchoredError(
            f"the code that it quotes, at {placed.anchor}, is not part of this change", RejectionKind.OUT_OF_SCOPE
        )
    severity = breach.severity.at_most(rule.ceiling if placed.is_changed_code or is_moved_in else Severity.NOTE)
    if not (breach.suggestion.strip() or placed.replacement):
        severity = severity.at_most(Severity.SHOULD_FIX)
    finding = _finding(breach, placed, severity, model, rule)
    return replace(
        finding,
        reason=finding.reason or rule.rationale,
        suggestion=finding.suggestion or rule.fix or f"Keep to the rule: {rule.summary}",
        breaks_rule=True,
    )


def _defect_to_finding(defect: DefectClaim, rules: Sequence[Rule], inputs: ReviewInputs, model: str) -> Finding:
    """Raises UnanchoredError."""
    placed = place_claim(defect, inputs.change, inputs.code)
    if inputs.plan.is_focused and defect.category not in IN_FOCUS:
        raise UnanchoredError("a review of so many files keeps to security, bugs and tests", RejectionKind.OUT_OF_SCOPE)
    finding = _finding(
        defect,
        placed,
        defect.severity,
        model,
        _covering(_given_rule(defect, rules), placed) if defect.rule_id else None,
    )
    proofs = check_quotes(defect.evidence, "finder", finding, inputs)
    stated = "\n".join([inputs.change.description, *(ticket.text for ticket in inputs.options.tickets)])
    return replace(
        finding,
        lens=Lens.DEFECTS,
        proofs=tuple(_from_elsewhere(proofs, finding)),
        unmet_intent=_unmet_in(stated, defect),
        request=defect.source.request,
        lookups=tuple(lookup.model_dump_json(exclude_none=True) for lookup in defect.source.lookups),
    )


def _from_elsewhere(proofs: Iterable[Proof], finding: Finding) -> Iterable[Proof]:
    """Quoting the finding's own lines a second time shows nothing."""
    anchor = finding.anchor
    return (proof for proof in proofs if proof.path != anchor.path or not anchor.start <= proof.line <= anchor.end)


def _broken_rule(breach: BreachClaim, rules: Sequence[Rule], placed: PlacedClaim, library: Library) -> Rule:
    """In a passage, and in a document that the judge has searched, the rule is the sentences that it quotes."""
    source, quote, line = breach.rule_source, (breach.rule_quote or "").strip(), 0
    if not (source and quote) or any(rule.id == breach.rule_id for rule in rules):
        rule = _given_rule(breach, rules)
        if source and source != rule.source:
            raise UnanchoredError(f"the rule {rule.id} is not from {source}")
        if not rule.is_passage:
            return rule
        source, quote, line = rule.source, quote or rule.quote, rule.line
    document = library.by_path.get(source)
    if not (document and document.yields_rules):
        raise UnanchoredError(f"it cites {source}, which is not among the documents in force")
    named = ids_waived_in(placed.file.new_text)
    path = placed.file.path
    configs = (each for each in (*library.package_configs, *library.private_configs) if is_within(path, each.scope))
    named += (rule_id for each in configs for rule_id in each.config.disabled_rules)
    quoted = (quoted_rule(each, library, quote, named, path, line) for each in library.versions_of(document))
    if found := next(filter(None, quoted), None):
        return found
    raise UnanchoredError(f"the words that it cites are not among the rules of {source}")


def _given_rule(claim: ReplyClaim, rules: Sequence[Rule]) -> Rule:
    rule = next((rule for rule in rules if rule.id == claim.rule_id), None)
    if rule is None:
        raise UnanchoredError(f"it cites the rule {claim.rule_id}, which is not among those in force that it was given")
    return rule


def _covering(rule: Rule, placed: PlacedClaim) -> Rule:
    if not rule.covers(placed.file.path):
        raise UnanchoredError(f"the rule {rule.id} does not cover {placed.file.path}")
    return rule


def _finding(claim: ReplyClaim, placed: PlacedClaim, severity: Severity, model: str, rule: Rule | None) -> Finding:
    def prose(text: str | None) -> str:
        return clip((text or "").strip(), 2000)

    return Finding(
        anchor=placed.anchor,
        severity=severity,
        category=claim.category,
        evidence=Evidence.SUSPICION,
        title=clip(squeeze(claim.title), 200),
        problem=prose(claim.problem),
        reason=prose(claim.reason),
        suggestion=prose(claim.suggestion),
        found_by=(model,),
        rule_id=rule.id if rule else None,
        citation=rule.citation if rule else None,
        replacement=placed.replacement,
        trigger=prose(claim.trigger),
        impact=prose(claim.impact),
        votes=((model, severity),),
        reported_severity=claim.severity,
    )


def check_quotes(
    quotes: Sequence[CodeQuote], by: Literal["finder", "verifier"], finding: Finding, inputs: ReviewInputs
) -> list[Proof]:
    """Those of a model's quotes that are really there."""
    proofs = []
    for quote in quotes[:_MOST_QUOTES]:
        path = posixpath.normpath(quote.path)
        if is_long_enough(quote.quote) and (found := _locate(path, quote.quote, finding, inputs)):
            line, is_removed = found
            proofs.append(Proof(by, path, line, clip(squeeze(quote.quote), 300), is_removed=is_removed))
    return proofs


def _locate(path: str, quote: str, finding: Finding, inputs: ReviewInputs) -> tuple[int, bool] | None:
    """Its line, and whether it is only in removed code."""
    file = inputs.change.by_path.get(path)
    is_elsewhere = all(path != place.anchor.path for place in finding.places)
    if is_elsewhere and (path in inputs.library.by_path or is_rule_file(path)):
        line = _in_knowledge(path, quote, finding.anchor.path, inputs)
        return (line, False) if line else None
    # What the change itself writes in prose is its own claim, and no evidence about its code.
    if file and is_elsewhere and is_prose(path):
        return next(((start, False) for start, _ in in_code(file.old_lines).exact_places(quote)), None)
    head = in_code((file and file.new_lines) or inputs.code.lines(path) or ())
    for text in code_spellings(quote):
        if found := [start for start, _ in head.exact_places(text)]:
            return min(found, key=lambda start: abs(start - finding.anchor.start)), False
        if file and (removed := next(places_in_removed(text, file), None)):
            return removed.anchor.start, True
    return None


def _in_knowledge(path: str, quote: str, about: str, inputs: ReviewInputs) -> int | None:
    """A decision counts as the base has it, while it is in force, and for the files that it covers."""
    if document := inputs.library.by_path.get(path):
        is_trusted = document.status.in_force and document.covers(about) and document.path in inputs.library.trusted
        passage = PassageFinder(document.live).find(quote) if is_trusted else None
        return passage.line if passage and document.status_at(passage.line).in_force else None
    own = (rule for rule in inputs.library.rules if rule.source == path and rule.covers(about))
    return next((rule.line for rule in own if in_prose([f"{rule.summary} {rule.quote}"]).evidence(quote)), None)
