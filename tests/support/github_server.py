"""The HTTP side of the GitHub stand-in: tokens, pages, faults, validation, and git."""

import base64
import gzip
import json
import os
import re
import subprocess
import traceback
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote, urlencode

from support import openapi
from support.github_api import ROUTES, ApiError, Call, Paged, may_read

HANG_UP = 0
"""In place of a status: the connection is closed with no reply."""


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    """With names in lower case."""
    body: object


@dataclass
class Fault:
    method: str
    path: str
    status: int
    after_storing: bool
    headers: dict
    body: object
    times: int


class Handler(BaseHTTPRequestHandler):
    def _serve(self):
        hub = self.server.hub
        path, _, query = self.path.partition("?")
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(size := int(headers.get("content-length", 0)))
        if len(raw) < size:  # The client was killed between its headers and its body.
            return
        is_git = re.fullmatch(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack)", path)
        body = json.loads(raw) if raw and not is_git else None
        request = Request(self.command, path.removeprefix("/api/v3"), dict(parse_qsl(query)), headers, body)
        with hub.lock:
            hub.requests.append(request)
            fault = _take_fault(hub, request)
        if not fault or fault.after_storing:
            reply = _git(hub, request, *is_git.groups(), raw) if is_git else _guarded(hub, request, path)
        self._send(*((fault.status, fault.headers, fault.body) if fault else reply))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = _serve  # noqa: N815

    def _send(self, status, headers, data):
        if status == HANG_UP:
            return
        body = data if isinstance(data, bytes) else json.dumps(data).encode()
        with suppress(ConnectionError):
            self.send_response_only(status)
            usual = {"Content-Type": "application/json", "Content-Length": len(body), "Date": self.date_time_string()}
            for name, value in (usual | headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _take_fault(hub, request):
    for fault in hub.faults:
        if fault.times and fault.method == request.method and re.search(fault.path, request.path):
            fault.times -= 1
            return fault
    return None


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
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(home.folder.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{home.folder.name}/{service}",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": urlencode(request.query),
        "CONTENT_TYPE": request.headers.get("content-type", ""),
    }
    raw = gzip.decompress(raw) if request.headers.get("content-encoding") == "gzip" else raw
    output = subprocess.run(["git", "http-backend"], env=environment, input=raw, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
    return int(headers.pop("Status", "200")[:3]), headers, body
