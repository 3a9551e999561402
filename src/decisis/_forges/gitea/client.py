"""The API of Gitea and Forgejo, where it differs from GitHub's."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import ClassVar

from pydantic import BaseModel

from decisis._core.errors import InputError
from decisis._forges.addresses import from_env
from decisis._forges.gitea import access, jobs
from decisis._forges.github.common import (
    CommentData,
    CommonClient,
    ListedPull,
    PullData,
    ReviewData,
    ReviewRequest,
    pull_path,
    repo_path,
    submitted_reviews,
)
from decisis._forges.protocol import (
    FailedJob,
    ForgeError,
    InlineComment,
    OwnPullError,
    Pull,
    PullComment,
    PullRef,
    PullReview,
    RefusedError,
    Repo,
    ReviewState,
    ignoring_status,
)
from decisis._forges.shapes import Sha, url_segment
from decisis._repo.diff import parse_diff

_MARKER = "<!-- decisis"
"""How the hidden markers in our own comments begin."""
_ACTIONS_USER_ID = -2


class _GiteaPull(PullData):
    def as_pull(self, ref: PullRef, base: str) -> Pull:
        pull = super().as_pull(ref, base)
        # Once the branch is deleted, its name is only in the label.
        branch = self.head.label if pull.branch.startswith("refs/pull/") and self.head.label else pull.branch
        return replace(pull, branch=branch, is_by_bot=pull.is_by_bot or self.user.id == _ACTIONS_USER_ID)


class _GiteaPullInFull(_GiteaPull):
    merge_base: Sha


class _GiteaReview(ReviewData):
    STATES: ClassVar[Mapping[str, ReviewState]] = {
        "COMMENT": ReviewState.COMMENTED,
        "REQUEST_CHANGES": ReviewState.BLOCKING,
        "APPROVED": ReviewState.APPROVED,
    }

    dismissed: bool = False
    comments_count: int = 0

    def as_review(self) -> PullReview:
        review = super().as_review()
        return replace(review, state=ReviewState.DISMISSED) if self.dismissed else review


class _GiteaCodeComment(CommentData):
    path: str
    position: int = 0
    """The line of the head when the comment was made. A push does not move it."""
    original_position: int = 0
    """Instead, the line of the base, for a comment on a removed line."""

    @property
    def place(self) -> tuple[str, int]:
        return self.path, self.position or -self.original_position


class _HitRepo(BaseModel):
    owner: str
    name: str


class _HitPull(BaseModel):
    draft: bool = False


class _GiteaSearchHit(ListedPull):
    repository: _HitRepo
    pull_request: _HitPull


class _GiteaVersion(BaseModel):
    version: str


class GiteaClient(CommonClient):
    _LAST_UPDATED_FIRST: ClassVar[Mapping[str, str]] = {"sort": "recentupdate"}

    def _actions_login(self) -> str:
        """Forgejo's version names the Gitea that it is compatible with, as in `11.0.1+gitea-1.22.0`."""
        version = self._http.get("/version").parse(_GiteaVersion).version
        return "forgejo-actions" if "+gitea-" in version else "gitea-actions"

    def _login_when_refused(self, error: RefusedError) -> str:
        """A token that lacks a scope is a user's. With a wrong guess we would miss our comments, and post again."""
        if from_env("DECISIS_FORGE_LOGIN") or "scope" not in str(error):
            return super()._login_when_refused(error)
        raise RefusedError(f"{error} Give the token the scope read:user, or set DECISIS_FORGE_LOGIN.", error.status)

    def pull(self, ref: PullRef) -> Pull:
        data = self._http.get(pull_path(ref)).parse(_GiteaPullInFull)
        # The tip of the base branch holds a merged pull request already, and a deleted branch has no tip.
        return data.as_pull(ref, (data.state == "open" and data.base.sha) or data.merge_base)

    def _all_reviews(self, ref: PullRef) -> list[_GiteaReview]:
        return self._http.get_all_by_page_number(
            f"{pull_path(ref)}/reviews", lambda page: page.parse_list(_GiteaReview)
        )

    def _comments_of(self, ref: PullRef, review: ReviewData) -> list[_GiteaCodeComment]:
        return self._http.get(f"{pull_path(ref)}/reviews/{review.id}/comments").parse_list(_GiteaCodeComment)

    def pulls_of(self, repo: Repo, commit: str) -> list[Pull]:
        """Gitea knows only the commit that merged one."""
        with ignoring_status(404):
            found = self._http.get(f"{repo_path(repo)}/commits/{url_segment(commit)}/pull").parse(_GiteaPull)
            return [found.as_pull(PullRef(repo, found.number), found.base.sha)]
        return []

    def comments_and_reviews(self, ref: PullRef) -> tuple[list[PullComment], list[PullReview]]:
        reviews = self._all_reviews(ref)
        return self._with_conversation(ref, self._comments_in(ref, reviews)), submitted_reviews(reviews)

    def _code_comments(self, ref: PullRef) -> Iterator[PullComment]:
        return self._comments_in(ref, self._all_reviews(ref))

    def _comments_in(self, ref: PullRef, listed: Iterable[_GiteaReview]) -> Iterator[PullComment]:
        reviews = [review for review in listed if review.is_submitted and review.comments_count]
        return _threaded((review, comment) for review in reviews for comment in self._comments_of(ref, review))

    def may_write(self, repo: Repo, login: str) -> bool:
        return access.may_write(self._http, repo, login)

    def failed_jobs(self, pull: Pull) -> list[FailedJob]:
        return list(jobs.failed_jobs(self._http, pull))

    def commentable_lines(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        try:
            files = parse_diff(self._http.get(f"{pull_path(ref)}.diff").body)
        except InputError:
            return {}
        return {file.path: [hunk.head_lines for hunk in file.hunks if hunk.head_lines] for file in files if file.hunks}

    def post_review(
        self, ref: PullRef, commit: str, body: str, inline: Sequence[InlineComment], *, blocks: bool
    ) -> PullReview:
        self._discard_draft(ref, inline)
        comments = [{"path": comment.path, "body": comment.body, "new_position": comment.end} for comment in inline]
        event = "REQUEST_CHANGES" if blocks else "COMMENT"
        payload = {"commit_id": commit, "body": body, "event": event, "comments": comments}
        try:
            return self._http.write("POST", f"{pull_path(ref)}/reviews", payload).parse(_GiteaReview).as_review()
        except ForgeError as error:
            if error.status == 422 and "your own pull" in str(error):
                raise OwnPullError(str(error), 422) from None
            raise

    def _reply_on_code(self, ref: PullRef, comment: PullComment, body: str) -> None:
        """The API has no replies. A review with one comment on the same line joins the thread."""
        if comment.path and comment.line:
            self.post_review(ref, "", "", [InlineComment(comment.path, comment.line, comment.line, body)], blocks=False)
        else:
            self.post_comment(ref, body)

    def _discard_draft(self, ref: PullRef, inline: Sequence[InlineComment]) -> None:
        """Gitea stores comments one by one in a draft, and the next review submits whatever is in it."""
        ours = {comment.body for comment in inline}
        for review in self._all_reviews(ref):
            if review.state != "PENDING" or review.user.login.lower() != self.me().lower():
                continue
            if not all(comment.body in ours or _MARKER in comment.body for comment in self._comments_of(ref, review)):
                raise ForgeError(
                    f"{self.me()} has a pending review on {ref.url}, which posting would publish. "
                    "Submit or discard it first."
                )
            self._delete_review(ref, review.id)

    def _delete_review(self, ref: PullRef, review_id: int) -> None:
        with ignoring_status(404):
            self._http.write("DELETE", f"{pull_path(ref)}/reviews/{review_id}")

    def lift_block(self, ref: PullRef, review: PullReview, message: str) -> None:
        try:
            self._http.write("POST", f"{pull_path(ref)}/reviews/{review.id}/dismissals", {"message": message})
        except RefusedError as error:
            if error.status != 403 or review.author.lower() != self.me().lower():
                raise
            self._supersede(ref, review, message)

    def _supersede(self, ref: PullRef, review: PullReview, message: str) -> None:
        """Only an admin may dismiss. But a new verdict dismisses its author's earlier ones, and can be deleted.

        Deleting the review itself would take its comments, and the replies to them, along.
        """
        if not self._still_blocks(ref, review):
            return
        self._delete_review(ref, self.post_review(ref, review.commit, message, [], blocks=True).id)
        if self._still_blocks(ref, review):
            raise RefusedError(f"only an admin of {ref.repo.full_name} can dismiss the review on {ref.url}.", 403)

    def _still_blocks(self, ref: PullRef, review: PullReview) -> bool:
        return any(current.id == review.id and current.state is ReviewState.BLOCKING for current in self.reviews(ref))

    def _review_requests_in(self, repos: Sequence[Repo]) -> Iterator[ReviewRequest]:
        by_name = {repo.full_name.lower(): repo for repo in repos}
        for repo in repos:
            # A misspelt name should fail, and not look like an empty queue.
            self._http.get(repo_path(repo))
        for updated, ref in self._all_review_requests():
            if named := by_name.get(ref.repo.full_name.lower()):
                yield updated, PullRef(named, ref.number)

    def _all_review_requests(self) -> Iterator[ReviewRequest]:
        """Unlike GitHub's, this search has no cap. It knows the user's teams, and is cheaper than listing."""
        for hit in self._http.get_all(
            _GiteaSearchHit, "/repos/issues/search", type="pulls", state="open", review_requested="true"
        ):
            if not hit.pull_request.draft:
                repo = Repo(self._http.site, hit.repository.owner, hit.repository.name)
                yield hit.updated_at, PullRef(repo, hit.number)


def _threaded(comments: Iterable[tuple[ReviewData, _GiteaCodeComment]]) -> Iterator[PullComment]:
    """Gitea records no comment's parent, only its review and its place.

    A reply in the browser joins the review that it answers. One by the API is a new review at the same place.
    """
    by_review: dict[tuple[int, tuple[str, int]], _GiteaCodeComment] = {}
    latest: dict[tuple[str, int], _GiteaCodeComment] = {}
    for review, comment in sorted(comments, key=lambda pair: pair[1].id):
        if (key := (review.id, comment.place)) not in by_review:
            if comment.place not in latest or _starts_thread(review, comment, latest[comment.place]):
                latest[comment.place] = comment
            by_review[key] = latest[comment.place]
        yield comment.as_comment(comment.path, comment.position or None, str(by_review[key].id))


def _starts_thread(review: ReviewData, comment: _GiteaCodeComment, earlier: _GiteaCodeComment) -> bool:
    """After a push, another finding can land on the line number of an old one."""
    return f"{_MARKER}:finding" in comment.body or (bool(review.body) and comment.user.login == earlier.user.login)
