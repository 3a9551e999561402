"""The files of one commit or snapshot, read from git's objects."""

import posixpath
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from decisis._repo.git import Git, GitError

SYMLINK = "120000"
SUBMODULE = "160000"
_MOST_LINK_HOPS = 8


class Entry(NamedTuple):
    mode: str
    oid: str


class Objects:
    """Blobs by id, read in batches and kept for the run."""

    def __init__(self, git: Git) -> None:
        self.git = git
        self._blobs: dict[str, bytes] = {}

    def sizes(self, oids: Iterable[str]) -> dict[str, int]:
        """The size of each blob that this clone has."""
        wanted = set(oids)
        sizes = {oid: len(self._blobs[oid]) for oid in wanted if oid in self._blobs}
        if unknown := wanted - sizes.keys():
            rows = self.git.text("cat-file", "--batch-check", stdin="\n".join(unknown).encode())
            sizes |= {row[0]: int(row[2]) for row in map(str.split, rows.split("\n")) if len(row) == 3}
        return sizes

    def load(self, oids: Iterable[str]) -> None:
        if not (wanted := {oid for oid in oids if oid not in self._blobs}):
            return
        output = self.git.run("cat-file", "--batch", "--buffer", stdin="\n".join(wanted).encode())
        position = 0
        while position < len(output):
            start = output.index(b"\n", position) + 1
            oid, *rest = output[position:start].decode().split()
            if rest == ["missing"]:
                raise GitError(f"this clone lacks the object {oid}; `git fetch --refetch` may bring it")
            self._blobs[oid] = output[start : start + int(rest[1])]
            position = start + int(rest[1]) + 1

    def read(self, oid: str) -> bytes:
        self.load([oid])
        return self._blobs[oid]


class Tree:
    def __init__(self, objects: Objects, oid: str) -> None:
        self.objects = objects
        self.oid = oid

    @cached_property
    def entries(self) -> dict[str, Entry]:
        entries = {}
        for row in self.objects.git.names("ls-tree", "-r", "-z", "--full-tree", self.oid):
            details, _, path = row.partition("\t")
            entries[path] = Entry(details[:6], details.rpartition(" ")[2])
        return entries

    @cached_property
    def folders(self) -> frozenset[str]:
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self.entries}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return frozenset(folders)

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def has(self, path: str) -> bool:
        """Whether there is a file or a folder at `path`."""
        return path in self.entries or path in self.folders

    def read(self, path: str) -> bytes:
        return self.objects.read(self.entries[path].oid)

    def read_many(self, paths: Iterable[str], largest: int) -> dict[str, bytes]:
        """The files among `paths` that this clone has, and that are at most `largest` bytes."""
        oids = {path: self.entries[path].oid for path in paths if self.entries[path].mode != SUBMODULE}
        small = {oid for oid, size in self.objects.sizes(oids.values()).items() if size <= largest}
        self.objects.load(small)
        return {path: self.objects.read(oid) for path, oid in oids.items() if oid in small}

    def follow(self, path: str) -> str | None:
        """The file or folder that `path` leads to. A symlink out of the repository leads nowhere."""
        for _ in range(_MOST_LINK_HOPS):
            entry = self.entries.get(path)
            if entry is None or entry.mode != SYMLINK:
                return path if self.has(path) and (entry is None or entry.mode != SUBMODULE) else None
            target = self.read(path).decode("utf-8", "surrogateescape")
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None
