"""GitLab's API.

It has no reviews. Ours is a thread for each inline comment, and then a note that ends in a hidden line with the commit.
Draft notes are not used, as to publish ours would publish those that a person is writing under the same account.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from itertools import islice

from decisis._forges import tokens, waiting
from decisis._forges.addresses import from_env
from decisis._forges.gitlab import jobs
from decisis._forges.gitlab.data import (
    AccountData,
    ApprovalsData,
    DiffData,
    DiffRefs,
    GitLabIssue,
    ListedMergeRequest,
    MemberData,
    MergeRequestData,
    NoteData,
    ProjectData,
    QueuedMergeRequest,
    ThreadData,
    VersionData,
)
from decisis._forges.gitlab.markdown import defused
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
from decisis._forges.transport import HttpReply, Identified, Transport

_END_OF_REVIEW = re.compile(r"\n\n<!-- decisis-review ([0-9a-f]{40,64})( blocks)? -->\s*\Z")
"""It says whether the review blocks, since any note becomes a thread when someone replies to it."""
_END_OF_LIFT = "\n\n<!-- decisis-lifted -->"
"""A block that was lifted is over, even if a person reopens its thread."""
_BOT_NAME = re.compile(r"(?:project|group)_\d+_bot(?:_?[0-9a-f]+)?|service_account_\w+")
_BAD_POSITION = re.compile(r"line.code|position|diff", re.IGNORECASE)


class GitLabClient:
    def __init__(self, site: Site, on_wait: OnWait | None) -> None:
        self._http = Transport(site, on_wait)
        self._project = cache(lambda repo: self._http.get(project_path(repo)).parse(ProjectData))
        self._is_bot = cache(self._ask_if_bot)

    @cached_property
    def _login(self) -> str:
        return self._http.get("/user").parse(AccountData).username

    def me(self) -> str:
        return self._login if self._http.has_token else ""

    def _ask_if_bot(self, account: int, login: str) -> bool:
        """A service account can have any name."""
        if _BOT_NAME.fullmatch(login):
            return True
        with ignoring_status(403, 404):
            return self._http.has_token and self._http.get(f"/users/{account}").parse(AccountData).bot
        return False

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
            is_by_bot=self._is_bot(data.author.id, data.author.username),
            is_open=data.is_open,
            is_draft=data.draft,
            is_from_fork=data.source_project_id != data.target_project_id,
            head=data.sha or "",
            base=refs.start_sha or refs.base_sha or "",
            branch=data.source_branch,
            base_branch=data.target_branch,
            merge_commit=data.merge_commit_sha or data.squash_commit_sha,
            # The address that GitLab gives is its own idea of it, to which the token may not go.
            clone_url=f"{ref.repo.site.web}/{self._project(ref.repo).path_with_namespace}.git",
        )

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
        comments = (
            self._as_comment(ref, note, thread)
            for thread in self._threads(ref)
            for note in thread.notes[1 if self._as_review(ref, thread) else 0 :]
            if not (note.system or self._is_lift(note))
        )
        return sorted(comments, key=lambda comment: (comment.created_at, comment.id))

    def _as_comment(self, ref: PullRef, note: NoteData, thread: ThreadData) -> PullComment:
        position = thread.notes[0].position
        return PullComment(
            id=note.id,
            author=note.author.username,
            body=note.body,
            created_at=note.created_at,
            url=f"{ref.url}#note_{note.id}",
            path=(position.new_path or position.old_path) if position else None,
            line=position.new_line if position else None,
            thread=thread.id or None,
            is_by_bot=self._is_bot(note.author.id, note.author.username),
            is_internal=note.is_internal or thread.notes[0].is_internal,
            is_resolved=thread.is_resolved,
        )

    def reviews(self, ref: PullRef) -> list[PullReview]:
        """An approval is listed only while it stands, so it comes last."""
        reviews = [review for thread in self._threads(ref) if (review := self._as_review(ref, thread))]
        with ignoring_status(401, 403, 404):
            for each in self._http.get(f"{merge_request_path(ref)}/approvals").parse(ApprovalsData).approved_by or ():
                reviews.append(PullReview(0, each.user.username, "", ReviewState.APPROVED, "", each.approved_at))
        return reviews

    def _as_review(self, ref: PullRef, thread: ThreadData) -> PullReview | None:
        note = thread.notes[0]
        if note.author.username != self.me() or note.position or not (end := _END_OF_REVIEW.search(note.body)):
            return None
        state = ReviewState.COMMENTED
        if end[2]:
            is_over = thread.is_resolved or any(map(self._is_lift, thread.notes))
            state = ReviewState.DISMISSED if is_over else ReviewState.BLOCKING
        body, url = note.body[: end.start()], f"{ref.url}#note_{note.id}"
        return PullReview(note.id, note.author.username, body, state, end[1], note.created_at, url)

    def _is_lift(self, note: NoteData) -> bool:
        return note.author.username == self.me() and note.body.endswith(_END_OF_LIFT)

    def issue(self, repo: Repo, number: int) -> Issue | None:
        with ignoring_status(403, 404):
            found = self._http.get(f"{project_path(repo)}/issues/{number}").parse(GitLabIssue)
            if not (found.confidential or self._project(repo).hides_issues):
                return Issue(found.title, found.description)
        return None

    def may_write(self, repo: Repo, login: str) -> bool:
        """`members/all` has those of the groups above, and of invited groups."""
        members = f"/projects/{self._project(repo).id}/members/all"
        for account in self._http.get("/users", username=login).parse_list(AccountData):
            if account.username.lower() == login.lower():
                with ignoring_status(404):
                    return self._http.get(f"{members}/{account.id}").parse(MemberData).may_push
        return False

    def _files(self, ref: PullRef) -> dict[str, DiffData]:
        """Of the latest version. `/diffs` has no text for a patch of 20 KB, and on some sites fails for a long page."""
        versions = f"{merge_request_path(ref)}/versions"
        for latest in self._http.get(versions, per_page=1).parse_list(Identified):
            return {file.new_path: file for file in self._http.get(f"{versions}/{latest.id}").parse(VersionData).diffs}
        return {}

    def commentable_lines(self, ref: PullRef) -> Mapping[str, Sequence[range]]:
        lines = {path: [hunk.head_lines for hunk in hunks_of(file)] for path, file in self._files(ref).items()}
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
        for comment, position in self._positions(ref, commit, inline):
            try:
                self._write("POST", ref, "discussions", {"body": defused(comment.body), "position": position})
            except ForgeError as error:
                if error.status == 400 and _BAD_POSITION.search(str(error).partition(": 400")[2]):
                    raise PositionError(str(error), 400, comment) from None
                raise
        payload = {"body": f"{defused(body)}\n\n<!-- decisis-review {commit}{' blocks' * blocks} -->"}
        if blocks:
            thread = self._write("POST", ref, "discussions", payload).parse(ThreadData)
        else:
            thread = ThreadData(id="", notes=[self._write("POST", ref, "notes", payload).parse(NoteData)])
        if not (review := self._as_review(ref, thread)):
            raise ForgeError(f"GitLab has not stored the review on {ref} as it was sent.")
        return review

    def _positions(
        self, ref: PullRef, commit: str, inline: Sequence[InlineComment]
    ) -> list[tuple[InlineComment, dict[str, object]]]:
        if not inline:
            return []
        refs, files = self._diff_refs(ref, commit), self._files(ref)
        # The files are those of the latest push, whichever that is.
        self._diff_refs(ref, commit)
        return [(comment, position_of(comment, files, refs)) for comment in inline]

    def _diff_refs(self, ref: PullRef, commit: str) -> DiffRefs:
        """GitLab would take those of an earlier push, and put the comment on whatever had that line then."""
        pauses = iter(waiting.RETRY_PAUSES)
        while not (refs := (data := self._merge_request(ref)).diff_refs) or refs.head_sha != commit:
            if data.sha != commit:
                raise ForgeError(f"{ref} has moved since the review; review it again.")
            if (pause := next(pauses, None)) is None:
                raise ForgeError(f"GitLab has not yet made the diff of {ref} at {commit[:10]}. Send it again shortly.")
            waiting.pause(pause)
        return refs

    def why_blocks_fail(self, repo: Repo) -> str:
        if self._project(repo).only_allow_merge_if_all_discussions_are_resolved:
            return ""
        return 'it is an open thread, and the project does not have the merge check "All threads must be resolved"'

    def lift_block(self, ref: PullRef, review: PullReview, message: str) -> None:
        for thread in self._threads(ref):
            if thread.notes[0].id == review.id and thread.is_resolved is False:
                self._write("PUT", ref, path := f"discussions/{url_segment(thread.id)}", {"resolved": True})
                with suppress(ForgeError):  # The block is lifted all the same.
                    self._write("POST", ref, f"{path}/notes", {"body": defused(message) + _END_OF_LIFT})

    def set_resolved(self, ref: PullRef, comment: PullComment, *, is_resolved: bool) -> None:
        with ignoring_status(304, 404):
            self._write("PUT", ref, f"discussions/{url_segment(comment.thread or '')}", {"resolved": is_resolved})

    def post_comment(self, ref: PullRef, body: str) -> PullComment:
        note = self._write("POST", ref, "notes", {"body": defused(body)}).parse(NoteData)
        return self._as_comment(ref, note, ThreadData(id="", notes=[note]))

    def reply(self, ref: PullRef, comment: PullComment, body: str) -> None:
        """A reply to a plain comment would make it an open thread, which can block the merge."""
        if comment.thread and (comment.is_resolved is not None or comment.is_internal):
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


def project_path(repo: Repo) -> str:
    return f"/projects/{url_segment(repo.full_name)}"


def merge_request_path(ref: PullRef) -> str:
    return f"{project_path(ref.repo)}/merge_requests/{ref.number}"
