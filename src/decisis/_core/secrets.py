"""Finding secrets in text, fast enough for every run.

No pattern is compiled before it is needed, and most texts need only a few passes that find nothing.
"""

import binascii
import math
import re
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import re2

from decisis._core.secret_shapes import GUESSES, SETTINGS, TOKENS, WORD_START, Clue, Setting


class Certainty(Enum):
    ISSUED = "has the exact shape that its issuer gives it"
    LIKELY = "is a random-looking literal where a credential goes"
    SAMPLE = "has the shape of a credential, but looks made up"
    WORDS = "is a literal where a credential goes"
    STAND_IN = "is a literal where a credential goes, but looks made up"
    GUESS = "looks generated"


class Secret(NamedTuple):
    kind: str
    start: int
    end: int
    certainty: Certainty


_ANY_PREFIX = rf"(?:{'|'.join(token.prefix for token in TOKENS)})[\w+/.=-]{{10}}"
_ANY_TOKEN = rf"{WORD_START}(?:{'|'.join(f'({token.prefix}{token.body})' for token in TOKENS)})"
_ANY_SETTING = "|".join(f"(?:{setting.pattern})" for setting in SETTINGS)

_KEY_BEGIN = r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_END = r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
_KEY_MATERIAL = r"[A-Za-z0-9+/]{16,}={0,2}"
_LONGEST_KEY = 20_000
_LONGEST_KEY_GAP = 200
_LONGEST_JUDGED = 500
_LONGEST_NAME = 40
_BASE64_LINES = (64, 76)

_REFERENCE = r"\[REDACTED:|\$\{|\{\{|\$\(|^<.*>$|^\{.*\}$|^%(?:\(|\w+%$|[0-9.]*[a-z](?:[^A-Za-z0-9]|$))|^\*+$|^\$env:"
_VARIABLE = r"\$[A-Za-z_]\w*\W?"
_PLAIN_NAME = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|\w+://[^@]*|[.~]?/[\w./-]*\.\w+"
_CODE = r"[$@*!]?[A-Za-z_]\w*(?:(?:\??\.|->|::)\w+)+!?|[a-z][a-z0-9]*(?:_[a-z0-9]+)+"
_IDENTIFIER = r"(?i:pass|pwd|secret|token|key|cred)|[._/:]|^[^a-z]+$|^[^A-Z]+$"
_DOCSTRING_START = r"\s+[ru]?(?:\"{3}|'{3})"
_CHARACTER_CLASS = r"\[[^\[\]]{0,40}(?:a-[fz]|A-[FZ]|0-9)[^\[\]]{0,40}\]"
_NO_VALUE = r"(?i)true|false|none|null|undefined|[$%.~/].*"
_MADE_UP = r"(?i)example|sample|dummy|fake|placeholder|change.?me|redacted|your[_-]|xxxx|test|\.\.\."
_DEFAULT = r"(?i)(?:my|dev|local)?[_-]?(?:pass(?:word)?|secret|postgres|mysql|redis|admin|root|guest|minioadmin)"
_WORDLIKE = r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])"
_UNSAYABLE = r"(?i)^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]|[jvz][^aeiouy]"
_PREFIXED = r"(?:[A-Za-z][A-Za-z0-9]{1,15}[_.-]){1,3}[A-Za-z0-9]{28}[\w-]*"
_PUBLIC_DATA = r"(?:base64,|h1:|sha\d+[:=]|(?:ssh|ecdsa)-[\w-]+ |#)$"
_NO_CREDENTIAL = (
    r"^[v^~]?\d+\.\d|^\d{4}-\d\d-\d\d|://|^(?:sha\d+|h1)[:-]|^0x|^[$#]|\.[a-z]{2,4}(?:[:/#]|$)|@[0-9a-f]{40}"
)


def find_secrets(text: str) -> list[Secret]:
    """Every secret that the table knows. Spans may overlap; the more specific kind comes first."""
    data = _as_bytes(text)
    found = [*_private_keys(text), *_tokens(text, data)]
    if first := _compiled(_ANY_SETTING, captures=False).search(data):
        found += (each for setting in SETTINGS for each in _values(setting, text, data, first.start()))
    found += (each for setting in GUESSES if setting.only_with in text for each in _values(setting, text, data, 0))
    # A guess takes in what stands before a value, such as the user of a URL.
    sure = {each.end for each in found if each.certainty is not Certainty.GUESS}
    return [each for each in found if each.certainty is not Certainty.GUESS or each.end not in sure]


