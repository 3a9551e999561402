"""Holding a review's findings against the ledger, and writing down what is new and what is fixed."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from decisis._core.errors import disk_fault
from decisis._core.severity import Severity
from decisis._core.text import clip, count, digest, squeeze
from decisis._findings.finding import Finding, Rejected, RejectionKind, Witness, unnumbered_title
from decisis._findings.ledger.entry import CODE_ARTIFACT, Entry, EntryStatus, EntryVerdict, Grade
from decisis._findings.ledger.files import LedgerAccessError, edit_ledger
from decisis._findings.ledger.fingerprints import normalized_claim
from decisis._findings.ledger.ledger import Ledger
from decisis._findings.ledger.loop import Loop
from decisis._findings.ledger.places import link_places, stands
from decisis._findings.ledger.recorder import Recorder
from decisis._findings.places import all_places, fold, with_places
from decisis._repo.anchor import Anchor
from decisis._review.inputs import ReviewInputs
from decisis._review.ledger.code_tracking import CodeInHead
from decisis._review.ledger.fixes import FixDetector, is_complete
from decisis._review.ledger.recognise import RaisedFinding, recognise
from decisis._review.ledger.target import LedgerTarget
from decisis._review.ledger.witnesses import apply_test_result, keep_tests, witness_of
from decisis._review.result import EntrySummary, LedgerSummary, RoundResult
from decisis._review.stage_result import StageResult, UnfinishedTask
from decisis._review.stages.dismiss import dismissals_of_entries

_OF_SEVERAL_PLACES = r"The old decision is broken in [\d,]+ places"
_MOST_ENTRIES = 200
"""How many entries one review may add. Nobody rejects more one by one, and a sweeping check must stay fast."""


def update_ledger(
    target: LedgerTarget, inputs: ReviewInputs, done: StageResult
) -> tuple[StageResult, LedgerSummary | None]:
    """The findings come back with their entries' ids, and without those that the user has rejected.

    It is worked out on a copy first, so that a review with nothing new takes no lock.
    """
    warnings, draft = list(target.settings.warnings), target.ledger.copy()
    result, summary = _CodeRound(draft, target, inputs, done).enter()
    is_written = draft == target.ledger
    # While answers are awaited, findings have not been challenged yet.
    is_provisional = inputs.options.dry_run or any(task.is_waiting for task in done.unfinished)
    if not is_written and target.is_writable and not is_provisional:
        try:
            with edit_ledger(target.path) as ledger:
                if ledger == target.ledger:
                    ledger.update(draft)
                else:  # It was written while the models were at work.
                    result, summary = _CodeRound(ledger, target, inputs, done).enter()
            is_written = True
            warnings += keep_tests(place for place in all_places(result.findings) if place.ledger_id)
        except LedgerAccessError as error:
            if inputs.options.ledger or disk_fault(error):
                result += StageResult(unfinished=(UnfinishedTask("keeping the findings", str(error)),))
            else:
                warnings.append(str(error))
    result += StageResult(warnings=tuple(warnings))

    if not is_written:  # An id that is in no file cannot be rejected, and a round that is in none was not closed.
        ids = {entry.id for entry in target.ledger.entries}
        findings = tuple(_with_ids_among(ids, finding) for finding in result.findings)
        result, summary = replace(result, findings=findings), summary._replace(round=None, is_written=False)
    if not (target.ledger.entries or (is_written and draft.entries)):
        return result, None
    return result, summary


class _UnraisedEntry(NamedTuple):
    entry: Entry
    remark: str = ""
    has_lapsed: bool = False


class _CodeRound:
    """One review, as a round of the ledger's loop of code. Each place counts as a finding, known by its index."""

    def __init__(self, ledger: Ledger, target: LedgerTarget, inputs: ReviewInputs, done: StageResult) -> None:
        places, self.retested = all_places(done.findings), dict(done.retests)
        # What the store dismisses is not shown, but its entries must not pass for fixed or for open.
        self.in_store = {n: (name, reason) for n, (_, name, reason) in enumerate(done.dismissed, len(places))}
        self.findings = (*places, *(place for place, _, _ in done.dismissed))
        self.first_places = set(accumulate((len(finding.places) for finding in done.findings), initial=0))
        self.ledger, self.target, self.inputs, self.done = ledger, target, inputs, replace(done, findings=self.findings)
        self.head = CodeInHead(inputs)
        # A ledger that is named with `--ledger` may also hold a plan's entries.
        self.loop = Loop(ledger, target.settings, CODE_ARTIFACT, includes=lambda entry: entry.artifact == CODE_ARTIFACT)
        self.round = 1 if self.loop.has_stopped else self.loop.last_round + 1
        # The review's own gates have weighed these findings.
        uncapped = replace(target.settings, capping="off")
        self.recorder = Recorder(ledger, self.round, uncapped, self._padded_lines, artifact_of=lambda _: CODE_ARTIFACT)
        self._raised_findings: dict[int, RaisedFinding] = {}

    def enter(self) -> tuple[StageResult, LedgerSummary]:
        earlier = sorted((e for e in self.loop.entries if e.anchor.path and not e.relitigates), key=lambda e: e.anchor)
        known = self._recognise(earlier, unchanged := self.head.follow(earlier))
        self._mirror_dismissals(known)
        raised_ids = {entry.id for entry in known.values()}
        self._mirror_unraised([entry for entry in earlier if entry.id not in raised_ids], unchanged)
        warnings = list(self._reopen_unwaivable(known))
        dismissed = {index: entry for index, entry in known.items() if entry.is_rejected}
        dismissed = self._dismissed_with_their_first(dismissed) | dismissed
        dismissed = {index: entry for index, entry in dismissed.items() if index not in self.in_store}
        left_out = dismissed.keys() | self.in_store.keys()
        entries = self._record(known, left_out)
        shown = [index for index in range(len(self.findings)) if index not in left_out]
        if left := sum(index not in entries and _gets_entry(self.findings[index]) for index in shown):
            warnings.append(f"{count(left, 'place')} beyond the first {_MOST_ENTRIES} got no entry in the ledger")
        passing = self._apply_tests(entries)
        fixed, still_open = self._settle_unraised(earlier, raised=[*known.values(), *entries.values()])
        findings = self._fold([_with_entry(self.findings[index], entries.get(index)) for index in shown])

        rejected = {entry.id for entry in self.ledger.entries if entry.is_rejected}
        dismissals = (_dismissal(self.findings[index], entry, rejected) for index, entry in dismissed.items())
        standing = {entry.finding_id for entry in self.ledger.entries if stands(entry)}
        summary = LedgerSummary(
            str(self.target.path),
            tuple(_summary_of(entry) for entry in (*passing, *fixed) if entry.finding_id not in standing),
            tuple(_summary_of(*each) for each in still_open),
            self._close(),
        )
        return StageResult(findings=findings, rejected=tuple(dismissals), warnings=tuple(warnings)), summary

    def _fold(self, places: Sequence[Finding]) -> tuple[Finding, ...]:
        """The findings of these places, each led by the place whose id it goes by."""
        by_id = {entry.id: entry for entry in self.ledger.entries}
        folded = [[(place, by_id.get(place.ledger_id or "")) for place in each.places] for each in fold(places)]
        link_places(self.ledger, [[entry for _, entry in pairs if entry] for pairs in folded])
        for pairs in folded:
            pairs.sort(key=lambda pair: pair[1] is None or bool(pair[1].place_of))
        return tuple(with_places([_with_entry(*pair) for pair in pairs]) for pairs in folded)

    def _dismissed_with_their_first(self, dismissed: dict[int, Entry]) -> dict[int, Entry]:
        """A ledger may have one entry for all the places of a changed decision. Its rejection was of them all."""
        whole = {
            self.findings[index].cause: entry
            for index, entry in dismissed.items()
            if re.search(_OF_SEVERAL_PLACES, entry.code.problem)
            and not (entry.dismissal or self.ledger.places(entry.id)[1:])
        }
        return {n: whole[each.cause] for n, each in enumerate(self.findings) if each.cause and each.cause in whole}

    def _recognise(self, entries: Sequence[Entry], unchanged: Collection[str]) -> dict[int, Entry]:
        paths = {entry.anchor.path for entry in entries} & {finding.anchor.path for finding in self.findings}
        starts = {(entry.anchor.path, entry.anchor.start) for entry in entries}
        foremost = set(self._firsts_first(range(len(self.findings)))[: _MOST_ENTRIES + len(entries)])
        indices = [
            index
            for index, finding in enumerate(self.findings)
            if finding.anchor.path in paths
            and (index in foremost or (finding.anchor.path, _accused_lines(finding).start) in starts)
        ]
        names = {path: {definition.name for definition in self.inputs.code.defined_in(path)} for path in paths}
        found = recognise([self._raised(index) for index in indices], entries, unchanged, names)
        return {indices[position]: entry for position, entry in found.items()}

    def _firsts_first(self, indices: Iterable[int]) -> list[int]:
        """So that one sweeping finding does not use up the entries of the others."""
        return sorted(indices, key=lambda index: index not in self.first_places)

    def _mirror_dismissals(self, known: dict[int, Entry]) -> None:
        for index, entry in known.items():
            if index in self.in_store and (entry.dismissal or not entry.is_rejected):
                entry.mirror_dismissal(*self.in_store[index])
            elif entry.dismissal:
                entry.reopen()

    def _mirror_unraised(self, entries: Sequence[Entry], unchanged: Collection[str]) -> None:
        """Code that is committed is in no review of the working tree, and a pull may bring or remove its dismissal."""
        standing = [entry for entry in entries if stands(entry) and entry.id in unchanged]
        if not (standing or any(entry.dismissal for entry in entries)):
            return
        held, ids = dismissals_of_entries(standing, self.inputs, self.inputs.options.checkout(self.target.root))
        for entry in entries:
            if entry.dismissal and entry.dismissal not in ids:
                entry.reopen()
        for index, dismissal in held.items():
            standing[index].mirror_dismissal(dismissal.id, dismissal.shown_reason)

    def _reopen_unwaivable(self, known: dict[int, Entry]) -> Iterator[str]:
        """A rejection is a waiver by another name. It is taken back, so that the loop does not end on it."""
        for index, entry in known.items():
            rule_id = self.findings[index].rule_id
            if entry.is_rejected and not entry.dismissed_by and rule_id in self.inputs.library.unwaivable:
                entry.reopen()
                yield f"the dismissal of {entry.finding_id} has no effect: the rule {rule_id} is not waivable"

    def _record(self, known: dict[int, Entry], dismissed: Collection[int]) -> dict[int, Entry]:
        """Each finding's entry. Only what is new is recorded, so the same review twice changes nothing."""
        entries = {n: entry for n, entry in known.items() if not entry.is_fixed or self._undoes_fix(entry, n)}
        for index, entry in entries.items():
            finding, known_words = self.findings[index], entry.words
            self._move(entry, index)
            if entry.is_fixed:
                entry.verify(
                    EntryVerdict.NOT_FIXED, f"raised again at {entry.anchor}", self.round, text_is_unchanged=True
                )
            if not entry.is_rejected and _adds_to_entry(finding, entry):
                self.recorder.merge(entry, _for_ledger(finding, entry.witness))
            if finding.is_confidential:
                entry.withhold(entry.words - known_words)
        new = (n for n, each in enumerate(self.findings) if n not in known and n not in dismissed and _gets_entry(each))
        for index in self._firsts_first(new)[:_MOST_ENTRIES]:
            entries[index] = self.recorder.add(_for_ledger(self.findings[index], Witness()))
            entries[index].set_code(self._raised(index).code)
            if self.findings[index].is_confidential:
                entries[index].withhold(entries[index].words)
        return entries

    def _undoes_fix(self, entry: Entry, index: int) -> bool:
        """A model's word does not reopen what a test shows to be fixed."""
        finding, witness = self.findings[index], self.retested.get(entry.id)
        is_cleared = witness is not None and witness.status == "green" and not finding.proving_test
        return _gets_entry(finding) and not is_cleared

    def _move(self, entry: Entry, index: int) -> None:
        """Moves the entry to where it was raised. A rejection stays with the very code that was rejected."""
        raised, stored = self._raised(index), entry.code
        if raised.code.code == stored.code or not entry.is_rejected:
            entry.reanchor(raised.anchor, self._padded_lines(raised.anchor.path))
        if not entry.is_rejected:
            entry.set_code(replace(raised.code, problem=stored.problem or raised.code.problem))
            entry.set_checked_by(self.findings[index].checked_by)

    def _apply_tests(self, entries: dict[int, Entry]) -> list[Entry]:
        """A test that has just proved a finding becomes its witness. Returns the entries whose tests turned green."""
        for index, entry in entries.items():
            if (trial := self.findings[index].proving_test) and not entry.is_rejected:
                entry.set_witness(witness_of(trial))
        label, fixed = self.inputs.change.target.label, []
        for entry in self.ledger.entries:
            if apply_test_result(entry, self.retested.get(entry.id), label, self.round) is EntryVerdict.FIXED:
                fixed.append(entry)
        return fixed

    def _settle_unraised(
        self, earlier: Sequence[Entry], raised: Sequence[Entry]
    ) -> tuple[list[Entry], list[_UnraisedEntry]]:
        """Sorts the entries that were not raised again into those that are fixed now, and those still open."""
        detector = FixDetector(self.inputs, self.done, self.target.branch)
        ids, taken = {entry.id for entry in raised}, _lines_by_claim(raised)
        evidence = f"its code changed, and a review of {self.inputs.change.target.label} no longer raises it"
        fixed, still_open = [], []
        for entry in earlier:
            if entry.id in ids or entry.is_settled or entry.is_rejected:
                continue
            is_unchanged = self.head.holds_its_own(
                entry, taken.get((entry.anchor.path, normalized_claim(entry.claim)), ())
            )
            if (doubt := detector.why_not_fixed(entry, is_unchanged=is_unchanged)) is None:
                entry.verify(EntryVerdict.FIXED, evidence, self.round, text_is_unchanged=False)
                fixed.append(entry)
            elif entry.is_pending:
                lapse = detector.why_lapsed(entry)
                still_open.append(_UnraisedEntry(entry, lapse or doubt, has_lapsed=bool(lapse)))
        return fixed, still_open

    def _close(self) -> RoundResult | None:
        loop, resolved, options = self.loop, self.inputs.change.target, self.inputs.options
        change = digest(resolved.base.oid, resolved.head.oid)[:16]
        is_over = not loop.entries or (loop.has_stopped and not any(entry.is_pending for entry in loop.entries))
        # Only a review with a model, by both lenses and of all files counts as a round.
        is_whole = options.models and len(options.lenses) > 1 and not options.target.files
        if is_over or not (is_whole and is_complete(self.inputs, self.done)) or self.ledger.last_change == change:
            return None
        if loop.has_stopped:
            self.ledger.restart(CODE_ARTIFACT)
        self.ledger.remember_change(change)
        decision = loop.close(self.round)
        waiting = decision.needs_disposition  # What is done to a finding is done to its places.
        named = (entry.id for entry in loop.entries if entry.id in waiting and entry.place_of not in waiting)
        return RoundResult(decision.round, decision.action, decision.reason, tuple(named))

    def _raised(self, index: int) -> RaisedFinding:
        if index not in self._raised_findings:
            finding = self.findings[index]
            code, grade = self.head.fingerprint_of(finding), Grade.of(finding.severity)
            self._raised_findings[index] = RaisedFinding(
                unnumbered_title(finding.title), _accused_lines(finding), code, grade
            )
        return self._raised_findings[index]

    def _padded_lines(self, path: str) -> Sequence[str]:
        """With blank ones where a finding's lines are deleted, of an earlier commit, or in a file for secrets."""
        ends = (finding.anchor.end for finding in self.findings if finding.anchor.path == path)
        lines = self.head.lines(path) or ()
        lacking = max(ends, default=1) - len(lines)
        return [*lines, *[""] * lacking] if lacking > 0 else lines


