"""What a merge that is under way brings from the other branch, and so is not the work of whoever commits it."""

import os
from contextlib import suppress

from decisis._repo.git import GitError
from decisis._repo.tree import Tree
from decisis._repo.workspace import Workspace


def commits_being_merged(workspace: Workspace) -> list[str]:
    git = workspace.git
    try:
        names = (workspace.root / git.text("rev-parse", "--git-path", "MERGE_HEAD")).read_text().split()
    except FileNotFoundError:
        # A `pre-merge-commit` hook runs before that file is written.
        names = [name.removeprefix("GITHEAD_") for name in os.environ if name.startswith("GITHEAD_")]
    return [commit for name in names if (commit := git.commit(name))]


def as_git_merges(workspace: Workspace, head: str, others: list[str], staged: Tree) -> Tree:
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
