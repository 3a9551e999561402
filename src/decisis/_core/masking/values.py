"""Whether a value is a secret, and how surely, going by its own look and by what stands around it."""

import binascii
import math
import re
from collections import Counter
from enum import Enum
from functools import lru_cache
from itertools import pairwise
from urllib.parse import unquote

from decisis._core.masking.bindings.names import Secrecy, is_metadata, secrecy_of, word_set, words_of
from decisis._core.masking.marks import ANY_MARK, MARK
from decisis._core.masking.shapes import Clue, SettingShape


class Certainty(Enum):
    """From the surest to the least sure."""

    ISSUED = "has the exact shape that its issuer gives it"
    LIKELY = "is a random-looking literal where a credential goes"
    SAMPLE = "has the shape of a credential, but looks made up"
    WORDS = "is a literal where a credential goes"
    STAND_IN = "is a literal where a credential goes, but looks made up"
    GUESS = "looks generated"
    POSSIBLE = "stands where a credential may go"


LONGEST_JUDGED = 500
_BASE64_LINES = (64, 76)

_REFERENCE = r"\[REDACTED:|\$\{|\{\{|\$\(|^<.*>$|^\{.*\}$|^%(?:\(|\w+%$|[0-9.]*[a-z](?:[^A-Za-z0-9]|$))|^\*+$|^\$env:"
_VARIABLE = r"\$[A-Za-z_]\w*\W?"
_PLAIN_NAME = r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|\w+://[^@]*|[.~]?/[\w./-]*\.\w+"
_CHARACTER_CLASS = (
    r"\[[^\[\]]{0,40}(?:a-[fz]|A-[FZ]|0-9)[^\[\]]{0,40}\]|^\(?\[\^|\[\^\\|\\[wsdS][+*{]|\(\?(?::|P<|i[:)])"
)
_DOTTED_NAME = r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*"
_ARGUMENTS = r"(?:<[\w, .\[\]]*>)?\((?:\s*$|.*[),])"
_DECLARING = r"\b(?:class|interface|type|struct|enum|def|function|func|fn) $"
_BODY = r"\s*[({:<=]| (?:extends|implements|struct|interface)\b"
_AFTER_A_MARK = rf"{ANY_MARK}\W*$"
_LEET = r"\d[a-z]"
_SWITCHES = word_set(
    "always ascii base64 basic bearer disable disabled empty enable enabled false function hex hidden include inherit"
    " latin-1 never nil none null number object off omit optional read redacted required same-origin string true"
    " undefined unset utf-8 utf8 write yes"
)
_NO_VALUE = (
    r"\W+|[xX]+|<[\w .:/-]+>|\[[A-Za-z _-]+\]|![A-Za-z]+ .*|[v^~=]?\d+(?:\.\d+){1,2}|(?:required|nullable)\|.*"
    r"|[\d*/ ,-]+\*|\w+://[^@]*|(?:[.~]{0,2}|[A-Z]:)(?:[/\\]+[A-Za-z_.][a-z_.-]*\d{0,2})+/?"
    r"|[\w./-]+\.(?:pem|key|crt|txt|json|ya?ml|p12|env)"
)
"""A placeholder, a tag, a version, a rule of validation, a schedule, an address or a path."""
_HOLE = (
    r"\$?\{\{.*?\}\}+|\{%.*?%\}|<%.*?%>|[$#]\{[A-Za-z_@#!\d][^{}]*\}|[$\\]+\(.*\)|`.*`|\$env:\w+|^@\w+@$|^__\w+__$"
    r"|\{(?:[A-Z_]{3,}|\d?|(?:[a-z_]{2}|[A-Z][a-z]{2})(?:[a-z_.\[\]()'\"!:]|[A-Z][a-z]|[A-Z_]{3,}|\d\d?\b)*+)\}"
    r"|(?<![^\s:/=@\"'(,;.\\-])\$+(?:[A-Z_][A-Z_\d]*|[A-Za-z][a-z_]+(?:[A-Z][a-z_]+)*|\d\d?)\b"
    r"|%\(\w+\)s|%\[\d\]s|%[A-Z_]+%|(?<!\w)%[sdvq]\b|\*{4,}"
)
"""Where a template takes a value in."""
_TO_A_USER = r"(?i)\b(?:enter|your|must|required|in(?:valid|correct)|confirm|please|forgot|current|not|new)\b|[:?]$"
_SEALED = r"^(?:ENC[(\[]|\$ANSIBLE_VAULT|\$(?:\d\w?|argon2\w*|apr1)\$|pbkdf2|\{\w+\}|vault:)"
"""Encrypted or hashed, to be committed."""
_A_RESOURCE = r"^0x[0-9a-fA-F]{40}$|^arn:|^[a-z-]+/[\w/.@-]+$|\$\{\w+\}|\{\{.*\}\}"
_TECHNICAL = (
    r"(?i)^\$?(?:sha|md|aes|rsa|base|utf|[ehr]s|ed|x|pkcs|bcrypt|argon|u?int|float|oauth|http)[\d-]"
    r"|@\w+\.\w|^[/.#]|://|\\|^[\w/.=-]*(?:%[2357][0-9A-F][\w/.=-]*)+$|=\w*&\w+="
    r"|&[a-z]{2,4};|&#\d|:#[0-9a-f]{3}|\dpx\b|\$\{|^\d+\.[a-z]+$|^[a-z_]+\.#?[a-z_]+[.(\[]"
)
"""Letters, digits and signs that are no password: an algorithm, an address or a part of one, a style, code."""
_MADE_UP = r"(?i)example|sample|dummy|fake|placeholder|change.?me|redacted|your[_-]|xxxx|test|\.\.\."
_TYPED = r"(?i)abc123|12345|abcdef|[^ -~]|\\u[0-9a-f]{4}|\[[a-z]{3,}\]"
"""What no generator makes."""
_DEFAULT = r"(?i)(?:my|dev|local)?[_-]?(?:pass(?:word)?|secret|postgres|mysql|redis|admin|root|guest|minioadmin)"
_WORDLIKE = r"[A-Z]?[a-z]{2,}|[A-Z]{3,}(?![a-z])"
_UNSAYABLE = r"(?i)^[^aeiouy]+$|[^aeiouy]{5}|q[^ul]|[jvz][^aeiouy]"
_PREFIXED = r"(?:[A-Za-z][A-Za-z0-9]{1,15}[_.-]){1,3}[A-Za-z0-9]{28}[\w-]*"
_PUBLIC_DATA = r"(?:base64,|h1:|sha\d+[:=]|(?:ssh|ecdsa)-[\w-]+ |#)$"
_NO_CREDENTIAL = (
    r"^[v^~]?\d+\.\d|^\d{4}-\d\d-\d\d|://|^(?:sha\d+|h1)[:-]|^0x|^[$#]|\.[a-z]{2,4}(?:[:/#]|$)|@[0-9a-f]{40}"
)
_PLAIN_WORD = r"(?:\w+/)?v?\d+\.\d.*|\w+://.*|[\w./-]+\.[a-z]{2,4}|[0-9a-f]{7,12}|[0-9a-f]{40}|[a-z]+\(.*\)!?"
"""A version, an address, a file, a commit, or how a commit's subject starts."""


