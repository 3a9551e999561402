"""Markdown and reStructuredText as a flat list of blocks, each with its line and its headings.

This is a line scanner and no CommonMark parser: it serves both formats, and a review must read a
hundred documents within its second (ADR 4).
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from decisis._core.patterns import lazy

BlockKind = Literal["heading", "paragraph", "item", "row", "code"]

_HEADING = lazy(r"(#{1,6})[ \t]+(.*)")
_UNDERLINE = lazy(r"""([=\-*~^"'#+`])\1{2,}""")
_FENCE = lazy(r"`{3,}+(?!.*`)|~{3,}")
_ITEM = lazy(r"(?:[-*+•]|\d{1,3}[.)]|#\.)[ \t]+(?:\[[xX]\][ \t]+)?")
_RST_CODE = lazy(r"\.\. (?:code|code-block|sourcecode|toctree|literalinclude)::")
_SENTENCE_END = lazy(r"`+[^`]*`+|\b(?:e\.g|i\.e|etc|vs|cf)\.|(?P<end>[.!?][*_\"')]*\s+(?=[^a-z\s])|[。！？])")
_LONGEST_HEADING = 1000
"""As the blocks under it carry it, each of which may search it."""


class Block(NamedTuple):
    kind: BlockKind
    text: str
    line: int
    headings: tuple[str, ...]
    lead: str = ""
    """For a list item: the paragraph that introduces its list."""


@dataclass
class _Scanner:
    lines: list[str]
    first_line: int
    is_rst: bool
    blocks: list[Block] = field(default_factory=list)
    open_headings: list[tuple[int, str]] = field(default_factory=list)
    underlines: list[str] = field(default_factory=list)
    lead: str = ""
    continues: bool = False

    def scan(self) -> list[Block]:
        index = 0
        while index < len(self.lines):
            index = self._step(index)
        return self.blocks

    @cached_property
    def _last_comment_end(self) -> int:
        return max((n for n, line in enumerate(self.lines) if "-->" in line), default=-1)

    def _step(self, index: int) -> int:
        """Read the construct that starts at `index`, and return where the next one starts."""
        text = self.lines[index].strip().lstrip("> ")
        continues, self.continues = self.continues, False
        if not text:
            return index + 1
        if not self.is_rst and (fence := _FENCE.match(text)):
            return self._code_until(index + 1, self._closing_fence(index + 1, fence[0])) + 1
        if text.startswith("<!--") and index <= self._last_comment_end:
            return next(n for n in range(index, len(self.lines)) if "-->" in self.lines[n]) + 1
        if _UNDERLINE.fullmatch(text):
            self._underline(text[0], continues)
        elif not self.is_rst and (heading := _HEADING.match(text)):
            self._heading(len(heading[1]), heading[2].rstrip("# "), index + self.first_line)
        elif not (self.is_rst and _RST_CODE.match(text)):
            self._prose(text, index, continues)
        if self.is_rst and (_RST_CODE.match(text) or (text.endswith("::") and not text.startswith(".."))):
            return self._code_until(index + 1, self._end_of_indent(index))
        return index + 1

    def _prose(self, text: str, index: int, continues: bool) -> None:
        if text.startswith("|"):
            self._add("row", text, index + self.first_line)
            return
        if item := _ITEM.match(text):
            if self.blocks and self.blocks[-1].kind != "item":
                last = self.blocks[-1]
                self.lead = last.text if last.kind == "heading" or last.text.rstrip("*_").endswith(":") else ""
            self._add("item", text[item.end() :], index + self.first_line, self.lead)
        elif continues and len(self.blocks[-1].text) < 10_000:
            self.blocks[-1] = self.blocks[-1]._replace(text=f"{self.blocks[-1].text}\n{text}")
        else:
            self._add("paragraph", text, index + self.first_line)
        self.continues = True

    def _underline(self, char: str, continues: bool) -> None:
        if not continues or not (self.is_rst or char in "=-"):
            return
        title = self.blocks[-1]
        if "\n" not in title.text and (self.is_rst or (title.kind == "paragraph" and ":" not in title.text[:20])):
            if char not in self.underlines:
                self.underlines.append(char)
            level = self.underlines.index(char) + 1 if self.is_rst else "=-".index(char) + 1
            self._heading(level, self.blocks.pop().text, title.line)

    def _heading(self, level: int, title: str, line: int) -> None:
        above = (each for each in self.open_headings if each[0] < level)
        self.open_headings = [*above, (level, title[:_LONGEST_HEADING])]
        self._add("heading", title, line)

    def _closing_fence(self, start: int, fence: str) -> int:
        stripped = ((n, self.lines[n].strip("> \t")) for n in range(start, len(self.lines)))
        return next((n for n, text in stripped if text.startswith(fence) and not text.strip(fence[0])), len(self.lines))

    def _end_of_indent(self, index: int) -> int:
        def indent(n: int) -> int:
            return len(self.lines[n]) - len(self.lines[n].lstrip())

        later = range(index + 1, len(self.lines))
        return next((n for n in later if self.lines[n].strip() and indent(n) <= indent(index)), len(self.lines))

    def _code_until(self, start: int, end: int) -> int:
        self._add("code", "\n".join(self.lines[start:end]), start + self.first_line)
        self.continues = False
        return end

    def _add(self, kind: BlockKind, text: str, line: int, lead: str = "") -> None:
        self.blocks.append(Block(kind, text, line, tuple(title for _, title in self.open_headings), lead))


def outline(body: str, first_line: int = 1, *, is_rst: bool = False) -> list[Block]:
    # What looks the same reads the same: no-break spaces, and accents that are saved apart from their letters.
    body = unicodedata.normalize("NFC", body).replace("\xa0", " ").replace("\u202f", " ")
    return _Scanner(body.split("\n"), first_line, is_rst).scan()


def sentences(block: Block) -> Iterator[Block]:
    """The block cut into sentences, or into lines if it is code. A table row stays whole."""
    if block.kind == "code":
        cuts = [match.end() for match in re.finditer("\n", block.text)]
    elif block.kind in ("paragraph", "item"):
        cuts = [match.end() for match in _SENTENCE_END.finditer(block.text) if match["end"]]
    else:
        cuts = []
    line = block.line
    for start, end in zip([0, *cuts], [*cuts, len(block.text)], strict=True):
        piece = block.text[start:end]
        if piece.strip():
            yield block._replace(text=" ".join(piece.removeprefix("[ ] ").split()), line=line)
        line += piece.count("\n")
