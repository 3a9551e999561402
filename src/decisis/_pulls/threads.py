"""Which comments are owed an answer. The answers on the pull request are the only record of those that have one."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from decisis._core.masking.masker import Masker
from decisis._core.text import digest
from decisis._findings.ledger.entry import Entry
from decisis._forges.protocol import ForgeClient, Pull, PullComment, RefusedError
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

_NOTED = "Noted. The next `decisis learn` proposes it for the team's store, where a person accepts or discards it."
_NOT_NOTED = "Only someone with write access can have something remembered."
_NOTHING_TO_NOTE = "Say what to remember, as in `decisis: remember that amounts are whole cents`."
_WHICH_FINDING = "Which finding is meant? Reply to it, or give its key from the summary, as in `decisis: D-1a2b3c why?`"
_NO_QUESTION = "Put the question after `decisis:`."


class DueComment(NamedTuple):
    comment: PullComment
    key: str
    """Of the finding that it asks about. Empty if it takes no model."""
    ready_answer: str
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


def due_comments(discussion: Discussion, client: ForgeClient, pull: Pull, entries: Mapping[str, Entry]) -> DueComments:
    """Oldest first. `entries` are the ledger's, by their keys: they tell where the findings now are."""
    places = {} if pull.ref.forge.has_replies else {key: entry.anchor for key, entry in entries.items()}
    found, may_write = DueComments([], []), _writers(client, pull)
    given = Counter(_thread_of(answer.key, discussion) for answer in discussion.answers.values())
    for comment in unanswered(discussion, pull):
        if not (_is_author(comment, pull) or may_write(comment.author)):
            found.ignored.append(f"{comment.author} gets no answer: only the author and those with write access do")
            continue
        key, ready_answer = _what_is_asked(comment, discussion, places, may_write)
        given[thread := _thread_of(key, discussion)] += 1
        if given[thread] > MOST_ANSWERS:
            where = thread or "the conversation"
            found.ignored.append(f"{comment.author} gets no answer: {where} has had its {MOST_ANSWERS}")
        else:
            found.due.append(DueComment(comment, key, ready_answer, given[thread] == MOST_ANSWERS))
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
    for each in (each for each in due if each.key):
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
    for answer in discussion.answers.values():
        with suppress(KeyError, TypeError, AttributeError):
            yield from [Withdrawal.of(entries[key].id, rests_on) for key, rests_on in answer.withdraws.items()]


def _writers(client: ForgeClient, pull: Pull) -> Callable[[str], bool]:
    @cache
    def may_write(login: str) -> bool:
        try:
            return client.may_write(pull.ref.repo, login)
        except RefusedError:  # The token may not ask, or there is none.
            return False

    return may_write


def _is_author(comment: PullComment, pull: Pull) -> bool:
    return comment.author.lower() == pull.author.lower()


def _thread_of(key: str, discussion: Discussion) -> str:
    return discussion.finding_of(key) if key in discussion.posted else ""


def _what_is_asked(
    comment: PullComment, discussion: Discussion, places: Mapping[str, Anchor], may_write: Callable[[str], bool]
) -> tuple[str, str]:
    """The key of a finding, or else an answer that needs no model."""
    if not (question := question_of(comment.body)):
        is_empty = not any(to_remember(comment.body))
        return "", _NOT_NOTED if not may_write(comment.author) else _NOTHING_TO_NOTE if is_empty else _NOTED
    if not question.text.strip():
        return "", _NO_QUESTION
    # In a finding's thread, another key is mentioned in passing, unless it is of one of its places.
    named, here = [key for key in question.keys if key in discussion.posted], key_meant_by(comment, discussion, places)
    if here and comment.path is not None:
        named = [key for key in named if discussion.finding_of(key) == here]
    key = next(iter(named), here if comment.path is not None or not question.keys else "")
    return (key, "") if key else ("", _WHICH_FINDING)


def _messages_before(asked: DueComment, due: list[DueComment], discussion: Discussion) -> list[tuple[str, str]]:
    """The finding's comment, and its earlier questions and answers. Nobody else has a say in what the model reads."""
    thread = discussion.finding_of(asked.key)
    first = discussion.inline.get(thread)
    messages = [("decisis", without_marker(first.body))] if first else []
    waiting = {each.id for each in due[: due.index(asked)] if _thread_of(each.key, discussion) == thread}
    for comment in discussion.by_others:
        answer = discussion.answers.get(id_of(comment))
        if answer and _thread_of(answer.key, discussion) == thread:
            messages += [(comment.author, comment.body), ("decisis", without_marker(answer.comment.body))]
        elif id_of(comment) in waiting:
            messages.append((comment.author, comment.body))
    return messages
