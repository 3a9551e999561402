"""The report of `learn`: its blocks, and its JSON."""

from collections.abc import Iterator
from typing import Any

from decisis._core.severity import Severity
from decisis._core.text import clip, count
from decisis._output.blocks import Block, Card, Cards, Headline, Paragraph, bullet_section
from decisis._output.formats import Format, write
from decisis._run.report import failures_and_pending, how_to_answer, usage_line
from decisis._upkeep.learn.proposer import OVER_THE_LIMIT, LearnResult, Proposal
from decisis._upkeep.proposals import HOW_TO_DECIDE

_ACTIONS = {"update": "new source", "conflict": "conflict"}


def render(result: LearnResult, form: Format) -> str:
    return write(form, _blocks(result), lambda: _as_json(result))


def _blocks(result: LearnResult) -> Iterator[Block]:
    yield Headline("learn", _headline(result))
    yield Cards([_card(proposal) for proposal in result.proposals])
    yield from failures_and_pending(result.failures, result.pending)
    yield bullet_section("Not proposed", (_dropped(reason, times) for reason, times in result.dropped.most_common()))
    yield bullet_section("Notes", [*result.notes, usage_line(result.usage)] if result.usage.calls else result.notes)
    if result.pending:
        yield Paragraph(how_to_answer(result.run))
    elif any(proposal.id for proposal in result.proposals):
        yield Paragraph(HOW_TO_DECIDE, "dim")


def _headline(result: LearnResult) -> str:
    if result.pending:
        return f"WAITING for {count(len(result.pending), 'answer')}; nothing is proposed yet."
    nouns = {"commits": "new commit", "files": "file", "pulls": result.pull_noun}
    read = ", ".join(count(times, nouns[name]) for name, times in result.read.items() if times)
    parts = [
        "INCOMPLETE." if result.failures else "",
        "Dry run: nothing was written." if result.dry_run else "",
        f"{count(len(result.proposals), 'proposal')}." if result.proposals else "Nothing new to propose.",
        f"Read {read}." if read else "",
    ]
    return " ".join(filter(None, parts))


def _card(proposal: Proposal) -> Card:
    return Card(
        Severity.SHOULD_FIX if proposal.action == "conflict" else Severity.MINOR,
        _ACTIONS.get(proposal.action, proposal.kind),
        f"{proposal.id}  {proposal.title}" if proposal.id else proposal.title,
        proposal.path or "not written",
        ", ".join(str(source._replace(ref=source.ref[:10])) for source in proposal.sources[:3]),
        summary=clip(proposal.text, 400),
    )


def _dropped(reason: str, times: int) -> str:
    return f"{count(times, 'candidate')}: {reason}" + (
        "; `decisis learn --more` proposes the next" if reason == OVER_THE_LIMIT else ""
    )


def _as_json(result: LearnResult) -> dict[str, Any]:
    return {
        "schema": "decisis.learn.v1",
        "run": result.run,
        "status": result.status,
        "dry_run": result.dry_run,
        "read": result.read,
        "proposals": [
            proposal._asdict() | {"id": proposal.id, "sources": [source.fields for source in proposal.sources]}
            for proposal in result.proposals
        ],
        "dropped": result.dropped,
        "notes": result.notes,
        "failures": result.failures,
        "pending": [request._asdict() for request in result.pending],
        "usage": result.usage.to_json(),
    }
