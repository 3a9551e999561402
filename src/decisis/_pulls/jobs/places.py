"""From a path and a line in a job's output to those of the head. Where two files could be meant, neither is."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from urllib.parse import unquote

from decisis._pulls.jobs.failures import Spot
from decisis._repo.git import Git, GitError

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/(.*)")
_NOT_OURS = re.compile(r"^(?:node:|internal/|<|\.\./)|(?:^|/)node_modules/")
_MOUNT = re.compile(r"(?:^/[^/]+|/(?:app|code|project|repo|source|work|workspace))(?=/)")
"""Where a checkout is put when its folder does not have the repository's name, as in a container."""
_MANIFESTS = ("package.json", "tsconfig.json", "pyproject.toml", "setup.py", "go.mod", "Cargo.toml", "Makefile")


class HeadFiles:
    def __init__(self, paths: Iterable[str], repo_name: str) -> None:
        self.paths, self._folder = frozenset(paths), f"/{repo_name}/"
        self._by_name = defaultdict(list)
        for path in self.paths:
            self._by_name[posixpath.basename(path)].append(path)
        # A log can name a hundred thousand places, and a repository can have thousands of files of one name.
        self._endings, self._meant_by = cache(self._endings_of), cache(self._files_meant_by)

    def innermost(self, spots: Sequence[Spot]) -> Spot | None:
        """The first that is not in a library. The frames around it were only passed through."""
        for spot in spots:
            path = unquote(spot.path.removeprefix("file:")) if spot.path.startswith("file:") else spot.path
            path = posixpath.normpath(re.sub(r"^/*[A-Za-z]:|^/+(?=/)", "", path.replace("\\", "/")))
            if (found := self._meant_by(path, spot.is_partial)) is not None:
                return Spot(found[0], spot.line) if len(found) == 1 else None
        return None

    def _files_meant_by(self, path: str, is_partial: bool) -> list[str] | None:
        """None for a library's file. Empty for one of the checkout that git does not have, such as a built one."""
        if installed := _INSTALLED.match(f"/{path}"):
            copied = (folder + installed[1] for folder in ("", "src/", "lib/") if "/" in installed[1])
            return [each for each in copied if each in self.paths] or None
        if _NOT_OURS.search(path):
            return None
        if path.startswith("/"):
            return self._at(path)
        ending = self._endings(posixpath.basename(path)).get(path, [])
        if is_partial:
            return ending or None
        # A log does not say in which folder a tool ran.
        return [each for each in ending if each == path or self._is_a_project(each.removesuffix(path))]

    def _endings_of(self, name: str) -> dict[str, list[str]]:
        """The files of this name, by each of their paths from a folder above them."""
        found = defaultdict(list)
        for path in self._by_name[name]:
            for slash in re.finditer("/", f"/{path}"):
                found[path[slash.start() :]].append(path)
        return found

    def _at(self, path: str) -> list[str] | None:
        inside = [
            path[found.start() + len(self._folder) :] for found in re.finditer(f"(?={re.escape(self._folder)})", path)
        ]
        if inside:
            return [each for each in inside if each in self.paths][:1]
        rests = (path[mount.end() + 1 :] for mount in _MOUNT.finditer(path))
        return [each for each in rests if each in self.paths][:1] or None

    def _is_a_project(self, folder: str) -> bool:
        return any(folder + name in self.paths for name in _MANIFESTS)


class MergedLines:
    """The lines of the head, by those of its merge with a commit of the base branch."""

    def __init__(self, git: Git, head: str, base: str) -> None:
        self._git, self._head, self._base = git, head, base
        self._tree = ""
        self._hunks: dict[str, list[tuple[range, int]] | None] = {}
        # Git before 2.38 cannot merge without a working tree, and a commit of another branch is not here.
        with suppress(GitError):
            self._tree = git.text("merge-tree", "--write-tree", base, head, ok=(0, 1)).partition("\n")[0]

    def in_head(self, path: str, line: int) -> int | None:
        """None for a line that came from the base, or if the merge cannot be made again."""
        if path not in self._hunks:
            self._hunks[path] = self._compare(path)
        if (hunks := self._hunks[path]) is None or any(line in lines for lines, _ in hunks):
            return None
        return line - sum(growth for lines, growth in hunks if lines.stop <= line)

    def _compare(self, path: str) -> list[tuple[range, int]] | None:
        diff = ("diff", "-U0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--inter-hunk-context=0")
        with suppress(GitError):
            if not self._tree:
                return None if self._git.run(*diff, f"{self._head}...{self._base}", "--", path) else []
            rows = re.findall(
                rb"(?m)^@@ -\d+(?:,(\d+))? \+(\d+)(?:,(\d+))? @@",
                self._git.run(*diff, self._head, self._tree, "--", path),
            )
            sizes = ((int(start), int(old or 1), int(new or 1)) for old, start, new in rows)
            # A hunk that only deletes names the line before it.
            return [(range(start + (not new), start + (new or 1)), new - old) for start, old, new in sizes]
        return None