def certainty_in_setting(setting: SettingShape, value: str, before: str, after: str) -> Certainty | None:
    """`before` and `after` are what stands beside the value on its line. None if it is no secret."""
    if MARK in before and "]" not in before.rpartition(MARK)[2]:
        return None
    if setting.clue is Clue.NONE and _is_in_sequence(value):
        return None
    if setting.clue is Clue.NONE and setting.kind == "password":
        return Certainty.GUESS if _is_from_a_generator(value) else None
    if setting.clue in (Clue.NONE, Clue.HINT):
        fits = _is_lone_token(value, before) if setting.clue is Clue.NONE else _is_hinted_at(value, before)
        is_secret = fits and not (setting.kind == "token" and _is_a_name_in_code(value, before, after))
        return Certainty.GUESS if is_secret else None
    if setting.clue is Clue.PLACE and not _could_be_credential(value, setting.kind, before, after):
        return None
    return certainty_of(unquote(value), issued=setting.clue is Clue.ISSUER)


def _is_a_name_in_code(value: str, before: str, after: str) -> bool:
    """To mask one would hide it from the checks as well as from the reviewer."""
    if before.endswith(("'", '"')) or not re.fullmatch(_DOTTED_NAME, value):
        return False
    if re.match(_ARGUMENTS, after) or (re.search(_DECLARING, before) and re.match(_BODY, after)):
        return True
    if value.isupper() or len(re.findall(r"\d+", value)) > 2 or re.search(_LEET, value):
        return False
    return share_in_words(re.sub(r"\d", " ", value)) >= 0.75


