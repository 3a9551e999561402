"""Putting untrusted text into a request."""

from decisis._core.text import digest, encodable


def section(name: str, text: str) -> str:
    """The tag is a hash of the text, so the text cannot hold its own closing line, and stays cacheable."""
    tag = digest(name, text)[:12]
    return f"<<<{name} {tag}>>>\n{encodable(text).rstrip()}\n<<<END {tag}>>>\n\n"


def in_language(language: str) -> str:
    """The last line of a request."""
    return {"en": "", "ja": "Write your prose in Japanese.\n"}[language]


def estimate_tokens(characters: int) -> int:
    return -(-characters // 4)
