"""Criteria that no test could decide, because they rest on a word such as "fast"."""

import re
from collections import Counter

from decisis._core.finding import Severity
from decisis._core.text import clip, count, squeeze
from decisis._specs.dossier import Dossier
from decisis._specs.gates import citing
from decisis._specs.gates.gate import Fault, Gate, judged, unverifiable
from decisis._specs.kinds import Kind
from decisis._specs.paper import Line, without_code, without_quotes
from decisis._specs.requirements import NORMATIVE

_NAME = "vague-words"
# These words have a plain meaning too ("a secure cookie", "the fast path"), so they count only as a verdict.
_VERDICTS = (
    r"fast|quick|slow|simple|easy|secure|reliable|responsive|flexible|lightweight|good|nice|modern|minimal"
    r"|maintainable|smooth|snappy|highly available"
)
_DEGREE = (
    rf"(?:be|is|are|feels?|remains?|stays?|looks?) (?:very |reasonably "
    rf"|\w+ and )?(?P<verdict>{_VERDICTS})(?![ ]to (?:call|run))"
    r"|(?:responds?|loads?|runs?|starts?|works?) (?P<adverb>fast|well)|fast (?:enough|response|load|search|startup)\w*"
    r"|quickly|rapidly|promptly|timely|as (?:soon|fast|quickly|much) as possible|efficient(?:ly)?|performant|scalable"
    r"|user-friendly|intuitive(?:ly)?|easily|easy[ -]to[ -]\w+|seamless(?:ly)?|smoothly|robust|reasonabl[ey]"
    r"|(?:high|good|acceptable|optimal) (?:performance|quality|availability|latency|throughput)|low latency"
    r"|(?:minimal|negligible|noticeable|significant|acceptable) (?:overhead|impact|delay|latency|degradation|time)"
    r"|(?:time|latency|performance|speed) (?:is|\w+ be) (?P<rating>acceptable|low|high|short)"
    r"|(?:large|huge) (?:numbers?|amounts?|volumes?) of|many (?:concurrent )?users"
)
_MANNER = (
    # "The appropriate page" is the one that corresponds.
    r"appropriately|(?<!the )(?<!to )appropriate|adequate(?:ly)?|(?<!is )sufficient(?:ly)?|suitabl[ey]|properly"
    r"|proper (?:error )?handling"
    r"|(?:handle[sd]?|degrades?|fails?) (?:[\w-]+ ){0,5}?(?P<graceful>gracefully)|gracefully(?= handle)"
    r"|as (?:needed|necessary)|(?:if|where|when) (?:possible|feasible|practical)|and so on"
)
_VAGUE = re.compile(
    rf"(?<![\w-])(?:{_DEGREE}|(?P<manner>{_MANNER}))(?![\w-])"
    r"|高速(?![道化])[にでな]?|迅速[にな]?|素早[くい]|すばや[くい]|速やかに?|すみやかに?|なるべく|できるだけ"
    r"|できる限り|可能な限り|極力"
    r"|効率(?:的[にな]?|よく|良く)|使いやす[いく]|[わ分]かりやす[いく]|見やす[いく]|直感的[にな]?"
    r"|スムーズ[にな]?|快適[にな]?"
    r"|柔軟[にな]|高性能|高品質|大量の|簡単に|容易に|(?<![一-龥])[速早][いく](?=こと|なけれ|する|動|応答|表示)"
    r"|(?P<japanese_manner>(?<!不)適切[にな]|適宜|適当[にな]|(?<![不\d一-龥])十分[にな]|必要に応じて?|きちんと"
    r"|ちゃんと|いい感じ)",
    re.I | re.A,
)
_MEASURE = re.compile(
    r"(?<![A-Za-z\d.-])\d[\d,.]{0,12}\+?[ -]?(?:[%％×]"
    r"|(?:[mnµ]?s|secs?|(?:milli)?seconds?|min(?:ute)?s?|h|hours?|days?|[kmgt]i?b"
    r"|bytes?|px|fps|[rqt]ps|x|k|clicks?|steps?|times"
    r"|(?:\w+ )?(?:users|requests|items|rows|records|lines|files))(?![a-z])"
    r"|ミリ秒|秒|分|時間|日|件|回|人|倍|文字|クリック|ステップ|以[内下上]|未満)"
    r"|(?:[<>≤≥]=?|\b(?:within|under|below|above|than|least|most|up to|max(?:imum)?(?: of)?)) ?\d|WCAG"
    r"|\bsame \w+ as\b",
    re.I | re.A,
)
# "…gracefully, by returning 404" and "appropriate codes (400, 404)" say what they mean.
_SPELLED_OUT = re.compile(
    r"[^.;。]{0,45}?[(（:：—] ?(?![A-Z]+-\d)\S"
    r"|[^.;。]{0,30}?(?:\b(?:by|with|without|such as|matching|to determine)\b|·|\b[1-5]\d\d\b)"
)
_GOES_ON = re.compile(r" — |[^.;]{0,40}:\W*$|[;,] (?:otherwise|or else)\b")
_CRITERIA = re.compile(
    r"requirement|criteri|acceptance|outcomes|definition of done|done when|要件|要求|基準|受け?入れ?条件|完了条件", re.I
)
_CRITERION = re.compile(
    r"\b(?:done when|(?:acceptance(?: criteria| scenarios)?|done|success)\**:)|完了条件|受け?入れ?(?:条件|基準)",
    re.I,
)
_PROMISE = re.compile(r"\bThe (?:system|service|app|API) (?:will|needs to|has to)\b|システムは|こと。?$")
_WISH = re.compile(
    r"\W*(?:as an? [^,]{1,80}, I |(?:user story|objective|purpose|why[\w ]*|rationale|reason|input|checkpoint"
    r"|feature branch|ユーザーストーリー|目的)\**[:：]|(?:when|given)\*\*(?!.*then))",
    re.I,
)
_BACKGROUND = re.compile(
    r"^[\W\d]*(?:why|background|context|problem|motivation|assumptions|risks|alternatives|non-goals|out of scope"
    r"|clarifications|edge cases|user story \d|背景|課題|前提|対象外)",
    re.I,
)


