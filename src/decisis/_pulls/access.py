"""Who may write to a repository."""

from collections.abc import Callable
from functools import cache

from decisis._forges.protocol import ForgeClient, RefusedError, Repo

MayWrite = Callable[[str], bool]


def writers_of(client: ForgeClient, repo: Repo) -> MayWrite:
    """Each login is asked about once. Where the token may not ask, the answer is no."""

    @cache
    def may_write(login: str) -> bool:
        try:
            return client.may_write(repo, login)
        except RefusedError as error:
            if error.status == 401 and client.me():  # The token itself is wrong.
                raise
            return False

    return may_write
