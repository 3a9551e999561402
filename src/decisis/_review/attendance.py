"""Whether a person started this run."""

import os
import posixpath
import subprocess
from collections.abc import Iterator
from pathlib import Path

from decisis._core.errors import InputError
from decisis._repo.git import Git

_IN_A_HOOK = ("GIT_INDEX_FILE", "PRE_COMMIT")
_IN_CI = (
    "CI",
    "GITHUB_ACTIONS",
    "GITLAB_CI",
    "GITEA_ACTIONS",
    "BUILDKITE",
    "JENKINS_URL",
    "TF_BUILD",
    "TEAMCITY_VERSION",
)


def is_unattended() -> bool:
    """Nobody would see what a hook or a CI job wrote, and a hook that edits files fails its commit."""
    is_ci = any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in _IN_CI)
    return is_ci or any(name in os.environ for name in _IN_A_HOOK) or ("GIT_PREFIX" in os.environ and not _is_alias())


def _is_alias() -> bool:
    """Git gives `pre-push` the same variables as an alias, so only its command line tells. In doubt, it is a hook."""
    try:
        gits = [words for words in _ancestors() if words and posixpath.basename(words[0]).partition("-")[0] == "git"]
        builtins = set(Git(Path.cwd()).text("--list-cmds=builtins").split())
    except (OSError, ValueError, InputError, subprocess.SubprocessError):
        return False
    return bool(gits) and all(words[0].endswith("git") and builtins.isdisjoint(words) for words in gits)


def _ancestors() -> Iterator[list[str]]:
    """The words of each command line, from the parent process up."""
    command = ["ps", "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "args="]
    listed = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=5).stdout
    rows = (os.fsdecode(row).split() for row in listed.splitlines())
    processes = {pid: (parent, words) for pid, parent, *words in rows}
    pid = str(os.getppid())
    while pid in processes:
        pid, words = processes.pop(pid)
        yield words
