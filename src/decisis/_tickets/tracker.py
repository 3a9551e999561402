"""What Decisis needs of Jira and of Linear. Their text is untrusted, and not yet masked."""

from collections.abc import Collection
from typing import NamedTuple, Protocol

from decisis._forges.transport import Patience

PATIENCE = Patience(pauses=(1.0,), for_rate_limits=30, to_connect=5, to_read=20)
"""A review can do without its ticket, so it does not wait long for one."""


class TicketText(NamedTuple):
    key: str
    """That of today, if it was moved."""
    title: str
    body: str
    """Markdown, or close to it."""
    is_restricted: bool
    """Not all who use the site may read it."""


class Tracker(Protocol):
    """Each method can raise OutsideError."""

    def projects(self, wanted: Collection[str]) -> set[str]:
        """The keys of the projects or teams that the token sees, at least those among `wanted`."""

    def ticket(self, key: str) -> TicketText | None:
        """None if there is none that the token may see."""

    def close(self) -> None: ...
