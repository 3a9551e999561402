"""Hidden markers, with which Decisis keeps its state on the pull request itself.

A marker counts only at the very start of a text by Decisis's own account. Quoted code can hold one anywhere else.
"""

import base64
import json
import re
import zlib
from typing import Any, Literal

from decisis._core.errors import InputError

Name = Literal["review", "finding", "summary"]
VERSION = 1
_MARKER = re.compile(r"\s*<!-- decisis:(\w+) v(\d{1,4}) ([A-Za-z0-9+/=]*) -->")
_LARGEST = 4 * 2**20


def marker(name: Name, state: dict[str, Any]) -> str:
    packed = zlib.compress(json.dumps(state, separators=(",", ":"), sort_keys=True).encode(), 9)
    return f"<!-- decisis:{name} v{VERSION} {base64.b64encode(packed).decode()} -->"


def is_marked(text: str) -> bool:
    return bool(_MARKER.match(text))


def state_in(text: str, name: Name) -> dict[str, Any] | None:
    """None if the text has no such marker. A damaged one holds nothing."""
    if not (match := _MARKER.match(text)) or match[1] != name:
        return None
    if int(match[2]) > VERSION:
        raise InputError("a newer Decisis has posted on this pull request; upgrade, or its findings would be repeated")
    try:
        state = json.loads(zlib.decompressobj().decompress(base64.b64decode(match[3]), _LARGEST))
    except (ValueError, zlib.error, RecursionError):
        return {}
    return state if isinstance(state, dict) else {}


def without_marker(text: str) -> str:
    return text[match.end() :].lstrip() if (match := _MARKER.match(text)) else text
