"""A whole ledger: its entries, and the history of its rounds."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from decisis._core.errors import InputError
from decisis._ledger.entry import Entry

VERSION = 1


@dataclass(frozen=True)
class Ledger:
    """A view of the file's JSON, as `Entry` is."""

    data: dict[str, Any]

    @classmethod
    def new(cls, slug: str) -> "Ledger":
        return cls({"version": VERSION, "slug": slug, "findings": [], "history": [], "next_id": 1})

    @property
    def entries(self) -> list[Entry]:
        return [Entry(each) for each in self.data["findings"]]

    def entry(self, entry_id: str) -> Entry:
        for entry in self.entries:
            if entry.id.upper() == entry_id.strip().upper():
                return entry
        raise InputError(f"the ledger has no entry {entry_id!r}; `decisis ledger list` shows the ids")

    def add(self, fields: dict[str, Any]) -> Entry:
        number = max(self.data.get("next_id") or 1, self._first_free)
        self.data["findings"].append({"id": f"F-{number:03}", **fields})
        self.data["next_id"] = number + 1
        return Entry(self.data["findings"][-1])

    @cached_property
    def _first_free(self) -> int:
        """A ledger that was edited, or merged by git, may have a counter that lags."""
        taken = (re.fullmatch(r"F-(\d{1,18})", each["id"], re.I) for each in self.data["findings"])
        return max((int(match[1]) for match in taken if match), default=0) + 1

    @property
    def reviews(self) -> dict[str, dict[str, Any]]:
        """Ours: the last review of each document."""
        return dict(self.data.get("reviews") or {})

    @property
    def history(self) -> list[dict[str, Any]]:
        return list(self.data.get("history") or ())

    @property
    def instance(self) -> str:
        """The loop that was last worked on. One that began before any marker has no name."""
        return next((_name(each) for each in reversed(self.history) if _is_marker(each)), "")

    def rounds(self, instance: str) -> list[dict[str, Any]]:
        """A marker restarts the count, unless it `resumes` a loop that another document's review interrupted."""
        rounds: list[dict[str, Any]] = []
        current = ""
        for record in self.history:
            if _is_marker(record):
                current = _name(record)
                rounds = [] if current == instance and not record.get("resumes") else rounds
            elif current == instance:
                # Without markers, only the numbers show that a round was closed twice or that a loop began anew.
                rounds = [*(each for each in rounds if each["iteration"] < record["iteration"]), record]
        return rounds

    def restart(self, instance: str) -> None:
        self.data["history"] = [*self.history, {"instance": instance}]

    def enter(self, instance: str) -> None:
        if instance != self.instance:
            marker = {"instance": instance} | ({"resumes": True} if self.rounds(instance) else {})
            self.data["history"] = [*self.history, marker]

    def record(self, instance: str, record: dict[str, Any]) -> None:
        """A round that is closed again keeps one record."""
        rounds = self.rounds(instance)
        if rounds and rounds[-1]["iteration"] == record["iteration"]:
            rounds[-1].update(record, counts=(rounds[-1].get("counts") or {}) | record["counts"])
            return
        self.enter(instance)
        self.data["history"] = [*self.history, record]


def _is_marker(record: dict[str, Any]) -> bool:
    return "iteration" not in record


def _name(marker: dict[str, Any]) -> str:
    return str(marker["instance"] or "")
