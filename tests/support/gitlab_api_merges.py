"""The GitLab stand-in's merge requests: lists, diffs, reviewers and approvals."""

from datetime import datetime
from functools import partial

from support import gitlab_entities as entities
from support import gitlab_notes as notes
from support.gitlab_positions import changes, has_commits
from support.gitlab_routing import MERGE_REQUEST, PAGING, PROJECT, Listing, RefusalError, authorize, endpoint, found
from support.gitlab_state import DEVELOPER, REPORTER, user_id
from support.stand_in import git

_SCOPES = ("created-by-me", "assigned-to-me", "created_by_me", "assigned_to_me", "reviews_for_me", "all")
_FILTERS = {
    "state": (("opened", "closed", "locked", "merged", "all"), lambda pull, state: state in (pull.state, "all")),
    "iids": ([int], lambda pull, iids: pull.iid in iids),
    "author_id": (int, lambda pull, number: user_id(pull.author) == number),
    "author_username": (str, lambda pull, name: pull.author == name),
    "reviewer_id": (str, lambda pull, number: _has(number, [str(user_id(each)) for each in pull.reviewers])),
    "reviewer_username": (str, lambda pull, name: _has(name, pull.reviewers)),
    "source_branch": (str, lambda pull, branch: pull.branch == branch),
    "source_project_id": (int, lambda pull, number: pull.source and pull.source.id == number),
    "target_branch": (str, lambda pull, branch: pull.target_branch == branch),
    "wip": (("yes", "no"), lambda pull, wip: pull.is_draft == (wip == "yes")),
    "non_archived": (bool, lambda _pull, _wanted: True),
    "search": (str, lambda pull, text: text.lower() in f"{pull.title}\n{pull.description}".lower()),
    "created_after": (datetime, lambda pull, time: pull.created_at >= time),
    "created_before": (datetime, lambda pull, time: pull.created_at <= time),
    "updated_after": (datetime, lambda pull, time: pull.updated_at >= time),
    "updated_before": (datetime, lambda pull, time: pull.updated_at <= time),
}
_LIST = PAGING | {name: kind for name, (kind, _) in _FILTERS.items()} | {"scope": _SCOPES, "view": ("simple",)}
_LIST |= {"order_by": ("created_at", "updated_at", "merged_at", "title"), "sort": ("asc", "desc")}
_EXTRAS = dict.fromkeys(("render_html", "include_diverged_commits_count", "include_rebase_in_progress"), bool)


def _has(wanted, reviewers):
    return {"none": not reviewers, "any": bool(reviewers)}.get(wanted.lower(), wanted in reviewers)


def _listed(asked, pulls, scope):
    if asked["reviewer_id"] and asked["reviewer_username"]:
        raise RefusalError(400, error="reviewer_id, reviewer_username are mutually exclusive")
    scopes = {
        "created_by_me": lambda pull: pull.author == asked.user,
        "assigned_to_me": lambda _: False,
        "reviews_for_me": lambda pull: asked.user in pull.reviewers,
        "all": lambda _: True,
    }
    pulls = [each for each in pulls if each.is_open_to(asked.user) and scopes[scope.replace("-", "_")](each)]
    for name, (_, matches) in _FILTERS.items():
        pulls = [each for each in pulls if asked[name] in (None, "") or matches(each, asked[name])]
    order = asked["order_by"] or "created_at"
    pulls.sort(key=lambda each: (getattr(each, order) or each.created_at, each.id), reverse=asked["sort"] != "asc")
    view = entities.simple_issuable if asked["view"] else entities.listed_merge_request
    return Listing(pulls, partial(view, asked.hub))


@endpoint("GET", "/merge_requests", _LIST, public=True)
def list_everywhere(asked):
    if not asked.user and asked["scope"] != "all":
        raise RefusalError(401, "401 Unauthorized")
    pulls = [pull for project in asked.hub.projects for pull in project.pulls.values()]
    return _listed(asked, pulls, asked["scope"] or "created_by_me")


@endpoint("GET", "/groups/:id/merge_requests", _LIST, public=True)
def list_in_group(asked):
    found(asked["id"] in asked.hub.groups, "Group")
    projects = [each for each in asked.hub.projects if each.path.startswith(f"{asked['id']}/")]
    return _listed(asked, [pull for each in projects for pull in each.pulls.values()], asked["scope"] or "all")


@endpoint("GET", PROJECT + "/merge_requests", _LIST, public=True, job_token=True)
def list_in_project(asked):
    authorize(asked.project.offers("merge_requests", asked.user, REPORTER))
    return _listed(asked, asked.project.pulls.values(), asked["scope"] or "all")


@endpoint(
    "GET", PROJECT + "/repository/commits/:sha/merge_requests", PAGING | {"state": str}, public=True, job_token=True
)
def list_of_commit(asked):
    """Whatever their state, so also those that were closed or are still open."""
    project = asked.project
    authorize(project.allows(asked.user, REPORTER))
    found(has_commits(project.folder, asked["sha"]), "Commit")
    sha = git(project.folder, "rev-parse", f"{asked['sha']}^{{commit}}").strip()
    pulls = [each for each in project.pulls.values() if sha == each.merge_commit or sha in each.commits()]
    return _listed(asked, pulls, "all")


