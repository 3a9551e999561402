"""The endpoints of the GitHub stand-in, with the rules that a schema cannot state."""

import re
from dataclasses import dataclass

from support.github_state import ACCOUNTS, ACTION, TEAMS, hunks, teams_of

LONGEST_BODY = 65_536
ROUTES = []
_REPO = "/repos/{owner}/{repo}"
_PULL = _REPO + "/pulls/{pull_number}"
_ISSUE = _REPO + "/issues/{issue_number}"
NOT_FOR_APPS = "Resource not accessible by integration"


class ApiError(Exception):
    def __init__(self, status, message, errors=None):
        self.status = status
        self.data = {"message": message, "documentation_url": ""} | ({"errors": errors} if errors else {})


@dataclass
class Call:
    hub: object
    token: object
    names: dict
    query: dict
    body: object
    accept: str

    @property
    def login(self):
        return self.token and self.token.login

    @property
    def home(self):
        home = self.hub.hosted.get(f"{self.names['owner']}/{self.names['repo']}".lower())
        return _found(home if home and may_read(home, self.login) else None)

    @property
    def pull(self):
        return _found(self.home.pulls.get(int(self.names.get("pull_number") or self.names["issue_number"])))

    def need_login(self):
        if not self.token:
            raise ApiError(401, "Requires authentication")

    def need_user(self):
        self.need_login()
        if self.login == ACTION:
            raise ApiError(403, NOT_FOR_APPS)

    def need_writer(self):
        self.need_login()
        if self.token.is_read_only:
            raise ApiError(403, NOT_FOR_APPS)


@dataclass
class Paged:
    items: list
    view: object = dict
    total: int | None = None
    """Only a search has one."""
    key: str = ""
    """Where the list stands, if the reply is an object."""


@dataclass
class Redirect:
    location: str


def may_read(home, login):
    return not home.is_private or login == ACTION or login in home.roles


def route(method, template, status=200):
    pattern = re.sub(r"{(\w+_(?:number|id))}", r"(?P<\1>[0-9]+)", template)
    pattern = re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", pattern))
    return lambda function: ROUTES.append((method, template, pattern, status, function))


def _found(value):
    if value is None:
        raise ApiError(404, "Not Found")
    return value


def _with_id(items, text):
    return _found(next((each for each in items if each["id"] == int(text)), None))


