"""The challenge stage: a fresh request, to another model where there is one, tries to refute each finding.

It may read confidential rules and private tickets, so none of its words may go into what is published of a finding.
"""

import time
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from decisis._core.severity import Axis, Severity
from decisis._core.text import clip, count, digest, squeeze
from decisis._findings.finding import Axes, Finding, Proof, Rejected, RejectionKind
from decisis._findings.places import (
    all_places,
    clear_places,
    fold_claims,
    join_causes,
    judged_places,
    top_vote,
    with_places,
)
from decisis._knowledge.rules.rule import Rule
from decisis._models.roles.review import Verdict
from decisis._review.incremental.verdicts import Ruling
from decisis._review.inputs import ReviewInputs
from decisis._review.result import (
    MAX_ROUNDS,
    MAX_ROUNDS_WITHOUT_EVIDENCE,
    ChallengeRound,
    FolderPhase,
    Halt,
    repeated_contradictions,
)
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import StageResult, UnfinishedTask
from decisis._review.stages.anchor import check_quotes
from decisis._review.verifier import DueFinding, Verifier, is_set_by_people, paths_of


class _FindingState(Enum):
    SETTLED = auto()
    REFUTED = auto()
    UNSETTLED = auto()


@dataclass(frozen=True)
class _ChallengedFinding:
    finding: Finding
    state: _FindingState
    remark: str = ""
    """Why it is refuted, or what the next round is told."""
    is_contradiction: bool = False
    quoted: frozenset[Proof] = frozenset()
    """All that verifiers have quoted on it so far, whichever way it pointed."""


async def challenge_findings(
    context: StageContext,
    findings: Sequence[Finding],
    rules: Iterable[Rule],
    decisions: tuple[Rule, ...],
    message_hashes: Collection[str],
) -> StageResult:
    """Returns each place by itself. Only unsettled findings go on to another round; a check's are not challenged."""
    context.progress(FolderPhase.VERIFIER, "")
    verifier = Verifier(context, {rule.id: rule for rule in rules}, decisions, frozenset(message_hashes))
    settled = [finding for finding in findings if not finding.votes]
    claimed = fold_claims(finding for finding in findings if finding.votes)
    unsettled = [_ChallengedFinding(finding, _FindingState.UNSETTLED) for finding in claimed]
    time_budget_ms, started = context.inputs.plan.timeout_ms, time.monotonic()
    done, rounds, halt = StageResult(), list[ChallengeRound](), None
    links: list[tuple[str, str]] = []
    while not halt:
        questions = [DueFinding(item.finding, item.remark, len(rounds)) for item in unsettled]
        rulings, result = await verifier.rule_on(questions, [finding for finding in settled if finding.votes])
        done += result
        judged = []
        for item, ruling in zip(unsettled, rulings, strict=True):
            judged += _apply(item, ruling, context.inputs)
            links += ((item.finding.cause_key, other) for other in (ruling.same_cause if ruling else ()))
        rounds.append(_round_of(unsettled, judged, elapsed_ms=round(1000 * (time.monotonic() - started))))
        settled += (item.finding for item in judged if item.state is _FindingState.SETTLED)
        unsettled = [item for item in judged if item.state is _FindingState.UNSETTLED]
        if result.waiting_paths:
            break
        halt = reason_to_halt(rounds, len(settled) + len(unsettled), time_budget_ms)
        if result.failures:
            halt = halt or Halt.NO_NEW_EVIDENCE  # Asking a failed model again would only fail again.
    if halt is Halt.TIME_BUDGET and unsettled and len(rounds) < MAX_ROUNDS:
        name = f"settling {count(len(unsettled), 'finding')}"
        reason = f"the {time_budget_ms // 1000} s for the challenge ran out"
        paths = paths_of(item.finding for item in unsettled)
        done += StageResult(unfinished=(UnfinishedTask(name, reason, paths, phase=FolderPhase.VERIFIER),))
    places = [place for each in (*settled, *(item.finding for item in unsettled)) for place in judged_places(each)]
    standing = {place.cause_key for place in places}
    return done + StageResult(
        findings=tuple(join_causes(places, filter(standing.issuperset, links))),
        rejected=tuple(refuted for round_ in rounds for refuted in round_.refuted),
        rounds=(*rounds[:-1], rounds[-1]._replace(halt=halt)),
    )


def refuted_by(ruling: Ruling | None, finding: Finding, inputs: ReviewInputs) -> list[Finding]:
    """The places that one more ruling refutes, with a quote that is really there."""
    if not ruling or len({verdict.real for verdict in ruling.verdicts}) != 1:
        return []
    proofs = check_quotes(ruling.verdicts[0].evidence, "verifier", finding, inputs)
    judged = _apply_to_places(finding, ruling.verdicts[0], proofs)
    return all_places(item.finding for item in judged if item.state is _FindingState.REFUTED)


def reason_to_halt(rounds: Sequence[ChallengeRound], active: int, time_budget_ms: int) -> Halt | None:
    """Why the last of these rounds ends the challenge, if it does. `active` counts the unrefuted findings."""
    if rounds[-1].elapsed_ms >= time_budget_ms:
        return Halt.TIME_BUDGET
    if len(rounds) >= MAX_ROUNDS:
        return Halt.MAX_ROUNDS
    if repeated_contradictions(rounds):
        return Halt.REPEATED_CONTRADICTION
    if not rounds[-1].unsettled:
        return Halt.ALL_CANDIDATES_VERIFIED if active else Halt.NO_ACTIVE_CANDIDATES
    if sum(not round_.new_evidence for round_ in rounds) >= MAX_ROUNDS_WITHOUT_EVIDENCE:
        return Halt.NO_NEW_EVIDENCE
    return None