def vague_words(dossier: Dossier) -> Gate:
    subject = dossier.subject
    ids = {line: each.id for each in dossier.own_requirements for line in range(each.start, each.end + 1)}
    passages = _passages(subject.prose)
    scenarios = Counter(
        line.headings[:-1] for line in subject.prose if line.kind == "heading" and "Scenario" in line.text
    )
    criteria = [(each, text) for each in passages if (text := _criterion_in(each, dossier.kind, each[0].number in ids))]
    if not criteria:
        return unverifiable(_NAME, "no requirement or criterion was found")
    faults = (
        _fault(dossier, passage, words, ids.get(passage[0].number))
        for passage, text in criteria
        if (words := _vague_in(text, has_scenarios=scenarios[passage[0].headings] > 1))
        and not _MEASURE.search(_text_of(passage))
    )
    return judged(_NAME, count(len(criteria), "criterion", "criteria"), faults)


def _passages(prose: tuple[Line, ...]) -> list[list[Line]]:
    passages: list[list[Line]] = []
    for line in prose:
        if line.kind == "wrapped" and not re.match(r"\W{0,2}[A-Z]{1,6}-?\d", line.text):
            passages[-1].append(line)
        else:
            passages.append([line])
    return passages


def _criterion_in(passage: list[Line], kind: Kind, has_id: bool) -> str:
    """The part of a passage that the work will be held to."""
    first, text = passage[0], _text_of(passage)
    if _WISH.match(text[:2000]) or (first.kind == "heading" and not has_id):
        return ""
    if first.kind != "heading":
        if has_id or _CRITERION.search(text) or _CRITERION.search(first.lead[-200:]):
            return text
        if first.is_under(_BACKGROUND):
            return ""
        if first.is_under(_CRITERIA) and (kind is Kind.SPEC or first.kind == "item"):
            return text
    sentences = re.split(r"(?<=[.。])(?![!-~])", text)
    return " ".join(each for each in sentences if NORMATIVE.search(each) or _PROMISE.search(each))


def _text_of(passage: list[Line]) -> str:
    return " ".join(line.text for line in passage)


def _vague_in(criterion: str, *, has_scenarios: bool) -> list[str]:
    # What follows "so that" is the motive, and not the criterion.
    text = re.split(r"\bso (?:that|users?|they)\b", without_quotes(without_code(criterion)))[0]
    words = []
    for match in _VAGUE.finditer(text):
        is_manner = match["manner"] or match["japanese_manner"]
        is_explained = is_manner and (has_scenarios or _SPELLED_OUT.match(text, match.end()))
        if not is_explained and not _GOES_ON.match(text, match.end()):
            words.append(
                (match["verdict"] or match["adverb"] or match["rating"] or match["graceful"] or match[0]).lower()
            )
    return list(dict.fromkeys(words))


def _fault(dossier: Dossier, passage: list[Line], words: list[str], name: str | None) -> Fault:
    listed = " and ".join(f"“{word}”" for word in words[:3])
    quote = clip(squeeze(_text_of(passage)[:400]), 160)
    return Fault(
        dossier.subject.path,
        passage[0].number,
        passage[-1].number,
        Severity.MINOR,
        "testability",
        f"{f'The requirement {name}' if name else 'A criterion'} says {listed} and gives no measure.",
        name or citing.WORDS[dossier.kind],
        f"It reads: {quote}",
        "It gives a number, or a result that a test can observe.",
    )
