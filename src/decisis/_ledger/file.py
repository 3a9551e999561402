"""A ledger on disk. A change is read, made and written under one lock, whole or not at all."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from decisis._core.errors import InputError
from decisis._core.files import locked, replace_file
from decisis._core.inert import markdown, span
from decisis._core.text import decode
from decisis._ledger.entry import CLEANUP
from decisis._ledger.ledger import Ledger
from decisis._ledger.shape import parse_ledger

_LARGEST = 50 * 2**20


def read_ledger(path: Path) -> Ledger:
    """An empty one where there is no file yet."""
    try:
        if path.stat().st_size > _LARGEST:
            raise InputError(f"it is larger than {_LARGEST >> 20} MB")
        return parse_ledger(path.read_bytes())
    except FileNotFoundError:
        return Ledger.new(path.parent.name)
    except OSError as error:
        raise InputError(f"cannot read the ledger {path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"the ledger {path} is malformed, and was left as it is: {error}") from None


@contextmanager
def editing(path: Path) -> Iterator[Ledger]:
    """Nothing is written if the block raises, or changes nothing."""
    with locked(path.parent):
        ledger = read_ledger(path)
        before = _encoded(ledger)
        yield ledger
        if (after := _encoded(ledger)) != before:
            _write(path, after)
        _list_late_findings(ledger, path.with_name(CLEANUP))


def create(path: Path) -> None:
    with locked(path.parent):
        if not path.exists():
            _write(path, _encoded(read_ledger(path)))


def _encoded(ledger: Ledger) -> bytes:
    return (json.dumps(ledger.data, ensure_ascii=False, indent=2) + "\n").encode("utf-8", "backslashreplace")


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, data, mode=0o644)


def _list_late_findings(ledger: Ledger, path: Path) -> None:
    """The list follows from the ledger, so the next edit makes up for a write that was cut off."""
    if not (late := [entry for entry in ledger.entries if entry.came_late]) or path.is_symlink():
        return
    old = path.read_bytes() if path.exists() else b"# Cleanup\n\nSmall findings that came after round one.\n\n"
    listed = set(re.findall(r"\bF-\d+\b", decode(old)))
    if new := [entry for entry in late if entry.id not in listed]:
        rows = "".join(f"- [ ] {e.id} ({e.grade}) {span(str(e.region))}: {markdown(e.claim)}\n" for e in new)
        _write(path, old + b"\n" * (not old.endswith(b"\n")) + rows.encode())
