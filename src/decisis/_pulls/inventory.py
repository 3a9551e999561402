"""The checksums of a cached clone's files. Git finds damage only when it reads an object, long after the fetch."""

import json
import zlib
from contextlib import suppress
from pathlib import Path

from decisis._core.files import replace_file

Inventory = dict[str, list[int]]
"""By path: the size, the time of the last change, and the checksum."""

_NAME = "ready"
_ALWAYS_READ = 16 * 2**20
"""A larger file is read again only if its size or its time has changed."""
_UNTOUCHED_BY_A_FETCH = (".git/objects/", ".git/config", ".git/HEAD")


def verified(root: Path) -> Inventory:
    """Empty unless each file is as it was."""
    with suppress(OSError, ValueError, TypeError, AttributeError, RecursionError):
        listed = json.loads((root / _NAME).read_bytes())
        found = {name: _measured(root / name, entry) for name, entry in listed.items()}
        if all(found[name][2] == checksum for name, (_, _, checksum) in listed.items()):
            return found
    return {}


def release(root: Path, found: Inventory) -> None:
    """Before a fetch, so that one which is killed does not cost the clone."""
    _write(root, {name: entry for name, entry in found.items() if name.startswith(_UNTOUCHED_BY_A_FETCH)})


def take(root: Path, earlier: Inventory) -> Inventory:
    files = {file.relative_to(root).as_posix(): file for file in (root / ".git").rglob("*") if file.is_file()}
    _write(root, found := {name: _measured(file, earlier.get(name, [])) for name, file in files.items()})
    return found


def _write(root: Path, found: Inventory) -> None:
    replace_file(root / _NAME, json.dumps(found).encode())


def _measured(file: Path, earlier: list[int]) -> list[int]:
    status, checksum = file.stat(), 0
    if status.st_size > _ALWAYS_READ and earlier[:2] == [status.st_size, status.st_mtime_ns]:
        return earlier
    with file.open("rb") as source:
        while block := source.read(2**20):
            checksum = zlib.crc32(block, checksum)
    return [status.st_size, status.st_mtime_ns, checksum]
