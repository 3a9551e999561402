"""One reply of a forge: its data, or the error that it amounts to."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeVar

from pydantic import BaseModel, TypeAdapter, ValidationError

from decisis._forges.protocol import ForgeError, UncertainError

Shape = TypeVar("Shape", bound=BaseModel)
_LIST = TypeAdapter(list[object] | None)


@dataclass(frozen=True)
class Reply:
    method: str
    request: str
    """As errors name it."""
    status: int
    headers: Mapping[str, str] = field(repr=False)
    body: bytes = field(repr=False)
    next_page: str | None = field(repr=False)

    def one(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate_json(self.body)
        except ValidationError as error:
            raise self._unexpected(error) from None

    def many(self, shape: type[Shape]) -> list[Shape]:
        """Gitea writes null for an empty list, and for an item that it could not load."""
        try:
            return [shape.model_validate(item) for item in _LIST.validate_json(self.body) or [] if item is not None]
        except ValidationError as error:
            raise self._unexpected(error) from None

    def _unexpected(self, error: ValidationError) -> ForgeError:
        first = error.errors()[0]
        cause = f"has no valid `{'.'.join(map(str, first['loc']))}`" if first["loc"] else "has an unexpected form"
        if first["type"] == "json_invalid":
            cause = "is not JSON. Check the site's address, and any proxy on the way"
        kind = UncertainError if self.method == "POST" else ForgeError
        return kind(f"{self.request}: the reply {cause}.", self.status)

    @property
    def complaint(self) -> str:
        """The forge's own words. An error page in HTML has none worth showing."""
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return ""
        if not isinstance(data, dict):
            return ""
        details = data["errors"] if isinstance(data.get("errors"), list) else []
        return "; ".join(_words(each) for each in [data.get("message"), *details] if each)


def _words(detail: object) -> str:
    if not isinstance(detail, dict):
        return str(detail)
    return str(detail.get("message") or f"{detail.get('field')} {detail.get('code')}")
