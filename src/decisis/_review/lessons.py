"""Write-back: a breach of a MUST proposes a lesson, and a store item that was cited gains the change as a source."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from decisis._core.errors import InputError
from decisis._core.finding import Citation, Finding, Severity
from decisis._core.inert import markdown, span
from decisis._core.text import clip, squeeze
from decisis._knowledge.document import Kind, Page
from decisis._knowledge.quotes import Quoter
from decisis._knowledge.sources import is_rule_file
from decisis._knowledge.terms import terms_of, words_for
from decisis._store.items import Item, Shelf
from decisis._store.sources import Source

_MOST_PLACES = 5
"""Of one rule in one review. A sweeping change must not bury a lesson under its sources."""


@dataclass
class Written:
    lessons: list[str] = field(default_factory=list)
    sources: dict[str, int] = field(default_factory=dict)
    """How many each older item gained."""
    warnings: list[str] = field(default_factory=list)

    @property
    def paths(self) -> list[str]:
        return [*self.lessons, *self.sources]


def write_back(findings: Sequence[Finding], change: Source | None, shelf: Shelf) -> Written:
    """Under the store's lock. `change` is its lasting name, if it has one."""
    written = Written()
    for path, item in _writes(findings, change, shelf):
        try:
            if path is None:
                written.lessons.append(shelf.create(item))
            elif new := shelf.add_sources(path, item.sources, "a review cited it"):
                written.sources[path] = written.sources.get(path, 0) + len(new)
        except InputError as error:
            written.warnings.append(str(error))
    return written


def _writes(findings: Sequence[Finding], change: Source | None, shelf: Shelf) -> Iterator[tuple[str | None, Item]]:
    """Each with the item that is there to take its sources, if there is one."""
    lasting = [change] if change else []
    breaches: dict[tuple[str, str], list[Finding]] = defaultdict(list)
    for each in findings:
        if (
            each.citation
            and each.rule_id
            and each.severity is Severity.MUST_FIX
            and (each.breaks_rule or not each.votes)
        ):
            breaches[each.citation.source, each.rule_id].append(each)
    lessons = list(shelf.pages(Kind.LESSON)) if breaches else []
    for (_, rule_id), group in breaches.items():
        cited = group[0].citation
        assert cited
        files = {
            each.anchor.path: Source("code", path=each.anchor.path, line=each.anchor.start) for each in group[::-1]
        }
        seen = [*sorted(files.values())[:_MOST_PLACES], *lasting]
        if covering := next((page.path for page in lessons if _covers(page, rule_id, cited)), None):
            yield covering, Item(Kind.LESSON, "", "", seen)
        else:
            yield None, _lesson(group[0], rule_id, cited, seen)
    for path in dict.fromkeys(each.citation.source for each in findings if each.citation and lasting):
        if shelf.owns(path):
            yield path, Item(Kind.LESSON, "", "", lasting)


def _covers(lesson: Page, rule_id: str, cited: Citation) -> bool:
    """A rule's id changes when it is compiled, and its words do not."""
    return lesson.path == cited.source or lesson.fields.get("rule") == rule_id or bool(Quoter(lesson).find(cited.quote))


def _lesson(finding: Finding, rule_id: str, cited: Citation, seen: Sequence[Source]) -> Item:
    quote = squeeze(cited.quote)
    story = f"{finding.title.rstrip('.')}. {finding.problem} {finding.reason}"
    blocks = [
        f"> {markdown(quote)}",
        f"So says {span(cited.source)}. A review found it broken in {span(finding.anchor.path)}:",
        f"- What happened: {markdown(clip(story, 600))}\n- What to do: {markdown(clip(finding.suggestion, 400))}",
    ]
    origin = Source("code" if is_rule_file(cited.source) else "adr", path=cited.source)
    trigger = words_for([term for term, _ in terms_of(quote).most_common(4)], quote)
    title = markdown(clip(quote.replace("**", "").rstrip(".。"), 100))
    return Item(
        Kind.LESSON,
        title,
        "\n\n".join(blocks),
        [origin, *seen],
        trigger,
        ["review"],
        is_proposed=True,
        extra={"rule": rule_id},
    )
