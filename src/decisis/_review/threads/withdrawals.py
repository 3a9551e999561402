"""The verifier's part in an objection. A withdrawal is only as good as its argument is for the code as it now is."""

from collections.abc import Iterable, Sequence

from decisis._core.text import clip, squeeze
from decisis._findings.finding import Finding, Rejected, RejectionKind
from decisis._findings.places import all_places, with_places, without_places
from decisis._review.points import CheckedPoint
from decisis._review.result import LedgerSummary
from decisis._review.stage_result import StageResult
from decisis._review.stages.challenge import refuted_by
from decisis._review.threads.question import Withdrawal
from decisis._review.verifier import DueFinding, Verifier

_REASON = "withdrawn after an objection in its thread"


def argument_of(points: Sequence[CheckedPoint]) -> str:
    rows = (f"{clip(each.text, 600)} ({each.path}:{each.line}: {clip(squeeze(each.quote), 300)})" for each in points)
    return " ".join(rows)


async def refuted_entries(
    verifier: Verifier, places: Sequence[Finding], argument: str
) -> tuple[list[str], StageResult]:
    """The ids of those places that the verifier finds the argument to refute. It does not overrule a check."""
    by_path = verifier.context.inputs.change.by_path
    if not (places := [place for place in places if place.anchor.path in by_path and not place.checked_by]):
        return [], StageResult()
    finding, remark = (
        with_places(places),
        f"Another reader holds it to be wrong, and told the author so. Check it: {argument}",
    )
    [ruling], result = await verifier.rule_on([DueFinding(finding, remark, rounds_done=1)], ())
    return [place.ledger_id or "" for place in refuted_by(ruling, finding, verifier.context.inputs)], result


async def check_again(verifier: Verifier, withdrawal: Withdrawal, findings: Iterable[Finding]) -> StageResult:
    """For what this review raises again. A push may have taken the guard out, or added a caller that has none."""
    raised = [place for place in all_places(findings) if place.ledger_id in withdrawal.entries]
    refuted, result = await refuted_entries(verifier, raised, withdrawal.argument)
    back = [place.ledger_id for place in raised if place.ledger_id and place.ledger_id not in refuted]
    return result + StageResult(reinstated=tuple((withdrawal.to, entry) for entry in back))


def leave_out(
    withdrawals: Iterable[Withdrawal], done: StageResult, ledger: LedgerSummary
) -> tuple[StageResult, LedgerSummary]:
    """The ledger itself keeps them open: only the pull request knows whether a withdrawal was posted."""
    ids = tuple(entry for each in withdrawals for entry in each.entries if (each.to, entry) not in done.reinstated)
    gone = {index: place for index, place in enumerate(all_places(done.findings)) if place.ledger_id in ids}
    rejected = tuple(Rejected.of(place, RejectionKind.REFUTED, _REASON) for place in gone.values())
    left = StageResult(findings=tuple(without_places(done.findings, gone)), rejected=rejected, withdrawn=ids)
    still_open = tuple(each for each in ledger.still_open if each.id not in ids)
    # The round was closed with them open, and would ask for their fix.
    return done.revised_by(left), ledger._replace(still_open=still_open, round=None if ids else ledger.round)
