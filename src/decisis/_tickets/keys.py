"""What has the shape of a ticket's key. Only the site can tell `SHOP-8` from `UTF-8`."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

PROJECT = r"[A-Z][A-Z0-9_]{0,49}"
_NUMBER = r"-[1-9][0-9]{0,8}(?![A-Za-z0-9]|\.[0-9])"
_KEY = rf"(?<![A-Za-z0-9])({PROJECT}{_NUMBER})"
_IN_ANY_CASE = rf"(?<![A-Za-z0-9_.-])([A-Za-z][A-Za-z0-9]{{0,49}}{_NUMBER})"
"""Not at the end of a longer name, such as that of the machine `eu-web-1`."""
_KEY_OR_URL = rf"""(?i:https?)://[^\s<>()\[\]|"'`\x80-\U0010ffff]+|(?:{_KEY}|{_IN_ANY_CASE})(?!-[0-9]+\b)"""
_IN_A_URL = rf"(?:/browse/|/issues?/|[?&]selectedIssue=){_KEY}"


class Mention(NamedTuple):
    key: str
    url: str = ""
    """The link that it stands in."""

    def key_among(self, projects: Collection[str]) -> str | None:
        """An underscore can be part of a project's key, or stand before it, as in `fix_SHOP-12`."""
        parts = self.key.split("_")
        keys = ("_".join(parts[start:]) for start in range(len(parts)))
        return next((key for key in keys if project_of(key) in projects), None)

    def is_link_to(self, web: str) -> bool:
        """Whatever the scheme, since the link itself is never fetched."""
        return self.url.partition("://")[2].lower().startswith(f"{web.partition('://')[2].lower()}/")


def project_of(key: str) -> str:
    return key.partition("-")[0]


def mentions_in(text: str) -> Iterator[Mention]:
    """By itself, or in a link to a ticket."""
    for match in re.finditer(_KEY_OR_URL, text):
        if key := match[1] or match[2]:
            yield Mention(key.upper())
        elif linked := re.search(_IN_A_URL, match[0], re.I | re.ASCII):
            yield Mention(linked[1].upper(), match[0])


def mentions_in_branch(name: str) -> Iterator[Mention]:
    """Also after other words, as in `fix-shop-12`."""
    return (Mention(key.upper()) for key in re.findall(_KEY, name, re.I | re.ASCII))
