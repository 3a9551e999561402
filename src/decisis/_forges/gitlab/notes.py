"""Comments and reviews, from the threads of a merge request.

GitLab has no reviews. Ours is a thread for each inline comment, and then a note that ends in a hidden line.
Draft notes are not used, as to publish ours would publish those that a person is writing under the same account.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from decisis._forges.gitlab.accounts import GitLabAccounts
from decisis._forges.gitlab.data import NoteData, ThreadData
from decisis._forges.gitlab.markdown import defused
from decisis._forges.protocol import PullComment, PullRef, PullReview, ReviewState

_END_OF_REVIEW = re.compile(r"\n\n<!-- decisis-review ([0-9a-f]{40,64})( blocks)? -->\s*\Z")
"""It says whether the review blocks, since any note becomes a thread when someone replies to it."""
_END_OF_LIFT = "\n\n<!-- decisis-lifted -->"
"""A block that was lifted is over, even if a person reopens its thread."""


def review_note(body: str, commit: str, *, blocks: bool) -> str:
    return f"{defused(body)}\n\n<!-- decisis-review {commit}{' blocks' * blocks} -->"


def lift_note(message: str) -> str:
    return defused(message) + _END_OF_LIFT


@dataclass(frozen=True)
class NoteReader:
    ref: PullRef
    accounts: GitLabAccounts

    def comments(self, threads: Sequence[ThreadData]) -> list[PullComment]:
        comments = (
            self.comment(note, thread)
            for thread in threads
            for note in thread.notes[1 if self._end_of_review(thread) else 0 :]
            if not (note.system or self._is_lift(note))
        )
        return sorted(comments, key=lambda comment: (comment.created_at, comment.id))

    def comment(self, note: NoteData, thread: ThreadData) -> PullComment:
        position, is_internal = thread.notes[0].position, note.is_internal or thread.notes[0].is_internal
        # A reply to a plain comment would make it an open thread, which can block the merge.
        takes_replies = position or thread.is_resolved is not None or is_internal
        return PullComment(
            id=note.id,
            author=note.author.username,
            body=note.body,
            created_at=note.created_at,
            url=self._url(note),
            path=(position.new_path or position.old_path) if position else None,
            line=position.new_line if position else None,
            thread=thread.id if takes_replies else None,
            is_by_bot=self.accounts.is_bot(note.author),
            is_internal=is_internal,
            is_resolved=thread.is_resolved,
        )

    def review(self, thread: ThreadData) -> PullReview | None:
        if not (end := self._end_of_review(thread)):
            return None
        note, state = thread.notes[0], self._state_of_block(thread) if end[2] else ReviewState.COMMENTED
        body = note.body[: end.start()]
        return PullReview(note.id, note.author.username, body, state, end[1], note.created_at, self._url(note))

    def _state_of_block(self, thread: ThreadData) -> ReviewState:
        """The author of a merge request may resolve any of its threads, even with no role in the project."""
        if any(map(self._is_lift, thread.notes)):
            return ReviewState.DISMISSED
        if not thread.is_resolved:
            return ReviewState.BLOCKING
        by = thread.notes[0].resolved_by
        may_dismiss = by and (by.username == self.accounts.me or self.accounts.may_push(self.ref.repo, by))
        return ReviewState.DISMISSED if may_dismiss else ReviewState.BYPASSED

    def _end_of_review(self, thread: ThreadData) -> re.Match[str] | None:
        note = thread.notes[0]
        is_ours = note.author.username == self.accounts.me and not note.position
        return _END_OF_REVIEW.search(note.body) if is_ours else None

    def _is_lift(self, note: NoteData) -> bool:
        return note.author.username == self.accounts.me and note.body.endswith(_END_OF_LIFT)

    def _url(self, note: NoteData) -> str:
        return f"{self.ref.url}#note_{note.id}"
