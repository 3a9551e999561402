"""Who may write to a repository on Gitea, as far as an ordinary collaborator can find out."""

from decisis._forges.client import repo_path, segment
from decisis._forges.protocol import ForgeError, RefusedError, Repo
from decisis._forges.shapes import Permission, User
from decisis._forges.transport import Transport


class _Team(Permission):
    id: int
    units_map: dict[str, str] | None = None

    @property
    def may_push(self) -> bool:
        return self.permission in ("owner", "admin") or (self.units_map or {}).get("repo.code") == "write"


def may_write(http: Transport, repo: Repo, login: str) -> bool:
    try:
        return http.get(f"{repo_path(repo)}/collaborators/{segment(login)}/permission").one(Permission).allows_writing
    except ForgeError as error:
        if error.status not in (403, 404):
            raise
    # That was for admins. All who may write can be assigned, but so can the members of a team that only reads.
    if login.lower() not in {user.login.lower() for user in http.every(User, f"{repo_path(repo)}/assignees")}:
        return False
    teams = _teams_of(http, repo)
    if all(team.may_push for team in teams):
        return True
    return _by_membership(http, repo, login, teams)


def _teams_of(http: Transport, repo: Repo) -> list[_Team]:
    try:
        return http.every(_Team, f"{repo_path(repo)}/teams")
    except ForgeError as error:
        # The repository is a user's, not an organisation's.
        if error.status == 405:
            return []
        raise


def _by_membership(http: Transport, repo: Repo, login: str, teams: list[_Team]) -> bool:
    known = [(team.may_push, _is_member(http, team, login)) for team in teams]
    if any(pushes and is_member for pushes, is_member in known):
        return True
    if all(is_member is False for pushes, is_member in known if not pushes):
        return True
    collaborators = {user.login.lower() for user in http.every(User, f"{repo_path(repo)}/collaborators")}
    if login.lower() not in collaborators and all(is_member is False for pushes, is_member in known if pushes):
        return False
    raise RefusedError(
        f"cannot tell whether {login} may write to {repo.full_name}, where some teams only read. "
        "Make the token's account an admin of the repository.",
        403,
    )


def _is_member(http: Transport, team: _Team, login: str) -> bool | None:
    """None if the team is hidden from us."""
    try:
        return login.lower() in {user.login.lower() for user in http.every(User, f"/teams/{team.id}/members")}
    except ForgeError as error:
        if error.status in (403, 404):
            return None
        raise
