"""GitLab's own diff of a merge request, which it makes in the background after each push."""

from contextlib import suppress

from decisis._forges import waiting
from decisis._forges.gitlab.data import DiffData, DiffRefs, MergeRequestData, VersionData
from decisis._forges.gitlab.paths import merge_request_path
from decisis._forges.protocol import ForgeError, PullRef, ignoring_status
from decisis._forges.transport import Identified, Transport

_LONGEST_PAGE = 30
"""Some versions fail on a longer one."""


def diff_at(http: Transport, ref: PullRef, commit: str) -> tuple[DiffRefs, dict[str, DiffData]]:
    """GitLab would take the commits of an earlier push, and put a comment on whatever had that line then."""
    refs, files = _refs_at(http, ref, commit), latest_files(http, ref)
    _refs_at(http, ref, commit)  # A push may have come between the two.
    return refs, files


def latest_files(http: Transport, ref: PullRef) -> dict[str, DiffData]:
    """A version comes in one reply, which can be too large. `/diffs` has pages, but no text for a patch of 20 KB."""
    path, files = merge_request_path(ref), []
    with suppress(ForgeError):
        for latest in http.get(f"{path}/versions", per_page=1).parse_list(Identified)[:1]:
            files = http.get(f"{path}/versions/{latest.id}").parse(VersionData).diffs
    with ignoring_status(404):  # Before 15.7
        files = files or http.get_all(DiffData, f"{path}/diffs", per_page=_LONGEST_PAGE)
    return {file.new_path: file for file in files}


def _refs_at(http: Transport, ref: PullRef, commit: str) -> DiffRefs:
    pauses = iter(waiting.RETRY_PAUSES)
    while True:
        data = http.get(merge_request_path(ref)).parse(MergeRequestData)
        if data.diff_refs and data.diff_refs.head_sha == commit:
            return data.diff_refs
        if data.sha != commit:
            raise ForgeError(f"{ref} has moved since the review; review it again.")
        if (pause := next(pauses, None)) is None:
            raise ForgeError(f"GitLab has not yet made the diff of {ref} at {commit[:10]}. Send it again shortly.")
        waiting.pause(pause)
