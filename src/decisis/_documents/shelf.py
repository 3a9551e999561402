"""The working tree as `decisis ledger` needs it: the files that findings are anchored in, and what they can cite."""

import posixpath
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from decisis._core.errors import InputError
from decisis._core.files import read_inside
from decisis._core.masking import Masker
from decisis._core.secrets import is_secret_file
from decisis._core.text import decode, lines_of
from decisis._documents.citations import Citations
from decisis._knowledge.document import LARGEST_DOCUMENT
from decisis._knowledge.library import Library
from decisis._ledger.claims import Claim
from decisis._repo.git import open_repository
from decisis._repo.languages import is_prose
from decisis._repo.workspace import open_workspace
from decisis._review.context import current_library
from decisis._specs.checks import CHECKS, artifact_of
from decisis._specs.dossier import CONSTITUTIONS
from decisis._specs.kinds import infer_kind
from decisis._specs.paper import Paper

_COMPANIONS = ("spec", "requirements", "plan", "tasks", "design", "brief", "proposal")


@dataclass(frozen=True)
class Shelf:
    root: Path
    work_folder: Path
    """Where the ledger lies. Findings in code cite the spec that is there."""
    _papers: dict[str, Paper | None] = field(default_factory=dict)
    _citations: dict[str, Citations] = field(default_factory=dict)

    def lines(self, path: str) -> list[str] | None:
        if is_prose(path):
            return list(paper.lines) if (paper := self._paper(path)) else None
        data = self._read(path)
        return None if data is None else lines_of(Masker()(decode(data)))

    def artifact_of(self, path: str) -> str:
        return artifact_of(infer_kind(paper)) if is_prose(path) and (paper := self._paper(path)) else "code"

    def resolves(self, claim: Claim) -> bool:
        file = claim.region.file
        if file not in self._citations:
            checks = {name: words for of_kind in CHECKS.values() for name, words in of_kind.items()}
            self._citations[file] = Citations(self._around(file), checks, lambda: self._library)
        return self._citations[file].resolve(claim.cited_rule) is not None

    def _around(self, file: str) -> list[tuple[str, Paper]]:
        folders = [posixpath.dirname(file)]
        with suppress(ValueError):
            folders.append(self.work_folder.relative_to(self.root).as_posix())
        named = [(self.artifact_of(file), file)] * is_prose(file)
        named += [(role, posixpath.join(folder, f"{role}.md")) for folder in folders for role in _COMPANIONS]
        named += [("constitution", path) for path in CONSTITUTIONS]
        return [(role, paper) for role, path in named if (paper := self._paper(posixpath.normpath(path)))]

    def _paper(self, path: str) -> Paper | None:
        if path not in self._papers:
            data = self._read(path)
            self._papers[path] = None if data is None else Paper.parse(path, data, Masker())
        return self._papers[path]

    def _read(self, path: str) -> bytes | None:
        if is_secret_file(path) or posixpath.isabs(path) or path.startswith("../"):
            return None
        data = read_inside(self.root, path, LARGEST_DOCUMENT)
        return None if data is None or "\0" in decode(data[:8000]) else data

    @cached_property
    def _library(self) -> Library | None:
        try:
            open_repository(self.root)
        except InputError:
            return None
        with open_workspace(self.root) as workspace:
            return current_library(workspace, Masker())
