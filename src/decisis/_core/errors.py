"""The one error that users are meant to see, and the exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    DONE = 0
    FINDINGS = 1
    BAD_INPUT = 2
    INCOMPLETE = 3
    WAITING = 4
    INTERRUPTED = 130


class InputError(Exception):
    """Bad usage, config or input. The message names the cause and what to do next."""
