"""The report of `why`: its blocks, and its JSON."""

from collections.abc import Iterator
from dataclasses import asdict
from itertools import groupby
from typing import Any

from decisis._core.text import count
from decisis._output.blocks import Block, Code, Headline, Paragraph, QuotedSource, Section, Sources, bullet_section
from decisis._output.formats import Format, write
from decisis._run.report import failures_and_pending, how_to_answer, usage_line
from decisis._run.status import RunStatus
from decisis._upkeep.why.result import BackedClaim, FoundSource, SourceKind, WhyResult

_MOST_DROPPED = 10
_HEADINGS = {
    SourceKind.KNOWLEDGE: "Knowledge",
    SourceKind.COMMENT: "Comments",
    SourceKind.COMMIT: "Commits",
}


def render(why: WhyResult, form: Format) -> str:
    return write(form, _blocks(why), lambda: _as_json(why))


def _blocks(why: WhyResult) -> Iterator[Block]:
    yield Headline("why", _headline(why))
    yield Code([(str(line.line), line.text) for line in why.code])
    yield from failures_and_pending(why.failures, why.pending)
    yield bullet_section("Answer", (_claim(claim, why) for claim in why.claims))
    for heading, sources in groupby(why.sources, _heading):
        yield Section(heading, [Sources([_quoted(source) for source in sources])])
    yield bullet_section(
        "Dropped from the answer", (f"{claim.text} ({claim.reason})" for claim in why.rejected[:_MOST_DROPPED])
    )
    yield bullet_section("Notes", [*why.notes, usage_line(why.usage)] if why.usage.calls else why.notes)
    if why.status is RunStatus.WAITING:
        yield Paragraph(how_to_answer(why.run))
    elif not (why.sources or why.failures):
        yield Paragraph("Try the code's own words, or a PATH:LINE. `decisis record` saves what you find out.")


def _heading(source: FoundSource) -> str:
    return _HEADINGS.get(source.kind) or f"{source.pull_name.capitalize()}s"


def _headline(why: WhyResult) -> str:
    found = count(len(why.sources), "source")
    if why.status is RunStatus.WAITING:
        return f"WAITING for the model's answer. {found} on: {why.query}"
    if why.status is RunStatus.INCOMPLETE:
        return f"INCOMPLETE. {found} on: {why.query}"
    if not why.sources:
        return f"Nothing was found on: {why.query}"
    if why.status is RunStatus.COMPLETE and not why.claims:
        return f"The sources back up no answer. {found} on: {why.query}"
    return f"{found} on: {why.query}"


def _claim(claim: BackedClaim, why: WhyResult) -> str:
    """Whatever the model says, a source that is not in force is marked."""
    caveat = next(source.status_note for source in why.sources if source.ref == claim.source)
    return f"{claim.text} (`{claim.source}`{f', {caveat}' if caveat else ''}: “{claim.quote}”)"


def _quoted(source: FoundSource) -> QuotedSource:
    quotes = [(quote.line, quote.text) for quote in source.quotes]
    return QuotedSource(source.ref, source.title, source.status_note, source.byline, quotes)


def _source_json(source: FoundSource) -> dict[str, Any]:
    fields = asdict(source) | {"quotes": [quote._asdict() for quote in source.quotes]}
    del fields["pull_name"]
    return fields


def _as_json(why: WhyResult) -> dict[str, Any]:
    return {
        "schema": "decisis.why.v1",
        "run": why.run,
        "status": why.status,
        "query": why.query,
        "code": [line._asdict() for line in why.code],
        "claims": [claim._asdict() for claim in why.claims],
        "sources": list(map(_source_json, why.sources)),
        "rejected": [claim._asdict() for claim in why.rejected],
        "notes": why.notes,
        "failure": "; ".join(why.failures) or None,
        "pending": [request._asdict() for request in why.pending],
        "usage": why.usage.to_json(),
    }