@endpoint("GET", MERGE_REQUEST, _EXTRAS, public=True, job_token=True)
def get(asked):
    return entities.merge_request(asked.hub, asked.pull, asked.user)


@endpoint("GET", MERGE_REQUEST + "/commits", PAGING, public=True)
def commits(asked):
    return Listing(asked.pull.commits(), partial(entities.commit, asked.hub, asked.project))


def _files(pull, refs):
    return changes(pull.project.folder, refs.base_sha, refs.head_sha) if pull.is_prepared else []


@endpoint("GET", MERGE_REQUEST + "/diffs", PAGING, public=True)
def diffs(asked):
    """As before 19.2: a long patch has no text, nor has any after 100 files or 5,000 lines. A version has them all."""
    if (asked["per_page"] or 0) > 30:  # As reported of 17.9. The source means to cut the page to 30.
        raise RefusalError(500, "500 Internal Server Error")
    views, lines = [], 0
    for file in _files(asked.pull, asked.pull.refs):
        is_long = len(file.text.encode()) >= entities.LARGEST_PATCH // 10
        views.append(entities.diff(file, is_collapsed=is_long or len(views) >= 100 or lines > 5000))
        lines += views[-1]["diff"].count("\n")
    return Listing(views, dict)


@endpoint("GET", MERGE_REQUEST + "/raw_diffs", public=True)
def raw_diffs(asked):
    refs = asked.pull.refs
    return git(asked.project.folder, "diff", "-M", "--full-index", refs.base_sha, refs.head_sha).encode()


@endpoint("GET", MERGE_REQUEST + "/versions", PAGING)
def versions(asked):
    pull = asked.pull
    return Listing(pull.versions[::-1] if pull.is_prepared else [], partial(entities.version, pull))


@endpoint("GET", MERGE_REQUEST + "/versions/:version_id")
def version(asked):
    pull = asked.pull
    it = found(next((each for each in pull.versions if each.id == asked["version_id"]), None))
    listed = [entities.commit(asked.hub, pull.project, sha) for sha in pull.commits(it.refs)]
    return entities.version(pull, it) | {"commits": listed, "diffs": list(map(entities.diff, _files(pull, it.refs)))}


@endpoint("GET", MERGE_REQUEST + "/reviewers", PAGING, public=True)
def reviewers(asked):
    """A reviewer stays on the list after reviewing. Only the state here tells."""
    pull = asked.pull

    def view(name):
        state, since = pull.reviewers[name]["state"], entities.time(pull.reviewers[name]["since"])
        return {"user": entities.user(asked.hub, name), "state": state, "created_at": since}

    return Listing(list(pull.reviewers), view)


@endpoint("GET", MERGE_REQUEST + "/closes_issues", PAGING, public=True)
def closes_issues(asked):
    pull = asked.pull
    issues = [each for each in pull.project.issues.values() if f"closes #{each.iid}" in f"{pull.description}".lower()]
    return Listing([each for each in issues if each.is_open_to(asked.user)], partial(entities.issue, asked.hub))


@endpoint("GET", MERGE_REQUEST + "/approvals", public=True)
def approvals(asked):
    """No approval names the commit that it was for."""
    pull = asked.pull
    given = [
        {"user": entities.user(asked.hub, who), "approved_at": entities.time(at)} for who, at in pull.approvals.items()
    ]
    has_approved = asked.user in pull.approvals
    can_approve = pull.project.role(asked.user) >= DEVELOPER and not has_approved
    return {
        "user_has_approved": has_approved,
        "user_can_approve": can_approve,
        "approved": bool(given),
        "approved_by": given,
    }


@endpoint("GET", MERGE_REQUEST + "/approval_state", public=True)
def approval_rules(_):
    """The stand-in is the Community Edition, which lacks this route."""
    raise RefusalError(404, error="404 Not Found")


@endpoint("POST", MERGE_REQUEST + "/approve", {"sha": str})
def approve(asked):
    pull = asked.pull
    authorize(pull.project.role(asked.user) >= DEVELOPER)
    if asked["sha"] and asked["sha"] != pull.refs.head_sha:
        raise RefusalError(409, f"SHA does not match HEAD of source branch: {pull.refs.head_sha}")
    if asked.user in pull.approvals or pull.state == "merged":
        raise RefusalError(401, "401 Unauthorized")
    notes.approve(asked.hub, pull, asked.user)
    return approvals(asked)


@endpoint("POST", MERGE_REQUEST + "/unapprove")
def unapprove(asked):
    pull = asked.pull
    authorize(pull.project.role(asked.user) >= DEVELOPER)
    if not pull.approvals.pop(asked.user, None):
        raise RefusalError(404, "404 Not Found")
    if asked.user in pull.reviewers:
        pull.reviewers[asked.user]["state"] = "unapproved"
    notes.store(asked.hub, pull, asked.user, "unapproved this merge request", is_system=True)
    return approvals(asked)
