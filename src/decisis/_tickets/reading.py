"""From the keys that a change mentions to its tickets, each one read, or named with the reason why not."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cache

from decisis._core.errors import InputError, OutsideError
from decisis._core.masking.masker import Masker
from decisis._core.text import clip, encodable, without_html_comments
from decisis._tickets.keys import Mention, project_of
from decisis._tickets.sites import TicketSite
from decisis._tickets.ticket import Ticket
from decisis._tickets.tracker import Tracker

MOST_READ = 3
_MOST_ASKED = 10
_MOST_MENTIONS = 200
_LONGEST_KEPT = 40_000
_CODE_OR_ESCAPE = r"(?s)```.*?(?:```|\Z)|`[^`\n]*`|\\([!-/:-@\[-`{-~])"

Doubt = Callable[[], str]
"""Says why the author of a change may not have tickets read. Empty if they may."""


def read_tickets(
    sites: Sequence[TicketSite], mentions: Iterable[Mention], mask: Masker, doubt: Doubt
) -> tuple[Ticket, ...]:
    """In the order of `mentions`."""
    mentioned, doubt = list(dict.fromkeys(mentions))[:_MOST_MENTIONS], cache(doubt)
    with ExitStack() as stack:
        readers = [stack.enter_context(closing(_SiteReader(site, mask, doubt))) for site in sites]
        linked = {each.key for each in mentioned for site in sites if each.is_link_to(site.web)}
        named = [(place, reader, key) for reader in readers for key, place in reader.keys(mentioned, linked).items()]
        tickets: list[Ticket] = []
        for _, reader, key in sorted(named, key=lambda each: each[0]):
            is_full = sum(not each.problem for each in tickets) >= MOST_READ
            refusal = reader.refusal(key) or (f"at most {MOST_READ} are read" if is_full else "")
            tickets.append(reader.unread(key, refusal) if refusal else reader.read(key))
    # Where both sites have a project of one name, a key is looked for in both.
    found = {ticket.key for ticket in tickets if not ticket.problem}
    return tuple(each for each in tickets if not each.problem or each.key not in found or each.key in linked)


def connect(site: TicketSite) -> Tracker:
    from decisis._tickets.jira import Jira  # The two take 20 ms to load, and most reviews ask neither.
    from decisis._tickets.linear import Linear

    return Jira(site) if site.name == "Jira" else Linear(site)


class _SiteReader:
    def __init__(self, site: TicketSite, mask: Masker, doubt: Doubt) -> None:
        self.site, self._mask = site, mask
        self._doubt: Doubt = (lambda: "") if site.trusts_any_author else doubt
        self._tracker: Tracker | None = None
        self._failure = ""
        """Once the site has failed, it is asked no more."""
        self._guesses: set[str] = set()
        self._asked = 0

    def keys(self, mentions: Sequence[Mention], linked: Collection[str]) -> dict[str, int]:
        """Those of this site, each with the place of its first mention. A link says which site a key is of."""
        own = {each.key for each in mentions if each.is_link_to(self.site.web)}
        bare = [each for each in mentions if not each.url and each.key not in linked]
        if not (bare or own):
            return {}
        # Which keys are reported must not tell a stranger which projects there are.
        projects = None if self._doubt() else self._projects([each.key for each in bare])
        if projects is None:
            projects, self._guesses = (), {each.key for each in bare}
        places: dict[str, int] = {}
        for place, each in enumerate(mentions):
            if each.key in own or each.key in self._guesses:
                places.setdefault(each.key, place)
            elif each in bare and (key := each.key_among(projects)):
                places.setdefault(key, place)
        return places

    def refusal(self, key: str) -> str:
        if doubt := self._doubt():
            return doubt
        if self.site.projects and project_of(key) not in self.site.projects:
            return "it is outside the `projects` that you have listed"
        return self._failure or (f"at most {_MOST_ASKED} are looked for" if self._asked >= _MOST_ASKED else "")

    def read(self, key: str) -> Ticket:
        self._asked += 1
        try:
            found = self._connected().ticket(key)
        except (InputError, OutsideError) as error:
            if getattr(error, "status", None) != 403:  # That may be true of one ticket alone.
                self._failure = str(error)
            return self.unread(key, str(error))
        if not found:
            return self.unread(key, "there is no such ticket that the token may see")
        if self.site.projects and project_of(found.key) not in self.site.projects:
            return self.unread(key, "it was moved out of the `projects` that you have listed")
        title = clip(self._mask(encodable(found.title)), 500)
        body = clip(self._mask(_unescaped(without_html_comments(encodable(found.body)))).strip(), _LONGEST_KEPT)
        text = f"{title}\n{body}".strip()
        is_private = found.is_restricted or not self.site.may_publish
        return Ticket(key, self.site.name, self.site.url_of(key), text=text, is_private=is_private)

    def unread(self, key: str, problem: str) -> Ticket:
        problem = self._mask(problem).rstrip(".")
        return Ticket(
            key, self.site.name, self.site.url_of(key), problem, key not in self._guesses, bool(self._failure)
        )

    def close(self) -> None:
        if self._tracker:
            self._tracker.close()

    def _projects(self, keys: Sequence[str]) -> Collection[str] | None:
        """None if the site cannot be asked."""
        if self.site.projects:
            return self.site.projects
        try:
            return self._connected().projects(set(_possible_projects(keys)))
        except (InputError, OutsideError) as error:
            self._failure = str(error)
            return None

    def _connected(self) -> Tracker:
        self._tracker = self._tracker or connect(self.site)
        return self._tracker


def _possible_projects(keys: Iterable[str]) -> Iterator[str]:
    """Only Linear is told them, and its keys have no underscore."""
    return (project_of(key).rpartition("_")[2] for key in keys)


def _unescaped(text: str) -> str:
    r"""Both sites store `ghp\_…` for `ghp_…`, which would hide a token's shape from masking."""
    return re.sub(_CODE_OR_ESCAPE, lambda match: match[1] or match[0], text)
