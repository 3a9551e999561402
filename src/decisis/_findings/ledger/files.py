"""Ledgers on disk: where each lies, and changing one under its lock, whole or not at all."""

import json
import os
import posixpath
import re
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from decisis._core.config import STORES
from decisis._core.errors import InputError
from decisis._core.files import inside, state_dir
from decisis._core.journal import write_own
from decisis._core.lock import exclusive_folder
from decisis._core.masking.masker import masked_name
from decisis._core.text import SavedFile, digest
from decisis._findings.ledger import withheld
from decisis._findings.ledger.entry import CLEANUP, Entry
from decisis._findings.ledger.ledger import Ledger
from decisis._findings.ledger.parsing import parse_ledger
from decisis._findings.ledger.settings import SAGE
from decisis._knowledge.store.home import is_store
from decisis._output.escape import markdown, span
from decisis._repo.workspace import would_be_tracked

LEDGER_FILE = "review-ledger.json"
_SAGE_WORK = re.compile(rf"(?:.*/)?{re.escape(SAGE)}/work/[^/]+(?=/)")
_PART = r"spec|plan|tasks|design|requirements|proposal|brief"
_OPENSPEC_DELTA = re.compile(r"(.*changes/.+)/specs/.+")
_LARGEST = 50 * 2**20
_CLEANUP_HEAD = b"# Cleanup\n\nSmall findings that came after round one.\n\n"


class LedgerAccessError(InputError):
    """The file system refused to read or write a ledger. Any other error is about its content."""


def read_ledger(path: Path) -> Ledger:
    """An empty one where there is no file yet."""
    with _as_access_error("read", path):
        try:
            data = _bytes_of(path)
        except FileNotFoundError:
            return Ledger.new(path.parent.name)
    try:
        ledger = parse_ledger(data)
    except InputError as error:
        raise InputError(f"the ledger {path} is malformed, and was left as it is: {error}") from None
    for entry in (entry for entry in ledger.entries if entry.is_confidential):
        entry._json.update(withheld.restored(entry._json))
    return ledger


def _bytes_of(path: Path) -> bytes:
    found = path.stat()
    if not stat.S_ISREG(found.st_mode):
        raise InputError(f"the ledger {path} is {'a folder' if path.is_dir() else 'not a regular file'}; name a file")
    if found.st_size > _LARGEST:
        raise InputError(f"the ledger {path} is larger than the limit of {_LARGEST >> 20} MB")
    return path.read_bytes()


@contextmanager
def edit_ledger(path: Path) -> Iterator[Ledger]:
    """Nothing is written if the block raises, or changes nothing."""
    with _locked(path) as path:
        ledger = read_ledger(path)
        before = encode_ledger(ledger)
        listed = {entry.id for entry in ledger.entries if entry.came_late}
        yield ledger
        if encode_ledger(ledger) == before:
            return
        with _as_access_error("write", path):
            # The list comes first: a run that is cut off between the two then loses no row.
            if late := [entry for entry in ledger.entries if entry.came_late and entry.id not in listed]:
                _list_for_cleanup(late, path.with_name(CLEANUP))
            write_own(path, encode_ledger(_fit_for(path, ledger)), needs_journal=False)


def _fit_for(path: Path, ledger: Ledger) -> Ledger:
    """With no confidential words, if git would track that file. Raises OSError."""
    if not (any(entry.is_confidential for entry in ledger.entries) and would_be_tracked(path)):
        return ledger
    for entry in ledger.entries:
        withheld.set_aside(entry._json)
    return Ledger(ledger._json | {"findings": [entry.public._json for entry in ledger.entries]})


def create_ledger(path: Path) -> None:
    with _locked(path) as path, _as_access_error("write", path):
        if not path.exists():
            write_own(path, encode_ledger(read_ledger(path)), needs_journal=False)


@contextmanager
def _locked(path: Path) -> Iterator[Path]:
    """Yields the real path, so that a symlink to the ledger shares its lock and is not replaced."""
    path = Path(os.path.realpath(path))
    with ExitStack() as stack:
        with _as_access_error("write", path):
            stack.enter_context(exclusive_folder(path.parent))
        yield path


