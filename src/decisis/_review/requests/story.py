"""What people say about a change: its description, its known risks, and their comments on its files."""

import posixpath
from collections.abc import Collection, Mapping, Sequence
from heapq import nsmallest

from decisis._core.text import clip, digest, first_few
from decisis._models.sections import section
from decisis._review.inputs import ReviewInputs
from decisis._review.result import EntrySummary

_LONGEST_DESCRIPTION = 16_000
_LONGEST_TICKET = 6_000
_LONGEST_GIST = 1_500
_LONGEST_COMMENTS = 4_000
_MOST_FILES = 60
_MOST_SYMBOLS = 5


def message_hashes(inputs: ReviewInputs) -> list[str]:
    """One for each commit message."""
    return [digest(message)[:12] for message in inputs.change.target.messages]


def description_section(inputs: ReviewInputs, paths: Sequence[str], seen: Collection[str]) -> str:
    """Of the commit messages that an earlier review has `seen`, the gist is enough."""
    change = inputs.change
    marked = list(zip(message_hashes(inputs), change.target.messages, strict=True))
    text = change.description
    if old := [inputs.code.mask(message) for mark, message in marked if mark in seen]:
        new = [inputs.code.mask(message) for mark, message in marked if mark not in seen]
        text = "\n\n".join(filter(None, [change.intent, _gist(old, paths), *new]))
    rest = "\n[the rest of the description is left out]" if len(text) > _LONGEST_DESCRIPTION else ""
    text = "\n\n".join(filter(None, [text[:_LONGEST_DESCRIPTION] + rest, tickets_text(inputs)]))
    return section("DESCRIPTION", text) if text else ""


def tickets_text(inputs: ReviewInputs) -> str:
    return "\n\n".join(
        f"{each.site} ticket {each.key}, of which this change may be only a part: {clip(each.text, _LONGEST_TICKET)}"
        for each in inputs.options.tickets
        if each.text
    )


def _gist(messages: Sequence[str], paths: Sequence[str]) -> str:
    """As far as there is room: the subjects, the paragraphs that name these files, and then the others."""
    names = [posixpath.basename(path) for path in paths]
    paragraphs = [(n > 0, clip(text, 600)) for message in messages for n, text in enumerate(message.split("\n\n"))]

    def lateness(index: int) -> tuple[bool, bool]:
        is_body, text = paragraphs[index]
        return is_body, not any(name in text for name in names)

    room, kept = _LONGEST_GIST, []
    for index in sorted(range(len(paragraphs)), key=lateness):
        room -= len(paragraphs[index][1]) + 2
        if room < 0:
            break
        kept.append(index)
    note = ["[earlier commit messages are shortened]"] if room < 0 else []
    return "\n\n".join([*(paragraphs[index][1] for index in sorted(kept)), *note])


def risks_section(risks: Sequence[EntrySummary]) -> str:
    rows = [f"{each.id} ({each.severity}, {each.remark}) {each.place}: {each.claim}" for each in risks]
    return section("KNOWN RISKS", "\n".join(rows)) if rows else ""


def comments_on(inputs: ReviewInputs, path: str) -> str:
    """The end of a long talk is kept, as that is where it stands now."""
    text = inputs.options.pull_comments.get(path, "").strip()
    return text if len(text) <= _LONGEST_COMMENTS else f"[earlier comments are left out]\n{text[-_LONGEST_COMMENTS:]}"


def comments_sections(inputs: ReviewInputs, paths: Sequence[str]) -> str:
    """One for each file, so that a comment cannot pass itself off as being on another. The conversation has no path."""
    said = ((path or "the whole change", comments_on(inputs, path)) for path in ("", *paths))
    return "".join(section("COMMENTS", f"On {place}:\n{text}") for place, text in said if text)


def changed_files_section(
    inputs: ReviewInputs, paths: Sequence[str], symbols: Mapping[str, Sequence[str]] | None = None
) -> str:
    """Without these names, a test or a migration in another request would be reported as missing.

    The request's own files are among them, so that the list is the same in every request.
    """
    change = inputs.change
    if change.all_paths <= {*paths, *(change.by_path[path].old_path for path in paths)}:
        return ""
    more = [f"and {len(change.all_paths) - _MOST_FILES:,} more"] if len(change.all_paths) > _MOST_FILES else []
    symbols = symbols or {}
    listed = sorted(nsmallest(_MOST_FILES, change.all_paths, key=lambda path: (not symbols.get(path), path)))
    rows = (f"{path}: {first_few(names, _MOST_SYMBOLS)}" if (names := symbols.get(path)) else path for path in listed)
    return section("CHANGED FILES", "\n".join([*rows, *more]))
