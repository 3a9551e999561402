"""The fields that we read from replies. Gitea's API follows GitHub's closely enough for one set."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from decisis._forges.protocol import Comment, Pull, PullRef, Review, ReviewState


def _in_utc(text: str) -> str:
    return text and datetime.fromisoformat(text).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Time = Annotated[Text, AfterValidator(_in_utc)]
# Commit ids go on to git's command line.
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


class User(BaseModel):
    login: str
    id: int = 0
    type: Text = ""

    @property
    def is_bot(self) -> bool:
        """Gitea's Actions user has the id -2."""
        return self.type == "Bot" or self.login.endswith("[bot]") or self.id == -2


# A deleted account is null.
Author = Annotated[User, BeforeValidator(lambda value: value or {"login": "ghost"})]


class Team(BaseModel):
    id: int


class Repository(BaseModel):
    full_name: str
    clone_url: Text = ""


class Head(BaseModel):
    ref: Text
    label: Text = ""
    sha: Sha
    repo: Repository | None = None


class Base(BaseModel):
    ref: Text
    sha: Annotated[Text, Field(pattern=r"^[0-9a-f]*$")]
    repo: Repository


class Listed(BaseModel):
    """A pull request in a list."""

    number: int
    updated_at: Time
    draft: bool | None = None
    requested_reviewers: list[User | None] | None = None

    def asks(self, login: str) -> bool:
        return any(user and user.login.lower() == login.lower() for user in self.requested_reviewers or [])


class ClosedData(Listed):
    user: Author


class PullData(BaseModel):
    title: Text
    body: Text = ""
    user: Author
    state: str
    draft: bool | None = None
    head: Head
    base: Base
    merge_commit_sha: Sha | None = None

    def as_pull(self, ref: PullRef, base: str) -> Pull:
        return Pull(
            ref=ref,
            title=self.title,
            body=self.body,
            author=self.user.login,
            is_by_bot=self.user.is_bot,
            is_open=self.state == "open",
            is_draft=bool(self.draft),
            is_from_fork=not self.head.repo or self.head.repo.full_name != self.base.repo.full_name,
            head=self.head.sha,
            base=base,
            # Once the branch is deleted, Gitea has its name only in the label.
            branch=self.head.label if self.head.ref.startswith("refs/pull/") and self.head.label else self.head.ref,
            base_branch=self.base.ref,
            merge_commit=self.merge_commit_sha,
            clone_url=self.base.repo.clone_url or ref.repo.clone_url,
        )


class IssueData(BaseModel):
    title: Text
    body: Text = ""


class CommentData(BaseModel):
    id: int
    user: Author
    body: Text = ""
    created_at: Time
    html_url: Text = ""

    def as_comment(self, path: str | None = None, line: int | None = None, thread: str | None = None) -> Comment:
        return Comment(self.id, self.user.login, self.body, self.created_at, self.html_url, path, line, thread)


_STATES = {
    "COMMENTED": ReviewState.COMMENTED,
    "COMMENT": ReviewState.COMMENTED,
    "CHANGES_REQUESTED": ReviewState.BLOCKING,
    "REQUEST_CHANGES": ReviewState.BLOCKING,
    "APPROVED": ReviewState.APPROVED,
    "DISMISSED": ReviewState.DISMISSED,
}


class ReviewData(BaseModel):
    id: int
    user: Author
    body: Text = ""
    state: str
    commit_id: Text = ""
    submitted_at: Time = ""
    html_url: Text = ""
    dismissed: bool = False
    comments_count: int = 0
    """Only Gitea has the last two."""

    @property
    def is_submitted(self) -> bool:
        """Drafts are listed too, and on Gitea so are requests for a review."""
        return self.state in _STATES

    def as_review(self) -> Review:
        state = ReviewState.DISMISSED if self.dismissed else _STATES.get(self.state, ReviewState.COMMENTED)
        return Review(self.id, self.user.login, self.body, state, self.commit_id, self.submitted_at, self.html_url)


class Permission(BaseModel):
    permission: str

    @property
    def allows_writing(self) -> bool:
        return self.permission in ("owner", "admin", "maintain", "write")
