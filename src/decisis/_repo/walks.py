"""Walks through the history that a later run need not repeat. Only the ids of commits are remembered."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from decisis._core.memo import Memo
from decisis._core.text import digest
from decisis._repo.git import Git

T = TypeVar("T")
_MOST_NEW = 2000
_SHORT = 16


@dataclass(frozen=True)
class Walks:
    git: Git
    memo: Memo

    @cached_property
    def shape(self) -> str:
        """What gives a commit other parents than its own: the cuts of a shallow clone, and grafts."""
        texts = []
        for place in self.git.text("rev-parse", "--git-path", "shallow", "--git-path", "info/grafts").split("\n"):
            with suppress(OSError):
                texts.append((self.git.root / place).read_text(errors="replace"))
        return digest(*texts)

    def commits(self, head: str, *options: str, paths: Sequence[str] = (), most: int | None = None) -> list[str]:
        """Those that `git log` lists from `head`, which is an id."""
        options = (*options, *([f"--max-count={most}"] if most else []))
        key = ("walk", self.shape, *options, "--", *paths)
        last, packed = self.memo.get(*key) or ("", b"")
        known = packed.hex(" ", len(head) // 2).split()
        if last == head:
            return list(known)
        since = f"{last}..{head}"
        # A new commit that touches a followed file may have renamed it.
        if last and self._is_straight(last, head) and not ("--follow" in options and self._list([since], paths)):
            found = [*self._list([*options, since], paths), *known][:most]
        else:
            found = self._list([*options, head], paths)
        self.memo.put((head, bytes.fromhex("".join(found))), *key)
        return found

    def _list(self, args: Sequence[str], paths: Sequence[str]) -> list[str]:
        return self.git.text("log", "--format=%H", "--no-notes", *args, "--", *paths).split()

    def _is_straight(self, old: str, new: str) -> bool:
        """Whether `new` follows `old` with no merge. A merge changes the order of older commits, and which are left."""
        listed = self.git.text("rev-list", "--parents", f"--max-count={_MOST_NEW}", f"{old}..{new}", "--", ok=(0, 128))
        rows = [row.split() for row in listed.split("\n")]
        return all(len(row) == 2 for row in rows) and rows[-1][1] == old

    def sift(
        self, question: str, commits: Sequence[str], read: Callable[[list[str]], Iterable[tuple[str, T]]]
    ) -> list[tuple[str, T]]:
        """What `read` finds in each commit, without giving it those in which an earlier run found nothing.

        What it finds in a commit may depend only on `question` and that commit.
        """
        key = ("barren", self.shape, question)
        earlier = self.memo.get(*key) or b""
        barren = set(earlier.hex(" ", _SHORT // 2).split())
        unread = [each for each in commits if each[:_SHORT] not in barren]
        found = list(read(unread)) if unread else []
        fruitful = {commit for commit, _ in found}
        if (now := bytes.fromhex("".join(each[:_SHORT] for each in commits if each not in fruitful))) != earlier:
            self.memo.put(now, *key)
        return found
