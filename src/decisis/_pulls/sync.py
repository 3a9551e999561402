"""Bringing a ledger up to date with the pull request, which is the one memory that all runners share.

It learns what was posted, and each `decisis: dismiss REASON` with which a maintainer has settled a finding for good.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from decisis._core.masking.masker import masked_unseen
from decisis._core.text import clip, squeeze
from decisis._findings.ledger.entry import Entry
from decisis._findings.ledger.ledger import Ledger
from decisis._forges.protocol import ForgeClient, ForgeError, PullComment, Repo
from decisis._pulls.commands import dismissals_of
from decisis._pulls.discussion import Discussion
from decisis._repo.anchor import Anchor
from decisis._review.ledger.recognise import RaisedFinding, recognise

_INTERNAL_REASON = "the reason is in an internal note"


class Dismissal(NamedTuple):
    by: str
    reason: str

    @classmethod
    def of(cls, by: str, reason: str) -> "Dismissal":
        """The summary keeps the reason for good, so it must not repeat a secret of the change."""
        return cls(by, clip(squeeze(masked_unseen(reason)), 200))


@dataclass(frozen=True)
class Dismissals:
    accepted: dict[str, Dismissal]
    """By the finding's key."""
    ignored: list[str]
    """A message for each dismissal that had no effect."""


def sync_ledger(ledger: Ledger, discussion: Discussion, client: ForgeClient, repo: Repo) -> Dismissals:
    """Give each posted finding its entry, and carry out the dismissals."""
    _match_posted(ledger, discussion)
    entries = posted_entries(ledger, discussion)
    dismissals = dismissals_in(discussion, client, repo, {key: entry.anchor for key, entry in entries.items()})
    for key, (by, reason) in dismissals.accepted.items():
        if key in entries:
            entries[key].dismiss(by, reason)
    return dismissals


def posted_entries(ledger: Ledger, discussion: Discussion) -> dict[str, Entry]:
    """By their keys on the pull request, in the order in which they were posted."""
    by_key = {entry.posted_as: entry for entry in ledger.entries}
    return {key: by_key[key] for key in discussion.posted if key in by_key}


def dismissals_in(discussion: Discussion, client: ForgeClient, repo: Repo, places: Mapping[str, Anchor]) -> Dismissals:
    """`places` are where the findings now are. What the summary has recorded holds even if the reply is deleted."""
    recorded = discussion.summary_state("dismissed").items()
    found = Dismissals({key: Dismissal.of(*map(str, pair)) for key, pair in recorded if _is_pair(pair)}, [])
    may_write = cache(lambda login: client.may_write(repo, login))
    places = {} if repo.site.forge.has_replies else places
    for comment in discussion.all_by_others:
        for keys, reason in dismissals_of(comment.body):
            dismissal = Dismissal.of(comment.author, reason)
            for key in keys or [key_meant_by(comment, discussion, places)]:
                meant = [place for place in discussion.places_of(key) if place not in found.accepted] if key else []
                if key and not meant:
                    continue
                if why := _why_ignored(key in discussion.posted, dismissal.reason, comment.author, may_write):
                    found.ignored.append(f"a dismissal by {comment.author} has no effect: {why}")
                else:
                    public = dismissal._replace(reason=_INTERNAL_REASON) if comment.is_internal else dismissal
                    found.accepted.update(dict.fromkeys(meant, public))
    return found


def _match_posted(ledger: Ledger, discussion: Discussion) -> None:
    """A finding that was posted from another ledger may be in this one too, under another id."""
    entries = posted_entries(ledger, discussion)
    unknown = [posted.entry for key, posted in discussion.posted.items() if key not in entries]
    unposted = [entry for entry in ledger.entries if entry not in entries.values() and entry.anchor.path]
    unposted.sort(key=lambda entry: entry.anchor)
    raised = [RaisedFinding(entry.claim, entry.anchor, entry.code, entry.grade, is_posted=True) for entry in unknown]
    symbols = {entry.anchor.path: _symbols_in(entry.anchor.path, unposted) for entry in unknown}
    known = recognise(raised, unposted, {entry.id for entry in unposted}, symbols)
    for index, posted in enumerate(unknown):
        entry = known.get(index) or ledger.add(
            posted.from_posting(is_fixed=posted.id in discussion.summary_state("fixed"))
        )
        entry.set_posted_as(posted.id)
        entries[posted.id] = entry
        if index not in known and (first := entries.get(posted.posted_with)):
            entry.set_place_of(first.finding_id)


def _symbols_in(file: str, entries: list[Entry]) -> set[str]:
    """The definitions that the file is known to have now."""
    return {name for entry in entries if entry.anchor.path == file for name in entry.code.symbol.split(".")}


def _is_pair(value: object) -> bool:
    return isinstance(value, list) and len(value) == 2


def _why_ignored(is_known: bool, reason: str, author: str, may_write: Callable[[str], bool]) -> str | None:
    try:
        if not may_write(author):
            return "that account has no write access"
    except ForgeError as error:
        return f"its write access could not be checked ({error})"
    if not is_known:
        return "it is not clear which finding is meant; give its key, as in `decisis: dismiss D-1a2b3c REASON`"
    return None if reason.strip("<>`.") not in ("", "REASON", "KEY REASON") else "it gives no reason"


def key_meant_by(comment: PullComment, discussion: Discussion, places: Mapping[str, Anchor]) -> str:
    """The finding that it replies to. Empty unless there can be only one."""
    first_said = {key: (discussion.inline.get(key) or posted.review) for key, posted in discussion.posted.items()}
    earlier = [key for key, text in first_said.items() if text.created_at <= comment.created_at]
    if comment.path is None:
        meant = list(set(map(discussion.finding_of, earlier)))
    else:
        meant = [key for key in earlier if key in discussion.inline and discussion.inline[key].thread == comment.thread]
        # Where a forge has no replies, only comments on one line, a push may have moved that line.
        line = Anchor(comment.path, comment.line or 0, comment.line or 0)
        meant = meant or [key for key in earlier if key in places and places[key].overlaps(line)]
    return meant[0] if len(meant) == 1 else ""
