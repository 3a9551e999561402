"""Answers that were paid for, kept by the hash of the model and the whole request."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from decisis._core.files import cache_dir, prune, store


@dataclass(frozen=True)
class Cache:
    folder: Path = field(default_factory=lambda: cache_dir() / "answers")

    def get(self, key: str) -> str | None:
        path = self.folder / f"{key}.json"
        try:
            text = path.read_text("utf-8")
        except (OSError, UnicodeError):
            return None
        with suppress(OSError):
            os.utime(path)  # Pruning goes by the time of the last use.
        return text

    def put(self, key: str, text: str) -> None:
        store(self.folder / f"{key}.json", text)

    def prune(self) -> None:
        prune(self.folder, days=90, megabytes=200)
