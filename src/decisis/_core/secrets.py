"""Finding secrets in text, with a small table that is fast enough for every run."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum
from functools import cache
from itertools import pairwise
from typing import Any

import re2


class Certainty(Enum):
    ISSUED = "has the exact shape that its issuer gives it"
    LIKELY = "is a random-looking literal where a credential goes"
    SAMPLE = "has the shape of a credential, but looks made up"
    WORDS = "is a literal where a credential goes"


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    end: int
    certainty: Certainty


@dataclass(frozen=True)
class _Shape:
    kind: str
    hints: tuple[str, ...]
    """Lower-case text that every match holds: most files need no pattern at all."""
    pattern: str
    """The group that matched is the secret."""
    issued: bool = True


_NAMES = ("pass", "pwd", "secret", "token", "key", "credential")
_NAME = (
    r"(?i:(?:pass(?:word|wd|phrase)|secret)(?:_[a-z0-9]+)?|[_.-]pass|pwd|token|credentials?"
    r"|(?:api|access|auth|private|secret|signing|encryption|account|license|master)[_.-]?key)"
    r"(?i:[_.-]?(?:value|base|hex|b64|prod|live|old|new|\d+))?"
)
_ASSIGN = r"""["'\]]{0,2}[ \t]*(?::[ \t]*&?[\w\[\]|., ]{1,40}=|\s(?:string|str)\s*=|:=|=>|[:=])\s*(?:\(\s*)?"""
_QUOTED = r"""[bru]?(?:"{1,3}([^"\n]{8,})"|'{1,3}([^'\n]{8,})'|`([^`\s]{8,})`)"""
_BARE = r"""([^\s"'`()\[\]{}<>,;&]{8,})"""
_EITHER = rf"(?:{_QUOTED}|{_BARE})"
# How a value follows its name in code, YAML, INI, XML, shell and Docker.
_NAMED_VALUES = (
    _NAME + _ASSIGN + _QUOTED,
    rf"""{_NAME}["'],[ \t]*{_QUOTED}\s*\)""",
    rf"""(?m){_NAME}(?:[ \t]*[:=][ \t]*(?:[|>][+-]?\s+)?{_BARE}\s*(?:#|$)|={_BARE}[\s"'`;&])""",
    rf"""{_NAME}(?:["']?,?\s+["']?value["']?[:=][ \t]*{_EITHER}|:-{_BARE}\}}|>{_BARE}</)""",
    rf"(?:--[\w-]*|\b(?:ENV|ARG) +\w*){_NAME}[ \t]+{_EITHER}",
)

_SHAPES = (
    _Shape("aws-access-key-id", ("akia", "asia", "abia", "acca"), r"\b(A(?:KIA|SIA|BIA|CCA)[A-Z0-9]{16})\b"),
    _Shape(
        "aws-secret-access-key",
        ("aws", "secret"),
        r"""(?i:aws\w{0,20}secret\w{0,20}|secret_?access_?key)["'\s:=>,]{1,8}([A-Za-z0-9/+]{40})(?:[^\w/+]|$)""",
    ),
    _Shape("github-token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"(gh[pousr]_[A-Za-z0-9_]{30,}(?:\.[\w-]{16,})*)"),
    _Shape("github-token", ("github_pat_",), r"(github_pat_\w{22,})"),
    _Shape("gitlab-token", ("gl",), r"\b(gl(?:pat|dt|rt|ptt|cbt|oas|agent|ft|soat)-[\w-]{20,}(?:\.\w{2,})*)"),
    _Shape("slack-token", ("xox", "xapp-"), r"\b((?:xox[abceoprs]|xapp)-[A-Za-z0-9-]{10,})"),
    _Shape("slack-webhook", ("hooks.slack.com",), r"hooks\.slack\.com/\w+/([\w/]{20,})"),
    _Shape("google-api-key", ("aiza",), r"\b(AIza[\w-]{30,})"),
    _Shape("google-oauth", ("gocspx-", "ya29."), r"\b(GOCSPX-[\w-]{20,}|ya29\.[\w.-]{30,})"),
    _Shape("anthropic-key", ("sk-ant-",), r"\b(sk-ant-[\w-]{20,})"),
    _Shape("openai-key", ("sk-",), r"\b(sk-(?:proj|svcacct|admin|or-v1)-[\w-]{20,}|sk-[A-Za-z0-9]{32,})"),
    _Shape("stripe-key", ("k_live_", "k_test_", "whsec_"), r"\b((?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,})"),
    _Shape("npm-token", ("npm_",), r"\b(npm_[A-Za-z0-9]{30,})"),
    _Shape("pypi-token", ("pypi-",), r"\b(pypi-Ag[\w-]{40,})"),
    _Shape("huggingface-token", ("hf_",), r"\b(hf_[A-Za-z0-9]{30,})"),
    _Shape("sendgrid-key", ("sg.",), r"\b(SG\.[\w-]{16,}\.[\w-]{16,})"),
    _Shape("twilio-key", ("sk",), r"\b(SK[0-9a-fA-F]{32})\b"),
    _Shape("digitalocean-token", ("_v1_",), r"\b(do[opr]_v1_[0-9a-f]{64})"),
    _Shape("shopify-token", ("shp",), r"\b(shp(?:at|ca|pa|ss)_[0-9a-fA-F]{32})"),
    _Shape("vault-token", ("hvs.", "hvb."), r"\b(hv[sb]\.[\w-]{24,})"),
    _Shape("age-key", ("age-secret-key-",), r"(AGE-SECRET-KEY-1[A-Z0-9]{50,})"),
    _Shape("jwt", ("eyj",), r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]{8,})", issued=False),
    _Shape("bearer-token", ("bearer ",), r"(?i:bearer) +([\w.~+/-]{16,}=*)", issued=False),
    _Shape("basic-auth", ("basic ",), r"(?i:authorization\W{1,6}basic) +([A-Za-z0-9+/]{12,}=*)", issued=False),
    _Shape("url-password", ("://",), r"""\w://[^\s:/@"'`]*:([^\s"'`]{3,})@[\w\[$<{]""", issued=False),
    *(_Shape("password", _NAMES, pattern, issued=False) for pattern in _NAMED_VALUES),
)

_KEY_BEGIN = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_END = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----")
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{16,}={0,2}")
_LONGEST_KEY = 20_000
_LONGEST_KEY_GAP = 200

_REFERENCE = re.compile(r"\[REDACTED:|\$\{|\{\{|\$\(|^<.*>$|^\{.*\}$|^%[(\w]|^\*+$|^\$env:")
_VARIABLE = re.compile(r"\$[A-Za-z_]\w*\W?")
_PLAIN_NAME = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|\w+://[^@]*|[.~]?/[\w./-]*\.\w+")
_CODE = re.compile(r"[$@*!]?[A-Za-z_]\w*(?:(?:\??\.|->|::)\w+)+!?|[a-z][a-z0-9]*(?:_[a-z0-9]+)+")
_MADE_UP = re.compile(r"example|sample|dummy|fake|placeholder|change.?me|redacted|your[_-]|xxxx|test|\.\.\.", re.I)


def find_secrets(text: str) -> list[Secret]:
    """Every secret that the table knows. Spans may overlap; the more specific kind comes first."""
    lowered = text.lower()
    found = list(_private_keys(text)) if "private key" in lowered else []
    for shape in _SHAPES:
        if any(hint in lowered for hint in shape.hints):
            found += _matches(shape, text)
    return found


@cache
def _compiled(pattern: str) -> Any:
    return re2.compile(pattern.encode())


def _matches(shape: _Shape, text: str) -> Iterator[Secret]:
    # One byte per character keeps the offsets right; the patterns are all ASCII.
    for match in _compiled(shape.pattern).finditer(text.encode("ascii", "replace")):
        start, end = match.span(match.lastindex)
        value = text[start:end]
        before = text[max(0, start - 500) : start].rpartition("\n")[2]
        if shape.issued or _could_be_credential(value, shape.kind, before):
            yield Secret(shape.kind, start, end, certainty_of(value, issued=shape.issued))


def _could_be_credential(value: str, kind: str, before: str) -> bool:
    """`before` is what stands ahead of the value on its line."""
    is_variable = _VARIABLE.fullmatch(value) and (value.isupper() or not _looks_random(value))
    if is_variable or _REFERENCE.search(value) or _PLAIN_NAME.fullmatch(value):
        return False
    if kind == "url-password":
        return not re.match(r"\d+/", value)  # A port, and a path with an @ in it.
    if kind == "password" and before.endswith(("'", '"', "`")):
        # In `"token: " + f(x) + "!"` the quote closes a string, and what follows is code that must stay in view.
        return before.count(before[-1]) % 2 == 1
    if kind == "password":
        return any(map(str.isdigit, value)) and (_looks_random(value) or not _CODE.fullmatch(value))
    return kind != "bearer-token" or not value.replace("-", "").islower() or any(map(str.isdigit, value))


def certainty_of(value: str, *, issued: bool) -> Certainty:
    in_sequence = sum(ord(b) - ord(a) in (0, 1) for a, b in pairwise(value))
    if _MADE_UP.search(value.replace("k_test_", "")[:60]) or in_sequence > len(value) / 2:
        return Certainty.SAMPLE if issued else Certainty.WORDS
    if issued:
        return Certainty.ISSUED
    return Certainty.LIKELY if _looks_random(value) else Certainty.WORDS


def _looks_random(value: str) -> bool:
    """Tell a generated value from words: it is varied, and switches often between kinds of character."""
    if " " in value or len(value) < 10:
        return False
    entropy = -sum(n / len(value) * math.log2(n / len(value)) for n in Counter(value).values())
    runs = re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\w.:/-]+", value)
    mixed = re.search(r"[A-Za-z]", value) and re.search(r"\d|[a-z][A-Z]{2}", value)
    return entropy >= 3 and len(runs) >= len(value) / 3.5 and bool(mixed)


