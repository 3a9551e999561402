"""What became of a ticket that a change names."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from decisis._core.text import first_few


class Ticket(NamedTuple):
    key: str
    """Such as `SHOP-12`, or `#12` for an issue of the forge."""
    site: str
    """`Jira` or `Linear`. Empty for the forge."""
    url: str
    problem: str | None = None
    """Why it was not read."""
    is_certain: bool = True
    """If not, it may be no key at all: the site was not asked, or it is a `#12` in passing."""
    has_site_failed: bool = False
    text: str = ""
    """Masked. That of a forge's issue is in the intent."""
    is_private: bool = False
    """No request whose words are published may see it."""


def unread_warnings(tickets: Iterable[Ticket]) -> Iterator[str]:
    """One for each cause. A `#12` in passing gets none."""
    alike: dict[tuple[str, str, bool], list[str]] = {}
    for ticket in tickets:
        if ticket.problem and (ticket.site or ticket.is_certain):
            alike.setdefault((ticket.site, ticket.problem, ticket.is_certain), []).append(ticket.key)
    for (site, problem, is_certain), keys in alike.items():
        kind, names = f"{site} ticket" if site else "linked issue", first_few(keys, 20)
        if is_certain:
            yield f"the {kind}{f's {names} were' if keys[1:] else f' {names} was'} not read: {problem}"
        else:
            yield f"if {'any of ' if keys[1:] else ''}{names} is a {kind}, it was not read: {problem}"
