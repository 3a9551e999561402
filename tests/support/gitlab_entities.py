"""The JSON of the GitLab stand-in, after the classes in GitLab's `lib/api/entities`."""

from support.gitlab_state import BOTS, DEVELOPER, user_id
from support.stand_in import git

LARGEST_PATCH = 200 * 1024


def time(value):
    return value and value.strftime("%Y-%m-%dT%H:%M:%S.000Z")


def user(hub, name):
    """It does not tell whether the user is a bot."""
    fields = {"username": name, "name": name.title(), "state": "active", "locked": False, "avatar_url": None}
    return {"id": user_id(name), "web_url": f"{hub.external_url}/{name}"} | fields


def full_user(hub, name):
    return user(hub, name) | {"bot": name in BOTS}


def project(hub, it, viewer=None):
    """Without a token, it has neither `visibility` nor any setting."""
    namespace, _, name = it.path.rpartition("/")
    url = f"{hub.external_url}/{it.path}"
    kind = "group" if namespace.split("/")[0] in hub.groups else "user"
    fields = {
        "id": it.id,
        "description": None,
        "name": name,
        "name_with_namespace": it.path.replace("/", " / "),
        "path": name,
        "path_with_namespace": it.path,
        "default_branch": "main",
        "ssh_url_to_repo": f"git@127.0.0.1:{it.path}.git",
        "http_url_to_repo": f"{url}.git",
        "web_url": url,
        "namespace": {"path": namespace.split("/")[-1], "kind": kind, "full_path": namespace},
    }
    if not viewer:
        return fields
    fields |= {
        "visibility": "private" if it.is_private else "public",
        "archived": False,
        "empty_repo": False,
    } | it.settings
    # The group's access is that of the project's own group, with what that inherits.
    inherited = (members.get(viewer, 0) for group, members in hub.groups.items() if it.path.startswith(f"{group}/"))
    levels = {"project_access": it.members.get(viewer), "group_access": max(inherited, default=0)}
    fields["permissions"] = {key: {"access_level": level} if level else None for key, level in levels.items()}
    return fields | ({"forked_from_project": project(hub, it.forked_from)} if it.forked_from else {})


def web_url(hub, it):
    return f"{hub.external_url}/{it.project.path}/-/{it.route}/{it.iid}"


def simple_issuable(hub, it):
    fields = {"id": it.id, "iid": it.iid, "project_id": it.project.id, "title": it.title, "state": it.state}
    times = {"created_at": time(it.created_at), "updated_at": time(it.updated_at)}
    return fields | times | {"description": it.description, "web_url": web_url(hub, it)}


def _issuable(hub, it):
    short = f"{it.sigil}{it.iid}"
    return simple_issuable(hub, it) | {
        "author": user(hub, it.author),
        "assignee": None,
        "assignees": [],
        "labels": [],
        "milestone": None,
        "upvotes": 0,
        "downvotes": 0,
        "user_notes_count": sum(not each.is_system for each in it.notes),
        "discussion_locked": it.is_locked or None,
        "references": {"short": short, "relative": short, "full": it.project.path + short},
    }


def issue(hub, it):
    return _issuable(hub, it) | {"confidential": it.is_confidential, "type": "ISSUE", "issue_type": "issue"}


def listed_merge_request(hub, it):
    """It has no `diff_refs`, and names the source project only by its id."""
    status = "not_open" if it.state != "opened" else "draft_status" if it.is_draft else "mergeable"
    return _issuable(hub, it) | {
        "author": full_user(hub, it.author),
        "source_branch": it.branch,
        "target_branch": it.target_branch,
        "source_project_id": it.source and it.source.id,
        "target_project_id": it.project.id,
        "reviewers": [user(hub, name) for name in it.reviewers],
        "draft": it.is_draft,
        "work_in_progress": it.is_draft,
        "sha": it.refs.head_sha,
        "merge_commit_sha": it.merge_commit,
        "squash_commit_sha": None,
        "merged_at": time(it.merged_at),
        "prepared_at": time(it.created_at) if it.is_prepared else None,
        "detailed_merge_status": status if it.is_prepared else "preparing",
        "has_conflicts": False,
        "reference": f"!{it.iid}",
    }


def merge_request(hub, it, viewer):
    latest = next((each for each in pipelines_of(it) if each.sha == it.refs.head_sha or each.pull), None)
    return listed_merge_request(hub, it) | {
        "diff_refs": it.refs._asdict() if it.is_prepared else None,
        "head_pipeline": latest and pipeline(hub, latest),
        "user": {"can_merge": it.project.role(viewer) >= DEVELOPER},
    }


