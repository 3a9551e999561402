"""The failed jobs of a head on GitLab: of its merge request's pipeline, of its branch's, and of their children."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel

from decisis._forges.protocol import NOT_SHOWN, FailedJob, Pull, ignoring_status
from decisis._forges.shapes import Sha, Text
from decisis._forges.transport import Identified, Transport

_DEEPEST_CHILD = 2
"""As GitLab allows."""


class _PipelineData(Identified):
    project_id: int
    """A fork's pipelines are the fork's."""
    sha: Sha
    ref: Text = ""
    status: Text = ""


class _JobData(Identified):
    name: str
    allow_failure: bool = False
    failure_reason: Text = ""
    downstream_pipeline: _PipelineData | None = None


class _CommitData(BaseModel):
    parent_ids: list[Sha]


def failed_jobs(http: Transport, pull: Pull, merge_request: str) -> Iterator[FailedJob]:
    """`merge_request` is its path in the API."""
    for pipeline in _latest_pipelines(http, pull, merge_request):
        with ignoring_status(*NOT_SHOWN):
            if pipeline.status == "success":
                continue
            if pipeline.sha == pull.head:
                yield from _failed_in(http, pipeline, "", _DEEPEST_CHILD)
                continue
            commit = http.get(f"/projects/{pipeline.project_id}/repository/commits/{pipeline.sha}").parse(_CommitData)
            if commit.parent_ids[1:] == [pull.head]:
                yield from _failed_in(http, pipeline, commit.parent_ids[0], _DEEPEST_CHILD)


def _latest_pipelines(http: Transport, pull: Pull, merge_request: str) -> list[_PipelineData]:
    """That of a merge train is left out, as it also has the merge requests that are ahead."""
    latest = {}
    with ignoring_status(*NOT_SHOWN):
        for pipeline in sorted(http.get_all(_PipelineData, f"{merge_request}/pipelines"), key=lambda each: each.id):
            kind = pipeline.ref.removeprefix(f"refs/merge-requests/{pull.ref.number}/")
            is_its_own = kind != pipeline.ref
            if (is_its_own and kind == "merge") or pipeline.sha == pull.head:
                latest[is_its_own] = pipeline
    return list(latest.values())


def _failed_in(http: Transport, pipeline: _PipelineData, merged_with: str, depth: int) -> Iterator[FailedJob]:
    """GitLab lists only the latest try of each job."""
    project = f"/projects/{pipeline.project_id}"
    for job in http.get_all(_JobData, f"{project}/pipelines/{pipeline.id}/jobs", scope="failed"):
        # Other reasons are the runner's faults, and timeouts.
        if not job.allow_failure and job.failure_reason in ("script_failure", ""):
            yield FailedJob(job.name, partial(_trace, http, f"{project}/jobs/{job.id}/trace"), merged_with=merged_with)
    # A job that starts a pipeline can pass although that fails.
    for bridge in http.get_all(_JobData, f"{project}/pipelines/{pipeline.id}/bridges") if depth else ():
        child = bridge.downstream_pipeline
        if child and not bridge.allow_failure and (child.project_id, child.sha) == (pipeline.project_id, pipeline.sha):
            yield from _failed_in(http, child, merged_with, depth - 1)


def _trace(http: Transport, path: str) -> bytes:
    with ignoring_status(*NOT_SHOWN):
        return http.download(http.site.api + path)
    return b""
