"""GitHub's API, where it differs from Gitea's."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from pydantic import BaseModel

from decisis._forges.github import jobs
from decisis._forges.github.common import (
    BaseData,
    CommentData,
    CommonClient,
    ListedPull,
    PermissionData,
    PullData,
    ReviewData,
    ReviewRequest,
    UserData,
    pull_path,
    repo_path,
)
from decisis._forges.protocol import (
    FailedJob,
    ForgeError,
    InlineComment,
    OwnPullError,
    PositionError,
    Pull,
    PullComment,
    PullRef,
    PullReview,
    Repo,
    ignoring_status,
)
from decisis._forges.shapes import Sha, url_segment
from decisis._forges.transport import Identified

_SEARCH_CAP = 1000
_HUNK = re.compile(r"^@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@", re.MULTILINE)
_BAD_POSITION = re.compile(
    r"part of the (?:diff|same hunk)|could not be resolved|diff.hunk|must precede|diff (?:is )?too large"
    r"|(?:position|path|line) (?:is )?invalid",
    re.IGNORECASE,
)


class _GitHubBase(BaseData):
    sha: Sha


class _GitHubPull(PullData):
    base: _GitHubBase


class _GitHubCodeComment(CommentData):
    path: str
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None


class _PatchedFile(BaseModel):
    filename: str
    patch: str | None = None


class _GitHubListedPull(ListedPull):
    requested_reviewers: list[UserData | None] | None = None
    requested_teams: list[Identified] | None = None

    def asks(self, login: str, teams: set[int]) -> bool:
        asks_user = any(user and user.login.lower() == login.lower() for user in self.requested_reviewers or [])
        return asks_user or any(team.id in teams for team in self.requested_teams or [])


class _GitHubSearchHit(ListedPull):
    repository_url: str


class _GitHubSearchPage(BaseModel):
    total_count: int
    items: list[_GitHubSearchHit]


class GitHubClient(CommonClient):
    _LAST_UPDATED_FIRST: ClassVar[Mapping[str, str]] = {"sort": "updated", "direction": "desc"}

    def _actions_login(self) -> str:
        return "github-actions[bot]"

    def pull(self, ref: PullRef) -> Pull:
        data = self._http.get(pull_path(ref)).parse(_GitHubPull)
        return data.as_pull(ref, data.base.sha)

    def pulls_of(self, repo: Repo, commit: str) -> list[Pull]:
        with ignoring_status(422):
            found = self._http.get(f"{repo_path(repo)}/commits/{url_segment(commit)}/pulls").parse_list(_GitHubPull)
            return [data.as_pull(PullRef(repo, data.number), data.base.sha) for data in found]
        return []

    def _all_reviews(self, ref: PullRef) -> list[ReviewData]:
        return self._http.get_all(ReviewData, f"{pull_path(ref)}/reviews")

    def _code_comments(self, ref: PullRef) -> Iterator[PullComment]:
        for data in self._http.get_all(_GitHubCodeComment, f"{pull_path(ref)}/comments"):
            yield data.as_comment(data.path, data.line or data.original_line, str(data.in_reply_to_id or data.id))

    def may_write(self, repo: Repo, login: str) -> bool:
        try:
            reply = self._http.get(f"{repo_path(repo)}/collaborators/{url_segment(login)}/permission")
        except ForgeError as error:
            if error.status != 404:
                raise
            # A repository that the token cannot see is a 404 too, and then we cannot tell.
            if "is not a user" not in str(error):
                self._http.get(f"{repo_path(repo)}/pulls", per_page=1)
            return False
        return reply.parse(PermissionData).allows_writing

    def failed_jobs(self, pull: Pull) -> list[FailedJob]:
        return list(jobs.failed_jobs(self._http, pull))

    def commentable_lines(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        with ignoring_status(406, 422):
            files = self._http.get_all(_PatchedFile, f"{pull_path(ref)}/files")
            return {file.filename: _head_ranges(file.patch) for file in files if file.patch}
        return {}

    def post_review(
        self, ref: PullRef, commit: str, body: str, inline: Sequence[InlineComment], *, blocks: bool
    ) -> PullReview:
        comments = [_comment_payload(comment) for comment in inline]
        event = "REQUEST_CHANGES" if blocks else "COMMENT"
        payload = {"commit_id": commit, "body": body, "event": event, "comments": comments}
        try:
            return self._http.write("POST", f"{pull_path(ref)}/reviews", payload).parse(ReviewData).as_review()
        except ForgeError as error:
            if error.status == 422 and "your own pull request" in str(error):
                raise OwnPullError(str(error), 422) from None
            if error.status == 422 and inline and _BAD_POSITION.search(str(error)):
                raise PositionError(str(error), 422) from None
            raise

    def lift_block(self, ref: PullRef, review: PullReview, message: str) -> None:
        try:
            path = f"{pull_path(ref)}/reviews/{review.id}/dismissals"
            self._http.write("PUT", path, {"message": message, "event": "DISMISS"})
        except ForgeError as error:
            # Someone was quicker, or an attempt whose reply was lost went through.
            if error.status != 422 or not self._is_dismissed(ref, review):
                raise

    def _is_dismissed(self, ref: PullRef, review: PullReview) -> bool:
        return self._http.get(f"{pull_path(ref)}/reviews/{review.id}").parse(ReviewData).state == "DISMISSED"

    def _reply_on_code(self, ref: PullRef, comment: PullComment, body: str) -> None:
        """GitHub takes replies only to a thread's first comment."""
        self._http.write("POST", f"{pull_path(ref)}/comments/{comment.thread}/replies", {"body": body})

    def _comment_path(self, ref: PullRef, comment: PullComment) -> str:
        return f"{repo_path(ref.repo)}/{'issues' if comment.path is None else 'pulls'}/comments/{comment.id}"

    def _review_requests_in(self, repos: Sequence[Repo]) -> Iterator[ReviewRequest]:
        ready = [
            (pull, PullRef(repo, pull.number))
            for repo in repos
            # Oldest first is the one order that an update does not change between pages.
            for pull in self._http.get_all(_GitHubListedPull, f"{repo_path(repo)}/pulls", state="open", direction="asc")
            if not pull.draft
        ]
        my_teams = self._my_teams() if any(pull.requested_teams for pull, _ in ready) else set()
        for pull, ref in ready:
            if pull.asks(self.me(), my_teams or set()):
                yield pull.updated_at, ref
        if my_teams is None:
            for repo in dict.fromkeys(ref.repo for pull, ref in ready if pull.requested_teams):
                found = self._search(f" repo:{repo.full_name}")
                yield from ((updated, PullRef(repo, ref.number)) for updated, ref in found)

    def _my_teams(self) -> set[int] | None:
        """None if the token may not list them. The search knows them all the same."""
        with ignoring_status(403, 404):
            return {team.id for team in self._http.get_all(Identified, "/user/teams")}
        return None

    def _all_review_requests(self) -> Iterator[ReviewRequest]:
        return self._search("")

    def _search(self, qualifiers: str) -> Iterator[ReviewRequest]:
        """A search gives 1,000 results at most, so a further one starts where it ended."""
        until = ""
        while True:
            hits, total = self._hits(qualifiers + (f" updated:<={until}" if until else ""))
            for hit in hits:
                owner, _, name = hit.repository_url.rpartition("/repos/")[2].partition("/")
                yield hit.updated_at, PullRef(Repo(self._http.site, owner, name), hit.number)
            if total <= _SEARCH_CAP or not hits or hits[-1].updated_at == until:
                return
            until = hits[-1].updated_at

    def _hits(self, qualifiers: str) -> tuple[list[_GitHubSearchHit], int]:
        query = f"is:pr is:open draft:false archived:false review-requested:@me{qualifiers}"
        hits: list[_GitHubSearchHit] = []
        for reply in self._http.pages("/search/issues", q=query, sort="updated", order="desc"):
            page = reply.parse(_GitHubSearchPage)
            hits += page.items
            if len(hits) >= _SEARCH_CAP:
                break
        return hits, page.total_count


def _head_ranges(patch: str) -> list[range]:
    spans = ((int(start), int(count or 1)) for start, count in _HUNK.findall(patch))
    return [range(start, start + count) for start, count in spans if count]


def _comment_payload(comment: InlineComment) -> dict[str, object]:
    """GitHub rejects a range that starts on its last line."""
    start = {"start_line": comment.start, "start_side": "RIGHT"} if comment.start < comment.end else {}
    return {"path": comment.path, "body": comment.body, "line": comment.end, "side": "RIGHT", **start}
