"""Whether two statements draw the same conclusion, or opposite ones, going by their words."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from decisis._knowledge.terms import terms_of

_CLAUSE = re.compile(r"[,;:、。]|\.\s|\bbut\b|(?=\b(?:instead of|rather than)\b)|(?<=ではなく)|(?<=でなく)", re.I)
_REASON = re.compile(r"\b(?:because|since|so that)\b.*", re.I | re.S)
_DENIAL = re.compile(
    r"\b(?:not|never|no|cannot|avoid\w*|forbid\w*|prohibit\w*|bann?(?:ed|s)?|disallow\w*|disabl\w+|stop(?:ped|s)?"
    r"|instead of|rather than)\b|n['’]t\b|な[いく]|ません|禁止|不可|避け|やめ|無効",
    re.I,
)
_FILLER = re.compile(
    r"\b(?:always|shall|prefer\w*|allow\w*|enabl\w+|permit\w*|requir\w+|every|longer|decided?|chose|don|doesn)\b"
    r"|必ず|必須|使用|利用|使|有効|[\u3040-\u309f]+",
    re.I,
)


class Relation(Enum):
    SAME = auto()
    OPPOSITE = auto()
    RELATED = auto()
    NONE = auto()


class _Statement(NamedTuple):
    affirmed: frozenset[str]
    denied: tuple[frozenset[str], ...]
    """The terms of each clause that says no."""
    numbers: frozenset[str]

    @property
    def terms(self) -> frozenset[str]:
        return self.affirmed.union(*self.denied)

    def denies(self, other: "_Statement") -> bool:
        # "Never use float for money" goes with "Use Decimal for money", which affirms only a part of it.
        contested = (clause - self.affirmed for clause in self.denied)
        return any(terms and _share(terms, other.affirmed) >= 0.66 and not other.agrees(terms) for terms in contested)

    def agrees(self, denied: frozenset[str]) -> bool:
        return any(denied & clause - self.affirmed for clause in self.denied)


def relation(one: str, other: str) -> Relation:
    a, b = _read(one), _read(other)
    if not (shared := a.terms & b.terms):
        return Relation.SAME if one.strip().casefold() == other.strip().casefold() else Relation.NONE
    smaller, either = min(len(a.terms), len(b.terms)), len(a.terms | b.terms)
    is_one_topic = len(shared) >= 0.66 * smaller and len(shared) >= 0.4 * either
    if is_one_topic and (a.denies(b) or b.denies(a)):
        return Relation.OPPOSITE
    if len(shared) >= 0.75 * either and a.numbers and b.numbers and a.numbers != b.numbers:
        return Relation.OPPOSITE
    # Where each has a word that the other lacks, that word may be the very thing that was decided.
    is_reworded = len(shared) == smaller or len(shared) >= 0.8 * either
    has_one_stance = bool(a.affirmed & b.affirmed) or bool(a.denied and b.denied)
    if is_reworded and len(shared) >= 0.6 * either and has_one_stance and a.numbers == b.numbers:
        return Relation.SAME
    return Relation.RELATED if len(shared) >= 0.5 * smaller and len(shared) >= 0.25 * either else Relation.NONE


def _share(terms: frozenset[str], within: frozenset[str]) -> float:
    return len(terms & within) / len(terms)


@lru_cache(maxsize=4096)
def _read(text: str) -> _Statement:
    text = _REASON.sub("", unicodedata.normalize("NFKC", text[:1000]))
    affirmed: set[str] = set()
    denied = []
    for clause in filter(None, _CLAUSE.split(text)):
        terms = frozenset(terms_of(_FILLER.sub(" ", _DENIAL.sub(" ", clause))))
        if _DENIAL.search(clause.replace("なければならない", "")):
            denied.append(terms)
        else:
            affirmed |= terms
    return _Statement(frozenset(affirmed), tuple(denied), frozenset(re.findall(r"\d+(?:\.\d+)?", text)))
