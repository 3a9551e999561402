"""The forge protocol, as requests to GitLab's API."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice

from decisis._forges import tokens, waiting
from decisis._forges.addresses import from_env, parse_address, same_origin
from decisis._forges.gitlab import diffs, jobs
from decisis._forges.gitlab.accounts import GitLabAccounts
from decisis._forges.gitlab.data import (
    ApprovalsData,
    DiffRefs,
    GitLabIssue,
    ListedMergeRequest,
    MergeRequestData,
    NoteData,
    ProjectData,
    QueuedMergeRequest,
    ThreadData,
)
from decisis._forges.gitlab.markdown import defused
from decisis._forges.gitlab.notes import NoteReader, lift_note, review_note
from decisis._forges.gitlab.paths import merge_request_path, project_path
from decisis._forges.gitlab.positions import hunks_of, position_of
from decisis._forges.protocol import (
    FailedJob,
    ForgeError,
    InlineComment,
    Issue,
    OnWait,
    OwnPullError,
    PositionError,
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
from decisis._forges.shapes import url_segment
from decisis._forges.transport import HttpReply, Transport

_BAD_POSITION = re.compile(r"line.code|position|diff", re.IGNORECASE)


class GitLabClient:
    def __init__(self, site: Site, on_wait: OnWait | None) -> None:
        self._http = Transport(site, on_wait)
        self._project = cache(lambda repo: self._http.get(project_path(repo)).parse(ProjectData))
        self._accounts = GitLabAccounts(self._http)

    def me(self) -> str:
        return self._accounts.me

    def pull(self, ref: PullRef) -> Pull:
        if self._http.has_token and tokens.token_for(self._http.site) == from_env("CI_JOB_TOKEN"):
            # GitLab would say that the project is not found.
            raise RefusedError(f"GITLAB_TOKEN must be an access token. {ref.forge.token_needs}", 401)
        data = self._merge_request(ref)
        for pause in waiting.RETRY_PAUSES:
            if not data.sha:
                waiting.pause(pause)
                data = self._merge_request(ref)
        if not data.sha:
            raise ForgeError(f"{ref} has no commits, or GitLab has not read them yet.")
        return self._as_pull(ref, data)

    def _merge_request(self, ref: PullRef) -> MergeRequestData:
        return self._http.get(merge_request_path(ref)).parse(MergeRequestData)

    def _as_pull(self, ref: PullRef, data: MergeRequestData) -> Pull:
        refs = data.diff_refs or DiffRefs()
        return Pull(
            ref=ref,
            title=data.title,
            body=data.description,
            author=data.author.username,
            is_by_bot=self._accounts.is_bot(data.author),
            is_open=data.is_open,
            is_draft=data.draft,
            is_from_fork=data.source_project_id != data.target_project_id,
            head=data.sha or "",
            base=refs.start_sha or refs.base_sha or "",
            branch=data.source_branch,
            base_branch=data.target_branch,
            merge_commit=data.merge_commit_sha or data.squash_commit_sha,
            clone_url=self._clone_url(ref.repo),
        )

    def _clone_url(self, repo: Repo) -> str:
        """Behind a proxy, GitLab gives the address that it believes it has, and the token may not go there."""
        project = self._project(repo)
        given = project.http_url_to_repo
        if not given or (parse_address(given).is_web and not same_origin(given, repo.site.web)):
            return f"{repo.site.web}/{project.path_with_namespace or repo.full_name}.git"
        return given

    def pulls_of(self, repo: Repo, commit: str) -> list[Pull]:
        """The first that was merged comes first. GitLab also lists abandoned ones, and later ones between branches."""
        path = f"{project_path(repo)}/repository/commits/{url_segment(commit)}/merge_requests"
        with ignoring_status(404):
            found = self._http.get_all(MergeRequestData, path)
            found.sort(key=lambda data: (data.state != "merged", data.merged_at))
            return [self._as_pull(PullRef(repo, data.iid), data) for data in found]
        return []

    def _threads(self, ref: PullRef) -> list[ThreadData]:
        """With no token GitLab shows none, even of a public project."""
        if not self._http.has_token:
            return []
        threads = self._http.get_all(ThreadData, f"{merge_request_path(ref)}/discussions")
        return list({thread.id: thread for thread in threads if thread.notes}.values())

    def comments(self, ref: PullRef) -> list[PullComment]:
        return NoteReader(ref, self._accounts).comments(self._threads(ref))

    def reviews(self, ref: PullRef) -> list[PullReview]:
        return self._reviews_among(ref, self._threads(ref))

    def comments_and_reviews(self, ref: PullRef) -> tuple[list[PullComment], list[PullReview]]:
        threads = self._threads(ref)
        return NoteReader(ref, self._accounts).comments(threads), self._reviews_among(ref, threads)

    def _reviews_among(self, ref: PullRef, threads: Sequence[ThreadData]) -> list[PullReview]:
        """An approval is listed only while it stands, so it comes last."""
        reviews = list(filter(None, map(NoteReader(ref, self._accounts).review, threads)))
        with ignoring_status(401, 403, 404):
            for each in self._http.get(f"{merge_request_path(ref)}/approvals").parse(ApprovalsData).approved_by or ():
                reviews.append(PullReview(0, each.user.username, "", ReviewState.APPROVED, "", each.approved_at))
        return reviews

    def issue(self, repo: Repo, number: int) -> Issue | None:
        with ignoring_status(403, 404):
            found = self._http.get(f"{project_path(repo)}/issues/{number}").parse(GitLabIssue)
            if not (found.confidential or self._project(repo).hides_issues):
                return Issue(found.title, found.description)
        return None

    def may_write(self, repo: Repo, login: str) -> bool:
        account = self._accounts.named(login)
        return account is not None and self._accounts.may_push(repo, account)

    def commentable_lines(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        files = diffs.latest_files(self._http, ref)
        lines = {path: [hunk.head_lines for hunk in hunks_of(file)] for path, file in files.items()}
        return {path: list(filter(None, ranges)) for path, ranges in lines.items() if ranges}

    def git_header(self) -> str | None:
        return self._http.git_header()

    def _write(self, method: str, ref: PullRef, path: str, payload: object = None) -> HttpReply:
        """By the project's number: under the path that it had before a move, GitLab only lets one read."""
        merge_request = f"/projects/{self._project(ref.repo).id}/merge_requests/{ref.number}"
        return self._http.write(method, f"{merge_request}/{path}", payload)

    def post_review(
        self, ref: PullRef, commit: str, body: str, inline: Sequence[InlineComment], *, blocks: bool
    ) -> PullReview:
        """To request changes is to open a thread. GitLab's own button for it is not in the REST API of most sites."""
        if blocks and self._merge_request(ref).author.username.lower() == self.me().lower():
            raise OwnPullError(f"{ref} is by {self.me()}.")
        if inline:
            self._post_inline(ref, commit, inline)
        payload = {"body": review_note(body, commit, blocks=blocks)}
        if blocks:
            thread = self._write("POST", ref, "discussions", payload).parse(ThreadData)
        else:
            thread = ThreadData(id="", notes=[self._write("POST", ref, "notes", payload).parse(NoteData)])
        if not (review := NoteReader(ref, self._accounts).review(thread)):
            raise ForgeError(f"GitLab has not stored the review on {ref} as it was sent.")
        return review

    def _post_inline(self, ref: PullRef, commit: str, inline: Sequence[InlineComment]) -> None:
        refs, files = diffs.diff_at(self._http, ref, commit)
        positions = [position_of(comment, files, refs) for comment in inline]
        for comment, position in zip(inline, positions, strict=True):
            try:
                self._write("POST", ref, "discussions", {"body": defused(comment.body), "position": position})
            except ForgeError as error:
                if error.status == 400 and _BAD_POSITION.search(str(error).partition(": 400")[2]):
                    raise PositionError(str(error), 400, comment) from None
                raise

    def why_blocks_fail(self, repo: Repo) -> str:
        if self._project(repo).only_allow_merge_if_all_discussions_are_resolved:
            return ""
        return 'it is an open thread, and the project does not have the merge check "All threads must be resolved"'

    def lift_block(self, ref: PullRef, review: PullReview, message: str) -> None:
        for thread in self._threads(ref):
            if thread.notes[0].id == review.id and thread.is_resolved is False:
                self._write("PUT", ref, path := f"discussions/{url_segment(thread.id)}", {"resolved": True})
                with suppress(ForgeError):  # The block is lifted all the same.
                    self._write("POST", ref, f"{path}/notes", {"body": lift_note(message)})

    def set_resolved(self, ref: PullRef, comment: PullComment, *, is_resolved: bool) -> None:
        with ignoring_status(304, 404):
            self._write("PUT", ref, f"discussions/{url_segment(comment.thread or '')}", {"resolved": is_resolved})

    def post_comment(self, ref: PullRef, body: str) -> PullComment:
        note = self._write("POST", ref, "notes", {"body": defused(body)}).parse(NoteData)
        return NoteReader(ref, self._accounts).comment(note, ThreadData(id="", notes=[note]))

    def reply(self, ref: PullRef, comment: PullComment, body: str) -> None:
        if comment.thread:
            self._write("POST", ref, f"discussions/{url_segment(comment.thread)}/notes", {"body": defused(body)})
        else:
            self.post_comment(ref, body)

    def edit_comment(self, ref: PullRef, comment: PullComment, body: str) -> None:
        self._write("PUT", ref, f"notes/{comment.id}", {"body": defused(body)})

    def delete_comment(self, ref: PullRef, comment: PullComment) -> None:
        with ignoring_status(404):
            self._write("DELETE", ref, f"notes/{comment.id}")

    def asking_for_review(self, repos: Sequence[Repo]) -> list[PullRef]:
        """A reviewer stays one after reviewing. GitLab has no teams as reviewers."""
        if not self._http.has_token:
            raise RefusedError(f"the queue of reviews needs a token. {tokens.missing_token_advice(self._http.site)}")
        found = [each for repo in dict.fromkeys(repos) or [None] for each in self._assigned_in(repo)]
        return list(dict.fromkeys(ref for _, ref in sorted(found, key=lambda each: each[0], reverse=True)))

    def _assigned_in(self, repo: Repo | None) -> Iterator[tuple[str, PullRef]]:
        # Oldest first is the one order that an update does not change between pages.
        query = {"state": "opened", "scope": "all", "reviewer_username": self.me(), "sort": "asc"}
        path = f"{project_path(repo) if repo else ''}/merge_requests"
        for data in self._http.get_all(QueuedMergeRequest, path, **query, **({} if repo else {"non_archived": "true"})):
            if not data.draft:
                owner, _, name = data.references.full.rpartition("!")[0].rpartition("/")
                yield data.updated_at, PullRef(repo or Repo(self._http.site, owner, name), data.iid)

    def recent_pulls(self, repo: Repo, since: str, most: int, *, are_open: bool) -> list[RecentPull]:
        state = "opened" if are_open else "all"
        query = {"state": state, "updated_after": since, "order_by": "updated_at", "sort": "desc"}
        found = (
            RecentPull(PullRef(repo, data.iid), data.author.username, data.updated_at)
            for page in self._http.pages(f"{project_path(repo)}/merge_requests", **query)
            for data in page.parse_list(ListedMergeRequest)
            if data.is_open == are_open
        )
        return list(islice(found, most))

    def failed_jobs(self, pull: Pull) -> list[FailedJob]:
        return list(jobs.failed_jobs(self._http, pull, merge_request_path(pull.ref)))

    def close(self) -> None:
        self._http.close()
