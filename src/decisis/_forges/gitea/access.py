"""Who may write to a repository on Gitea, as far as an ordinary collaborator can find out."""

from pydantic import BaseModel

from decisis._forges.github.common import PermissionData, UserData, repo_path
from decisis._forges.protocol import RefusedError, Repo, ignoring_status
from decisis._forges.shapes import url_segment
from decisis._forges.transport import HttpReply, Transport


class _GiteaTeam(PermissionData):
    id: int
    units_map: dict[str, str] | None = None

    @property
    def may_push(self) -> bool:
        code = self.units_map.get("repo.code") if self.units_map else self.permission
        return self.permission in ("owner", "admin") or code in ("write", "admin", "owner")


class _OrgPermissions(BaseModel):
    is_owner: bool


def may_write(http: Transport, repo: Repo, login: str) -> bool:
    # Only an admin gets this answer, and it is `none` for those who write through a team.
    permission = _get_if_visible(http, f"{repo_path(repo)}/collaborators/{url_segment(login)}/permission")
    if permission and permission.parse(PermissionData).allows_writing:
        return True
    # All who may write can be assigned, but so can the members of a team that only reads.
    if not _is_among(login, http.get_all(UserData, f"{repo_path(repo)}/assignees")):
        return False
    teams = _teams_of(http, repo)
    if all(team.may_push for team in teams) or _is_owner(http, repo, login):
        return True
    memberships = [(team, _is_member(http, team, login)) for team in teams if team.permission != "owner"]
    writing = {is_member for team, is_member in memberships if team.may_push}
    reading = {is_member for team, is_member in memberships if not team.may_push}
    if True in writing or reading == {False} or _is_outside(http, repo, login):
        return True
    if None not in writing and (
        permission or not _get_if_visible(http, f"{repo_path(repo)}/collaborators/{url_segment(login)}")
    ):
        return False
    raise RefusedError(
        f"cannot tell whether {login} may write to {repo.full_name}, where some teams only read. "
        f"Make the token's account an owner of {repo.owner}, or a member of the teams that write.",
        403,
    )


def _get_if_visible(http: Transport, path: str) -> HttpReply | None:
    with ignoring_status(403, 404):
        return http.get(path)
    return None


def _is_among(login: str, users: list[UserData]) -> bool:
    return login.lower() in {user.login.lower() for user in users}


def _teams_of(http: Transport, repo: Repo) -> list[_GiteaTeam]:
    with ignoring_status(405):
        return http.get_all(_GiteaTeam, f"{repo_path(repo)}/teams")
    # The repository is a user's, not an organisation's.
    return []


def _is_owner(http: Transport, repo: Repo, login: str) -> bool:
    return (
        http.get(f"/users/{url_segment(login)}/orgs/{url_segment(repo.owner)}/permissions")
        .parse(_OrgPermissions)
        .is_owner
    )


def _is_member(http: Transport, team: _GiteaTeam, login: str) -> bool | None:
    """None if the team is hidden from us."""
    with ignoring_status(403, 404):
        members = http.get_all_by_page_number(f"/teams/{team.id}/members", lambda page: page.parse_list(UserData))
        return _is_among(login, members)
    return None


def _is_outside(http: Transport, repo: Repo, login: str) -> bool:
    """Of the organisation, and so of all its teams. Only a member, who alone may list them, sees all other members."""
    organisation = f"/orgs/{url_segment(repo.owner)}"
    is_visible = _get_if_visible(http, f"{organisation}/teams") is not None
    return is_visible and not _get_if_visible(http, f"{organisation}/members/{url_segment(login)}")
