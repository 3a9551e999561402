"""Entering findings in a ledger.

A serious finding with no backing is capped. One that is already there is merged into its entry, or recorded as a
dispute if that entry is settled. A small one that comes after round one is deferred.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from decisis._core.errors import InputError
from decisis._core.text import count
from decisis._findings.finding import Finding
from decisis._findings.ledger.entry import Entry, EntryStatus, Grade
from decisis._findings.ledger.fingerprints import normalized_claim
from decisis._findings.ledger.following import ReadLines, follow_entries
from decisis._findings.ledger.ledger import Ledger
from decisis._findings.ledger.settings import LedgerSettings
from decisis._findings.ledger.withheld import stand_in_for


class RecordingEffect(StrEnum):
    ADDED = "added"
    MERGED = "merged"
    DISPUTED = "disputed"
    DEFERRED = "deferred"


class RecordedFinding(NamedTuple):
    entry: Entry
    effect: RecordingEffect
    is_capped: bool


@dataclass(frozen=True)
class Recorder:
    """Records the findings of one round, be it of a review of code, of `doc`, or of `ledger intake`."""

    ledger: Ledger
    round: int
    settings: LedgerSettings
    read: ReadLines
    artifact_of: Callable[[str], str]
    """What kind of file a path is: `spec`, `plan` or `code`."""
    resolves: Callable[[Finding], bool] = lambda _: True
    """Whether the rule that a finding cites is really there."""

    def record(self, findings: Sequence[Finding]) -> list[RecordedFinding]:
        """All or nothing. Each finding ends in an entry: one that has its words and its text, or else a new one."""
        drafts = [self._draft(finding) for finding in findings]
        paths = {finding.anchor.path for finding in findings}
        known = _KnownEntries([entry for entry in self.ledger.entries if entry.anchor.path in paths], self.read)
        recorded = []
        for finding, draft in zip(findings, drafts, strict=True):
            entry, effect = self._enter(draft, finding.repeats, known)
            known.add(entry)
            recorded.append(RecordedFinding(entry, effect, is_capped=draft.grade is not draft.reported_grade))
        return recorded

    def add(self, finding: Finding) -> Entry:
        """For a caller that has its own way to recognise findings, and knows this one to be new."""
        return self.ledger.add(self._draft(finding))

    def merge(self, entry: Entry, finding: Finding) -> None:
        """For a caller that has recognised the finding as this entry."""
        entry.raise_again(self._draft(finding), self.round)

    def _draft(self, finding: Finding) -> Entry:
        """The entry that it would be if it were new. What a check established is a fact, and is never capped."""
        anchor = finding.anchor
        if (lines := self.read(anchor.path)) is None:
            raise InputError(f"the anchor {anchor} is not in a text file inside the repository")
        if anchor.end > max(len(lines), 1):
            raise InputError(f"the anchor {anchor} is past the end of the file, which has {count(len(lines), 'line')}")
        is_cited = bool(finding.rule_id) and bool(finding.checked_by or self.resolves(finding))
        is_backed = finding.checked_by or self.settings.accepts(cited=is_cited, witnessed=finding.witness.has_content)
        is_capped = Grade.of(finding.severity).is_serious and not is_backed
        artifact = self.artifact_of(anchor.path)
        return Entry.of(finding, lines, artifact, self.round, is_cited=is_cited, is_capped=is_capped)

    def _enter(self, draft: Entry, repeats: str | None, known: "_KnownEntries") -> tuple[Entry, RecordingEffect]:
        """`repeats` is the id of the entry that the reporter says it repeats."""
        alike = known.alike(draft, repeats)
        on_same_text = [entry for entry in alike if known.is_about_its_text(entry, draft, repeats)]
        if settled := next((entry for entry in on_same_text if _stays_settled(entry, draft)), None):
            if draft.checked_by:
                return settled, RecordingEffect.MERGED  # A check repeats itself; it does not argue.
            return self._dispute(settled, draft, known), RecordingEffect.DISPUTED
        on_same_text.sort(key=lambda entry: not entry.is_rejected)
        # An entry whose text was edited is still the same defect. A rejection, though, was of the old text.
        edited = [entry for entry in alike if entry.id not in known.unchanged and not entry.is_rejected]
        if same := next((entry for entry in on_same_text + edited if _can_be_raised_again(entry)), None):
            if same not in on_same_text:
                same.reanchor(draft.anchor, self.read(draft.anchor.path) or ())
            same.raise_again(draft, self.round)
            return same, RecordingEffect.MERGED
        if self.round > 1 and self.settings.defers_late_findings and not draft.grade.is_serious:
            draft.defer_as_late()
            return self.ledger.add(draft), RecordingEffect.DEFERRED
        return self.ledger.add(draft), RecordingEffect.ADDED

    def _dispute(self, settled: Entry, draft: Entry, known: "_KnownEntries") -> Entry:
        if earlier := known.dispute_of(settled):
            earlier.raise_again(draft, self.round)
            return earlier
        draft.dispute(settled)
        return self.ledger.add(draft)


class _KnownEntries:
    """Entries by what they say, so that a long list of findings takes no quadratic time."""

    def __init__(self, entries: Sequence[Entry], read: ReadLines) -> None:
        self.unchanged = follow_entries(entries, read)
        self._by_id: dict[str, Entry] = {}
        self._by_claim: dict[str, dict[str, Entry]] = defaultdict(dict)
        for entry in entries:
            self._index(entry)

    def add(self, entry: Entry) -> None:
        """For an entry that was just raised, and so is about the current text."""
        self._index(entry)
        self.unchanged.add(entry.id)

    def _index(self, entry: Entry) -> None:
        self._by_id[entry.id] = entry
        for wording in entry.wordings:
            self._by_claim[normalized_claim(wording)][entry.id] = entry

    def alike(self, draft: Entry, repeats: str | None) -> list[Entry]:
        """Those in its file that say the same, and the one that it is said to repeat."""
        claims = (draft.claim, stand_in_for(draft.claim))
        found = [entry for claim in claims for entry in self._by_claim[normalized_claim(claim)].values()]
        if named := self._by_id.get(repeats or ""):
            # To reject a small remark is not to reject a grave one that is said to restate it.
            is_graver = draft.reported_grade.is_serious and draft.reported_grade.weight > named.reported_grade.weight
            if not (is_graver and (named.is_settled or named.is_rejected)):
                found.append(named)
        return [entry for entry in found if entry.anchor.path == draft.anchor.path]

    def is_about_its_text(self, entry: Entry, draft: Entry, repeats: str | None) -> bool:
        """Whether the draft is about the very text that the entry was raised on."""
        has_its_text = entry.fingerprint == draft.fingerprint
        if entry.id not in self.unchanged:
            return has_its_text
        if repeats == entry.id:  # An omission has no lines of its own, so its anchor drifts.
            return True
        # Once lines move, nobody can tell which of two equal passages was rejected. So the rejection holds for both.
        return entry.anchor.overlaps(draft.anchor) or (has_its_text and entry.is_rejected and not draft.checked_by)

    def dispute_of(self, settled: Entry) -> Entry | None:
        disputes = (entry for entry in self._by_id.values() if entry.relitigates == settled.id)
        return next((entry for entry in disputes if not entry.is_settled), None)


def _stays_settled(entry: Entry, draft: Entry) -> bool:
    """Whether the entry stays settled. A fix does not if a check fails again, or if its edit was undone."""
    if entry.is_fixed:
        return not (draft.checked_by or entry.was_fixed_by_edit)
    return entry.status is EntryStatus.REJECTED


def _can_be_raised_again(entry: Entry) -> bool:
    return not entry.is_settled and (entry.is_unresolved or not entry.relitigates)
