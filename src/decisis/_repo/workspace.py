"""Snapshots of the index, the working tree and patches, as git trees.

New objects go to a temporary folder that borrows the repository's own, so `.git` is never written.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from decisis._core.config import STORES
from decisis._core.errors import InputError
from decisis._core.journal import was_written_last, was_written_since
from decisis._core.memo import Memo
from decisis._core.scratch import scratch_folder
from decisis._repo.git import Git, GitError, Repository, nul_separated, open_repository
from decisis._repo.objects import Objects, TreeEntry, put_in_index
from decisis._repo.submodules import submodules_in
from decisis._repo.tree import Tree


@dataclass(frozen=True)
class Workspace:
    """A repository, opened for one run."""

    repository: Repository
    objects: Objects
    scratch: Path
    folder: Path
    """Where in it the user is."""

    @property
    def git(self) -> Git:
        return self.objects.git

    @property
    def root(self) -> Path:
        return self.repository.root

    @cached_property
    def head(self) -> str | None:
        """None before the first commit."""
        return self.git.text("rev-parse", "--verify", "--quiet", "HEAD^{commit}", ok=(0, 1)) or None

    def tree(self, commit: str | None) -> Tree:
        return Tree(self.objects, commit or self.git.empty_tree())

    def blank_index(self) -> Git:
        path = next(path for n in count() if not (path := self.scratch / f"index-{n}").exists())
        return self.git.with_env(GIT_INDEX_FILE=str(path))

    def without_checkout(self) -> Git:
        """A git that sees no checked-out file, so that no attributes of the change, or of the user, have a say."""
        empty = self.scratch / "empty"
        empty.mkdir(exist_ok=True)
        env = {"GIT_WORK_TREE": str(empty), "GIT_INDEX_FILE": str(empty / "none"), "GIT_ATTR_NOSYSTEM": "1"}
        return Git(empty, {**self.git.env, **env}, settings=(f"core.attributesFile={os.devnull}",))

    def copy_of_index(self) -> Git:
        git = self.blank_index()
        if self.repository.index.exists():
            # The copy keeps its time, by which git tells which files it must read again.
            shutil.copy2(self.repository.index, git.env["GIT_INDEX_FILE"])
        return git

    def write_tree(self, git: Git) -> Tree:
        return Tree(self.objects, git.text("write-tree", "--missing-ok"))

    def staged(self) -> Tree:
        git = self.copy_of_index()
        try:
            return self.write_tree(git)
        except GitError:
            if git.run("ls-files", "--unmerged", "-z"):
                raise InputError("the index has unresolved conflicts; resolve them, or use --working") from None
            raise

    def dirty_paths(self) -> list[str]:
        """The edits of people. What Decisis itself has written to the store is no part of a change."""
        dirty = self.all_dirty_paths()
        own = self._own_writes([path for path in dirty if is_in_store(path) and was_written_last(self.root / path)])
        return [path for path in dirty if path not in own]

    def _own_writes(self, paths: list[str]) -> set[str]:
        """The paths that differ from the index only by Decisis's writes: those must not hide an earlier edit."""
        if not paths:
            return set()
        rows = (row.partition("\t") for row in self.copy_of_index().names("ls-files", "--stage", "-z", "--", *STORES))
        oids = {path: details.split()[1] for details, _, path in rows}
        self.objects.load(oids[path] for path in paths if path in oids)
        staged = {path: self.objects.read(oids[path]) for path in paths if path in oids}
        return {path for path in paths if was_written_since(self.root / path, staged.get(path))}

    def all_dirty_paths(self) -> list[str]:
        """Files that differ from the index, and untracked ones that are not ignored."""
        args = ("ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard")
        return list(dict.fromkeys(self.copy_of_index().names(*args)))

    @cached_property
    def files_in_checkout(self) -> list[str]:
        return self.copy_of_index().names("ls-files", "-z", "--cached", "--others", "--exclude-standard")

    def is_ignored(self, file: Path) -> bool:
        return _is_ignored(self.git, file)

    def edited_submodules(self, tree: Tree) -> list[str]:
        """The submodules with uncommitted work of their own, which no tree of this repository shows."""
        if not (paths := [each.path for each in submodules_in(tree)]):
            return []
        return self.copy_of_index().names("diff-files", "-z", "--name-only", "--ignore-submodules=none", "--", *paths)

    def working(self, paths: list[str]) -> Tree:
        """The index, with `paths` as they are on disk."""
        git = self.copy_of_index()
        conflicts = [row.partition("\t")[2] for row in git.names("ls-files", "--unmerged", "-z")]
        paths = list(dict.fromkeys(paths + conflicts))
        gone = [path for path in paths if not self._is_file(path)]
        if gone:
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(gone))
        if kept := sorted(set(paths) - set(gone)):
            git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_separated(kept))
            self._undo_recoding(git, kept)
        return self.write_tree(git)

    def overlaid(self, commit: str, other: Tree, paths: list[str]) -> Tree:
        """`commit`, with `paths` as `other` has them."""
        git, gone = self.blank_index(), TreeEntry("0", "0" * len(commit))
        git.run("read-tree", commit)
        put_in_index(git, {path: other.entries.get(path, gone) for path in paths}, "--replace")
        return self.write_tree(git)

    def _undo_recoding(self, git: Git, paths: list[str]) -> None:
        """A `working-tree-encoding` that the change itself brings could turn its code into noise."""
        fields = git.names("check-attr", "-z", "--stdin", "working-tree-encoding", stdin=nul_separated(paths))
        recoded = [path for path, value in zip(fields[::3], fields[2::3], strict=True) if value != "unspecified"]
        if recoded and self._changes_attributes(git):
            for path in recoded:
                oid = git.text("hash-object", "-w", "--no-filters", "--", path)
                git.run("update-index", "--cacheinfo", git.text("ls-files", "--stage", "--", path)[:6], oid, path)

    def _changes_attributes(self, git: Git) -> bool:
        changed = git.names("diff-index", "--cached", "-z", "--name-only", self.tree(self.head).oid)
        return any(path.endswith(".gitattributes") for path in changed)

    def _is_file(self, path: str) -> bool:
        """As git sees it: a file, a symlink or a submodule, and not behind a symlinked folder."""
        place = self.root / path
        if place.parent.resolve() != (self.root.resolve() / path).parent:
            return False
        return place.is_symlink() or place.is_file() or (place / ".git").exists()


