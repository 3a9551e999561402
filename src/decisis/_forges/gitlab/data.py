"""The fields that are read from GitLab's replies."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator

from decisis._forges.shapes import Sha, Text, Time
from decisis._forges.transport import Identified

_DEVELOPER = 30


class AccountData(Identified):
    username: str
    bot: bool = False
    """Only where one account is asked for."""


Account = Annotated[AccountData, BeforeValidator(lambda value: value or {"id": 0, "username": "ghost"})]


class MemberData(BaseModel):
    access_level: int
    state: Text = "active"
    membership_state: Text = "active"

    @property
    def may_push(self) -> bool:
        return self.access_level >= _DEVELOPER and self.state == self.membership_state == "active"


class ProjectData(Identified):
    path_with_namespace: Text = ""
    http_url_to_repo: Text = ""
    visibility: Text = "public"
    issues_access_level: Text = ""
    merge_requests_access_level: Text = ""
    only_allow_merge_if_all_discussions_are_resolved: bool | None = None

    @property
    def hides_issues(self) -> bool:
        """From some who can read its merge requests."""
        return self.issues_access_level == "private" not in (self.visibility, self.merge_requests_access_level)


class DiffRefs(BaseModel):
    base_sha: Sha | None = None
    """The merge base."""
    start_sha: Sha | None = None
    """The tip of the target branch at the last push."""
    head_sha: Sha | None = None


class _References(BaseModel):
    full: str


class ListedMergeRequest(BaseModel):
    iid: int
    author: Account
    state: str
    draft: bool = False
    updated_at: Time

    @property
    def is_open(self) -> bool:
        """`locked` is while it is being merged."""
        return self.state in ("opened", "locked")


class QueuedMergeRequest(ListedMergeRequest):
    references: _References


class MergeRequestData(ListedMergeRequest):
    title: Text
    description: Text = ""
    source_branch: Text
    target_branch: Text
    source_project_id: int | None = None
    target_project_id: int
    sha: Sha | None = None
    merged_at: Time = ""
    merge_commit_sha: Sha | None = None
    squash_commit_sha: Sha | None = None
    diff_refs: DiffRefs | None = None
    """Not in a list. GitLab makes the diff in the background, so it can be missing, or of the push before."""


class DiffData(BaseModel):
    old_path: str
    new_path: str
    diff: Text = ""
    """Empty for a file that is binary, or too large to be shown."""


class VersionData(BaseModel):
    diffs: list[DiffData]


class _PositionData(BaseModel):
    new_path: str | None = None
    old_path: str | None = None
    new_line: int | None = None


class NoteData(Identified):
    author: Account
    body: Text = ""
    created_at: Time
    system: bool = False
    internal: bool | None = None
    confidential: bool | None = None
    """The older name of `internal`."""
    position: _PositionData | None = None
    resolved: bool | None = None
    """Only in a thread that can be resolved."""
    resolved_by: AccountData | None = None

    @property
    def is_internal(self) -> bool:
        return bool(self.internal or self.confidential)


class ThreadData(BaseModel):
    id: str
    notes: list[NoteData]

    @property
    def is_resolved(self) -> bool | None:
        states = [note.resolved for note in self.notes if note.resolved is not None]
        return all(states) if states else None


class _Approval(BaseModel):
    user: Account
    approved_at: Time = ""


class ApprovalsData(BaseModel):
    approved_by: list[_Approval] | None = None


class GitLabIssue(BaseModel):
    title: Text
    description: Text = ""
    confidential: bool | None = None
