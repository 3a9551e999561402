"""Whether what a finding cites is really there: a check, a requirement, a section, a clause, a decision or a rule."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from decisis._core.text import squeeze
from decisis._knowledge.document import Document, Page
from decisis._knowledge.library import Library
from decisis._knowledge.quotes import Quoter, plain
from decisis._knowledge.status import Status
from decisis._specs.ids import key_of, labels_in
from decisis._specs.paper import Line, Paper
from decisis._specs.requirements import Requirement, requirements_in

_CHECK = re.compile(r"check ?: ?([\w-]+)", re.I)
_CLAUSE = re.compile(r"constitution(?:\.md)? ?(?:[:#§]|principle|article|section) ?(.+)", re.I)
_SECTION = re.compile(r"(.{0,200}?)[ :]*(?:§|#|\b[Ss]ection ) ?(.+)")
_NUMBER = re.compile(r"(?:\d+(?:\.\d+)*|[IVX]+)(?![\w]|\.\d)")


class Source(NamedTuple):
    path: str | None
    """None for a check, which stands in no file."""
    line: int | None
    words: str


@dataclass(frozen=True)
class Citations:
    papers: Sequence[tuple[str, Paper]]
    """Each with its role, the document under review first."""
    checks: Mapping[str, str]
    library: Callable[[], Library | None]

    def resolve(self, citation: str, quote: str = "") -> Source | None:
        """With a `quote`, that has to be in the cited decision or constitution as well."""
        text = squeeze(citation).strip("`*\"' ")[:300]
        if check := _CHECK.match(text):
            words = self.checks.get(check[1].lower())
            return Source(None, None, words) if words else None
        if clause := _CLAUSE.match(text):
            return next(self._clauses(clause[1], quote), None)
        return self._requirement(text) or self._section(text) or self._knowledge(text, quote)

    @cached_property
    def _requirements(self) -> list[Requirement]:
        return [each for _, paper in self.papers for each in requirements_in(paper)]

    def _requirement(self, text: str) -> Source | None:
        name = re.sub(r"^(?:spec\b[ :]*)?(?:(?:requirements?|要件)[ :：]*)?", "", text, flags=re.I)
        by_key = {key_of(each.id): each for each in reversed(self._requirements)}
        named = [each for each in self._requirements if each.id.casefold() == name.casefold()]
        labelled = [by_key.get(key_of(end)) for cited in labels_in(text) for end in cited.ends]
        found = next(iter(named or (labelled if all(labelled) else ())), None)
        return Source(found.path, found.start, found.text) if found else None

    def _section(self, text: str) -> Source | None:
        if not (match := _SECTION.fullmatch(text)):
            return None
        name = match[1].casefold()
        meant = [paper for role, paper in self.papers if name in ("", role, *_names_of(paper.path))]
        return next((_at(paper, line) for paper in meant for line in paper.prose if _opens(line, match[2])), None)

    def _clauses(self, clause: str, quote: str) -> Iterator[Source]:
        for paper in (paper for role, paper in self.papers if role == "constitution"):
            if line := next((line for line in paper.prose if _is_clause(line, clause)), None):
                yield from filter(None, [_quoted(paper.page, quote) if quote else _at(paper, line)])

    def _knowledge(self, text: str, quote: str) -> Source | None:
        if not text or (library := self.library()) is None:
            return None
        if rule := next((rule for rule in library.rules if rule.id == text.removeprefix("rule:").strip()), None):
            return Source(rule.source, rule.line, rule.quote)
        named = library.references.resolve(text, "")
        for document in filter(_binds, [named] if named else library.references.mentioned_in(text)):
            if not quote:
                return Source(document.path, None, document.page.title)
            pages = (version.page for version in library.versions_of(document))
            return next(filter(None, (_quoted(page, quote) for page in pages)), None)
        return None


def _binds(document: Document) -> bool:
    return document.yields_rules and document.status is not Status.PROPOSED


def _names_of(path: str) -> tuple[str, ...]:
    name = path.casefold().rpartition("/")[2]
    return path.casefold(), name, name.rpartition(".")[0]


def _at(paper: Paper, line: Line) -> Source:
    return Source(paper.path, line.number, line.text)


def _quoted(page: Page, quote: str) -> Source | None:
    passage = Quoter(page).find(quote)
    return Source(page.path, passage.line, passage.text) if passage else None


def _opens(line: Line, section: str) -> bool:
    """Whether the line starts the section with this number or title. §4 is not §42."""
    own = _NUMBER.match(line.text.lstrip("*§ "))
    if number := _NUMBER.match(section):
        return bool(own and own[0] == number[0] and (line.kind == "heading" or "." in own[0]))
    title = line.text.lstrip("*§ ")[own.end() if own else 0 :]
    return line.kind == "heading" and _letters(title) == _letters(section) != ""


def _is_clause(line: Line, clause: str) -> bool:
    """`api.3` is a clause with that id, or the third under the heading "API"."""
    name = clause.split()[0].rstrip(".,:")
    if "." in name and re.search(rf"(?<![\w.]){re.escape(name)}(?!\w|\.\d)", line.text, re.I):
        return True
    topic, _, number = name.rpartition(".")
    is_in_topic = not topic or any(_letters(topic) in map(_letters, [each, *each.split()]) for each in line.headings)
    return (is_in_topic and line.ordinal == number != "") or _opens(line, clause)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, plain(text)))
