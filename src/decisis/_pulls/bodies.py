"""The texts that are posted. Whatever comes from a model, a repository or a comment is escaped."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import NamedTuple
from urllib.parse import quote, urlsplit

from decisis._core.severity import Severity
from decisis._core.text import clip, count, first_few, squeeze
from decisis._findings.finding import unnumbered_title
from decisis._findings.ledger.entry import Entry, Grade
from decisis._forges.protocol import Forge, Site
from decisis._output.escape import fenced, markdown, plain, span
from decisis._pulls.discussion import marker
from decisis._pulls.outbox import PublicFinding
from decisis._repo.anchor import Anchor
from decisis._review.report.findings import label

LONGEST_BODY = 60_000
"""The strictest forge takes 65,536 characters."""
_MOST_ROWS = 150
_MOST_PLACES_IN_FULL = 10
_LONGEST_REPLACEMENT = 600
_TESTED = "A test that fails on this code passes with this suggestion."
_STATE_ORDER = ("open", "fixed", "lapsed", "withdrawn", "dismissed")
_FOOTER_OF_COMMENT = "Reply `decisis: QUESTION` to ask or object. A maintainer can reply `decisis: dismiss REASON`."
_FOOTER_OF_SUMMARY = (
    "<sub>To ask about a finding or object to it, reply `decisis: QUESTION`, or here `decisis: KEY QUESTION`. "
    "A maintainer settles one by replying `decisis: dismiss REASON`, or here with `decisis: dismiss KEY REASON`.</sub>"
)
_FOOTER_OF_REVIEW = (
    "<sub>Each is said once, and the summary comment shows whether it is still open. "
    "With the key that follows its place, comment `decisis: KEY QUESTION` to ask or object; "
    "a maintainer settles it with `decisis: dismiss KEY REASON`.</sub>"
)


class NewFinding(NamedTuple):
    finding: PublicFinding
    record: Entry
    """What the review's marker keeps of it. Its id is the finding's key."""
    other_places: tuple["NewFinding", ...] = ()

    @property
    def places(self) -> tuple["NewFinding", ...]:
        return (self, *self.other_places)


class SummaryRow(NamedTuple):
    """A posted place in the summary."""

    key: str
    state: str
    entry: Entry
    title: str
    grade: Grade
    note: str = ""


class SummaryFinding(NamedTuple):
    """The places that were posted under one key."""

    key: str
    places: Sequence[SummaryRow]

    @property
    def foremost(self) -> SummaryRow:
        """The place whose state is the finding's: it is open while any is, and fixed only when all are."""
        return min(self.places, key=lambda row: (row.state != "open", row.state == "fixed", -row.grade.weight))


def inline_body(item: NewFinding, site: Site) -> str:
    finding, key = item.finding, item.record.id
    state: dict[str, object] = {"key": key}
    if not site.forge.stores_reviews_whole:
        state["findings"] = [place.record.to_json() for place in item.places]
    blocks = [marker("finding", state), _title(finding), *_details(finding, site)]
    blocks.append(_suggestion_block(finding, site.forge))
    which = " That settles every place; with a key from the list, only that one." if item.other_places else ""
    how = f"<sub>{key} · {_FOOTER_OF_COMMENT}{which}</sub>"
    return "\n\n".join(filter(None, [*blocks, *_other_places(item), how]))


def review_body(
    opening: str, records: Sequence[Entry], in_body: Sequence[NewFinding], site: Site, *, in_full: int
) -> str:
    """`records` are of all its places, also those inline. The first `in_full` of `in_body` have their explanation."""
    blocks = [marker("review", {"findings": [record.to_json() for record in records]}), opening]
    for item in in_body[:in_full]:
        blocks += [f"#### {_title(item.finding)}", _place(item), *_details(item.finding, site)]
        blocks += [_code_block(item.finding), *_other_places(item)]
    in_brief = [f"- {_title(item.finding)} {', '.join(map(_place, item.places))}" for item in in_body[in_full:]]
    if in_brief:
        blocks += ["#### With no room for details, which the run's report has", "\n".join(in_brief)]
    if in_body:
        blocks.append(_FOOTER_OF_REVIEW)
    return "\n\n".join(filter(None, blocks))


def opening(head: str, scope: str, new: Sequence[Severity], *, is_first: bool) -> str:
    counts = Counter(new)
    tally = ", ".join(f"{number} {label(severity)}" for severity, number in counts.items())
    found = f"{count(len(new), 'finding' if is_first else 'new finding')}: {tally}." if new else ""
    nothing = "No finding is posted." if is_first else "A finding that was posted earlier is open."
    return f"**Decisis** at {span(head[:10])}. {found or nothing} {markdown(scope)}".rstrip()


def _title(finding: PublicFinding) -> str:
    return f"**{label(finding.severity).capitalize()}:** {markdown(clip(unnumbered_title(finding.title), 200))}"


def _place(item: NewFinding) -> str:
    return f"{span(str(Anchor(item.finding.path, item.finding.start, item.finding.end)))} · {item.record.id}"


def _other_places(item: NewFinding) -> Iterator[str]:
    """All are named. The first few also have what is particular to them."""
    rows = [f"- {_place(other)}" for other in item.other_places]
    for index, other in enumerate(item.other_places[:_MOST_PLACES_IN_FULL]):
        rows[index] += _particulars(other.finding, item.finding)
    if rows:
        yield from (f"**Also at {count(len(rows), 'other place')}:**", "\n".join(rows))


