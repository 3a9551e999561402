"""Which lines of a diff GitLab takes a note on, and where a push moves it. It reads git's output, not our parser's.

The rules are those of `DiffNote`, and of `Position`, `LinesUnfolder` and `PositionTracer` in `Gitlab::Diff`.
"""

import re
import subprocess
from dataclasses import dataclass
from functools import cache

from support.gitlab_state import DiffRefs
from support.stand_in import git


@dataclass(frozen=True)
class FileChange:
    old_path: str
    new_path: str
    """The same as the old one for a file that was added or deleted."""
    status: str
    modes: tuple
    text: str
    lines: tuple
    """The old and the new number of each line of the hunks. An added line has no old one, a removed line no new one."""

    def follow(self, number, side=0):
        """An old line's new number, or with `side=1` a new line's old one. None if the other side lacks the line."""
        shift = 0
        for pair in self.lines:
            if pair[side] is not None and pair[side] >= number:
                if pair[side] == number:
                    return pair[1 - side]
                break
            shift += (pair[side] is None) - (pair[1 - side] is None)
        return number + shift


@cache
def changes(folder, old, new, paths=()):
    """With `paths`, git sees only those files: a rename of which one name is missing is an addition or a deletion."""
    diff = ["--literal-pathspecs", "diff", "-M30%", "-U3", "--no-color", "--no-ext-diff"]
    fields = iter(git(folder, *diff, "--raw", "-z", old, new, "--", *paths).split("\0")[:-1])
    patch = git(folder, *diff, old, new, "--", *paths)
    # A file that changes its type has two parts under one header.
    parts = dict(re.findall(r"^diff --git ([^\n]*)(.*?)(?=^diff --git |\Z)", patch, re.M | re.S))
    found = []
    for part in parts.values():
        old_mode, new_mode, _, _, status = next(fields).lstrip(":").split()
        old_path = next(fields)
        new_path = next(fields) if status[0] == "R" else old_path
        text = (re.search(r"^(@@|Binary files) .*", part, re.M | re.S) or [""])[0]
        found.append(FileChange(old_path, new_path, status[0], (old_mode, new_mode), text, tuple(_numbered(text))))
    return found


def _numbered(text):
    for row in text.split("\n"):
        if header := re.match(r"@@ -(\d+)\S* \+(\d+)", row):
            old, new = map(int, header.groups())
        elif row[:1] in ("+", "-", " "):
            yield None if row[0] == "+" else old, None if row[0] == "-" else new
            old, new = old + (row[0] != "+"), new + (row[0] != "-")


def refs_of(position):
    return DiffRefs(*(position[name] for name in DiffRefs._fields))


def paths_of(position):
    return tuple(sorted({position["old_path"], position["new_path"]} - {None, ""}))


def has_commits(folder, *shas):
    command = ["git", "rev-list", "--no-walk", "--end-of-options", *(f"{sha}^{{commit}}" for sha in shas), "--"]
    return subprocess.run(command, cwd=folder, capture_output=True).returncode == 0


@cache
def merge_base(folder, start, head):
    return git(folder, "merge-base", start, head).strip()


def file_at(folder, position):
    """The file that the position's own commits and paths give."""
    base, start, head = refs_of(position)
    base = start if start == base else merge_base(folder, start, head)
    return next(iter(changes(folder, base, head, paths_of(position))), None)


def stored_file_at(folder, position):
    """The same from the whole diff that a merge request has stored, in which every rename is known."""
    files = changes(folder, position["base_sha"], position["head_sha"])
    return next((each for each in files if {each.old_path, each.new_path} & {*paths_of(position)}), None)


def has_line(folder, file, position):
    """Both numbers must fit. An unchanged line outside the hunks counts too, if the file has any hunk."""
    old, new = position["old_line"], position["new_line"]
    if not file or (old, new) in file.lines:
        return bool(file)
    if old is None or new is None or file.status in "AD" or not file.lines or file.follow(old) != new:
        return False
    text = git(folder, "show", f"{merge_base(folder, position['start_sha'], position['head_sha'])}:{file.old_path}")
    return 1 <= old <= len(text.removesuffix("\n").split("\n"))


def trace(folder, position, refs, paths):
    """The position in the diff of `refs`, or None if it is out of date there."""
    before, old, new = refs_of(position), position["old_line"], position["new_line"]
    old_path, old = _carried(changes(folder, before.base_sha, refs.base_sha, paths), position["old_path"], old)
    new_path, new = _carried(changes(folder, before.head_sha, refs.head_sha, paths), position["new_path"], new)
    files = changes(folder, refs.base_sha, refs.head_sha, paths)
    if position["new_line"] is None:
        file = next((each for each in files if each.old_path == old_path), None)
        is_there = file and old and file.follow(old) is None
    else:
        file = next((each for each in files if each.new_path == new_path), None)
        is_there = file and new
        old = file.follow(new, side=1) if is_there and position["old_line"] is None else old
    if not is_there:
        return None
    # As in GitLab by default, `line_range` stays as it was.
    moved = position | refs._asdict() | {"old_path": file.old_path, "new_path": file.new_path}
    moved |= {"old_line": old, "new_line": new}
    return moved if has_line(folder, file, moved) else None


def _carried(files, path, line):
    file = next((each for each in files if each.old_path == path), None)
    return (file.new_path, line and file.follow(line)) if file else (path, line)
