"""From the event to a task and its cache keys. It needs only the standard library, so a skip installs nothing."""

import json
import os
import re
import secrets
import shutil
from pathlib import Path
from typing import Any

import job

# These run in the pull request's own cache scope. `pull_request_target` runs in the default branch's, where nothing
# that a stranger's change brought about should be stored.
_WITH_OWN_CACHE = ("pull_request", "pull_request_review", "pull_request_review_comment")
_WARMING = ("push", "workflow_dispatch")


def main() -> int:
    name = os.environ["GITHUB_EVENT_NAME"]
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    default_ref = f"refs/heads/{(event.get('repository') or {}).get('default_branch')}"
    if pull := event.get("pull_request"):
        return _plan_review(pull, name in _WITH_OWN_CACHE)
    if name == "schedule" or (name in _WARMING and os.environ["GITHUB_REF"] == default_ref):
        return _start("warm", _prefix("default")) if job.models() else _skip("with no model there is no cache to warm")
    if name == "merge_group":
        return _skip("pull requests are reviewed before they join the merge queue")
    # On a push to a pull request's branch, a green check would be taken for its review.
    problem = f"Nothing was reviewed on this {name} event. Run Decisis on pull requests, and on the default branch."
    job.summarise("## Decisis", f"**{problem}**")
    job.annotate("error", problem)
    return 1


def _plan_review(pull: dict[str, Any], has_own_cache: bool) -> int:
    number, author = int(pull["number"]), (pull.get("user") or {}).get("login", "")
    if pull.get("state") == "closed":
        return _skip("the pull request is closed")
    if any(_matches(pattern, author) for pattern in re.findall(r"[^\s,]+", job.given("SKIP_AUTHORS"))):
        return _skip(f"`{re.sub(r'[^][A-Za-z0-9_.-]', '?', author)}` is in `skip-authors`")
    job.output(pull=number)
    return _start("review", _prefix(f"pull-{number}") if has_own_cache else "")


def _matches(pattern: str, login: str) -> bool:
    """Not fnmatch, to which `[bot]` is one letter."""
    return bool(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), login, re.IGNORECASE))


def _prefix(scope: str) -> str:
    return f"decisis-1-{os.environ.get('RUNNER_OS')}-{os.environ.get('RUNNER_ARCH')}-{scope}-"


def _start(task: str, own_prefix: str) -> int:
    # A job may use the Action twice, and must not take the first run's files for the second's.
    for folder in (job.RUN, job.DEFAULT_BRANCH):
        shutil.rmtree(folder, ignore_errors=True)
    job.output(
        task=task,
        folder=job.FOLDER,
        # Not the clones: every pull request can read the default branch's cache, and they are large.
        cached="\n".join(str(job.CACHE / "decisis" / name) for name in ("answers", "secret-rules")),
        shared_prefix=_prefix("default"),
        own_prefix=own_prefix,
        # A key can be saved only once, and the jobs of a matrix share their run's id.
        run=f"{os.environ['GITHUB_RUN_ID']}-{secrets.token_hex(4)}",
    )
    return 0


def _skip(reason: str) -> int:
    job.output(status="skipped")
    job.summarise("## Decisis", f"**Skipped:** {reason}. Nothing was reviewed.")
    job.annotate("notice", f"Skipped: {reason}. Nothing was reviewed.")
    return 0
