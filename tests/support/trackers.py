"""Stand-ins for Jira and Linear on loopback, after Jira's REST description and Linear's GraphQL schema."""

import base64
import json
import os
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

EMAIL = "bot@acme.test"


@dataclass
class Filed:
    title: str
    body: str | None = None
    is_restricted: bool = False
    is_trashed: bool = False


@dataclass
class Call:
    path: str
    query: dict
    authorization: str | None
    body: dict | None


@dataclass
class Answer:
    data: object
    status: int = 200
    headers: dict = field(default_factory=dict)


class _TrackerHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers["Content-Length"] or 0))
        call = Call(url.path, parse_qs(url.query), self.headers["Authorization"], json.loads(body) if body else None)
        self.server.calls.append(call)
        answer = (self.server.faults.pop(0) if self.server.faults else None) or self.server.answer(call)
        is_a_page = isinstance(answer.data, str)
        data = (answer.data if is_a_page else json.dumps(answer.data)).encode()
        kind = "text/html" if is_a_page else "application/json"
        with suppress(ConnectionError):
            self.send_response(answer.status)
            for name, value in {"Content-Type": kind, "Content-Length": len(data), **answer.headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    def do_POST(self):
        self.do_GET()

    def log_message(self, *_):
        pass


class _TrackerServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _TrackerHandler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.token = f"made-up-for-{self.name}"
        self.projects = {"SHOP", "OPS"}
        self.tickets, self.moved = {}, {}
        self.calls = []
        self.faults = []
        """The next answers. None is the usual one."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def file(self, key, *args, **fields):
        self.tickets[key] = Filed(*args, **fields)

    def find(self, key):
        key = self.moved.get(key.upper(), key.upper())
        return key, self.tickets.get(key)

    def name_it(self, **settings):
        """As a CI job does."""
        prefix = f"DECISIS_{self.name.upper()}_"
        os.environ.update({prefix + key.upper(): value for key, value in (self.settings | settings).items()})
        os.environ[self.variable] = self.token

    def close(self):
        self.shutdown()
        self.server_close()


class JiraStandIn(_TrackerServer):
    """Cloud, unless `is_cloud` is unset. Both serve a token that they do not accept as they would a visitor."""

    name, variable = "Jira", "JIRA_API_TOKEN"
    is_cloud, has_plain_list, prefix = True, True, ""
    former_keys = ("STORE",)

    @property
    def settings(self):
        return {"url": self.origin + self.prefix, "email": EMAIL if self.is_cloud else ""}

    @property
    def asked(self):
        return [call.path.rpartition("/")[2] for call in self.calls if "/issue/" in call.path]

    def link(self, key):
        return f"{self.origin}{self.prefix}/browse/{key}"

    def answer(self, call):
        basic = base64.b64encode(f"{EMAIL}:{self.token}".encode()).decode()
        is_known = call.authorization == (f"Basic {basic}" if self.is_cloud else f"Bearer {self.token}")
        visitor = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"} if self.is_cloud else {"X-AUSERNAME": "anonymous"}
        headers, path = {} if is_known else visitor, call.path.removeprefix(f"{self.prefix}/rest/api/2")
        projects = [self._project(key, call) for key in sorted(self.projects) if is_known]
        if path == "/project":
            return Answer(projects, headers=headers) if self.has_plain_list else Answer({"errorMessages": []}, 410)
        if path == "/project/search" and self.is_cloud:
            start = int(call.query["startAt"][0])
            return Answer({"values": projects[start : start + 1], "isLast": start + 1 >= len(projects)}, 200, headers)
        key, found = self.find(path.removeprefix("/issue/"))
        if not (is_known and found):
            message = "Issue does not exist or you do not have permission to see it."
            return Answer({"errorMessages": [message], "errors": {}}, 404, headers)
        level = {"id": "10000", "name": "Staff"} if found.is_restricted else None
        fields = {"summary": found.title, "description": found.body, "security": level}
        wanted = ",".join(call.query.get("fields", fields)).split(",")
        return Answer({"id": "10001", "key": key, "fields": {name: fields[name] for name in wanted}})

    def _project(self, key, call):
        keys = [key, *(self.former_keys if key == "SHOP" else ())]
        return {"id": "1", "key": key, "name": key.title()} | ({"projectKeys": keys} if "expand" in call.query else {})


class LinearStandIn(_TrackerServer):
    name, variable = "Linear", "LINEAR_API_KEY"
    is_oauth, workspace = False, "acme"

    @property
    def settings(self):
        return {"url": f"{self.origin}/acme"}

    @property
    def asked(self):
        return [key for call in self.calls if (key := call.body["variables"].get("id"))]

    def link(self, key):
        return f"{self.origin}/acme/issue/{key}/like-ops-9"

    def answer(self, call):
        if call.path != "/graphql":
            return Answer("<html>Not found</html>", 404)
        if call.authorization != (f"Bearer {self.token}" if self.is_oauth else self.token):
            return linear_error("Authentication required, not authenticated", "authentication error", 401)
        variables, data = call.body["variables"], {"organization": {"urlKey": self.workspace}}
        if "keys" in variables:
            teams = [{"key": key} for key in variables["keys"] if key in self.projects]
            return Answer({"data": data | {"teams": {"nodes": teams}}})
        key, found = self.find(variables["id"])
        if not found:
            return linear_error("Entity not found: Issue", "invalid input")
        team = {"key": key.partition("-")[0], "visibility": "private" if found.is_restricted else "public"}
        issue = {"identifier": key, "title": found.title, "description": found.body, "team": team}
        return Answer({"data": data | {"issue": issue | {"trashed": found.is_trashed or None}}})


def linear_error(message, kind, status=200):
    return Answer({"data": None, "errors": [{"message": message, "extensions": {"type": kind}}]}, status)
