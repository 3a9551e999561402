"""A stand-in for GitLab on loopback, after its API documents and source. It is driven like the one in `github.py`.

A number means a merge request of the project that was created last.
"""

import itertools
import os
import re
import time
from datetime import UTC, datetime, timedelta

from decisis._forges import gitlab, protocol

from support import gitlab_notes as notes
from support.gitlab_positions import merge_base
from support.gitlab_server import Quota, limit_headers, parse, respond
from support.gitlab_state import (
    BOT,
    DEVELOPER,
    GROUP_BOT,
    GUEST,
    MAINTAINER,
    OWNER,
    REPORTER,
    SERVICE_ACCOUNT,
    USERS,
    CiJob,
    DiffRefs,
    Grant,
    MergeRequest,
    Pipeline,
    Project,
    ProjectIssue,
    Version,
)
from support.stand_in import StandIn, git, init_bare, set_origin

_REVIEW = re.compile(r"(?P<body>.*?)\s*<!-- decisis-review (?P<commit>\w+)(?P<blocks> blocks)? -->", re.S)


class GitLab(StandIn):
    kind = "gitlab"
    owner = "acme"
    parse, respond = parse, respond

    def __init__(self, folder, pauses=(), sub_path=""):
        """The seconds in `pauses` count as having passed. `sub_path` is such as `/gitlab`."""
        super().__init__()
        self.sub_path, self.web = sub_path, self.origin + sub_path
        self.site = protocol.Site(gitlab.GitLab(), self.web, f"{self.web}/api/v4")
        self.external_origin = self.origin
        """The address that the site believes it has, and writes in its links."""
        self.page_size, self.most_counted = 100, 10_000
        self.projects, self.tokens, self.quota, self.throttled, self.quick_actions = [], {}, None, [], []
        inherited = {"maintainer": MAINTAINER, "reviewer": DEVELOPER, GROUP_BOT: DEVELOPER, SERVICE_ACCOUNT: DEVELOPER}
        self.groups = {self.owner: inherited | {"reporter": REPORTER, "guest": GUEST}}
        self._folder, self._pauses, self._ids = folder, pauses, itertools.count(1001)
        self._now = datetime(2026, 1, 1, tzinfo=UTC)

    @property
    def repo(self):
        return protocol.Repo(self.site, *self.home.path.rsplit("/", 1))

    @property
    def external_url(self):
        return self.external_origin + self.sub_path

    def token(self, who="reviewer", read_only=False, scope="api"):
        scope = "read_api" if read_only else scope
        secret = f"stand-in-secret-{USERS.index(who)}-{scope}"
        self.tokens[secret] = Grant(who, scope, self.home if scope == "job" else None)
        return secret

    def log_in(self, who="reviewer", read_only=False):
        """`BOT` gets a project access token."""
        os.environ.update(GITLAB_URL=self.web, GITLAB_TOKEN=self.token(who, read_only))

    def job_variables(self, number, who="author"):
        """What a job in a merge request's pipeline finds in its environment."""
        pull = self.home.pulls[number]
        project = {"PROJECT_ID": self.home.id, "PROJECT_PATH": self.home.path}
        project["PROJECT_URL"] = f"{self.web}/{self.home.path}"
        variables = project | {f"MERGE_REQUEST_{name}": value for name, value in project.items()}
        variables |= {
            "SERVER_URL": self.web,
            "SERVER_HOST": "127.0.0.1",
            "API_V4_URL": f"{self.web}/api/v4",
            "JOB_TOKEN": self.token(who, scope="job"),
            "PIPELINE_SOURCE": "merge_request_event",
            "COMMIT_SHA": pull.refs.head_sha,
            "DEFAULT_BRANCH": "main",
            "MERGE_REQUEST_IID": number,
            "MERGE_REQUEST_ID": pull.id,
            "MERGE_REQUEST_DIFF_BASE_SHA": pull.refs.base_sha,
            "MERGE_REQUEST_SOURCE_BRANCH_NAME": pull.branch,
            "MERGE_REQUEST_SOURCE_PROJECT_PATH": pull.source.path,
            "MERGE_REQUEST_TARGET_BRANCH_NAME": pull.target_branch,
        }
        return {"CI": "true", "GITLAB_CI": "true"} | {f"CI_{name}": str(value) for name, value in variables.items()}

    def create_repo(self, repo, name="shop", private=False, owner=owner):
        """`owner` may be a subgroup, such as `acme/eu`. All roles but those of `author` and `BOT` are inherited."""
        self.home = self._host(f"{owner}/{name}", private)
        self.home.members = {"author": DEVELOPER, BOT: DEVELOPER}
        repo.git("push", "-q", str(self.home.folder), "main")
        set_origin(repo, self.repo.clone_url)
        return self.repo

    def _host(self, path, private):
        if not self.find_project(path):
            number = len(self.projects) + 1
            self.projects.append(Project(number, path, init_bare(self._folder / f"{number}.git"), private, self.groups))
            if (namespace := path.rpartition("/")[0]) in USERS:
                self.projects[-1].members[namespace] = OWNER
            else:
                self.groups.setdefault(namespace, {})
        return self.find_project(path)

    def find_project(self, name):
        """By its id, its path in any case, or a path that it once had."""
        current = (each for each in self.projects if name.lower() in (str(each.id), each.path.lower()))
        former = (each for each in self.projects if name.lower() in each.former_paths)
        return next(itertools.chain(current, former), None)

    def rename(self, path):
        self.home.former_paths.append(self.home.path.lower())
        self.home.path = path

    def open_pull(self, repo, branch, title="A change", body="", author="author", fork=False, draft=False):
        return self.open_pulls(repo, branch, 1, title, body, author, fork, draft)[0]

    def open_pulls(self, repo, branch, count, title="A change", body="", author="author", fork=False, draft=False):
        """Many of one branch, at the price of one. GitLab itself takes only one that is open."""
        home = source = self.home
        if fork:
            source = self._host(f"{author}/{home.path.rpartition('/')[2]}", home.is_private)
            source.forked_from = home
        numbers = range(len(home.pulls) + 1, len(home.pulls) + 1 + count)
        refs = self._upload(repo, branch, source, numbers)
        with self.lock:
            for number in numbers:
                fields = self._issuable(number, "Draft: " * draft + title, body, author)
                versions = [Version(self.next_id(), refs, self.now())]
                home.pulls[number] = MergeRequest(**fields, source=source, branch=branch, versions=versions)
        return list(numbers)

    def _issuable(self, number, title, body, author):
        now = self.now()
        fields = {"id": self.next_id(), "iid": number, "project": self.home, "title": title, "author": author}
        return fields | {"description": body or None, "created_at": now, "updated_at": now}

    def _upload(self, repo, branch, source, numbers):
        repo.git("push", "-qf", str(source.folder), branch)
        if not numbers:
            return None
        head, start = source.tip(branch), self.home.tip("main")
        kept = [f"refs/keep-around/{head}", *(f"refs/merge-requests/{each}/head" for each in numbers)]
        repo.git("push", "-qf", str(self.home.folder), *(f"{branch}:{each}" for each in kept))
        return DiffRefs(merge_base(self.home.folder, start, head), start, head)

    def push(self, repo, branch):
        """As in GitLab, `start_sha` is brought up to date by a push to the source, not by one to the target."""
        pulls = [each for each in self.home.pulls.values() if each.branch == branch and each.state == "opened"]
        with self.lock:
            refs = self._upload(repo, branch, pulls[0].source if pulls else self.home, [each.iid for each in pulls])
            for pull in (each for each in pulls if each.refs.head_sha != refs.head_sha):
                before, pull.updated_at = pull.refs, self.now()
                pull.versions.append(Version(self.next_id(), refs, pull.updated_at))
                notes.follow_push(self, pull, before, pull.author)
                notes.store(
                    self, pull, pull.author, f"added 1 commit\n\n<ul><li>{refs.head_sha[:8]}</li></ul>", is_system=True
                )

    def open_issue(self, title, body, confidential=False):
        """Issues are numbered apart from merge requests."""
        fields = self._issuable(len(self.home.issues) + 1, title, body, "author")
        self.home.issues[fields["iid"]] = ProjectIssue(**fields, is_confidential=confidential)
        return fields["iid"]

    def close_pull(self, number):
        pull = self.home.pulls[number]
        pull.state, pull.updated_at = "closed", self.now()

    def merge(self, number):
        """With a merge commit. The source branch is deleted."""
        pull, folder = self.home.pulls[number], self.home.folder
        parents = self.home.tip("main"), pull.refs.head_sha
        tree = git(folder, "merge-tree", "--write-tree", *parents).strip()
        message = f"Merge branch '{pull.branch}' into 'main'\n\nSee merge request {self.home.path}!{number}"
        pull.merge_commit = git(folder, "commit-tree", tree, "-p", parents[0], "-p", parents[1], "-m", message).strip()
        git(folder, "update-ref", "refs/heads/main", pull.merge_commit)
        git(pull.source.folder, "update-ref", "-d", f"refs/heads/{pull.branch}")
        pull.state = "merged"
        pull.merged_at = pull.updated_at = self.now()

    def ref(self, number):
        return protocol.PullRef(self.repo, number)

    def url(self, number):
        return f"{self.web}/{self.home.path}/-/merge_requests/{number}"

    def request_review(self, number, team=False):
        """Of `reviewer`, for the first time or again. GitLab asks a group by asking each of its members."""
        with self.lock:
            pull = self.home.pulls[number]
            pull.reviewers.setdefault("reviewer", {"since": self.now()})["state"] = "unreviewed"
            pull.approvals.pop("reviewer", None)
            pull.updated_at = self.now()
            notes.store(self, pull, "maintainer", "requested review from @reviewer", is_system=True)

    def approve(self, number, who="reviewer"):
        with self.lock:
            notes.approve(self, self.home.pulls[number], who)

    def reviews(self, number):
        """GitLab's API has no reviews. These are the notes that Decisis marks as one, and the approvals."""
        pull, found = self.home.pulls[number], []
        for note in pull.notes:
            if marked := not note.position and _REVIEW.fullmatch(note.body):
                state = "commented" if not marked["blocks"] else "dismissed" if note.resolved_by else "blocking"
                found.append(_brief(note) | {"body": marked["body"], "state": state, "commit": marked["commit"]})
        approval = {"id": None, "body": "", "state": "approved", "commit": None}
        return found + [approval | {"author": who} for who in pull.approvals]

    def inline(self, number):
        """`line` is the one that the comment was made on."""
        pull = self.home.pulls[number]
        return [
            _brief(each)
            | {"path": each.original_position["new_path"], "line": each.original_position.get("new_line")}
            | {"position": each.position, "outdated": each.position["head_sha"] != pull.refs.head_sha}
            for each in pull.notes
            if each.position and not each.is_system
        ]

    def conversation(self, number):
        plain = (each for each in self.home.pulls[number].notes if not each.position and not each.is_system)
        return [_brief(each) for each in plain if not _REVIEW.fullmatch(each.body)]

    def say(self, number, who, text, internal=False):
        with self.lock:
            notes.create(self, self.home.pulls[number], who, text, is_internal=internal)

    def comment(self, number, who, text, path, line):
        """Starts a thread on an added line."""
        with self.lock:
            pull = self.home.pulls[number]
            place = {"position_type": "text", "old_path": path, "new_path": path, "new_line": line}
            return _brief(notes.create(self, pull, who, text, position=pull.refs._asdict() | place))

    def reply(self, number, comment, who, text):
        """`comment` is one of `inline` or of `conversation`."""
        with self.lock:
            pull = self.home.pulls[number]
            notes.reply(self, pull, who, text, pull.discussions[comment["thread"]])

    def resolve(self, number, comment, who, resolved=True):
        with self.lock:
            pull = self.home.pulls[number]
            notes.resolve(self, pull, pull.discussions[comment["thread"]], who, resolved)

    def start_pipeline(self, number, source="merge_request_event", sha=None):
        """For the head, in the source project. `source` may be `push`, or `parent_pipeline` for a child."""
        pull = self.home.pulls[number]
        is_own = source == "merge_request_event"
        ref = pull.branch if source == "push" else f"refs/merge-requests/{number}/head"
        run = Pipeline(self.next_id(), pull.source, sha or pull.refs.head_sha, ref, source, self.now())
        run.pull = pull if is_own else None
        pull.source.pipelines.append(run)
        return run

    def add_job(self, pipeline, name, status="failed", trace="", **fields):
        """A second job of one name is a retry of the first."""
        for job in pipeline.jobs:
            job.is_retried |= job.name == name
        trace = trace if isinstance(trace, bytes) else trace.encode()
        pipeline.jobs.append(CiJob(self.next_id(), pipeline, name, status, trace, **fields))
        return pipeline.jobs[-1]

    def throttle(self, after=0, seconds=30, only_notes=False):
        """Lets so many requests pass, then refuses all until the seconds are over, and lists them in `throttled`."""
        self.quota = Quota(after, seconds, only_notes)

    def rate_limit(self, method, path, seconds=30, times=1):
        """The same reply, but to chosen requests, and however long the client waits."""
        self.fail_next(method, path, 429, False, limit_headers(time.time(), seconds), b"Retry later\n", times)

    def clock(self):
        return time.time() + sum(self._pauses)

    def now(self):
        """For what is stored: a second later each time, so that the order of events is plain."""
        self.pass_time(1)
        return self._now

    def pass_time(self, seconds):
        self._now += timedelta(seconds=seconds)

    def next_id(self):
        return next(self._ids)


def _brief(note):
    fields = {"id": note.id, "author": note.author, "body": note.body}
    return fields | {"thread": note.discussion, "resolved": bool(note.resolved_by)}
