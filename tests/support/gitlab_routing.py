"""How the GitLab stand-in declares an endpoint, checks its parameters as Grape does, and finds what its path names."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from support.gitlab_state import GUEST

ENDPOINTS = []
PAGING = {"page": int, "per_page": int}
PROJECT = "/projects/:id"
MERGE_REQUEST = PROJECT + "/merge_requests/:merge_request_iid"
_TRUTH = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


class RefusalError(Exception):
    def __init__(self, status, message=None, headers=None, **data):
        """Grape's own errors have an `error`, and GitLab's a `message`."""
        self.status, self.headers, self.data = status, headers or {}, data or {"message": message}


def found(value, what=None):
    if not value:
        raise RefusalError(404, f"404 {what} Not Found" if what else "404 Not found")
    return value


def authorize(is_allowed):
    if not is_allowed:
        raise RefusalError(403, "403 Forbidden")


class Required(NamedTuple):
    kind: object


class Endpoint(NamedTuple):
    method: str
    pattern: re.Pattern
    parameters: dict
    function: Callable
    is_public: bool
    takes_job_token: bool


def endpoint(method, path, parameters=None, *, public=False, job_token=False):
    """A parameter's kind is a type, a tuple of its values, a list of one kind, or a dict of further parameters."""
    names = {name: int if re.search(r"(?<!discussion)_i?id$", name) else str for name in re.findall(r":(\w+)", path)}
    pattern = re.compile(re.sub(r":(\w+)", r"(?P<\1>[^/]+)", path) + "/?")

    def add(function):
        ENDPOINTS.append(Endpoint(method, pattern, names | (parameters or {}), function, public, job_token))
        return function

    return add


def checked(parameters, given):
    faults = []
    values = _coerced(parameters, given, "", faults)
    if faults:
        raise RefusalError(400, error=", ".join(faults))
    return values


def _coerced(kind, value, name, faults):
    if isinstance(kind, dict) and isinstance(value, dict):
        values = dict(value)
        for key, inner in kind.items():
            full_name = f"{name}[{key}]" if name else key
            if value.get(key) is not None:
                values[key] = _coerced(getattr(inner, "kind", inner), value[key], full_name, faults)
            elif isinstance(inner, Required) and key not in value:
                faults.append(f"{full_name} is missing")
        return values
    if isinstance(kind, list):
        items = value if isinstance(value, list) else str(value).split(",")
        return [_coerced(kind[0], each, name, faults) for each in items]
    if isinstance(kind, tuple):
        faults += [] if value in kind else [f"{name} does not have a valid value"]
        return value
    try:
        return _scalar(kind, value)
    except (KeyError, ValueError):
        faults.append(f"{name} is invalid")


def _scalar(kind, value):
    if isinstance(kind, dict) or isinstance(value, dict | list):
        raise ValueError
    if value == "" and kind is not str:
        return None
    if kind is datetime:
        time = datetime.fromisoformat(str(value))
        return time if time.tzinfo else time.replace(tzinfo=UTC)
    return _TRUTH[str(value).lower()] if kind is bool else kind(str(value))


@dataclass
class Listing:
    """What an endpoint returns to have it paged. As in GitLab, a page is cut first: a view may drop an item by None."""

    items: list
    view: Callable
    is_counted: bool = True


@dataclass
class Asked:
    """One request to an endpoint."""

    hub: object
    grant: object
    method: str
    url: str
    parameters: dict

    def __getitem__(self, name):
        return self.parameters.get(name)

    @property
    def user(self):
        return self.grant and self.grant.user

    @property
    def project(self):
        name = self["id"]
        project = self.hub.find_project(name)
        found(project and project.allows(self.user, GUEST), "Project")
        if self.grant and self.grant.project not in (None, project) and project.is_private:
            reason = f"Authentication by CI/CD job token not allowed from {self.grant.project.path} to {project.path}."
            raise RefusalError(403, f"403 Forbidden - {reason}")
        if name.lower() not in (str(project.id), project.path.lower()):
            if self.method != "GET":
                raise RefusalError(405, "Non GET methods are not allowed for moved projects")
            url = re.sub(r"(?<=/api/v4/projects/)[^/?]+", str(project.id), self.url)
            raise RefusalError(301, f"This resource has been moved permanently to {url}", {"Location": url})
        return project

    @property
    def pull(self):
        pull = found(self.project.pulls.get(self["merge_request_iid"]))
        authorize(pull.is_open_to(self.user))
        return pull
