"""The failed statuses of a head on Gitea, with the logs of those that are jobs of its Actions."""

import re
from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel

from decisis._forges.github.common import repo_path
from decisis._forges.protocol import NOT_SHOWN, FailedJob, Pull, ignoring_status
from decisis._forges.shapes import Text
from decisis._forges.transport import Identified, Transport

_MOST_PAGES = 100


class _CommitStatus(Identified):
    status: str
    context: Text = ""
    description: Text = ""
    target_url: Text = ""


class _CombinedStatus(BaseModel):
    """It has the latest status of each context, and so the latest try of each job."""

    statuses: list[_CommitStatus] | None = None


class _WithPage(Identified):
    html_url: Text = ""


class _GiteaRuns(BaseModel):
    workflow_runs: list[_WithPage] | None = None


class _GiteaJobs(BaseModel):
    jobs: list[_WithPage] | None = None


def failed_jobs(http: Transport, pull: Pull) -> Iterator[FailedJob]:
    """Gitea's Actions check out the head itself, and no merge."""
    job_page = re.escape(f"/{pull.ref.repo.full_name}") + r"(/actions/runs/[0-9]+)(/jobs/[0-9]+)$"
    for status in _statuses(http, pull):
        if status.status != "failure":
            continue
        if not (link := re.search(job_page, status.target_url, re.IGNORECASE)):
            yield FailedJob(status.context, partial(status.description.encode, errors="replace"))
        # A cancelled job has the status of a failed one, and only these words tell them apart.
        elif "cancel" not in status.description.lower() and not status.context.endswith("(pull_request_target)"):
            yield FailedJob(status.context, partial(_log, http, pull, *link.groups()))


def _statuses(http: Transport, pull: Pull) -> list[_CommitStatus]:
    path = f"{repo_path(pull.ref.repo)}/commits/{pull.head}/status"
    with ignoring_status(*NOT_SHOWN):
        found = http.get_all_by_page_number(path, lambda page: page.parse(_CombinedStatus).statuses or (), _MOST_PAGES)
        return sorted(found, key=lambda status: status.id)
    return []


def _log(http: Transport, pull: Pull, run_page: str, job_page: str) -> bytes:
    """The API wants the job's id, which Gitea 1.25 lists only for an owner. A public job's page has the log too."""
    home, address = repo_path(pull.ref.repo), f"{pull.ref.repo.url}{run_page}{job_page}/logs"
    with ignoring_status(*NOT_SHOWN):
        for run in http.get(f"{home}/actions/runs", head_sha=pull.head).parse(_GiteaRuns).workflow_runs or ():
            if run.html_url.endswith(run_page):
                for job in http.get(f"{home}/actions/runs/{run.id}/jobs").parse(_GiteaJobs).jobs or ():
                    if job.html_url.endswith(job_page):
                        address = f"{http.site.api}{home}/actions/jobs/{job.id}/logs"
    with ignoring_status(*NOT_SHOWN):
        return http.download(address)
    return b""
