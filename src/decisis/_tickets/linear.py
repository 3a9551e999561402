"""Linear, whose GraphQL API reports most errors with the status 200."""

from collections.abc import Collection
from typing import Generic, TypeVar

from pydantic import BaseModel, Field

from decisis._core.errors import OutsideError
from decisis._forges import waiting
from decisis._forges.addresses import parse_address
from decisis._forges.protocol import ForgeError, UncertainError
from decisis._forges.transport import Connection, HttpReply, Service
from decisis._tickets.sites import TicketSite
from decisis._tickets.tracker import PATIENCE, TicketText

_REFILL = 5
"""Seconds. The allowance is for an hour, and comes back bit by bit."""
TEAMS = """query Teams($keys: [String!]) {
  organization { urlKey }
  teams(first: 250, includeArchived: true, filter: {key: {in: $keys}}) { nodes { key } }
}"""
ISSUE = """query Issue($id: String!) {
  organization { urlKey }
  issue(id: $id) { identifier title description trashed team { key visibility } }
}"""


class _Organization(BaseModel):
    url_key: str = Field(alias="urlKey")


class _InWorkspace(BaseModel):
    organization: _Organization


class _LinearTeam(BaseModel):
    key: str
    visibility: str = ""


class _LinearTeams(BaseModel):
    nodes: list[_LinearTeam]


class _TeamsData(_InWorkspace):
    teams: _LinearTeams


class _LinearIssue(BaseModel):
    identifier: str
    title: str
    description: str | None = None
    trashed: bool | None = None
    team: _LinearTeam


class _LinearIssueData(_InWorkspace):
    issue: _LinearIssue | None


Data = TypeVar("Data", bound=_InWorkspace)


class _GraphReply(BaseModel, Generic[Data]):
    data: Data


class Linear:
    def __init__(self, site: TicketSite) -> None:
        token = site.token()
        is_oauth = site.token_variable == "LINEAR_ACCESS_TOKEN" or token.startswith("lin_oauth_")
        headers = {"Authorization": f"Bearer {token}" if is_oauth else token}
        self._http = Connection(Service(site.web, site.api, headers, (token,), "", PATIENCE))
        self._workspace = "".join(parse_address(site.web).segments).lower()

    def projects(self, wanted: Collection[str]) -> set[str]:
        return {team.key for team in self._ask(_TeamsData, TEAMS, keys=sorted(wanted)).teams.nodes}

    def ticket(self, key: str) -> TicketText | None:
        try:
            issue = self._ask(_LinearIssueData, ISSUE, id=key).issue
        except OutsideError as error:
            if "Entity not found" not in str(error):  # Its code is that of any bad input.
                raise
            return None
        if not issue or issue.trashed:
            return None
        return TicketText(issue.identifier, issue.title, issue.description or "", issue.team.visibility != "public")

    def close(self) -> None:
        self._http.close()

    def _ask(self, shape: type[Data], query: str, **variables: object) -> Data:
        reply = self._post({"query": query, "variables": variables})
        if message := reply.error_message:
            raise OutsideError(f"{reply.request}: {self._http.printable(message)}")
        data: Data = reply.parse(_GraphReply[shape]).data  # type: ignore[valid-type]
        # All workspaces share one API, and many have a team called ENG.
        if self._workspace not in ("", data.organization.url_key.lower()):
            raise OutsideError("the token is of another workspace")
        return data

    def _post(self, query: object) -> HttpReply:
        """A connection does not repeat a POST, but a query stores nothing. Linear's rate limit has the status 400."""
        try:
            return self._http.write("POST", "", query)
        except ForgeError as error:
            is_limited = error.status == 400 and "rate limit" in str(error).lower()
            if not (is_limited or isinstance(error, UncertainError)):
                raise
        waiting.pause(_REFILL if is_limited else PATIENCE.pauses[0])
        return self._http.write("POST", "", query)
