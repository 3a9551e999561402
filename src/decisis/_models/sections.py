"""Putting untrusted text into a request."""

import re

from decisis._core.text import digest, encodable

_SHARED = ("RULES|DECISIONS", "KNOWN RISKS|DESCRIPTION|CHANGED FILES")
"""The sections that open a request: those that other runs may have too, then those that this run's requests share."""


def section(name: str, text: str) -> str:
    """The tag is a hash of the text, so the text cannot hold its own closing line, and stays cacheable."""
    tag = digest(name, text)[:12]
    return f"<<<{name} {tag}>>>\n{encodable(text).rstrip()}\n<<<END {tag}>>>\n\n"


def cut_for_caching(text: str) -> list[str]:
    """The same text, cut after each stretch that a provider's prompt cache could serve to another request."""
    pieces = []
    for names in _SHARED:
        found = re.match(rf"(?:<<<(?:{names}) (\w+)>>>\n.*?\n<<<END \1>>>\n\n)+", text, re.DOTALL)
        if found and text[found.end() :].strip():
            pieces.append(found[0])
            text = text[found.end() :]
    return [*pieces, text]


def in_language(language: str) -> str:
    """The last line of a request."""
    return {"en": "", "ja": "Write your prose in Japanese.\n"}[language]


def estimate_tokens(characters: int) -> int:
    return -(-characters // 4)
