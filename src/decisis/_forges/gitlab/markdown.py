"""What GitLab acts on in a note: quick actions such as `/merge`, mentions, and references."""

import re
from collections.abc import Iterator

_FENCE = r" {0,3}(`{3,})[^`]*"
_QUICK_ACTION = r"\s*/\w+(?:\s|$)"
_INERT = r"\\[\\`\]<]|(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`)|<!--.*?-->|\]\(https?://[^\s)]*\)|&#8203;"
_REFERENCE = (
    r"@(?=[\w.])|[#!$&](?=\d)|[%~](?=[\w\"])"
    # A commit, and the key of an issue in a tracker that the project is tied to.
    r"|\b(?<!&#8203;)(?=\d{0,63}[a-f])[0-9a-f](?=[0-9a-f]{6,63}\b)|(?<=[A-Z][A-Z_0-9])-(?=\d)"
    r"|\b(?:vulnerability|feature_flag|iteration|cadence|issue|epic|work_item|wiki_page|contact):(?=[\w\"])"
)


def defused(body: str) -> str:
    """It reads the same, and its code stays exactly as it is. To defuse it again changes nothing."""
    return "\n".join(_defused_lines(iter(body.replace("\r", "").split("\n"))))


def _defused_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if fence := re.fullmatch(_FENCE, line):
            yield from _defused_code([line, *_until_closed(lines, fence[1])])
        else:
            yield re.sub(r"^(\s*)/", r"\1\\/", re.sub(f"(?P<inert>{_INERT})|{_REFERENCE}", _broken, line))


def _until_closed(lines: Iterator[str], ticks: str) -> Iterator[str]:
    for line in lines:
        yield line
        if re.fullmatch(rf" *{ticks}`*\s*", line):
            return


def _defused_code(block: list[str]) -> list[str]:
    """Older versions find code with a pattern, which a fence inside the code misleads.

    They run only what starts a line, and Markdown takes a fence's indent off each line of its code.
    """
    is_risky = any(line.startswith("/") and re.match(_QUICK_ACTION, line) for line in block)
    return [f" {line}" for line in block] if is_risky else block


def _broken(match: re.Match[str]) -> str:
    """With a space of no width."""
    return match["inert"] or f"{match[0]}&#8203;"