def _particulars(place: PublicFinding, first: PublicFinding) -> str:
    title = unnumbered_title(place.title)
    text = "" if title == unnumbered_title(first.title) else f" · {_one_line(title, 200)}"
    # The breaches of a rule explain themselves, while one defect can do another harm in each place.
    if not place.rule_id and place.explanation not in ("", first.explanation):
        text += f" · {_one_line(place.explanation, 600)}"
    if block := _code_block(place):
        return text + "\n" + indent(block, "  ")
    return text + ("" if place.suggestion == first.suggestion else f" · **Fix:** {_one_line(place.suggestion, 300)}")


def _one_line(text: str, most: int) -> str:
    return markdown(clip(squeeze(text), most))


def _details(finding: PublicFinding, site: Site) -> Iterator[str]:
    yield (
        "The details are kept out of this comment; the run has them."
        if finding.is_withheld
        else markdown(finding.explanation)
    )
    if finding.rule_place:
        quoted = f"> {markdown(finding.rule_quote)}\n>\n" if finding.rule_quote else ""
        yield f"{quoted}> {_linked(finding.rule_place, site)} · {span(finding.rule_id or '')}"
    yield finding.suggestion and f"**Fix:** {markdown(clip(finding.suggestion, 2_000))}"


def _linked(place: str, site: Site) -> str:
    """A shared rule is a link if it is on the same site, which then decides who may read it."""
    web = urlsplit(site.web)
    # Over ssh, an address does not have the site's own path.
    prefix = rf"{re.escape(web.hostname or '')}(?:{re.escape(web.path)})?/(?:[^@]*?/)??"
    name = rf"(?:[^/@]+/){{1,{site.forge.repo_depth - 1}}}[^/@]+"
    if not (found := re.fullmatch(rf"{prefix}({name})@([0-9a-f]{{12}})/(.+):(\d+)", place)):
        return span(place)
    repo, commit, path, line = (quote(part, errors="replace") for part in found.groups())
    return f"[{span(place)}]({site.web}/{repo}/{site.forge.file_path}/{commit}/{path}#L{line})"


def _code_block(finding: PublicFinding) -> str:
    """One click can apply a replacement only at an inline comment's own lines. Elsewhere it is merely shown."""
    code = finding.replacement
    if not code or plain(code) != code or len(code) > _LONGEST_REPLACEMENT:
        return ""
    return fenced(code.split("\n")) + f"\n{_TESTED}" * finding.is_tested


def _suggestion_block(finding: PublicFinding, forge: Forge) -> str:
    """Empty where escaping would change it: one click commits this code."""
    code = finding.replacement
    if code is None or plain(code) != code or len(code) > LONGEST_BODY // 3:
        return ""
    if not (tag := forge.suggestion_tag(finding.end - finding.start + 1)):
        return _code_block(finding)
    return (fenced(code.split("\n"), tag) if code else f"```{tag}\n```") + f"\n{_TESTED}" * finding.is_tested


def summary_body(
    state: dict[str, object], head: str, scope: str, findings: Sequence[SummaryFinding], notes: Sequence[str]
) -> str:
    counts = Counter(finding.foremost.state for finding in findings)
    tally = ", ".join(f"{counts[name]} {name}" for name in _STATE_ORDER if counts[name])
    findings = sorted(findings, key=lambda finding: _rank(finding.foremost))
    top = [
        marker("summary", state),
        f"### Decisis: {tally or 'no finding posted'}",
        f"At {span(head[:10])}. {markdown(scope)}".rstrip(),
    ]
    foot = [*map(markdown, notes), *([_FOOTER_OF_SUMMARY] if counts["open"] else [])]
    shown = _MOST_ROWS
    while len(body := "\n\n".join(filter(None, [*top, _table(findings, shown), *foot]))) > LONGEST_BODY and shown:
        shown //= 2
    return body


def _rank(row: SummaryRow) -> tuple[int, int, Anchor]:
    return _STATE_ORDER.index(row.state), -row.grade.weight, row.entry.anchor


def _table(findings: Sequence[SummaryFinding], shown: int) -> str:
    if not findings:
        return ""
    lines = ["| State | Finding | Where | Key |", "|---|---|---|---|"]
    lines += (line for finding in findings[:shown] for line in _lines(finding))
    if len(findings) > shown:
        lines.append(f"\n{count(len(findings) - shown, 'further finding is', 'further findings are')} not listed.")
    return "\n".join(lines)


def _lines(finding: SummaryFinding) -> Iterator[str]:
    """Its own, and below it one for the places that have fared otherwise."""
    foremost, alike = finding.foremost, defaultdict(list)
    for row in sorted(finding.places, key=lambda row: row is not foremost):
        alike[_state(row)].append(span(str(row.entry.anchor) if row.state == "open" else row.entry.anchor.path))
    for index, (state, places) in enumerate(alike.items()):
        where = first_few(list(dict.fromkeys(places)), _MOST_PLACES_IN_FULL)
        if index:
            yield _line([f"↳ {state}", f"{count(len(places), 'place')} of the above", where, ""])
        else:
            yield _line([state, markdown(clip(foremost.title, 160)), where, finding.key])


def _state(row: SummaryRow) -> str:
    state = f"**Open**, {label(row.grade.severity)}" if row.state == "open" else row.state.capitalize()
    return f"{state} {markdown(row.note)}".rstrip()


def _line(cells: Sequence[str]) -> str:
    # A bar ends a cell even inside a code span.
    return "| " + " | ".join(cell.replace("\\|", "|").replace("|", "│") for cell in cells) + " |"
