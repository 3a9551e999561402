"""Telling the findings that draw on a private ticket, which not all who read a posted review may see."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from decisis._findings.finding import Finding
from decisis._review.inputs import ReviewInputs

_SAME_BYTES = 30
"""About six English words, or ten Japanese characters."""
_SHORTEST_DETAIL = 5


def withhold_ticket_quotes(places: Sequence[Finding], inputs: ReviewInputs) -> Sequence[Finding]:
    """Those that repeat a ticket or fail what it asks, and the other places of their cause."""
    private = {each.key: each.text for each in inputs.options.tickets if each.is_private}
    if not (private and any(place.votes for place in places)):
        return places
    # A title is often copied from the ticket, and a ticket often quotes the code.
    change = inputs.change
    secret = {piece: key for key, text in private.items() for piece in _pieces(text)}
    for text in (change.description, *(f"{file.path}\n{file.text_with('+- ')}" for file in change.readable)):
        for piece in _pieces(text):
            secret.pop(piece, None)
    described = _plain(change.description)

    def drawn_on(place: Finding) -> Iterator[str]:
        words = [place.title, place.problem, place.reason, place.suggestion, place.replacement or ""]
        words += [place.trigger, place.impact]  # An answer in the finding's thread may repeat these.
        yield from (secret[piece] for piece in _pieces("\n".join(words)) if piece in secret)
        # To explain what a ticket asks is to retell it, in whatever words.
        if (unmet := _plain(place.unmet_intent)) not in described:
            yield from (key for key, text in private.items() if unmet in _plain(text))

    keys = {place.cause_key: key for place in places if place.votes and (key := next(drawn_on(place), ""))}
    return [
        replace(place, is_confidential=True, ticket=keys[place.cause_key]) if place.cause_key in keys else place
        for place in places
    ]


def _pieces(text: str) -> Iterator[bytes]:
    """Each run of words, and each detail that tells on its own: an address, or a name or a number with a digit."""
    data = _plain(text).encode("utf-8", "replace")
    yield from (data[start : start + _SAME_BYTES] for start in range(len(data) - _SAME_BYTES + 1))
    for word in re.findall(r"[a-z0-9]+(?:[@.,_+-][a-z0-9]+)*", text.casefold()):
        if len(word) >= _SHORTEST_DETAIL and re.search(r"[0-9@]", word):
            yield word.encode()


def _plain(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
