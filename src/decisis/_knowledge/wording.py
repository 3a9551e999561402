"""How much of a change's wording each document shares: TF-IDF, on hashed terms, so that a memo can keep them."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from decisis._core.memo import hashed, packed, unpacked
from decisis._knowledge.document import Document, Page
from decisis._knowledge.frontmatter import texts
from decisis._knowledge.query import Query
from decisis._knowledge.signals import Signal, scaled
from decisis._knowledge.terms import is_identifier, terms_of, words_for


class _Bag(NamedTuple):
    """The terms of a text, and how often each occurs."""

    terms: Sequence[int]
    times: Sequence[int]

    def only(self, wanted: Mapping[int, object]) -> dict[int, int]:
        return {term: n for term, n in zip(self.terms, self.times, strict=True) if term in wanted}


class _Match(NamedTuple):
    shared: dict[int, int]
    """The text's terms that the query has too."""
    length: float
    """Of the whole text's vector."""


class Wording:
    def __init__(self, documents: Sequence[Document], query: Query) -> None:
        self.asked = query.terms()
        self._names = {hashed(term): term for term in self.asked}
        pages = [document.page for document in documents]
        bodies, titles = zip(*map(_bags, pages), strict=True)
        # A length depends on all the documents, through the weights of its terms.
        lengths = pages[0].notes.memo.recall(
            lambda: _lengths(bodies, titles), "lengths", *(page.notes.key for page in pages)
        )
        self._sizes = {page.path: len(body.terms) for page, body in zip(pages, bodies, strict=True)}
        self._bodies, self._titles = (
            {page.path: _Match(bag.only(self._names), n) for page, bag, n in zip(pages, bags, own, strict=True)}
            for bags, own in zip((bodies, titles), lengths, strict=True)
        )
        self._idf = _rarities([match.shared for match in self._bodies.values()])
        self._query = _weights({term: self.asked[self._names[term]] for term in self._idf}, self._idf)

    def _products(self, match: _Match) -> dict[int, float]:
        query = self._query
        return {term: weight * query[term] for term, weight in _weights(match.shared, self._idf).items()}

    def _cosine(self, match: _Match, enough: int) -> float:
        """Fewer than `enough` shared terms may well be chance, and count for less."""
        return math.fsum(self._products(match).values()) / (match.length or 1) * min(1, len(match.shared) / enough)

    def _explain(self, document: Document) -> str:
        shared = {self._names[term]: n for term, n in self._products(self._bodies[document.path]).items()}
        best = sorted(shared, key=lambda term: (-shared[term], term))[:4]
        return "shares the words " + ", ".join(words_for(best, _whole(document.page))[:3])

    def body(self) -> Signal:
        cosines = {path: self._cosine(match, 4) for path, match in self._bodies.items()}
        return Signal(scaled(cosines, 0.8), self._explain)

    def title(self) -> Signal:
        cosines = {path: self._cosine(match, 1) for path, match in self._titles.items()}
        return Signal(scaled(cosines, 1.5), self._explain)

    def identifiers(self) -> Signal:
        wanted = {term for term in self._query if is_identifier(self._names[term])}
        sums = {
            path: math.fsum(self._query[term] for term in wanted & match.shared.keys())
            / math.log(100 + self._sizes[path])
            for path, match in self._bodies.items()
        }
        return Signal(scaled(sums, 1), self._explain)


def _labels(page: Page) -> str:
    extra = [text for key in ("trigger", "tags", "summary", "description") for text in texts(page.fields.get(key))]
    return "\n".join([page.title, *extra])


def _whole(page: Page) -> str:
    return f"{_labels(page)}\n{page.body}"


def _bags(page: Page) -> list[_Bag]:
    """Of the whole page, and of its title and labels."""

    def counted(text: str) -> list[bytes]:
        terms = terms_of(text)
        return [packed(map(hashed, terms)), packed(terms.values())]

    kept = page.notes.numbers("terms", lambda: [counted(_whole(page)), counted(_labels(page))])
    return [_Bag(unpacked(terms), unpacked(times)) for terms, times in kept]


def _rarities(documents: Sequence[Sequence[int] | Mapping[int, int]]) -> dict[int, float]:
    # A few imaginary documents keep a word that all of a small library's documents share from weighing nothing.
    total = len(documents) + 3
    spread = Counter(chain.from_iterable(documents))
    return {term: math.log(1 + (total - n + 0.5) / (n + 0.5)) for term, n in spread.items()}


def _weights(terms: Mapping[int, int], idf: Mapping[int, float]) -> dict[int, float]:
    return {term: idf[term] * (1 + math.log(n)) if n > 1 else idf[term] for term, n in terms.items()}


def _lengths(bodies: Sequence[_Bag], titles: Sequence[_Bag]) -> list[list[float]]:
    idf = _rarities([bag.terms for bag in bodies])
    return [[math.hypot(*_weights(bag.only(idf), idf).values()) for bag in bags] for bags in (bodies, titles)]