def find_tokens(text: str) -> list[Secret]:
    """Only the words that have an issuer's shape, and do not read as a phrase."""
    return [each for each in _tokens(text, _as_bytes(text)) if not _is_phrase(text[each.start : each.end])]


def _is_phrase(value: str) -> bool:
    """Such as a branch that is named after a kind of token."""
    return value.islower() and _share_in_words(value) > 0.7


def _as_bytes(text: str) -> bytes:
    """One byte per character keeps the offsets right; the patterns are all ASCII."""
    return text.encode("ascii", "replace")


@cache
def _compiled(pattern: str, *, captures: bool = True) -> Any:
    options = re2.Options()
    options.encoding, options.never_capture = re2.Options.Encoding.LATIN1, not captures
    return re2.compile(pattern.encode(), options)


def _tokens(text: str, data: bytes) -> Iterator[Secret]:
    if not _compiled(_ANY_PREFIX).search(data):
        return
    for match in _compiled(_ANY_TOKEN).finditer(data):
        kind, (start, end) = TOKENS[match.lastindex - 1].kind, match.span(match.lastindex)
        if not data[end : end + 1].isalnum():
            yield Secret(kind, start, end, certainty_of(text[start:end], issued=kind != "jwt"))


def _values(setting: Setting, text: str, data: bytes, position: int) -> Iterator[Secret]:
    pattern = _compiled(setting.pattern)
    while match := pattern.search(data, position):
        start, end = match.span(match.lastindex)
        before = text[max(0, start - _LONGEST_JUDGED) : start].rpartition("\n")[2]
        certainty = _judged(setting, text[start : min(end, start + _LONGEST_JUDGED)], before)
        if certainty:
            yield Secret("password" if setting.kind == "variable" else setting.kind, start, end, certainty)
        # What was taken for a value may end in the name of the next.
        position = end if certainty else max(start + 1, end - _LONGEST_NAME)


def _judged(setting: Setting, value: str, before: str) -> Certainty | None:
    if setting.clue is Clue.NONE:
        return Certainty.GUESS if _is_lone_token(value, before) else None
    if setting.clue is Clue.HINT:
        return Certainty.GUESS if _looks_generated(value) else None
    if setting.clue is Clue.PLACE and not _could_be_credential(value, setting.kind, before):
        return None
    return certainty_of(value, issued=setting.clue is Clue.ISSUER)


def _could_be_credential(value: str, kind: str, before: str) -> bool:
    """`before` is what stands ahead of the value on its line."""
    is_variable = re.fullmatch(_VARIABLE, value) and (value.isupper() or not _looks_random(value))
    if is_variable or re.search(_REFERENCE, value) or re.fullmatch(_PLAIN_NAME, value):
        return False
    if kind == "url-password":
        return not re.match(r"\d+/", value)  # A port, and a path with an @ in it.
    if kind == "variable":
        return not re.fullmatch(_NO_VALUE, value) and not re.fullmatch(_CODE, value)
    if kind == "password" and before.endswith(("'", '"', "`")):
        return _is_literal(value, before)
    if kind == "password":
        if any(map(str.isdigit, value)):
            return _looks_random(value) or not re.fullmatch(_CODE, value)
        return len(value) >= 12 and not re.search(_IDENTIFIER, value) and _share_in_words(value) < 0.9
    return kind != "bearer-token" or not value.replace("-", "").islower() or any(map(str.isdigit, value))


def _is_literal(value: str, before: str) -> bool:
    """Of what follows a quote. Code, a pattern and the docstring of `class Token:` must stay in view."""
    is_docstring = re.fullmatch(_DOCSTRING_START, before) and not any(map(_looks_random, value.split()))
    is_after_a_string = before.count(before[-1]) % 2 == 0  # As in `"token: " + f(x) + "!"`.
    return not (is_docstring or is_after_a_string or re.search(_CHARACTER_CLASS, value))


