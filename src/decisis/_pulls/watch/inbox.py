"""One site's queue, and which pull requests in it are due for a review, found with as few requests as will do."""

import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from decisis._core.errors import InputError
from decisis._core.globs import Globs, split
from decisis._core.masking.masker import masked_unseen
from decisis._core.text import digest
from decisis._forges.protocol import ForgeClient, ForgeError, Pull, PullRef, Repo, ReviewState, Site
from decisis._pulls.access import writers_of
from decisis._pulls.commands import dismissals_of
from decisis._pulls.discussion import Discussion
from decisis._pulls.draft import SendOptions
from decisis._pulls.outbox import part_of
from decisis._pulls.threads import due_comments, unanswered
from decisis._pulls.watch.events import Event, EventKind, duration
from decisis._pulls.watch.state import JobState, WatchRecord, WatchRecords
from decisis._review.options import ReviewOptions

_ALREADY_POSTED = "posted at this head"


@dataclass(frozen=True)
class WatchOptions:
    """What a watcher was asked to do."""

    folder: Path
    review: ReviewOptions
    posting: SendOptions
    sends: bool
    """If not, a review only stays in its run's folder."""
    skipped_authors: tuple[str, ...]
    skips_bots: bool

    @cached_property
    def settings_digest(self) -> str:
        """Changes when a review could end otherwise, so that a mended set-up need not wait for the back-off."""
        review = self.review
        who, what = (review.models, review.verifier), (review.depth, review.lenses, review.language)
        return digest(repr((*who, *what, review.target.files.patterns, review.max_tokens, review.timeout)))[:16]

    def skips_author_of(self, pull: Pull) -> bool:
        return (self.skips_bots and pull.is_by_bot) or any(_matches(glob, pull.author) for glob in self.skipped_authors)


def skip_filter(skipped: Iterable[str]) -> Globs:
    """The filter that `--skip-path` asks for."""
    globs = [glob for text in skipped for glob in split(text)]
    if negated := next((glob for glob in globs if glob.startswith("!")), None):
        raise InputError(f"--skip-path takes the paths to leave out, so {negated!r} cannot start with `!`")
    return Globs.of(f"!{glob}" for glob in globs)


class InboxItem(NamedTuple):
    ref: PullRef
    is_requested: bool
    """Whether it asks for our review now. If not, we only have a record of it."""
    requeues: int = 0
    """How often it has gone back into this pass's queue."""


_Decision = tuple[EventKind, str, WatchRecord]
"""What to do with a pull request, the reason, and its record as it should be now."""


@dataclass
class Inbox:
    site: Site
    client: ForgeClient
    repos: Sequence[Repo]
    options: WatchOptions

    @cached_property
    def records(self) -> WatchRecords:
        return WatchRecords.of(self.site, self.client.me())

    def items(self) -> list[InboxItem]:
        requested = {
            str(ref).lower(): InboxItem(ref, is_requested=True) for ref in self.client.asking_for_review(self.repos)
        }
        watched = {repo.full_name.lower() for repo in self.repos}
        known = (ref for ref in self.records.refs() if not watched or ref.repo.full_name.lower() in watched)
        return [
            *requested.values(),
            *(InboxItem(ref, is_requested=False) for ref in known if str(ref).lower() not in requested),
        ]

    def examine(self, item: InboxItem) -> Event:
        """A `STARTED` event means that it is to be reviewed. The caller must hold its claim."""
        ref, record = item.ref, self.records.read(item.ref)
        try:
            pull = self.client.pull(ref)
        except ForgeError as error:
            if item.is_requested or error.status not in (404, 410):
                raise
            self.records.forget(ref)
            return Event(EventKind.FORGOTTEN, ref, "no longer there")
        kind, reason, updated = self._decide(item, pull, record)
        if kind is EventKind.FORGOTTEN:
            self.records.forget(ref)
        elif updated != record:
            self.records.write(ref, updated)
        return Event(kind, ref, reason, masked_unseen(pull.title), pull.head)

    def _decide(self, item: InboxItem, pull: Pull, record: WatchRecord) -> _Decision:
        if not pull.is_open:
            return EventKind.FORGOTTEN, "closed", record
        is_wanted = item.is_requested or record.is_followed
        reason = _reason_to_skip(pull, record, self.options)
        if reason and is_wanted:
            return EventKind.SKIPPED, reason, record
        discussion = Discussion(self.client.me(), self.client.comments(pull.ref), [])
        is_known_as_posted = (record.state, record.head) == (JobState.POSTED, pull.head)
        is_done = is_known_as_posted and not _posted_review_covers_less(record, self.options)
        has_new_dismissal = dismissal_authors(discussion).keys() - (record.seen_dismissals or ())
        if is_done and not (has_new_dismissal or unanswered(discussion, pull) or discussion.repeated_answers):
            return EventKind.SKIPPED, _ALREADY_POSTED, record
        discussion = replace(discussion, reviews=self.client.reviews(pull.ref))
        if discussion.own_reviews:
            record = replace(record, is_followed=True, open_findings=_open_findings(discussion))
        elif not is_wanted:
            return EventKind.FORGOTTEN, "no longer asks for review", record
        if reason or _is_approved(discussion):
            return EventKind.SKIPPED, reason or "approved by you", record
        return self._decide_by_discussion(pull, record, discussion)

    def _decide_by_discussion(self, pull: Pull, record: WatchRecord, discussion: Discussion) -> _Decision:
        sends = self.options.sends
        record = replace(record, is_checks_only=discussion.is_checks_only, parts=discussion.parts)
        is_done = discussion.has_summary_of(pull.head) and not _posted_review_covers_less(record, self.options)
        if not is_done or (sends and record.is_half_sent):
            return EventKind.STARTED, _reason_to_review(pull, record), record
        if sends and record.open_findings and self._has_new_dismissal(pull.ref.repo, record, discussion):
            return EventKind.STARTED, "has a new dismissal", record
        if sends and self._has_question(pull, discussion):
            return EventKind.STARTED, "has a reply to answer", record
        # What is left to post is kept for a watcher that posts.
        if record.is_half_sent:
            return EventKind.SKIPPED, _ALREADY_POSTED, record
        seen = tuple(dismissal_authors(discussion)) if sends else record.seen_dismissals
        return (
            EventKind.SKIPPED,
            _ALREADY_POSTED,
            replace(record, state=JobState.POSTED, head=pull.head, seen_dismissals=seen),
        )

    def _has_question(self, pull: Pull, discussion: Discussion) -> bool:
        """Or an answer twice, left by a watcher that was killed."""
        due = due_comments(discussion, self.client, pull).due
        answerable = [each for each in due if self.options.review.models or each.ready_answer]
        return bool(answerable or discussion.repeated_answers)

    def _has_new_dismissal(self, repo: Repo, record: WatchRecord, discussion: Discussion) -> bool:
        """Only a maintainer's counts, so that a stranger's comments cannot start reviews."""
        seen = record.seen_dismissals or ()
        authors = [author for key, author in dismissal_authors(discussion).items() if key not in seen]
        writers = set(filter(writers_of(self.client, repo), authors))
        carried_out = len(discussion.summary_state("dismissed")) if record.seen_dismissals is None else 0
        return len([author for author in authors if author in writers]) > carried_out


