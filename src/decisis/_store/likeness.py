"""Whether two statements draw the same conclusion, or opposite ones, going by their words."""

import re
import unicodedata
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from decisis._knowledge.terms import terms_of

_CLAUSE = re.compile(
    r"[,;:、。]|\.\s|\bbut\b|(?=\b(?:instead of|rather than)\b)|(?<=ではなく)|(?<=でなく)|(?<=[わせ]ず)(?!か)", re.I
)
# A reason that opens a sentence ends at its comma. Any other ends with the sentence.
_REASON = re.compile(
    r"(?:^|(?<=[.!?]\s))(?:because|since|so that)\b[^,]*,|(?<=[^.!?]\s)(?:because|since|so that)\b.*?(?=\.\s|$)",
    re.I | re.S,
)
_WITHOUT = re.compile(r"\bwithout\b", re.I)
_DENIAL = re.compile(
    r"\b(?:not|never|no|cannot|avoid\w*|forbid\w*|prohibit\w*|bann?(?:ed|s)?|disallow\w*|disabl\w+|stop(?:ped|s)?"
    r"|instead of|rather than)\b|n['’]t\b|な[いく]|ません|禁止|不可|避け|やめ|無効"
    r"|だめ|ダメ|駄目|(?<=[わかがさたばらせえけめれ])(?<!わら)ず(?![かれらつっ])",
    re.I,
)
_FILLER = re.compile(
    r"\b(?:always|shall|prefer\w*|allow\w*|enabl\w+|permit\w*|requir\w+|every|longer|decided?|chose|don|doesn)\b"
    r"|必ず|必須|使用|利用|使|有効|[\u3040-\u309f]+",
    re.I,
)
_MARKER = re.compile(r"^[ \t]*(?:#+|[-*])[ \t]+", re.MULTILINE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff、。「」]+")
_PUNCTUATION = re.compile(r"""^(?:[("'“‘`]|\*\*(?=\w))+|(?<=[^.])(?:[).,;:!?"'”’`]|(?<=[\w.])\*\*)+$""")
_INFLECTIONS = (
    ("(?<!s)s$", ""),
    ("(?<=[sxzho])es$", ""),
    ("ie[sd]$", "y"),
    ("(?:ed|ing)$", ""),
    ("(?:ed|ing)$", "e"),
)


class Relation(Enum):
    SAME = auto()
    """The same words in the same order, but for case, punctuation, articles and inflection."""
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
    if is_same(one, other):
        return Relation.SAME
    a, b = _read(one), _read(other)
    if not (shared := a.terms & b.terms):
        return Relation.NONE
    smaller, either = min(len(a.terms), len(b.terms)), len(a.terms | b.terms)
    is_one_topic = len(shared) >= 0.66 * smaller and len(shared) >= 0.4 * either
    if is_one_topic and (a.denies(b) or b.denies(a)):
        return Relation.OPPOSITE
    if len(shared) >= 0.75 * either and a.numbers and b.numbers and a.numbers != b.numbers:
        return Relation.OPPOSITE
    return Relation.RELATED if len(shared) >= 0.5 * smaller and len(shared) >= 0.25 * either else Relation.NONE


def is_same(one: str, other: str) -> bool:
    """Strict, since a repeat is not saved, and any small word may be the very thing that was decided."""
    ours, theirs = _words(one), _words(other)
    return len(ours) == len(theirs) and all(map(_is_one_word, ours, theirs))


def _is_one_word(one: str, other: str) -> bool:
    return one == other or bool(_bases(one) & _bases(other))


@lru_cache(maxsize=4096)
def _bases(word: str) -> frozenset[str]:
    """What it may be a form of. HTTPS is no plural, and a name from code has only one form."""
    folded, is_plain = word.casefold(), word.isalpha() and word[1:].islower()
    bases = (re.sub(ending, base, folded) for ending, base in _INFLECTIONS if is_plain)
    return frozenset([folded, *(base for base in bases if len(base) > 2 and re.search("[aeiouy]", base))])


@lru_cache(maxsize=4096)
def _words(text: str) -> tuple[str, ...]:
    text = _MARKER.sub("", unicodedata.normalize("NFKC", text))
    text = re.sub(r"n['’]t\b", " not", text)
    words = [word if len(word) > 200 else _PUNCTUATION.sub("", word) for word in _WORD.findall(text)]
    # Past the first word, a capital A is a name.
    articles = (word.lower() in ("a", "an", "the") and not (place and word == "A") for place, word in enumerate(words))
    return tuple(word for word, is_article in zip(words, articles, strict=True) if word and not is_article)


def _share(terms: frozenset[str], within: frozenset[str]) -> float:
    return len(terms & within) / len(terms)


def _terms(clause: str) -> frozenset[str]:
    return frozenset(terms_of(_FILLER.sub(" ", _DENIAL.sub(" ", clause))))


@lru_cache(maxsize=4096)
def _read(text: str) -> _Statement:
    text = _REASON.sub("", unicodedata.normalize("NFKC", text[:1000]))
    affirmed: set[str] = set()
    denied = []
    for clause in filter(None, _CLAUSE.split(text)):
        head, *rest = _WITHOUT.split(clause)
        lacking = _terms(" ".join(rest))
        # "Never deploy without tests" denies the lack of tests, and not tests.
        terms = _terms(head) | {f"-{term}" for term in lacking}
        if _DENIAL.search(head.replace("なければならない", "")):
            denied.append(terms)
        else:
            affirmed |= terms
            denied += [lacking] if lacking else []
    return _Statement(frozenset(affirmed), tuple(denied), frozenset(re.findall(r"\d+(?:\.\d+)?", text)))
