"""What the history up to the base can tell the ranker."""

from collections.abc import Sequence
from dataclasses import dataclass

from decisis._repo.git import Git

_WINDOW = 3000
_MOST_PATHS = 200
_RECENT = 500


@dataclass(frozen=True)
class Commit:
    age: int
    """How many commits lie between it and the base."""
    message: str
    paths: frozenset[str]


def recent_messages(git: Git, base: str) -> list[str]:
    """The newest first."""
    return git.names("log", "-z", "--format=%B", "--no-merges", f"--max-count={_RECENT}", base, "--")


def commits_touching(git: Git, base: str, paths: Sequence[str]) -> list[Commit]:
    """Only the latest commits are looked at, so the cost does not grow with the repository's age."""
    if not paths:
        return []
    window = git.run("rev-list", "--no-merges", f"--max-count={_WINDOW}", base, "--")
    ages = {oid: age for age, oid in enumerate(window.decode().split())}
    options = ("--stdin", "-r", "--root", "--no-renames", "--name-only", "-z")
    hits = [name for name in git.names("diff-tree", *options, "--", *paths[:_MOST_PATHS], stdin=window) if name in ages]
    if not hits:
        return []
    output = git.text("diff-tree", *options, "--format=%x00%x00%H%x00%B", stdin="\n".join(hits).encode() + b"\n")
    commits = []
    for record in output.split("\0\0"):
        oid, *rest = record.strip("\0").split("\0")
        if oid in ages and rest:
            commits.append(Commit(ages[oid], rest[0], frozenset(path.removeprefix("\n") for path in rest[1:])))
    return commits
