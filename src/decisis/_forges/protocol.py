"""What Decisis needs of a forge: `Forge` says how it names things, and `ForgeClient` speaks to its API.

Text that comes from a forge is untrusted, and not yet masked.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, NamedTuple, Protocol

from decisis._core.errors import OutsideError

OnWait = Callable[[float, str], None]
"""Gets the seconds and the reason before each wait for a rate limit."""


class CiVariables(NamedTuple):
    """The names of the variables that a forge's CI sets for a job."""

    api: str = ""
    repo: str = ""
    summary: str = ""
    """It holds the path of a file whose Markdown is shown on the job's page."""
    base_repo: str = ""
    """It holds the repository of the job's pull request, where the job itself may be a fork's."""


@dataclass(frozen=True)
class Forge(ABC):
    """A kind of site. It has no state and opens no connection, so any two of one class are equal."""

    name: ClassVar[str]
    """Stored in `pull.json`."""

    # Words
    pull_noun: ClassVar[str] = "pull request"
    pull_sign: ClassVar[str] = "#"
    """What stands before its number. If that is `#`, issues and pull requests share their numbers."""
    merge_message: ClassVar[str] = r"\A.*\(#(\d{1,9})\)[^\S\n]*(?:\n|\Z)|\AMerge pull request #(\d{1,9})\b"
    """Finds that number in the message of the commit that merged it."""

    # Addresses
    pull_path: ClassVar[str]
    """In a URL, what stands between the repository and a pull request's number."""
    issue_paths: ClassVar[tuple[str, ...]] = ("issues",)
    file_path: ClassVar[str] = "blob"
    """In the URL of a file, what stands between the repository and the commit."""
    head_ref: ClassVar[str]
    """Where git finds a pull request's head, with `{number}` in it."""
    repo_depth: ClassVar[int] = 2
    """The most segments in a repository's path. With subgroups, its owner has several."""
    public_hosts: ClassVar[tuple[str, ...]] = ()

    # The environment
    site_variable: ClassVar[str]
    """The variable that names the user's own site."""
    token_variable: ClassVar[str]
    """The variable that holds the token of that site."""
    token_needs: ClassVar[str] = ""
    """What to say when that token is turned down."""
    ci: ClassVar[CiVariables] = CiVariables()
    login_command: ClassVar[tuple[str, ...]] = ()
    """The command that stores the token which `stored_token` finds."""

    # Requests and comments
    page_size: ClassVar[tuple[str, int]]
    """The parameter and the value that ask for the largest page."""
    git_user: ClassVar[str]
    """The name beside which git takes the token as a password."""
    has_replies: ClassVar[bool] = True
    """If not, a reply is only a comment on the same line."""
    stores_reviews_whole: ClassVar[bool] = True
    """If not, `post_review` stores the inline comments one by one and the review last, and may end at any of them."""

    @abstractmethod
    def site_at(self, web: str) -> "Site":
        """The site with this web address, which tells where its API is."""

    @abstractmethod
    def headers(self, token: str) -> dict[str, str]:
        """The headers of every request to the API. The token may be empty."""

    @abstractmethod
    def connect(self, site: "Site", on_wait: OnWait | None) -> "ForgeClient":
        """A client over a `Transport`. Import it in here, so that a run that asks no site loads no HTTP library."""

    def token_variables(self, site: "Site", named: Mapping[str, "Site"]) -> list[str]:
        """The variables that may hold this site's token, best first. No variable may serve two sites.

        `named` has the sites of all forges, each under the variable that names it.
        """
        return [self.token_variable] if site == named.get(self.site_variable) else []

    def setting_for(self, site: "Site") -> str:
        """The `NAME=VALUE` that makes this site the user's own."""
        return f"{self.site_variable}={site.web}"

    def stored_token(self, site: "Site") -> str:
        """The token that the forge's own program keeps for this site, if any."""
        return ""

    def public_site(self) -> "Site | None":
        """The site that needs no configuring, such as github.com."""
        return None

    def site_of_public_hosts(self) -> "Site | None":
        """The site that an address on one of `public_hosts` means."""
        return self.public_site()

    def site_in_ci(self) -> "Site | None":
        """The site whose CI runs this process."""
        return None

    def default_repo(self) -> str:
        """The repository that the forge's own program is told to use, as OWNER/NAME or a URL."""
        return ""

    def suggestion_tag(self, lines: int) -> str:
        """The language tag that makes a code block a suggested replacement for the commented lines, if any can."""
        return "suggestion"

    def defused(self, body: str) -> str:
        """A text as its client posts it: with no command or reference left that is particular to this forge."""
        return body

    def is_bot(self, login: str) -> bool:
        """By the name alone, for the author of a comment."""
        return False


