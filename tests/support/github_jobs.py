"""Check runs and Actions in the GitHub stand-in. Logs are kept on another host, as GitHub's are."""

from support.github_api import NOT_FOR_APPS, ApiError, Paged, Redirect, route
from support.stand_in import Request, StandIn

_REPO = "/repos/{owner}/{repo}"


class LogStorage(StandIn):
    def __init__(self):
        super().__init__()
        self.logs = {}

    def parse(self, method, target, headers, raw):
        return Request(method, target.partition("?")[0], {}, headers, None)

    def respond(self, request, target, raw):
        return 200, {"Content-Type": "text/plain"}, self.logs[request.path]


def _checks(call, permission):
    if permission in call.hub.withheld:
        raise ApiError(403, NOT_FOR_APPS)
    return call.home.checks


def _with_id(call, permission, name):
    return next(each for each in _checks(call, permission) if each["id"] == int(call.names[name]))


def _latest(checks):
    return list({(each["run"]["id"], each["name"]): each for each in checks}.values())


def _job_view(check):
    state = {"status": "completed" if check["conclusion"] else "in_progress", "conclusion": check["conclusion"]}
    return {"id": check["id"], "name": check["name"], "head_sha": check["run"]["head_sha"]} | state


def _check_view(check):
    output = {"title": None, "summary": check["summary"], "text": None, "annotations_count": len(check["annotations"])}
    suite = {"id": check["run"]["check_suite_id"]}
    return _job_view(check) | {"app": {"slug": check["app"]}, "check_suite": suite, "output": output}


@route("GET", _REPO + "/commits/{ref}/check-runs")
def _check_runs(call):
    checks = [each for each in _checks(call, "checks") if each["run"]["head_sha"] == call.names["ref"]]
    return Paged(_latest(checks)[::-1], _check_view, key="check_runs")


@route("GET", _REPO + "/check-runs/{check_run_id}/annotations")
def _annotations(call):
    return Paged(_with_id(call, "checks", "check_run_id")["annotations"])


@route("GET", _REPO + "/actions/runs")
def _workflow_runs(call):
    runs = {each["run"]["id"]: each["run"] for each in _checks(call, "actions") if each["app"] == "github-actions"}
    return Paged([each for each in runs.values() if each["head_sha"] == call.query["head_sha"]], key="workflow_runs")


@route("GET", _REPO + "/actions/runs/{run_id}/jobs")
def _jobs(call):
    checks = [each for each in _checks(call, "actions") if each["run"]["id"] == int(call.names["run_id"])]
    return Paged(_latest(checks), _job_view, key="jobs")


@route("GET", _REPO + "/actions/jobs/{job_id}/logs")
def _log(call):
    check, storage = _with_id(call, "actions", "job_id"), call.hub.storage
    storage.logs[path := f"/{check['id']}.txt"] = check["log"]
    return Redirect(f"{storage.origin}{path}?sig=signature-of-the-link")
