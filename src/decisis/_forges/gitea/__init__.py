"""Gitea and Forgejo: their addresses, variables and tokens. Their API and their runners imitate GitHub's."""

from collections.abc import Mapping

from decisis._forges.addresses import url_from_env
from decisis._forges.github import ACTIONS, GitHub
from decisis._forges.protocol import Forge, ForgeClient, OnWait, Site

_API = "/api/v1"


class Gitea(Forge):
    name = "gitea"
    pull_path = "pulls"
    file_path = "src/commit"
    head_ref = "refs/pull/{number}/head"
    site_variable = "GITEA_URL"
    token_variable = "GITEA_TOKEN"
    ci = ACTIONS
    page_size = ("limit", 50)
    git_user = "x-access-token"
    has_replies = False

    def site_at(self, web: str) -> Site:
        web = web.removesuffix(_API)
        return Site(self, web, web + _API)

    def site_in_ci(self) -> Site | None:
        api = url_from_env(ACTIONS.api)
        return (
            Site(self, url_from_env("GITHUB_SERVER_URL") or api.removesuffix(_API), api) if api.endswith(_API) else None
        )

    def token_variables(self, site: Site, named: Mapping[str, Site]) -> list[str]:
        in_ci = named.get(ACTIONS.api)
        names = [self.token_variable] if site == named.get(self.site_variable, in_ci) else []
        if site == in_ci:
            # On Gitea's runner GITHUB_TOKEN is Gitea's, while GH_TOKEN may well be GitHub's.
            names += ["GITHUB_TOKEN", "GH_TOKEN"]
        return names

    def headers(self, token: str) -> dict[str, str]:
        return {"Accept": "application/json"} | ({"Authorization": f"token {token}"} if token else {})

    def is_bot(self, login: str) -> bool:
        return login.lower() in ("gitea-actions", "forgejo-actions") or GitHub().is_bot(login)

    def connect(self, site: Site, on_wait: OnWait | None) -> ForgeClient:
        from decisis._forges.gitea.client import GiteaClient  # It loads httpx and pydantic.

        return GiteaClient(site, on_wait)
