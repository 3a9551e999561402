"""Entering a round in the ledger: the gates' findings, and the reviewer's verdicts and findings."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from decisis._core.quotes import in_prose
from decisis._core.text import decode_prose, lines_of
from decisis._documents.inputs import DocumentInputs
from decisis._documents.ledger import Snapshot, save_snapshot
from decisis._documents.matrix import carried_over
from decisis._documents.reply import CheckedReply, checked_verdict
from decisis._findings.finding import Finding
from decisis._findings.ledger.entry import CODE_ARTIFACT, Entry, EntryVerdict, FixQuote, Grade
from decisis._findings.ledger.following import follow_entries, keep_rejections
from decisis._findings.ledger.ledger import LastReview, Ledger
from decisis._findings.ledger.loop import Loop, LoopDecision
from decisis._findings.ledger.recorder import Recorder

CHANGED_DURING_REVIEW = "the document or a companion changed during its review, so the result was discarded"


@dataclass(frozen=True)
class RecordedRound:
    """What a round did to its loop. Entries are given by their ids."""

    loop: Loop
    round: int
    unchanged: Set[str]
    """The earlier entries whose text is still there."""
    raised: Set[str]
    fixed: Set[str]
    unanswered: Sequence[str] = ()
    """The open entries that the reviewer passed over."""
    snapshot: Snapshot | None = None


def reason_to_discard(inputs: DocumentInputs, ledger: Ledger) -> str | None:
    """Why a reply cannot be entered, if the files or the ledger have changed while the reviewer worked."""
    if inputs.document_or_companion_changed():
        return CHANGED_DURING_REVIEW
    if ledger.reviews.get(inputs.path) != inputs.last_review:
        return "another review of the document finished first, so this one was discarded"
    if stop := inputs.ledger.next_round(ledger).stop:
        return f"the loop ended with {stop.action} meanwhile, so the result was discarded"
    return None


def record_reply(inputs: DocumentInputs, ledger: Ledger, reply: CheckedReply) -> RecordedRound:
    """This begins a new round."""
    round_ = inputs.ledger.begin_round(ledger).number
    by_gates = _record_gates(inputs, ledger, round_)
    loop, unchanged = by_gates.loop, by_gates.unchanged
    _follow_edits(inputs, loop.entries, unchanged)
    _notice_undone_fixes(inputs, loop.entries)
    known_words = {entry.id: entry.words for entry in ledger.entries} if inputs.shows_confidential else None
    awaited = [entry for entry in loop.entries if entry.awaits_reviewer]
    answered = [entry for entry in awaited if entry.id.upper() in reply.verifications]
    for entry in answered:
        _verify(inputs, entry, reply, round_, is_unchanged=entry.id in unchanged)
    raised = _record(inputs, loop, round_, reply.findings)
    for entry in loop.entries:
        # A capped critical decides the verdict, so it is no cleanup, however late it comes.
        if entry.id in raised and entry.came_late and entry.reported_grade is Grade.CRITICAL:
            entry.reopen()
    if known_words is not None:
        for entry in ledger.entries:
            entry.withhold(entry.words - known_words.get(entry.id, set()))
    review = LastReview(loop.instance, round_, inputs.file_digest, inputs.review_digest, raised)
    ledger.remember_review(inputs.path, review)
    snapshot = _snapshot(inputs, reply, round_)
    save_snapshot(review, snapshot)  # Before the ledger that refers to it is written.
    return RecordedRound(
        loop,
        round_,
        unchanged,
        raised={*by_gates.raised, *raised},
        fixed={*by_gates.fixed, *(entry.id for entry in answered if entry.is_fixed)},
        unanswered=[entry.id for entry in awaited if entry not in answered and entry.id not in raised],
        snapshot=snapshot,
    )


def record_gates(inputs: DocumentInputs, ledger: Ledger) -> RecordedRound:
    """Enter the gates' findings under the number of the next round, without beginning that round."""
    return _record_gates(inputs, ledger, inputs.ledger.next_round(ledger).number)


def record_repeat(inputs: DocumentInputs, ledger: Ledger) -> RecordedRound:
    """The last round once more: the gates are entered anew, and what the reviewer said stands."""
    assert inputs.last_review
    by_gates = _record_gates(inputs, ledger, inputs.last_review.round)
    return replace(by_gates, raised={*by_gates.raised, *inputs.last_review.entries}, snapshot=inputs.last_snapshot)


def record_deferral(loop: Loop, ids: Sequence[str], ticket: str, decision: LoopDecision | None) -> LoopDecision | None:
    """Defer these entries. If the round had a decision, return the one that now holds."""
    for entry in map(loop.ledger.entry, ids):
        if entry.is_pending:
            entry.defer(ticket)
    if decision:
        return loop.close(max(decision.round, loop.last_round))
    for entry in loop.entries:
        entry.apply_disposition()
    return None


