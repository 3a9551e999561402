"""A review as people get it unless they ask for more, and as a hook gives it. No failure or skip is left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from decisis._core.text import count, first_few
from decisis._findings.report import place_of
from decisis._output.blocks import Block, Bullets, Paragraph, Section, bullet_section, capped
from decisis._review.dismissals.summary import DismissalOrigin
from decisis._review.report import sections, summary
from decisis._review.result import FileState, Report
from decisis._run.report import usage_line

_MOST_ROWS = 3
_ROOM_IN_A_ROW = 96


def blocks(report: Report, form: str) -> Iterator[Block]:
    yield from sections.up_to_the_findings(report, form)
    yield sections.hint(report)
    if report.matrix:
        yield sections.requirements(report)
    yield from sections.earlier_findings(report)
    notes = list(_notes(report))
    yield bullet_section("Worth knowing", [*_knowledge(report, max(1, _MOST_ROWS - len(notes))), *notes])
    yield Paragraph(summary.round_line(report), "dim")
    yield Paragraph(_coverage(report), "dim")
    yield Paragraph(summary.next_step(report), "dim")


def passed_hook(report: Report) -> str:
    """One line."""
    parts, warnings = [summary.headline(report)], report.warnings
    if warnings:
        parts.append(f"Warning{f' 1 of {len(warnings):,}' if warnings[1:] else ''}: {warnings[0].rstrip('.')}.")
    if report.findings or warnings[1:]:
        parts.append(f"See `decisis {'show' if report.findings else 'hook -v'}`.")
    return " ".join(parts)


def blocked_hook(report: Report, form: str) -> Iterator[Block]:
    yield from sections.up_to_the_findings(report, form)
    yield bullet_section("Worth knowing", _notes(report))
    yield Paragraph(_coverage(report) if report.findings else "", "dim")
    yield ways_on(report)


def ways_on(report: Report) -> Section:
    """From a hook that blocks."""
    ways = [] if report.is_finished else ["Mend what failed, and try again."]
    if report.findings:
        first, command = report.findings[0], summary.fix_command(report.findings, report)
        ways.append(f"Mend it{f', by hand or with `{command}`' if command else ''}, and `git add` the result.")
        ways.append(f"If it is wrong: `decisis dismiss {first.short_id} --reason WHY`, and `git add` what that writes.")
        if first.rule_id and report.record and first.rule_id not in report.record.unwaivable:
            ways.append(f"To waive the rule here, add a comment: `decisis: allow {first.rule_id} -- WHY`.")
    return Section("To go on", [Bullets([*ways, "To skip the hooks this once, give git `--no-verify`."])])


def _knowledge(report: Report, most: int) -> list[str]:
    """What surely bears on the change, unless a finding has quoted it."""
    cited = {finding.citation.source for finding in report.findings if finding.citation}
    rows = []
    for document in (each for each in report.knowledge if each.tie and each.path not in cited):
        standing = "" if document.status == "accepted" else f" ({document.status})"
        plain = f"`{document.path}`{standing}: {document.tie}"
        titled = f"`{document.path}`{standing}, “{document.title}”: {document.tie}"
        rows.append(titled if document.title and len(titled) <= _ROOM_IN_A_ROW else plain)
    if len(rows) <= most:
        return rows
    return [*rows[: most - 1], f"{len(rows) - most + 1:,} {'more ' if most > 1 else ''}documents bear on this."]


def _notes(report: Report) -> Iterator[str]:
    yield from summary.tickets_read(report)
    if report.outdated:
        stale, among = report.outdated[0], f" (1 of {len(report.outdated):,})" if report.outdated[1:] else ""
        yield f"Outdated{among}: `{place_of(stale.path, stale.line)}` {stale.signal}"
    added = (waiver for waiver in report.waivers if waiver.is_new)
    yield from capped(f"`{each.path}:{each.line}` waives `{each.rule_id}`: {each.reason}" for each in added)
    dismissals = (each for each in report.dismissals if each.origin is not DismissalOrigin.BASE)
    yield from capped(f"Dismissed at `{each.path}:{each.line}`: {each.reason}" for each in dismissals)
    if report.touched:
        yield f"The change edits {_names(report.touched, 1)}, and was judged without that edit."
    if written := [*report.written.lessons, *report.written.updated]:
        yield f"Written to the store: {_names(written)}. `decisis proposals` lists what is new."
    yield from capped(f"Warning: {warning}" for warning in report.warnings)


def _coverage(report: Report) -> str:
    """`_cli/destination.py` knows a report by this line."""
    if not report.files:
        return ""
    groups = defaultdict(list)
    for file in report.files:
        is_left = file.state in (FileState.SKIPPED, FileState.FAILED)
        groups[file.state, file.reason if file.state is FileState.SKIPPED else None, is_left].append(file.path)
    parts = []
    for (state, reason, is_left), paths in sorted(groups.items(), key=lambda group: group[0][2]):
        # A file that failed is always named.
        named = _names(paths, len(paths) if state is FileState.FAILED else 1)
        details = f" ({reason}: {named})" if reason else f" ({named})" if is_left else ""
        done = "only checked" if state is FileState.CHECKED and report.has_model else state
        parts.append(f"{count(len(paths), 'file')} {done}{details}")
    if report.left_out_by_filter:
        parts.append(f"{report.left_out_by_filter:,} outside the paths given")
    lens = f" Only the {report.lenses[0]} lens was used." if len(report.lenses) == 1 else ""
    usage = f" {usage_line(report.usage)}" if report.has_model else ""
    return f"Coverage: {', '.join(parts)}.{lens}{usage} `-v` shows more."


def _names(paths: Sequence[str], most: int = 2) -> str:
    return first_few([f"`{path}`" for path in paths], most)
