"""What Decisis needs of a forge. Text that comes from one is untrusted, and not yet masked."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple, Protocol

from decisis._core.errors import OutsideError


class Site(NamedTuple):
    kind: Literal["github", "gitea"]
    web: str
    """Such as `https://github.com`, with no slash at the end."""
    api: str


class Repo(NamedTuple):
    site: Site
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def clone_url(self) -> str:
        return f"{self.site.web}/{self.full_name}.git"


class PullRef(NamedTuple):
    repo: Repo
    """The base repository, also for a fork."""
    number: int

    @property
    def url(self) -> str:
        word = "pull" if self.repo.site.kind == "github" else "pulls"
        return f"{self.repo.site.web}/{self.repo.full_name}/{word}/{self.number}"

    def __str__(self) -> str:
        return f"{self.repo.full_name}#{self.number}"


@dataclass(frozen=True)
class Pull:
    ref: PullRef
    title: str
    body: str
    author: str
    is_by_bot: bool
    is_open: bool
    is_draft: bool
    is_from_fork: bool
    head: str
    base: str
    """A commit of the base branch. The merge base is git's to find."""
    branch: str
    base_branch: str
    merge_commit: str | None
    clone_url: str
    """Of the base repository, as the forge gives it."""


@dataclass(frozen=True)
class Comment:
    id: int
    author: str
    body: str
    created_at: str
    """ISO 8601 in UTC, so that it sorts."""
    url: str = ""
    path: str | None = None
    """None in the conversation, as are the next two."""
    line: int | None = None
    thread: str | None = None
    """The same for a comment on the code and for all replies to it."""


class ReviewState(StrEnum):
    COMMENTED = "commented"
    BLOCKING = "blocking"
    APPROVED = "approved"
    DISMISSED = "dismissed"


@dataclass(frozen=True)
class Review:
    id: int
    author: str
    body: str
    state: ReviewState
    commit: str
    created_at: str
    url: str = ""


class Inline(NamedTuple):
    """A comment to post on lines of the head."""

    path: str
    start: int
    end: int
    body: str


class Closed(NamedTuple):
    ref: PullRef
    author: str
    updated_at: str


class Issue(NamedTuple):
    title: str
    body: str


class ForgeError(OutsideError):
    """The message names the request and the cause, and holds no token."""


@contextmanager
def passing_over(*statuses: int) -> Iterator[None]:
    """For a request to which these statuses are an answer, and no failure."""
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise


class RefusedError(ForgeError):
    """The token is missing, wrong, or may not do this."""


class UncertainError(ForgeError):
    """A write that may or may not have been stored. It is never repeated blindly: look first."""


class PositionError(ForgeError):
    """An inline comment's lines are not in the diff. Nothing was stored."""


class OwnPullError(ForgeError):
    """One cannot request changes on one's own pull request. Nothing was stored."""


class Reader(Protocol):
    def me(self) -> str:
        """The login that this token posts as. Empty with no token."""

    def pull(self, ref: PullRef) -> Pull: ...

    def comments(self, ref: PullRef) -> list[Comment]:
        """Of the conversation and of the code, oldest first."""

    def reviews(self, ref: PullRef) -> list[Review]:
        """The submitted ones, oldest first."""

    def issue(self, repo: Repo, number: int) -> Issue | None: ...

    def may_write(self, repo: Repo, login: str) -> bool: ...

    def commentable(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        """The head lines of each hunk, by the forge's own diff. A file that it cannot tell of is left out."""

    def git_header(self) -> str | None:
        """The `Authorization: …` line with which git can fetch from this site."""


class Writer(Protocol):
    def post_review(self, ref: PullRef, commit: str, body: str, inline: Sequence[Inline], *, blocks: bool) -> Review:
        """Decisis has no way to approve."""

    def lift_block(self, ref: PullRef, review: Review, message: str) -> None: ...

    def post_comment(self, ref: PullRef, body: str) -> Comment: ...

    def edit_comment(self, ref: PullRef, comment: Comment, body: str) -> None: ...


class Queue(Protocol):
    def asking_for_review(self, repos: Sequence[Repo]) -> Iterator[PullRef]:
        """Open pull requests that ask this user or one of their teams: last updated first, all pages, each once.

        With no `repos`, those of the whole site.
        """


class Provenance(Protocol):
    def pulls_of(self, repo: Repo, commit: str) -> list[Pull]:
        """The pull requests that brought a commit. None for a commit that the forge does not have."""


class Archive(Protocol):
    def closed_since(self, repo: Repo, since: str, most: int) -> list[Closed]:
        """Merged or not, last updated first. `since` is ISO 8601 in UTC."""


class Forge(Reader, Writer, Queue, Provenance, Archive, Protocol):
    def close(self) -> None: ...