def user(login):
    return login and {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _repository(hub, home):
    return home and {"full_name": home.full_name, "clone_url": f"{hub.web}/{home.full_name}.git"}


def _team(name):
    return {"id": TEAMS[name]["id"], "slug": name, "name": name}


def _pull_view(hub, pull):
    return {
        "number": pull.number,
        "state": pull.state,
        "title": pull.title,
        "body": pull.body or None,
        "user": user(pull.author),
        "draft": pull.is_draft,
        "updated_at": pull.updated_at,
        "merge_commit_sha": None,
        "requested_reviewers": [user(each) for each in sorted(pull.asked)],
        "requested_teams": [_team(each) for each in sorted(pull.asked_teams)],
        "head": {"ref": pull.branch, "sha": pull.head, "repo": _repository(hub, pull.source)},
        "base": {"ref": "main", "sha": pull.base, "repo": _repository(hub, pull.home)},
    }


def _checked_body(text):
    if not text.strip():
        raise ApiError(422, "Validation Failed", [{"code": "missing_field", "field": "body"}])
    if len(text) > LONGEST_BODY:
        message = f"Body is too long (maximum is {LONGEST_BODY} characters)"
        raise ApiError(422, "Validation Failed", [{"code": "custom", "field": "body", "message": message}])
    return text


@route("GET", "/user")
def _me(call):
    call.need_user()
    return user(call.login) | {"user_view_type": "private"}


@route("GET", "/user/teams")
def _my_teams(call):
    call.need_user()
    return Paged(sorted(teams_of(call.login)), _team)


@route("GET", "/search/issues")
def _search(call):
    call.need_login()
    pulls = [pull for home in call.hub.hosted.values() if may_read(home, call.login) for pull in home.pulls.values()]
    for term in call.query["q"].split():
        pulls = [pull for pull in pulls if _matches(pull, call.login, *term.split(":", 1))]
    pulls.sort(key=lambda pull: pull.updated_at, reverse=call.query.get("order") != "asc")

    def view(pull):
        home = f"{call.hub.web}/repos/{pull.home.full_name}"
        return {"number": pull.number, "updated_at": pull.updated_at, "draft": pull.is_draft, "repository_url": home}

    return Paged(pulls[: call.hub.search_cap], view, len(pulls))


def _matches(pull, login, qualifier, value):
    login = login if value == "@me" else value
    return {
        "is": value in ("pr", pull.state),
        "draft": value == str(pull.is_draft).lower(),
        "archived": value == "false",
        "repo": value.lower() == pull.home.full_name.lower(),
        "review-requested": login in pull.asked or bool(pull.asked_teams & teams_of(login)),
        "updated": value.startswith("<=") and pull.updated_at <= value[2:],
    }[qualifier]


@route("GET", _REPO + "/pulls")
def _pulls(call):
    pulls = [each for each in call.home.pulls.values() if call.query.get("state", "open") in (each.state, "all")]
    order = "updated_at" if call.query.get("sort") == "updated" else "number"
    pulls.sort(key=lambda pull: getattr(pull, order), reverse=call.query.get("direction") != "asc")
    return Paged(pulls, lambda pull: _pull_view(call.hub, pull))


@route("GET", _REPO + "/commits/{commit_sha}/pulls")
def _pulls_of_commit(call):
    pulls = [each for each in call.home.pulls.values() if each.head == call.names["commit_sha"]]
    return Paged(pulls, lambda pull: _pull_view(call.hub, pull))


@route("GET", _PULL)
def _pull(call):
    pull = call.pull
    if not re.search(r"\.(diff|patch)", call.accept):
        return _pull_view(call.hub, pull)
    files = pull.home.files(pull.base, pull.head)
    diff = "".join(f"diff --git a/{name} b/{name}\n--- a/{name}\n+++ b/{name}\n{files[name]}\n" for name in files)
    if len(files) > 300 or diff.count("\n") > call.hub.longest_diff:
        raise ApiError(406, f"Sorry, the diff exceeded the maximum number of lines ({call.hub.longest_diff})")
    return diff


def _shown_files(hub, pull, commit):
    """GitHub lists 3,000 files at most, and leaves out the patch of a large one."""
    files = list(pull.home.files(pull.base, commit).items())[:3000]
    return {name: patch if patch.count("\n") < hub.longest_diff else "" for name, patch in files}


@route("GET", _PULL + "/files")
def _files(call):
    files = _shown_files(call.hub, call.pull, call.pull.head)
    return Paged([{"filename": name} | ({"patch": patch} if patch else {}) for name, patch in files.items()])


@route("GET", _PULL + "/reviews")
def _reviews(call):
    return Paged(call.pull.reviews)


@route("GET", _PULL + "/reviews/{review_id}")
def _review(call):
    return _with_id(call.pull.reviews, call.names["review_id"])


def _position_faults(files, comment):
    end = comment.get("line")
    start = comment.get("start_line", end)
    if comment["path"] not in files:
        yield "Path could not be resolved"
    elif not (hunk := next((each for each in hunks(files[comment["path"]]) if end in each), None)):
        yield "Pull request review thread line must be part of the diff"
    elif "start_line" in comment and start >= end:
        yield "Pull request review thread start line must precede the end line."
    elif start not in hunk:
        yield "Pull request review thread start line must be part of the same hunk as the line."


def _review_faults(call, event, comments):
    pull, body = call.pull, call.body.get("body", "")
    if event != "COMMENT" and pull.author == call.login:
        yield f"Review Can not {'approve' if event == 'APPROVE' else 'request changes on'} your own pull request"
    if event != "APPROVE" and not (body or comments):
        yield "Body is required"
    if any(len(text) > LONGEST_BODY for text in [body, *(each["body"] for each in comments)]):
        yield f"Body is too long (maximum is {LONGEST_BODY} characters)"
    for comment in comments:
        yield from _position_faults(_shown_files(call.hub, pull, call.body.get("commit_id", pull.head)), comment)


@route("POST", _PULL + "/reviews")
def _post_review(call):
    call.need_writer()
    hub, pull, event, comments = call.hub, call.pull, call.body["event"], call.body.get("comments", [])
    if faults := list(dict.fromkeys(_review_faults(call, event, comments))):
        raise ApiError(422, "Unprocessable Entity", faults)
    review = hub.entry(pull, call.login, call.body.get("body", ""), "pullrequestreview-", "submitted_at")
    review["state"] = {"COMMENT": "COMMENTED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "APPROVE": "APPROVED"}[event]
    review["commit_id"] = call.body.get("commit_id", pull.head)
    pull.reviews.append(review)
    for each in comments:
        place = {"path": each["path"], "line": each["line"], "original_line": each["line"]}
        place |= {"start_line": each.get("start_line"), "pull_request_review_id": review["id"]}
        pull.inline.append(hub.entry(pull, call.login, each["body"], "discussion_r") | place)
    pull.fulfil_request(call.login)
    return review


@route("PUT", _PULL + "/reviews/{review_id}/dismissals")
def _dismiss(call):
    call.need_writer()
    review = _with_id(call.pull.reviews, call.names["review_id"])
    if call.login != ACTION and call.home.roles.get(call.login, "read") in ("read", "triage"):
        raise ApiError(403, "Must have push access to dismiss a review")
    if review["state"] not in ("APPROVED", "CHANGES_REQUESTED") or not call.body.get("message"):
        raise ApiError(422, "Validation Failed", [f"Can not dismiss a {review['state'].lower()} pull request review"])
    review["state"] = "DISMISSED"
    return review


@route("GET", _PULL + "/comments")
def _inline(call):
    return Paged(call.pull.inline, _inline_view)


def _inline_view(comment):
    return {name: value for name, value in comment.items() if name != "line" or value}


@route("GET", _ISSUE)
def _issue(call):
    issue = call.home.issues.get(int(call.names["issue_number"]))
    return issue or {"title": call.pull.title, "body": call.pull.body}


@route("GET", _ISSUE + "/comments")
def _conversation(call):
    return Paged(call.pull.conversation)


@route("POST", _ISSUE + "/comments", 201)
def _say(call):
    call.need_writer()
    call.pull.conversation.append(call.hub.entry(call.pull, call.login, _checked_body(call.body["body"])))
    return call.pull.conversation[-1]


@route("POST", _PULL + "/comments/{comment_id}/replies", 201)
def _reply(call):
    call.need_writer()
    first = _with_id(call.pull.inline, call.names["comment_id"])
    if "in_reply_to_id" in first:
        raise ApiError(422, "Validation Failed", ["Replies to replies are not supported"])
    reply = call.hub.entry(call.pull, call.login, _checked_body(call.body["body"]), "discussion_r")
    call.pull.inline.append(first | reply | {"in_reply_to_id": first["id"]})
    return _inline_view(call.pull.inline[-1])


def _delete(call, kind):
    call.need_writer()
    lists = [getattr(pull, kind) for pull in call.home.pulls.values()]
    comment = _with_id((each for comments in lists for each in comments), call.names["comment_id"])
    next(comments for comments in lists if comment in comments).remove(comment)
    return ""


def _edit(call, kind):
    call.need_writer()
    comments = (each for pull in call.home.pulls.values() for each in getattr(pull, kind))
    comment = _with_id(comments, call.names["comment_id"])
    comment["body"] = _checked_body(call.body["body"])
    return _inline_view(comment)


route("DELETE", _REPO + "/issues/comments/{comment_id}", 204)(lambda call: _delete(call, "conversation"))
route("DELETE", _REPO + "/pulls/comments/{comment_id}", 204)(lambda call: _delete(call, "inline"))
route("PATCH", _REPO + "/issues/comments/{comment_id}")(lambda call: _edit(call, "conversation"))
route("PATCH", _REPO + "/pulls/comments/{comment_id}")(lambda call: _edit(call, "inline"))


@route("GET", _REPO + "/collaborators/{username}/permission")
def _permission(call):
    call.need_login()
    home, login = call.home, call.names["username"].lower()
    if call.login != ACTION and call.login not in home.roles:
        raise ApiError(403, "Must have push access to view collaborator permission.")
    if login not in (*ACCOUNTS, *home.roles):
        raise ApiError(404, f"{login} is not a user")
    role = home.roles.get(login, "none" if home.is_private else "read")
    return {"permission": {"maintain": "write", "triage": "read"}.get(role, role), "role_name": role, "user": None}
