"""Path patterns: `.gitignore` syntax, plus `{a,b}` and comma-separated lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from decisis._core.errors import InputError
from decisis._core.text import encodable

if TYPE_CHECKING:
    from pathspec import PathSpec

_MOST_ALTERNATIVES = 1000
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


@dataclass(frozen=True)
class Globs:
    patterns: tuple[str, ...] = ()

    @classmethod
    def of(cls, patterns: Iterable[str]) -> "Globs":
        globs = cls(tuple(glob for text in patterns for glob in split(text)))
        if globs:
            _compile(globs.patterns)
        return globs

    def relative_to(self, root: str) -> "Globs":
        """Shells and agents give absolute paths, which would match nothing."""
        return Globs(tuple(re.sub(f"^(!?){re.escape(root)}/", r"\1/", glob) for glob in self.patterns))

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def matches(self, path: str) -> bool:
        return bool(self.patterns) and _compile(self.patterns).match_file(encodable(path))

    def admits(self, path: str) -> bool:
        """As a filter: no pattern at all lets every path through."""
        return not self.patterns or self.matches(path)


def split(text: str) -> list[str]:
    """Split on the commas that are outside braces."""
    parts, depth, start = [], 0, 0
    for index, char in enumerate(text):
        depth = max(0, depth + (char == "{") - (char == "}"))
        if char == "," and not depth:
            parts.append(text[start:index])
            start = index + 1
    stripped = (part.strip().strip("\"'") for part in [*parts, text[start:]])
    return [part for part in stripped if part]


def _expand(pattern: str) -> list[str]:
    done: list[str] = []
    todo = [pattern]
    while todo:
        if len(done) + len(todo) > _MOST_ALTERNATIVES:
            raise InputError(f"the glob {pattern!r} has more than {_MOST_ALTERNATIVES} alternatives")
        glob = todo.pop()
        if match := _BRACES.search(glob):
            todo += [glob[: match.start()] + each.strip() + glob[match.end() :] for each in match[1].split(",")]
        else:
            done.append(glob)
    return done


@cache
def _compile(patterns: tuple[str, ...]) -> "PathSpec[Any]":
    from pathspec import PathSpec  # Slow to import, and many runs have no glob.

    lines = [re.sub(r"^(!?)\./", r"\1/", glob) for pattern in patterns for glob in _expand(pattern)]
    if all(line.startswith("!") for line in lines):
        lines.insert(0, "*")
    try:
        return PathSpec.from_lines("gitignore", lines)
    except (ValueError, re.error) as error:
        raise InputError(f"cannot read the glob {', '.join(patterns)!r}: {error}") from None
