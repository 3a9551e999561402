"""Where the output of a failed step says that it failed: the errors of compilers and linters, and stack traces.

Tests that pass print traces too. So one counts only in the report of a failed test, or as a program's last words.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import unquote

_LONGEST_LINE = 2000
_LONGEST_HEADING = 200
_LAST_WORDS = 12
"""How many lines may follow a trace that ended its program: those of `npm` or `make`, say."""

_PLACE = r"(?P<path>(?:[A-Za-z]:|file:(?://)?(?:/[A-Za-z]:)?|node:)?[^\s:()]+):(?P<line>\d{1,9})"
_EXCEPTION = r"[\w.$]*(?:Error|Exception)\b"

_ON_ONE_LINE = re.compile(
    r"\s*(?:vet: )?(?P<path>(?:[A-Za-z]:)?[^\s:()]+)[:(](?P<line>\d{1,9})(?P<column>[:,]\d+)?\)?(?::| -) (?P<text>.+)"
)
_IS_AN_ERROR = re.compile(r"(?i:(?:fatal )?error)\b|[A-Z]{1,5}\d{3,4}\b|invalid-syntax:")
_ARROW = re.compile(rf"\s*--> {_PLACE}:\d+$")
_FILE_ALONE = re.compile(r"(?:[A-Za-z]:)?[^\s:]+\.\w+$")
_UNDER_A_FILE = re.compile(r"\s+(?P<line>\d{1,9}):\d+\s+(?P<level>error|warning)\s+(?P<text>\S.*)")
_WORKFLOW_COMMAND = re.compile(r"::error (?P<properties>.*?)::(?P<text>.*)")

_OPENS_A_REPORT = re.compile(
    r"_+ (?!_ )\S.* _+$|=+ (?:FAILURES|ERRORS) =+$"  # pytest
    r"|(?:ERROR|FAIL): \w+ \("  # unittest
    r"|\s*● (?!Console$)| FAIL  \S|⎯+ (?:Uncaught Exception|Unhandled Rejection)"  # Jest and Vitest
    r"|\s*not ok \d(?!.*# TODO)|\s*✖ (?!\d+ problem)|  \d+\) \S"  # TAP, node --test and Mocha
    r"|---- .* stdout ----$"  # Cargo
    r"|.* <<< (?:FAILURE|ERROR)!$|(?=.* FAILED$)\S.* > "  # Maven and Gradle
)
_ENDS_A_REPORT = re.compile(
    r"=+ .* =+$|-+ Captured .* -+$|Std(?:out|err):$|Ran \d+ test"
    r"|\s*(?:● Console|console\.\w+)$|std(?:out|err) \| | ?PASS |\s*(?:ok \d|[✔✓] )|test result: "
)
_SAYS_PASSED = re.compile(r"\b(?:passed|passing|PASS|OK)\b|^\s*ok\b|\bpass \d")

_PYTHON_FRAME = re.compile(r'(?:E )?\s*File "(?P<path>[^"]+)", line (?P<line>\d{1,9})')
_PYTEST_FRAME = re.compile(rf"{_PLACE}:(?: ?| in \S+| (?P<raised>{_EXCEPTION}.*|[A-Z]\w*))$")
_HANDLED = "During handling of the above exception"
_CAUSE = "The above exception was the direct cause"
_SCRIPT_FRAME = re.compile(rf"\s++(?:at |❯ )?(?:[^()]* \(?)?{_PLACE}:\d+\)?(?: \{{)?$")
_JVM_FRAME = re.compile(r"\s+at (?:\S*/)?(?P<package>(?:\w+\.)*)[\w$]+\.[^.(]+\((?P<file>\w+\.\w+):(?P<line>\d{1,9})\)")
_NO_PLACE = re.compile(r"\s++(?:at |❯ )?[^()]*(?:<anonymous>|\((?:native|index \d+|Native Method|Unknown Source)\))")
_GO_FRAME = re.compile(rf"\t{_PLACE}(?: \+0x.*)?$")
_RUST_PANIC = re.compile(rf"thread '.* panicked at {_PLACE}:\d+:$")


class Spot(NamedTuple):
    path: str
    """As the tool wrote it."""
    line: int
    is_partial: bool = False
    """Any folders may stand before the path."""


class Failure(NamedTuple):
    spots: Sequence[Spot]
    """The frames of a trace, innermost first; or the one place of an error."""
    message: str
    is_crash: bool = False


class _Trace(NamedTuple):
    start: int
    end: int
    spots: Sequence[Spot]
    message: str


def failures_in(step: str) -> list[Failure]:
    lines = [re.sub(r"^##\[error\]", "", line[:_LONGEST_LINE]).rstrip() for line in step.split("\n")]
    lines = [line for line in lines if line]
    errors = list(_errors(lines))
    traces = sorted([*_python(lines), *_pytest(lines), *_stacks(lines), *_rust(lines)])
    if reports := _reports(lines):
        crashes = [
            Failure(trace.spots, f"{trace.message} ({reports[trace.start]})", is_crash=True)
            for trace in traces
            if trace.start in reports
        ]
    else:
        crashes = [Failure(each.spots, each.message, is_crash=True) for each in traces[-1:] if _is_last(each, lines)]
    return [*errors, *crashes, *_go(lines)]


def tells_of_a_crash(message: str) -> bool:
    """For an annotation, which does not say what kind of tool made it."""
    return bool(re.search(r"(?m)^(?:E\s+)?(?:[\w.]{1,99}(?:Error|Exception)\b|assert |panic: )", message))


def _spot(match: re.Match[str]) -> Spot:
    return Spot(match["path"], int(match["line"]))


def _errors(lines: Sequence[str]) -> Iterator[Failure]:
    file = ""
    for before, line in zip(["", *lines], lines, strict=False):
        if found := _WORKFLOW_COMMAND.match(line):
            named = dict(re.findall(r"(?:^|,)(\w+)=([^,]*)", found["properties"]))
            if "file" in named and re.fullmatch("[0-9]{1,9}", named.get("line", "")):
                text = unquote(found["text"])
                yield Failure([Spot(unquote(named["file"]), int(named["line"]))], text, tells_of_a_crash(text))
        elif found := _ON_ONE_LINE.match(line):
            # Go's tools have no warnings. A program's own log names no column.
            if _IS_AN_ERROR.match(found["text"]) or (found["column"] and found["path"].endswith(".go")):
                yield Failure([_spot(found)], found["text"])
        elif (found := _ARROW.match(line)) and _IS_AN_ERROR.match(before):
            yield Failure([_spot(found)], before)
        elif (found := _UNDER_A_FILE.match(line)) and file and found["level"] == "error":
            yield Failure([Spot(file, int(found["line"]))], found["text"])
        if not _UNDER_A_FILE.match(line):
            file = line if _FILE_ALONE.match(line) else ""


def _reports(lines: Sequence[str]) -> dict[int, str]:
    """Each line that is in the report of a failed test, with its heading."""
    headings, heading = {}, ""
    for number, line in enumerate(lines):
        if _OPENS_A_REPORT.match(line):
            heading = line.strip(" _=-●✖")[:_LONGEST_HEADING]
        elif _ENDS_A_REPORT.match(line):
            heading = ""
        if heading:
            headings[number] = heading
    return headings


def _is_last(trace: _Trace, lines: Sequence[str]) -> bool:
    after = lines[trace.end :]
    return len(after) <= _LAST_WORDS and not any(map(_SAYS_PASSED.search, after)) and not any(_errors(after))


def _python(lines: Sequence[str]) -> Iterator[_Trace]:
    """The exception is the first line after the frames that is not indented."""
    start, spots = 0, list[Spot]()
    for number, line in enumerate(lines):
        if not line.startswith("E ") and (frame := _PYTHON_FRAME.match(line)):
            start = start if spots else number
            spots.append(_spot(frame))
        elif spots and not line.startswith(" "):
            is_handled = any(each.startswith(_HANDLED) for each in lines[number + 1 : number + 2])
            if re.match(r"[\w.<>]+(?:: |$)", line) and not is_handled:
                yield _Trace(start, number + 1, spots[::-1], line)
            spots = []


def _pytest(lines: Sequence[str]) -> Iterator[_Trace]:
    """Its own styles of traceback, where the exception's lines start with `E`."""
    start, end, spots, said = 0, 0, list[Spot](), list[str]()
    for number, line in enumerate([*lines, _CAUSE]):
        frame = _PYTEST_FRAME.match(line) or (_PYTHON_FRAME.match(line) if line.startswith("E ") else None)
        if frame:
            start, end = start if spots else number, number + 1
            spots.append(_spot(frame))
        elif line.startswith("E "):
            said.append(line[1:].strip())
            end = number + 1
        raised = frame and frame.groupdict().get("raised")
        if raised or line.startswith((_HANDLED, _CAUSE)) or _OPENS_A_REPORT.match(line) or _ENDS_A_REPORT.match(line):
            is_handled = any(each.startswith(_HANDLED) for each in lines[number : number + 2])
            if spots and (said or raised) and not is_handled:
                yield _Trace(start, end, spots[::-1], " ".join(said[:3]) or raised or "")
            spots, said = [], []


