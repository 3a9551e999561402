"""GitLab, hosted or self-managed: its addresses, variables and words."""

from collections.abc import Mapping

from decisis._forges.addresses import url_from_env
from decisis._forges.gitlab.markdown import defused
from decisis._forges.protocol import CiVariables, Forge, ForgeClient, OnWait, Site

_API = "/api/v4"
_LONGEST_SUGGESTION = 101
"""In lines. GitLab would apply a longer one to the last 101 alone."""


class GitLab(Forge):
    """gitlab.com is named like any other site. GITLAB_TOKEN alone may be for a company's, which `glab` knows of."""

    name = "gitlab"
    pull_noun = "merge request"
    pull_sign = "!"
    merge_message = r"(?m)^See merge request (?:[\w./-]*!|\S+/-/merge_requests/)(\d{1,9})\s*$"
    pull_path = "-/merge_requests"
    issue_paths = ("-/issues", "-/work_items")
    file_path = "-/blob"
    head_ref = "refs/merge-requests/{number}/head"
    repo_depth = 22
    site_variable = "GITLAB_URL"
    token_variable = "GITLAB_TOKEN"
    token_needs = "It needs the scope `api` to post, and a job's own CI_JOB_TOKEN will not do."
    ci = CiVariables(api="CI_API_V4_URL", repo="CI_PROJECT_PATH", base_repo="CI_MERGE_REQUEST_PROJECT_PATH")
    page_size = ("per_page", 100)
    git_user = "oauth2"
    stores_reviews_whole = False

    def site_at(self, web: str) -> Site:
        web = web.removesuffix(_API)
        return Site(self, web, web + _API)

    def site_in_ci(self) -> Site | None:
        api, web = url_from_env(self.ci.api), url_from_env("CI_SERVER_URL")
        if api:
            return Site(self, web or api.removesuffix(_API), api)
        return self.site_at(web) if web else None

    def token_variables(self, site: Site, named: Mapping[str, Site]) -> list[str]:
        return [self.token_variable] if site == named.get(self.site_variable, named.get(self.ci.api)) else []

    def headers(self, token: str) -> dict[str, str]:
        """Unlike PRIVATE-TOKEN, this takes an OAuth token too, such as `glab auth login` gets."""
        return {"Accept": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})

    def suggestion_tag(self, lines: int) -> str:
        """A comment is on the last of its lines."""
        return f"suggestion:-{lines - 1}+0" if lines <= _LONGEST_SUGGESTION else ""

    def defused(self, body: str) -> str:
        return defused(body)

    def connect(self, site: Site, on_wait: OnWait | None) -> ForgeClient:
        from decisis._forges.gitlab.client import GitLabClient  # It loads httpx and pydantic.

        return GitLabClient(site, on_wait)
