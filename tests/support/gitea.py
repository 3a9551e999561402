"""Drives the real Gitea, with the interface of the GitHub stand-in in `github.py`.

A number means a pull request of the repository that was created last.
"""

import itertools
import os
import time

import httpx2

from decisis._forges import gitea, protocol

from support.gitea_server import ADMIN, PASSWORD

_STATES = {"COMMENT": "commented", "REQUEST_CHANGES": "blocking", "APPROVED": "approved"}


class Gitea:
    kind = "gitea"
    owner = "acme"

    def __init__(self, server):
        self.web, self._tokens = server["web"], server
        self.site = protocol.Site(gitea.Gitea(), self.web, f"{self.web}/api/v1")
        self._http = httpx2.Client(base_url=self.site.api, timeout=60)
        self._created, self._pulls = [], {}

    def close(self):
        """The next test finds an empty site, so that its queue of reviews is its own."""
        for full_name in reversed(self._created):
            self.api("DELETE", f"/repos/{full_name}")
        self._http.close()

    def api(self, method, path, who=ADMIN, **body):
        headers = {"Authorization": f"token {self._tokens['all'][who]}"}
        reply = self._http.request(method, path, json=body or None, headers=headers)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None

    def _here(self, method, path, who=ADMIN, **body):
        return self.api(method, f"/repos/{self.repo.full_name}{path}", who, **body)

    def token(self, who="reviewer", read_only=False):
        return self._tokens["read" if read_only else "write"][who]

    def log_in(self, who="reviewer", read_only=False):
        os.environ.update(GITEA_URL=self.web, GITEA_TOKEN=self.token(who, read_only))

    def create_repo(self, repo, name="shop", private=False, owner=owner):
        """`owner` is the organisation, or `maintainer`."""
        path = f"/orgs/{owner}/repos" if owner == self.owner else "/user/repos"
        self.api("POST", path, "maintainer", name=name, private=private, default_branch="main")
        self.repo = protocol.Repo(self.site, owner, name)
        self._created.append(self.repo.full_name)
        for who in ["author"] if owner == self.owner else ["author", "reviewer"]:
            self._here("PUT", f"/collaborators/{who}", permission="write")
        self._upload(repo, "main", self.repo.full_name)
        _until(lambda: not self._here("GET", "")["empty"])
        repo.git("config", "remote.origin.url", self.repo.clone_url)
        repo.git("config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*")
        repo.git("update-ref", "refs/remotes/origin/main", "main")
        return self.repo

    def _upload(self, repo, branch, full_name):
        header = f"http.extraHeader=Authorization: token {self._tokens['all'][ADMIN]}"
        repo.git("-c", header, "push", "-qf", f"{self.web}/{full_name}.git", branch)

    def open_pull(self, repo, branch, title="A change", body="", author="author", fork=False, draft=False):
        """Gitea takes one open pull request for a branch, and marks a draft in its title."""
        source = f"{author}/{self.repo.name}" if fork else self.repo.full_name
        if source not in self._created:
            self._here("POST", "/forks", author, name=self.repo.name)
            self._created.append(source)
        self._upload(repo, branch, source)
        fields = {"title": "WIP: " * draft + title, "body": body, "head": f"{author}:" * fork + branch}
        number = self._here("POST", "/pulls", author, base="main", **fields)["number"]
        self._pulls[self.repo, branch] = source, number
        return number

    def push(self, repo, branch):
        source, number = self._pulls.get((self.repo, branch), (self.repo.full_name, None))
        self._upload(repo, branch, source)
        head = repo.git("rev-parse", branch)
        # Gitea moves the pull request's own ref in the background.
        _until(lambda: not number or self._here("GET", f"/git/refs/pull/{number}/head")[0]["object"]["sha"] == head)

    def open_issue(self, title, body):
        return self._here("POST", "/issues", "author", title=title, body=body)["number"]

    def close_pull(self, number):
        self._here("PATCH", f"/pulls/{number}", "maintainer", state="closed")

    def merge(self, number):
        def is_merged():
            try:
                self._here("POST", f"/pulls/{number}/merge", "author", Do="merge", delete_branch_after_merge=True)
            except AssertionError as error:
                # Gitea is still looking for conflicts.
                if "try again later" in str(error):
                    return False
                raise
            return True

        _until(is_merged)

    def ref(self, number):
        return protocol.PullRef(self.repo, number)

    def url(self, number):
        return self.ref(number).url

    def request_review(self, number, team=False):
        """Of `reviewer`, or of a team that they are in."""
        whom = {"team_reviewers": ["reviewers"]} if team else {"reviewers": ["reviewer"]}
        self._here("POST", f"/pulls/{number}/requested_reviewers", "maintainer", **whom)

    def approve(self, number, who="reviewer"):
        self._here("POST", f"/pulls/{number}/reviews", who, event="APPROVED")

    def set_status(self, number, context, state, description):
        """As a CI outside Gitea does."""
        head = self._here("GET", f"/pulls/{number}")["head"]["sha"]
        self._here("POST", f"/statuses/{head}", context=context, state=state, description=description)

    def run_job(self, log, result="FAILURE"):
        """Takes the next job of Actions as a runner would, and reports this outcome."""

        def call(method, **body):
            reply = self._http.post(f"{self.web}/api/actions/runner.v1.RunnerService/{method}", json=body, headers=keys)
            assert reply.is_success, reply.text
            return reply.json()

        keys, taken, now = {}, {}, "2026-01-01T00:00:00Z"
        token = self._here("POST", "/actions/runners/registration-token")["token"]
        runner = call("Register", name="runner", token=token, labels=["ubuntu-latest"])["runner"]
        keys |= {"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]}
        _until(lambda: taken.update(call("FetchTask").get("task", {})) or taken)
        call(
            "UpdateLog",
            taskId=taken["id"],
            rows=[{"time": now, "content": row} for row in log.split("\n")],
            noMore=True,
        )
        call("UpdateTask", state={"id": taken["id"], "result": f"RESULT_{result}", "stoppedAt": now})

    def _submitted(self, number):
        pages = (self._here("GET", f"/pulls/{number}/reviews?page={page}") for page in itertools.count(1))
        return [each for page in itertools.takewhile(bool, pages) for each in page if each["state"] in _STATES]

    def reviews(self, number):
        return [
            _brief(each)
            | {"state": "dismissed" if each["dismissed"] else _STATES[each["state"]], "commit": each["commit_id"]}
            for each in self._submitted(number)
        ]

    def inline(self, number):
        """`line` is the one that the comment was made on."""
        comments = [
            _brief(each) | {"path": each["path"], "line": each["position"], "review": review["id"]}
            for review in self._submitted(number)
            for each in self._here("GET", f"/pulls/{number}/reviews/{review['id']}/comments")
        ]
        return sorted(comments, key=lambda each: each["id"])

    def conversation(self, number):
        return [_brief(each) for each in self._here("GET", f"/issues/{number}/comments")]

    def say(self, number, who, text):
        self._here("POST", f"/issues/{number}/comments", who, body=text)

    def reply(self, number, comment, who, text, by_api=False):
        """`comment` is one of `inline`. The API has no replies, only a new review with a comment at the same place."""
        if by_api:
            placed = {"path": comment["path"], "new_position": comment["line"], "body": text}
            self._here("POST", f"/pulls/{number}/reviews", who, event="COMMENT", comments=[placed])
            return
        form = {"origin": "timeline", "side": "proposed", "single_review": "true", "content": text}
        form |= {"path": comment["path"], "line": comment["line"], "reply": comment["review"]}
        with httpx2.Client(timeout=60) as browser:
            browser.post(f"{self.web}/user/login", data={"user_name": who, "password": PASSWORD})
            browser.get(f"{self.web}/user/settings/appearance")
            form["_csrf"] = browser.cookies.get("_csrf", "")
            reply = browser.post(f"{self.url(number)}/files/reviews/comments", data=form)
        assert reply.status_code == 200, reply.status_code


def _brief(entry):
    return {"id": entry["id"], "author": entry["user"]["login"], "body": entry["body"]}


def _until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "Gitea did not catch up"
        time.sleep(0.1)
