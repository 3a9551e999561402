"""The words of an entry that may repeat a confidential rule or a private ticket.

The entry lists a hash of each such text. A file that git would track gets a stand-in with that hash, and the text goes
to the user's state folder. So a ledger reads whole on the machine that wrote it, and still works on any other.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from decisis._core.errors import disk_fault
from decisis._core.files import state_dir, store
from decisis._core.text import digest

_KEY = "withheld"
_FREE_TEXT = ("claim", "exit_criteria", "rule_quote", "cited_rule", "ref", "evidence", "quote", "problem")
_RULE_NAME = r"[\w/.:@#-]+"
_STAND_IN = "Withheld, as it draws on unpublished rules: "


def words_in(stored: object, key: str = "") -> Iterator[str]:
    """All that a model may have written of an entry. Of a rule, the mere id or path is public."""
    if isinstance(stored, dict):
        yield from (text for name, value in stored.items() for text in words_in(value, name))
    elif isinstance(stored, list):
        yield from (text for value in stored for text in words_in(value))
    elif stored and isinstance(stored, str) and key in _FREE_TEXT:
        is_a_name = key == "cited_rule" and re.fullmatch(_RULE_NAME, stored, re.ASCII)
        yield from () if is_a_name else [stored]


def withhold(stored: dict[str, Any], texts: set[str]) -> None:
    if texts:
        stored[_KEY] = sorted(hashes_in(stored) | set(map(_hash, texts)))


def hashes_in(stored: dict[str, Any]) -> set[str]:
    listed = stored.get(_KEY)
    return {each for each in map(str, listed) if each.isalnum()} if isinstance(listed, list) else set()


def stand_in_for(text: str) -> str:
    return _STAND_IN + _hash(text)


def is_stand_in(text: str) -> bool:
    return text.startswith(_STAND_IN)


def with_stand_ins(stored: dict[str, Any]) -> dict[str, Any]:
    hashes = hashes_in(stored)
    return _with_texts(stored, lambda text: stand_in_for(text) if _hash(text) in hashes else text)


def set_aside(stored: dict[str, Any]) -> None:
    """Keeps the texts for `restored`, if there can be a state folder. Raises OSError for a fault of the disk."""
    hashes = hashes_in(stored)
    try:
        for text in words_in(stored):
            if _hash(text) in hashes and not (file := _file(_hash(text))).exists():
                store(file, text)
    except OSError as error:
        if disk_fault(error):
            raise


def restored(stored: dict[str, Any]) -> dict[str, Any]:
    """Only what the entry still lists, as any other text would be written back in full."""
    hashes = hashes_in(stored)

    def whole(text: str) -> str:
        if is_stand_in(text) and (name := text.removeprefix(_STAND_IN)) in hashes:
            with suppress(OSError, ValueError):
                return kept if _hash(kept := _file(name).read_bytes().decode()) == name else text
        return text

    return _with_texts(stored, whole)


def _with_texts(stored: dict[str, Any], change: Callable[[str], str]) -> dict[str, Any]:
    def changed(key: str, value: object) -> object:
        if isinstance(value, dict):
            return _with_texts(value, change)
        if isinstance(value, list):
            return [changed("", each) for each in value]
        return change(value) if isinstance(value, str) and key in _FREE_TEXT else value

    return {key: changed(key, value) for key, value in stored.items()}


def _hash(text: str) -> str:
    return digest(text)[:16]


def _file(name: str) -> Path:
    return state_dir() / "withheld" / name
