"""The errors that users are meant to see, and the exit codes."""

import errno
from enum import IntEnum

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO)


class Exit(IntEnum):
    DONE = 0
    FINDINGS = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    WAITING = 4
    INTERRUPTED = 130


class InputError(Exception):
    """Bad usage, config or input. The message names the cause and what to do next."""


class OutsideError(Exception):
    """A service that the run depends on has failed or refused."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_users_to_mend(self) -> bool:
        """A wrong token or a wrong name, which no retry will help."""
        return self.status in (401, 404)


def disk_fault(error: BaseException | None) -> OSError | None:
    """The full or failing disk behind an error. A folder that is read-only is no fault: it was set up that way."""
    if isinstance(error, InputError):
        return disk_fault(error.__context__)
    return error if isinstance(error, OSError) and error.errno in _DISK_FAULTS else None
