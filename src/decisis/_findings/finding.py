"""`Finding`, which every check, gate and model produces and every report shows, and the types of its fields."""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Literal, NamedTuple

from decisis._core.masking.marks import unnumbered_marks
from decisis._core.severity import Axis, Severity
from decisis._core.text import digest, squeeze
from decisis._knowledge.rules.rule import Citation
from decisis._repo.anchor import Anchor

_NO_WITNESS = ("", "na", "none", "null", "nil", "tbd", "todo", "unknown", "なし", "未定")


class Evidence(StrEnum):
    """How well a finding is backed, from the weakest to the strongest."""

    SUSPICION = "suspicion"
    CORROBORATED = "corroborated"
    TRIGGER_PATH_IDENTIFIED = "trigger_path_identified"
    IMPACT_EXPLAINED = "impact_explained"
    VERIFIED = "verified"


class Lens(StrEnum):
    """What a review looks for: breaches of what the team has written down, or bugs."""

    KNOWLEDGE = "knowledge"
    DEFECTS = "defects"


class Axes(NamedTuple):
    """The verifier's answers to its four questions about a finding. Unknown never counts as yes."""

    real: Axis = Axis.UNKNOWN
    triggerable: Axis = Axis.UNKNOWN
    impactful: Axis = Axis.UNKNOWN
    general: Axis = Axis.UNKNOWN


class Proof(NamedTuple):
    """A line of code that backs a finding. Its quote was checked."""

    by: Literal["finder", "verifier", "tool", "job"]
    path: str
    line: int
    note: str
    tool: str | None = None
    is_removed: bool = False
    """The quote is of code that the change deletes."""

    @property
    def kind(self) -> str:
        return "ci_log" if self.by == "job" else "static_analysis" if self.tool else "manual_review"

    @property
    def source(self) -> str:
        """The linter or the job, for people. Empty for a model's quote."""
        return f"failed CI job {self.tool}" if self.by == "job" else self.tool or ""


class Witness(NamedTuple):
    """The test, reproduction or trace by which anyone can see that a finding holds."""

    kind: str = "none"
    ref: str | None = None
    status: str = "n/a"

    @property
    def has_content(self) -> bool:
        return self.kind != "none" and "".join(filter(str.isalnum, self.ref or "")).casefold() not in _NO_WITNESS


class TrialResult(StrEnum):
    """What a test showed of a finding."""

    PROVED = "proved"
    PASSED = "passed"
    OLDER = "older"
    RIGGED = "rigged"
    INCONCLUSIVE = "inconclusive"
    NOT_RUN = "not_run"


@dataclass(frozen=True)
class Trial:
    """A test that was written for a finding, and what came of it."""

    result: TrialResult
    remark: str
    """Decisis's own words, with nothing of the test or its output."""
    tool: str = ""
    command: str = ""
    path: str = ""
    code: str = ""
    on_head: str = ""
    on_base: str = ""
    is_green_with_fix: bool | None = None
    error: str = ""
    """If it could not run: the error's own last line, masked. It is shown only where the test itself may be."""

    def settle(self, axes: Axes) -> Axes:
        """On whether the finding can be triggered, a test overrules the verifier."""
        settled = {TrialResult.PROVED: Axis.YES, TrialResult.PASSED: Axis.NO}
        return axes._replace(triggerable=settled.get(self.result, axes.triggerable))

    @property
    def summary(self) -> str:
        verdict = {
            TrialResult.PROVED: "A test shows it",
            TrialResult.PASSED: "A test speaks against it",
            TrialResult.OLDER: "Its test does not tie it to the change",
            TrialResult.RIGGED: "Its test is rigged",
            TrialResult.INCONCLUSIVE: "Its test shows nothing",
            TrialResult.NOT_RUN: "Not tested",
        }
        fix = {True: " With the fix, it passes.", False: " With the fix, it still does not pass.", None: ""}
        return f"{verdict[self.result]}: {self.remark}.{fix[self.is_green_with_fix]}"


