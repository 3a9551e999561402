"""Bytes to text and text to lines, as people really save files."""

import codecs
import hashlib
import re
from typing import NamedTuple

COLOUR_CODE = r"\x1b\[[\d;]*m"
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_UTF32_BOMS = (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)
_CODECS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_LONGEST_SECRET = 1000
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def wide_encoding(data: bytes) -> str | None:
    """The codec, if `data` is UTF-16 or UTF-32."""
    if data.startswith(_UTF32_BOMS):
        return "utf-32"
    if data.startswith(_UTF16_BOMS):
        return "utf-16"
    start = data[:64]
    if len(start) >= 8 and not any(start[1::2]) and all(start[::2]):
        return "utf-16-le"
    return None


def decode(data: bytes) -> str:
    """Read UTF-8, -16 or -32. Bytes that are not UTF-8 are read as Windows-1252, a superset of Latin-1."""
    if encoding := wide_encoding(data):
        return data.decode(encoding, "replace")
    text = data.decode("utf-8-sig", "surrogateescape")
    return text if text.isascii() else _STRAY_BYTE.sub(_as_legacy, text)


def is_misread(data: bytes) -> bool:
    """Whether `decode` garbles it. In Western text few bytes that are not UTF-8 stand side by side."""
    if data.isascii() or wide_encoding(data):
        return False
    runs = re.findall("[\udc80-\udcff]+", data.decode("utf-8", "surrogateescape"))
    return sum(len(run) > 1 for run in runs) > max(1, len(runs) // 4)


def _as_legacy(match: re.Match[str]) -> str:
    return bytes([ord(match[0]) - 0xDC00]).decode("cp1252", "replace")


def decode_prose(data: bytes) -> str:
    """Like `decode`, with every kind of line end made a line feed."""
    text = decode(data).replace("\r\r\n", "\n").replace("\r\n", "\n")
    return text.replace("\r", "\n")


class AsSaved(NamedTuple):
    """A person's file, read so that what is not edited gets its very bytes back."""

    mark: bytes
    codec: str
    text: str

    @classmethod
    def of(cls, data: bytes) -> "AsSaved":
        mark = next((mark for mark in _CODECS if data.startswith(mark)), b"")
        codec = _CODECS.get(mark) or wide_encoding(data) or "utf-8"
        return cls(mark, codec, data[len(mark) :].decode(codec, "surrogateescape"))

    @property
    def is_unicode(self) -> bool:
        return not _STRAY_BYTE.search(self.text)

    def in_its_line_ends(self, text: str) -> str:
        return text.replace("\n", "\r\n") if "\r\n" in self.text else text

    def holding(self, text: str) -> bytes:
        return self.mark + text.encode(self.codec, "surrogateescape")


def lines_of(text: str) -> list[str]:
    """Split as git does, on line feeds alone: `str.splitlines` would shift the line numbers."""
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    return [line.removesuffix("\r") for line in lines] if "\r" in text else lines


def encodable(text: str) -> str:
    """Spell out the bytes of a file name that is not UTF-8."""
    return text.encode("utf-8", "backslashreplace").decode()


def squeeze(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, limit: int) -> str:
    """Half a secret has no shape, so what a cut falls in is masked first."""
    if len(text) > limit:
        from decisis._core.masking import Masker

        text = Masker()(text[: limit + _LONGEST_SECRET]) + "…" * (len(text) > limit + _LONGEST_SECRET)
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def digest(*parts: str) -> str:
    return hashlib.sha256("\x1f".join(parts).encode("utf-8", "surrogatepass")).hexdigest()
