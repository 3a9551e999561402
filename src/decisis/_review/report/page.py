"""A review as a page: the masked diff, with each finding under the last of its lines."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from decisis._core.severity import Severity
from decisis._core.text import count
from decisis._findings.finding import Axes, Finding, Proof
from decisis._findings.report import rejections_table
from decisis._output import html
from decisis._output.blocks import Block, Card, Headline, Paragraph, Section, Tone
from decisis._output.markup import Content, Markup, el, labelled, literal, prose, table, tag
from decisis._repo.anchor import Anchor
from decisis._repo.change import ChangedFile
from decisis._repo.diff import DiffLine
from decisis._review.report import sections, summary
from decisis._review.report.findings import card_of, label
from decisis._review.result import FileResult, FileState, Report
from decisis._run.status import RunStatus

MOST_FINDINGS = 500
MOST_LINES = 20_000
_LONGEST_LINE = 1_000
_MOST_OPEN_LINES = 400
_LINES_AROUND = 4
_FEWEST_FOLDED = 8
_ROWS_IN_BLOCK = 100
_KINDS = {"+": "add", "-": "del", " ": ""}
_STATE_TONES = {FileState.REVIEWED: "good", FileState.SKIPPED: "warn", FileState.FAILED: "bad"}
_AXIS_TONES = {"yes": "good", "no": "warn", "unknown": "plain"}


class _NumberedFinding(NamedTuple):
    number: int
    finding: Finding
    card: Card
    is_other_place: bool = False
    """Then `finding` is that place, which only points to the card."""


def render_html(report: Report) -> str:
    findings = [
        _NumberedFinding(number, numbered, _card(numbered, report))
        for number, numbered in enumerate(report.findings[:MOST_FINDINGS], 1)
    ]
    return html.write(_blocks(report, findings), [numbered.card for numbered in findings])


def _card(finding: Finding, report: Report) -> Card:
    """It leaves out its test, which stands among the evidence."""
    card = card_of(finding, with_test=False, most_places=MOST_FINDINGS)
    command = summary.fix_command([finding], report, finding.short_id)
    return card._replace(fields=[*card.fields, ("Run", f"`{command}`")]) if command else card


def _blocks(report: Report, findings: Sequence[_NumberedFinding]) -> Iterator[Block]:
    diffs = _diffs(report.record.change.by_path if report.record and report.command == "review" else {}, findings)
    yield Headline(report.command, summary.headline(report), _tone(report))
    yield Paragraph(summary.more_findings(report, MOST_FINDINGS))
    yield from sections.opening(report)
    yield Section("The change", list(diffs.values()))
    if report.matrix:
        yield sections.requirements(report)
    yield sections.knowledge(report)
    yield rejections_table(report.rejected)
    yield from sections.closing(report, with_rejections=False)
    if report.files:
        yield _files(report, list(diffs))
    steps = [
        summary.how_to_fix(report),
        summary.how_to_dismiss(report),
        summary.round_line(report),
        summary.next_step(report),
    ]
    yield Section("What next", [Paragraph(step) for step in steps if step])


def _tone(report: Report) -> Tone:
    if report.status is RunStatus.INCOMPLETE or report.counts[Severity.MUST_FIX]:
        return "bad"
    return "warn" if report.findings or not report.is_finished else "plain"


def _files(report: Report, drawn: Sequence[str]) -> Section:
    links = {path: f"#file-{n}" for n, path in enumerate(drawn)}
    rows = [_file(file, links.get(file.path)) for file in report.files]
    if report.command != "review":  # Nothing was reviewed, so no file has a state to tell.
        return Section("Files", [table(("File",), [row[:1] for row in rows])], len(rows))
    return Section("Files", [Paragraph(summary.scope(report)), table(("File", "State", "Change"), rows)], len(rows))


def _file(file: FileResult, link: str | None) -> list[Content]:
    return [
        el("a", literal(file.path), href=link) if link else literal(file.path),
        [tag(file.state, _STATE_TONES.get(file.state, "plain")), " ", prose(file.reason or "")],
        [file.change, " ", _tally(file.added, file.removed)],
    ]


def _diffs(files: Mapping[str, ChangedFile], findings: Sequence[_NumberedFinding]) -> dict[str, Markup]:
    """Files with findings come first, so they are the last to be cut for size. Their place is `file-N`."""
    by_path = defaultdict(list)
    for numbered in findings:
        by_path[numbered.finding.anchor.path].append(numbered)
        for place in numbered.finding.other_places[:MOST_FINDINGS]:
            by_path[place.anchor.path].append(numbered._replace(finding=place, is_other_place=True))
    room, shown = MOST_LINES, dict[str, Markup]()
    for path in dict.fromkeys([*by_path, *(path for path, file in files.items() if file.hunks)]):
        file = files.get(path) or ChangedFile(path, path)
        lines = list(file.lines)
        fits = len(lines) <= room
        room -= len(lines) if fits else 0
        is_open = bool(by_path[path]) or MOST_LINES - room <= _MOST_OPEN_LINES
        body = _diff(file, lines if fits else [], by_path[path])
        why = file.skipped if fits else f"its {len(lines):,} lines would take the page past {MOST_LINES:,}"
        note = el("p.omitted", f"The diff is left out: {why}.") if why else None
        heading = (
            _heading(file, len({numbered.number for numbered in by_path[path]}))
            if path in files
            else el("summary", literal(path))
        )
        shown[path] = el("details.file", heading, note, body, open=is_open, id=f"file-{len(shown)}")
    return shown


def _tally(added: int, removed: int) -> Markup:
    return el("span.tally", el("ins", f"+{added:,}"), " ", el("del", f"−{removed:,}"))


def _heading(file: ChangedFile, findings: int) -> Markup:
    name: Content = [None if file.old_path == file.path else [literal(file.old_path), " → "], literal(file.path)]
    facts = f"{count(findings, 'finding')} · {file.status} " if findings else f"{file.status} "
    return el("summary", el("span.name", name), el("span.meta", facts, _tally(file.count("+"), file.count("-"))))


def _diff(file: ChangedFile, lines: Sequence[DiffLine], findings: Sequence[_NumberedFinding]) -> Iterator[Content]:
    """A finding whose lines are not shown comes first. Lines that are far from every finding are folded."""
    cards, marked = defaultdict(list), set[int]()
    for numbered in findings:
        rows = _rows_of(numbered.finding.anchor, file, lines)
        drawn = _drawn(numbered, is_under_its_lines=bool(rows))
        if rows:
            cards[rows[-1]].append(drawn)
            marked.update(rows)
        else:
            yield drawn
    near = {n + step for n in marked for step in range(-_LINES_AROUND, _LINES_AROUND + 1)}
    for is_near, group in groupby(range(len(lines)), near.__contains__):
        run = list(group)
        drawn_rows = [[_gap(lines, n), _row(file, lines[n], is_marked=n in marked), cards.get(n)] for n in run]
        if is_near:
            yield drawn_rows
            continue
        # A browser lays out only the blocks that are in view.
        blocks = [el("div.block", drawn_rows[n : n + _ROWS_IN_BLOCK]) for n in range(0, len(run), _ROWS_IN_BLOCK)]
        is_folded = marked and len(run) >= _FEWEST_FOLDED
        yield el("details.fold", el("summary", count(len(run), "more line")), blocks) if is_folded else blocks


def _drawn(numbered: _NumberedFinding, *, is_under_its_lines: bool) -> Markup:
    number, finding, card, is_other_place = numbered
    if is_other_place:
        link = el("a", prose(card.title), href=f"#finding-{number}")
        return el(f"p.place.{card.severity}", literal(str(finding.anchor)), " is another place of: ", link)
    # Under its lines, a card repeats them only to set them beside a rule.
    is_repeated = is_under_its_lines and not card.rule
    return html.draw_card(number, card._replace(code=None) if is_repeated else card, _evidence(finding))


def _rows_of(anchor: Anchor, file: ChangedFile, lines: Sequence[DiffLine]) -> list[int]:
    """Empty unless the diff shows all of the anchor's code."""

    def first_at(number: int) -> int:
        return bisect_left(lines, number, key=lambda line: line.new)

    if not anchor.removed:
        rows = [n for n in range(first_at(anchor.start), first_at(anchor.end + 1)) if lines[n].tag != "-"]
        return rows if len(rows) > anchor.end - anchor.start else []
    last = max(1, len(file.new_lines))
    here = range(first_at(anchor.start), first_at(anchor.start + 2))
    gone = [n for n in here if lines[n].tag == "-" and min(lines[n].new, last) == anchor.start]
    texts, size = tuple(file.text_of(lines[n]) for n in gone), len(anchor.code)
    return next((gone[n : n + size] for n in range(len(gone)) if texts[n : n + size] == anchor.code), [])


