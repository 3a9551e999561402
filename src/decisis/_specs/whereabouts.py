"""Whether what a paper names is in the repository, and whether it ought to be."""

import builtins
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pathspec import GitIgnoreSpec

from decisis._core.text import digest
from decisis._repo.codebase import Codebase
from decisis._repo.git import as_name
from decisis._repo.languages import is_code
from decisis._repo.objects import SUBMODULE, SYMLINK
from decisis._specs.names import is_file_name

_NOT_OURS = re.compile(
    r"(?:^|[/_.-])(?:foo|bar|baz|xxx+|nnn|yyyy|example|my|your|some)(?:$|[/_.-])|path/to|\.\.\.|^@"
    r"|^[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|io|dev|in|jp)/"
    r"|(?-i:Xxx|Foo)|^_test\.|^(?:\.git|node_modules|dist|build|target|out|tmp|\.?venv|vendor|coverage)/"
    r"|/(?:node_modules|dist)/",
    re.I,
)
_PRODUCT = re.compile(r"[A-Z]\w*\.js|(?:node|next|vue|nuxt|three|chart|d3|express)\.js")
_RUNTIME = """fetch require setTimeout setInterval clearTimeout clearInterval structuredClone parseInt parseFloat
    encodeURIComponent decodeURIComponent requestAnimationFrame addEventListener querySelector localStorage toString
    useState useEffect useMemo useCallback useRef useContext malloc printf fork fsync flock mmap now panic recover"""
_BUILT_IN = frozenset([*dir(builtins), *_RUNTIME.split()])
_SOURCE_FOLDERS = ("src/", "docs/", "config/", "tests/")
_MOST_LIKELY = 40
_LARGEST_LIKELY = 2**19
_PROSE = (".md", ".mdx", ".mdc", ".markdown", ".rst", ".txt", ".adoc")
_MEDIA = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".pdf", ".mp4")


@dataclass(frozen=True)
class Whereabouts:
    code: Codebase
    origin: str
    """The paper's path."""

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in (*self.code.tree.entries, *self.code.tree.folders):
            found[path.rpartition("/")[2]].append(path)
        return dict(found)

    def namesakes(self, path: str) -> list[str]:
        return sorted(self._by_name.get(posixpath.basename(path.rstrip("/")), ()))

    def has(self, path: str) -> bool:
        """From the root, from the paper, or from any folder: people write paths from their sub-project."""
        path = path.rstrip("/")
        if self.code.tree.has(path) or self.code.tree.has(self._from_origin(path)):
            return True
        tail = "/" + re.sub(r"^(?:\.\./)+", "", path)
        # TypeScript imports `x.ts` as `x.js`.
        tails = (tail, re.sub(r"\.js$", ".ts", tail))
        return any(f"/{each}".endswith(end) for end in tails for each in self._by_name.get(end.rpartition("/")[2], ()))

    def has_top_of(self, path: str) -> bool:
        return bool(self.namesakes(path.partition("/")[0])) or path.startswith("src/")

    def lacks(self, path: str) -> bool:
        """Whether it is missing, and has the looks of a path of this repository."""
        if self.has(path) or _NOT_OURS.search(path) or _PRODUCT.fullmatch(path):
            return False
        return self._would_be_ours(path.rstrip("/")) and not self.is_out_of_sight(path)

    def _from_origin(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(posixpath.dirname(self.origin), path))

    def _would_be_ours(self, path: str) -> bool:
        folders, parent = self.code.tree.folders, posixpath.dirname(path)
        if path.startswith("../"):
            return posixpath.dirname(self._from_origin(path)) in folders
        if path.startswith("."):
            return parent in folders and is_code(path)
        if is_file_name(path) and is_code(path):
            return True
        # Any other file may be one that the product reads or writes where it runs.
        return parent in folders or (is_file_name(path) and path.startswith(_SOURCE_FOLDERS))

    def is_out_of_sight(self, path: str) -> bool:
        """Ignored, or behind a link or in a submodule."""
        entries = self.code.tree.entries
        folders = [path[: slash.start()] for slash in re.finditer("/", path)]
        if any(folder in entries and entries[folder].mode in (SYMLINK, SUBMODULE) for folder in folders):
            return True
        return any(self._ignores(root, path[len(root) :]) for root in ["", *(f"{folder}/" for folder in folders)])

    def _ignores(self, root: str, path: str) -> bool:
        if root not in self._ignore_files:
            try:
                self._ignore_files[root] = GitIgnoreSpec.from_lines(self.code.lines(f"{root}.gitignore") or ())
            except (ValueError, re.error):
                self._ignore_files[root] = GitIgnoreSpec.from_lines(())
        return any(map(self._ignore_files[root].match_file, (path, f"{path}/")))

    @cached_property
    def _ignore_files(self) -> dict[str, GitIgnoreSpec]:
        return {}

    def may_own(self, symbol: str) -> bool:
        """Not if it is built in, or belongs to a module or a type after which no file here is named."""
        *owners, name = words_of(symbol)
        if name in _BUILT_IN or _NOT_OURS.search(name):
            return False
        return not owners or _plain(owners[-1]) in self._stems

    @cached_property
    def _stems(self) -> frozenset[str]:
        return frozenset(_plain(name.partition(".")[0]) for name in self._by_name if is_code(name))

    def words_in_code(self, words: set[str], likely: Iterable[str]) -> set[str]:
        """Those of `words` that any file but a document has. The `likely` files often spare a pass over the tree."""
        if not words:
            return set()
        paths = [path for path in dict.fromkeys(likely) if path in self.code.tree and is_code(path)][:_MOST_LIKELY]
        text = b"\n".join(self.code.tree.read_many(paths, _LARGEST_LIKELY).values())
        found = {word for word in words if re.search(rb"%b\b(?<!\w%b)" % (word.encode(), word.encode()), text)}
        return found if found == words else found | self._anywhere(words - found)

    def _anywhere(self, words: set[str]) -> set[str]:
        """A word is searched for once, however often the documents are edited."""
        tree = self.code.tree
        searched = (f"{entry.oid} {path}" for path, entry in tree.entries.items() if not path.endswith(_PROSE))
        memo, key = tree.objects.memo, ("has word", digest(*searched))
        if new := {word for word in words if memo.get(*key, word) is None}:
            found = self._search(new)
            for word in new:
                memo.put(word in found, *key, word)
        return {word for word in words if memo.get(*key, word)}

    def _search(self, words: set[str]) -> set[str]:
        git = self.code.git.with_env(GIT_LITERAL_PATHSPECS="0")
        others = (f":(exclude,icase)*{ending}" for ending in (*_PROSE, *_MEDIA))
        args = ("grep", "-I", "-h", "-o", "-w", "-F", "--no-line-number", "-f", "-", self.code.tree.oid, "--", *others)
        return set(as_name(git.run(*args, stdin="\n".join(words).encode(), ok=(0, 1))).split("\n")) & words


def words_of(symbol: str) -> list[str]:
    return re.findall(r"\w+", symbol)


def _plain(name: str) -> str:
    return name.replace("-", "").replace("_", "").lower()
