"""Finding what lies on some lines of a file, without going through all that the file holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
_LINES_IN_A_BLOCK = 32


class Spans(Generic[T]):
    def __init__(self, lines_of: Callable[[T], tuple[int, int]], items: Iterable[T] = ()) -> None:
        """`lines_of` gives an item's first and last line."""
        self._lines_of = lines_of
        self._items: list[tuple[int, int, T]] = []
        self._blocks: dict[int, list[int]] = defaultdict(list)
        for item in items:
            self.add(item)

    def add(self, item: T) -> None:
        start, end = self._lines_of(item)
        for block in _blocks_of(start, end):
            self._blocks[block].append(len(self._items))
        self._items.append((start, end, item))

    def over(self, start: int, end: int) -> list[T]:
        """Those that share a line with these, in the order in which they were added."""
        near = {index for block in _blocks_of(start, end) for index in self._blocks.get(block, ())}
        found = (self._items[index] for index in sorted(near))
        return [item for first, last, item in found if first <= end and start <= last]


def _blocks_of(start: int, end: int) -> range:
    return range(start // _LINES_IN_A_BLOCK, end // _LINES_IN_A_BLOCK + 1)
