"""Mentions of a name, in the order of their distance from a file."""

import posixpath
from bisect import bisect_left
from collections.abc import Iterator, Sequence

from decisis._repo.codebase import Mention


def nearest_first(mentions: Sequence[Mention], path: str) -> Iterator[Mention]:
    """Of sorted mentions: those in the file, then in its folder, and so on up. Taking a few costs little."""

    def between(first: str, beyond: str) -> tuple[int, int]:
        return bisect_left(mentions, (first,)), bisect_left(mentions, (beyond,))

    start, stop = between(path, f"{path}\0")
    yield from (mentions[index] for index in range(start, stop))
    while path:
        path = posixpath.dirname(path)
        # "0" is the character after the slash.
        wider = between(f"{path}/", f"{path}0") if path else (0, len(mentions))
        for indices in (range(wider[0], start), range(stop, wider[1])):
            yield from (mentions[index] for index in indices)
        start, stop = wider
