"""The clone that the user is in, and its remotes."""

from pathlib import Path

from decisis._core.errors import InputError
from decisis._repo.git import Repository, open_repository


def clone_around(folder: Path) -> Repository | None:
    try:
        return open_repository(folder)
    except InputError:
        return None


def remotes_of(clone: Repository | None) -> dict[str, str]:
    """As they are written in the config, where `insteadOf` may send them elsewhere."""
    rows = clone.git.names("config", "-z", "--get-regexp", r"^remote\..*\.url$", ok=(0, 1)) if clone else []
    return {key[len("remote.") : -len(".url")]: url for key, _, url in (row.partition("\n") for row in rows)}


def address_of(clone: Repository, remote: str) -> str:
    address = clone.git.text("ls-remote", "--get-url", "--", remote)
    return address if ":" in address else str(clone.root / address)