@contextmanager
def open_workspace(folder: Path, *, is_passive: bool = False) -> Iterator[Workspace]:
    """`is_passive` is for work that nobody has asked for, as when a file is opened."""
    repository = open_repository(folder)
    if is_passive:
        repository = replace(repository, git=repository.git.passive())
    with scratch_folder() as temporary:
        objects = temporary / "objects"
        (objects / "info").mkdir(parents=True)
        (objects / "info" / "alternates").write_bytes(os.fsencode(repository.objects) + b"\n")
        git = repository.git.with_env(GIT_OBJECT_DIRECTORY=str(objects))
        with closing(Objects(git, Memo.of(repository.objects, *repository.overrides))) as reader:
            yield Workspace(repository, reader, temporary, folder)
        reader.memo.save()


def would_be_tracked(file: Path) -> bool:
    """Whether it lies in any working tree, and is not ignored there. It need not exist yet."""
    real = Path(os.path.realpath(file))
    git = Git(next(folder for folder in real.parents if folder.is_dir()))
    is_in_a_tree = any((parent / ".git").exists() for parent in real.parents)
    return is_in_a_tree and not _is_ignored(git, real)


def _is_ignored(git: Git, file: Path) -> bool:
    return bool(git.with_env(GIT_LITERAL_PATHSPECS="0").text("check-ignore", "--", str(file), ok=(0, 1, 128)))


def is_in_store(path: str) -> bool:
    return path.partition("/")[0] in STORES


def in_repository(workspace: Workspace, place: Path) -> str:
    """The path from the root of the repository."""
    place = Path(os.path.normpath(place))
    root = workspace.root.resolve()
    real = place.resolve() if place.is_dir() else place.parent.resolve() / place.name
    if not real.is_relative_to(root):
        raise InputError(f"{place} is outside this repository")
    return real.relative_to(root).as_posix()


def commits_being_merged(workspace: Workspace) -> list[str]:
    git = workspace.git
    try:
        names = (workspace.root / git.text("rev-parse", "--git-path", "MERGE_HEAD")).read_text().split()
    except FileNotFoundError:
        # A `pre-merge-commit` hook runs before that file is written.
        names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    return [commit for name in names if (commit := git.commit(name))]


def auto_merged_tree(workspace: Workspace, head: str, others: list[str], staged: Tree) -> Tree:
    """`head` with what git itself brings to the staged files. A conflict holds the lines of both sides."""
    changed, theirs = workspace.tree(head).changed_in(staged), [workspace.tree(commit) for commit in others]
    taken = [path for path in changed if any(each.entries.get(path) == staged.entries.get(path) for each in theirs)]
    base = workspace.overlaid(head, staged, taken)
    if len(others) == 1 and (blended := sorted(set(changed) - set(taken))):
        with suppress(GitError):  # Git before 2.38 cannot merge without a working tree.
            merge = ("merge-tree", "--write-tree", "--allow-unrelated-histories", "-z", head, others[0])
            merged = workspace.without_checkout().names(*merge, ok=(0, 1))[0]
            return workspace.overlaid(base.oid, workspace.tree(merged), blended)
    return base
