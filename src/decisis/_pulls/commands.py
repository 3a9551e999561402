"""What people can tell Decisis in a comment: to dismiss a finding, to remember something, or to answer a question.

Each starts a line with `decisis:`, so that to quote or to fence someone's command is not to give one.
"""

import re
from typing import NamedTuple

from decisis._core.text import squeeze

_START = r"^ {0,3}decisis:"
_END_OF_WORD = r"(?:[ :\t]+|$)"
_DISMISS = re.compile(rf"{_START} ?dismiss{_END_OF_WORD}(.*)", re.I | re.MULTILINE)
_REMEMBER = re.compile(rf"{_START} ?remember(?:[ :,\t]+|$)\s*(.*?)(?=\n\s*\n|{_START}|\Z)", re.I | re.MULTILINE | re.S)
_QUESTION = re.compile(r"(?:[ \t\r]*(?:>.*)?\n)*( {0,3}decisis:)\s*", re.I)
"""A forge's "quote reply" puts the quoted lines first."""
_ANY = re.compile(_START, re.I | re.MULTILINE)
_FENCED = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|<!--.*?(?:-->|\Z)", re.S | re.MULTILINE)
_KEYS = re.compile(r"(?:`?D-\w+`?[ :,]*)*", re.I)


class Command(NamedTuple):
    keys: list[str]
    """Of the findings that it names first."""
    text: str


def has_command(body: str) -> bool:
    return bool(_ANY.search(body))


def dismissals_of(body: str) -> list[Command]:
    return [_command(arguments) for arguments in _DISMISS.findall(_spoken(body))]


def to_remember(body: str) -> list[str]:
    """Each as a sentence of its own. It runs to the end of its paragraph."""
    return [re.sub(r"(?i)^that ", "", squeeze(text)) for text in _REMEMBER.findall(_spoken(body))]


def question_of(body: str) -> Command | None:
    """A comment that starts with `decisis:`, and no other command there. Its key may stand anywhere."""
    if not (start := _QUESTION.match(body)) or dismissals_of(body) or _REMEMBER.match(body[start.start(1) :]):
        return None
    text = body[start.end() :]
    return Command(_keys(r"\bD-([0-9a-f]{6})\b", text), text)


def _spoken(body: str) -> str:
    return _FENCED.sub("", body.replace("\r\n", "\n"))


def _command(arguments: str) -> Command:
    named = keys[0] if (keys := _KEYS.match(arguments)) else ""
    return Command(_keys(r"D-(\w+)", named), arguments.removeprefix(named))


def _keys(pattern: str, text: str) -> list[str]:
    return [f"D-{key.lower()}" for key in re.findall(pattern, text, re.I)]
