"""Telling names: which names say that what is bound to them is a secret, and how strongly."""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from decisis._core.masking.shapes import ascii_bytes, compile_re2


class Secrecy(IntEnum):
    """How strongly a name says that its value is a secret."""

    NONE = 0
    FAINT = 1
    """As `key` or `token_url`: only a value that looks like a password is one."""
    LOOSE = 2
    """As `token` or `password_admin`: any value is one, unless it is short or reads as a message."""
    SURE = 3
    """As `db_password`: any value is one."""


class TellingName(NamedTuple):
    text: str
    start: int
    end: int
    secrecy: Secrecy


class BoundValue(NamedTuple):
    """A value that a name governs."""

    start: int
    end: int
    secrecy: Secrecy
    name: str = ""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_STEMS = (
    r"(?i)pass|pw|secret|token|cred|key|auth|psk|pin(?:code)?\b|salt|pepper|mnemonic|seed.?phrase|bearer|jwt|_pat\b"
    r"|cookie|community|kennwort|contrase|senha|wachtwoord|login|sign_?in|connect|pdo\b|sequelize\(|simple_bind"
    r"|identified|securestring|crypt\b|argon2|hmac|fernet|wifi\."
)
"""A part of each word that can make a name a telling one."""
_IN_OTHER_SCRIPTS = {"密码": "pw", "密碼": "pw", "パスワード": "  pwd", "비밀번호": "pass", "пароль": "passwd"}
_IN_OTHER_SCRIPTS |= {"Пароль": "passwd", "contraseña": "contrasena", "\uff1a": ":"}
_LONGEST = 100
_REST_OF_NAME = re.compile(rf"(?:[A-Za-z0-9_]|[.-](?=[A-Za-z0-9_])){{0,{_LONGEST}}}")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_PASSWORD_ENDINGS = ("password", "passwort", "passwd", "passphrase", "passcode", "secret", "pwd", "credential")
_PASSWORD = word_set(
    "authorization contrasena cred identified kennwort masterauth mnemonic pass passe psk pw securestring senha"
    " wachtwoord"
)
_PASS_OF = word_set("admin auth bind db ftp key mail master mysql pg require root smtp ssh store user wifi")
_KEY_OF = word_set(
    "access account admin aes api app application auth aws cipher client consumer crypt crypto deploy enc encrypt"
    " encryption hmac jwt licence license mailgun master openai preshared priv private secret sendgrid service session"
    " shared sign signing ssh stripe subscription tls webhook write"
)
_JOINED = ((("pass", "pw"), _PASS_OF), (("key", "token"), _KEY_OF))
"""Names such as `rootpw` and `apikey`."""
_TOKEN_OF_TEXT = word_set(
    "bos cancelation cancellation close cls color completion continuation cur current design end eos first identifier"
    " input keyword last literal mask max min new next num open operator output pad page prev prompt property sep"
    " special start stop syntax text total unk use"
)
_OTHER_PASS = word_set(
    "all band by first high low multi must on one render second should single test tests to two will"
)
_FAINT = word_set(
    "argon bcrypt bearer bind community connect connection cookie crypt fernet fi hmac jwt key keys login pdo scrypt"
    " sequelize signin tokens wifi"
)
_SWITCH = word_set(
    "allow enable existing forgot has hide is missing need needs no persist require requires show toggle"
)
_SAME_THING = word_set(
    "b base bytes code confirm confirmation data default dev encoded encrypted hash hex live new old phrase plain"
    " plaintext prod production raw staging str string text val value w wo word"
)
"""These may follow a telling word and leave it the head of the name."""
_METADATA = word_set(
    "age algo algorithm arn at auth button change char class cmd column command count desc description dir email"
    " enabled encoder encryption endpoint env err error field file filename form format hasher header help helper hint"
    " host icon id input iteration kind label len length limit login manager max message method min mode msg name page"
    " param parameter path pattern placeholder policie policy port prefix prompt provider re ref regex regexp required"
    " reset round rule scope size source stdin storage store strength suffix template time timeout title ttl type uri"
    " url var version view"
)
HOLDS_THE_VALUE = re.compile(r"(?i:(?:default|string|parameter)?_?value|default|val|content|plaintext)")
"""In a record that has a telling name, the field that holds the secret."""
TAKES_A_VALUE = re.compile(r"(?i:value|text|set(?:text|value)?|(?:content)?equals\w*|fill|send_?keys|tobe|toequal|val)")
"""Members that stand for the thing itself, as in `password.value = ...` or `password.equals(...)`."""