class Site(NamedTuple):
    forge: Forge
    web: str
    """Such as `https://git.example.com`, with no slash at the end."""
    api: str

    @property
    def host(self) -> str:
        """With its port and path, if it has any."""
        return self.web.partition("://")[2]

    def connect(self, on_wait: OnWait | None = None) -> "ForgeClient":
        """Threads may share the client."""
        return self.forge.connect(self, on_wait)


class Repo(NamedTuple):
    site: Site
    owner: str
    name: str

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def url(self) -> str:
        return f"{self.site.web}/{self.full_name}"

    @property
    def clone_url(self) -> str:
        return f"{self.url}.git"


class PullRef(NamedTuple):
    repo: Repo
    """The base repository, also for a fork."""
    number: int

    @property
    def forge(self) -> Forge:
        return self.repo.site.forge

    @property
    def url(self) -> str:
        return f"{self.repo.url}/{self.forge.pull_path}/{self.number}"

    @property
    def head_ref(self) -> str:
        return self.forge.head_ref.format(number=self.number)

    def __str__(self) -> str:
        return f"{self.repo.full_name}{self.forge.pull_sign}{self.number}"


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
    """Of the base repository."""


@dataclass(frozen=True)
class PullComment:
    id: int
    author: str
    body: str
    created_at: str
    """ISO 8601 in UTC, so that it sorts."""
    url: str = ""
    path: str | None = None
    """None in the conversation, as is the line."""
    line: int | None = None
    thread: str | None = None
    """The same for a comment and for all replies to it. None where `reply` cannot post in a thread."""
    is_by_bot: bool = False
    is_internal: bool = False
    """Not all who read the pull request may see it, so its words must reach no model and nothing that is posted."""
    is_resolved: bool | None = None
    """Of its thread. None unless the client can resolve that."""


class ReviewState(StrEnum):
    COMMENTED = "commented"
    BLOCKING = "blocking"
    APPROVED = "approved"
    DISMISSED = "dismissed"
    BYPASSED = "bypassed"
    """A block that was ended by someone with no write access."""


@dataclass(frozen=True)
class PullReview:
    id: int
    author: str
    body: str
    state: ReviewState
    commit: str
    created_at: str
    url: str = ""


class InlineComment(NamedTuple):
    """A comment to post on lines of the head."""

    path: str
    start: int
    end: int
    body: str
    removed_line: int = 0
    """If it is about removed code, the line of the base, which a client may use. The others are the nearest left."""


class RecentPull(NamedTuple):
    ref: PullRef
    author: str
    updated_at: str


class Issue(NamedTuple):
    title: str
    body: str


class Annotation(NamedTuple):
    """An error that a job has pinned to some lines."""

    path: str
    start: int
    end: int
    title: str
    message: str


class FailedJob(NamedTuple):
    """Its two functions make requests, and give nothing where the token may not read."""

    name: str
    read_log: Callable[[], bytes]
    read_annotations: Callable[[], Sequence[Annotation]] = tuple
    merged_with: str | None = ""
    """The commit that the head was merged with for this job. Empty if it ran on the head; None if that is unknown."""


