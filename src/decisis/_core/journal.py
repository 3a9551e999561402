"""Which uncommitted files are Decisis's own writes, so that the next review does not review them.

The journal lies in the user's state folder: a change cannot bring one, and so cannot hide behind one.
"""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from decisis._core.files import replace_file, state_dir
from decisis._core.text import digest

_BOOKKEEPING = re.compile(
    r"\.(?:decisis|lorgen)/(?:logs/(?:\.gitignore|[\w-]+\.jsonl)|metrics/[\w-]+\.json"
    r"|ledgers/[\w-]+/(?:review-ledger\.json|cleanup\.md)|state\.json|decisions\.md)"
)


def _path(root: Path) -> Path:
    return state_dir() / "writes" / f"{digest(str(root.resolve()))[:16]}.json"


def _read(root: Path) -> dict[str, str]:
    with suppress(OSError, ValueError):
        if isinstance(kept := json.loads(_path(root).read_bytes()), dict):
            return kept
    return {}


def _hash(file: Path) -> str | None:
    try:
        return hashlib.sha256(file.read_bytes()).hexdigest()
    except OSError:
        return None


def note_writes(root: Path, paths: Iterable[str]) -> None:
    """Under the store's lock. Name only files in which nobody else has an uncommitted edit."""
    kept = {path: was for path, was in _read(root).items() if _hash(root / path) == was}
    with suppress(OSError):
        _path(root).parent.mkdir(parents=True, exist_ok=True)
        replace_file(_path(root), json.dumps(kept | {path: _hash(root / path) for path in paths}).encode())


def without_own_writes(root: Path, paths: list[str]) -> list[str]:
    """A file that a person has edited since is theirs."""
    kept = _read(root) if any(path.startswith((".decisis/", ".lorgen/")) for path in paths) else {}
    return [p for p in paths if not _BOOKKEEPING.fullmatch(p) and not (p in kept and _hash(root / p) == kept[p])]