def dismissal_authors(discussion: Discussion) -> dict[str, str]:
    """By a digest of the comment, which an edit changes."""
    dismissals = (comment for comment in discussion.all_by_others if dismissals_of(comment.body))
    return {digest(str(comment.id), comment.body)[:12]: comment.author for comment in dismissals}


def _reason_to_skip(pull: Pull, record: WatchRecord, options: WatchOptions) -> str | None:
    """As far as can be told without reading comments and reviews."""
    if pull.is_draft:
        return "a draft"
    if options.skips_author_of(pull):
        return f"by {pull.author}"
    if record.head != pull.head:
        return None
    if record.state is JobState.POSTED:
        return None if options.sends or _posted_review_covers_less(record, options) else _ALREADY_POSTED
    if record.settings != options.settings_digest:
        return None
    if record.state is JobState.FAILED and (seconds := record.retry_at - time.time()) > 0:
        return f"failed; due again in {duration(seconds)}"
    if record.state is JobState.REVIEWED and not options.sends:
        return "reviewed at this head"
    return "nothing to review" if record.state is JobState.EMPTY else None


def _posted_review_covers_less(record: WatchRecord, options: WatchOptions) -> bool:
    """Whether it left out something that this watcher would review: paths, a lens, or the model."""
    is_other_part = bool(record.parts) and part_of(options.review) not in record.parts
    return is_other_part or (record.is_checks_only and bool(options.review.models))


def _reason_to_review(pull: Pull, record: WatchRecord) -> str:
    if record.parts and record.head in ("", pull.head) and record.state in (JobState.NEW, JobState.POSTED):
        return "was reviewed only in part"
    if not record.head:
        return "asks for review"
    if record.head != pull.head:
        return "has moved"
    if record.state is JobState.FAILED:
        return "failed before"
    if record.state is JobState.POSTED and record.is_checks_only:
        return "had only the checks"
    if record.state in (JobState.RUNNING, JobState.SENDING):
        return "was left unfinished"
    return "was reviewed and not sent"


def _is_approved(discussion: Discussion) -> bool:
    """A comment does not take an approval back."""
    mine = filter(discussion.is_mine, discussion.reviews)
    verdicts = [review.state for review in mine if review.state is not ReviewState.COMMENTED]
    return verdicts[-1:] == [ReviewState.APPROVED]


def _open_findings(discussion: Discussion) -> int:
    places = discussion.posted.keys() - discussion.summary_state("fixed") - discussion.summary_state("dismissed").keys()
    return len(set(map(discussion.finding_of, places)))


def _matches(glob: str, login: str) -> bool:
    """Only `*` and `?` are special, as brackets are part of a name such as `dependabot[bot]`."""
    return bool(re.fullmatch(re.escape(glob).replace(r"\*", ".*").replace(r"\?", "."), login, re.IGNORECASE))