@dataclass(frozen=True)
class Finding:
    """A problem in some lines of code or of a document, reported by a check, a gate, a model or another tool.

    `review` reports the findings that it made. `doc` reports what is in the ledger, so it shows a field only if
    `Entry.of` stores it and `Entry.as_finding` reads it. CONTRIBUTING.md has the steps for a new field.
    """

    # What is wrong, and where.
    anchor: Anchor
    severity: Severity
    category: str
    """For code a `Category`; for a document, the pass that found it."""
    title: str
    problem: str = ""
    reason: str = ""
    trigger: str = ""
    impact: str = ""
    suggestion: str = ""
    replacement: str | None = None
    """Code that can be put in place of the anchor's lines."""
    in_hunk: bool = True
    """Its lines are in the diff, so a forge can attach a comment to them."""
    commit: str = ""
    """The id of an earlier commit of the change, if its lines are there and not in the head."""

    # Where else it shows. `places.py` puts places together, and takes them apart.
    cause: str = ""
    """What its places share, such as the rule that each breaks. With none, it stays a finding of one place."""
    other_places: tuple["Finding", ...] = ()
    """Each is a whole finding of one place, with its own lines, words, replacement and entry."""
    is_further_place: bool = False
    """Its hunter listed it under another place, which is to lead."""

    # The rule that it cites.
    rule_id: str | None = None
    citation: Citation | None = None
    rule_quote: str = ""
    """The rule's words as a reporter gave them. Unlike a citation, they may be nowhere to be found."""
    breaks_rule: bool = False
    """It claims that the cited rule is broken. A finding of a defect may merely mention a rule."""
    is_confidential: bool = False
    """Its words may repeat a rule that is kept elsewhere, so others see only what `for_public` leaves of it."""
    ticket: str = ""
    """The key of a private ticket that its finder has read, which makes it confidential too."""
    fails_ticket: bool = False
    """Its `unmet_intent` is of that ticket."""

    # Who says so.
    found_by: tuple[str, ...] = ()
    """The names of the checks and gates, or of the models, that reported it."""
    lens: Lens = Lens.KNOWLEDGE
    votes: tuple[tuple[str, Severity], ...] = ()
    """Each model with the severity that it gave, within the rule's cap. Empty if no model reported it."""
    reported_severity: Severity | None = None
    """The highest severity that a model claimed."""
    merged_from: tuple[str, ...] = ()
    """The ids of the candidate findings that were merged into it."""
    request: str = ""
    """A hash of the request that a hunter answered with it."""
    lookups: tuple[str, ...] = ()
    """What its hunters looked up for it, each as JSON."""

    # What backs it.
    evidence: Evidence = Evidence.SUSPICION
    witness: Witness = field(default_factory=Witness)
    proofs: tuple[Proof, ...] = ()
    unmet_intent: str = ""
    """The description's words, checked, that the change fails to make true. The fault may then be older."""
    trial: Trial | None = None
    axes: Axes = field(default_factory=Axes)
    verifier_severity: Severity | None = None
    """How the verifier that confirmed it rates it."""
    fails_an_axis: bool = False
    """It was claimed as `must_fix`, and the verifier did not say yes on all three axes."""

    # What the ledger knows of it.
    ledger_id: str | None = None
    """The id of its entry, once it is recorded."""
    repeats: str | None = None
    """The id of an earlier entry that its reporter says it raises again."""
    deferred_to: str | None = None
    """The ticket, if the ledger has it as deferred."""

    @property
    def places(self) -> tuple["Finding", ...]:
        """A finding for each place, its own first."""
        return (replace(self, other_places=()), *self.other_places) if self.other_places else (self,)

    @property
    def checked_by(self) -> str:
        """The check or gate that found it with no model, which makes it a fact. Else empty."""
        return self.found_by[0] if self.found_by and not self.votes else ""

    @property
    def is_a_secret(self) -> bool:
        return self.checked_by == "secrets"

    @property
    def proving_test(self) -> Trial | None:
        return self.trial if self.trial and self.trial.result is TrialResult.PROVED else None

    @property
    def failing_test(self) -> Trial | None:
        """The test that shows the defect, whether or not the change brought it in."""
        return self.trial if self.trial and self.trial.result in (TrialResult.PROVED, TrialResult.OLDER) else None

    @property
    def id(self) -> str:
        return finding_id(self.anchor.path, self.category, self.title)

    @property
    def short_id(self) -> str:
        """What a person types."""
        return self.ledger_id or self.id[:8]

    @property
    def cause_key(self) -> str:
        return self.cause or self.id

    @property
    def is_confirmed(self) -> bool:
        """A verifier called it real, with a quote that checks out."""
        return self.axes.real is Axis.YES and any(proof.by == "verifier" for proof in self.proofs)

    @property
    def is_certain(self) -> bool:
        """A check raised it or a verifier confirmed it, as more than a note, and no test speaks against it."""
        is_contradicted = self.trial is not None and self.trial.result is TrialResult.PASSED
        return self.evidence is Evidence.VERIFIED and self.severity is not Severity.NOTE and not is_contradicted

    @property
    def is_disputed(self) -> bool:
        return self.fails_an_axis or len({severity for _, severity in self.votes}) > 1


class RejectionKind(StrEnum):
    UNANCHORED = "unanchored"
    OUT_OF_SCOPE = "out_of_scope"
    DUPLICATE = "duplicate"
    WAIVED = "waived"
    WITHDRAWN = "withdrawn"
    REFUTED = "refuted"
    DISMISSED = "dismissed"
    """By a person: in the store, in a ledger or on a pull request."""


@dataclass(frozen=True)
class Rejected:
    """A claim that did not become a finding. Reports list these, so that nothing is dropped in silence."""

    title: str
    reason: str
    kind: RejectionKind = RejectionKind.UNANCHORED
    path: str | None = None
    line: int | None = None
    candidates: tuple[str, ...] = ()
    rule_id: str | None = None

    @classmethod
    def of(cls, finding: Finding, kind: RejectionKind, reason: str) -> "Rejected":
        return cls(
            finding.title, reason, kind, finding.anchor.path, finding.anchor.start, finding.merged_from, finding.rule_id
        )


def finding_id(path: str, category: str, title: str) -> str:
    """The same in every run, wherever the lines move and however the title is cased or punctuated."""
    title = unnumbered_marks(title)
    plain = squeeze(unicodedata.normalize("NFKC", title).lower())
    while plain and unicodedata.category(plain[-1]).startswith("P"):
        plain = plain[:-1]
    symbol = re.search(r"`([^`]*)`", title)
    return digest(path, category, plain.strip(), symbol[1].strip() if symbol else "")


def unnumbered_title(title: str) -> str:
    """Without the ` (#2)` that tells two equal findings apart, which changes when one of them is fixed."""
    return re.sub(r" \(#\d+\)$", "", title)


class TraceRow(NamedTuple):
    """A row of the trace matrix. An empty cell is a gap; None means that nobody could tell."""

    requirement: str
    text: str
    implementation: tuple[str, ...] | None
    test: tuple[str, ...] | None
