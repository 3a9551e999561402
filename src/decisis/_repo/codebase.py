"""Reading and searching a tree's text. Whatever comes out is masked."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from decisis._core.masking import Masker
from decisis._core.secrets import is_secret_file
from decisis._core.text import decode, lines_of
from decisis._repo.git import Git
from decisis._repo.languages import is_code, is_prose, is_test
from decisis._repo.symbols import Definition, definitions_in
from decisis._repo.tree import Tree

_LARGEST_FILE = 2 * 2**20
_MOST_FILES = 60


class Hit(NamedTuple):
    path: str
    line: int
    text: str


@dataclass(frozen=True)
class Codebase:
    git: Git
    tree: Tree
    mask: Masker
    _lines: dict[str, list[str] | None] = field(default_factory=dict)

    def lines(self, path: str) -> list[str] | None:
        """None for a file that is missing, binary, huge or meant for secrets."""
        if path not in self._lines:
            real = self.tree.follow(path) or ""
            is_readable = real in self.tree and not is_secret_file(path) and not is_secret_file(real)
            data = self.tree.read_many([real], _LARGEST_FILE).get(real) if is_readable else None
            text = None if data is None else decode(data)
            self._lines[path] = None if text is None or "\0" in text[:8000] else lines_of(self.mask(text))
        return self._lines[path]

    def files_with(self, texts: Collection[str], *, whole_words: bool, under: str = "") -> list[str]:
        """Source first, then tests, then everything else."""
        if not texts or (under and not self.tree.has(under)):
            return []
        options = ("-I", "-l", "-z", "-F", *(["-w"] if whole_words else []), "-f", "-", self.tree.oid)
        found = self.git.names(
            "grep", *options, "--", *filter(None, [under]), stdin="\n".join(texts).encode(), ok=(0, 1)
        )
        paths = (name.partition(":")[2] for name in found)
        return sorted(paths, key=lambda path: (not is_code(path), is_prose(path), is_test(path)))

    def grep(self, texts: Collection[str], *, whole_words: bool, under: str = "", most: int) -> list[Hit]:
        # Git only names the files. Lines are matched after masking, so a search cannot probe a secret.
        either = "|".join(map(re.escape, texts))
        pattern = re.compile(rf"(?<!\w)(?:{either})(?!\w)" if whole_words else either)
        hits = (
            Hit(path, number, line)
            for path, lines in self._read(self.files_with(texts, whole_words=whole_words, under=under))
            for number, line in enumerate(lines, 1)
            if pattern.search(line)
        )
        return list(islice(hits, most))

    def definitions(self, names: Collection[str]) -> list[Definition]:
        paths = [path for path in self.files_with(names, whole_words=True) if is_code(path)]
        return [each for path, lines in self._read(paths) for each in definitions_in(path, lines) if each.name in names]

    def _read(self, paths: list[str]) -> Iterator[tuple[str, list[str]]]:
        self.tree.read_many(paths[:_MOST_FILES], _LARGEST_FILE)
        return ((path, lines) for path in paths[:_MOST_FILES] if (lines := self.lines(path)))
