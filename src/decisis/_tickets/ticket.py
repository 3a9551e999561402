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
    """If not, the site could not be asked whether this is a key at all."""
    text: str = ""
    """Masked. That of a forge's issue is in the intent."""
    is_private: bool = False
    """No posted finding may repeat it."""


def unread_warnings(tickets: Iterable[Ticket]) -> Iterator[str]:
    """One for each cause."""
    alike: dict[tuple[str, str, bool], list[str]] = {}
    for ticket in tickets:
        if ticket.problem:
            alike.setdefault((ticket.site, ticket.problem, ticket.is_certain), []).append(ticket.key)
    for (site, problem, is_certain), keys in alike.items():
        kind, names = f"{site} ticket" if site else "linked issue", first_few(keys, 20)
        if is_certain:
            yield f"the {kind}{f's {names} were' if keys[1:] else f' {names} was'} not read: {problem}"
        else:
            yield f"if {'any of ' if keys[1:] else ''}{names} is a {kind}, it was not read: {problem}"