def _stacks(lines: Sequence[str]) -> Iterator[_Trace]:
    """Of JavaScript and the JVM: the exception, perhaps a view of the code, and then the frames, innermost first."""
    start, spots, message = 0, list[Spot](), ""
    for number, line in enumerate([*lines, ""]):
        if spot := _frame(line):
            start = start if spots else number
            spots.append(spot)
        elif not (spots and _NO_PLACE.match(line)):
            if spots and message:
                yield _Trace(start, number, spots, message)
            if spots or _OPENS_A_REPORT.match(line) or _ENDS_A_REPORT.match(line):
                spots, message = [], ""
            if re.match(rf"\s*(?:Caused by: |Exception in thread \S+ )?{_EXCEPTION}|\s+(?:error: |expect\()", line):
                message = line.strip()


def _frame(line: str) -> Spot | None:
    if found := _JVM_FRAME.match(line):
        return Spot(found["package"].replace(".", "/") + found["file"], int(found["line"]), is_partial=True)
    return _spot(found) if (found := _SCRIPT_FRAME.match(line)) else None


def _rust(lines: Sequence[str]) -> Iterator[_Trace]:
    for number, line in enumerate(lines[:-1]):
        if found := _RUST_PANIC.match(line):
            yield _Trace(number, number + 2, [_spot(found)], f"panic: {lines[number + 1]}")


def _go(lines: Sequence[str]) -> Iterator[Failure]:
    """A panic ends its program. The first goroutine is the one that raised it, below all that raised it again."""
    panic = ""
    for number, line in enumerate(lines):
        if line.startswith(("panic: ", "fatal error: ")):
            panic = line
        elif panic and line.startswith("goroutine "):
            rows = takewhile(
                lambda row: not row.startswith(("goroutine ", "created by ")), lines[number + 1 : number + 200]
            )
            below = re.split(r"(?m)^panic\(.*", "\n".join(rows))[-1]
            spots = [_spot(frame) for frame in map(_GO_FRAME.match, below.split("\n")) if frame]
            yield Failure(spots, panic, is_crash=True)
            panic = ""
