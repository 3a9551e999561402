"""The keys and custom headers that back ends take from the environment, and keeping them out of errors."""

import os
import re
from collections.abc import Iterator

_SECRET = re.compile(r"KEY$|TOKEN|SECRET|PASSPHRASE|HEADERS")
_SHORTEST = 8


def headers_in(text: str) -> dict[str, str]:
    """A `Name: value` on each line, as the vendors' SDKs read them."""
    lines = (line.partition(":") for line in text.split("\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def without_keys(message: str) -> str:
    """Servers echo the key that they refuse, and it need not have a shape that masking knows."""
    for key in sorted(_keys(), key=len, reverse=True):
        if len(key) >= _SHORTEST:
            message = message.replace(key, "[REDACTED:api-key]")
    return message


def _keys() -> Iterator[str]:
    """Whichever back end they are for: not every provider's variable is named after it."""
    for name, value in os.environ.items():
        if _SECRET.search(name):
            yield value.strip()
        if name.endswith("HEADERS"):
            for header in headers_in(value).values():
                yield from (header, header.rpartition(" ")[2])  # Without a scheme such as `Bearer`.
