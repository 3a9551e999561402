"""Who an account is: our own, a bot, or someone who may push."""

import re
from functools import cache, cached_property

from decisis._forges.gitlab.data import AccountData, MemberData
from decisis._forges.gitlab.paths import project_path
from decisis._forges.protocol import Repo, ignoring_status
from decisis._forges.transport import Transport

_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot(?:_?[0-9a-f]+)?|service_account_\w+")


class GitLabAccounts:
    def __init__(self, http: Transport) -> None:
        self._http = http
        self._is_marked_as_bot = cache(self._ask_if_bot)

    @cached_property
    def me(self) -> str:
        return self._http.get("/user").parse(AccountData).username if self._http.has_token else ""

    def is_bot(self, account: AccountData) -> bool:
        """A service account can have any name."""
        return bool(_BOT_NAME.fullmatch(account.username)) or self._is_marked_as_bot(account.id)

    def _ask_if_bot(self, number: int) -> bool:
        with ignoring_status(403, 404):
            return self._http.has_token and self._http.get(f"/users/{number}").parse(AccountData).bot
        return False

    def named(self, login: str) -> AccountData | None:
        found = self._http.get("/users", username=login).parse_list(AccountData)
        return next((account for account in found if account.username.lower() == login.lower()), None)

    def may_push(self, repo: Repo, account: AccountData) -> bool:
        """`members/all` has those of the groups above, and of invited groups."""
        with ignoring_status(404):
            return self._http.get(f"{project_path(repo)}/members/all/{account.id}").parse(MemberData).may_push
        return False
