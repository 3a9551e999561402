"""What watchers keep on disk for each pull request: its record, and the claim of whoever works on it."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import lock_descriptor
from pydantic import TypeAdapter

from decisis._core.errors import InputError
from decisis._core.files import locked, replace_file, state_dir
from decisis._core.text import digest
from decisis._forges.protocol import PullRef, Repo, Site

FORMAT = 1
LONGEST_CLAIM_SECONDS = 30 * 60
_FIRST_PAUSE, _LONGEST_PAUSE = 5 * 60, 24 * 3600


class JobState(StrEnum):
    NEW = "new"
    RUNNING = "running"
    SENDING = "sending"
    FAILED = "failed"
    REVIEWED = "reviewed"
    """But not sent."""
    EMPTY = "empty"
    POSTED = "posted"


@dataclass(frozen=True)
class WatchRecord:
    state: JobState = JobState.NEW
    head: str = ""
    settings: str = ""
    """The `settings_digest` of the watcher that tried this head."""
    failures: int = 0
    """In a row, at this head and with these settings."""
    retry_at: float = 0
    is_followed: bool = False
    """It has a review of ours, which has cleared the request for one."""
    is_half_sent: bool = False
    is_checks_only: bool = False
    parts: tuple[str, ...] = ()
    """This and `is_checks_only` describe what was posted, as in `Discussion`."""
    open_findings: int = 0
    seen_dismissals: tuple[str, ...] | None = None
    """Digests of the dismissals that need no more attention. None if the comments were never read.

    The file calls them `heard`.
    """

    def started(self, head: str, settings: str) -> "WatchRecord":
        failures = self.failures if (self.head, self.settings) == (head, settings) else 0
        return replace(self, state=JobState.RUNNING, head=head, settings=settings, failures=failures, retry_at=0)

    def failed(self) -> "WatchRecord":
        pause = min(_FIRST_PAUSE * 2 ** min(self.failures, 20), _LONGEST_PAUSE)
        return replace(self, state=JobState.FAILED, failures=self.failures + 1, retry_at=time.time() + pause)


_RECORD = TypeAdapter(WatchRecord)


@dataclass(frozen=True)
class WatchRecords:
    """The records of one account on one site. Only the holder of a pull request's claim may change its record."""

    site: Site
    folder: Path

    @classmethod
    def of(cls, site: Site, login: str) -> "WatchRecords":
        folder = state_dir() / "watch" / digest(site.web, login.lower())[:16]
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        return cls(site, folder)

    def refs(self) -> Iterator[PullRef]:
        """Last changed first. A file's name is enough, so a damaged one is still followed."""
        for path in sorted(self.folder.glob("*.json"), key=_changed_at, reverse=True):
            name = unquote(path.stem)
            if (spelled := str(_load(path).get("pull_request"))).lower() == name:
                name = spelled
            full_name, _, number = name.rpartition(self.site.forge.pull_sign)
            if number.isdecimal() and 0 < full_name.count("/") < self.site.forge.repo_depth:
                yield PullRef(Repo(self.site, *full_name.rsplit("/", 1)), int(number))

    def read(self, ref: PullRef) -> WatchRecord:
        """A damaged record is as good as none: the pull request itself tells what was posted."""
        stored = _load(self._path(ref))
        if isinstance(version := stored.get("format"), int) and version > FORMAT:
            raise InputError(f"{self._path(ref)} was written by a newer Decisis; upgrade, or remove it")
        with suppress(ValueError):
            return _RECORD.validate_python(stored | {"seen_dismissals": stored.get("heard")})
        return WatchRecord()

    def write(self, ref: PullRef, record: WatchRecord) -> None:
        stored = {"format": FORMAT, "pull_request": str(ref), **vars(record)}
        stored["heard"] = stored.pop("seen_dismissals")
        replace_file(self._path(ref), json.dumps(stored, indent=1).encode())

    def forget(self, ref: PullRef) -> None:
        self._path(ref).unlink(missing_ok=True)

    def claim(self, ref: PullRef) -> "PullClaim | None":
        """None while another has it. One that is held for too long is taken over, by replacing its file."""
        path = self._path(ref, ".lock")
        with locked(self.folder):
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > LONGEST_CLAIM_SECONDS:
                    path.unlink()
            claim = PullClaim(path, os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            if not lock_descriptor(claim.descriptor, blocking=False):
                claim.close()
                return None
            os.utime(path)
            return claim

    def _path(self, ref: PullRef, suffix: str = ".json") -> Path:
        return self.folder / f"{quote(str(ref).lower(), safe='')}{suffix}"


@dataclass(frozen=True)
class PullClaim:
    """The right to work on one pull request: a lock that the kernel frees when its last holder dies.

    It is no `FileLock`, which could not be handed to a worker: releasing one unlocks it for the child too.
    """

    path: Path
    descriptor: int

    @property
    def is_held(self) -> bool:
        with suppress(FileNotFoundError):
            return os.path.samestat(self.path.stat(), os.fstat(self.descriptor))
        return False

    def release(self) -> None:
        with locked(self.path.parent):
            if self.is_held:
                self.path.unlink()
        self.close()

    def close(self) -> None:
        """This leaves the claim to a worker that has inherited it."""
        os.close(self.descriptor)


def _load(path: Path) -> dict[str, object]:
    with suppress(OSError, ValueError, RecursionError):
        if isinstance(stored := json.loads(path.read_bytes()), dict):
            return stored
    return {}


def _changed_at(path: Path) -> float:
    with suppress(FileNotFoundError):
        return path.stat().st_mtime
    return 0
