"""Web addresses and git remotes, from a text or a variable. Credentials in them are dropped here."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from decisis._core.errors import InputError

_PORTS = {"http": 80, "https": 443}
_SCP_LIKE = re.compile(r"(?:[^/]*@)?(\[[^\]/]+\]|[^/:@]+):(.*)")
_HOST = re.compile(r"[\w.:-]*")


class Address(NamedTuple):
    scheme: str
    host: str
    """Empty for a local path."""
    port: int | None
    """None where it is the scheme's own."""
    segments: tuple[str, ...]

    @property
    def is_web(self) -> bool:
        return self.scheme in _PORTS and bool(self.host)

    @property
    def origin(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}" + (f":{self.port}" if self.port else "")

    @property
    def url(self) -> str:
        return "/".join([self.origin, *self.segments])


_NOWHERE = Address("", "", None, ())


def parse_address(text: str) -> Address:
    """What cannot be read has no host and no segments."""
    if "://" not in text:
        scp = _SCP_LIKE.fullmatch(text)
        text = f"ssh://{scp[1]}/{scp[2]}" if scp else f"file:///{text}"
    try:
        parts = urlsplit(text)
        port = None if parts.port == _PORTS.get(parts.scheme) else parts.port
    except ValueError:
        return _NOWHERE
    # Programs disagree on where the host ends if there is a backslash.
    if "\\" in parts.netloc or not _HOST.fullmatch(parts.hostname or ""):
        return _NOWHERE
    return Address(parts.scheme, parts.hostname or "", port, tuple(filter(None, parts.path.split("/"))))


def same_origin(url: str, other: str) -> bool:
    address = parse_address(url)
    return address.is_web and address.origin == parse_address(other).origin


def from_env(name: str) -> str:
    return os.environ.get(name, "").strip()


def token_from_env(name: str) -> str:
    """Empty if that variable is not set."""
    if (token := from_env(name)) and not is_a_token(token):
        raise InputError(f"{name} holds a character that no token has. Set it to the token alone.")
    return token


def is_a_token(text: str) -> bool:
    return bool(re.fullmatch(r"[!-~]+", text))


def url_from_env(name: str) -> str:
    """The web address in a variable. Empty if that is not set."""
    if not (text := from_env(name)):
        return ""
    address = parse_address(text if "://" in text else f"https://{text}")
    if not address.is_web:
        raise InputError(f"{name} is not a web address. Set it to one such as https://git.example.com.")
    return address.url
