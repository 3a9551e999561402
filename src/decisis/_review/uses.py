"""Whether added code uses something that a document names: in code, not in a comment or a string."""

import builtins
import re
from collections.abc import Iterator
from itertools import pairwise

from decisis._repo.change import ChangedFile
from decisis._repo.languages import language_of
from decisis._repo.syntax import Source

_GLOBALS = {
    *dir(builtins),
    "alert",
    "fetch",
    "require",
    "var",
    "panic",
    "sleep",
    "assert",
    "time",
    "log",
    "random",
    "error",
}
_NO_PARENTHESES = ("bash", "powershell", "ruby", "perl", "elixir", "haskell", "make")
_IMPORT = re.compile(
    r"""^\s*(?:import\b|from\b|export\b.*\bfrom\b|\}\s*from\b|use\b|using\b|(?:[\w.]+ )?"[^"]+"$)|\brequire\b"""
)
_DECLARES = re.compile(r"\b(?:def|function|fn|func|class|interface|type|struct|const|let|var)\s+$")
_PLACEHOLDER = re.compile(r"\((?:\s*|\.\.\.|…)\)$")


def name_in(code: str) -> str:
    """`eval()` and `eval(...)` name `eval`."""
    return _PLACEHOLDER.sub("", code)


def added_uses(file: ChangedFile, source: Source, code: str, verb: str) -> Iterator[int]:
    """The added lines on which `code` is used, called or imported, as `verb` says."""
    name = name_in(code)
    is_call = (verb in ("call", "invoke") or name != code) and language_of(file.path) not in _NO_PARENTHESES
    pattern = _pattern(name, is_call=is_call and "(" not in name)
    for number in sorted(file.added):
        line = file.new_lines[number - 1]
        is_import = bool(_IMPORT.search(line[:300]))
        if verb == "import" and not is_import:
            continue
        if any(_is_use(match, name, source, number, is_import=is_import) for match in pattern.finditer(line)):
            yield number


def _pattern(name: str, *, is_call: bool) -> re.Pattern[str]:
    pieces = re.findall(r"\w+|\S", name)
    body = re.escape(pieces[0])
    for before, piece in pairwise(pieces):
        body += (r"\s+" if before[-1].isalnum() and piece[0].isalnum() else r"\s*") + re.escape(piece)
    start = r"(?<![\w$@-])" if re.match(r"\w", name) else r"(?<![=!<>])" if name[0] in "=!<>" else ""
    end = r"(?![\w$]|-\w)" if re.search(r"\w$", name) else "(?!=)" if name[-1] == "=" else ""
    return re.compile(start + body + end + (r"(?=!?\s*\()" if is_call else ""))


def _is_use(match: re.Match[str], name: str, source: Source, line: int, *, is_import: bool) -> bool:
    before, after = match.string[: match.start()], match.string[match.end() :]
    region = source.region_at(line, match.start())
    if region != "code":
        # In JavaScript and Go, the name of an imported module is a string.
        return (
            region == "string"
            and is_import
            and before.endswith(("'", '"', "node:"))
            and after.startswith(("'", '"', "/"))
        )
    if not name.isidentifier():
        return True
    is_member = before.endswith(".") and (name in _GLOBALS or not after.lstrip().startswith("("))
    is_key = bool(re.match(r"\s*=(?![=>])", after)) and not before.rstrip().endswith(":")
    is_key = is_key or bool(re.match(r"\??:(?!:)", after) and not before.strip("{, \t") and after.strip() != ":")
    return not (is_member or is_key or _DECLARES.search(before[-40:]))
