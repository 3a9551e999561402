"""What the stand-ins for forges share: a server on loopback that records requests, fails on demand and serves git."""

import gzip
import json
import os
import re
import subprocess
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlencode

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
    skip: int


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class StandIn:
    """A subclass has `parse`, which makes a `Request`, and `respond`, which gives its status, headers and body."""

    def __init__(self):
        self.requests, self.faults, self.violations = [], [], []
        self.lock = threading.RLock()
        self._server = _Server(("127.0.0.1", 0), Handler)
        self._server.hub = self
        self.origin = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def fail_next(self, method, path, status, after_storing=False, headers=None, body=None, times=1, skip=0):
        """`path` is a pattern to search for. `body` is JSON data, or bytes. The first `skip` matches pass."""
        body = {"message": "Server Error" if status >= 500 else "Refused"} if body is None else body
        self.faults.append(Fault(method, path, status, after_storing, headers or {}, body, times, skip))

    def seen(self, method, ending=""):
        return [each for each in self.requests if each.method == method and each.path.endswith(ending)]

    @property
    def writes(self):
        return [each for each in self.requests if each.method != "GET" and not each.path.endswith("git-upload-pack")]


class Handler(BaseHTTPRequestHandler):
    def _serve(self):
        hub = self.server.hub
        headers = {name.lower(): value for name, value in self.headers.items()}
        raw = self.rfile.read(size := int(headers.get("content-length", 0)))
        if len(raw) < size:  # The client was killed between its headers and its body.
            return
        if headers.get("transfer-encoding") == "chunked":
            raw = b"".join(iter(self._read_chunk, b""))
        request = hub.parse(self.command, self.path, headers, raw)
        with hub.lock:
            hub.requests.append(request)
            fault = _take_fault(hub, request)
        if not fault or fault.after_storing:
            reply = hub.respond(request, self.path, raw)
        self._send(*((fault.status, fault.headers, fault.body) if fault else reply))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_CONNECT = _serve  # noqa: N815

    def _read_chunk(self):
        size = int(self.rfile.readline() or b"0", 16)
        return self.rfile.read(size + len(b"\r\n"))[:size]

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
            if fault.skip:
                fault.skip -= 1
                continue
            fault.times -= 1
            return fault
    return None


def git(folder, *args, stdin=None):
    done = subprocess.run(["git", *args], cwd=folder, input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode(errors="replace")


def init_bare(folder):
    folder.mkdir(parents=True)
    git(folder, "init", "-q", "--bare", "-b", "main", "--template=")
    with (folder / "config").open("a") as config:
        config.write("[uploadpack]\nallowFilter = true\nallowAnySHA1InWant = true\n")
    return folder


def set_origin(repo, url):
    """As if the test's repository had been cloned from there."""
    repo.git("config", "remote.origin.url", url)
    repo.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
    repo.git("update-ref", "refs/remotes/origin/main", "main")


def serve_git(folder, service, request, raw):
    environment = {
        "PATH": os.environ["PATH"],
        "GIT_PROJECT_ROOT": str(folder.parent),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
        "PATH_INFO": f"/{folder.name}/{service}",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": urlencode(request.query),
        "CONTENT_TYPE": request.headers.get("content-type", ""),
    }
    raw = gzip.decompress(raw) if request.headers.get("content-encoding") == "gzip" else raw
    output = subprocess.run(["git", "http-backend"], env=environment, input=raw, capture_output=True).stdout
    head, _, body = output.partition(b"\r\n\r\n")
    headers = dict(row.split(": ", 1) for row in head.decode().split("\r\n"))
    return int(headers.pop("Status", "200")[:3]), headers, body