class ForgeClient(Protocol):
    def me(self) -> str:
        """The login that this token posts as. Empty with no token."""

    def pull(self, ref: PullRef) -> Pull: ...

    def comments(self, ref: PullRef) -> list[PullComment]:
        """The comments in the conversation and on the code, oldest first."""

    def reviews(self, ref: PullRef) -> list[PullReview]:
        """The submitted reviews, oldest first."""

    def comments_and_reviews(self, ref: PullRef) -> tuple[list[PullComment], list[PullReview]]:
        """Both, from one reading where the forge keeps them in one list."""

    def issue(self, repo: Repo, number: int) -> Issue | None:
        """None also if not all who read the repository's pull requests may see it."""

    def may_write(self, repo: Repo, login: str) -> bool: ...

    def commentable_lines(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        """The head lines of each hunk, by the forge's own diff. A file with no diff there is left out."""

    def failed_jobs(self, pull: Pull) -> list[FailedJob]:
        """The CI jobs of this very head whose latest try failed, but for those that are allowed to.

        Empty if the site has no CI, or the token may not see it.
        """

    def git_header(self) -> str | None:
        """The `Authorization: …` line with which git can fetch from this site."""

    def post_review(
        self, ref: PullRef, commit: str, body: str, inline: Sequence[InlineComment], *, blocks: bool
    ) -> PullReview:
        """With `blocks` it requests changes; otherwise it comments. Decisis never approves."""

    def why_blocks_fail(self, repo: Repo) -> str:
        """Empty unless a request for changes is known not to stop a merge there."""

    def lift_block(self, ref: PullRef, review: PullReview, message: str) -> None:
        """Dismisses our own request for changes."""

    def post_comment(self, ref: PullRef, body: str) -> PullComment: ...

    def reply(self, ref: PullRef, comment: PullComment, body: str) -> None:
        """In that comment's thread; in the conversation if it has none."""

    def set_resolved(self, ref: PullRef, comment: PullComment, *, is_resolved: bool) -> None:
        """Resolves or reopens the thread of a comment whose `is_resolved` is not None."""

    def edit_comment(self, ref: PullRef, comment: PullComment, body: str) -> None: ...

    def delete_comment(self, ref: PullRef, comment: PullComment) -> None:
        """One of our own. It is no error if it is gone."""

    def asking_for_review(self, repos: Sequence[Repo]) -> list[PullRef]:
        """Open pull requests that ask this user or one of their teams: last updated first, all pages, each once.

        With no `repos`, those of the whole site.
        """

    def pulls_of(self, repo: Repo, commit: str) -> list[Pull]:
        """The pull requests that have a commit, the likeliest to have brought it first.

        Empty for a commit that the forge does not have.
        """

    def recent_pulls(self, repo: Repo, since: str, most: int, *, are_open: bool) -> list[RecentPull]:
        """The open ones, or else the closed and the merged: last updated first. `since` is ISO 8601 in UTC."""

    def close(self) -> None: ...


class ForgeError(OutsideError):
    """The message names the request and the cause, and holds no token."""


class RefusedError(ForgeError):
    """The token is missing, wrong, or may not do this."""


class UncertainError(ForgeError):
    """A write that may or may not have been stored. It is never repeated blindly: look first."""


class PositionError(ForgeError):
    """An inline comment's lines are not in the diff. Neither it nor the review was stored."""

    def __init__(self, message: str, status: int | None = None, comment: InlineComment | None = None) -> None:
        super().__init__(message, status)
        self.comment = comment
        """Which one, if the forge tells."""


class OwnPullError(ForgeError):
    """One cannot request changes on one's own pull request. Nothing was stored."""


NOT_SHOWN = (401, 403, 404, 410)
"""The statuses for what a token may not read, what the site does not have, and what has expired."""


@contextmanager
def ignoring_status(*statuses: int) -> Iterator[None]:
    """Suppresses a `ForgeError` with one of these HTTP statuses."""
    try:
        yield
    except ForgeError as error:
        if error.status not in statuses:
            raise
