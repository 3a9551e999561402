"""What the history up to the base can tell the ranker. Only the latest commits count, whatever the repository's age."""

from collections.abc import Sequence
from typing import NamedTuple

from decisis._core.memo import hashed, packed, unpacked
from decisis._repo.git import Git
from decisis._repo.walks import Walks

_WINDOW = 3000
_MOST_PATHS = 200
_RECENT = 500


class Commit(NamedTuple):
    age: int
    """How many commits lie between it and the base."""
    message: str
    paths: frozenset[int]
    """Hashed."""


def recent_messages(git: Git, base: str) -> list[str]:
    """The newest first."""
    return git.names("log", "-z", "--format=%B", "--no-merges", f"--max-count={_RECENT}", base, "--")


def commits_touching(walks: Walks, base: str, paths: Sequence[str]) -> list[Commit]:
    if not paths:
        return []
    window = walks.commits(base, "--no-merges", most=_WINDOW)
    wanted = set(map(hashed, paths[:_MOST_PATHS]))
    hits = {
        commit: (age, frozenset(changed))
        for age, (commit, changed) in enumerate(zip(window, _changed_by(walks, window), strict=True))
        if not wanted.isdisjoint(changed)
    }
    if not hits:
        return []
    messages = walks.git.names("log", "-z", "--format=%B", "--no-walk=unsorted", "--stdin", stdin=_lines(list(hits)))
    return [Commit(age, message, changed) for (age, changed), message in zip(hits.values(), messages, strict=True)]


def _changed_by(walks: Walks, commits: list[str]) -> list[Sequence[int]]:
    known = {commit: walks.memo.get("paths of", walks.shape, commit) for commit in commits}
    if unread := [commit for commit, paths in known.items() if paths is None]:
        options = ("--stdin", "-r", "--root", "--always", "--no-renames", "--name-only", "-z", "--format=%x00/")
        output = walks.git.text("diff-tree", *options, stdin=_lines(unread))
        # No path starts with a slash, and a line feed stands before a commit's first.
        for commit, record in zip(unread, output.split("\0/\0")[1:], strict=True):
            known[commit] = packed(map(hashed, filter(None, record.removeprefix("\n").split("\0"))))
            walks.memo.put(known[commit], "paths of", walks.shape, commit)
    return [unpacked(known[commit]) for commit in commits]


def _lines(rows: list[str]) -> bytes:
    return "".join(f"{row}\n" for row in rows).encode()
