"""Bytes to text and text to lines, as people really save files."""

import hashlib
import re
import string
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

COLOUR_CODE = r"\x1b\[[\d;]*m"
_SHORTEST_TOKEN = 16
_IN_A_TOKEN = string.ascii_letters + string.digits + "!#$%&*+-./:;=?@^_~"
_ENCODINGS = (
    "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp932 euc_jis_2004 gb18030 big5hkscs cp949"
    " cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp874 koi8-r"
)
"""What editors save. Given its whole list, chardet takes short Western texts for DOS and Mac code pages."""


def encoding_of(data: bytes) -> str:
    """Valid UTF-8 is no matter for a guess, and loading chardet would add a third to a review's time."""
    with suppress(UnicodeDecodeError):
        if "\0" not in data.decode()[:2]:
            return "utf-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS.split(), compat_names=False)
    return found["encoding"] or "utf-8"


def wide_encoding(data: bytes) -> bool:
    """In UTF-16 and UTF-32, git's lines are not the text's lines."""
    return encoding_of(data).startswith(("utf-16", "utf-32"))


def decode(data: bytes) -> str:
    return data.decode(encoding_of(data), "replace").removeprefix("\ufeff")


def decode_if_text(data: bytes) -> str | None:
    """None for a binary file, which is told by git's test, once it is decoded."""
    return None if "\0" in (text := decode(data))[:8000] else text


def decode_prose(data: bytes) -> str:
    """Like `decode`, with every kind of line end made a line feed."""
    text = decode(data)
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


class SavedFile(NamedTuple):
    """A person's file, read so that what is not edited gets its very bytes back."""

    mark: str
    codec: str
    text: str

    @classmethod
    def of(cls, data: bytes) -> "SavedFile":
        codec = encoding_of(data).removesuffix("-sig")
        if codec in ("utf-16", "utf-32"):  # These would write the byte order of this machine.
            codec += "-le" if data[0] == 0xFF else "-be"
        text = data.decode(codec, "surrogateescape")
        return cls("\ufeff" if text.startswith("\ufeff") else "", codec, text.removeprefix("\ufeff"))

    def with_line_ends(self, text: str) -> str:
        return text.replace("\n", "\r\n") if "\r\n" in self.text else text

    def encode(self, text: str) -> bytes:
        """What a legacy encoding lacks is written as Markdown's `&#8212;`."""
        return (self.mark + text).encode(self.codec, "surrogateescape" if "utf" in self.codec else "xmlcharrefreplace")


def lines_of(text: str) -> list[str]:
    """Split as git does, on line feeds alone: `str.splitlines` would shift the line numbers."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines] if "\r" in text else lines


def lines_by_offset(sizes: Mapping[int, int]) -> tuple[dict[int, int], dict[int, int]]:
    """Given the size of each line: their numbers by where they start, and by where they end, once joined."""
    offsets = [0, *accumulate(sizes.values())]
    return dict(zip(offsets, sizes, strict=False)), dict(zip(offsets[1:], sizes, strict=True))


def encodable(text: str) -> str:
    """Spell out the bytes of a file name that is not UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def squeeze(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    """Mask first: half a secret has no shape. An error is masked only later, so a long word at the cut goes whole."""
    if len(text) <= limit:
        return text
    kept, rest = text[: limit - 1], text[limit - 1 : limit - 1 + _SHORTEST_TOKEN]
    before, after = kept.rstrip(_IN_A_TOKEN), rest.lstrip(_IN_A_TOKEN)
    splits_a_token = after != rest and len(kept + rest) - len(before + after) >= _SHORTEST_TOKEN
    return (before if splits_a_token else kept).rstrip() + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def without_html_comments(text: str) -> str:
    return re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", text.replace("\r\n", "\n"))


def first_few(names: Sequence[str], most: int = 5) -> str:
    """As in "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def digest(*parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode("utf-8", "surrogatepass")).hexdigest()
