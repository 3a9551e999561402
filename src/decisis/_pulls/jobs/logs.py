"""A job's log as plain text, and its steps, as the runners of GitHub, Gitea and GitLab mark them."""

import re
from typing import NamedTuple

from decisis._core.text import decode

_TIME = r"\ufeff?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z"
_CONTINUED = re.compile(rf"\n{_TIME} [0-9a-f]{{2}}[OE]\+")
"""GitLab breaks a line wherever a chunk of output ended."""
_STAMP = re.compile(rf"^{_TIME}(?: [0-9a-f]{{2}}[OE])?(?: |$)", re.MULTILINE)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,99}[ -/]{0,9}[@-~]|\][^\a\x1b\n]{0,2000}(?:\a|\x1b\\)|\([A-Z])")

_COMMAND_OF_GITLAB = "\x1b[32;1m$ "
_END_OF_GITLABS_SCRIPT = re.compile(r"section_end:\d+:(?:step|build)_script\b")
_STEP = re.compile(r"^(?=(?:##\[group\]|::group::|⭐ )Run )", re.MULTILINE)
_FAILED = re.compile(r"^(?:##\[error\]Process completed with exit code| {0,4}❌ {1,4}Failure - )", re.MULTILINE)
_HAS_ERROR = re.compile(r"^(?:##\[error\]|::error\b)", re.MULTILINE)
_OURS = re.compile(
    r"""\bdecisis["']? (?:review|hook|fix|doc|watch)\b|Run \S{1,200}/decisis@|title=Decisis::|hook id: decisis\b"""
    r"| (?:[0-9a-f]{8}|F-\d{3,9}) · [^\n]{1,200} · (?:suspicion|corroborated|trigger path|impact explained|verified)"
)


class Steps(NamedTuple):
    failed: list[str]
    passed: list[str]


def plain_text(log: bytes) -> str:
    """Without times and colours, which could also stand in the middle of a secret."""
    text = _STAMP.sub("", _CONTINUED.sub("", decode(log)))
    # GitLab marks a command by its colour alone, and `after_script` runs after the one that failed.
    text = _END_OF_GITLABS_SCRIPT.split(text, 1)[0].replace(_COMMAND_OF_GITLAB, "\n##[group]Run ")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in _ESCAPE.sub("", text).split("\n"))


def steps_of(text: str) -> Steps:
    """Each failed step ends where its runner says that it failed. Where none says so, the last one did."""
    steps = _STEP.split(text)
    failed = {number: step[: end.start()] for number, step in enumerate(steps) if (end := _FAILED.search(step))}
    if not failed:
        last = max((number for number, step in enumerate(steps) if _HAS_ERROR.search(step)), default=len(steps) - 1)
        failed = {last: steps[last]}
    return Steps(list(failed.values()), [step for number, step in enumerate(steps) if number not in failed])


def is_ours(step: str) -> bool:
    """It ran Decisis, whose findings must not back themselves."""
    return bool(_OURS.search(step))


def base_merged_into(text: str, head: str) -> str | None:
    """Git names the commit that it checks out, and the subject of GitHub's merge names both parents."""
    found = re.search(
        r"^HEAD is now at ([0-9a-f]{7,64}) (?:Merge ([0-9a-f]{40,64}) into ([0-9a-f]{40,64}))?", text, re.M
    )
    if found and head.startswith(found[1]):
        return ""
    return found[3] if found and found[2] == head else None
