"""Temporary folders. They hold unmasked files, so none may stay behind, however its run ends."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

from decisis._core.warden import remove, removing

_PREFIX = "decisis-scratch-"
_SECONDS_TO_LOCK = 60


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Locked while it is in use, which tells it from one whose warden died with its run."""
    home = Path(tempfile.gettempdir()).absolute()
    _sweep(home)
    folder = home / f"{_PREFIX}{os.urandom(8).hex()}"
    with ExitStack() as stack, removing(folder):
        folder.mkdir(mode=0o700)
        with suppress(OSError):  # Where no folder can be locked, none is swept.
            fcntl.flock(stack.enter_context(_opened(folder)), fcntl.LOCK_EX)
        yield folder


@cache
def _sweep(home: Path) -> None:
    for folder in home.glob(f"{_PREFIX}*"):
        with suppress(OSError), _opened(folder) as handle:
            found = os.fstat(handle)
            is_being_made = not any(folder.iterdir()) and found.st_mtime > time.time() - _SECONDS_TO_LOCK
            if found.st_uid == os.getuid() and not is_being_made:
                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        yield handle
    finally:
        os.close(handle)
