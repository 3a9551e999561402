"""The files of one commit or snapshot. A folder is read only when something in it is asked for."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, ItemsView, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property

from decisis._core.scratch import scratch_folder
from decisis._repo.git import as_name, nul_separated
from decisis._repo.objects import FOLDER, SUBMODULE, SYMLINK, Objects, TreeEntry

_MOST_LINK_HOPS = 8
_BYTES_AT_ONCE = 8 * 2**20
_FILES_AT_ONCE = 2000


class _Entries(Mapping[str, TreeEntry]):
    """To look one up reads the folders on its path. To go through them lists the whole tree."""

    def __init__(self, objects: Objects, oid: str) -> None:
        self._objects = objects
        self._oid = oid
        self._folders: dict[str, Mapping[str, TreeEntry]] = {}

    def inside(self, folder: str) -> Mapping[str, TreeEntry]:
        """Its files and folders by name; nothing if it is not a folder."""
        if folder not in self._folders:
            children: Mapping[str, TreeEntry] = self._objects.folder(self._oid)
            for name in folder.split("/") if folder else ():
                entry = children.get(name)
                children = self._objects.folder(entry.oid) if entry and entry.mode == FOLDER else {}
            self._folders[folder] = children
        return self._folders[folder]

    def at(self, path: str) -> TreeEntry | None:
        folder, slash, name = path.rpartition("/")
        return self.inside(folder).get(name) if folder or not slash else None

    def __getitem__(self, path: str) -> TreeEntry:
        entry = self._all.get(path) if "_all" in vars(self) else self.at(path)
        if entry is None or entry.mode == FOLDER:
            raise KeyError(path)
        return entry

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def items(self) -> ItemsView[str, TreeEntry]:
        return self._all.items()

    @cached_property
    def _all(self) -> dict[str, TreeEntry]:
        entries = {}
        for row in self._objects.git.names("ls-tree", "-r", "-z", "--full-tree", self._oid):
            details, _, path = row.partition("\t")
            entries[path] = TreeEntry(details[:6], details.rpartition(" ")[2])
        return entries


class Tree:
    def __init__(self, objects: Objects, oid: str) -> None:
        self.objects = objects
        self.oid = oid
        self.entries = _Entries(objects, oid)
        self._changes: dict[str, list[str]] = {oid: []}

    @cached_property
    def folders(self) -> frozenset[str]:
        """All of them. `has_folder` is the quick way to ask about one."""
        folders: set[str] = set()
        for folder in {path.rpartition("/")[0] for path in self.entries}:
            while folder and folder not in folders:
                folders.add(folder)
                folder = folder.rpartition("/")[0]
        return frozenset(folders)

    @cached_property
    def absent(self) -> list[str]:
        """The files whose content this clone lacks."""
        oids = self.objects.absent(f"{self.oid}^{{tree}}")
        return [path for path, entry in self.entries.items() if entry.oid in oids] if oids else []

    def at_hand(self, paths: list[str]) -> list[str]:
        """Those that can be read. A partial clone asks for what it lacks in one request, or does without."""
        if not (paths and self.objects.is_partial):
            return paths
        lacking = {self.entries[path].oid for path in set(self.absent).intersection(paths)}
        if not lacking or (lacking.isdisjoint(self.objects.missing) and self.objects.download(lacking)):
            return paths
        self.objects.missing |= lacking
        return [path for path in paths if self.entries[path].oid not in lacking]

    def without(self, paths: Collection[str]) -> "Tree":
        with scratch_folder() as folder:
            git = self.objects.git.with_env(GIT_INDEX_FILE=str(folder / "index"))
            git.run("read-tree", self.oid)
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(list(paths)))
            return Tree(self.objects, git.text("write-tree", "--missing-ok"))

    def grafted(self, entries: Mapping[str, TreeEntry]) -> "Tree":
        """With these files and folders in the place of whatever is there. Only the folders above them are read."""
        return Tree(self.objects, self._written("", entries)) if entries else self

    def _written(self, folder: str, entries: Mapping[str, TreeEntry]) -> str:
        children, deeper = dict(self.entries.inside(folder)), defaultdict[str, dict[str, TreeEntry]](dict)
        for path, entry in entries.items():
            name, _, rest = path.partition("/")
            (deeper[name] if rest else children)[rest or name] = entry
        for name, inner in deeper.items():
            children[name] = TreeEntry(FOLDER, self._written(posixpath.join(folder, name), inner))
        kinds = {FOLDER: "tree", SUBMODULE: "commit"}
        rows = [f"{mode} {kinds.get(mode, 'blob')} {oid}\t{name}" for name, (mode, oid) in children.items()]
        git = self.objects.git.with_env(
            GIT_ALLOW_PROTOCOL="none"
        )  # A partial clone would fetch each file that it lacks.
        return git.text("mktree", "-z", "--missing", stdin=nul_separated(rows))

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def has(self, path: str) -> bool:
        """Whether there is a file or a folder at `path`."""
        return self.entries.at(path) is not None

    def has_folder(self, path: str) -> bool:
        entry = self.entries.at(path)
        return entry is not None and entry.mode == FOLDER

    def is_in_submodule(self, path: str) -> bool:
        """Or is one."""
        entries = map(self.entries.at, filter(None, {path, *folders_above(path)}))
        return any(entry and entry.mode == SUBMODULE for entry in entries)

    def under(self, folder: str) -> Iterator[str]:
        """The files below a folder, in git's order. It reads no further than it is asked to."""
        todo = [(folder, self.entries.at(folder))] if self.has_folder(folder) else []
        while todo:
            path, entry = todo.pop()
            if entry and entry.mode == FOLDER:
                todo += [(f"{path}/{name}", child) for name, child in reversed(self.objects.folder(entry.oid).items())]
            else:
                yield path

    def changed_in(self, other: "Tree") -> list[str]:
        """The paths at which `other` differs."""
        args = ("diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
        if other.oid not in self._changes:
            self._changes[other.oid] = self.objects.git.names(*args, self.oid, other.oid)
        return self._changes[other.oid]

    def sift(self, question: str, choose: Callable[[dict[str, TreeEntry]], Collection[str]]) -> list[str]:
        """The files that `choose` picks, without opening the folders in which an earlier run picked none.

        It is given the files of the folders that no run has seen. Its choice in a folder may depend only on
        `question`, and on that folder's path and files.
        """
        chosen, files, unseen = self._recall(question)
        chosen.update(choose(files) if files else ())
        # A fetch may yet bring a file that `choose` could not read.
        if self.objects.missing.isdisjoint(entry.oid for entry in files.values()):
            leading = chosen.union(*map(folders_above, chosen))
            for prefix, oid in unseen:
                numbers = [n for n, name in enumerate(self.objects.folder(oid)) if prefix + name in leading]
                self.objects.memo.put(numbers, question, prefix, oid)
        return sorted(chosen)

    def _recall(self, question: str) -> tuple[set[str], dict[str, TreeEntry], list[tuple[str, str]]]:
        """The files that earlier runs picked; the files of the folders that none has seen; and those folders."""
        chosen, files, unseen, level = set(), {}, [], [("", self.oid)]
        while level:
            kept = {place: self.objects.memo.get(question, *place) for place in level}
            unseen += [place for place, numbers in kept.items() if numbers is None]
            opened = {place: numbers for place, numbers in kept.items() if numbers != []}
            self.objects.load_folders(oid for _, oid in opened)
            level = []
            for (prefix, oid), numbers in opened.items():
                children = list(self.objects.folder(oid).items())
                for name, entry in children if numbers is None else (children[n] for n in numbers):
                    if entry.mode == FOLDER:
                        level.append((f"{prefix}{name}/", entry.oid))
                    elif numbers is None:
                        files[prefix + name] = entry
                    else:
                        chosen.add(prefix + name)
        return chosen, files, unseen

    def read(self, path: str) -> bytes:
        return self.objects.read(self.entries[path].oid)

    def read_many(self, paths: Iterable[str], largest: int) -> dict[str, bytes]:
        """The files among `paths` that this clone has, and that are at most `largest` bytes."""
        oids = {path: entry.oid for path in paths if (entry := self.entries[path]).mode != SUBMODULE}
        small = {oid for oid, size in self.objects.sizes(oids.values()).items() if size <= largest}
        self.objects.load(small)
        return {path: self.objects.read(oid) for path, oid in oids.items() if oid in small}

    def follow(self, path: str) -> str | None:
        """The file or folder that `path` leads to. A symlink out of the repository leads nowhere."""
        for _ in range(_MOST_LINK_HOPS):
            entry = self.entries.at(path)
            if entry is None or entry.mode != SYMLINK:
                return path if entry and entry.mode != SUBMODULE else None
            target = as_name(self.read(path))
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

    def beside_and_above(self, paths: Iterable[str], name: str) -> list[str]:
        """The files called `name` in the folders that lead to `paths`."""
        folders = set().union(*map(folders_above, paths))
        return [path for path in (name, *(f"{folder}/{name}" for folder in sorted(folders))) if path in self]


def each_file(tree: Tree, paths: Sequence[str], largest: int) -> Iterator[tuple[str, bytes]]:
    """As `Tree.read_many`, but a file's bytes are let go soon after its turn."""
    for batch in _batches(tree, paths, largest):
        with closing(Objects(tree.objects.git)) as objects:
            objects.load(batch.values())
            yield from ((path, objects.read(oid)) for path, oid in batch.items())


def _batches(tree: Tree, paths: Sequence[str], largest: int) -> Iterator[dict[str, str]]:
    for start in range(0, len(paths), _FILES_AT_ONCE):
        entries = ((path, tree.entries[path]) for path in paths[start : start + _FILES_AT_ONCE])
        oids = {path: entry.oid for path, entry in entries if entry.mode != SUBMODULE}
        sizes, batch, room = tree.objects.sizes(oids.values()), dict[str, str](), _BYTES_AT_ONCE
        for path, oid in oids.items():
            if sizes.get(oid, largest + 1) <= largest:
                batch[path], room = oid, room - sizes[oid]
            if room <= 0:
                yield batch
                batch, room = {}, _BYTES_AT_ONCE
        yield batch


def folders_above(path: str) -> set[str]:
    folders = set()
    while path := path.rpartition("/")[0]:
        folders.add(path)
    return folders
