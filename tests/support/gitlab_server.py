"""The HTTP side of the GitLab stand-in: tokens, rate limits, pages and git."""

import base64
import json
import math
import re
import traceback
from dataclasses import dataclass
from email.utils import formatdate
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from support import gitlab_api_jobs, gitlab_api_merges, gitlab_api_notes, gitlab_api_projects  # noqa: F401
from support.gitlab_routing import ENDPOINTS, Asked, Listing, RefusalError, checked
from support.gitlab_state import REPORTER
from support.stand_in import Request, serve_git

_GIT = re.compile(r"/(.+?)(?:\.git)?/(info/refs|git-upload-pack)")
_TEXT = {"Content-Type": "text/plain"}


@dataclass
class Quota:
    """So many requests pass. The next is refused, and so is any other until the seconds are over."""

    left: int
    seconds: int
    only_notes: bool
    ends_at: float | None = None


def parse(hub, method, target, headers, raw):
    """The request's path is still percent-encoded, and lacks the site's own path and `/api/v4`."""
    path, _, query = target.partition("?")
    kind, body = headers.get("content-type", ""), None
    if raw and kind.startswith("application/json"):
        try:
            body = json.loads(raw)
        except ValueError:
            body = raw
    elif kind.startswith("application/x-www-form-urlencoded"):
        body = _nested(raw.decode())
    return Request(method, path.removeprefix(hub.sub_path).removeprefix("/api/v4"), _nested(query), headers, body)


def _nested(query):
    """Reads `a[b]=1` and `c[]=2` as Rack does."""
    values = {}
    for name, value in parse_qsl(query, keep_blank_values=True):
        *outer, last = re.findall(r"[^][]+", name) or [name]
        inner = values
        for key in outer:
            inner = inner.setdefault(key, {})
        inner[last] = [*inner.get(last, []), value] if name.endswith("[]") else value
    return values


def respond(hub, request, target, raw):
    path = target.partition("?")[0]
    if not path.startswith(f"{hub.sub_path}/api/v4/"):
        if path.startswith(f"{hub.sub_path}/") and (is_git := _GIT.fullmatch(request.path)):
            return _git(hub, request, *is_git.groups(), raw)
        return 404, {"Content-Type": "text/html"}, b"<!DOCTYPE html><title>Not Found</title>"
    try:
        with hub.lock:
            return _throttled(hub, request) or _api(hub, request, hub.origin + target)
    except RefusalError as refusal:
        return refusal.status, refusal.headers, refusal.data
    except Exception:  # noqa: BLE001
        hub.violations.append(traceback.format_exc())
        return 400, {}, {"message": "the stand-in failed"}


def _throttled(hub, request):
    quota, now = hub.quota, hub.clock()
    if not quota or (quota.only_notes and not (request.method == "POST" and re.search(r"/\d+/notes$", request.path))):
        return None
    if quota.left:
        quota.left -= 1
        return None
    quota.ends_at = quota.ends_at or now + quota.seconds
    if now >= quota.ends_at:
        hub.quota = None
        return None
    hub.throttled.append(request)
    if quota.only_notes:
        error = "This endpoint has been requested too many times. Try again later."
        return 429, {"Retry-After": quota.seconds, "RateLimit-Name": "notes_create"}, {"message": {"error": error}}
    return 429, limit_headers(now, math.ceil(quota.ends_at - now)), b"Retry later\n"


def limit_headers(now, seconds):
    reset = math.ceil(now + seconds)
    return _TEXT | {
        "Date": formatdate(now, usegmt=True),
        "RateLimit-Name": "throttle_authenticated_api",
        "RateLimit-Limit": 2000,
        "RateLimit-Observed": 2001,
        "RateLimit-Remaining": 0,
        "RateLimit-Reset": reset,
        "RateLimit-ResetTime": formatdate(reset, usegmt=True),
        "Retry-After": seconds,
    }


