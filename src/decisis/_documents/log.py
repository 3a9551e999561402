"""The decisions log: a dated entry for each review, on top of `decisions.md`."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from pathlib import Path

from decisis._core.journal import write_own
from decisis._core.lock import exclusive_folder
from decisis._core.text import SavedFile, clip
from decisis._documents.inputs import DocumentInputs
from decisis._documents.result import WAITING, DocumentResult, tally_of
from decisis._knowledge.formats.frontmatter import split_front_matter
from decisis._knowledge.formats.outline import outline
from decisis._output.escape import markdown, span
from decisis._repo.workspace import would_be_tracked

_MOST_CLAIMS = 5


def log_review(inputs: DocumentInputs, result: DocumentResult) -> None:
    """Unless there is no log, or nothing new to say."""
    if not (path := inputs.log) or result.why_unreviewed == WAITING:
        return
    if not result.is_repeat or result.choice or result.failures or _lacks_round(path, result):
        _add_entry(path, _for_public(result) if inputs.shows_confidential and would_be_tracked(path) else result)


def _for_public(result: DocumentResult) -> DocumentResult:
    return replace(result, entries={name: entry.public for name, entry in result.entries.items()}, rejected=())


def _add_entry(path: Path, result: DocumentResult) -> None:
    """Every other byte of the file is kept."""
    with exclusive_folder(path.parent):
        old = SavedFile.of(path.read_bytes() if path.exists() else b"# Decisions\n\n")
        lines, top = old.text.split("\n"), _top_of_entries(old.text)
        below = "\n".join(lines[top - 1 :])
        above = old.text.removesuffix(below)
        gap = "\n" if above and not above.replace("\r", "").endswith("\n\n") else ""
        entry = old.with_line_ends(gap + "\n".join(_entry_lines(result)) + "\n\n")
        write_own(path, old.encode(above + entry + below), needs_journal=False)


def _top_of_entries(text: str) -> int:
    """The line below the front matter, the title and its introduction."""
    front = split_front_matter(text, "decisions.md")
    blocks, end = outline(front.body, front.body_line), text.count("\n") + 2
    first_line = text.split("\n")[blocks[0].line - 1] if blocks else ""
    if not first_line.startswith("# "):
        return front.body_line
    return next((block.line for block in blocks[1:] if block.kind in ("heading", "item")), end)


def _lacks_round(path: Path, result: DocumentResult) -> bool:
    """A run that was killed may have closed a round, and not logged it."""
    if not (result.decision and result.has_ledger):
        return False
    entries = SavedFile.of(path.read_bytes() if path.exists() else b"").text.split("\n### ")
    return not any(span(result.path) in entry and f"- Round {result.decision.round}:" in entry for entry in entries)


def _entry_lines(result: DocumentResult) -> Iterator[str]:
    verdict = f"NOT REVIEWED ({result.why_unreviewed})" if result.why_unreviewed else result.verdict or "INCOMPLETE"
    yield f"### {date.today()} — Review: {result.kind} {span(result.path)}\n"
    yield f"- Verdict: {markdown(verdict)}"
    tally = tally_of(result.counted_entries, str)  # The log is Sage's file, and keeps its words.
    yield f"- Findings: {tally or ('the gates raised none' if result.why_unreviewed else 'none')}"
    for entry in result.counted_entries[:_MOST_CLAIMS]:
        name = f"{entry.id} " if result.has_ledger else ""
        yield f"  - {name}({entry.grade}) {markdown(clip(entry.masked_claim, 200))}"
    unplaced = [claim for claim in result.rejected if claim.line is None][:_MOST_CLAIMS]
    yield from (f"- Not borne out: {markdown(clip(f'{claim.title} {claim.reason}', 400))}" for claim in unplaced)
    if result.decision and result.has_ledger:
        yield f"- Round {result.decision.round}: {result.decision.action}, as {markdown(result.decision.reason)}"
    yield from (f"- Failed: {markdown(failure)}" for failure in result.later_failures)
    deferred = f"; deferred {', '.join(result.deferred_now)}" if result.deferred_now and result.has_ledger else ""
    yield f"- Choice: {result.choice or 'none'}{deferred}"