def _could_be_credential(value: str, kind: str, before: str, after: str) -> bool:
    is_variable = re.fullmatch(_VARIABLE, value) and (value.isupper() or not looks_random(value))
    if (
        is_variable
        or re.search(_REFERENCE, value)
        or re.search(_CHARACTER_CLASS, value)
        or re.fullmatch(_PLAIN_NAME, value)
    ):
        return False
    if kind == "url-password":
        is_tag_of_an_image = "@" not in value and re.match(r"@sha\d+:", after)
        return not is_tag_of_an_image and not re.match(r"\d+/", value)  # A port, and a path with an @ in it.
    return kind != "bearer-token" or not value.replace("-", "").islower() or any(map(str.isdigit, value))


@lru_cache(maxsize=4096)
def certainty_by_name(value: str, secrecy: Secrecy, name: str) -> Certainty | None:
    """For a value that a name governs. The less the name tells, the more the value must look like a password."""
    if len(value) < 3 or (secrecy is Secrecy.FAINT and not _looks_like_a_password(value)) or _is_no_value(value):
        return None
    if re.fullmatch(r"[A-Za-z_.:/-]+", value) and _is_another_name(value, name):
        return None
    if " " in value and not any(map(_looks_like_a_password, value.split())) and _is_a_message(value, secrecy):
        return None
    is_a_key = is_metadata(value) or re.fullmatch(r"[A-Z]+(?:_[A-Z]+)+", value)
    if secrecy is Secrecy.LOOSE and (len(value) < (4 if value.isdigit() else 6) or is_a_key):
        return None
    return _certainty_of_bound(value, secrecy, name)


def _is_another_name(value: str, name: str) -> bool:
    """As in `ACCESS_TOKEN = "access_token"`, `TOKEN = "GITHUB_TOKEN"` and a list of the names of secrets."""
    words = words_of(value)
    is_a_key = value.isupper() or "." in value or name.lower().endswith(("secrets", "keys"))
    return set(words) <= set(words_of(name)) or (is_a_key and secrecy_of(value) > Secrecy.FAINT)


def _is_a_message(value: str, secrecy: Secrecy) -> bool:
    """As in `password: "Enter your password"`, and `password_weak: "Too short."`."""
    if re.match(r"(?i)(?:bearer|basic|token) \S+$", value):
        return False
    is_about_it = any(map(secrecy_of, words_of(value)))
    if secrecy is Secrecy.SURE:
        return is_about_it and bool(re.search(_TO_A_USER, value))
    return is_about_it or value.endswith((".", ":", "?")) or (value[0].isupper() and not re.search(r"\d", value))


def _certainty_of_bound(value: str, secrecy: Secrecy, name: str) -> Certainty:
    """A mask may be generous. What leads to a finding must be sure of both the name and the value."""
    certainty = certainty_of(value, issued=False)
    is_generated = _looks_generated(value)
    if re.search(_SEALED, value) or "hash" in name.lower():
        return Certainty.POSSIBLE
    if secrecy is Secrecy.SURE:
        reads_well = share_in_words(value) > 0.75 or re.search(_A_RESOURCE, value)
        return Certainty.WORDS if certainty is Certainty.LIKELY and reads_well else certainty
    if is_generated and secrecy is Secrecy.LOOSE and secrecy_of(name) >= Secrecy.LOOSE:
        return certainty
    return Certainty.GUESS if is_generated else Certainty.POSSIBLE


def _is_no_value(value: str) -> bool:
    """A switch, a pattern, or what only says where the secret is: a variable, a template, a path or an address."""
    if (
        value.lower() in _SWITCHES
        or re.fullmatch(_NO_VALUE, value)
        or re.search(_CHARACTER_CLASS, value)
        or MARK in value
    ):
        return True
    rest, holes = re.subn(_HOLE, " ", value)
    is_plain = re.fullmatch(r"""[\w\s:/.,;=@?&"'()\[\]<>\\-]*""", rest) and not looks_random(rest.replace(" ", ""))
    return bool(holes and is_plain) and not any(map(_looks_like_a_password, rest.split()))


def _looks_like_a_password(value: str) -> bool:
    """By its look alone: generated, or as people make them, of a word with digits and signs."""
    if " " in value or len(value) < 7 or (value.isalpha() and value[1:].islower()) or re.search(_TECHNICAL, value):
        return False
    has_sign = re.search(r"[!@#$%^&*+~?]", value) and re.search("[A-Za-z]{2}", value)
    is_mixed = re.search(r"\d", value) and (
        has_sign or re.fullmatch(r"[A-Z]?[a-z]{5,}\d{2,4}|(?:[A-Za-z]+\d){2,}[a-z]+", value)
    )
    return (
        bool(is_mixed) or _looks_generated(value) or bool(has_sign and len(value) > 11 and share_in_words(value) < 0.6)
    )


