"""Sentences that forbid a piece of code by name, such as "never call `eval`"."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from decisis._core.patterns import lazy
from decisis._core.text import clip
from decisis._knowledge.binding import is_background, stated_level
from decisis._knowledge.document import Document
from decisis._knowledge.outline import Block, sentences
from decisis._knowledge.rules import Level, Rule, derive_id

_SPAN = lazy(r"(`{1,3})([^`]{1,200})\1")
_NEGATIVE = lazy(r"n[o'’]t|no\b|never|avoid|instead|rather|over\b|forbid|banned|prohibit|disallow|禁止|ない", re.I)
_LONGEST_SENTENCE = 600
_CODE = r"⟦\d+⟧"
_LIST = rf"(?P<banned>{_CODE}(?:(?:,? (?:or|and|nor)|,| ?/) ?{_CODE})*)"
_ADJECTIVES = r"raw|native|built-?in|global|direct|deprecated|legacy|debug|stray|\w+'s"
_THE = rf"(?:(?:the|a|an|any|{_ADJECTIVES}|(?P<bare>bare|plain)) ){{0,3}}"
_NOUN = r"(?: (?:function|method|type|module|package|library|statement|keyword|call|import|class|macro|builtin)s?)?"
_NOT = r"(?:never|do not|don't|(?:must|shall|should|will|may) (?:not|never)|mustn't|shouldn't|won't)"
_FORMS = [
    lazy(pattern, re.I)
    for pattern in (
        rf"\b{_NOT}(?: ever| directly)? (?P<verb>use|call|import|invoke|introduce|depend on|pass|leave|commit) "
        rf"{_THE}{_LIST}{_NOUN}",
        rf"\bavoid(?: (?P<verb>us|call|import)ing| (?:the )?(?:use|usage) of)? {_THE}{_LIST}{_NOUN}",
        rf"^no(?: new| use of| (?P<verb>call)s to)? {_THE}{_LIST}{_NOUN}(?: allowed)?(?=$|[.;,]| in | [-—(])",
        rf"\b(?P<verb>use|prefer|call|import) (?P<instead>[^.;⟦]{{0,30}}{_CODE}(?: or {_CODE})?){_NOUN}"
        r"(?P<between>[^.;⟦]{0,60}?)"
        rf"(?:,? (?:and |but )?\(?(?:not|never)| instead of| rather than| over) {_THE}{_LIST}{_NOUN}\)?",
        rf"(?:\b(?:the )?use of |\b(?P<verb>us|call|import)ing |\bthe )?{_LIST}{_NOUN} "
        r"(?:(?:is|are) (?:strictly )?(?:forbidden|banned|prohibited|disallowed|not (?:allowed|permitted))"
        rf"|{_NOT} be (?:used|called|imported)|(?:must|should) be avoided)",
        rf"{_LIST} ?(?:の使用)?[はを]?(?:使用)?"
        r"(?:禁止|使わない|使用しない|使ってはならない|使ってはいけない|呼び出さない)\w*",
    )
]
_LEAD = lazy(
    rf"\W*(?:(?:forbidden|banned|prohibited)(?: \w+)?"
    rf"|(?:{_NOT} (?:use|call|import)|avoid)(?: these| the following)?)\W*",
    re.I,
)
_ONLY_CODE = lazy(rf"^{_LIST}{_NOUN}(?=$|[.:]| [-—(])")
_ADVICE = lazy(r"\b(?:use|prefer|call) (?P<instead>[^.;`]{0,30}`[^`]+`)", re.I)
# From here on a sentence gives its reason or its advice, and no longer limits the rule.
_REST = lazy(
    r"[;:.。]|,? (?:because|since|etc\b|for \w+ reasons|(?<=, )(?:it|they)\b"
    r"|as it|as they|so that|so |which|use |prefer )| [-—–] |—|\((?!except|unless|only)",
    re.I,
)
_GENERAL = lazy(
    r"\b(?:we|you|our|all|any|the|this|that|new|code|codebase|code base|project|repo|repository|source|developers?|team"
    r"|contributors?|always|please|must|should|shall|will|have|decided|anywhere|everywhere|at|ever|here|directly|in|to|and"
    r"|under|circumstances|when adding|when writing|files?|strictly)\b|\W",
    re.I,
)
_NOT_A_RULE = lazy(r"\b(?:e\.g|examples?|such as|for instance|bad|wrong|incorrect)\b", re.I)
_NEGATING_LEAD = lazy(rf"\W*(?:you |we )?(?:{_NOT}|don'ts|anti-?patterns?)\W*", re.I)
_PLACE_IN_HEADING = lazy(
    r"(?<![\w.-])[\w.-]++/(?=[\s)`*]|$)|\b(?:tests?|testing|frontend|backend|migrations?|scripts)\b", re.I
)
_PREPOSITION = lazy(r"(?:in|inside|within|under|for|when|if|outside|except|unless)\b|.*\b(?:must|should|shall)$", re.I)
_EXCEPTION = lazy(
    r"\b(?:except|exceptions?(?=\W*:| (?:is|are|to|for)\b)|unless"
    r"|exempt\w*|(?:is|are) (?:fine|allowed|permitted|acceptable|ok(?:ay)?))\b",
    re.I,
)


class Prohibition(NamedTuple):
    rule: Rule
    code: str
    verb: str
    instead: str
    condition: str
    """The words that limit it, such as "in `src/billing`" or "unless it is a script". Empty if it is absolute."""
    headings: tuple[str, ...]


def prohibitions_in(document: Document, could_occur: Callable[[str], bool]) -> Iterator[Prohibition]:
    """Those of code that `could_occur`. A document that is known to forbid none of that is not read."""

    def banned() -> list[str]:
        return [each.code for each in _all_in(document)]

    if any(map(could_occur, document.page.notes.words(f"banned by a decision: {document.is_decision}", banned))):
        yield from (each for each in _all_in(document) if could_occur(each.code))


def _all_in(document: Document) -> Iterator[Prohibition]:
    blocks = document.page.blocks
    for index, block in enumerate(blocks):
        if block.kind in ("code", "row") or "`" not in block.text or not _NEGATIVE.search(f"{block.lead} {block.text}"):
            continue
        if not is_background(document, block.headings):
            own = list(sentences(block))
            later = [
                each
                for after in blocks[index + 1 : index + 2]
                if after.kind == "paragraph"
                for each in sentences(after)
            ]
            for place, sentence in enumerate(own):
                if len(sentence.text) < _LONGEST_SENTENCE and "`" in sentence.text:
                    yield from _in_sentence(document, sentence, (own + later)[place + 1 : place + 3])


def _in_sentence(document: Document, sentence: Block, following: list[Block]) -> Iterator[Prohibition]:
    spans: list[str] = []

    def hide(match: re.Match[str]) -> str:
        spans.append(match[2].strip())
        return f"⟦{len(spans) - 1}⟧"

    def show(text: str) -> str:
        return re.sub(r"⟦(\d+)⟧", lambda match: f"`{spans[int(match[1])]}`", text)

    bare = re.sub(r"~~[^~]*~~", "", _SPAN.sub(hide, sentence.text.replace("⟦", "[")))
    text = re.sub(r"[*_]|^[^\w⟦]+", "", bare).replace("’", "'")
    for match in _matches(text, sentence.lead.replace("’", "'")):
        groups, text = match.groupdict(), match.string
        subject, limit = map(show, _limits(text, match))
        if subject and re.match(r"do not|don't|never", match[0], re.I) and not _PREPOSITION.match(subject):
            continue  # "Launchers do not use `cwd`" describes; it does not forbid.
        exceptions = (f"except: {each.text}" for each in following if _EXCEPTION.search(each.text))
        condition = " ".join(filter(None, [subject, limit, *exceptions])) or _setting(sentence)
        rest = f"{show(text[: match.start()])}.{show(text[match.end() :])}"
        advice = show(groups.get("instead") or "") or _advice(rest, following)
        for code in (spans[int(number)] for number in re.findall(r"\d+", match["banned"])):
            # "A bare `except`" is one of its forms, where "a bare `except:`" spells that form out.
            narrowed = f"{condition} only when bare" if groups.get("bare") and not code.endswith(":") else condition
            verb = (groups.get("verb") or "").lower()
            yield Prohibition(_rule(document, sentence), code, verb, advice, narrowed.strip(), sentence.headings)


def _matches(text: str, lead: str) -> Iterator[re.Match[str]]:
    forms = _FORMS
    if _LEAD.fullmatch(lead) and _ONLY_CODE.match(text):
        forms = [_ONLY_CODE]
    elif _NEGATING_LEAD.fullmatch(lead):
        # Under "Never:", "use `a` instead of `b`" forbids `a`.
        text, forms = "Never " + text.replace("⟧ instead of ⟦", "⟧; use ⟦"), _FORMS[:3]
    for match in (match for form in forms for match in form.finditer(text)):
        if not text.endswith("?") and not _NOT_A_RULE.search(text, 0, match.start()):
            yield match


def _advice(rest: str, following: list[Block]) -> str:
    said = _ADVICE.search(rest) or (following and _ADVICE.match(following[0].text))
    return said["instead"] if said else ""


def _setting(sentence: Block) -> str:
    """A limit that the list's lead or the section's heading sets: "In migrations:", "## Frontend (web/)"."""
    if _PREPOSITION.match(lead := sentence.lead.strip("*_: ")) and _GENERAL.sub("", lead):
        return lead
    for heading in reversed(sentence.headings):
        if places := _PLACE_IN_HEADING.findall(heading):
            place = places[-1]
            return (
                f"in `{place}`" if "/" in place else "in tests" if place.lower().startswith("test") else f"in {place}"
            )
    return ""


def _limits(text: str, match: re.Match[str]) -> tuple[str, str]:
    """What stands before the prohibition and limits it, and what stands after."""
    before = re.split(r"[;.]|:(?= )| [-—–] ", text[: match.start()])[-1]
    before = re.sub(r"^(?:to|in order to) [^,]*,", "", before.strip(), flags=re.I)
    after = text[match.end() :]
    limit = after if _EXCEPTION.search(after) else _REST.split(after)[0]
    parts = (before, match.groupdict().get("between") or "", limit)
    before, between, limit = (part.strip(" ,.") if _GENERAL.sub("", part) else "" for part in parts)
    return before, f"{between} {limit}".strip()


def _rule(document: Document, sentence: Block) -> Rule:
    level = stated_level(f"{sentence.lead} {sentence.text}") or Level.SHOULD
    rule_id = derive_id(document.path, sentence.text)
    return Rule(rule_id, clip(sentence.text, 120), level, document.path, sentence.text, sentence.line, document)
