"""The passages of a document by which it is compared with another."""

from decisis._core.text import squeeze
from decisis._knowledge.binding import binding_sentences, is_background
from decisis._knowledge.document import Document, Page
from decisis._knowledge.outline import Block, outline
from decisis._store.likeness import is_same


def conclusion_of(document: Document) -> Block | None:
    """Its first paragraph that is not background. One such as "Steps:" says nothing without what follows."""
    blocks = [block for block in document.page.blocks if block.kind != "heading"] or document.page.blocks
    blocks = [block for block in blocks if not is_background(document, block.headings)] or blocks
    if not blocks or not blocks[0].text.rstrip("*_").endswith((":", "\uff1a")):
        return next(iter(blocks), None)
    return blocks[0]._replace(text=" ".join(block.text for block in blocks if block.headings == blocks[0].headings))


def statements_of(document: Document, *, is_item: bool) -> list[Block]:
    """An item's title and conclusion count, however they are worded."""
    title = next((block for block in document.page.blocks if block.kind == "heading"), None)
    return [*filter(None, [conclusion_of(document), title] if is_item else []), *binding_sentences(document)]


def holds(page: Page, text: str) -> bool:
    """Whether the page has all the blocks of `text`, one after the other."""
    wanted, blocks = outline(text), page.blocks
    if not wanted or "<!--" in text:
        return squeeze(text) in squeeze(page.body)
    runs = (blocks[start : start + len(wanted)] for start in range(len(blocks) - len(wanted) + 1))
    return any(all(map(_is_repeat, wanted, run)) for run in runs)


def _is_repeat(one: Block, other: Block) -> bool:
    return one.text == other.text if "code" in (one.kind, other.kind) else is_same(one.text, other.text)
