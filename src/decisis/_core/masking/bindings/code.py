"""The literals that a name governs in code. Languages join the two in few ways, so one reader serves them all."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from decisis._core.masking.bindings.literals import StringLiteral
from decisis._core.masking.bindings.names import (
    HOLDS_THE_VALUE,
    TAKES_A_VALUE,
    BoundValue,
    Secrecy,
    TellingName,
    is_metadata,
    words_of,
)
from decisis._core.masking.bindings.site import NameSite

_MOST_TOKENS = 100
_TOKEN = re.compile(
    r"(?P<blank>[ \t\r]+|\\\r?\n|/\*.{0,200}?\*/|(?<=\s)(?://|#\s).{0,500})|(?P<break>\n[+-]?|\\n)"
    r"|[$@]?\w{1,100}|-c?(?:eq|ne)\b|[=!]==?|=>|<-|->|::|\|\|=?|\?\?=?|&&|\?:|<>|\.\.|\\\\|[:?+.]=|\S"
)
_ASSIGNS = {"=", ":=", "=>", ":", "<-", "||=", "??=", "?=", "+=", ".=", "\\\\", "to", "by", "BY", "default", "DEFAULT"}
_FALLS_BACK = {"||", "??", "?:", "or"}
_COMPARES = {"==", "===", "!=", "!==", "eq", "ne", "-eq", "-ne", "-ceq"}
_JOINS = {"+", ".", "..", "?", ":", "&", "<>", "=", "else", *_FALLS_BACK}
_KEYWORDS = {"new", "await", "try", "if", "then", "else", "or", "not", "in", "is", "as", "static", "mut", "const", "by"}
_KEYWORDS |= {"pack", "fromString"}
_ENDS = {",", ";", ")", "]", "}", "&&", "and", "raise", "throw", "assert", "do", "AND", "WHERE", "where"}

_DECLARED = re.compile(
    r"(?:\[\w*\]|[!$*]|\?(?=[:.])|(?:\s+get)?\(\)(?=\s*[-:={])|::new(?=\())*(?:\s*\{ *get;[\w; ]*\}(?=\s*=))?"
    r"(?i:[ \t]+(?:as |constant )?(?:string|text|\[\d*\]byte|\*string|n?(?:var)?char2?)(?:\(\w+\))?(?: not null)?"
    r"(?=[ \t]*(?::?=|default)))?(?:: *\w+<[\w, <>\[\]]+>(?= =))?"
)
"""What may stand between a name and its sign: a size, a sigil, accessors, a type."""
_RETURNS = re.compile(
    r"""(?: *(?::|->)? *&?(?:'static )?[\w.?]+)?\s*(?:[:{]\s*(?:get *\{\s*)?return\b|\{(?=\s*"[^"]*"\s*\}))"""
)
_CASE = re.compile(r"\)?\s*[:{]?\s*(?:case|when) ")
_TUPLE_BEFORE = re.compile(r"[ \t]*(?:(?:const|let|var|val|my|local) )?[(\[]?((?:[$\w.]+, *)*)\$?")
_TUPLE_AFTER = re.compile(r"((?:, *[$\w.]+)*)[)\]]? :?= [(\[]?")
_CALL_BEFORE = re.compile(
    r"""(?:(\w*)[({]\s*(?:[\w.&$]+,\s*|(?<=of\()(?:"[^"]*",\s*[^,]+,\s*)+)?|\b(set) )[:@$]?\\?["']?\#?$"""
)
_COMPARED_BEFORE = re.compile(
    r"""(["'])([^"'\n]+)\1 *(?:[=!]==? *|\.(?i:equals)\w*\()[$\w.>-]*(?:[(\[]["'])?$"""
    r"""|(?i:equal|cmp|compare)\w*\((["'])([^"'\n]+)\3, *[$\w.>-]*$|"([^"\n]+)",? *forKey: *@?"\w*$"""
)
_COMPARISON = re.compile(r"(?i)cmp|equal|compare|cpy|assert_?eq")
_LOG_IN = (
    r"(?i)(?:auth(?:enticat\w+)?|log_?in\w*|sign_?in\w*|cred\w*|userpassword|simple_bind\w*)"
    r"(?:\.(?:of|create|new|basic))?$"
)
_SECRET_POSITIONS = {
    r"(?i)(?:connect\w*|pdo|sequelize|plainauth)$": 2,
    _LOG_IN: 1,
    r"(?i)jwt\.(?:sign|verify|encode|decode)$|createHmac$|wifi\.(?:begin|softap)$|keystore\.load$": 1,
    r"(?i)crypt\.\w+$|^crypt$|argon2\.hash$|hmac\w*(?:\.new)?$|fernet$|keyspec$": 0,
}
"""Calls that take a secret by position. A password follows its user, and in a connection both follow the host."""
_LOOKUP = re.compile(
    r"(?i)env|^get|fetch|lookup|prop|conf|setting|read|load|param|header|form|value$|input|prompt|find|query|^[t_]+$"
)
_FALLBACK = re.compile(
    r"(?i)^(?:unwrap_?|get_?|value_?)?or(?:_?else|_?default)?$|default$|coalesce|if_?(?:null|empty|blank)"
)
_WRAPPER = re.compile(
    r"(?i)^(?:str|bytes?|from\w*|some|of|new|ok|text|lazy|getbytes)$|string|secret|64|utf|crypt$|^md5$|^sha\d+$"
)
_ON_TEXT = re.compile(
    r"(?i)compile|regex|split|replace|strip|trim|with$|prefix|suffix|^to|index|contains|includes|match|digest"
)


class _Lexeme(NamedTuple):
    """A word or a sign, a literal, or a bracket with all that it holds."""

    text: str
    literal: StringLiteral | None = None
    parts: "tuple[list[_Lexeme], ...]" = ()
    """What stands between the commas of a bracket."""
    starts_a_line: bool = False
    at: int = 0


_NOTHING = _Lexeme("")
_Values = Iterator[tuple[StringLiteral, Secrecy]]


def literals_of(site: NameSite) -> Iterator[BoundValue]:
    before = site.before[-100:]
    if site.name.secrecy > Secrecy.FAINT and (compared := _COMPARED_BEFORE.search(before)):
        start, end = (site.name.start - len(before) + each for each in compared.span(compared.lastindex or 0))
        yield site.bound(start, end)
    for literal, secrecy in _literals_after(site, before):
        yield BoundValue(literal.start, literal.end, secrecy, site.name.text)


def _literals_after(site: NameSite, before: str) -> _Values:
    text, name = site.text, site.name
    right = site.match(_TUPLE_AFTER, site.at)
    if right and (left := _TUPLE_BEFORE.fullmatch(before)) and (left[1] or right[1]):
        items = _lexemes(site, right.end())
        for _ in range(left[1].count(",")):
            list(_expression(items))
        return _values(_expression(items), name.secrecy)
    if before.rstrip(" ($").endswith(("match", "switch", "case")) and (case := site.match(_CASE, site.at)):
        return _values(islice(_lexemes(site, case.end()), 1), name.secrecy)
    at = declared.end() if (declared := site.match(_DECLARED, site.at)) else site.at
    if before.lstrip(" (").startswith("def") and text[at - 1] != ")" and text.startswith(("\n", "\r"), at):
        return _values(_expression(_lexemes(site, at)), name.secrecy)
    if text[at - 1] == ")" and (returns := site.match(_RETURNS, at)):
        return _values(_expression(_lexemes(site, returns.end())), name.secrecy)
    if text.startswith(("'", '"', "`", " `", " by `", " to `"), at):  # An apostrophe, or the code span of a sentence.
        return iter(())
    is_a_word = site.at > name.end or bool(re.search(r"(?<![\w:]):$", before[-2:]))
    return _literals_by_sign(name, _lexemes(site, at), text[max(0, name.start - 80) : name.start], is_a_word=is_a_word)


def _lexemes(site: NameSite, at: int) -> Iterator[_Lexeme]:
    tokens = _tokens(site, at)
    return (_with_its_content(token, tokens) for token in tokens)


def _tokens(site: NameSite, at: int) -> Iterator[_Lexeme]:
    starts_a_line = False
    for _ in range(_MOST_TOKENS):
        if literal := _literal(site, at):
            yield _Lexeme('"', literal, starts_a_line=starts_a_line)
            at, starts_a_line = literal.after, False
        elif token := site.match(_TOKEN, at):
            if not token.lastgroup:
                yield _Lexeme(token[0], starts_a_line=starts_a_line, at=at)
            at, starts_a_line = token.end(), token.lastgroup == "break" or (starts_a_line and bool(token.lastgroup))
        else:
            return


def _literal(site: NameSite, at: int) -> StringLiteral | None:
    by_quotes = site.literal(at)
    is_candidate = by_quotes or site.text.startswith(("[[", "[="), at)
    if not (site.syntax and is_candidate) or site.text.startswith("<<", at):
        return by_quotes
    by_tree = site.syntax.text_around(by_quotes.start - 1 if by_quotes else at)
    if by_tree and by_tree.start > at:
        return by_tree
    # The tree has none here: the quote starts a lifetime or a character, or the file does not parse.
    return by_quotes if by_quotes and by_quotes.end < by_quotes.after else None


def _with_its_content(opening: _Lexeme, tokens: Iterator[_Lexeme]) -> _Lexeme:
    if opening.text not in ("(", "[", "{"):
        return opening
    parts: list[list[_Lexeme]] = [[]]
    for token in tokens:
        if token.text in (")", "]", "}"):
            break
        if token.text in (",", ";"):
            parts.append([])
        else:
            parts[-1].append(_with_its_content(token, tokens))
    return opening._replace(parts=tuple(filter(None, parts)))


def _literals_by_sign(name: TellingName, items: Iterator[_Lexeme], before: str, *, is_a_word: bool) -> _Values:
    """By the sign that follows the name. `is_a_word` if the name is a string or a symbol, and no variable."""
    sign = _sign(items, before, is_a_word=is_a_word)
    if sign.text == "(" and not is_a_word:
        yield from _arguments(name, sign.parts)
        sign = next(items, _NOTHING)
    if sign.text in (".", "|"):
        member, following = next(items, _NOTHING), next(items, _NOTHING)
        if TAKES_A_VALUE.fullmatch(member.text) or _FALLBACK.search(member.text) or member.text == "type":
            given = _expression(items) if following.text == "=" else chain(*following.parts[:1])
            yield from _values(given, name.secrecy)
    elif sign.starts_a_line and sign.text not in _JOINS:
        return
    elif sign.text in _COMPARES or sign.text == "in" or (sign.text == "+" and is_a_word):
        yield from _values(islice(items, 1), Secrecy(name.secrecy - (sign.text == "in")))
    elif sign.text in _ASSIGNS or sign.text in _FALLS_BACK or (sign.text == "->" and is_a_word):
        yield from _assigned(name, list(_expression(items)))
    elif sign.text == ",":
        yield from _next_argument(name, items, before, is_a_word=is_a_word)
    elif sign.text == "{" and [len(part) for part in sign.parts] == [1]:  # An initialiser, or a block with a default.
        yield from _values(sign.parts[0], name.secrecy)
    elif sign.literal:
        yield from _values(_expression(chain([sign], items)), name.secrecy)


def _assigned(name: TellingName, value: list[_Lexeme]) -> _Values:
    is_a_pair = len(value) == 1 and len(value[0].parts) == 2 and value[0].text != "{" and re.search(_LOG_IN, name.text)
    yield from _arguments(name, value[0].parts) if is_a_pair else _values(value, name.secrecy)
    if value and name.secrecy > Secrecy.FAINT:
        yield from _spelled_out(name, value[-1])


def _sign(items: Iterator[_Lexeme], before: str, *, is_a_word: bool) -> _Lexeme:
    """Past the brackets of a look-up, in which the name is the key."""
    first, closers = next(items, _NOTHING), ("]", ")", "}") if before.endswith("{") else ("]", ")")
    if is_a_word and first.text == "or":  # Two words of a sentence.
        return _NOTHING
    return next((item for item in chain([first], islice(items, 2)) if item.text not in closers), _NOTHING)


def _spelled_out(name: TellingName, value: _Lexeme) -> _Values:
    """A number, an array of bytes or characters, or a table such as `passwords = {"ann": ...}`."""
    is_a_pin = value.text.isdigit() and len(value.text) >= (4 if "pin" in name.text.lower() else 5)
    if is_a_pin and re.search(r"(?i)pass|pin|pw|secret", name.text):
        yield _as_literal(value), name.secrecy
    cells = [_as_literal(part[0]) for part in value.parts if len(part) == 1 and _is_a_byte(part[0])]
    if len(cells) == len(value.parts) > 5:
        yield StringLiteral(cells[0].start, cells[-1].end, cells[-1].after), name.secrecy
    for entry in value.parts if re.search(r"(?i)(?:password|secret|credential|api_?key)s$", name.text) else ():
        if len(entry) == 3 and not is_metadata(entry[0].text):
            yield from _values(entry[2:], Secrecy.LOOSE)


def _is_a_byte(item: _Lexeme) -> bool:
    return (
        item.literal.end - item.literal.start == 1 if item.literal else bool(re.fullmatch(r"0x\w\w|\d{1,3}", item.text))
    )


def _as_literal(item: _Lexeme) -> StringLiteral:
    return item.literal or StringLiteral(item.at, item.at + len(item.text), item.at + len(item.text))


def _arguments(name: TellingName, arguments: tuple[list[_Lexeme], ...]) -> _Values:
    """Of a call that has a telling name."""
    callee = name.text.rpartition(".")[2]
    positions = (at for call, at in _SECRET_POSITIONS.items() if at < len(arguments) and re.search(call, name.text))
    position = next(positions, None)
    if position == 2 and len(arguments) > 3 and arguments[1][0].text.isdigit():  # A port.
        position = 3
    is_getter = _LOOKUP.search(" ".join(words_of(callee)[:1]))
    for number, argument in enumerate(arguments):
        if position is not None:
            secrecy = Secrecy.LOOSE if number == position else Secrecy.FAINT
        else:
            secrecy = Secrecy.FAINT if is_getter else Secrecy(max(Secrecy.FAINT, name.secrecy - (len(arguments) > 1)))
        yield from _part(argument, secrecy)


def _next_argument(name: TellingName, items: Iterator[_Lexeme], before: str, *, is_a_word: bool) -> _Values:
    """As in `put("password", ...)`, `["--password", ...]` and `strcmp(password, ...)`, but not in a list of names."""
    call = _CALL_BEFORE.search(before)
    callee = (call[1] or call[2] or "") if call else ""
    if before.endswith("`"):  # A list in a sentence.
        return
    is_a_constant = name.text.rpartition(".")[2].isupper() and re.search(r"(?i)put|set|add", callee)
    if not (is_a_word or is_a_constant or _COMPARISON.search(callee) or before.endswith("{")):
        return
    argument = list(_expression(item._replace(starts_a_line=False) for item in items))
    if not any(item.text in (":", "=", "=>") for item in argument[:2]):
        if before.endswith("-") or callee:
            secrecy = name.secrecy
        elif call or name.text.isupper():
            secrecy = min(name.secrecy, Secrecy.LOOSE)
        else:
            secrecy = Secrecy.FAINT
        yield from _values(argument, secrecy)


def _expression(items: Iterator[_Lexeme]) -> Iterator[_Lexeme]:
    """Outside brackets, an expression goes on to the next line where a sign joins the two, or two literals meet."""
    last, has_value = _NOTHING, False
    for item in items:
        if item.text in _ENDS or (has_value and item.text == "=") or _is_prose(last, item):
            return
        if item.starts_a_line and last.text not in _JOINS and item.text not in _JOINS:
            is_docstring = item.literal and item.literal.after - item.literal.end == 3
            if not (item.literal and (last.literal or last is _NOTHING)) or is_docstring:
                return
            following = next(items, _NOTHING)
            if following.text not in (":", "=", "=>", "->") or following.starts_a_line:  # Else it is the next key.
                yield item
                yield from _continued(item, following, items)
            return
        last, has_value = item, has_value or bool(item.literal)
        yield item


def _is_prose(last: _Lexeme, item: _Lexeme) -> bool:
    """In code, two words meet only where one is a keyword."""
    is_a_term = item.text[:1].isalpha() or item.literal
    return bool(last.text[:1].isalpha() and is_a_term) and _KEYWORDS.isdisjoint((last.text, item.text))


def _continued(last: _Lexeme, following: _Lexeme, items: Iterator[_Lexeme]) -> Iterator[_Lexeme]:
    return islice(_expression(chain([last._replace(starts_a_line=False), following], items)), 1, None)


def _values(expression: Iterable[_Lexeme], secrecy: Secrecy) -> _Values:
    """The literals that may be an expression's value: no subscript, no key, and no side of a condition."""
    items = [_NOTHING, *(item for item in expression if item.text != "!"), _NOTHING]
    for (last, item), following in zip(pairwise(items), items[2:], strict=False):
        if last.text in _COMPARES or following.text in _COMPARES:
            continue
        if item.literal:
            yield item.literal, secrecy
        for number, part in enumerate(item.parts):
            if inner := min(secrecy, _secrecy_inside(last, item, number)):
                yield from _part(part, inner)


def _secrecy_inside(callee: _Lexeme, bracket: _Lexeme, number: int) -> Secrecy:
    """The most secrecy that one part of a bracket can have, going by what is called."""
    is_applied = callee.text in ("(", "[") or (re.match(r"[$@\w]", callee.text) and callee.text not in _JOINS)
    if callee.text == "=>" and bracket.text == "{":
        return Secrecy.FAINT
    if not is_applied or callee.text == "concat" or _FALLBACK.search(callee.text):
        return Secrecy.SURE
    if bracket.text == "[":
        return Secrecy.SURE if callee.text == "vec" else Secrecy.NONE
    if _WRAPPER.search(callee.text) and not (number or re.match("(?i)get_?(?!bytes)|to", callee.text)):
        return Secrecy.SURE if len(bracket.parts) == 1 else Secrecy.LOOSE
    if _LOOKUP.search(callee.text):  # A key, and then what to take if it is not found.
        return Secrecy.LOOSE if number else Secrecy.FAINT
    is_alone = len(bracket.parts) == 1 and bracket.text == "(" and not _ON_TEXT.search(callee.text)
    return Secrecy.LOOSE if is_alone or HOLDS_THE_VALUE.fullmatch(bracket.parts[number][0].text) else Secrecy.FAINT


def _part(items: list[_Lexeme], secrecy: Secrecy) -> _Values:
    """An argument or an entry. If it has a name of its own, that name decides."""
    if len(items) > 1 and items[1].text in (":", "=", "=>"):
        return _values(items[2:], secrecy if HOLDS_THE_VALUE.fullmatch(items[0].text) else Secrecy.FAINT)
    return _values(items, secrecy)