def _gap(lines: Sequence[DiffLine], n: int) -> Content:
    between = lines[n].new - lines[n - 1].new - 1 if n else 0
    return el("div.gap", count(between, "unchanged line")) if between > 0 else None


def _row(file: ChangedFile, line: DiffLine, *, is_marked: bool) -> Markup:
    text = file.text_of(line)
    cut = len(text) - _LONGEST_LINE
    return el(
        f"div.row.{_KINDS[line.tag]}.{'marked' if is_marked else ''}",
        el("i", None if line.tag == "+" else str(line.old)),
        el("i", None if line.tag == "-" else str(line.new)),
        el("span", text[:_LONGEST_LINE], el("em", f" … {count(cut, 'more character')}") if cut > 0 else None),
    )


def _evidence(finding: Finding) -> Markup:
    axes = [(tag(f"{name}: {answer}", _AXIS_TONES[answer]), " ") for name, answer in finding.axes._asdict().items()]
    votes = ", ".join(f"{model}: {label(severity)}" for model, severity in finding.votes)
    rows: list[tuple[str, Content]] = [
        ("Found by", votes or ", ".join(finding.found_by)),
        ("Verifier", axes if finding.votes and finding.axes != Axes() else None),
        ("Checked", [_proof(proof) for proof in finding.proofs]),
    ]
    if test := finding.trial:
        texts = {"The test": test.code, "Command": test.command, "With change": test.on_head, "Before it": test.on_base}
        rows += [(name, el("pre", text.strip("\n"))) for name, text in texts.items() if text.strip()]
    heading = el("summary", f"Evidence: {finding.evidence.replace('_', ' ')}")
    return el("details.evidence", heading, labelled(rows), open=bool(finding.failing_test))


def _proof(proof: Proof) -> Markup:
    who = f"{proof.source or proof.by}{', in removed code' if proof.is_removed else ''}"
    return el("div", literal(f"{proof.path}:{proof.line}"), f" ({who}) ", prose(proof.note))
