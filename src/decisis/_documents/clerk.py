"""Keeping a ledger by hand, or for a reviewer that is not Decisis: the work behind `decisis ledger`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from decisis._core.errors import InputError
from decisis._core.masking import Masker
from decisis._documents.shelf import Shelf
from decisis._ledger import actions
from decisis._ledger.anchors import follow
from decisis._ledger.claims import parse_claims
from decisis._ledger.decision import Decision, Loop
from decisis._ledger.entry import Entry, Mark
from decisis._ledger.file import create, editing, read_ledger
from decisis._ledger.intake import Intake, Taken
from decisis._ledger.ledger import Ledger
from decisis._ledger.places import LEDGER, ledger_of_document, ledgers_of, shown_path
from decisis._ledger.settings import SAGE, Settings, load_settings
from decisis._ledger.shape import Node
from decisis._repo.git import open_repository


@dataclass(frozen=True)
class Clerk:
    root: Path
    path: Path
    settings: Settings

    @classmethod
    def at(cls, folder: Path, file: str | None, *, may_be_new: bool) -> "Clerk":
        root = _root_of(folder)
        known = [folder / file] if file else [folder / LEDGER] if (folder / LEDGER).is_file() else ledgers_of(root)
        path = known[0].resolve() if known else ledger_of_document(root, "review")
        if not path.exists() and not may_be_new:
            raise InputError(f"there is no ledger {file}" if file else "this repository has no ledger yet")
        return cls(root, path, load_settings(root, prefer_sage=SAGE in path.parts))

    @property
    def name(self) -> str:
        return shown_path(self.path, self.root)

    def read(self) -> Ledger:
        return read_ledger(self.path)

    def intake(self, data: bytes, round_: int) -> list[Taken]:
        shelf = Shelf(self.root, self.path.parent)
        try:
            claims = parse_claims(data, shelf.artifact_of, Masker())
        except InputError as error:
            raise InputError(f"no finding was taken in: {error}") from None
        with editing(self.path) as ledger:
            loop = self._loop(ledger, round_)
            if round_ < loop.last_round:
                raise InputError(f"round {loop.last_round} is already closed, so round {round_} takes no findings")
            taken = Intake(ledger, round_, self.settings, shelf.lines, shelf.resolves).take(claims)
        create(self.path)
        return taken

    def close_round(self, round_: int) -> Decision:
        with editing(self.path) as ledger:
            return self._loop(ledger, round_).close(round_)

    def verify(self, data: bytes, round_: int | None) -> list[Entry]:
        """All or nothing."""
        given = [
            (node["id"].words(), Mark(node["verdict"].one_of(list(Mark))), Masker()(node["evidence"].words()))
            for node in Node.parse(data).items(required=True)
        ]
        with editing(self.path) as ledger:
            entries = [ledger.entry(entry_id) for entry_id, _, _ in given]
            unchanged = follow(entries, Shelf(self.root, self.path.parent).lines)
            round_ = round_ or self._loop(ledger).last_round + 1
            for entry, (_, mark, evidence) in zip(entries, given, strict=True):
                actions.verify(entry, mark, evidence, round_, text_is_unchanged=entry.id in unchanged)
        return entries

    def dispose(self, entry_id: str, act: Callable[[Entry], None]) -> Entry:
        with editing(self.path) as ledger:
            act(entry := ledger.entry(entry_id))
        return entry

    def _loop(self, ledger: Ledger, round_: int | None = None) -> Loop:
        """Round one after a stop begins a new loop."""
        document = next((path for path, last in ledger.reviews.items() if last["instance"] == ledger.instance), None)
        loop = Loop(ledger, self.settings, ledger.instance, document)
        if round_ == 1 and loop.has_stopped and loop.last_round > 1:
            ledger.restart(loop.instance)
        return loop


def _root_of(folder: Path) -> Path:
    """A Sage project need not be a git repository."""
    try:
        return open_repository(folder).root.resolve()
    except InputError:
        return next((each for each in (folder, *folder.parents) if (each / SAGE).is_dir()), folder).resolve()
