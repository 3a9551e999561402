"""What GitLab does when a note is written or edited, or a push moves it: validation, quick actions and positions."""

import hashlib
import json
import re
from datetime import timedelta

from markdown_it import MarkdownIt

from support import gitlab_positions as positions
from support.gitlab_routing import RefusalError
from support.gitlab_state import DEVELOPER, Note

LONGEST_NOTE = 1_000_000
_QUICK_ACTIONS = """
    approve assign assign_reviewer award cc clone close confidential copy_metadata done draft due duplicate estimate
    label labels lock merge milestone move react ready reassign rebase relabel relate remove_label remove_milestone
    remove_reviewer reopen request_review reviewer shrug spend submit_review subscribe tableflip target_branch title
    todo unapprove unassign unassign_reviewer unlabel unlock unsubscribe
"""
_CODE_OR_COMMAND = re.compile(rf"(?ims)`.+?`|^/({'|'.join(_QUICK_ACTIONS.split())})(?: [^\n]*)?(?:\s*\n|$)")
_TEXT_POSITION = ("base_sha", "start_sha", "head_sha", "old_path", "new_path", "position_type")
_RANGE_END = {"line_code", "type", "old_line", "new_line"}
_SERVER_ERROR = "500 Internal Server Error"


def quick_actions(body):
    """The text that is stored, and the commands. They count only in a paragraph that is in no list or quotation."""
    lines, commands = re.findall(r"[^\n]*\n|[^\n]+", body.replace("\r", "")), []

    def take(match):
        commands.extend([match[0].strip()] if match[1] else [])
        return "" if match[1] else match[0]

    tokens = MarkdownIt().enable("table").parse("".join(lines)) if re.search(r"^/", body, re.M) else []
    for start, end in reversed([each.map for each in tokens if each.type == "paragraph_open" and not each.level]):
        lines[start:end] = [_CODE_OR_COMMAND.sub(take, "".join(lines[start:end]))]
    return "".join(lines).rstrip(), commands


def _run(hub, parent, who, commands):
    """A command leaves the text even if its writer may not give it. Only a few have an effect here."""
    hub.quick_actions += [(who, each) for each in commands]
    names = {each.split()[0].lower() for each in commands}
    if "/close" in names and (who == parent.author or parent.project.role(who) >= DEVELOPER):
        parent.state = "closed"
    if "/approve" in names and parent.type_name == "MergeRequest" and parent.project.role(who) >= DEVELOPER:
        approve(hub, parent, who)


def approve(hub, pull, who):
    pull.approvals[who] = hub.now()
    if who in pull.reviewers:
        pull.reviewers[who]["state"] = "approved"
    store(hub, pull, who, "approved this merge request", is_system=True)


def store(hub, parent, who, body, discussion=None, **fields):
    number, now = hub.next_id(), hub.now()
    note = Note(number, discussion or hashlib.sha1(b"%d" % number).hexdigest(), who, body, now, now, **fields)
    parent.notes.append(note)
    _touch(parent, now)
    return note


def _touch(parent, now):
    """GitLab spares its database: a note does not move `updated_at` within a minute of the last time that it moved."""
    if now - parent.updated_at > timedelta(minutes=1):
        parent.updated_at = now


def _refuse(errors):
    listed = ", ".join(f":{name}=>{json.dumps(messages)}" for name, messages in errors.items())
    raise RefusalError(400, f"400 Bad request - Note {{{listed}}}")


def _text_errors(body):
    if len(body or "") > LONGEST_NOTE:
        return {"note": [f"is too long (maximum is {LONGEST_NOTE} characters)"]}
    return {} if (body or "").strip() else {"note": ["can't be blank"]}


def create(hub, parent, who, body, *, is_thread=False, position=None, is_internal=False):
    """None if the text held nothing but quick actions."""
    fields, errors = {"type": "DiscussionNote" if is_thread else None}, _text_errors(body)
    if position is not None:
        fields, faults = _placed(parent, position)
        errors |= faults
    if errors:
        _refuse(errors)
    note = _write(hub, parent, who, body, is_internal=is_internal, **fields)
    if note and position and position["position_type"] == "text":
        _keep_diff(parent, note.original_position)
    return note


def _write(hub, parent, who, body, **fields):
    text, commands = quick_actions(body)
    note = store(hub, parent, who, text, **fields) if text else None
    _run(hub, parent, who, commands)
    return note


