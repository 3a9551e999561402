"""A stand-in for GitHub on loopback. It is driven like the real Gitea in `gitea.py`, and can be made to fail.

A number means a pull request of the repository that was created last.
"""

import itertools
import os
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from functools import cached_property

from decisis._forges import github, protocol

from support.github_api import user
from support.github_jobs import LogStorage
from support.github_server import parse, respond
from support.github_state import ACCOUNTS, ACTION, Hosted, Opened, Token, line_after
from support.stand_in import HANG_UP, StandIn, init_bare, set_origin

__all__ = ["ACTION", "HANG_UP", "GitHub"]
_STATES = {"COMMENTED": "commented", "CHANGES_REQUESTED": "blocking", "APPROVED": "approved", "DISMISSED": "dismissed"}


class GitHub(StandIn):
    kind = "github"
    owner = "acme"
    parse, respond = parse, respond

    def __init__(self, folder):
        super().__init__()
        self.validates = True
        self.page_size, self.search_cap, self.longest_diff = 100, 1000, 20_000
        self.hosted, self.tokens = {}, {}
        self.withheld = set()
        """The permissions that no token has: `checks` and `actions`."""
        self._folder, self._ids, self._ticks = folder, itertools.count(1001), itertools.count()
        self.web = self.origin
        self.site = protocol.Site(github.GitHub(), self.web, self.web)

    @cached_property
    def storage(self):
        return LogStorage()

    def close(self):
        super().close()
        if "storage" in vars(self):
            self.storage.close()

    def token(self, who="reviewer", read_only=False):
        secret = f"stand-in-secret-{(*ACCOUNTS, ACTION).index(who)}-{'r' if read_only else 'w'}"
        self.tokens[secret] = Token(who, read_only)
        return secret

    def log_in(self, who="reviewer", read_only=False):
        """`ACTION` gets an Action's own token."""
        os.environ.update(GITHUB_API_URL=self.web, GITHUB_TOKEN=self.token(who, read_only))

    def create_repo(self, repo, name="shop", private=False):
        self.home = self._host(f"{self.owner}/{name}", private)
        self.repo = protocol.Repo(self.site, self.owner, name)
        repo.git("push", "-q", str(self.home.folder), "main")
        set_origin(repo, self.repo.clone_url)
        return self.repo

    def _host(self, full_name, private):
        if full_name not in self.hosted:
            folder = init_bare(self._folder / f"{full_name}.git")
            self.hosted[full_name] = Hosted(full_name, folder, private)
        return self.hosted[full_name]

    def open_pull(self, repo, branch, title="A change", body="", author="author", fork=False, draft=False):
        return self.open_pulls(repo, branch, 1, title, body, author, fork, draft)[0]

    def open_pulls(self, repo, branch, count, title="A change", body="", author="author", fork=False, draft=False):
        """Many of one branch, at the price of one."""
        home = self.home
        source = self._host(f"{author}/{self.repo.name}", home.is_private) if fork else home
        numbers = range(home.next_number(), home.next_number() + count)
        self._upload(repo, branch, source, numbers)
        head, base = source.tip(branch), home.tip("main")
        with self.lock:
            for each in numbers:
                home.pulls[each] = Opened(
                    home, source, each, branch, head, base, title, body, author, draft, self.now()
                )
        return list(numbers)

    def _upload(self, repo, branch, source, numbers):
        repo.git("push", "-qf", str(source.folder), branch)
        if numbers:
            repo.git("push", "-qf", str(self.home.folder), *(f"{branch}:refs/pull/{each}/head" for each in numbers))

    def push(self, repo, branch):
        pulls = [each for each in self.home.pulls.values() if each.branch == branch]
        source = pulls[0].source if pulls else self.home
        with self.lock:
            self._upload(repo, branch, source, [each.number for each in pulls])
            for pull in pulls:
                self._move(pull, source.tip(branch))

    def _move(self, pull, head):
        for comment in pull.inline:
            line = comment["line"] and line_after(pull.home, pull.head, head, comment["path"], comment["line"])
            start = line and comment["start_line"] and comment["start_line"] + line - comment["line"]
            comment.update(line=line, start_line=start)
        # As on GitHub, the base's commit is brought up to date by a push to the head, not by one to the base.
        pull.head, pull.base, pull.updated_at = head, pull.home.tip("main"), self.now()

    def open_issue(self, title, body):
        number = self.home.next_number()
        self.home.issues[number] = {"title": title, "body": body}
        return number

    def close_pull(self, number):
        self.home.pulls[number].state = "closed"

    def ref(self, number):
        return protocol.PullRef(self.repo, number)

    def url(self, number):
        return self.ref(number).url

    def request_review(self, number, team=False):
        """Of `reviewer`, or of a team that they are in."""
        with self.lock:
            pull = self.home.pulls[number]
            pull.asked_teams.add("reviewers") if team else pull.asked.add("reviewer")
            pull.updated_at = self.now()

    def approve(self, number, who="reviewer"):
        with self.lock:
            pull = self.home.pulls[number]
            review = self.entry(pull, who, "", "pullrequestreview-", "submitted_at")
            pull.reviews.append(review | {"state": "APPROVED", "commit_id": pull.head})
            pull.fulfil_request(who)

    def reviews(self, number):
        reviews = self.home.pulls[number].reviews
        return [_brief(each) | {"state": _STATES[each["state"]], "commit": each["commit_id"]} for each in reviews]

    def inline(self, number):
        """`line` is the one that the comment was made on."""
        comments = self.home.pulls[number].inline
        return [_brief(each) | {"path": each["path"], "line": each["original_line"]} for each in comments]

    def conversation(self, number):
        return [_brief(each) for each in self.home.pulls[number].conversation]

    def say(self, number, who, text):
        with self.lock:
            pull = self.home.pulls[number]
            pull.conversation.append(self.entry(pull, who, text))

    def reply(self, number, comment, who, text):
        """`comment` is one of `inline`."""
        with self.lock:
            pull = self.home.pulls[number]
            parent = next(each for each in pull.inline if each["id"] == comment["id"])
            thread = {"in_reply_to_id": parent.get("in_reply_to_id", parent["id"])}
            pull.inline.append(parent | self.entry(pull, who, text, "discussion_r") | thread)

    def start_run(self, number, event="push", workflow=1, conclusion=None):
        """Of a workflow on the head, or the suite of another app's checks."""
        ids = {"id": next(self._ids), "check_suite_id": next(self._ids), "workflow_id": workflow}
        return ids | {"event": event, "conclusion": conclusion, "head_sha": self.home.pulls[number].head}

    def add_job(self, run, name, conclusion="failure", log="", annotations=(), app="github-actions", summary=None):
        """A second job of one name is a retry of the first. An annotation is its level, path, line, message, title."""
        listed = [
            {"annotation_level": level, "path": path, "start_line": line, "end_line": line, "message": message}
            | {"title": "".join(title) or None}
            for level, path, line, message, *title in annotations
        ]
        fields = {"run": run, "name": name, "conclusion": conclusion, "app": app, "summary": summary}
        self.home.checks.append(fields | {"id": next(self._ids), "log": log.encode(), "annotations": listed})

    def primary_limit(self, method, path, seconds=30, status=403, times=1):
        now = int(time.time())
        headers = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": now + seconds, "Date": formatdate(now, usegmt=True)}
        self.fail_next(method, path, status, False, headers, {"message": "API rate limit exceeded"}, times)

    def secondary_limit(self, method, path, retry_after=None, status=403, times=1):
        headers = {"x-ratelimit-remaining": 4000} | ({"Retry-After": retry_after} if retry_after else {})
        message = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
        self.fail_next(method, path, status, False, headers, {"message": message}, times)

    def now(self):
        """A second later each time, so that the order of events is plain."""
        return (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(seconds=next(self._ticks))).strftime("%Y-%m-%dT%H:%M:%SZ")

    def entry(self, pull, who, body, anchor="issuecomment-", time_field="created_at"):
        number, pull.updated_at = next(self._ids), self.now()
        url = f"{self.web}/{pull.home.full_name}/pull/{pull.number}#{anchor}{number}"
        return {"id": number, "user": user(who), "body": body, "html_url": url, time_field: pull.updated_at}


def _brief(entry):
    return {"id": entry["id"], "author": entry["user"] and entry["user"]["login"], "body": entry["body"]}
