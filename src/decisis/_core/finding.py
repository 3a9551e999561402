"""The one type that joins every producer to every output."""

import re
import unicodedata
from dataclasses import dataclass
from enum import StrEnum

from decisis._core.text import digest, squeeze


class Severity(StrEnum):
    MUST_FIX = "must_fix"
    SHOULD_FIX = "should_fix"
    MINOR = "minor"
    NIT = "nit"
    NOTE = "note"

    @property
    def weight(self) -> int:
        return -list(Severity).index(self)

    def at_most(self, cap: "Severity") -> "Severity":
        return self if self.weight <= cap.weight else cap

    def at_least(self, floor: "Severity") -> bool:
        return self.weight >= floor.weight


class Evidence(StrEnum):
    """How well a finding is backed, rising."""

    SUSPICION = "suspicion"
    CORROBORATED = "corroborated"
    TRIGGER_PATH_IDENTIFIED = "trigger_path_identified"
    IMPACT_EXPLAINED = "impact_explained"
    VERIFIED = "verified"

    @property
    def weight(self) -> int:
        return list(Evidence).index(self)


class Category(StrEnum):
    BUG = "bug"
    SECURITY = "security"
    PERFORMANCE = "performance"
    TESTS = "tests"
    DESIGN = "design"
    CODE_QUALITY = "code_quality"
    CONSISTENCY = "consistency"
    RUNTIME_ERROR = "runtime_error"


@dataclass(frozen=True)
class Anchor:
    """Lines of a changed file, and the masked code that is on them."""

    path: str
    start: int
    end: int
    code: tuple[str, ...] = ()
    removed: bool = False
    """The code was deleted, and `start` is the nearest line that is left."""

    def overlaps(self, other: "Anchor") -> bool:
        return self.path == other.path and self.start <= other.end and other.start <= self.end

    def __str__(self) -> str:
        return f"{self.path}:{self.start}" + (f"-{self.end}" if self.end > self.start else "")


@dataclass(frozen=True)
class Citation:
    """A rule's own words, and where they stand."""

    source: str
    line: int
    quote: str
    level: str


@dataclass(frozen=True)
class Finding:
    anchor: Anchor
    severity: Severity
    category: Category
    evidence: Evidence
    title: str
    problem: str
    reason: str
    suggestion: str
    found_by: tuple[str, ...]
    rule_id: str | None = None
    citation: Citation | None = None
    replacement: str | None = None
    reported_severity: Severity | None = None
    """What a model claimed, where code lowered it."""

    @property
    def id(self) -> str:
        return fingerprint(self.anchor.path, self.category, self.title)


@dataclass(frozen=True)
class Rejected:
    title: str
    reason: str


def fingerprint(path: str, category: str, title: str) -> str:
    plain = squeeze(unicodedata.normalize("NFKC", title).lower())
    while plain and unicodedata.category(plain[-1]).startswith("P"):
        plain = plain[:-1]
    symbol = re.search(r"`([^`]*)`", title)
    return digest(path, category, plain.strip(), symbol[1].strip() if symbol else "")
