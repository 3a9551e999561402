"""What to review. Every target comes down to a pair of trees."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from decisis._core.errors import InputError
from decisis._core.globs import Globs
from decisis._core.text import decode
from decisis._repo import limits
from decisis._repo.git import Git
from decisis._repo.merging import as_git_merges, commits_being_merged
from decisis._repo.patch import apply_patch
from decisis._repo.tree import Tree
from decisis._repo.workspace import Workspace, is_in_store

_MOST_MESSAGES = 200
_TOO_LARGE = "too large"


class Kind(StrEnum):
    AUTO = "auto"
    STAGED = "staged"
    WORKING = "working"
    BRANCH = "branch"
    RANGE = "range"
    PATCH = "patch"
    PULL = "pr"


@dataclass(frozen=True)
class Target:
    kind: Kind = Kind.AUTO
    range: str = ""
    patch: bytes = b""
    base: str = ""
    files: Globs = field(default_factory=Globs)
    label: str = ""
    """Of a pull request, whose commits are its `range`."""
    is_a_commit: bool = False
    """Of staged changes: git is committing them, so nothing else stands in if there are none."""
    spares_merged: bool = False
    """Of staged changes: what a merge brings from the other branch is no part of them."""


@dataclass(frozen=True)
class Span:
    """A target, resolved."""

    kind: Kind
    label: str
    base_commit: str | None
    base: Tree
    head: Tree
    head_commit: str | None = None
    messages: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    """Changed paths that are not in `head`, each with the reason."""
    base_branch: str | None = None
    merged: tuple[Tree, Tree] | None = None
    """Where the branch that is merged into is not `base`: that branch as it is, and with the change laid over it."""
    base_tip: str = ""
    """Of a pull request: the commit of the base branch whose knowledge it is judged by."""

    @cached_property
    def changed_paths(self) -> list[str]:
        return self.base.changed_in(self.head)

    @property
    def is_local(self) -> bool:
        return self.kind in (Kind.STAGED, Kind.WORKING, Kind.BRANCH)


def resolve(workspace: Workspace, target: Target) -> Span:
    if target.kind is Kind.RANGE:
        return _range(workspace, target.range)
    if target.kind is Kind.PULL:
        return _pull(workspace, target)
    if target.kind is Kind.PATCH:
        return _patch(workspace, target)
    if target.spares_merged and workspace.head and (others := commits_being_merged(workspace)):
        return _merge(workspace, workspace.head, others)
    finders: dict[Kind, list[Callable[[Workspace, Globs], Span]]] = {
        Kind.AUTO: [_staged, _working, _branch_if_any],
        Kind.STAGED: [_staged] if target.is_a_commit else [_staged, _working],
        Kind.WORKING: [_working],
        Kind.BRANCH: [_branch],
    }
    for find in finders[target.kind]:
        span = find(workspace, target.files)
        if paths := _admitted(span, target.files):
            break
    if target.kind is Kind.AUTO and span.kind is Kind.WORKING and paths and all(map(is_in_store, paths)):
        # What `init`, `record` or `learn` has left uncommitted must not stand in for the work on the branch.
        with suppress(InputError):  # No base to compare with.
            branch = _branch_if_any(workspace, target.files)
            return branch if _admitted(branch, target.files) - paths else span
    if target.kind is Kind.STAGED and span.kind is Kind.WORKING:
        return replace(span, label=f"{span.label} (nothing is staged)")
    return span


def _admitted(span: Span, files: Globs) -> set[str]:
    return set(filter(files.admits, [*span.changed_paths, *span.left_out]))


def _staged(workspace: Workspace, _: Globs) -> Span:
    head = workspace.head
    return Span(Kind.STAGED, "staged changes", head, workspace.tree(head), workspace.staged())


def _merge(workspace: Workspace, head: str, others: list[str]) -> Span:
    staged = workspace.staged()
    base = as_git_merges(workspace, head, others, staged)
    return Span(
        Kind.STAGED, "what this merge adds to its branches", head, base, staged, merged=(workspace.tree(head), staged)
    )


def _working(workspace: Workspace, files: Globs) -> Span:
    head = workspace.head
    dirty = workspace.dirty_paths()
    wanted = [path for path in dirty if files.admits(path)]
    limits.check_file_count(len(wanted))
    # Files outside the filter are part of the change too, for a look-up or a companion check.
    paths = dirty if len(dirty) <= limits.MOST_FILES else wanted
    left_out = {path: reason for path in paths if (reason := _unfit_for_snapshot(workspace, path))}
    if any(reason == _TOO_LARGE and files.admits(path) for path, reason in left_out.items()):
        raise limits.too_large()
    tree = workspace.working([path for path in paths if path not in left_out])
    left_out = {path.rstrip("/"): reason for path, reason in left_out.items()}
    return Span(Kind.WORKING, "uncommitted changes", head, workspace.tree(head), tree, left_out=left_out)


def _unfit_for_snapshot(workspace: Workspace, path: str) -> str | None:
    if path.endswith("/"):
        return "a nested repository; its content was not read"
    place = workspace.root / path
    if place.is_symlink() or not place.is_file() or place.stat().st_size <= limits.MOST_BYTES:
        return None
    with place.open("rb") as file:
        return "binary" if b"\0" in file.read(8000) else _TOO_LARGE


def _default_branch(git: Git) -> str | None:
    pointers = git.text("for-each-ref", "--format=%(symref:short)", "refs/remotes/*/HEAD").split()
    usual = ["main", "master", "trunk", *git.text("config", "init.defaultBranch", ok=(0, 1)).split()]
    names = sorted(pointers, key=lambda name: not name.startswith("origin/"))
    names += [prefix + name for name in usual for prefix in ("origin/", "")]
    return next((name for name in names if git.commit(name)), None)


def _branch(workspace: Workspace, files: Globs) -> Span:
    git, span = workspace.git, _working(workspace, files)
    if span.base_commit is None:
        return span
    if not (default := _default_branch(git)):
        raise InputError(
            "cannot find the default branch; run `git remote set-head origin --auto`, or use --range BRANCH...HEAD"
            + _shallow_hint(git)
        )
    base = _merge_base(git, _commit(git, default), span.base_commit, f"{default} and HEAD")
    return replace(
        span,
        kind=Kind.BRANCH,
        label=f"this branch since {default}",
        base_commit=base,
        base_branch=default,
        base=workspace.tree(base),
        messages=_messages(git, base, span.base_commit),
    )


def _branch_if_any(workspace: Workspace, files: Globs) -> Span:
    # A clone with one branch has nothing to compare with, unless it is shallow and merely lacks the base.
    git = workspace.git
    is_alone = not _default_branch(git) and not _shallow_hint(git)
    return (_working if is_alone else _branch)(workspace, files)


def _range(workspace: Workspace, text: str) -> Span:
    git = workspace.git
    if not (match := re.fullmatch(r"(.*?)(\.{2,3})(.*)", text)):
        raise InputError(f"--range takes A..B or A...B, not {text!r}; for one commit, use COMMIT^..COMMIT")
    start, head = _commit(git, match[1] or "HEAD"), _commit(git, match[3] or "HEAD")
    base = _merge_base(git, start, head, f"the two ends of {text}") if match[2] == "..." else start
    label = _short(text)
    return Span(Kind.RANGE, label, base, workspace.tree(base), workspace.tree(head), head, _messages(git, base, head))


def _pull(workspace: Workspace, target: Target) -> Span:
    tip = target.range.partition("...")[0]
    span = replace(_range(workspace, target.range), kind=Kind.PULL, label=target.label, base_tip=tip)
    if tip == span.base_commit:
        return span
    return replace(span, merged=(workspace.tree(tip), workspace.overlaid(tip, span.head, span.changed_paths)))


def _patch(workspace: Workspace, target: Target) -> Span:
    commit = _commit(workspace.git, target.base) if target.base else workspace.head
    base, name = workspace.tree(commit), target.base or "HEAD"
    applied = apply_patch(workspace, target.patch, base, name)
    binaries = dict.fromkeys(applied.binaries, "binary")
    return Span(Kind.PATCH, f"a patch on {_short(name)}", commit, base, applied.tree, None, applied.messages, binaries)


def _short(revisions: str) -> str:
    return re.sub(r"\b([0-9a-f]{10})[0-9a-f]{30,}\b", r"\1", revisions)


def _commit(git: Git, revision: str) -> str:
    if not revision.startswith(("-", "^")) and (commit := git.commit(revision)):
        return commit
    raise InputError(f"{revision!r} is not a commit in this repository{_shallow_hint(git)}")


def _merge_base(git: Git, one: str, other: str, what: str) -> str:
    if base := git.text("merge-base", one, other, ok=(0, 1)):
        return base
    raise InputError(f"{what} have no commit in common{_shallow_hint(git)}")


def _shallow_hint(git: Git) -> str:
    if git.text("rev-parse", "--is-shallow-repository") != "true":
        return ""
    return "; this clone is shallow: run `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"


def _messages(git: Git, base: str, head: str) -> tuple[str, ...]:
    output = git.run("log", "-z", "--format=%B", "--no-merges", f"-{_MOST_MESSAGES}", f"{base}..{head}", "--")
    return tuple(decode(message).strip() for message in reversed(output.split(b"\0")) if message.strip())
