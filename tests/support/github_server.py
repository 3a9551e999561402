"""The HTTP side of the GitHub stand-in: tokens, pages, validation, and git."""

import base64
import json
import re
import traceback
from urllib.parse import parse_qsl, unquote, urlencode

from support import openapi
from support.github_api import ROUTES, ApiError, Call, Paged, Redirect, may_read
from support.stand_in import Request, serve_git

_GIT = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack)")


def parse(hub, method, target, headers, raw):
    path, _, query = target.partition("?")
    body = json.loads(raw) if raw and not _GIT.fullmatch(path) else None
    return Request(method, path.removeprefix("/api/v3"), dict(parse_qsl(query)), headers, body)


def respond(hub, request, target, raw):
    path = target.partition("?")[0]
    is_git = _GIT.fullmatch(path)
    return _git(hub, request, *is_git.groups(), raw) if is_git else _guarded(hub, request, path)


def _token(hub, request):
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        secret = base64.b64decode(secret).decode().partition(":")[2]
    if scheme and secret not in hub.tokens:
        raise ApiError(401, "Bad credentials")
    return hub.tokens.get(secret)


def _guarded(hub, request, path):
    try:
        with hub.lock:
            return _api(hub, request, hub.web + path)
    except Exception:  # noqa: BLE001
        hub.violations.append(traceback.format_exc())
        return 400, {}, {"message": "the stand-in failed"}


def _api(hub, request, url):
    routes = (each for each in ROUTES if each[0] == request.method and each[2].fullmatch(request.path))
    if not (route := next(routes, None)):
        hub.violations.append(f"{request.method} {request.path} is no endpoint of the stand-in")
        return 404, {}, {"message": "Not Found"}
    method, template, pattern, status, function = route
    names = {name: unquote(value) for name, value in pattern.fullmatch(request.path).groupdict().items()}
    headers = {}
    try:
        data = function(Call(hub, _token(hub, request), names, request.query, request.body, request.headers["accept"]))
    except ApiError as error:
        status, data = error.status, error.data
    if isinstance(data, Redirect):
        return 302, {"Location": data.location}, b""
    if isinstance(data, Paged):
        headers, data = _page(hub, request, url, data)
    if isinstance(data, str):
        return status, {"Content-Type": "text/plain"}, data.encode()
    if description := hub.validates and openapi.description():
        data, faults = description.completed_reply(method, template, status, data)
        faults += description.request_faults(method, template, request.query, request.body)
        hub.violations += [f"{method} {request.path}: {fault}" for fault in faults]
    return status, headers, json.dumps(data).encode()


def _page(hub, request, url, paged):
    size, page = min(int(request.query.get("per_page", 30)), hub.page_size), int(request.query.get("page", 1))
    items = [paged.view(each) for each in paged.items[(page - 1) * size : page * size]]
    last = -(-len(paged.items) // size)
    pages = ({"prev": page - 1} if page > 1 else {}) | ({"next": page + 1, "last": last} if page < last else {})
    links = ", ".join(f'<{url}?{urlencode(request.query | {"page": to})}>; rel="{rel}"' for rel, to in pages.items())
    data = items if paged.total is None else {"total_count": paged.total, "incomplete_results": False, "items": items}
    data = {"total_count": len(paged.items), paged.key: items} if paged.key else data
    return {"Link": links} if links else {}, data


def _git(hub, request, full_name, service, raw):
    challenge = 401, {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
    try:
        token = _token(hub, request)
    except ApiError:
        return challenge
    home = hub.hosted.get(full_name.lower())
    if not home or not may_read(home, token and token.login):
        return (404, {}, b"") if token else challenge
    return serve_git(home.folder, service, request, raw)