def _round_of(
    before: Sequence[_ChallengedFinding], results: Sequence[_ChallengedFinding], elapsed_ms: int
) -> ChallengeRound:
    def in_state(state: _FindingState) -> list[_ChallengedFinding]:
        return [item for item in results if item.state is state]

    return ChallengeRound(
        challenged=len(results),
        passed=len(in_state(_FindingState.SETTLED)),
        new_evidence=sum(len(item.quoted) for item in results) - sum(len(item.quoted) for item in before),
        refuted=tuple(
            Rejected.of(place, RejectionKind.REFUTED, f"refuted: {item.remark}")
            for item in in_state(_FindingState.REFUTED)
            for place in item.finding.places
        ),
        unsettled=tuple(item.finding for item in in_state(_FindingState.UNSETTLED)),
        contradictions=tuple(digest(*item.finding.merged_from)[:16] for item in results if item.is_contradiction),
        elapsed_ms=elapsed_ms,
    )


def _apply(last: _ChallengedFinding, ruling: Ruling | None, inputs: ReviewInputs) -> list[_ChallengedFinding]:
    finding = last.finding
    if ruling is None:
        return [replace(last, is_contradiction=False)]
    if len({verdict.real for verdict in ruling.verdicts}) != 1:
        state, remark = _open_or_settled(finding), "No verdict was given on it."
        return [_ChallengedFinding(finding, state, remark, bool(ruling.verdicts), last.quoted)]
    verdict = ruling.verdicts[0]
    proofs = check_quotes(verdict.evidence, "verifier", finding, inputs)
    if finding.breaks_rule:
        is_of_looks = verdict.impactful is Axis.NO and not is_set_by_people(finding, inputs)
        if is_of_looks:
            finding = with_places([_as_matter_of_looks(place) for place in finding.places])
        # The team has said what a breach weighs. Only a lesser rule on looks may be rated below that.
        lowest = min((vote for _, vote in finding.votes), key=lambda vote: vote.weight)
        if verdict.severity and lowest.at_least(verdict.severity) and (_breaks_a_must(finding) or not is_of_looks):
            verdict = verdict.model_copy(update={"severity": lowest})
    first, *others = _apply_to_places(finding, verdict, proofs)
    return [replace(first, quoted=last.quoted.union(proofs)), *others]


def _as_matter_of_looks(place: Finding) -> Finding:
    return replace(place, votes=tuple((model, vote.at_most(Severity.SHOULD_FIX)) for model, vote in place.votes))


def _apply_to_places(finding: Finding, verdict: Verdict, proofs: Sequence[Proof]) -> list[_ChallengedFinding]:
    """A no refutes only the places that it lists, or else the first. The others are then challenged one by one."""
    is_no = verdict.real is Axis.NO
    listed = [number for number in verdict.cleared_places if 1 <= number <= len(finding.places)]
    left, cleared = clear_places(finding, listed or ([1] if is_no else []))
    if not (left or is_no):
        remark = "It was not refuted, and yet each of its places was cleared."
        return [_ChallengedFinding(finding, _FindingState.UNSETTLED, remark, is_contradiction=True)]
    if not (finding.other_places and cleared):
        return [_apply_verdict(finding, verdict, proofs)]
    results = [_apply_verdict(with_places(cleared), verdict.model_copy(update={"real": Axis.NO}), proofs)]
    if left and is_no:
        remark = "Another place of the same finding was cleared. This one is still to be judged."
        return [
            *results,
            *(_ChallengedFinding(place, _FindingState.UNSETTLED, remark) for place in judged_places(left)),
        ]
    return [*results, _apply_verdict(left, verdict, proofs)] if left else results


def _apply_verdict(finding: Finding, verdict: Verdict, proofs: Sequence[Proof]) -> _ChallengedFinding:
    """A verifier's word counts only with a quote that is really there: one of `proofs`."""
    explanation = clip(squeeze(verdict.explanation), 600)
    if verdict.real is Axis.NO:
        # A guard that the change deletes no longer guards anything.
        if proof := next((proof for proof in proofs if not proof.is_removed), None):
            return _ChallengedFinding(finding, _FindingState.REFUTED, f"{explanation} (see {proof.path}:{proof.line})")
        remark = f"It was called not real, with no quote that is in the code: {explanation}"
        return _ChallengedFinding(replace(finding, axes=Axes()), _FindingState.UNSETTLED, remark, is_contradiction=True)
    judged = replace(finding, axes=_axes(finding, verdict))
    if verdict.real is Axis.YES and proofs:
        confirmed = replace(
            judged, proofs=(*finding.proofs, *dict.fromkeys(proofs)), verifier_severity=verdict.severity
        )
        return _ChallengedFinding(confirmed, _FindingState.SETTLED)
    return _ChallengedFinding(judged, _open_or_settled(judged), f"{explanation} But no checked quote settled `real`.")


def _axes(finding: Finding, verdict: Verdict) -> Axes:
    """For a breach of a MUST the only question left is whether it is one: a matter of looks has been lowered."""
    if _breaks_a_must(finding):
        return Axes(verdict.real, verdict.real, verdict.real, verdict.general)
    axes = Axes(verdict.real, verdict.triggerable, verdict.impactful, verdict.general)
    return finding.trial.settle(axes) if finding.trial else axes


def _breaks_a_must(finding: Finding) -> bool:
    return finding.breaks_rule and finding.citation is not None and finding.citation.level == "MUST"


def _open_or_settled(finding: Finding) -> _FindingState:
    """Another round is not worth its cost for a nit, which need only not be refuted."""
    is_serious = any(top_vote(place).at_least(Severity.SHOULD_FIX) for place in finding.places)
    return _FindingState.UNSETTLED if is_serious else _FindingState.SETTLED
