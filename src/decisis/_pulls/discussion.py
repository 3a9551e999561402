"""What has happened on a pull request: what Decisis posted, and what people said.

Decisis keeps its state on the pull request itself, in hidden markers. A marker counts only at the very start of a text
by Decisis's own account. Quoted code can hold one anywhere else.
"""

import base64
import json
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from decisis._core.errors import InputError
from decisis._findings.ledger.entry import Entry
from decisis._findings.ledger.parsing import parse_ledger
from decisis._forges.protocol import Forge, ForgeClient, PullComment, PullRef, PullReview, ReviewState

MarkerName = Literal["review", "finding", "summary", "answer"]
_MARKER_VERSION = 1
_MARKER = re.compile(r"\s*<!-- decisis:(\w+) v(\d{1,4}) ([A-Za-z0-9+/=]*) -->")
_LARGEST_STATE = 4 * 2**20


class PostedFinding(NamedTuple):
    entry: Entry
    """As the ledger had it then. Its id is the finding's key on this pull request."""
    review: PullReview
    """If a send ended before its review was stored, what is known of that."""


class PostedAnswer(NamedTuple):
    comment: PullComment
    to: str
    key: str
    """Of the finding that it is about, if any."""
    withdraws: list[str]
    """The keys of places."""
    argument: str

    @classmethod
    def of(cls, comment: PullComment, state: dict[str, Any]) -> "PostedAnswer":
        to, key, argument = (str(state.get(name, "")) for name in ("to", "key", "argument"))
        keys = listed if isinstance(listed := state.get("withdraws"), list) else []
        return cls(comment, to, key, list(map(str, keys)), argument)