def _gets_entry(finding: Finding) -> bool:
    return finding.severity is not Severity.NOTE


def _adds_to_entry(finding: Finding, entry: Entry) -> bool:
    is_graver = Grade.of(finding.severity).weight > entry.grade.weight
    return _gets_entry(finding) and (is_graver or not entry.has_claim(unnumbered_title(finding.title)))


def _for_ledger(finding: Finding, known: Witness) -> Finding:
    """A test that its entry has as a witness stays."""
    witness = known if known.kind == "test" else Witness("trace", f"{finding.evidence} at {finding.anchor}")
    return replace(finding, title=unnumbered_title(finding.title), anchor=_accused_lines(finding), witness=witness)


def _accused_lines(finding: Finding) -> Anchor:
    """For deleted code, the lines on both sides of the gap: whatever is put there changes them."""
    anchor = finding.anchor
    return Anchor(anchor.path, max(1, anchor.start - 1 if anchor.removed else anchor.start), anchor.end)


def _lines_by_claim(entries: Iterable[Entry]) -> dict[tuple[str, str], set[int]]:
    """By file and gist."""
    lines = defaultdict[tuple[str, str], set[int]](set)
    for entry in entries:
        lines[entry.anchor.path, normalized_claim(entry.claim)].update(range(entry.anchor.start, entry.anchor.end + 1))
    return lines


def _summary_of(entry: Entry, remark: str = "", has_lapsed: bool = False) -> EntrySummary:
    claim = clip(squeeze(entry.masked_claim), 400)
    return EntrySummary(entry.id, entry.grade, claim, entry.place, remark, has_lapsed, entry.place_of or None)


def _with_ids_among(ids: Collection[str], finding: Finding) -> Finding:
    return with_places([each if each.ledger_id in ids else replace(each, ledger_id=None) for each in finding.places])


def _with_entry(finding: Finding, entry: Entry | None) -> Finding:
    if entry is None:
        return finding
    is_deferred = entry.status is EntryStatus.DEFERRED or entry.disposition == "defer"
    ticket = (entry.disposition_note or "later") if is_deferred else None
    return replace(finding, ledger_id=entry.id, deferred_to=ticket)


def _dismissal(finding: Finding, entry: Entry, rejected_ids: Collection[str]) -> Rejected:
    name = entry.place_of if entry.place_of in rejected_ids else entry.id
    reason = f"rejected as {name}: {clip(squeeze(entry.disposition_note), 400) or 'no reason was given'}"
    return Rejected.of(finding, RejectionKind.DISMISSED, reason)