def _private_keys(text: str) -> Iterator[Secret]:
    """From a header to its footer or, in a key that was cut off, to the end of its base64."""
    for begin in _KEY_BEGIN.finditer(text):
        footer = _KEY_END.search(text, begin.end(), begin.end() + _LONGEST_KEY)
        limit = footer.start() if footer else begin.end() + _LONGEST_KEY
        end, size = begin.end(), 0
        for run in _KEY_MATERIAL.finditer(text, begin.end(), limit):
            if run.start() - end > _LONGEST_KEY_GAP:
                break
            if any(map(str.isdigit, run[0])) or len(run[0]) >= 40:
                end, size = run.end(), size + len(run[0])
        if size:
            if footer and footer.start() - end <= _LONGEST_KEY_GAP:
                end = footer.end()
            yield Secret("private-key", begin.start(), end, Certainty.ISSUED if size >= 60 else Certainty.SAMPLE)


_SECRET_FILE = re.compile(
    r"(?:^|/)(?:\.env(?:[._-][\w.-]+)?|[\w.-]+\.env|\.envrc|\.netrc|\.pgpass|\.pypirc|\.git-credentials|\.htpasswd"
    r"|\.aws/credentials|id_(?:rsa|dsa|ecdsa|ed25519)|[^/]+\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk))$",
    re.I,
)
_TEMPLATE_FILE = re.compile(r"(?:^|[./_-])(?:example|sample|template|dist|defaults?)(?:\.env)?$", re.I)


def is_secret_file(path: str) -> bool:
    """Files that exist to hold secrets. No part of one is sent, stored or shown."""
    return bool(_SECRET_FILE.search(path)) and not _TEMPLATE_FILE.search(path)
