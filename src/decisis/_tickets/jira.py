"""Jira Cloud and Data Center. Both have version 2 of the API, which gives rich text as wiki markup."""

import base64
import re
from collections.abc import Collection
from functools import cached_property

from pydantic import BaseModel, Field

from decisis._core.errors import OutsideError
from decisis._forges.protocol import ignoring_status
from decisis._forges.transport import Connection, HttpReply, Service
from decisis._tickets.sites import TicketSite
from decisis._tickets.tracker import PATIENCE, TicketText

_MOST_PAGES = 100


class _JiraProject(BaseModel):
    key: str
    all_keys: list[str] = Field(alias="projectKeys", default=[])
    """With those that it had before."""


class _JiraProjectPage(BaseModel):
    values: list[_JiraProject]
    is_last: bool = Field(alias="isLast")


class _JiraFields(BaseModel):
    summary: str
    description: str | None = None
    security: object = None


class _JiraIssue(BaseModel):
    key: str
    fields: _JiraFields


class Jira:
    def __init__(self, site: TicketSite) -> None:
        token = site.token()
        sent = base64.b64encode(f"{site.email}:{token}".encode()).decode() if site.email else token
        headers = {"Authorization": f"{'Basic' if site.email else 'Bearer'} {sent}", "Accept": "application/json"}
        self._http = Connection(Service(site.web, f"{site.api}/rest/api/2", headers, (sent, token), "", PATIENCE))

    def projects(self, wanted: Collection[str]) -> set[str]:
        if not (projects := self._projects):
            raise OutsideError("the token sees no project. It is wrong, or its account may browse none")
        return {key for project in projects for key in (project.key, *project.all_keys)}

    def ticket(self, key: str) -> TicketText | None:
        with ignoring_status(404):
            issue = self._get(f"/issue/{key}", fields="summary,description,security").parse(_JiraIssue)
            fields = issue.fields
            return TicketText(issue.key, fields.summary, _as_markdown(fields.description or ""), bool(fields.security))
        self.projects(())  # A token that is not accepted gets a 404 too.
        return None

    def close(self) -> None:
        self._http.close()

    @cached_property
    def _projects(self) -> list[_JiraProject]:
        """Data Center has only the plain list, which Cloud has deprecated for one in pages."""
        with ignoring_status(410):
            return self._get("/project", expand="projectKeys").parse_list(_JiraProject)
        projects: list[_JiraProject] = []
        for _ in range(_MOST_PAGES):
            reply = self._get("/project/search", expand="projectKeys", startAt=len(projects), maxResults=100)
            projects += (page := reply.parse(_JiraProjectPage)).values
            if page.is_last or not page.values:
                break
        return projects

    def _get(self, path: str, **query: str | int) -> HttpReply:
        """Jira may answer a token that it does not accept as it would a visitor, and say so only in a header."""
        reply = self._http.get(path, **query)
        reason, user = reply.headers.get("x-seraph-loginreason", ""), reply.headers.get("x-ausername")
        if "FAILED" in reason or "DENIED" in reason or user == "anonymous":
            raise OutsideError("the token was not accepted. It is wrong, has expired, or has scopes and needs `api`")
        return reply


def _as_markdown(markup: str) -> str:
    """Masking must see code as code, and would take `{{hunter2}}` for a template."""
    markup = re.sub(r"\{(?:code|noformat)(?::[^{}\n]*)?\}", "\n```\n", markup)
    markup = re.sub(r"\{color(?::[^{}\n]*)?\}", "", markup)
    return re.sub(r"\{\{([^{}\n]+)\}\}", r"`\1`", markup)
