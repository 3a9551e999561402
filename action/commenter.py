"""Whether whoever started this job with a comment may spend tokens."""

import json
import os
from contextlib import closing, suppress
from pathlib import Path

import job

from decisis._core.errors import InputError, OutsideError
from decisis._forges.sites import locate_pull


def is_a_stranger(pull: str) -> bool:
    """Anyone can comment. What is in the cache costs nothing, so their job still runs."""
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    if not (said := event.get("comment") or event.get("review")):
        return False
    login, author = ((each.get("user") or {}).get("login", "") for each in (said, event["pull_request"]))
    login = login or (event.get("sender") or {}).get("login", "")
    if login == author:
        return False
    os.environ["GH_TOKEN"] = job.given("TOKEN")
    with suppress(InputError, OutsideError), closing((ref := locate_pull(pull, {})).repo.site.connect()) as client:
        return not client.may_write(ref.repo, login)
    return True
