"""Posting a review: the only write that Decisis makes to a forge."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from decisis._core.errors import InputError
from decisis._core.files import state_dir
from decisis._core.lock import exclusive_folder
from decisis._core.masking.masker import masked
from decisis._core.text import digest
from decisis._findings.ledger.files import read_ledger
from decisis._findings.ledger.ledger import Ledger
from decisis._forges import waiting
from decisis._forges.protocol import (
    ForgeClient,
    ForgeError,
    InlineComment,
    OwnPullError,
    PositionError,
    Pull,
    PullComment,
    RefusedError,
    UncertainError,
)
from decisis._pulls.answers import NewAnswer
from decisis._pulls.clone import Remote
from decisis._pulls.discussion import Discussion
from decisis._pulls.draft import NewReview, PostDraft, SendOptions
from decisis._pulls.outbox import Outbox, PublicFinding
from decisis._pulls.sync import sync_ledger
from decisis._pulls.threads import due_comments
from decisis._repo.git import GitError
from decisis._run.status import RunStatus

_PAUSES = (1.0, 3.0, 9.0)
"""Before looking whether an uncertain write was stored. A forge needs a moment to show it."""


class StaleError(InputError):
    """The pull request has moved or closed since the run."""


@dataclass
class SendResult:
    draft: PostDraft
    """The first draft, from before anything but the answers was posted."""
    review: NewReview | None = None
    url: str = ""
    blocks: bool = False
    summary: Literal["unchanged", "posted", "edited"] = "unchanged"
    lifted: int = 0
    answers: dict[PullComment, NewAnswer] = field(default_factory=dict)
    """By the comment that each answers, so that one which is tried again counts once."""
    resolved: int = 0
    reopened: int = 0
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


class Sender:
    """Drafts and posts. When the forge refuses a part, it notes why, drafts anew and tries again."""

    def __init__(self, client: ForgeClient, outbox: Outbox, options: SendOptions) -> None:
        self.client, self.outbox, self.options = client, outbox, options
        self._me: str | None = None
        self._misplaced: frozenset[PublicFinding] = frozenset()
        self._tried: set[PullComment] = set()
        """Those whose answer was stored or turned down."""
        self._warnings: list[str] = []
        self._base_warnings: tuple[str, ...] | None = None

    def send(self) -> SendResult:
        # Two sends side by side would each find nothing posted yet.
        with exclusive_folder(state_dir() / "sending" / digest(self.outbox.ref.url.lower())[:16]):
            sent = SendResult(self.draft())
            self._post_with_retries(sent)
        sent.warnings = list(dict.fromkeys([*self._warnings, *sent.draft.warnings, *sent.draft.dismissals.ignored]))
        return sent

    def draft(self) -> PostDraft:
        """From the pull request as it is at this moment."""
        outbox, ref = self.outbox, self.outbox.ref
        if outbox.status not in (RunStatus.COMPLETE, RunStatus.CHECKS_ONLY):
            raise InputError(f"the run {outbox.run} of {ref} is {outbox.status}, so it is not sent; review it again")
        pull = self.client.pull(ref)
        if not pull.is_open:
            raise StaleError(f"nothing was sent, as {ref} is closed")
        if pull.head != outbox.head:
            move = f"from {outbox.head[:10]} to {pull.head[:10]}"
            raise StaleError(f"nothing was sent, as {ref} has moved {move}; review it again")
        if masked(pull.base_branch) != outbox.base_branch:
            raise StaleError(f"nothing was sent, as {ref} has another base branch now; review it again")
        discussion, ledger = Discussion.read(self.client, ref, self._me), self._ledger()
        if self.options.request_changes and pull.author.lower() == discussion.me.lower():
            self._only_comment()
        if self._base_warnings is None:
            self._base_warnings = tuple(self._check_base(pull))
        dismissals = sync_ledger(ledger, discussion, self.client, ref.repo)
        due = [each for each in due_comments(discussion, self.client, pull).due if each.comment not in self._tried]
        draft = PostDraft(
            outbox, ledger, discussion, dismissals, due, self.options, self._misplaced, self._base_warnings
        )
        if draft.blocks and (why := self.client.why_blocks_fail(ref.repo)):
            return replace(draft, warnings=(*draft.warnings, f"the request for changes does not stop a merge: {why}"))
        return draft

    def _check_base(self, pull: Pull) -> Iterator[str]:
        """A base that has moved is only a warning: on a busy branch, no review would ever be sent otherwise."""
        if not (reviewed := self.outbox.base_tip):
            return
        branch = f"the base branch {self.outbox.base_branch}"
        try:
            # A forge's API may have the base as it was at the last push to the head.
            tip = Remote.at(pull.clone_url, self.client, pull.ref.repo).tip_of(pull.base_branch)
        except GitError as error:
            yield f"cannot tell whether {branch} has moved since the review: {masked(str(error))}"
            return
        if tip and tip != reviewed:
            yield (
                f"{branch} has moved from {reviewed[:10]} to {tip[:10]} since the review; "
                "if that changed a rule or this diff, review it again"
            )

    def _ledger(self) -> Ledger:
        """As the review left it, with what the user has rejected or deferred since, where its rule allows."""
        ledger = self.outbox.ledger.copy()
        with suppress(InputError):
            later = {(entry.id, entry.claim): entry for entry in read_ledger(Path(self.outbox.ledger_path)).entries}
            binding = {finding.entry for finding in self.outbox.findings if not finding.is_waivable}
            for entry in (entry for entry in ledger.entries if entry.id not in binding):
                if (same := later.get((entry.id, entry.claim))) and same.disposition in ("reject", "defer"):
                    entry.take_disposition_of(same)
        return ledger

    def _post_with_retries(self, sent: SendResult) -> None:
        draft, pauses = sent.draft, iter(_PAUSES)
        while True:
            try:
                self._post(draft, sent)
                return
            except OwnPullError:
                if not draft.blocks:
                    raise
                self._only_comment()
            except PositionError as error:
                if not (draft.review and draft.review.inline):
                    raise
                self._move_to_body(draft.review, error.comment)
            except UncertainError:
                if (pause := next(pauses, None)) is None:
                    raise
                waiting.pause(pause)
            # Whatever was stored is found there now, and is not drafted again.
            stored, draft = len(draft.discussion.left_without_review), self.draft()
            # Each of many inline comments may be stored with an error.
            if len(draft.discussion.left_without_review) > stored:
                pauses = iter(_PAUSES)

    def _post(self, draft: PostDraft, sent: SendResult) -> None:
        ref = self.outbox.ref
        if draft.answers:
            self._post_answers(draft, sent)
            # What is withdrawn is for the answers to say that are there now, and another machine's may be first.
            draft = sent.draft = self.draft()
        for comment in draft.discussion.repeated_answers:
            self.client.delete_comment(ref, comment)
        if draft.review:
            sent.review, sent.blocks = draft.review, draft.blocks and not self.client.why_blocks_fail(ref.repo)
            body, comments = draft.review.body, draft.review.comments
            review = self.client.post_review(ref, self.outbox.head, body, comments, blocks=draft.blocks)
            sent.url = review.url
            if not draft.discussion.is_mine(review):
                self._me = review.author
                self._warnings.append(f"set DECISIS_FORGE_LOGIN to {review.author}, or the next send repeats this one")
        if stuck := frozenset(key for key in draft.threads if not self._change_thread(draft, key, sent)):
            draft = replace(draft, stuck=stuck)
        if draft.changes_summary and draft.discussion.summary:
            sent.summary = "edited"
            self.client.edit_comment(ref, draft.discussion.summary, draft.summary)
        elif draft.changes_summary:
            sent.summary = "posted"
            self.client.post_comment(ref, draft.summary)
        for review in draft.to_lift:
            try:
                self.client.lift_block(ref, review, "Each finding that blocked is fixed, withdrawn or dismissed.")
                sent.lifted += 1
            except ForgeError as error:
                sent.failures.append(f"nothing blocks any more, but the request for changes still stands: {error}")

    def _post_answers(self, draft: PostDraft, sent: SendResult) -> None:
        for answer in draft.answers:
            sent.answers[answer.to] = answer
            try:
                self.client.reply(self.outbox.ref, answer.to, answer.body)
            except (UncertainError, RefusedError):
                raise
            except ForgeError as error:
                del sent.answers[answer.to]
                sent.failures.append(f"{answer.to.author} could not be answered: {error}")
            self._tried.add(answer.to)

    def _change_thread(self, draft: PostDraft, key: str, sent: SendResult) -> bool:
        is_resolved = draft.threads[key]
        try:
            self.client.set_resolved(self.outbox.ref, draft.discussion.inline[key], is_resolved=is_resolved)
        except ForgeError as error:
            sent.failures.append(
                f"the thread of {key} could not be {'resolved' if is_resolved else 'reopened'}: {error}"
            )
            return False
        sent.resolved += is_resolved
        sent.reopened += not is_resolved
        return True

    def _only_comment(self) -> None:
        noun = self.outbox.ref.forge.pull_noun
        self.options = replace(self.options, request_changes=False)
        self._warnings.append(f"one cannot request changes on one's own {noun}, so the review only comments")

    def _move_to_body(self, review: NewReview, refused: InlineComment | None) -> None:
        """If the forge does not say which comment it refused, its own diff may tell; otherwise all of them move."""
        if refused:
            self._misplaced |= {review.inline[review.comments.index(refused)].finding}
            return
        hunks: Mapping[str, Sequence[range]] = {}
        with suppress(ForgeError):
            hunks = self.client.commentable_lines(self.outbox.ref)

        def fits(finding: PublicFinding) -> bool:
            return any(finding.start in lines and finding.end in lines for lines in hunks.get(finding.path, ()))

        misplaced = {finding for finding in self.outbox.findings if not fits(finding)}
        is_explained = any(item.finding in misplaced for item in review.inline)
        self._misplaced = frozenset(misplaced if is_explained else self.outbox.findings)