def certainty_of(value: str, *, issued: bool) -> Certainty:
    value = value[:100]
    in_sequence = sum(ord(b) - ord(a) in (0, 1) for a, b in pairwise(value))
    if re.search(_MADE_UP, value.replace("k_test_", "")[:60]) or in_sequence > len(value) / 2:
        return Certainty.SAMPLE if issued else Certainty.STAND_IN
    if issued:
        return Certainty.SAMPLE if _is_phrase(value) else Certainty.ISSUED
    if _looks_random(value):
        return Certainty.LIKELY
    return Certainty.STAND_IN if re.fullmatch(_DEFAULT, value) else Certainty.WORDS


def _looks_random(value: str) -> bool:
    """Tell a generated value from words: it is varied, and switches often between kinds of character."""
    if " " in value or len(value) < 10:
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w.:/-]+", value)
    if len(runs) < len(value) / 3.5 or not (re.search(r"[A-Za-z]", value) and re.search(r"\d|[a-z][A-Z]{2}", value)):
        return False
    return -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values()) >= 3


def _looks_generated(value: str) -> bool:
    """Stricter, for where names, versions and paths stand too: little of it may read as words."""
    letters = re.sub(r"[^A-Za-z0-9]+", "", value)
    if len(letters) < 10 or len(value) < 12 or re.search(_NO_CREDENTIAL, value):
        return False
    if letters.isalpha() and (len(letters) < 14 or re.search(r"[._]", value)):
        return False
    if re.search(r"[0-9a-f]{24}", value):
        return not letters.isdigit()
    is_one_run = re.search(r"[A-Za-z0-9]{20}", value)
    return _share_in_words(value) < (0.75 if is_one_run else 0.6) and bool(is_one_run or _looks_random(letters))


def _is_lone_token(value: str, before: str) -> bool:
    """A hash or a UUID has letters of one case, and so counts only after an issuer's short prefix."""
    if not 24 <= len(value) < _LONGEST_JUDGED or re.search(_PUBLIC_DATA, before[-30:]):
        return False
    if re.fullmatch(_PREFIXED, value):
        return _looks_generated(value)
    if not before and len(value) in _BASE64_LINES:  # As of a certificate.
        return False
    runs = re.findall("[A-Za-z0-9]{16,}", value)
    return any(map(_is_noise, runs)) and _share_in_words(value) < 0.55 and _looks_generated(value)


def _is_noise(run: str) -> bool:
    """Not an id, a name, or text in base64, which a reviewer may need to read."""
    if not re.search("[a-z]", run) or not re.search("[A-Z]", run) or _share_in_words(run) >= 0.55:
        return False
    return not re.fullmatch(rb"[\s -~]*", binascii.a2b_base64(run[: len(run) // 4 * 4]))


def _share_in_words(value: str) -> float:
    words = (word for word in re.findall(_WORDLIKE, value) if not re.search(_UNSAYABLE, word))
    return sum(map(len, words)) / max(1, sum(map(str.isalnum, value)))


def _private_keys(text: str) -> Iterator[Secret]:
    """From a header to its footer or, in a key that was cut off, to the end of its base64."""
    if "PRIVATE KEY" not in text:
        return
    headers = [match.span() for match in re.finditer(_KEY_BEGIN, text)]
    for (start, end), (following, _) in pairwise([*headers, (len(text), 0)]):
        limit = min(following, end + _LONGEST_KEY)
        footer, size = re.compile(_KEY_END).search(text, end, limit), 0
        for run in re.compile(_KEY_MATERIAL).finditer(text, end, footer.start() if footer else limit):
            if run.start() - end > _LONGEST_KEY_GAP:
                break
            if any(map(str.isdigit, run[0])) or len(run[0]) >= 40:
                end, size = run.end(), size + len(run[0])
        if size:
            if footer and footer.start() - end <= _LONGEST_KEY_GAP:
                end = footer.end()
            yield Secret("private-key", start, end, Certainty.ISSUED if size >= 60 else Certainty.SAMPLE)


_SECRET_FILE = re.compile(
    r"(?:^|/)(?:\.env(?:[._-][\w.-]+)?|[\w.-]+\.env|\.envrc|\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd"
    r"|\.aws/credentials|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk))$",
    re.I,
)
_TEMPLATE_FILE = re.compile(r"(?:^|[./_-])(?:example|sample|template|dist|defaults?)(?:\.env)?$", re.I)


def is_secret_file(path: str) -> bool:
    """Files that exist to hold secrets. No part of one is sent, stored or shown."""
    return bool(_SECRET_FILE.search(path)) and not _TEMPLATE_FILE.search(path)