@dataclass(frozen=True)
class Discussion:
    me: str
    comments: list[PullComment]
    reviews: list[PullReview]

    @classmethod
    def read(cls, client: ForgeClient, ref: PullRef, me: str | None = None) -> "Discussion":
        return cls(client.me() if me is None else me, *client.comments_and_reviews(ref))

    def is_mine(self, text: PullComment | PullReview) -> bool:
        return bool(self.me) and text.author.lower() == self.me.lower()

    @cached_property
    def own_reviews(self) -> list[PullReview]:
        """The reviews that Decisis posted. A person who sends with their own token also writes some by hand."""
        mine = filter(self.is_mine, self.reviews)
        return [review for review in mine if marker_state(review.body, "review") is not None]

    @property
    def blocking_reviews(self) -> list[PullReview]:
        return [review for review in self.own_reviews if review.state is ReviewState.BLOCKING]

    @cached_property
    def posted(self) -> dict[str, PostedFinding]:
        """Reviews are the record. Where they are not stored whole, each inline comment has its own share too."""
        found = self._recorded_in_reviews.copy()
        for comment in self.inline.values():
            review = PullReview(comment.id, comment.author, "", ReviewState.COMMENTED, "", comment.created_at)
            for entry in _entries_in(comment.body, "finding"):
                found.setdefault(entry.id, PostedFinding(entry, review))
        return found

    @cached_property
    def _recorded_in_reviews(self) -> dict[str, PostedFinding]:
        found: dict[str, PostedFinding] = {}
        for review in self.own_reviews:
            for entry in _entries_in(review.body, "review"):
                found.setdefault(entry.id, PostedFinding(entry, review))
        return found

    @property
    def left_without_review(self) -> list[Entry]:
        """What was posted inline by a send that ended before its review."""
        return [posted.entry for key, posted in self.posted.items() if key not in self._recorded_in_reviews]

    def finding_of(self, key: str) -> str:
        """The key of the finding under which this place was posted."""
        return self.posted[key].entry.posted_with or key

    def places_of(self, key: str) -> list[str]:
        """The key, and those of the other places that its comment lists."""
        return [key, *(other for other, posted in self.posted.items() if posted.entry.posted_with == key)]

    @cached_property
    def inline(self) -> dict[str, PullComment]:
        """Decisis's comments on the code, by their finding's key."""
        marked = (
            (marker_state(comment.body, "finding") or {}, comment) for comment in self.comments if self.is_mine(comment)
        )
        return {str(state["key"]): comment for state, comment in marked if "key" in state}

    @cached_property
    def answers(self) -> dict[str, PostedAnswer]:
        """By the id of the comment that each answers."""
        return {answer.to: answer for answer in reversed(self._all_answers)}

    @property
    def repeated_answers(self) -> list[PullComment]:
        """Two machines may answer at one moment. Both then agree that the first stays."""
        return [answer.comment for answer in self._all_answers if answer is not self.answers[answer.to]]

    @cached_property
    def _all_answers(self) -> list[PostedAnswer]:
        marked = ((comment, marker_state(comment.body, "answer")) for comment in filter(self.is_mine, self.comments))
        return [PostedAnswer.of(comment, state) for comment, state in marked if state]

    @property
    def withdrawals(self) -> list[tuple[PostedAnswer, str]]:
        """Each answer with a key that it has withdrawn, unless a later review has reinstated that."""
        ended = self.summary_state("reinstated")
        pairs = ((answer, key) for answer in self.answers.values() for key in answer.withdraws)
        return [(answer, key) for answer, key in pairs if key in self.posted and f"{answer.to} {key}" not in ended]

    @cached_property
    def summary(self) -> PullComment | None:
        mine = (comment for comment in self.comments if self.is_mine(comment) and comment.path is None)
        return next((comment for comment in mine if marker_state(comment.body, "summary") is not None), None)

    @cached_property
    def _state(self) -> dict[str, Any]:
        return (self.summary and marker_state(self.summary.body, "summary")) or {}

    def summary_state(self, key: str) -> dict[str, Any]:
        """What the summary's marker keeps under `heads`, `fixed`, `dismissed`, `resolved` or `reinstated`."""
        return value if isinstance(value := self._state.get(key), dict) else {}

    @property
    def is_checks_only(self) -> bool:
        """No model read the head that the summary is of."""
        return self._state.get("checks_only") is True

    @property
    def parts(self) -> tuple[str, ...]:
        """If that head was only reviewed under a filter or a lens: the `part_of` each such review."""
        return tuple(map(str, parts)) if isinstance(parts := self._state.get("parts"), list) else ()

    def has_summary_of(self, head: str) -> bool:
        """Whether a send for this head went through, as the summary is written last. Only its latest head counts."""
        return self.summary_state("heads").get(head[:10]) == "latest"

    @property
    def by_others(self) -> list[PullComment]:
        """Without those that are internal."""
        return [comment for comment in self.all_by_others if not comment.is_internal]

    def by_people(self, forge: Forge) -> list[PullComment]:
        return [comment for comment in self.by_others if not (comment.is_by_bot or forge.is_bot(comment.author))]

    @cached_property
    def all_by_others(self) -> list[PullComment]:
        """The comments and the bodies of reviews that Decisis did not write, under any account."""
        reviews = (review for review in self.reviews if review.body)
        bodies = (PullComment(review.id, review.author, review.body, review.created_at) for review in reviews)
        unmarked = (comment for comment in (*self.comments, *bodies) if not _MARKER.match(comment.body))
        return sorted(unmarked, key=lambda comment: comment.created_at)


def marker(name: MarkerName, state: dict[str, Any]) -> str:
    packed = zlib.compress(json.dumps(state, separators=(",", ":"), sort_keys=True).encode(), 9)
    return f"<!-- decisis:{name} v{_MARKER_VERSION} {base64.b64encode(packed).decode()} -->"


def marker_state(text: str, name: MarkerName) -> dict[str, Any] | None:
    """None if the text has no such marker. A damaged one holds nothing."""
    if not (match := _MARKER.match(text)) or match[1] != name:
        return None
    if int(match[2]) > _MARKER_VERSION:
        raise InputError("a newer Decisis has posted on this pull request; upgrade, or its findings would be repeated")
    try:
        state = json.loads(zlib.decompressobj().decompress(base64.b64decode(match[3]), _LARGEST_STATE))
    except (ValueError, zlib.error, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def _entries_in(text: str, name: MarkerName) -> list[Entry]:
    with suppress(InputError):
        if "findings" in (state := marker_state(text, name) or {}):
            return parse_ledger(json.dumps({"findings": state["findings"]}).encode()).entries
    return []


def without_marker(text: str) -> str:
    return text[match.end() :].lstrip() if (match := _MARKER.match(text)) else text