def encode_ledger(ledger: Ledger) -> bytes:
    """Its texts were masked when they came in. Its paths were not."""
    text = json.dumps(ledger._json, ensure_ascii=False, indent=2) + "\n"
    return masked_name(text).encode("utf-8", "backslashreplace")


@contextmanager
def _as_access_error(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise LedgerAccessError(f"cannot {verb} the ledger {path}: {error.strerror or error}") from None


def _list_for_cleanup(entries: Sequence[Entry], path: Path) -> None:
    """The list is the team's to edit, so it is only ever added to, in its own encoding and line ends."""
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise InputError(f"late findings go to {path}, which is a symlink or not a file; move it away")
    if any(entry.is_confidential for entry in entries) and would_be_tracked(path):
        entries = [entry.public for entry in entries]
    old = SavedFile.of(path.read_bytes() if path.exists() else _CLEANUP_HEAD)
    new = [row for row in map(_cleanup_row, entries) if row.rstrip() not in old.text]
    rows = ("" if old.text[-1:] in ("", "\n") else "\n") + "".join(new)
    write_own(path, old.encode(old.text + old.with_line_ends(rows)), needs_journal=False)


def _cleanup_row(entry: Entry) -> str:
    done = f" Done when: {markdown(entry.exit_criteria)}" if entry.exit_criteria else ""
    return f"- [ ] {markdown(entry.id)} ({entry.grade}) {span(str(entry.anchor))}: {markdown(entry.claim)}{done}\n"


# Where a ledger lies: in a Sage work folder, else in the store, else in the user's state folder.


def store_of(root: Path) -> str | None:
    """Unlike `Store.find`, this ignores which store has the config: adding one must not move the ledgers."""
    return next((store for store in STORES if is_store(root / store)), None)


def sage_folder_of(document: str) -> str | None:
    return match[0] if (match := _SAGE_WORK.match(document)) else None


def ledger_of_document(root: Path, document: str) -> Path:
    """The spec, the plan and the tasks of one piece of work share a ledger."""
    if folder := sage_folder_of(document):
        return inside(root, f"{folder}/{LEDGER_FILE}")
    stem = posixpath.splitext(document)[0]
    work = re.sub(rf"(?:^|[/._-])(?:{_PART})$", "", stem, flags=re.I)
    work = match[1] if (match := _OPENSPEC_DELTA.fullmatch(work)) else work
    name = f"{_slug(posixpath.basename(work), work)}/{LEDGER_FILE}"
    return inside(root, f"{store}/ledgers/{name}") if (store := store_of(root)) else user_ledgers_folder(root) / name


def ledger_of_change(root: Path, name: str) -> Path:
    """The ledger of a branch or a pull request. It lies outside the repository, so that no change can edit it."""
    return user_ledgers_folder(root) / _slug(name, f"change {name}") / LEDGER_FILE


def user_ledgers_folder(root: Path) -> Path:
    return state_dir() / "ledgers" / _slug(root.name, str(root.resolve()))


def ledgers_of(root: Path) -> list[Path]:
    """All ledgers of the repository, the most recently written first."""
    shared = [path for home in (f"{SAGE}/work", *(f"{s}/ledgers" for s in STORES)) for path in _under(root / home)]
    found = [path for path in shared if path.resolve() == root.resolve() / path.relative_to(root)]
    return sorted([*found, *_under(user_ledgers_folder(root))], key=lambda path: -path.stat().st_mtime_ns)


def shown_path(path: Path, root: Path) -> str:
    return str(path.relative_to(root.resolve()) if path.is_relative_to(root.resolve()) else path)


def _under(folder: Path) -> list[Path]:
    return [path for path in folder.glob(f"*/{LEDGER_FILE}") if path.is_file()]


def _slug(name: str, identity: str) -> str:
    words = re.sub(r"[^a-z0-9]+", "-", masked_name(name).lower())[:48].strip("-")
    return f"{words or 'work'}-{digest(identity)[:8]}"
