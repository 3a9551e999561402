"""Marks that stand where something was still to be written."""

import re
from collections.abc import Iterator

from decisis._core.finding import Severity
from decisis._core.text import clip, count, squeeze
from decisis._specs.dossier import Dossier
from decisis._specs.gates import citing
from decisis._specs.gates.gate import Fault, Gate, judged, unverifiable
from decisis._specs.paper import Line, without_code, without_quotes

_NAME = "placeholders"
_MARK = re.compile(
    r"(?<![\w/.=-])(?:TB[DCA]|TODO|FIXME|XXX|NEEDS[ _]CLARIFICATION|\?\?\?+|(?<=[:|] )(?:tbd|todo)"
    r"|^(?:tbd|todo)(?=\W*$|:)"
    r"|(?i:to be (?:determined|decided|defined|confirmed)(?! (?!later)\w)|lorem ipsum))"
    r"(?![\w/-]|\.\w)"
    r"|未定(?![義着])|要確認|要検討|要調査|未記入|後で(?:書く|記[入載]|決める)|後日(?:記[入載]|決定)|追って記載",
    re.A,
)
_SLOT_WORDS = r"name|title|date|description|link|reason|feature|role|action|benefit|capability|option|driver|argument"
_SLOT = re.compile(
    r"(?<![\w\]$/-])(?:\[(?:FEATURE(?:[ _]NAME)?|DATE|PROJECT[ _]NAME|PLACEHOLDER|###-[\w-]{1,30}"
    r"|(?i:(?:describe|insert|fill in|enter|explain|add more|your|brief|specific|measurable|e\.g\.,)) [^\[\]]{2,150}"
    rf"|(?i:(?:\w+ ){{0,2}}(?:{_SLOT_WORDS})(?: \d| here)|placeholder|initial state|expected outcome"
    rf"|boundary condition)"
    r"|[^\[\]]{0,20}を(?:記[入載述]|入力))\](?![(\[:])"
    r"|\{\{ ?[A-Z][A-Z_]{2,40} ?\}\}|\$ARGUMENTS"
    rf"|[{{<](?i:(?:short |insert |your )[\w ,]{{2,80}}|(?:{_SLOT_WORDS}) (?:of [\w ]{{2,30}}|\d|here))[}}>])"
)
_TALK_BEFORE = re.compile(
    r"\b(?:no|any|all|zero|without|not|never|a|an|the|these|remaining|outstanding|unresolved|existing|stale|remov\w+"
    r"|resolv\w+|replac\w+|contains?|detects?|flags?|finds?|rejects?|like|such as"
    r"|e\.g\.)[\W_]{1,4}(?:\w+(?:, | or | and |/))*$",
    re.I,
)
_TALK_AFTER = re.compile(
    r"[\]*]{0,2}(?:(?:,| or| and) [A-Z]{3,5})*+ ?"
    r"(?:(?i:markers?|comments?|placeholders?|items?|lists?|apps?|tags?|notes?|entries"
    r"|remain\w*|resolved|left|text|purposes?|stubs?|status|column|state|tool)\b"
    r"|リスト|アプリ|コメント|管理|項目|機能|など|という|を"
    r"|の(?:場合|とき)|が(?:残|な)|は(?:な|残)|(?:事項)?[:：はが]? ?(?:なし|ない))"
)
# A blank where a number belongs is a placeholder, whatever it counts: "XXX items", "up to TBD comments", "XXms".
_UNIT = r"(?:[mµn]?s|sec|min|[kKMGT]i?B|px|bytes?|seconds?|minutes?|hours?|days?|weeks?|months?)\b|%|[件秒分日回個人行]"
_NO_THINGS = r"(?:is|was|has|does|as|means|marks|remains|markers|comments|placeholders|tags|notes)\b"
_NUMBER = re.compile(
    r"(?:(?i:\b(?:at (?:most|least)|up to|(?:more|less|fewer) than|(?:max|min)imum of|limit(?: of|ed to)|exceeds?)) "
    r"|(?:[≤≥$€¥]|[<>]=|最大|最小|上限) ?)(?P<bounded>XX+|TB[DCA]|\?\?+)(?![\w/]|\.\w)"
    rf"|(?<![\w/.=-])(?:(?P<measured>XX+|TB[DCA]|\?\?\?+)(?!s\b)[ -]?(?:{_UNIT})"
    rf"|(?P<counted>XXX+|\?\?\?+)(?: (?!{_NO_THINGS})[a-z]+s\b| ?項目))",
    re.A,
)


def placeholders(dossier: Dossier) -> Gate:
    prose = dossier.subject.prose
    if not prose:
        return unverifiable(_NAME, "the document has no text")
    faults = (_fault(dossier, line, mark) for line in prose if (mark := next(_marks_on(line), None)))
    return judged(_NAME, count(len(prose), "line"), faults)


def _marks_on(line: Line) -> Iterator[str]:
    text = without_quotes(without_code(line.text))
    yield from (match[0] for match in _MARK.finditer(text) if not _is_spoken_of(match, line))
    yield from (match["bounded"] or match["measured"] or match["counted"] for match in _NUMBER.finditer(text))
    for match in _SLOT.finditer(text):
        is_named = "placeholder" in text[max(0, match.start() - 30) : match.start()]
        if not is_named and not _TALK_AFTER.match(text, match.end()):
            yield match[0]


def _is_spoken_of(mark: re.Match[str], line: Line) -> bool:
    before, after = mark.string[max(0, mark.start() - 40) : mark.start()], mark.string[mark.end() : mark.end() + 60]
    if after.startswith((":", "：")):
        return bool(re.match(r"\W*(?:none\W*$|なし)", after, re.I))
    is_title = line.kind == "heading" and (mark[0] == "TODO" or after.startswith("事項"))
    return is_title or bool(_TALK_BEFORE.search(before) or _TALK_AFTER.match(after))


def _fault(dossier: Dossier, line: Line, mark: str) -> Fault:
    return Fault(
        dossier.subject.path,
        line.number,
        line.number,
        Severity.SHOULD_FIX if "CLARIFICATION" in mark else Severity.MINOR,
        "completeness",
        f"The placeholder “{clip(mark, 60)}” is left in.",
        citing.WORDS[dossier.kind],
        f"It reads: {clip(squeeze(line.text[:400]), 160)}",
        "What it stands for is written out, or the passage is removed.",
    )
