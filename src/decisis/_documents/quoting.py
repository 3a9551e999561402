"""Finding a reviewer's quote in a paper, and following lines from one version of it to the next."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from difflib import SequenceMatcher, unified_diff
from itertools import accumulate, islice

from decisis._knowledge.quotes import plain

_MOST_PLACES = 1000


class Locator:
    """White space and emphasis do not count."""

    def __init__(self, lines: Sequence[str]) -> None:
        pieces = [plain(line) for line in lines]
        self._text = "".join(pieces)
        self._ends = list(accumulate(map(len, pieces)))

    def places(self, quote: str) -> list[tuple[int, int]]:
        """The first and last line of each occurrence."""
        # Each line of the request starts with its number, which a quote sometimes keeps.
        for text in (quote, re.sub(r"(?m)^ *\d+(?: |$)", "", quote)):
            wanted = "".join(map(plain, text.split("\n")))
            matches = list(islice(re.finditer(re.escape(wanted), self._text), _MOST_PLACES)) if wanted else []
            if matches:
                ends = self._ends
                return [(bisect_right(ends, each.start()) + 1, bisect_left(ends, each.end()) + 1) for each in matches]
        return []

    def nearest(self, quote: str, line: int) -> tuple[int, int] | None:
        return min(self.places(quote), key=lambda place: abs(place[0] - line), default=None)


def moved(before: Sequence[str], after: Sequence[str], start: int, end: int) -> tuple[int, int]:
    """The lines of `after` that stand where `start` to `end` of `before` stood."""
    spans = [
        (new + max(0, start - 1 - old), new + min(old_end, end) - old)
        if old_end - old == new_end - new
        else (new, new_end)
        for _, old, old_end, new, new_end in SequenceMatcher(None, before, after).get_opcodes()
        if old < end and old_end >= start
    ]
    first = min(spans[0][0] + 1 if spans else start, len(after))
    return first, max(first, spans[-1][1] if spans else first)


def difference(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """A unified diff, without its header."""
    return list(unified_diff(before, after, lineterm="", n=2))[2:]
