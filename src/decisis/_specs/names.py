"""The paths and symbols that a paper names, and what it says of them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from decisis._repo.languages import is_prose, language_of
from decisis._specs.paper import Line, Paper
from decisis._specs.stance import Stance, stance_of

_TOKEN = re.compile(
    r"`+([^`]{1,300})`+|(?<![^\s(\[（「、。|*\u3040-\u9fff])((?:[\w.@-]{1,80}/){1,12}[\w.@-]{1,80}|\w{3,80}\(\))", re.A
)
_PATH = re.compile(r"(?:\./)?((?:[\w.@-]+/)*[\w.@-]+/?)(?:(?::|#L)[\d,:L–-]+|::?[A-Za-z_][\w.:]*(?:\(\))?|#[\w-]+)?")
_SYMBOL = re.compile(r"((?:[A-Za-z_]\w*(?:\.|::|#))*[A-Za-z_]\w*)(\([^()]*\))?", re.A)
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Za-z0-9]_[A-Za-z]")
_OTHER_FILES = (".ini", ".cfg", ".conf", ".lock", ".csv", ".mod", ".tmpl", ".j2", ".svg", ".png", ".plist")


@dataclass(frozen=True)
class Name:
    text: str
    """A path without its line number, or a symbol without its brackets."""
    line: int
    is_path: bool
    is_new: bool
    """Somewhere the paper says that it is to be created."""
    stance: Stance = Stance.MENTIONED
    is_call: bool = False


def named_code(paper: Paper, among: Collection[str] = ()) -> list[Name]:
    """Every mention outside code blocks, in the order of the file. With `among`, only on lines with such a word."""
    lines = (n for n, line in enumerate(paper.prose) if not among or any(word in line.text for word in among))
    found = [each for index in lines for each in _names_on(paper, index)]
    new = {name.text for name in found if name.stance is Stance.NEW}
    return [replace(name, is_new=name.text in new) for name in found]


def is_file_name(text: str) -> bool:
    name = text.rpartition("/")[2]
    return "." in name[1:] and (language_of(name) is not None or is_prose(name) or name.endswith(_OTHER_FILES))


def _names_on(paper: Paper, index: int) -> Iterator[Name]:
    line = paper.prose[index]
    if not any(mark in line.text for mark in "`/("):
        return
    before, after = _wrapped_around(paper.prose, index)
    seen = set()
    for token in _TOKEN.finditer(line.text):
        if token[0] in seen or not (read := _read(token[1] or token[2].rstrip("."), is_quoted=bool(token[1]))):
            continue
        seen.add(token[0])
        left = (before + line.text[max(0, token.start() - 300) : token.start()])[-300:]
        right = (line.text[token.end() : token.end() + 120] + after)[:120]
        # A bare path that runs on into a wildcard or a slot is only the start of a pattern.
        if token[1] or not re.match(r"/?[*{<\[$]|/\.\.\.", right.removeprefix("**")):
            text, is_path, is_call = read
            yield Name(text, line.number, is_path, False, stance_of(left, right, line, is_path=is_path), is_call)


def _wrapped_around(prose: tuple[Line, ...], index: int) -> tuple[str, str]:
    first = index
    while first > max(0, index - 3) and prose[first].kind == "wrapped":
        first -= 1
    before = "".join(f"{line.text[-300:]} " for line in prose[first:index])
    return before, "".join(f" {line.text[:120]}" for line in prose[index + 1 : index + 2] if line.kind == "wrapped")


def _read(token: str, *, is_quoted: bool) -> tuple[str, bool, bool] | None:
    """The name, whether it is a path, and whether it is written as a call."""
    path = _PATH.fullmatch(token)
    if path and (is_file_name(path[1]) or (is_quoted and "/" in path[1])):
        return path[1], True, False
    symbol = _SYMBOL.fullmatch(token)
    if symbol and (symbol[2] or _COMPOUND.search(symbol[1])):
        return symbol[1], False, bool(symbol[2])
    return None
