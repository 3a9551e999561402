"""The public results. Fields may be added, so callers read them and never build them."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class Quote:
    """Words as they stand in a source. A commit or a pull request has neither path nor line."""

    text: str
    path: str | None
    line: int | None


@dataclass(frozen=True, kw_only=True)
class Document:
    """A piece of the team's knowledge."""

    path: str
    title: str
    kind: str
    status: str
    relevance: Literal["HIGH", "MED", "LOW"]
    reason: str
    says: tuple[Quote, ...]
    """The binding sentences that are closest to the question. Empty if the document is no longer in force."""
    successors: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class File:
    """What became of one changed file. `checked` means that no model read it."""

    path: str
    state: Literal["reviewed", "checked", "skipped", "failed"]
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A fault, anchored to its lines."""

    id: str
    severity: Literal["must_fix", "should_fix", "minor", "nit", "note"]
    category: str
    path: str
    start_line: int
    end_line: int
    quote: str
    title: str
    problem: str
    reason: str
    suggestion: str
    replacement: str | None
    """Exact code for those lines."""
    evidence_level: str
    rule_id: str | None
    rule: Quote | None
    """The sentence that is broken."""


@dataclass(frozen=True, kw_only=True)
class Source:
    """A document, comment, commit or pull request that explains something."""

    kind: str
    ref: str
    title: str
    reason: str
    status: str | None
    """Of a document, which may have been superseded."""
    successors: tuple[str, ...]
    quotes: tuple[Quote, ...]


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A sentence of a model's answer, with the words that back it."""

    text: str
    source: str
    """The `ref` of a source."""
    quote: str


@dataclass(frozen=True, kw_only=True)
class _Result:
    _json: str = field(repr=False, compare=False)

    def to_json(self) -> str:
        """What the command prints with `--format json`. It holds more than the fields do."""
        return self._json


@dataclass(frozen=True, kw_only=True)
class Context(_Result):
    """The knowledge that bears on some paths or on a change, in rank order."""

    headline: str
    knowledge: tuple[Document, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Review(_Result):
    """A review. Having no findings is an all-clear only as far as `status` and `files` say."""

    status: Literal["complete", "checks_only", "incomplete"]
    headline: str
    findings: tuple[Finding, ...]
    files: tuple[File, ...]
    knowledge: tuple[Document, ...]
    failures: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class DocumentReview(Review):
    """One round of a document's review."""

    action: str | None
    """What the ledger's decision table says to do next, if there is a ledger."""


@dataclass(frozen=True, kw_only=True)
class Explanation(_Result):
    """Why something is as it is. Only a model makes claims."""

    status: Literal["complete", "sources_only", "incomplete"]
    claims: tuple[Claim, ...]
    sources: tuple[Source, ...]
    failures: tuple[str, ...]
    warnings: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Recorded(_Result):
    """What `record` did. After a `conflict`, nothing was saved."""

    action: Literal["create", "update", "none", "conflict"]
    path: str | None
    adr: str | None
    conflicts: tuple[Quote, ...]
    related: tuple[Quote, ...]