def _placed(pull, given):
    folder, position = pull.project.folder, {name: given.get(name) for name in _TEXT_POSITION}
    is_text, errors = given["position_type"] == "text", {}
    if is_text:
        position |= {name: given.get(name) for name in ("old_line", "new_line", "line_range")}
    fields = {"type": "DiffNote", "position": position, "original_position": position}
    is_complete = all(positions.refs_of(position)) and positions.paths_of(position)
    if not is_complete or (is_text and position["old_line"] is None and position["new_line"] is None):
        errors["position"] = ["is incomplete"]
    elif not _fits_schema(position.get("line_range")):
        errors["position"] = ["must be a valid json schema"]
    if not pull.is_prepared:
        errors["noteable"] = ["doesn't support new-style diff notes"]
    if is_text and is_complete and positions.refs_of(position) != pull.refs:
        if not positions.has_commits(folder, *positions.refs_of(position)):
            raise RefusalError(500, _SERVER_ERROR)
        # Older commits are no fault: the note moves to today's diff, or is out of date from the start.
        position = positions.trace(folder, position, pull.refs, positions.paths_of(position)) or position
    if is_text and not (is_complete and positions.has_line(folder, positions.file_at(folder, position), position)):
        errors = {"line_code": ["can't be blank", "must be a valid line code"]} | errors
    return fields | {"position": position}, errors


def _fits_schema(line_range):
    """Nothing else of a range is checked: it need not be in the diff."""
    ends = (line_range or {}).values()
    return (line_range or {}).keys() <= {"start", "end"} and all(
        isinstance(end, dict) and end.keys() <= _RANGE_END and end.get("line_code", "") is not None for end in ends
    )


def _keep_diff(pull, position):
    """GitLab copies the hunk after it has stored the note, from a diff that may differ from the one that it checked."""
    find = positions.stored_file_at if positions.refs_of(position) == pull.refs else positions.file_at
    if not positions.has_line(pull.project.folder, find(pull.project.folder, position), position):
        raise RefusalError(500, _SERVER_ERROR)


def reply(hub, parent, who, body, thread):
    """A reply makes a thread of a lone comment. It has the thread's position, and is resolved if the thread is."""
    first = thread[0]
    if first.is_system and not first.type:
        raise RefusalError(400, "400 Bad request - Discussion can not be replied to.")
    if errors := _text_errors(body):
        _refuse(errors)
    first.type = first.type or "DiscussionNote"
    is_resolved = all(each.resolved_by for each in thread if not each.is_system)
    resolution = {"resolved_by": who, "resolved_at": hub.now()} if is_resolved else {}
    return _write(hub, parent, who, body, **_in_thread(first), **resolution)


def _in_thread(first):
    return {
        name: getattr(first, name) for name in ("discussion", "type", "position", "original_position", "is_internal")
    }


def edit(hub, parent, who, note, body):
    """None if the text held nothing but quick actions, which deletes the note."""
    if errors := _text_errors(body):
        _refuse(errors)
    note.body, commands = quick_actions(body)
    note.updated_at = hub.now()
    _touch(parent, note.updated_at)
    _run(hub, parent, who, commands)
    return note if note.body else parent.notes.remove(note)


def resolve(hub, parent, notes, who, is_resolved):
    for note in notes:
        if not note.is_system and bool(note.resolved_by) != is_resolved:
            note.resolved_by, note.resolved_at = (who, hub.now()) if is_resolved else (None, None)
    if is_resolved and all(each.resolved_by for each in parent.notes if each.type and not each.is_system):
        store(hub, parent, who, "resolved all threads", is_system=True)


def follow_push(hub, pull, before, who):
    """A thread that is out of date keeps its position for good, even if the line comes back."""
    threads = [each for each in pull.discussions.values() if each[0].position]
    threads = [each for each in threads if positions.refs_of(each[0].position) == before]
    paths = tuple(sorted({path for each in threads for path in positions.paths_of(each[0].original_position)}))
    for thread in threads:
        position = thread[0].position
        if position["position_type"] != "text":
            moved = position | pull.refs._asdict()
        elif not (moved := positions.trace(pull.project.folder, position, pull.refs, paths)):
            link = f"/{pull.project.path}/-/merge_requests/{pull.iid}/diffs?diff_id={pull.versions[-1].id}"
            text = f"changed this line in [version {len(pull.versions)} of the diff]({link})"
            if pull.project.settings["resolve_outdated_diff_discussions"]:
                resolve(hub, pull, thread, who, True)
            store(hub, pull, who, text, is_system=True, **_in_thread(thread[0]))
            continue
        for note in thread:
            note.position = moved
