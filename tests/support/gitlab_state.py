"""What the GitLab stand-in holds: accounts, projects, merge requests, issues, notes and pipelines."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from support.stand_in import git

GUEST, PLANNER, REPORTER, DEVELOPER, MAINTAINER, OWNER = 10, 15, 20, 30, 40, 50
BOT = "project_1_bot_4ffca233d8298ea1f3c0d7b6a5e49c28"
"""The user of a project access token."""
GROUP_BOT = "group_2_bot_0b9a7c61d2e84f35a6c7d8e9f0a1b2c3"
SERVICE_ACCOUNT = "service_account_6018816a18e515214e0c34c2b33523fc"
BOTS = (BOT, GROUP_BOT, SERVICE_ACCOUNT, "GitLabDuo", "support-bot", "helper")
"""An administrator may give a service account any name, such as the last."""
USERS = ("reviewer", "maintainer", "author", "outsider", "reporter", "guest", "ghost", *BOTS)
"""What a deleted account wrote belongs to `ghost`."""
_SETTINGS = {f"{feature}_access_level": "enabled" for feature in ("issues", "merge_requests", "builds", "repository")}
_SETTINGS |= {"only_allow_merge_if_all_discussions_are_resolved": False, "resolve_outdated_diff_discussions": False}


def user_id(name):
    return USERS.index(name) + 11


@dataclass
class Grant:
    """What a token allows."""

    user: str
    scope: str
    """`api`, `read_api`, `read_repository`, or `job` for the token of a CI job."""
    project: "Project | None" = None
    """The job's."""


@dataclass(eq=False)
class Project:
    id: int
    path: str
    folder: Path
    is_private: bool
    groups: dict
    """The members of each group of the site, by its path."""
    members: dict = field(default_factory=dict)
    forked_from: "Project | None" = None
    settings: dict = field(default_factory=lambda: dict(_SETTINGS))
    former_paths: list = field(default_factory=list)
    pulls: dict = field(default_factory=dict)
    issues: dict = field(default_factory=dict)
    pipelines: list = field(default_factory=list)

    def role(self, user):
        """The highest that the project or any group above it gives."""
        inherited = (members for group, members in self.groups.items() if self.path.startswith(f"{group}/"))
        return max(members.get(user, 0) for members in (self.members, *inherited))

    def allows(self, user, role=GUEST):
        """For what anyone may read in a public project."""
        return not self.is_private or self.role(user) >= role

    def offers(self, feature, user, role=GUEST):
        """A public project may keep a feature for its members."""
        level = self.settings[f"{feature}_access_level"]
        return level != "disabled" and self.allows(user, role) and (level == "enabled" or self.role(user) >= role)

    def tip(self, branch):
        return git(self.folder, "rev-parse", f"refs/heads/{branch}").strip()


class DiffRefs(NamedTuple):
    base_sha: str
    """The merge base."""
    start_sha: str
    """The target's tip when the head was pushed."""
    head_sha: str


class Version(NamedTuple):
    id: int
    refs: DiffRefs
    created_at: datetime


@dataclass(eq=False)
class Note:
    id: int
    discussion: str
    author: str
    body: str
    created_at: datetime
    updated_at: datetime
    type: str | None = None
    """None for a lone comment, else `DiscussionNote` or `DiffNote`."""
    position: dict | None = None
    original_position: dict | None = None
    is_system: bool = False
    is_internal: bool = False
    resolved_by: str | None = None
    resolved_at: datetime | None = None


@dataclass(eq=False, kw_only=True)
class Issuable:
    id: int
    iid: int
    project: Project
    title: str
    description: str | None
    author: str
    created_at: datetime
    updated_at: datetime
    state: str = "opened"
    is_locked: bool = False
    notes: list = field(default_factory=list)

    @property
    def discussions(self):
        """The notes of each, by its id, oldest first."""
        found = {}
        for note in self.notes:
            found.setdefault(note.discussion, []).append(note)
        return found

    def shows(self, note, user):
        return not note.is_internal or self.project.role(user) >= PLANNER


@dataclass(eq=False, kw_only=True)
class ProjectIssue(Issuable):
    is_confidential: bool = False
    type_name, route, sigil = "Issue", "issues", "#"

    def is_open_to(self, user):
        is_trusted = user == self.author or self.project.role(user) >= PLANNER
        return self.project.offers("issues", user) and (is_trusted or not self.is_confidential)


@dataclass(eq=False, kw_only=True)
class MergeRequest(Issuable):
    source: Project
    branch: str
    target_branch: str = "main"
    versions: list = field(default_factory=list)
    is_prepared: bool = True
    """GitLab makes the first diff in the background. Until then there are no `diff_refs`."""
    reviewers: dict = field(default_factory=dict)
    """The state of each, and when they were asked."""
    approvals: dict = field(default_factory=dict)
    merged_at: datetime | None = None
    merge_commit: str | None = None
    type_name, route, sigil = "MergeRequest", "merge_requests", "!"

    @property
    def refs(self):
        return self.versions[-1].refs

    @property
    def is_draft(self):
        return self.title.lower().startswith(("draft:", "[draft]", "(draft)"))

    def commits(self, refs=None):
        refs = refs or self.refs
        return git(self.project.folder, "rev-list", f"{refs.start_sha}..{refs.head_sha}").split()

    def is_open_to(self, user):
        return self.project.offers("merge_requests", user, REPORTER)


@dataclass(eq=False)
class Pipeline:
    id: int
    project: Project
    sha: str
    ref: str
    source: str
    created_at: datetime
    pull: MergeRequest | None = None
    jobs: list = field(default_factory=list)

    @property
    def status(self):
        counted = {job.status for job in self.jobs if not (job.is_retried or job.allow_failure)}
        return next((each for each in ("running", "pending", "failed", "canceled") if each in counted), "success")


@dataclass(eq=False)
class CiJob:
    id: int
    pipeline: Pipeline
    name: str
    status: str
    trace: bytes
    allow_failure: bool = False
    failure_reason: str = "script_failure"
    is_retried: bool = False
    downstream: Pipeline | None = None
    """A job that triggers a pipeline is a bridge, and is listed apart."""
