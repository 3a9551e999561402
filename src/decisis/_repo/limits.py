"""The size past which a change is refused."""

from decisis._core.errors import InputError

MOST_FILES = 20_000
MOST_BYTES = 50 * 2**20


def check_file_count(number: int) -> None:
    if number > MOST_FILES:
        raise InputError(f"the change has {number:,} files, and the limit is {MOST_FILES:,}; narrow it with --files")


def too_large() -> InputError:
    return InputError(f"the diff is larger than the limit of {MOST_BYTES >> 20} MB; narrow it with --files")
