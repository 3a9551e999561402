"""What a run has spent, and may still spend."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from decisis._models.protocol import NoAnswerError, Reply
from decisis._models.sections import estimate_tokens

_ROOM_FOR_REPLY = 500


@dataclass
class Usage:
    calls: int = 0
    cached: int = 0
    input_tokens: int | None = None
    output_tokens: int | None = None
    """Tokens are those that back ends reported, and None where none did."""

    def add_tokens(self, reply: Reply) -> None:
        if reply.input_tokens is not None:
            self.input_tokens = (self.input_tokens or 0) + reply.input_tokens
        if reply.output_tokens is not None:
            self.output_tokens = (self.output_tokens or 0) + reply.output_tokens


@dataclass
class Budget:
    limit: int | None = None
    spent: int = 0

    @contextmanager
    def reserve(self, estimate: int) -> Iterator[None]:
        """Hold room while a call is out, so that calls side by side cannot overdraw together."""
        needed = estimate + _ROOM_FOR_REPLY
        if self.limit is not None and self.spent + needed > self.limit:
            raise NoAnswerError(f"the budget of {self.limit:,} tokens has no room for a request of about {needed:,}")
        self.spent += needed
        try:
            yield
        finally:
            self.spent -= needed

    def charge(self, estimate: int, reply: Reply) -> None:
        self.spent += (reply.input_tokens or estimate) + (reply.output_tokens or estimate_tokens(len(reply.text)))
