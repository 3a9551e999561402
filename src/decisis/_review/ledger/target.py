"""The ledgers that a review of code reads: its own, and that of its spec. A change cannot bring or edit either."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from decisis._core.errors import InputError
from decisis._core.masking.masker import Masker
from decisis._core.text import clip, squeeze
from decisis._findings.ledger.entry import CODE_ARTIFACT, Entry, EntryStatus
from decisis._findings.ledger.files import ledger_of_change, ledger_of_document, read_ledger
from decisis._findings.ledger.ledger import Ledger
from decisis._findings.ledger.parsing import parse_ledger
from decisis._findings.ledger.settings import LedgerSettings, load_settings
from decisis._repo.targets import ResolvedTarget
from decisis._repo.tree import Tree
from decisis._review.inputs import ReviewInputs
from decisis._review.result import EntrySummary


class LedgerTarget(NamedTuple):
    path: Path
    ledger: Ledger
    settings: LedgerSettings
    is_writable: bool
    root: Path
    branch: str | None


def open_ledger_target(root: Path, inputs: ReviewInputs, branch: str | None) -> LedgerTarget | None:
    """None if the review keeps no ledger. It is read first, so that a malformed one costs no call."""
    target, options = inputs.change.target, inputs.options
    name = (branch or "detached HEAD") if target.is_local else ""
    if not (options.ledger or name):
        return None
    if not (settings := load_settings(root, prefer_sage=False, drafts=target.unstaged)).has_ledger:
        return None
    path = Path(options.ledger) if options.ledger else ledger_of_change(root, name)
    # The state folder can lie in the working tree, as it does where a home folder is a repository.
    if not options.ledger and (inner := path_in(root, path)) and inner in target.head:
        return LedgerTarget(path, _ledger_in(target.base, inner), settings, is_writable=False, root=root, branch=branch)
    ledger = read_ledger(path) if options.ledger or _is_reachable(path) else Ledger.new(path.parent.name)
    return LedgerTarget(path, ledger, settings, is_writable=options.may_write_ledger, root=root, branch=branch)


def _is_reachable(path: Path) -> bool:
    """A state folder that cannot be used must not stop a review. Writing to it gives the warning."""
    try:
        return path.exists()
    except OSError:
        return False


def carried_over(root: Path, target: ResolvedTarget, spec: str, mask: Masker) -> Iterator[EntrySummary]:
    """What the review of a spec and its plan left open or deferred."""
    if not load_settings(root, prefer_sage=False).has_ledger:
        return
    for entry in _trusted_entries(root, target, ledger_of_document(root, spec)):
        is_deferred = entry.status is EntryStatus.DEFERRED or (entry.is_unresolved and entry.disposition == "defer")
        if entry.artifact != CODE_ARTIFACT and (is_deferred or entry.is_pending):
            remark = f"deferred to {entry.disposition_note or 'later'}" if is_deferred else "open"
            texts = (entry.public.claim, entry.place, remark)  # Hunters are told of them.
            claim, place, remark = (clip(squeeze(mask(text)), 400) for text in texts)
            yield EntrySummary(entry.id, entry.grade, claim, place, remark)


def _trusted_entries(root: Path, target: ResolvedTarget, path: Path) -> list[Entry]:
    """A ledger in the working tree can gain an entry by a local change, but a change cannot settle one."""
    if not (inner := path_in(root, path)):
        return read_ledger(path).entries
    trusted = _ledger_in(target.base, inner).entries
    ids = {entry.id for entry in trusted}
    return trusted + [entry for entry in (read_ledger(path).entries if target.is_local else ()) if entry.id not in ids]


def path_in(root: Path, path: Path) -> str | None:
    """As the repository names it, if it lies there. A link keeps its own name."""
    top, place = root.resolve(), path.parent.resolve() / path.name
    return place.relative_to(top).as_posix() if place.is_relative_to(top) else None


def _ledger_in(tree: Tree, path: str) -> Ledger:
    try:
        return parse_ledger(tree.read(path)) if path in tree else Ledger.new("")
    except InputError as error:
        raise InputError(f"the ledger {path} is malformed in the base, and was left as it is: {error}") from None
