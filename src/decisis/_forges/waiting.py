"""How long a forge asks us to wait."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

pause = time.sleep
"""Every pause goes through this name, so that tests need not sleep."""

RETRY_PAUSES = (1.0, 4.0, 10.0)
LONGEST_WAIT = 900.0
"""For the rate limits of one request, in all."""
MOST_WAITS = 5
_LIMIT_HEADERS = ("ratelimit-remaining", "ratelimit-reset")


def rate_limit_wait(status: int, headers: Mapping[str, str], message: str, earlier_waits: int) -> float | None:
    """None if the reply is no rate limit. The most exact of its hints counts."""
    if status not in (403, 429):
        return None
    remaining, reset = (headers.get(f"x-{name}", headers.get(name, "")) for name in _LIMIT_HEADERS)
    is_spent = remaining == "0"
    # The server's own clock, since ours may be off.
    now = _timestamp(headers.get("date", "")) or time.time()
    after = headers.get("retry-after", "")
    if (seconds := _number(after)) is not None:
        return max(seconds, 1)
    if until := _timestamp(after) or (is_spent and _number(reset)):
        return max(until - now, 0) + 1
    if is_spent or status == 429 or any(words in message.lower() for words in ("rate limit", "abuse detection")):
        return 60.0 * 2.0**earlier_waits
    return None


def _number(text: str) -> float | None:
    try:
        return number if math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _timestamp(text: str) -> float | None:
    try:
        return parsedate_to_datetime(text).timestamp()
    except (ValueError, OverflowError):
        return None
