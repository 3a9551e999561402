"""The values that all forges' replies have, as pydantic reads them, and names in their URLs."""

from datetime import UTC, datetime
from typing import Annotated
from urllib.parse import quote

from pydantic import AfterValidator, BeforeValidator, Field


def _in_utc(text: str) -> str:
    return text and datetime.fromisoformat(text).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


Text = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]
Time = Annotated[Text, AfterValidator(_in_utc)]
# Commit ids go on to git's command line.
Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]


def url_segment(name: str) -> str:
    return "%2E" * len(name) if name in (".", "..") else quote(name, safe="")
