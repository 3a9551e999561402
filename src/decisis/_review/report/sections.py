"""A whole review as blocks, for `-v`. The page and the short report take sections from here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from decisis._core.severity import Category
from decisis._core.text import count
from decisis._findings.finding import Finding, Lens, RejectionKind
from decisis._findings.report import matrix_section, place_of, reason_in_words, without_markup
from decisis._knowledge.ranking.summary import DocumentSummary
from decisis._output.blocks import (
    Block,
    Cards,
    Headline,
    Paragraph,
    QuotedSource,
    Ranking,
    Section,
    Tone,
    bullet_section,
    capped,
)
from decisis._review.report import summary
from decisis._review.report.answers import answer_section
from decisis._review.report.findings import card_of
from decisis._review.report.summary import names
from decisis._review.result import EntrySummary, FileState, Report
from decisis._run.report import failures_and_pending, usage_line
from decisis._run.status import RunStatus

_MOST_FINDINGS = 50
_MOST_QUOTED_DOCUMENTS = 5
_TONES: dict[RunStatus, Tone] = {RunStatus.INCOMPLETE: "bad", RunStatus.WAITING: "warn"}


def blocks(report: Report, form: str) -> Iterator[Block]:
    yield from up_to_the_findings(report, form)
    yield hint(report)
    if report.matrix:
        yield requirements(report)
    is_all_there_is = form == "text" and report.command == "context"
    yield knowledge(report)._replace(title="") if is_all_there_is else knowledge(report)
    yield from closing(report)
    yield Paragraph(summary.round_line(report), "dim")
    yield Paragraph(summary.next_step(report), "dim")


def up_to_the_findings(report: Report, form: str) -> Iterator[Block]:
    yield Headline(report.command, summary.headline(report), _TONES.get(report.status, "plain"))
    yield from opening(report)
    if findings := report.findings[:_MOST_FINDINGS]:
        yield Section("Findings", [cards(findings, form)])
    yield Paragraph(summary.more_findings(report, _MOST_FINDINGS))


def cards(findings: Iterable[Finding], form: str) -> Cards:
    """Markdown is pasted and published, and the test of a vulnerability is an exploit."""
    return Cards([card_of(each, with_test=form == "text" or each.category != Category.SECURITY) for each in findings])


def hint(report: Report, *ids: str) -> Paragraph:
    return Paragraph(f"{summary.how_to_fix(report, *ids)} {summary.how_to_dismiss(report)}".strip(), "dim")


def opening(report: Report) -> list[Section]:
    return [
        *failures_and_pending(capped(report.failures), report.pending),
        bullet_section("Requests", _planned(report)),
    ]


def requirements(report: Report) -> Section:
    rows = report.matrix
    built, tested = sum(bool(row.implementation) for row in rows), sum(bool(row.test) for row in rows)
    if report.status in (RunStatus.CHECKS_ONLY, RunStatus.WAITING):
        traced = f"the code mentions {built:,} by id and the tests {tested:,}. It takes a model to trace the rest."
    else:
        traced = f"{built:,} can be traced to code and {tested:,} to a test."
    whole = f"{count(len(rows), 'requirement')} in {names(report.against)}"
    return matrix_section("Requirements", rows, f"Of {whole}, {traced}")


def knowledge(report: Report) -> Section:
    to_quote = _documents_to_quote(report)
    sources = [_document(each, len(report.files), is_quoted=each.path in to_quote) for each in report.knowledge]
    return Section("Knowledge that bears on this", [Ranking(sources)] if sources else [], len(sources))


def earlier_findings(report: Report) -> Iterator[Section]:
    yield from map(answer_section, report.answers)
    if ledger := report.ledger:
        yield _entries("Fixed" if ledger.is_written else "Fixed (the ledger was not written)", ledger.fixed)
        yield _entries("Still open, though not raised again", ledger.still_open)
    yield _entries("Carried over from the plan's ledger", report.carried_over)


def closing(report: Report, *, with_rejections: bool = True) -> Iterator[Section]:
    yield from earlier_findings(report)
    if with_rejections:
        yield bullet_section("Dismissed", capped(_dismissed(report)))
    yield bullet_section(
        "Outdated", capped(f"`{place_of(stale.path, stale.line)}` {stale.signal}" for stale in report.outdated)
    )
    yield bullet_section("Waivers", capped(_waivers(report)))
    if report.touched:
        yield bullet_section("The change edits the rules", [f"The base's version was used of {names(report.touched)}."])
    if with_rejections:
        yield bullet_section("Dropped: claimed by a model, and not borne out", capped(_not_borne_out(report)))
    yield bullet_section("Written to the store, for you to keep or delete", capped(_written(report)))
    yield bullet_section("Tickets", summary.tickets_read(report))
    yield bullet_section("Warnings", capped(report.warnings))
    if report.command == "review" and report.files:
        yield bullet_section("What was and was not reviewed", [*_files(report), *_coverage(report)])


def _planned(report: Report) -> Iterator[str]:
    if report.planned is None:
        return
    for request in report.planned:
        guess = "" if request.is_exact else " (a guess, until the documents are read)"
        yield f"{request.role}: {request.subject}, about {request.tokens:,} tokens{guess}"
    requests, tokens = count(len(report.planned), "request"), sum(request.tokens for request in report.planned)
    yield f"In all: {requests}, about {tokens:,} input tokens; {report.usage.cached} more are in the cache."
    yield "Look-ups, and the challenge of any findings, come on top."


def _documents_to_quote(report: Report) -> set[str]:
    """Whose sentences to show: only what no model has judged, and no finding quotes already."""
    if report.status is not RunStatus.CHECKS_ONLY or report.planned is not None:
        return set()
    cited = {finding.citation.source for finding in report.findings if finding.citation}
    cited |= set(report.against if report.matrix else ())
    paths = [document.path for document in report.knowledge if document.says and document.path not in cited]
    if report.command == "context":
        return set(paths)
    strong = [document.path for document in report.knowledge if document.path in paths and document.relevance != "LOW"]
    return set((strong or paths[: 0 if cited else 2])[:_MOST_QUOTED_DOCUMENTS])


def _document(document: DocumentSummary, changed_files: int, *, is_quoted: bool) -> QuotedSource:
    by = f" by {names(document.successors)}" if document.successors else ""
    singles_out_files = 0 < len(document.files) < changed_files
    return QuotedSource(
        document.path,
        document.title,
        standing="" if document.status == "accepted" else f"({document.status}{by})",
        reason=document.reason,
        quotes=[(sentence.line, without_markup(sentence.text)) for sentence in document.says] if is_quoted else [],
        relevance=document.relevance,
        bears_on=f"bears most on {names(document.files)}" if singles_out_files else "",
    )


def _entries(title: str, entries: tuple[EntrySummary, ...]) -> Section:
    """One row for the places of a finding that have fared alike."""
    alike = defaultdict(list)
    for entry in entries:
        alike[entry.place_of or entry.id, entry.remark].append(entry)
    rows = (
        [name, names([each.place for each in group if each.place]), group[0].claim, remark and f"({remark})"]
        for (name, remark), group in alike.items()
    )
    return bullet_section(title, capped(" ".join(filter(None, row)) for row in rows))


def _dismissed(report: Report) -> Iterator[str]:
    for rejection in report.rejected:
        if rejection.kind is RejectionKind.DISMISSED:
            yield f"`{rejection.path}:{rejection.line}` {rejection.title} ({reason_in_words(rejection)})"


def _not_borne_out(report: Report) -> Iterator[str]:
    for rejection in report.rejected:
        if rejection.kind not in (RejectionKind.DUPLICATE, RejectionKind.WAIVED, RejectionKind.DISMISSED):
            yield f"{rejection.title}: {rejection.reason}"


def _waivers(report: Report) -> Iterator[str]:
    for waiver in report.waivers:
        age = "added by this change" if waiver.is_new else "already there"
        yield f"`{waiver.path}:{waiver.line}` waives `{waiver.rule_id}` ({age}): {waiver.reason}"


def _written(report: Report) -> Iterator[str]:
    yield from (f"A proposed lesson: `{path}`" for path in report.written.lessons)
    yield from (f"A new source for `{path}`" for path in report.written.updated)


def _files(report: Report) -> Iterator[str]:
    for state in FileState:
        groups: dict[str | None, list[str]] = {}
        for file in report.files:
            if file.state is state:
                groups.setdefault(file.reason, []).append(file.path)
        for reason, paths in groups.items():
            # A file that failed is always named.
            named = ", ".join(f"`{path}`" for path in paths) if state is FileState.FAILED else names(paths)
            yield f"{count(len(paths), 'file')} {state}{f' ({reason})' if reason else ''}: {named}"


def _coverage(report: Report) -> Iterator[str]:
    coverage = report.coverage
    checks = [count(coverage.rules_checked, "rule check")] if coverage.rules_checked else []
    if Lens.KNOWLEDGE in report.lenses:
        checks += ["plain prohibitions", "outdated references"]
    yield f"Checks run: {', '.join([*checks, 'secrets'])}."
    if len(report.lenses) == 1:
        yield f"Only the {report.lenses[0]} lens was asked for."
    yield from (f"Not the default plan: {note}." for note in report.plan_notes)
    if report.older_outdated:
        files = count(report.older_outdated, "file that was", "files that were")
        yield f"These documents also name {files} gone before this change."
    if report.has_model:
        documents = f"{coverage.documents_judged} of {count(coverage.documents, 'document')}"
        if coverage.documents or coverage.rules_judged:
            yield f"Judged by the model: {count(coverage.rules_judged, 'rule')}; read for rules: {documents}."
        yield usage_line(report.usage)
    if not report.has_store and report.usage.calls:
        yield "There is no store, so no lesson is proposed; `decisis init` makes one."
    if report.folder:
        yield f"The run folder: `{report.folder}`"