def pipelines_of(pull):
    """Those of every commit that it has had, in both projects. Its own come before its branch's, newest first."""
    everywhere = {*pull.project.pipelines, *(pull.source or pull.project).pipelines}
    heads = {each.refs.head_sha for each in pull.versions}
    of_branch = [each for each in everywhere if (each.project, each.ref) == (pull.source, pull.branch)]
    own = [each for each in everywhere if each.pull is pull] + [each for each in of_branch if each.sha in heads]
    return sorted(
        (each for each in own if each.source != "parent_pipeline"), key=lambda each: (not each.pull, -each.id)
    )


def version(pull, it):
    shas = {name.replace("_", "_commit_"): sha for name, sha in it.refs._asdict().items()}
    return {"id": it.id, "created_at": time(it.created_at), "merge_request_id": pull.id, "state": "collected"} | shas


def diff(it, is_collapsed=False):
    is_too_large = len(it.text.encode()) >= LARGEST_PATCH
    text = {"diff": "" if is_collapsed or is_too_large else it.text, "too_large": is_too_large}
    flags = {"new_file": it.status == "A", "renamed_file": it.status == "R", "deleted_file": it.status == "D"}
    modes = {name: mode.lstrip("0") or "0" for name, mode in zip(("a_mode", "b_mode"), it.modes, strict=True)}
    paths = {"old_path": it.old_path, "new_path": it.new_path}
    return text | {"collapsed": is_collapsed and not is_too_large, "generated_file": False} | paths | modes | flags


def commit(hub, home, sha):
    names = ("id", "parent_ids", "title", "author_name", "author_email", "authored_date", "committed_date", "message")
    values = git(home.folder, "log", "-1", "--format=%H%x00%P%x00%s%x00%an%x00%ae%x00%aI%x00%cI%x00%B", sha)
    fields = dict(zip(names, values.removesuffix("\n").split("\0"), strict=True))
    fields |= {"short_id": fields["id"][:8], "parent_ids": fields["parent_ids"].split()}
    return fields | {"web_url": f"{hub.external_url}/{home.path}/-/commit/{fields['id']}"}


def note(hub, parent, it):
    """It has no address of its own, and does not name its discussion."""
    fields = {
        "id": it.id,
        "type": it.type,
        "body": it.body,
        "author": user(hub, it.author),
        "created_at": time(it.created_at),
        "updated_at": time(it.updated_at),
        "system": it.is_system,
        "noteable_id": parent.id,
        "noteable_iid": parent.iid,
        "noteable_type": parent.type_name,
        "project_id": parent.project.id,
        "resolvable": bool(it.type and not it.is_system),
        "confidential": it.is_internal,
        "internal": it.is_internal,
        "imported": False,
        "commands_changes": {},
    }
    if fields["resolvable"]:
        by = it.resolved_by and user(hub, it.resolved_by)
        fields |= {"resolved": bool(by), "resolved_by": by, "resolved_at": time(it.resolved_at)}
    return fields | ({"commit_id": None, "position": it.position} if it.position else {})


def discussion(hub, parent, notes):
    first = notes[0]
    return {"id": first.discussion, "individual_note": not first.type, "notes": [note(hub, parent, n) for n in notes]}


def pipeline(hub, it):
    fields = {"id": it.id, "iid": it.project.pipelines.index(it) + 1, "project_id": it.project.id, "sha": it.sha}
    fields |= {"ref": it.ref, "status": it.status, "source": it.source}
    times = {"created_at": time(it.created_at), "updated_at": time(it.created_at)}
    return fields | times | {"web_url": f"{hub.external_url}/{it.project.path}/-/pipelines/{it.id}"}


def job(hub, it):
    run = it.pipeline
    fields = {"id": it.id, "name": it.name, "status": it.status, "stage": "test", "ref": run.ref, "tag": False}
    fields |= {"allow_failure": it.allow_failure, "created_at": time(run.created_at), "pipeline": pipeline(hub, run)}
    fields |= {"web_url": f"{hub.external_url}/{run.project.path}/-/jobs/{it.id}", "commit": {"id": run.sha}}
    fields |= {"failure_reason": it.failure_reason} if it.status == "failed" else {}
    return fields | ({"downstream_pipeline": pipeline(hub, it.downstream)} if it.downstream else {})