def followed_entries(inputs: DocumentInputs, ledger: Ledger) -> list[Entry]:
    """The document's entries, each moved to where its text, or what replaced that, now is."""
    entries = inputs.ledger.loop(ledger).entries
    _follow_edits(inputs, entries, _follow_unchanged(inputs, entries))
    return entries


def _record_gates(inputs: DocumentInputs, ledger: Ledger, round_: int) -> RecordedRound:
    """What a gate no longer finds is fixed."""
    loop = inputs.ledger.loop(ledger)
    unchanged = _follow_unchanged(inputs, loop.entries)
    earlier = [entry for entry in loop.entries if entry.checked_by and entry.artifact != CODE_ARTIFACT]
    raised = set(_record(inputs, loop, round_, inputs.gate_findings))
    # The recorder only ever raises a severity, but a gate may have become less sure.
    severities = {finding.title: finding.severity for finding in inputs.gate_findings}
    for entry in earlier:
        if entry.is_pending and entry.claim in severities:
            entry.regrade(severities[entry.claim])
    gone = [entry for entry in earlier if entry.id not in raised and not entry.is_settled]
    for entry in gone:
        evidence = f"The check `{entry.checked_by}` no longer finds it."
        entry.verify(EntryVerdict.FIXED, evidence, round_, text_is_unchanged=entry.id in unchanged)
    return RecordedRound(loop, round_, unchanged, raised, fixed={entry.id for entry in gone})


def _record(inputs: DocumentInputs, loop: Loop, round_: int, findings: Sequence[Finding]) -> list[str]:
    recorder = Recorder(
        loop.ledger,
        round_,
        loop.settings,
        read=lambda _: inputs.lines,
        artifact_of=lambda _: inputs.documents.kind.artifact,
        resolves=lambda finding: inputs.citations.resolve(finding.rule_id or "", finding.rule_quote) is not None,
    )
    return list(dict.fromkeys(recorded.entry.id for recorded in recorder.record(findings)))


def _verify(inputs: DocumentInputs, entry: Entry, reply: CheckedReply, round_: int, *, is_unchanged: bool) -> None:
    verdict, evidence = checked_verdict(inputs, entry, reply, anchor_is_unchanged=is_unchanged)
    entry.verify(verdict, evidence, round_, text_is_unchanged=is_unchanged)
    if verdict is not EntryVerdict.FIXED:
        entry.reanchor(entry.anchor, inputs.lines)
    elif quote := reply.verifications[entry.id.upper()].quote:
        entry.set_fix(FixQuote(quote, _is_there(quote, inputs)))


def _notice_undone_fixes(inputs: DocumentInputs, entries: Sequence[Entry]) -> None:
    """An omission is fixed away from its anchor. Once that edit is taken back, the claim is not settled."""
    for entry in entries:
        if entry.is_fixed and entry.fix and _is_there(entry.fix.quote, inputs) != entry.fix.is_there:
            entry.mark_fixed_by_edit()


def _is_there(quote: str, inputs: DocumentInputs) -> bool:
    return bool(in_prose(inputs.lines_with_companions).places(quote))


def _snapshot(inputs: DocumentInputs, reply: CheckedReply, round_: int) -> Snapshot:
    earlier = inputs.last_snapshot.cells if inputs.last_snapshot and round_ > 1 else ()
    companions = tuple(inputs.documents.companion_lines)
    return Snapshot(inputs.text, companions, carried_over(earlier, reply.matrix), reply.rejected)


def _follow_unchanged(inputs: DocumentInputs, entries: Sequence[Entry]) -> set[str]:
    """Move the entries whose text is still there, and return their ids."""
    keep_rejections(entries, lambda _: inputs.lines, lambda path: lines_of(decode_prose(inputs.code.tree.read(path))))
    return follow_entries(entries, lambda _: inputs.lines)


def _follow_edits(inputs: DocumentInputs, entries: Sequence[Entry], unchanged: Set[str]) -> None:
    """An entry whose text was edited moves to what replaced it. Its fingerprint stays."""
    before = inputs.lines if inputs.last_lines is None else inputs.last_lines
    for entry in entries:
        if entry.id not in unchanged and entry.awaits_reviewer:
            entry.move_to(*_moved(before, inputs.lines, entry.anchor.start, entry.anchor.end))


def _moved(before: Sequence[str], after: Sequence[str], start: int, end: int) -> tuple[int, int]:
    """The lines of `after` that stand where `start` to `end` of `before` stood."""
    spans = []
    for _, old, old_end, new, new_end in SequenceMatcher(None, before, after).get_opcodes():
        if old >= end or old_end < start:
            continue
        if old_end - old == new_end - new:  # Line for line.
            spans.append((new + max(0, start - 1 - old), new + min(old_end, end) - old))
        else:
            spans.append((new, new_end))
    first = min(spans[0][0] + 1 if spans else start, len(after))
    return first, max(first, spans[-1][1] if spans else first)
