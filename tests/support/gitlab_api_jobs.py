"""The GitLab stand-in's pipelines, jobs and their logs."""

from functools import partial

from support import gitlab_entities as entities
from support.gitlab_routing import MERGE_REQUEST, PAGING, PROJECT, Listing, endpoint, found

_STATUSES = ("created", "pending", "running", "success", "failed", "canceled", "skipped", "manual", "scheduled")
_FILTERS = {"sha": str, "ref": str, "status": _STATUSES, "source": str}
_SCOPE = PAGING | {"scope": [_STATUSES]}
_PIPELINE = PROJECT + "/pipelines/:pipeline_id"


@endpoint("GET", MERGE_REQUEST + "/pipelines", PAGING, public=True)
def pipelines_of_merge_request(asked):
    """Those of a fork belong to the fork, whose id they give."""
    readable = [each for each in entities.pipelines_of(asked.pull) if each.project.allows(asked.user)]
    return Listing(readable, partial(entities.pipeline, asked.hub))


@endpoint(
    "GET", PROJECT + "/pipelines", PAGING | _FILTERS | {"order_by": ("id",), "sort": ("asc", "desc")}, public=True
)
def list_pipelines(asked):
    """A child pipeline is listed only if its source is asked for."""
    runs = [each for each in asked.project.pipelines if asked["source"] or each.source != "parent_pipeline"]
    runs = [each for each in runs if all(asked[name] in (None, getattr(each, name)) for name in _FILTERS)]
    return Listing(runs if asked["sort"] == "asc" else runs[::-1], partial(entities.pipeline, asked.hub))


def _pipeline(asked):
    return found(next((each for each in asked.project.pipelines if each.id == asked["pipeline_id"]), None))


@endpoint("GET", _PIPELINE, public=True)
def get_pipeline(asked):
    return entities.pipeline(asked.hub, _pipeline(asked))


def _listed(asked, jobs, **options):
    jobs = [each for each in jobs if not asked["scope"] or each.status in asked["scope"]]
    return Listing(sorted(jobs, key=lambda each: -each.id), partial(entities.job, asked.hub), **options)


@endpoint("GET", _PIPELINE + "/jobs", _SCOPE | {"include_retried": bool}, public=True, job_token=True)
def jobs_of_pipeline(asked):
    jobs = [each for each in _pipeline(asked).jobs if not each.downstream]
    return _listed(asked, [each for each in jobs if asked["include_retried"] or not each.is_retried])


@endpoint("GET", _PIPELINE + "/bridges", _SCOPE, public=True)
def bridges(asked):
    return _listed(asked, [each for each in _pipeline(asked).jobs if each.downstream])


def _jobs(asked):
    return [job for run in asked.project.pipelines for job in run.jobs if not job.downstream]


@endpoint("GET", PROJECT + "/jobs", _SCOPE, job_token=True)
def list_jobs(asked):
    return _listed(asked, _jobs(asked), is_counted=False)


def _job(asked):
    return found(next((each for each in _jobs(asked) if each.id == asked["job_id"]), None))


@endpoint("GET", PROJECT + "/jobs/:job_id")
def get_job(asked):
    return entities.job(asked.hub, _job(asked))


@endpoint("GET", PROJECT + "/jobs/:job_id/trace")
def trace(asked):
    """The whole log, as the runner sent it."""
    return _job(asked).trace
