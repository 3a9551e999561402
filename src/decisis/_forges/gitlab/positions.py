"""Where a comment goes. GitLab finds a line by both its numbers, in a file that it finds by both its names."""

import hashlib
from collections.abc import Mapping

from decisis._core.errors import InputError
from decisis._forges.gitlab.data import DiffData, DiffRefs
from decisis._forges.protocol import InlineComment, PositionError
from decisis._repo.diff import DiffLine, Hunk, parse_diff


def hunks_of(file: DiffData) -> list[Hunk]:
    try:
        return parse_diff(b"diff --git a/file b/file\n" + file.diff.encode(errors="replace"))[0].hunks
    except InputError:
        return []


def position_of(comment: InlineComment, files: Mapping[str, DiffData], refs: DiffRefs) -> dict[str, object]:
    """From GitLab's own diff: with a wrong old name, it stores a note that it cannot show."""
    file = files.get(comment.path)
    lines = [line for hunk in hunks_of(file) for line in hunk.lines] if file else []
    in_head = {line.new: line for line in lines if line.tag != "-"}
    removed = {line.old: line for line in lines if line.tag == "-"}
    last = removed.get(comment.removed_line) or in_head.get(comment.end)
    if not (file and last):
        raise PositionError(f"GitLab's diff does not have line {comment.end} of {comment.path}.", comment=comment)
    position = {"position_type": "text", "old_path": file.old_path, "new_path": file.new_path, **refs.model_dump()}
    if last.tag != "-" and (first := in_head.get(comment.start, last)) != last:
        position["line_range"] = {"start": _end_of_range(file, first), "end": _end_of_range(file, last)}
    return position | _numbers(last)


def _numbers(line: DiffLine) -> dict[str, int]:
    """An added line has only its new number, a removed one only its old, and an unchanged one needs both."""
    return ({} if line.tag == "+" else {"old_line": line.old}) | ({} if line.tag == "-" else {"new_line": line.new})


def _end_of_range(file: DiffData, line: DiffLine) -> dict[str, object]:
    name = hashlib.sha1(file.new_path.encode(errors="replace"), usedforsecurity=False).hexdigest()
    # GitLab counts from the hunk's header, which for a new file says 0.
    old = 0 if file.diff.startswith("@@ -0,0 ") else line.old
    return {"line_code": f"{name}_{old}_{line.new}", "type": "new" if line.tag == "+" else "old", **_numbers(line)}
