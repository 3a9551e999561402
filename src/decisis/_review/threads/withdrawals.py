"""A withdrawal holds only while the lines that it rests on are there, so a guard cannot be added and taken out."""

from collections.abc import Iterable, Iterator

from decisis._findings.finding import Finding, Proof, Rejected, RejectionKind
from decisis._findings.ledger.fingerprints import normalized_text, text_fingerprint
from decisis._findings.places import all_places, without_places
from decisis._repo.codebase import Codebase
from decisis._review.result import LedgerSummary
from decisis._review.stage_result import StageResult
from decisis._review.threads.question import QuotedLines, Withdrawal

_FINGERPRINT = 16
_REASON = "withdrawn after an objection in its thread"


def withdrawal_of(place: Finding, proofs: Iterable[Proof], code: Codebase) -> Withdrawal:
    assert place.ledger_id
    anchor = place.anchor
    quoted = {anchor.path: [(code.lines(anchor.path) or [])[anchor.start - 1 : anchor.end]]}
    for proof in (proof for proof in proofs if not proof.is_removed):
        quoted.setdefault(proof.path, []).append(list(_lines_of(proof, code)))
    rests_on = (
        QuotedLines(path, len(lines), text_fingerprint(lines)[:_FINGERPRINT])
        for path, stretches in quoted.items()
        for lines in stretches
        if lines
    )
    return Withdrawal(place.ledger_id, tuple(dict.fromkeys(rests_on)))


def holds(withdrawal: Withdrawal, code: Codebase) -> bool:
    return all(_is_there(quoted, code.lines(quoted.path) or []) for quoted in withdrawal.rests_on)


def leave_out(
    withdrawals: Iterable[Withdrawal], done: StageResult, ledger: LedgerSummary
) -> tuple[StageResult, LedgerSummary]:
    """The ledger itself keeps them open: only the pull request knows whether a withdrawal was posted."""
    ids = tuple(withdrawal.entry for withdrawal in withdrawals)
    gone = {index: place for index, place in enumerate(all_places(done.findings)) if place.ledger_id in ids}
    rejected = tuple(Rejected.of(place, RejectionKind.REFUTED, _REASON) for place in gone.values())
    left = StageResult(findings=tuple(without_places(done.findings, gone)), rejected=rejected, withdrawn=ids)
    still_open = tuple(each for each in ledger.still_open if each.id not in ids)
    # The round was closed with them open, and would ask for their fix.
    return done.revised_by(left), ledger._replace(still_open=still_open, round=None if ids else ledger.round)


def _lines_of(proof: Proof, code: Codebase) -> Iterator[str]:
    """A proof has its first line, and its words on one."""
    left = len(proof.note)
    for line in (code.lines(proof.path) or [])[proof.line - 1 :]:
        yield line
        if (left := left - len(normalized_text([line])) - bool(line.strip())) <= 0:
            return


def _is_there(quoted: QuotedLines, lines: list[str]) -> bool:
    stretches = (lines[start : start + quoted.length] for start in range(len(lines) - quoted.length + 1))
    return any(text_fingerprint(stretch).startswith(quoted.fingerprint) for stretch in stretches)
