"""`record`: saving what a person says, unless the team has said it already, or the opposite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from decisis._core.text import clip, squeeze
from decisis._knowledge.binding import binding_sentences
from decisis._knowledge.document import Document, Kind, status_of
from decisis._knowledge.library import Library
from decisis._knowledge.outline import Block
from decisis._knowledge.terms import terms_of, words_for
from decisis._store.adrs import next_path, write_adr
from decisis._store.items import Item, Shelf, today
from decisis._store.likeness import Relation, relation
from decisis._store.sources import Source, sources_in

_UNSAID = "Not recorded."
_MOST_SHOWN = 3


@dataclass(frozen=True)
class Note:
    """Its texts are masked."""

    text: str
    kind: Kind = Kind.DECISION
    title: str = ""
    why: str = ""
    consequences: str = ""
    trigger: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    scope: str = "repo"
    sources: tuple[Source, ...] = ()
    as_adr: bool = False
    decider: str = ""
    supersedes: str | None = None
    is_forced: bool = False

    @property
    def conclusion(self) -> str:
        return squeeze(self.text.strip().partition("\n\n")[0]).lstrip("# ")

    @property
    def heading(self) -> str:
        return squeeze(self.title) or clip(self.conclusion.partition(". ")[0].rstrip(".。"), 100)


class Passage(NamedTuple):
    path: str
    line: int
    text: str
    is_decision: bool


@dataclass(frozen=True)
class Recorded:
    action: Literal["create", "update", "none", "conflict"]
    path: str | None = None
    adr: str | None = None
    conflicts: Sequence[Passage] = ()
    related: Sequence[Passage] = ()


def record(note: Note, shelf: Shelf, library: Library) -> Recorded:
    with shelf.store.locked():
        found = _likenesses(note, shelf, library)
        recorded = _carry_out(note, shelf, library, found)
    existing = next((each.path for each in (*recorded.conflicts, *found[Relation.SAME])), None)
    is_saved = recorded.action in ("create", "update")
    shelf.log.add("gate.decision", decision="save" if is_saved else "drop", reason="the user asked for it")
    shelf.log.add("dedup.decision", action=recorded.action, existing_path=existing, new_path=recorded.path)
    if is_saved:
        shelf.log.add("record.user_explicit", path=recorded.path)
    return replace(recorded, related=found[Relation.RELATED][:_MOST_SHOWN] if recorded.action == "create" else ())


def _carry_out(note: Note, shelf: Shelf, library: Library, found: dict[Relation, list[Passage]]) -> Recorded:
    same = next((each.path for each in found[Relation.SAME] if shelf.owns(each.path)), None)
    if found[Relation.OPPOSITE] and not (same or note.is_forced):
        return Recorded("conflict", conflicts=found[Relation.OPPOSITE][:_MOST_SHOWN])
    if found[Relation.SAME] and not (same or note.is_forced or note.as_adr):
        return Recorded("none", found[Relation.SAME][0].path)
    adr = _adr_for(note, shelf, library, same)
    sources = [*(note.sources or [Source("user-record", today())]), *([Source("adr", path=adr)] if adr else [])]
    if same:
        is_news = shelf.add_sources(same, sources, "it was recorded again")
        recorded = Recorded("update" if is_news else "none", same, adr)
    else:
        recorded = Recorded("create", shelf.create(_item(note, sources)), adr)
    if adr:
        _write_adr(note, shelf, adr)
    return recorded


def _likenesses(note: Note, shelf: Shelf, library: Library) -> dict[Relation, list[Passage]]:
    """The store is read anew, under the lock: another `record` may have just written to it."""
    others = [each for each in library.documents if not shelf.owns(each.path) and each.status.in_force]
    own = [
        library.by_path.get(page.path) or Document(page, Kind.FACT, status_of(page, Kind.FACT))
        for page in shelf.pages()
    ]
    found: dict[Relation, list[Passage]] = {each: [] for each in Relation}
    for document in (each for each in (*own, *others) if each.status.is_live and each.path != note.supersedes):
        said = [(relation(note.conclusion, block.text), block) for block in _conclusions(document, shelf)]
        kind, block = min(said, key=lambda each: each[0].value, default=(Relation.NONE, None))
        if block:
            found[kind].append(Passage(document.path, block.line, squeeze(block.text), document.is_decision))
    return found


def _conclusions(document: Document, shelf: Shelf) -> Iterator[Block]:
    if shelf.owns(document.path):
        yield from [block for block in document.page.blocks if block.kind in ("paragraph", "item")][:1]
        yield from [block for block in document.page.blocks if block.kind == "heading"][:1]
    yield from binding_sentences(document)


def _item(note: Note, sources: Sequence[Source]) -> Item:
    words = words_for([term for term, _ in terms_of(note.heading).most_common(3)], note.heading)
    sections = {"Why": note.why, "Consequences": note.consequences}
    body = note.text + "".join(f"\n\n## {heading}\n\n{text}" for heading, text in sections.items() if text)
    extra = {"supersedes": note.supersedes} if note.supersedes else {}
    return Item(note.kind, note.heading, body, sources, note.trigger or words, note.tags, note.scope, extra=extra)


def _adr_for(note: Note, shelf: Shelf, library: Library, same: str | None) -> str | None:
    if not (note.as_adr or (note.kind is Kind.DECISION and shelf.store.config().write_adr)):
        return None
    kept = (source for page in shelf.pages() if page.path == same for source in sources_in(page.fields.get("sources")))
    if any(source.type == "adr" and (shelf.store.root / source.path).is_file() for source in kept):
        return None
    return next_path(shelf.store, note.heading, (each.number for each in library.documents if each.number))


def _write_adr(note: Note, shelf: Shelf, path: str) -> None:
    fields: dict[str, str | list[str]] = {"deciders": [note.decider] if note.decider else [], "tags": list(note.tags)}
    sections = {
        "Status": "Accepted",
        "Context": note.why or _UNSAID,
        "Decision": note.text.strip(),
        "Consequences": note.consequences or _UNSAID,
    }
    write_adr(
        shelf.store, path, note.heading, fields | ({"supersedes": note.supersedes} if note.supersedes else {}), sections
    )
    shelf.log.add("adr.created", path=path)
    if note.supersedes:
        shelf.log.add("adr.superseded", path=note.supersedes)
