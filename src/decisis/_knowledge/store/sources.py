"""Where a piece of knowledge comes from."""

import json
import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from decisis._core.text import clip, squeeze


class ItemSource(NamedTuple):
    type: str
    ref: str = ""
    path: str = ""
    url: str = ""
    line: int = 0

    def is_same_as(self, other: "ItemSource") -> bool:
        """Lines move, and a commit may be named in short. A number means nothing without its repository."""
        if self.type != other.type:
            return False
        if self.type == "commit" and self.ref and other.ref:
            return self.ref.startswith(other.ref) or other.ref.startswith(self.ref)
        if self.ref and other.ref:
            return (self.ref.lstrip("#!"), self.path, self._repository_url) == (
                other.ref.lstrip("#!"),
                other.path,
                other._repository_url,
            )
        return (self.path or self.url or self.ref) == (other.path or other.url or other.ref)

    @property
    def _repository_url(self) -> str:
        """Its URL, up to the number of a pull request or an issue."""
        return re.split(r"/(?:pulls?|issues|merge_requests)/\d", self.url.partition("://")[2])[0].lower()

    def masked(self, mask: Callable[[str], str]) -> "ItemSource":
        return self._replace(ref=clip(squeeze(mask(self.ref)), 200), path=mask(self.path), url=mask(self.url))

    @property
    def fields(self) -> dict[str, str | int]:
        return {key: value for key, value in self._asdict().items() if value}

    @property
    def as_yaml(self) -> str:
        rest = (f"{key}: {quoted(value)}" for key, value in self.fields.items() if key != "type")
        return f"{{{', '.join([f'type: {self.type}', *rest])}}}"

    def __str__(self) -> str:
        place = self.path + (f":{self.line}" if self.line else "")
        return " ".join(filter(None, [self.type, self.ref, place or ("" if self.ref else self.url)]))


def quoted(value: str | int | list[str]) -> str:
    """JSON is YAML, once the characters that only YAML takes for line breaks or refuses are escaped too."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub("[\x7f-\x9f\u2028\u2029\ud800-\udfff\ufeff\ufffe\uffff]", lambda m: f"\\u{ord(m[0]):04x}", text)


def sources_in(value: object) -> list[ItemSource]:
    """The `sources` of front matter, read leniently."""
    found = []
    for each in value if isinstance(value, list) else ():
        if isinstance(each, dict):
            text = {key: field if isinstance(field := each.get(key), str) else "" for key in ItemSource._fields}
            line = int(text["line"]) if re.fullmatch(r"\d{1,9}", text["line"]) else 0
            found.append(ItemSource(text["type"].replace("_", "-"), text["ref"], text["path"], text["url"], line))
    return found


def new_among(sources: Iterable[ItemSource], known: Iterable[ItemSource], *, by_line: bool = False) -> list[ItemSource]:
    seen, new = list(known), []
    for source in sources:
        if not any(source.is_same_as(each) and (not by_line or source.line in (0, each.line)) for each in seen):
            seen.append(source)
            new.append(source)
    return new