def spelled_in_ascii(text: str) -> str:
    """Other scripts' words for a password become ours, in as many characters."""
    for theirs, ours in () if text.isascii() else _IN_OTHER_SCRIPTS.items():
        text = text.replace(theirs, ours)
    return text


def telling_names(text: str) -> Iterator[TellingName]:
    end = 0
    for stem in compile_re2(_STEMS).finditer(ascii_bytes(text)):
        at = stem.start()
        if at >= end:
            start = at - _reach(text[max(end, at - _LONGEST) : at][::-1], 0)
            start += text[start - 1 : start + 1] in ("\\n", "\\t") and start < at
            end = _reach(text, at)
            if secrecy := secrecy_of(text[start:end]):
                yield TellingName(text[start:end], start, end, secrecy)


def _reach(text: str, at: int) -> int:
    found = _REST_OF_NAME.match(text, at)
    return found.end() if found else at


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


@lru_cache(maxsize=4096)
def secrecy_of(name: str) -> Secrecy:
    owner, _, member = name.rpartition(".")
    if owner and TAKES_A_VALUE.fullmatch(member):
        return secrecy_of(re.sub(r"(?i)_?(?:field|input|box)$", "", owner))
    words = words_of(name)
    if len(name) > 16 and len(words) > len(name) / 3:  # Base64, in which any short word turns up.
        return Secrecy.NONE
    best = Secrecy.NONE
    for at, word in enumerate(words):
        if secrecy := _secrecy_of_word(word, words[at - 1] if at else "", is_variable=name.isupper()):
            tail = [each for each in words[at + 1 :] if each not in _SAME_THING]
            is_of_the_owner = len(words) - at > len(words_of(member)) and tail
            is_a_switch = at and words[at - 1] in _SWITCH
            if is_of_the_owner or is_a_switch or any(map(is_metadata, tail)):
                secrecy = Secrecy.FAINT
            elif tail:
                secrecy = Secrecy.LOOSE if secrecy is Secrecy.SURE and word not in ("pass", "token") else Secrecy.FAINT
            best = max(best, secrecy)
    return best


def is_metadata(word: str) -> bool:
    """As `length` in `password_length`: after a telling word, it names something about the secret."""
    return word in _METADATA or word.removesuffix("s") in _METADATA or word.startswith(("auth", "expir"))


def _is_a_password(word: str) -> bool:
    joined = ((word.removesuffix(end), of) for ends, of in _JOINED for end in ends if word.endswith(end))
    return word in _PASSWORD or word.endswith(_PASSWORD_ENDINGS) or any(start in of for start, of in joined)


def _secrecy_of_word(word: str, before: str, *, is_variable: bool) -> Secrecy:
    if word == "pass" and before in _OTHER_PASS:
        return Secrecy.NONE
    if _is_a_password(word) or f"{before} {word}" in ("seed phrase", "recovery phrase", "secure string"):
        return Secrecy.SURE
    if word == "token":
        return Secrecy.FAINT if before in _TOKEN_OF_TEXT else Secrecy.SURE if before or is_variable else Secrecy.LOOSE
    if word == "key" and before in _KEY_OF:
        return Secrecy.SURE
    if _is_a_password(word.removesuffix("s")) or word in ("pin", "pincode", "pat", "salt", "pepper"):
        return Secrecy.LOOSE
    if word in ("auth", "community") and is_variable:
        return Secrecy.LOOSE
    return Secrecy.FAINT if word in _FAINT or word.startswith("auth") else Secrecy.NONE
