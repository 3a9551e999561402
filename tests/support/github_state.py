"""What the GitHub stand-in holds: accounts, bare repositories and pull requests."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from support.stand_in import git

ACCOUNTS = ("reviewer", "maintainer", "author", "outsider")
ACTION = "github-actions[bot]"
TEAMS = {"reviewers": {"id": 71, "members": {"reviewer"}}, "others": {"id": 72, "members": {"maintainer"}}}


@dataclass
class Token:
    login: str
    is_read_only: bool = False


@dataclass
class Hosted:
    full_name: str
    folder: Path
    is_private: bool
    roles: dict = field(default_factory=lambda: {"maintainer": "admin", "reviewer": "write", "author": "write"})
    pulls: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)
    checks: list = field(default_factory=list)
    _files: dict = field(default_factory=dict)

    def next_number(self):
        return len(self.pulls) + len(self.issues) + 1

    def tip(self, branch):
        return git(self.folder, "rev-parse", f"refs/heads/{branch}").strip()

    def files(self, base, head):
        """Each changed path with its hunks, as text. Git's own output, not the parser under test."""
        if (base, head) not in self._files:
            diff = ["diff", "-M", "-U3", "--no-color", "--no-ext-diff", f"{base}...{head}"]
            names = git(self.folder, *diff, "--name-only", "-z").split("\0")[:-1]
            parts = re.findall(r"^diff --git ([^\n]*)(.*?)(?=^diff --git |\Z)", git(self.folder, *diff), re.M | re.S)
            # A file that changes its type has two parts under one header.
            patches = {header: "".join(text.partition("\n@@")[1:]).strip("\n") for header, text in parts}
            self._files[base, head] = dict(zip(names, patches.values(), strict=True))
        return self._files[base, head]


@dataclass
class Opened:
    home: Hosted
    source: Hosted
    number: int
    branch: str
    head: str
    base: str
    title: str
    body: str | None
    author: str
    is_draft: bool
    updated_at: str
    state: str = "open"
    asked: set = field(default_factory=set)
    asked_teams: set = field(default_factory=set)
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)
    conversation: list = field(default_factory=list)

    def fulfil_request(self, login):
        self.asked.discard(login)
        self.asked_teams -= teams_of(login)


def teams_of(login):
    return {name for name, team in TEAMS.items() if login in team["members"]}


def hunks(patch):
    spans = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch, re.M)
    return [range(int(start), int(start) + int(count or 1)) for start, count in spans]


def line_after(home, old, new, path, line):
    """Where a line is after a push. None if it was changed, which outdates the comments on it."""
    diff, shift = git(home.folder, "--literal-pathspecs", "diff", "-U0", old, new, "--", path), 0
    for start, removed, added in re.findall(r"^@@ -(\d+)(?:,(\d+))? \+\d+(?:,(\d+))? @@", diff, re.M):
        start, removed, added = int(start), int(removed or 1), int(added or 1)
        if start <= line < start + removed:
            return None
        shift += added - removed if start < line else 0
    return line + shift
