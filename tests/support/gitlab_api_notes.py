"""The GitLab stand-in's notes and discussions, of merge requests and of issues."""

from support import gitlab_entities as entities
from support import gitlab_notes as notes
from support.gitlab_routing import PAGING, PROJECT, Listing, RefusalError, Required, authorize, endpoint, found
from support.gitlab_state import DEVELOPER, MAINTAINER, PLANNER

_PULL, _ISSUE = (f"{PROJECT}/{kind}/:noteable_id" for kind in ("merge_requests", "issues"))
_THREAD = "/discussions/:discussion_id"
_BODY = {"body": Required(str)}
_LINES = {"old_line": int, "new_line": int}
_RANGE_END = {"line_code": str, "type": str} | _LINES
_POSITION = (
    dict.fromkeys(("base_sha", "start_sha", "head_sha"), Required(str))
    | {"position_type": Required(("text", "image", "file")), "new_path": str, "old_path": str}
    | _LINES
    | {"line_range": {"start": _RANGE_END, "end": _RANGE_END}}
)
_ORDER = {"order_by": ("created_at", "updated_at"), "sort": ("asc", "desc")}
_ACTIVITY = {"activity_filter": ("all_notes", "only_comments", "only_activity")}


def _on_both(method, path, parameters=None, job_token=False):
    on_pull = endpoint(method, _PULL + path, parameters, job_token=job_token)
    return lambda function: endpoint(method, _ISSUE + path, parameters)(on_pull(function))


def _parent(asked):
    is_issue = f"/issues/{asked['noteable_id']}/" in asked.url
    parent = (asked.project.issues if is_issue else asked.project.pulls).get(asked["noteable_id"])
    return found(parent and parent.is_open_to(asked.user) and parent, "Issue" if is_issue else "Merge Request")


def _writable_parent(asked):
    """Anyone who can read it may write there, unless it is locked."""
    parent = _parent(asked)
    authorize(not parent.is_locked or parent.project.role(asked.user))
    return parent


def _readable(asked, parent, thread):
    return [each for each in thread if parent.shows(each, asked.user)]


def _thread(asked, parent):
    return found(_readable(asked, parent, parent.discussions.get(asked["discussion_id"], [])), "Discussion")


def _note(asked, parent):
    return found(next((each for each in parent.notes if each.id == asked["note_id"]), None))


def _own_note(asked, parent):
    note = _note(asked, parent)
    authorize(not note.is_system and (note.author == asked.user or parent.project.role(asked.user) >= MAINTAINER))
    return note


def _written(asked, parent, note, as_discussion=False):
    if not note:
        return 202, {"commands_changes": {}, "summary": ["Commands applied"]}
    return entities.discussion(asked.hub, parent, [note]) if as_discussion else entities.note(asked.hub, parent, note)


@_on_both("GET", "/notes", PAGING | _ORDER | _ACTIVITY, job_token=True)
def list_notes(asked):
    parent = _parent(asked)
    hidden = {"only_comments": True, "only_activity": False}.get(asked["activity_filter"])
    wanted = [each for each in parent.notes if each.is_system != hidden]
    wanted.sort(key=lambda each: getattr(each, asked["order_by"] or "created_at"), reverse=asked["sort"] != "asc")
    return Listing(wanted, lambda it: entities.note(asked.hub, parent, it) if parent.shows(it, asked.user) else None)


@_on_both("GET", "/notes/:note_id", job_token=True)
@_on_both("GET", _THREAD + "/notes/:note_id")
def get_note(asked):
    note = _note(asked, parent := _parent(asked))
    found(parent.shows(note, asked.user), "Note")
    return entities.note(asked.hub, parent, note)


@_on_both("POST", "/notes", _BODY | {"internal": bool, "merge_request_diff_head_sha": str})
def create_note(asked):
    parent = _writable_parent(asked)
    is_internal = bool(asked["internal"]) and parent.project.role(asked.user) >= PLANNER
    return _written(asked, parent, notes.create(asked.hub, parent, asked.user, asked["body"], is_internal=is_internal))


@_on_both("PUT", "/notes/:note_id", {"body": str})
def edit_note(asked):
    note = _own_note(asked, parent := _parent(asked))
    body = note.body if asked["body"] is None else asked["body"]
    return _written(asked, parent, notes.edit(asked.hub, parent, asked.user, note, body))


@_on_both("DELETE", "/notes/:note_id")
@_on_both("DELETE", _THREAD + "/notes/:note_id")
def delete_note(asked):
    parent = _parent(asked)
    parent.notes.remove(_own_note(asked, parent))


@_on_both("GET", "/discussions", PAGING | {"sort": str})
def list_discussions(asked):
    """Always oldest first: glab sends `sort`, and GitLab ignores it."""
    parent = _parent(asked)
    threads = [_readable(asked, parent, each) for each in parent.discussions.values()]
    return Listing(threads, lambda each: entities.discussion(asked.hub, parent, each) if each else None)


@_on_both("GET", _THREAD)
def get_discussion(asked):
    parent = _parent(asked)
    return entities.discussion(asked.hub, parent, _thread(asked, parent))


@endpoint("POST", _PULL + "/discussions", _BODY | {"position": _POSITION})
@endpoint("POST", _ISSUE + "/discussions", _BODY)
def create_discussion(asked):
    parent = _writable_parent(asked)
    note = notes.create(asked.hub, parent, asked.user, asked["body"], is_thread=True, position=asked["position"])
    return _written(asked, parent, note, as_discussion=True)


@_on_both("POST", _THREAD + "/notes", _BODY)
def reply(asked):
    parent = _writable_parent(asked)
    return _written(asked, parent, notes.reply(asked.hub, parent, asked.user, asked["body"], _thread(asked, parent)))


def _may_resolve(asked, parent):
    """Having started a thread is not enough to resolve it."""
    return asked.user == parent.author or parent.project.role(asked.user) >= DEVELOPER


@_on_both("PUT", _THREAD + "/notes/:note_id", {"body": str, "resolved": bool})
def edit_or_resolve_note(asked):
    if asked["resolved"] is None and asked["body"] is None:
        raise RefusalError(400, error="body, resolved are missing, exactly one parameter must be provided")
    if asked["resolved"] is None:
        return edit_note(asked)
    if asked["body"] is not None:
        raise RefusalError(400, error="body, resolved are mutually exclusive")
    note = _note(asked, parent := _parent(asked))
    authorize(asked.user == note.author or _may_resolve(asked, parent))
    if note.is_system or not note.type:
        raise RefusalError(400, "400 Bad request - Note is not resolvable")
    notes.resolve(asked.hub, parent, [note], asked.user, asked["resolved"])
    return entities.note(asked.hub, parent, note)


@_on_both("PUT", _THREAD, {"resolved": Required(bool)})
def resolve_discussion(asked):
    thread = _thread(asked, parent := _parent(asked))
    authorize(thread[0].type and _may_resolve(asked, parent))
    notes.resolve(asked.hub, parent, thread, asked.user, bool(asked["resolved"]))
    return entities.discussion(asked.hub, parent, thread)
