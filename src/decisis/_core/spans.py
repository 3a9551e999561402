"""Finding what lies on some lines of a file, without going through all that the file holds."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")
_LINES_IN_A_BLOCK = 32
_MOST_BLOCKS = 100


class Spans(Generic[T]):
    def __init__(self, lines_of: Callable[[T], tuple[int, int]], items: Iterable[T] = ()) -> None:
        """`lines_of` gives an item's first and last line."""
        self._lines_of = lines_of
        self._items: list[tuple[int, int, T]] = []
        self._blocks: dict[int, list[int]] = defaultdict(list)
        self._long: list[int] = []
        for item in items:
            self.add(item)

    def add(self, item: T) -> None:
        start, end = self._lines_of(item)
        blocks = _blocks_of(start, end)
        for indices in [self._blocks[block] for block in blocks] or [self._long]:
            indices.append(len(self._items))
        self._items.append((start, end, item))

    def over(self, start: int, end: int) -> list[T]:
        """Those that share a line with these, in the order in which they were added."""
        blocks = _blocks_of(start, end)
        near = sorted({index for block in blocks for index in self._blocks.get(block, ())}.union(self._long))
        found = map(self._items.__getitem__, near) if blocks else self._items
        return [item for first, last, item in found if first <= end and start <= last]


def _blocks_of(start: int, end: int) -> range:
    """None for a long span: a ledger or a comment can name any number of lines."""
    first, last = start // _LINES_IN_A_BLOCK, end // _LINES_IN_A_BLOCK
    return range(first, last + 1) if last - first < _MOST_BLOCKS else range(0)
