"""The runner's side of a step: inputs, outputs, annotations and the job summary."""

import os
import re
import secrets
import sys
from pathlib import Path

FOLDER = Path(os.environ["ACTION_FOLDER"])
CACHE = FOLDER / "cache"
RUN = FOLDER / "run"
DEFAULT_BRANCH = FOLDER / "default-branch"


def given(name: str) -> str:
    return os.environ.get(f"ACTION_{name}", "").strip()


def models() -> list[str]:
    return [spec for row in given("MODEL").split("\n") if (spec := row.strip()) not in ("", "none")]


def output(**values: object) -> None:
    end = secrets.token_hex(16)
    rows = (f"{name.replace('_', '-')}<<{end}\n{value}\n{end}\n" for name, value in values.items())
    _append("GITHUB_OUTPUT", "".join(rows))


def summarise(*blocks: str) -> None:
    """The blocks must be inert already. They go to the log too, as Gitea shows no summary."""
    text = "\n\n".join(filter(None, blocks)) + "\n\n"
    _append("GITHUB_STEP_SUMMARY", text)
    log(text)


def annotate(level: str, message: str) -> None:
    one_line = re.sub(r"\s+", " ", message).replace("%", "%25")
    log(f"::{level} title=Decisis::{one_line}\n")


def log(text: str) -> None:
    sys.stdout.buffer.write(text.encode("utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def _append(variable: str, text: str) -> None:
    with Path(os.environ.get(variable) or os.devnull).open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
