"""The part of GitHub's API that Gitea copies: the fields that are read from replies, and the requests."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice, takewhile
from typing import Annotated, ClassVar

from pydantic import BaseModel, BeforeValidator, Field

from decisis._forges import tokens
from decisis._forges.addresses import from_env
from decisis._forges.protocol import (
    ForgeError,
    Issue,
    OnWait,
    Pull,
    PullComment,
    PullRef,
    PullReview,
    RecentPull,
    RefusedError,
    Repo,
    ReviewState,
    Site,
    ignoring_status,
)
from decisis._forges.shapes import Sha, Text, Time, url_segment
from decisis._forges.transport import Identified, Transport

ReviewRequest = tuple[str, PullRef]
"""When a pull request that asks for review was last updated, and which it is."""


class UserData(Identified):
    login: str
    id: int = 0
    type: Text = ""

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


# A deleted account is null.
Author = Annotated[UserData, BeforeValidator(lambda value: value or {"login": "ghost"})]


class RepoData(BaseModel):
    full_name: str
    clone_url: Text = ""


class HeadData(BaseModel):
    ref: Text
    sha: Sha
    label: Text = ""
    repo: RepoData | None = None


class BaseData(BaseModel):
    ref: Text
    sha: Annotated[Text, Field(pattern=r"^[0-9a-f]*$")]
    repo: RepoData


class ListedPull(BaseModel):
    """A pull request in a list."""

    number: int
    updated_at: Time
    draft: bool | None = None


class RecentPullData(ListedPull):
    user: Author


class PullData(BaseModel):
    title: Text
    body: Text = ""
    user: Author
    state: str
    draft: bool | None = None
    head: HeadData
    base: BaseData
    merge_commit_sha: Sha | None = None
    number: int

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
            branch=self.head.ref,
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

    def as_comment(self, path: str | None = None, line: int | None = None, thread: str | None = None) -> PullComment:
        author, is_by_bot = self.user.login, self.user.is_bot
        return PullComment(self.id, author, self.body, self.created_at, self.html_url, path, line, thread, is_by_bot)


class ReviewData(Identified):
    STATES: ClassVar[Mapping[str, ReviewState]] = {
        "COMMENTED": ReviewState.COMMENTED,
        "CHANGES_REQUESTED": ReviewState.BLOCKING,
        "APPROVED": ReviewState.APPROVED,
        "DISMISSED": ReviewState.DISMISSED,
    }

    user: Author
    body: Text = ""
    state: str
    commit_id: Text = ""
    submitted_at: Time = ""
    html_url: Text = ""

    @property
    def is_submitted(self) -> bool:
        """Drafts are listed too, and on Gitea so are requests for a review."""
        return self.state in self.STATES

    def as_review(self) -> PullReview:
        state = self.STATES.get(self.state, ReviewState.COMMENTED)
        return PullReview(self.id, self.user.login, self.body, state, self.commit_id, self.submitted_at, self.html_url)


class PermissionData(BaseModel):
    permission: str

    @property
    def allows_writing(self) -> bool:
        return self.permission in ("owner", "admin", "maintain", "write")


class CommonClient(ABC):
    """The methods of `ForgeClient` that are the same for GitHub and Gitea."""

    _LAST_UPDATED_FIRST: ClassVar[Mapping[str, str]]
    """The query that sorts a list of pull requests so."""

    def __init__(self, site: Site, on_wait: OnWait | None) -> None:
        self._http = Transport(site, on_wait)

    @abstractmethod
    def _actions_login(self) -> str:
        """The account of a CI job's token, which may not ask who it is."""

    @abstractmethod
    def _all_reviews(self, ref: PullRef) -> Sequence[ReviewData]: ...

    @abstractmethod
    def _code_comments(self, ref: PullRef) -> Iterable[PullComment]: ...

    @abstractmethod
    def _reply_on_code(self, ref: PullRef, comment: PullComment, body: str) -> None: ...

    @abstractmethod
    def _review_requests_in(self, repos: Sequence[Repo]) -> Iterable[ReviewRequest]: ...

    @abstractmethod
    def _all_review_requests(self) -> Iterable[ReviewRequest]: ...

    @cached_property
    def _login(self) -> str:
        try:
            return self._http.get("/user").parse(UserData).login
        except RefusedError as error:
            if error.status != 403:
                raise
            return self._login_when_refused(error)

    def _login_when_refused(self, error: RefusedError) -> str:
        return from_env("DECISIS_FORGE_LOGIN") or self._actions_login()

    def me(self) -> str:
        return self._login if self._http.has_token else ""

    def comments(self, ref: PullRef) -> list[PullComment]:
        return self._with_conversation(ref, self._code_comments(ref))

    def _with_conversation(self, ref: PullRef, on_code: Iterable[PullComment]) -> list[PullComment]:
        conversation = self._http.get_all(CommentData, f"{repo_path(ref.repo)}/issues/{ref.number}/comments")
        comments = dict.fromkeys([*(data.as_comment() for data in conversation), *on_code])
        return sorted(comments, key=lambda comment: (comment.created_at, comment.id))

    def reviews(self, ref: PullRef) -> list[PullReview]:
        return submitted_reviews(self._all_reviews(ref))

    def comments_and_reviews(self, ref: PullRef) -> tuple[list[PullComment], list[PullReview]]:
        return self.comments(ref), self.reviews(ref)

    def issue(self, repo: Repo, number: int) -> Issue | None:
        with ignoring_status(403, 404, 410):
            found = self._http.get(f"{repo_path(repo)}/issues/{number}").parse(IssueData)
            return Issue(found.title, found.body)
        return None

    def why_blocks_fail(self, repo: Repo) -> str:
        return ""

    def set_resolved(self, ref: PullRef, comment: PullComment, *, is_resolved: bool) -> None:
        raise ForgeError("this forge's REST API cannot resolve a thread.")

    def git_header(self) -> str | None:
        return self._http.git_header()

    def post_comment(self, ref: PullRef, body: str) -> PullComment:
        path = f"{repo_path(ref.repo)}/issues/{ref.number}/comments"
        return self._http.write("POST", path, {"body": body}).parse(CommentData).as_comment()

    def reply(self, ref: PullRef, comment: PullComment, body: str) -> None:
        if comment.path is None:
            self.post_comment(ref, body)
        else:
            self._reply_on_code(ref, comment, body)

    def edit_comment(self, ref: PullRef, comment: PullComment, body: str) -> None:
        self._http.write("PATCH", self._comment_path(ref, comment), {"body": body})

    def delete_comment(self, ref: PullRef, comment: PullComment) -> None:
        with ignoring_status(404):
            self._http.write("DELETE", self._comment_path(ref, comment))

    def _comment_path(self, ref: PullRef, comment: PullComment) -> str:
        return f"{repo_path(ref.repo)}/issues/comments/{comment.id}"

    def asking_for_review(self, repos: Sequence[Repo]) -> list[PullRef]:
        """All pages are read first, since each review that is posted would shift the later ones."""
        if not self._http.has_token:
            raise RefusedError(f"the queue of reviews needs a token. {tokens.missing_token_advice(self._http.site)}")
        found = self._review_requests_in(repos) if repos else self._all_review_requests()
        return list(dict.fromkeys(ref for _, ref in sorted(found, key=lambda request: request[0], reverse=True)))

    def recent_pulls(self, repo: Repo, since: str, most: int, *, are_open: bool) -> list[RecentPull]:
        state = "open" if are_open else "closed"
        pages = self._http.pages(f"{repo_path(repo)}/pulls", state=state, **self._LAST_UPDATED_FIRST)
        found = (
            RecentPull(PullRef(repo, pull.number), pull.user.login, pull.updated_at)
            for page in pages
            for pull in page.parse_list(RecentPullData)
        )
        return list(islice(takewhile(lambda pull: pull.updated_at >= since, found), most))

    def close(self) -> None:
        self._http.close()


def submitted_reviews(listed: Iterable[ReviewData]) -> list[PullReview]:
    reviews = dict.fromkeys(data.as_review() for data in listed if data.is_submitted)
    return sorted(reviews, key=lambda review: (review.created_at, review.id))


def repo_path(repo: Repo) -> str:
    return f"/repos/{url_segment(repo.owner)}/{url_segment(repo.name)}"


def pull_path(ref: PullRef) -> str:
    return f"{repo_path(ref.repo)}/pulls/{ref.number}"
