"""Resolving the ways in which people point at a document: a link, a file name, `ADR-7`."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from decisis._knowledge.document import Document, name_of, resolve_path

_NUMBER = re.compile(r"(?:ADR|adr|Adr)(?<![A-Za-z]...)s?[ #/_-]{0,3}(\d{1,5})(?!\d)")
_SUFFIX = re.compile(r"\.(?:mdc?|rst)\b")
_BACKWARDS_PATH = re.compile(r"[\w./-]*")


class References:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._by_path: dict[str, Document] = {}
        self._by_name: dict[str, list[Document]] = defaultdict(list)
        self._by_number: dict[int, list[Document]] = defaultdict(list)
        self._meant_by = cache(self._look_up)
        for document in documents:
            self._by_path |= dict.fromkeys((document.path, *document.mirrors), document)
            self._by_name[name_of(document.path).lower()].append(document)
            if document.number is not None:
                self._by_number[document.number].append(document)

    def resolve(self, reference: str, origin: str) -> Document | None:
        """The one document that `origin` means. An ambiguous reference means none."""
        link = re.search(r"\]\(([^)#]*)|<([^<>]+)>|`([^`<]+)`", reference)
        target = (link[link.lastindex or 0] if link else reference).strip()
        if document := self._by_path.get(resolve_path(origin, target)) or self._by_path.get(target):
            return document
        found = self._by_name.get(name_of(target).lower(), [])
        if not found and "://" not in target:
            number = re.match(r"\W*(?:\w+:`)?(?:ADRs?\W{0,3})?(\d{1,5})(?!\d)", reference.strip(), re.I)
            found = self._by_number.get(int(number[1]), []) if number else []
        beside = [each for each in found if posixpath.dirname(each.path) == posixpath.dirname(origin)]
        found = beside or found
        return found[0] if len(found) == 1 else None

    def mentioned_in(self, text: str) -> Iterator[Document]:
        """Every document that free text, such as code or a commit message, may be citing."""
        for number in _NUMBER.findall(text):
            yield from self._by_number.get(int(number), [])
        # Looking back from each suffix is many times faster than trying a path at every word.
        for suffix in _SUFFIX.finditer(text):
            before = _BACKWARDS_PATH.match(text[max(0, suffix.start() - 200) : suffix.start()][::-1])
            path = (before[0][::-1] if before else "") + suffix[0]
            yield from self._meant_by(path)

    def _look_up(self, path: str) -> list[Document]:
        if "/" in path and (document := self._by_path.get(path)):
            return [document]
        return [each for each in self._by_name.get(name_of(path).lower(), []) if each.is_decision]
