"""`pr.diff` and `pr.diff.ranges.txt`."""

from collections.abc import Iterator

from decisis._repo.change import Change, ChangedFile
from decisis._repo.diff import Hunk, quoted


def masked_diff(change: Change) -> str:
    """Of the files that were read."""
    return "".join(f"{row}\n" for file in change.readable if file.hunks for row in _file(change, file))


def ranges(change: Change) -> str:
    spans = ((file.path, hunk.head_lines) for file in change.files for hunk in file.all_hunks)
    return "".join(f"{quoted(path)}\tL{lines[0]}-L{lines[-1]}\n" for path, lines in spans if lines)


def _file(change: Change, file: ChangedFile) -> Iterator[str]:
    old, new = quoted(f"a/{file.old_path}"), quoted(f"b/{file.path}")
    yield f"diff --git {old} {new}"
    if file.status == "added":
        yield f"new file mode {change.span.head.entries[file.path].mode}"
    elif file.status == "deleted":
        yield f"deleted file mode {change.span.base.entries[file.old_path].mode}"
    elif file.path != file.old_path:
        yield from (f"rename from {quoted(file.old_path)}", f"rename to {quoted(file.path)}")
    yield f"--- {'/dev/null' if file.status == 'added' else old}"
    yield f"+++ {'/dev/null' if file.status == 'deleted' else new}"
    for hunk in file.hunks:
        yield from _hunk(file, hunk)


def _hunk(file: ChangedFile, hunk: Hunk) -> Iterator[str]:
    first = hunk.lines[0]
    old, new = (sum(line.tag != other for line in hunk.lines) for other in "+-")
    yield f"@@ -{first.old - (not old)},{old} +{first.new - (not new)},{new} @@"
    for line in hunk.lines:
        yield line.tag + file.text_of(line)
        ends_old = line.tag == "-" and file.open_ends[0] and line.old == len(file.old_lines)
        if ends_old or (line.tag != "-" and file.open_ends[1] and line.new == len(file.new_lines)):
            yield "\\ No newline at end of file"