@lru_cache(maxsize=4096)
def certainty_of(value: str, *, issued: bool) -> Certainty:
    value = value[:100]
    if re.search(_MADE_UP, value.replace("k_test_", "")[:60]) or _is_in_sequence(value):
        return Certainty.SAMPLE if issued else Certainty.STAND_IN
    if issued:
        return Certainty.SAMPLE if is_phrase(value) else Certainty.ISSUED
    if looks_random(value) and not re.search(_TYPED, value):
        return Certainty.LIKELY
    return Certainty.STAND_IN if re.fullmatch(_DEFAULT, value) else Certainty.WORDS


def _is_in_sequence(value: str) -> bool:
    """As an alphabet is, and nothing that a generator makes."""
    return sum(ord(b) - ord(a) in (0, 1) for a, b in pairwise(value)) > len(value) / 2


def is_distinctive(value: str, certainty: Certainty) -> bool:
    """Whether it is the same secret wherever else it stands."""
    return certainty is Certainty.LIKELY or (certainty is Certainty.WORDS and _looks_like_a_password(value))


def could_be_password(word: str) -> bool:
    """Whether a word of a sentence would be a likely secret, if it stood where a credential goes."""
    return certainty_of(word, issued=False) is Certainty.LIKELY and not re.fullmatch(_PLAIN_WORD, word)


def looks_random(value: str) -> bool:
    """Tell a generated value from words: it is varied, and switches often between kinds of character."""
    if " " in value or len(value) < 10:
        return False
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w.:/-]+", value)
    if len(runs) < len(value) / 3.5 or not (re.search(r"[A-Za-z]", value) and re.search(r"\d|[a-z][A-Z]{2}", value)):
        return False
    return -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values()) >= 3


@lru_cache(maxsize=4096)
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
    return share_in_words(value) < (0.75 if is_one_run else 0.6) and bool(is_one_run or looks_random(letters))


def _is_hinted_at(value: str, before: str) -> bool:
    """The kind that a mark names is no hint, or masking twice would hide more than masking once."""
    return _looks_generated(value) and not re.search(_AFTER_A_MARK, before)


def _is_lone_token(value: str, before: str) -> bool:
    """A hash or a UUID has letters of one case, and so counts only after an issuer's short prefix."""
    if not 24 <= len(value) < LONGEST_JUDGED or re.search(_PUBLIC_DATA, before[-30:]):
        return False
    if re.fullmatch(_PREFIXED, value):
        return _looks_generated(value)
    if not before and len(value) in _BASE64_LINES:  # As of a certificate.
        return False
    runs = re.findall("[A-Za-z0-9]{16,}", value)
    return any(map(_is_noise, runs)) and share_in_words(value) < 0.55 and _looks_generated(value)


def _is_from_a_generator(value: str) -> bool:
    """A literal with no name: letters of both cases, digits and signs, in no order and with no meaning as a pattern."""
    letters = re.sub(r"[^A-Za-z]", "", value)
    is_mixed = (
        min(sum(map(str.islower, letters)), sum(map(str.isupper, letters))) >= 2 and len(letters) > len(value) / 3
    )
    is_format = re.search(_CHARACTER_CLASS, value) or re.search(r"(?:%[\dA-Za-z].*){2}|[?&]\w+=|://|\w@\w+\.\w", value)
    return 12 <= len(value) <= 64 and is_mixed and not is_format and share_in_words(value) < 0.5


def _is_noise(run: str) -> bool:
    """Not an id, a name, or text in base64, which a reviewer may need to read."""
    if not re.search("[a-z]", run) or not re.search("[A-Z]", run) or share_in_words(run) >= 0.55:
        return False
    return not re.fullmatch(rb"[\s -~]*", binascii.a2b_base64(run[: len(run) // 4 * 4]))


def share_in_words(value: str) -> float:
    words = (word for word in re.findall(_WORDLIKE, value) if not re.search(_UNSAYABLE, word))
    return sum(map(len, words)) / max(1, sum(map(str.isalnum, value)))


def is_phrase(value: str) -> bool:
    """Such as a branch that is named after a kind of token."""
    return value.islower() and share_in_words(value) > 0.7