def _api(hub, request, url):
    matches = (each for each in ENDPOINTS if each.method == request.method and each.pattern.fullmatch(request.path))
    if not (endpoint := next(matches, None)):
        # GitLab may have it, so a test must not take this reply for GitLab's.
        hub.violations.append(f"{request.method} {request.path} is no endpoint of the stand-in")
        raise RefusalError(404, error="404 Not Found")
    grant = _grant(hub, request, endpoint)
    if not isinstance(request.body or {}, dict):
        raise RefusalError(400, error="Invalid JSON format")
    names = {name: unquote(value) for name, value in endpoint.pattern.fullmatch(request.path).groupdict().items()}
    given = request.query | (request.body or {}) | names
    # GitLab ignores a parameter that it does not know, and the stand-in would ignore one that GitLab obeys.
    unknown = sorted(given.keys() - endpoint.parameters.keys() - {"page", "per_page"})
    hub.violations += [f"{request.method} {request.path}: the stand-in has no parameter {name}" for name in unknown]
    asked = Asked(hub, grant, request.method, url, checked(endpoint.parameters, given))
    data = endpoint.function(asked)
    if isinstance(data, Listing):
        return 200, *_page(asked, data, given)
    if isinstance(data, bytes):
        return 200, _TEXT, data
    if isinstance(data, tuple):
        return data[0], {}, data[1]
    return (204, {}, b"") if data is None else (201 if request.method == "POST" else 200, {}, data)


def _grant(hub, request, endpoint):
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    bearer = bearer if scheme.lower() == "bearer" else None
    job_tokens = {secret for secret, grant in hub.tokens.items() if grant.scope == "job"}
    # A job's token in the wrong header, or on a route that takes none, counts as no token.
    personal = request.headers.get("private-token") or bearer
    personal = None if personal in job_tokens else personal
    job = (request.headers.get("job-token") or bearer) if endpoint.takes_job_token else None
    if not (personal or job) and endpoint.is_public:
        return None
    if not (grant := hub.tokens.get(personal) if personal else job in job_tokens and hub.tokens[job]):
        raise RefusalError(401, "401 Unauthorized")
    scopes = ["api", "read_api"] if request.method == "GET" else ["api"]
    if personal and grant.scope not in scopes:
        description = "The request requires higher privileges than provided by the access token."
        raise RefusalError(403, error="insufficient_scope", error_description=description, scope=" ".join(scopes))
    return grant


def _page(asked, listing, given):
    size = asked["per_page"] if (asked["per_page"] or 0) > 0 else 20
    size, page = min(size, asked.hub.page_size), max(asked["page"] or 1, 1)
    total, last = len(listing.items), max(math.ceil(len(listing.items) / size), 1)
    is_counted = listing.is_counted and total <= asked.hub.most_counted
    pages = {"prev": 1 < page <= last and page - 1, "next": page < last and page + 1, "first": 1}
    pages["last"] = is_counted and last
    # A link repeats every parameter, even those of the path.
    query = {name + "[]" * isinstance(value, list): value for name, value in given.items()}
    query.setdefault("per_page", 20)
    link = asked.hub.external_origin + urlsplit(asked.url).path
    links = {rel: urlencode(sorted((query | {"page": to}).items()), doseq=True) for rel, to in pages.items() if to}
    headers = {
        "X-Page": page,
        "X-Per-Page": size,
        "X-Next-Page": pages["next"] or "",
        "X-Prev-Page": pages["prev"] or "",
    }
    headers["Link"] = ", ".join(f'<{link}?{each}>; rel="{rel}"' for rel, each in links.items())
    headers |= {"X-Total": total, "X-Total-Pages": last} if is_counted else {}
    views = map(listing.view, listing.items[(page - 1) * size : page * size])
    return headers, [each for each in views if each is not None]


def _git(hub, request, path, service, raw):
    """Git takes a token only as a password. Any user name will do, but a job's token has its own."""
    challenge = 401, _TEXT | {"WWW-Authenticate": 'Basic realm="GitLab"'}, b"HTTP Basic: Access denied."
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    grant = None
    if scheme.lower() == "basic":
        name, _, secret = base64.b64decode(encoded).decode().partition(":")
        grant = hub.tokens.get(secret)
        if not grant or not name or (grant.scope == "job" and name != "gitlab-ci-token"):
            return challenge
    project = hub.find_project(unquote(path)) if "/" in path else None
    if not project or not project.allows(grant and grant.user):
        return (404, _TEXT, b"The project could not be found.") if grant else challenge
    if grant and project.is_private and (project.role(grant.user) < REPORTER or grant.project not in (None, project)):
        return 403, _TEXT, b"You are not allowed to download code from this project."
    return serve_git(project.folder, service, request, raw)
