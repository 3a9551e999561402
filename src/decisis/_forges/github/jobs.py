"""The failed check runs of a head on GitHub, with their annotations and, for Actions, their logs."""

from collections.abc import Iterator
from functools import partial

from pydantic import BaseModel

from decisis._forges.github.common import repo_path
from decisis._forges.protocol import NOT_SHOWN, Annotation, FailedJob, Pull, ignoring_status
from decisis._forges.shapes import Text
from decisis._forges.transport import Identified, Transport

_ACTIONS = "github-actions"
_RUNS_ON_THE_BASE = "pull_request_target"
_MOST_ANNOTATIONS = 1000


class _CheckApp(BaseModel):
    slug: Text = ""


class _CheckOutput(BaseModel):
    summary: Text = ""
    text: Text = ""
    annotations_count: int | None = None


class _CheckRun(Identified):
    """A job of Actions is one too, with the same id."""

    name: str
    conclusion: Text = ""
    app: _CheckApp | None = None
    check_suite: Identified | None = None
    output: _CheckOutput = _CheckOutput()

    @property
    def maker(self) -> str:
        return self.app.slug if self.app else ""


class _CheckRuns(BaseModel):
    check_runs: list[_CheckRun]


class _WorkflowJobs(BaseModel):
    jobs: list[_CheckRun]


class _WorkflowRun(Identified):
    workflow_id: int
    check_suite_id: int = 0
    event: str
    conclusion: Text = ""

    @property
    def series(self) -> tuple[int, str]:
        """Opening a pull request again, or labelling it, starts a new run of the same series on the same head."""
        return self.workflow_id, self.event


class _WorkflowRuns(BaseModel):
    workflow_runs: list[_WorkflowRun]


class _CheckAnnotation(BaseModel):
    path: str
    start_line: int
    end_line: int | None = None
    annotation_level: Text = ""
    title: Text = ""
    message: Text = ""


def failed_jobs(http: Transport, pull: Pull) -> Iterator[FailedJob]:
    home = repo_path(pull.ref.repo)
    checks = _check_runs(http, home, pull.head)
    if checks is not None and not any(check.conclusion == "failure" for check in checks):
        return
    runs = {run.check_suite_id: run for run in _workflow_runs(http, home, pull.head)}
    counted = _counted(list(runs.values()))
    if checks is None:
        checks = [job for run in counted for job in _jobs_of(http, home, run)]
    latest = {}
    for check in sorted(checks, key=lambda check: check.id):
        run = runs.get(check.check_suite.id) if check.check_suite else None
        if run is None or run in counted:
            latest[check.maker, run and run.id, check.name] = check, run
    for check, run in latest.values():
        if check.conclusion == "failure":
            is_on_head = check.maker != _ACTIONS or (run is not None and not run.event.startswith("pull_request"))
            log, annotations = partial(_log, http, home, check), partial(_annotations, http, home, check)
            yield FailedJob(check.name, log, annotations, merged_with="" if is_on_head else None)


def _check_runs(http: Transport, home: str, head: str) -> list[_CheckRun] | None:
    """None if the token may not list them. It may still read Actions."""
    with ignoring_status(*NOT_SHOWN):
        pages = http.pages(f"{home}/commits/{head}/check-runs", filter="latest")
        return [check for page in pages for check in page.parse(_CheckRuns).check_runs]
    return None


def _workflow_runs(http: Transport, home: str, head: str) -> list[_WorkflowRun]:
    with ignoring_status(*NOT_SHOWN):
        pages = http.pages(f"{home}/actions/runs", head_sha=head)
        return [run for page in pages for run in page.parse(_WorkflowRuns).workflow_runs]
    return []


def _counted(runs: list[_WorkflowRun]) -> list[_WorkflowRun]:
    """The latest of each series. If a run passed, any job of it that failed was allowed to."""
    ran = (run for run in runs if run.conclusion != "skipped")
    latest = {run.series: run for run in sorted(ran, key=lambda run: run.id)}
    return [run for run in latest.values() if run.conclusion != "success" and run.event != _RUNS_ON_THE_BASE]


def _jobs_of(http: Transport, home: str, run: _WorkflowRun) -> Iterator[_CheckRun]:
    place = {"app": _CheckApp(slug=_ACTIONS), "check_suite": Identified(id=run.check_suite_id)}
    for page in http.pages(f"{home}/actions/runs/{run.id}/jobs", filter="latest"):
        yield from (job.model_copy(update=place) for job in page.parse(_WorkflowJobs).jobs)


def _log(http: Transport, home: str, check: _CheckRun) -> bytes:
    """A check that a step of a workflow reports belongs to Actions too, but has no log."""
    if check.maker == _ACTIONS:
        with ignoring_status(*NOT_SHOWN):
            return http.download(f"{http.site.api}{home}/actions/jobs/{check.id}/logs")
    return f"{check.output.summary}\n{check.output.text}".encode(errors="replace")


def _annotations(http: Transport, home: str, check: _CheckRun) -> list[Annotation]:
    found: list[Annotation] = []
    if check.output.annotations_count == 0:
        return found
    with ignoring_status(*NOT_SHOWN):
        for page in http.pages(f"{home}/check-runs/{check.id}/annotations"):
            listed = page.parse_list(_CheckAnnotation)
            # Decisis signs its own, whose findings must not back themselves.
            if any(each.title == "Decisis" for each in listed):
                return []
            found += (
                Annotation(each.path, each.start_line, each.end_line or each.start_line, each.title, each.message)
                for each in listed
                if each.annotation_level == "failure"
            )
            if len(found) >= _MOST_ANNOTATIONS:
                break
    return found
