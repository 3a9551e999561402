"""The GitLab stand-in's users, projects, members, issues and commits."""

from functools import partial

from support import gitlab_entities as entities
from support.gitlab_positions import has_commits
from support.gitlab_routing import PAGING, PROJECT, Listing, authorize, endpoint, found
from support.gitlab_state import REPORTER, USERS, user_id

_MEMBERS = PAGING | {"query": str, "user_ids": [int]}


def _name(number):
    return next((each for each in USERS if user_id(each) == number), None)


@endpoint("GET", "/version")
@endpoint("GET", "/metadata")
def version(_):
    return {"version": "18.6.0", "revision": "0000000", "enterprise": False}


@endpoint("GET", "/user")
def current_user(asked):
    return entities.full_user(asked.hub, asked.user)


@endpoint("GET", "/personal_access_tokens/self")
def current_token(asked):
    fields = {"id": 1, "name": "a token", "revoked": False, "active": True, "expires_at": None}
    return fields | {"scopes": [asked.grant.scope], "user_id": user_id(asked.user)}


@endpoint("GET", "/users", PAGING | {"username": str}, public=True)
def list_users(asked):
    authorize(asked.user or asked["username"])
    names = [each for each in USERS if (asked["username"] or each).lower() == each.lower()]
    return Listing(names, partial(entities.user, asked.hub))


@endpoint("GET", "/users/:user_id", public=True)
def get_user(asked):
    authorize(asked.user)
    return entities.full_user(asked.hub, found(_name(asked["user_id"]), "User"))


@endpoint("GET", PROJECT, dict.fromkeys(("license", "statistics", "with_custom_attributes"), bool), public=True)
def get_project(asked):
    return entities.project(asked.hub, asked.project, asked.user)


def _roles(asked):
    """Only `/members/all` counts the groups above the project."""
    project = asked.project
    if "/members/all" not in asked.url:
        return project.members
    return {name: role for name in USERS if (role := project.role(name))}


def _member(asked, roles, name):
    return entities.user(asked.hub, name) | {"access_level": roles[name], "expires_at": None}


@endpoint("GET", PROJECT + "/members", _MEMBERS)
@endpoint("GET", PROJECT + "/members/all", _MEMBERS)
def list_members(asked):
    """`query` matches any part of a name."""
    roles = _roles(asked)
    names = [each for each in roles if (asked["query"] or "").lower() in each.lower()]
    names = [each for each in names if not asked["user_ids"] or user_id(each) in asked["user_ids"]]
    return Listing(names, partial(_member, asked, roles))


@endpoint("GET", PROJECT + "/members/:user_id")
@endpoint("GET", PROJECT + "/members/all/:user_id")
def get_member(asked):
    roles, name = _roles(asked), _name(asked["user_id"])
    found(name in roles)
    return _member(asked, roles, name)


@endpoint("GET", PROJECT + "/issues", PAGING | {"state": ("opened", "closed", "all"), "iids": [int]}, public=True)
def list_issues(asked):
    issues = [each for each in reversed(asked.project.issues.values()) if each.is_open_to(asked.user)]
    issues = [each for each in issues if asked["state"] in (None, "all", each.state)]
    issues = [each for each in issues if not asked["iids"] or each.iid in asked["iids"]]
    return Listing(issues, partial(entities.issue, asked.hub))


@endpoint("GET", PROJECT + "/issues/:issue_iid", public=True)
def get_issue(asked):
    issue = asked.project.issues.get(asked["issue_iid"])
    found(issue and issue.is_open_to(asked.user))
    return entities.issue(asked.hub, issue)


@endpoint("GET", PROJECT + "/repository/commits/:sha", public=True, job_token=True)
def get_commit(asked):
    project = asked.project
    authorize(project.allows(asked.user, REPORTER))
    found(has_commits(project.folder, asked["sha"]), "Commit")
    return entities.commit(asked.hub, project, asked["sha"])
