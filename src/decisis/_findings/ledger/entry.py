"""A finding as a ledger stores it: what can be read of it, and each way in which it can change."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import asdict, dataclass, fields
from enum import StrEnum
from typing import Any, NamedTuple

from decisis._core.errors import InputError
from decisis._core.masking.masker import masked
from decisis._core.severity import Severity
from decisis._core.text import clip
from decisis._findings.finding import Evidence, Finding, Witness
from decisis._findings.ledger import withheld
from decisis._findings.ledger.fingerprints import CodeFingerprint, is_same_claim, stored_anchor
from decisis._repo.anchor import Anchor

CODE_ARTIFACT = "code"
"""The `artifact` of a finding that is in no spec or plan. It also names the loop of such findings."""
CLEANUP = "cleanup.md"
"""The file that lists small findings first raised after round one. It is also the ticket they are deferred to."""

_SEVERITY_KEYS = ("severity", "cited_rule", "rule_quote", "citation_unresolved")
_POSTED_KEYS = ("artifact", "severity", "cited_rule", "anchor", "checked_by", "sighting")
_CODE_FIELDS = {field.name: type(field.default) for field in fields(CodeFingerprint)}


class Grade(StrEnum):
    """A `Severity`, in the words of the stored format."""

    CRITICAL = "critical"
    MAJOR = "major"
    SUBSTANTIVE = "substantive"
    COSMETIC = "cosmetic"

    @classmethod
    def of(cls, severity: Severity) -> "Grade":
        return next((grade for grade in cls if grade.severity is severity), cls.COSMETIC)

    @property
    def severity(self) -> Severity:
        return list(Severity)[list(Grade).index(self)]

    @property
    def label(self) -> str:
        """What people read."""
        return self.severity.replace("_", " ")

    @property
    def weight(self) -> int:
        return {Grade.CRITICAL: 8, Grade.MAJOR: 3, Grade.SUBSTANTIVE: 1, Grade.COSMETIC: 0}[self]

    @property
    def is_serious(self) -> bool:
        return self in (Grade.CRITICAL, Grade.MAJOR)


class EntryStatus(StrEnum):
    OPEN = "open"
    NOT_FIXED = "not-fixed"
    FIXED = "fixed"
    REJECTED = "rejected"
    DISPUTED = "disputed"
    DEFERRED = "deferred"


class EntryVerdict(StrEnum):
    """What a later round says of an entry."""

    FIXED = "FIXED"
    NOT_FIXED = "NOT-FIXED"
    DISPUTED_STANDS = "DISPUTED-STANDS"

    @property
    def status(self) -> EntryStatus:
        return {EntryVerdict.FIXED: EntryStatus.FIXED, EntryVerdict.NOT_FIXED: EntryStatus.NOT_FIXED}.get(
            self, EntryStatus.DISPUTED
        )


class FixQuote(NamedTuple):
    """The text that a fix added or deleted, which may be far from the anchor."""

    quote: str
    is_there: bool | None
    """Whether the document had that text once it was fixed."""


@dataclass(frozen=True)
class _StoredText:
    """A text of an entry, read by its key. One that is missing is empty."""

    key: str

    def __get__(self, entry: "Entry", _: object) -> str:
        return str(entry._json.get(self.key) or "")


@dataclass(frozen=True)
class Entry:
    """A view of an entry's JSON. Only what changes is rewritten, so the keys of other tools survive."""

    _json: dict[str, Any]

    @classmethod
    def of(
        cls, finding: Finding, lines: Sequence[str], artifact: str, round_: int, *, is_cited: bool, is_capped: bool
    ) -> "Entry":
        """It has no id until a ledger adds it. `lines` are those of the finding's file.

        `is_cited`: the rule that it cites was found. `is_capped`: it lacks the backing for its severity.
        """
        reported = Grade.of(finding.severity)
        sage_keys = {
            "artifact": artifact,
            "first_seen": round_,
            "raised_count": 1,
            "pass": finding.category,
            "severity": Grade.SUBSTANTIVE if is_capped else reported,
            "severity_as_reported": reported,
            "cited_rule": finding.rule_id or None,
            "anchor": stored_anchor(finding.anchor, lines),
            "claim": finding.title,
            "witness": finding.witness._asdict(),
            "exit_criteria": finding.suggestion or None,
            "status": EntryStatus.OPEN,
            "verifications": [],
            "disposition": None,
        }
        own_keys = {
            "citation_unresolved": bool(finding.rule_id) and not is_cited,
            "rule_quote": finding.citation.quote if finding.citation else finding.rule_quote,
            "checked_by": finding.checked_by,
        }
        return cls(sage_keys | {key: value for key, value in own_keys.items() if value})

    def as_finding(self) -> Finding:
        """The reverse of `of`. The code at its anchor and its citation are not stored."""
        return Finding(
            anchor=self.anchor,
            severity=self.grade.severity,
            category=self.pass_name,
            title=self.masked_claim,
            suggestion=masked(self.exit_criteria),
            rule_id=self.cited_rule or None,
            rule_quote=self.rule_quote,
            found_by=(self.checked_by,) if self.checked_by else (),
            reported_severity=None if self.reported_grade is self.grade else self.reported_grade.severity,
            evidence=Evidence.VERIFIED if self.checked_by else Evidence.SUSPICION,
            witness=self.witness,
            ledger_id=self.id,
            is_confidential=self.is_confidential,
        )

    def to_json(self) -> dict[str, Any]:
        return deepcopy(self._json)

    # What it says.

    id = _StoredText("id")
    artifact = _StoredText("artifact")
    """The kind of file that it is in: `spec`, `plan`, `adr` or `code`."""
    pass_name = _StoredText("pass")
    claim = _StoredText("claim")
    cited_rule = _StoredText("cited_rule")
    rule_quote = _StoredText("rule_quote")
    exit_criteria = _StoredText("exit_criteria")
    relitigates = _StoredText("relitigates")
    """The id of the settled entry that it raises again."""
    place_of = _StoredText("place_of")
    """The id of the finding, if this is one of its other places."""
    checked_by = _StoredText("checked_by")
    """The gate or check that found it. Code can then tell when it is fixed."""
    posted_as = _StoredText("posted_as")
    """Its key on a pull request."""
    posted_with = _StoredText("posted_with")
    """In a review's marker: the key of the finding whose comment lists this place."""
    dismissed_by = _StoredText("dismissed_by")
    """The maintainer who settled it on a pull request, which holds for good."""

    @property
    def finding_id(self) -> str:
        return self.place_of or self.id

    @property
    def wordings(self) -> list[str]:
        """The claim, and the other words in which it was raised again."""
        return [self.claim, *(str(wording.get("claim")) for wording in self._json.get("restated") or ())]

    def has_claim(self, claim: str) -> bool:
        return any(is_same_claim(each, claim) or each == withheld.stand_in_for(claim) for each in self.wordings)

    @property
    def grade(self) -> Grade:
        return Grade(self._json["severity"])

    @property
    def reported_grade(self) -> Grade:
        return Grade(self._json.get("severity_as_reported") or self.grade)

    @property
    def is_citation_unresolved(self) -> bool:
        return bool(self._json.get("citation_unresolved"))

    @property
    def witness(self) -> Witness:
        stored = self._json.get("witness") or {}
        return Witness(**{key: str(stored[key]) for key in Witness._fields if stored.get(key)})

    # What of it others may read.

    @property
    def words(self) -> set[str]:
        return set(withheld.words_in(self._json))

    @property
    def is_confidential(self) -> bool:
        return bool(withheld.hashes_in(self._json))

    @property
    def public(self) -> "Entry":
        return Entry(withheld.with_stand_ins(self._json)) if self.is_confidential else self

    def withhold(self, texts: set[str]) -> None:
        """These of its `words` may repeat a confidential rule."""
        withheld.withhold(self._json, texts)

    # Where it is.

    @property
    def anchor(self) -> Anchor:
        """Its path is empty if another tool gave it no anchor."""
        start, end = self._anchor.get("region") or (1, 1)
        return Anchor(self._anchor.get("file") or "", int(start), int(end))

    @property
    def place(self) -> str:
        return str(self.anchor) if self.anchor.path else ""

    @property
    def fingerprint(self) -> str:
        """The hash of the text at its anchor."""
        return self._anchor.get("fingerprint") or ""

    @property
    def length(self) -> int | None:
        """The length of that text. Other tools do not store it."""
        return self._anchor.get("length")

    @property
    def _anchor(self) -> dict[str, Any]:
        return self._json.get("anchor") or {}

    @property
    def code(self) -> CodeFingerprint:
        """The fingerprint of a finding in code. An entry with none, as from `ledger intake`, counts as a model's."""
        stored = self._json.get("sighting")
        if not isinstance(stored, dict):
            return CodeFingerprint(self.fingerprint, self.cited_rule, lens="defects", needs_model=True)
        values: dict[str, Any] = {key: value for key, value in stored.items() if type(value) is _CODE_FIELDS.get(key)}
        return CodeFingerprint(**values)

    # What has become of it.

    @property
    def status(self) -> EntryStatus:
        return EntryStatus(self._json["status"])

    @property
    def last_evidence(self) -> str:
        """What was given as evidence for its latest verdict."""
        verifications = self._json.get("verifications") or [{}]
        return str(verifications[-1].get("evidence") or "")

    @property
    def fix(self) -> FixQuote | None:
        """None also where only another machine has its words."""
        stored = self._json.get("fix")
        if not isinstance(stored, dict) or withheld.is_stand_in(quote := str(stored.get("quote"))):
            return None
        return FixQuote(quote, stored.get("is_there"))

    @property
    def was_fixed_by_edit(self) -> bool:
        """If such an entry is raised again on its old text, the edit was undone, and the entry is not settled."""
        return bool(self._json.get("text_was_replaced"))

    @property
    def disposition(self) -> str:
        """`fix-now`, `defer`, `reject`, or nothing."""
        stored = self._json.get("disposition") or ""
        return str(stored["action"] if isinstance(stored, dict) else stored)

    @property
    def masked_claim(self) -> str:
        """For showing. Another tool, or a person, may have written a secret into the ledger."""
        return masked(self.claim)

    @property
    def disposition_note(self) -> str:
        """The ticket of a deferral, or the reason for a rejection, masked."""
        stored = self._json.get("disposition")
        return masked(str(stored.get("ticket") or stored.get("reason") or "")) if isinstance(stored, dict) else ""

    @property
    def dismissal(self) -> str:
        """The id of the dismissal in the store, if its rejection only mirrors that."""
        stored = self._json.get("disposition")
        return str(stored.get("dismissal") or "") if isinstance(stored, dict) else ""

    @property
    def is_open(self) -> bool:
        return self.status in (EntryStatus.OPEN, EntryStatus.NOT_FIXED)

    @property
    def is_fixed(self) -> bool:
        return self.status is EntryStatus.FIXED

    @property
    def is_settled(self) -> bool:
        return self.status in (EntryStatus.FIXED, EntryStatus.REJECTED)

    @property
    def is_rejected(self) -> bool:
        """Also while the rejection waits for the loop to stop."""
        return self.status is EntryStatus.REJECTED or (self.is_unresolved and self.disposition == "reject")

    @property
    def is_unresolved(self) -> bool:
        """Open, or disputed by the reviewer. It needs a disposition before a stop can be recorded."""
        return self.is_open or (self.status is EntryStatus.DISPUTED and not self.relitigates)

    @property
    def is_pending(self) -> bool:
        """Unresolved, and nobody has deferred or rejected it."""
        return self.is_unresolved and self.disposition not in ("defer", "reject")

    @property
    def awaits_reviewer(self) -> bool:
        """The reviewer has to say whether it is fixed. What a gate found, that gate verifies."""
        return self.is_pending and not self.checked_by

    @property
    def is_blocking(self) -> bool:
        return self.is_open and self.is_pending

    @property
    def came_late(self) -> bool:
        """It was deferred by `defer_as_late`, and not by a person."""
        return self.status is EntryStatus.DEFERRED and self.disposition_note == CLEANUP

    # What a person decides.

    def defer(self, ticket: str) -> None:
        self._dispose({"action": "defer", "ticket": _not_empty(ticket, "--ticket")}, EntryStatus.DEFERRED)

    def reject(self, reason: str) -> None:
        self._dispose({"action": "reject", "reason": _not_empty(reason, "--reason")}, EntryStatus.REJECTED)

    def fix_now(self) -> None:
        """This also takes back a deferral or a rejection."""
        self._check_unfixed()
        self._json.update(disposition="fix-now", status=self.status if self.is_open else EntryStatus.OPEN)

    def dismiss(self, maintainer: str, reason: str) -> None:
        """A rejection on a pull request. It takes effect at once, and does not wait for the loop to stop."""
        disposition = {"action": "reject", "reason": f"dismissed by {maintainer}: {reason}"}
        self._json.update(status=EntryStatus.REJECTED, disposition=disposition, dismissed_by=maintainer)

    def mirror_dismissal(self, dismissal: str, reason: str) -> None:
        """The file in the store decides. The entry opens again when that no longer holds."""
        disposition = {"action": "reject", "reason": reason, "dismissal": dismissal}
        self._json.update(status=EntryStatus.REJECTED, disposition=disposition)

    def take_disposition_of(self, other: "Entry") -> None:
        self._json["disposition"] = deepcopy(other._json.get("disposition"))

    def _dispose(self, disposition: dict[str, str], status: EntryStatus) -> None:
        """An unresolved entry keeps its status until the loop stops, but no longer blocks."""
        self._check_unfixed()
        old = self._json["disposition"] if self.disposition == disposition["action"] else None
        self._json["disposition"] = (old if isinstance(old, dict) else {}) | disposition
        if not self.is_unresolved:
            self._json["status"] = status

    def _check_unfixed(self) -> None:
        if self.dismissal:
            raise InputError(f"{self.id} is dismissed; `decisis dismiss --undo {self.dismissal}` takes that back")
        if self.is_fixed:
            raise InputError(f"{self.id} is fixed; if it is not, use `decisis ledger verify {self.id} NOT-FIXED`")

    # What a review finds.

    def verify(self, verdict: EntryVerdict, evidence: str, round_: int, *, text_is_unchanged: bool) -> None:
        if not evidence.strip():
            raise InputError(f"{self.id} cannot be marked {verdict} without evidence")
        if self.status is EntryStatus.REJECTED or (self.relitigates and not self.is_open):
            raise InputError(f"{self.id} is settled; `decisis ledger fix-now {self.id}` opens it again")
        self._append("verifications", {"iteration": round_, "verdict": verdict, "evidence": evidence.strip()})
        if self.is_rejected and not self.checked_by:
            return  # A reviewer's word does not undo a person's rejection, not even one that waits for the stop.
        if verdict is EntryVerdict.FIXED or self.disposition == "fix-now":
            self._json["disposition"] = None  # The fix was tried, so the round that it bought is spent.
        if verdict is EntryVerdict.FIXED or self.status is not EntryStatus.DEFERRED:
            self._json["status"] = verdict.status
        self._json.pop("text_was_replaced", None)
        if verdict is EntryVerdict.FIXED and not text_is_unchanged:
            self.mark_fixed_by_edit()

    def raise_again(self, again: "Entry", round_: int) -> None:
        """Take in what another report of the same finding adds: its wording, and a higher severity.

        Every other key keeps its first value. A check that repeats itself is not counted.
        """
        stored = self._json
        stored["raised_count"] = (stored.get("raised_count") or 1) + (0 if again.checked_by else 1)
        stored["severity_as_reported"] = max(self.reported_grade, again.reported_grade, key=lambda grade: grade.weight)
        if not self.has_claim(again.claim):
            self._append("restated", {"iteration": round_, "claim": again.claim})
        if again.grade.weight <= self.grade.weight:
            return
        # The higher severity comes with what backs it.
        for key in _SEVERITY_KEYS:
            stored.pop(key, None)
        stored |= {key: again._json[key] for key in _SEVERITY_KEYS if key in again._json}
        self.set_witness(again.witness)
        # Sage leaves a late entry open until the stop, so the ticket tells and the status does not.
        if (self.disposition, self.disposition_note) == ("defer", CLEANUP) and self.grade.is_serious:
            self.reopen()

    def dispute(self, settled: "Entry") -> None:
        self._json.update(status=EntryStatus.DISPUTED, relitigates=settled.id)

    def defer_as_late(self) -> None:
        self._json.update(status=EntryStatus.DEFERRED, disposition={"action": "defer", "ticket": CLEANUP})

    def reopen(self) -> None:
        self._json.update(status=EntryStatus.OPEN, disposition=None)

    def regrade(self, severity: Severity) -> None:
        """Unlike being raised again, this can lower it."""
        self._json.update(severity=Grade.of(severity), severity_as_reported=Grade.of(severity))

    def mark_fixed_by_edit(self) -> None:
        self._json["text_was_replaced"] = True

    def set_fix(self, fix: FixQuote) -> None:
        self._json["fix"] = fix._asdict()

    def set_witness(self, witness: Witness) -> None:
        self._json["witness"] = (self._json.get("witness") or {}) | witness._asdict()

    def set_checked_by(self, checker: str) -> None:
        if checker:
            self._json["checked_by"] = checker
        else:
            self._json.pop("checked_by", None)

    def set_place_of(self, finding_id: str) -> None:
        if finding_id == self.id:
            self._json.pop("place_of", None)
        else:
            self._json["place_of"] = finding_id

    def set_code(self, code: CodeFingerprint) -> None:
        self._json["sighting"] = {key: value for key, value in asdict(code).items() if value}

    def _append(self, key: str, item: dict[str, Any]) -> None:
        self._json[key] = [*(self._json.get(key) or ()), item]

    # When its text moves.

    def move_to(self, start: int, end: int) -> None:
        """The fingerprint stays, so it is still about the same text."""
        self._json["anchor"]["region"] = [start, end]

    def move_to_file(self, path: str) -> None:
        self._json["anchor"]["file"] = path

    def reanchor(self, anchor: Anchor, lines: Sequence[str]) -> None:
        """Unlike `move_to`, this makes it about the text that is there now. `lines` are the whole file's."""
        self._json["anchor"] = self._anchor | stored_anchor(anchor, lines)

    # When a round is closed.

    def spend_fix_now(self) -> None:
        """A fix-now is good for one round."""
        if self.disposition == "fix-now":
            self._json["disposition"] = None

    def apply_disposition(self) -> None:
        """Carry out a deferral or rejection that was waiting for the loop to stop."""
        if self.is_unresolved and not self.is_pending:
            self._json["status"] = EntryStatus.DEFERRED if self.disposition == "defer" else EntryStatus.REJECTED

    # On a pull request.

    def for_posting(self, key: str, title: str, severity: Severity, *, has_detail: bool) -> "Entry":
        """Enough to know the finding again, and nothing that the comment withholds."""
        posted = {name: deepcopy(self._json[name]) for name in _POSTED_KEYS if self._json.get(name)}
        if code := posted.get("sighting"):
            code["problem"] = clip(code.get("problem", ""), 240) if has_detail and not self.is_confidential else ""
        own = {
            "id": key,
            "claim": clip(title, 200),
            "severity": Grade.of(severity),
            "status": EntryStatus.OPEN,
        }
        return Entry(posted | own)

    def from_posting(self, *, is_fixed: bool) -> "Entry":
        """A whole entry again, for a ledger that has not seen the finding."""
        status = EntryStatus.FIXED if is_fixed else EntryStatus.OPEN
        rest = {"status": status, "first_seen": 1, "raised_count": 1, "verifications": [], "disposition": None}
        return Entry({key: value for key, value in self.to_json().items() if key != "posted_with"} | rest)

    def listed_under(self, key: str) -> "Entry":
        return Entry(self._json | {"posted_with": key})

    def set_posted_as(self, key: str) -> None:
        self._json["posted_as"] = key


def _not_empty(text: str, name: str) -> str:
    if not text.strip():
        raise InputError(f"{name} must not be empty")
    return text.strip()
