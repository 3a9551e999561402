"""Path patterns: `.gitignore` syntax, plus `{a,b}` and comma-separated lists."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from decisis._core.errors import InputError
from decisis._core.text import clip, encodable

if TYPE_CHECKING:
    from pathspec import PathSpec

_MOST_ALTERNATIVES = 1000
_MOST_IN_ALL = 10_000
_LONGEST = 4096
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
    if len(pattern) > _LONGEST:
        raise InputError(f"the glob {clip(pattern, 80)!r} is longer than {_LONGEST:,} characters")
    done: list[str] = []
    todo = [pattern]
    while todo:
        if len(done) + len(todo) > _MOST_ALTERNATIVES:
            raise InputError(f"the glob {clip(pattern, 80)!r} has more than {_MOST_ALTERNATIVES} alternatives")
        glob = todo.pop()
        if match := _BRACES.search(glob):
            todo += [glob[: match.start()] + each.strip() + glob[match.end() :] for each in match[1].split(",")]
        else:
            done.append(glob)
    return done


@cache
def _compile(patterns: tuple[str, ...]) -> "PathSpec[Any]":
    # Slow to import, and many runs have no glob. pathspec matches with RE2, so that no glob backtracks.
    import re2
    from pathspec import PathSpec

    globs = (glob for pattern in patterns for glob in _expand(pattern))
    lines = [re.sub(r"^(!?)\./", r"\1/", glob) for glob in islice(globs, len(patterns) + _MOST_IN_ALL + 1)]
    named = repr(clip(", ".join(patterns), 200))
    if len(lines) > len(patterns) + _MOST_IN_ALL:
        raise InputError(f"the globs {named} have more than {_MOST_IN_ALL:,} alternatives")
    if all(line.startswith("!") for line in lines):
        lines.insert(0, "*")
    try:
        return PathSpec.from_lines("gitignore", lines)
    except (ValueError, re.error, re2.error) as error:
        raise InputError(f"cannot read the glob {named}: {error}") from None
