"""What a memo knows of one text. A string is kept as the places in the text that spell it, and never as itself."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from decisis._core.memo import Memo
from decisis._core.text import digest

T = TypeVar("T")
_MOST_SEARCHED = 200_000_000
"""Characters, for one value. Past that, working it out again is cheaper than finding its words."""
_Piece = str | tuple[int, int]


class Notes(NamedTuple):
    memo: Memo
    text: str
    key: str

    @classmethod
    def on(cls, text: str, path: str, memo: Memo) -> "Notes":
        return cls(memo, text, digest(path, text))

    def numbers(self, name: str, compute: Callable[[], T]) -> T:
        return self.memo.recall(compute, self.key, name)

    def words(self, name: str, compute: Callable[[], T]) -> T:
        """For lists and dicts with strings. One with a word that the text lacks is worked out each time."""
        source = self.text + self.text.lower()
        if known := self.memo.get(self.key, name):
            value: T = _spelled(known[0], source)
            return value
        value = compute()
        if known is None:
            known = []
            with suppress(_NotFoundError):
                known = [_Finder(source).located(value)]
            self.memo.put(known, self.key, name)
        return value


class _NotFoundError(Exception):
    pass


class _Finder:
    def __init__(self, source: str) -> None:
        self._source = source
        self._searched = 0

    def located(self, value: object) -> object:
        if isinstance(value, list):
            return [self.located(each) for each in value]
        if isinstance(value, dict):
            return {self.located(key): self.located(each) for key, each in value.items()}
        if isinstance(value, str):
            return tuple(self._pieces(value))
        if value is None or isinstance(value, int | bytes):
            return value
        raise _NotFoundError

    def _pieces(self, text: str) -> list[_Piece]:
        """Where the text stands, whole or in halves. Only a lone mark or space is kept as it is."""
        start = self._source.find(text)
        self._searched += start if start >= 0 else len(self._source)
        if self._searched > _MOST_SEARCHED:
            raise _NotFoundError
        if start >= 0:
            return [(start, start + len(text))]
        if not (gap := re.search(r"\W", text[len(text) // 2 :]) or re.search(r"\W", text)):
            raise _NotFoundError
        cut = len(text) - len(gap.string) + gap.start()
        return [*self._pieces(text[:cut]), gap[0], *self._pieces(text[cut + 1 :])]


def _spelled(value: Any, source: str) -> Any:
    if isinstance(value, tuple):
        return "".join([piece if isinstance(piece, str) else source[piece[0] : piece[1]] for piece in value])
    if isinstance(value, list):
        return [_spelled(each, source) for each in value]
    if isinstance(value, dict):
        return {_spelled(key, source): _spelled(each, source) for key, each in value.items()}
    return value
