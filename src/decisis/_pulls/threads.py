"""Which comments are owed an answer. The answers on the pull request are the only record of those that have one."""

import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from decisis._core.masking.masker import Masker
from decisis._core.text import digest
from decisis._findings.ledger.entry import Entry
from decisis._forges.protocol import Forge, ForgeClient, Pull, PullComment
from decisis._pulls.access import MayWrite, writers_of
from decisis._pulls.commands import dismissals_of, question_of, to_remember
from decisis._pulls.discussion import Discussion, without_marker
from decisis._pulls.intent import visible_text
from decisis._pulls.sync import key_meant_by
from decisis._repo.anchor import Anchor
from decisis._review.threads.question import Question, Withdrawal

MOST_ANSWERS = 5
"""For each finding; and as many again for all the comments that are about none."""
_LONGEST_QUESTION = 4_000
_LONGEST_MESSAGE = 2_500
_MOST_MESSAGES = 12
_OURSELVES = "the review"

_NOTED = "Noted. The next `decisis learn` proposes it for the team's store, where a person accepts or discards it."
_NOT_NOTED = "Only someone with write access can have something remembered."
_NOTHING_TO_NOTE = "Say what to remember, as in `decisis: remember that amounts are whole cents`."
_WHICH_FINDING = "Which finding is meant? Reply to it, or give its key from the summary, as in `decisis: D-1a2b3c why?`"
_NO_QUESTION = "Put the question after `decisis:`."


class DueComment(NamedTuple):
    comment: PullComment
    key: str
    """Of the finding that it is about, if any."""
    ready_answer: str
    """Empty if it takes a model."""
    is_last: bool
    """Its answer reaches the cap."""

    @property
    def id(self) -> str:
        return id_of(self.comment)


class DueComments(NamedTuple):
    due: list[DueComment]
    ignored: list[str]
    """A message for each that gets no answer."""


def id_of(comment: PullComment) -> str:
    """A forge may number comments on code apart from the others. An edit does not make it another question."""
    return digest(str(comment.id), comment.created_at)[:12]


def due_comments(discussion: Discussion, client: ForgeClient, pull: Pull) -> DueComments:
    """Oldest first. It goes by the pull request alone, so that `watch`, the review and `send` agree."""
    found, may_write = DueComments([], []), writers_of(client, pull.ref.repo)
    given = Counter(_thread_of(answer.key, discussion) for answer in discussion.answers.values())
    for comment in unanswered(discussion, pull):
        if comment.author.lower() != pull.author.lower() and not may_write(comment.author):
            found.ignored.append(f"{comment.author} gets no answer: only the author and those with write access do")
            continue
        key = _key_of(comment, discussion, pull.ref.forge)
        given[thread := _thread_of(key, discussion)] += 1
        if given[thread] > MOST_ANSWERS:
            where = thread or "the conversation"
            found.ignored.append(f"{comment.author} gets no answer: {where} has had its {MOST_ANSWERS}")
        else:
            is_last = given[thread] == MOST_ANSWERS
            found.due.append(DueComment(comment, key, _ready_answer(comment, key, may_write), is_last))
    return found


def unanswered(discussion: Discussion, pull: Pull) -> list[PullComment]:
    """Whoever wrote them, but for bots. It takes no request."""
    return [
        comment
        for comment in discussion.by_people(pull.ref.forge)
        if (question_of(comment.body) or (to_remember(comment.body) and not dismissals_of(comment.body)))
        and id_of(comment) not in discussion.answers
    ]


def questions_among(
    due: list[DueComment], discussion: Discussion, entries: Mapping[str, Entry], mask: Masker
) -> Iterator[Question]:
    """`entries` are the ledger's, by their keys."""
    for each in (each for each in due if not each.ready_answer):
        posted = discussion.posted[each.key].entry  # The ledger's own words may not be for the public.
        messages = _messages_before(each, due, discussion)[-_MOST_MESSAGES:]
        yield Question(
            each.id,
            mask(each.comment.author),
            visible_text(each.comment.body, mask, _LONGEST_QUESTION),
            "\n\n".join(f"{who}: {visible_text(text, mask, _LONGEST_MESSAGE)}" for who, text in messages),
            each.key,
            [entries[key].id for key in discussion.places_of(each.key)],
            posted.claim,
            posted.code.problem,
        )


def withdrawals_in(discussion: Discussion, entries: Mapping[str, Entry]) -> Iterator[Withdrawal]:
    for answer, pairs in groupby(discussion.withdrawals, lambda pair: pair[0]):
        yield Withdrawal(answer.to, [entries[key].id for _, key in pairs], answer.argument)


def _thread_of(key: str, discussion: Discussion) -> str:
    return discussion.finding_of(key) if key in discussion.posted else ""


def _key_of(comment: PullComment, discussion: Discussion, forge: Forge) -> str:
    """Of the finding that it is about, if that is clear."""
    question = question_of(comment.body)
    named = question.keys if question else []
    if comment.path is None:
        if named:
            return next((key for key in named if key in discussion.posted), "")
        return key_meant_by(comment, discussion, {}) if question else ""
    # Where a reply is only a comment on a line, which a push may have moved, a file's one finding is meant.
    in_files = {key: Anchor(each.entry.anchor.path, 0, sys.maxsize) for key, each in discussion.posted.items()}
    here = key_meant_by(comment, discussion, {} if forge.has_replies else in_files)
    # In a finding's thread, another key is mentioned in passing, unless it is of one of its places.
    return next((key for key in named if key in discussion.posted and here in ("", discussion.finding_of(key))), here)


def _ready_answer(comment: PullComment, key: str, may_write: MayWrite) -> str:
    if question := question_of(comment.body):
        return _NO_QUESTION if not question.text.strip() else "" if key else _WHICH_FINDING
    if not may_write(comment.author):
        return _NOT_NOTED
    return _NOTED if any(to_remember(comment.body)) else _NOTHING_TO_NOTE


def _messages_before(asked: DueComment, due: list[DueComment], discussion: Discussion) -> list[tuple[str, str]]:
    """The finding's comment, and its earlier questions and answers. Nobody else has a say in what the model reads."""
    thread = discussion.finding_of(asked.key)
    first = discussion.inline.get(thread)
    messages = [(_OURSELVES, without_marker(first.body))] if first else []
    waiting = {each.id for each in due[: due.index(asked)] if _thread_of(each.key, discussion) == thread}
    for comment in discussion.by_others:
        answer = discussion.answers.get(id_of(comment))
        if answer and _thread_of(answer.key, discussion) == thread:
            messages += [(comment.author, comment.body), (_OURSELVES, without_marker(answer.comment.body))]
        elif id_of(comment) in waiting:
            messages.append((comment.author, comment.body))
    return messages
