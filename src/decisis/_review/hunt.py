"""The defect lens: each model reviews the whole change alone, and sees nothing of the others."""

from collections.abc import Sequence
from functools import partial

from decisis._core.text import clip, count, squeeze
from decisis._knowledge.rules import Rule
from decisis._models.client import Client
from decisis._models.protocol import NoAnswerError, TooLongError
from decisis._models.roles import HUNT
from decisis._review.brief import Brief
from decisis._review.claims import defect_to_finding
from decisis._review.desk import Desk
from decisis._review.parts import pack
from decisis._review.risks import is_sensitive

_PART_SIZE = 70_000
"""Smaller than a comparison's part: a hunter must trace every line, and the surroundings come on top."""
_FOCUS = "This is a large change. Report only `security`, `bug`, `runtime_error` and `tests` findings.\n"


async def hunt(desk: Desk, hunters: Sequence[Client], decisions: tuple[Rule, ...]) -> None:
    change, around = desk.ground.change, desk.surroundings
    parts = pack([around.widened(file) for file in change.readable], _PART_SIZE)
    # If the budget runs out, it is not the sensitive files that go unread.
    parts.sort(key=lambda part: not any(is_sensitive(piece.file.path) for piece in part))
    briefs = [Brief(part, decisions, change, around.related(part), desk.ground.spec.risks) for part in parts]
    await desk.side_by_side("Hunting defects", (_hunt(desk, hunter, brief) for brief in briefs for hunter in hunters))


async def _hunt(desk: Desk, hunter: Client, brief: Brief) -> None:
    is_focused = desk.plan.is_focused
    try:
        answer = await desk.ask(hunter, HUNT, brief.text + _FOCUS * is_focused)
    except NoAnswerError as error:
        smaller = brief.smaller() if isinstance(error, TooLongError) else []
        for each in smaller:
            await _hunt(desk, hunter, each)
        if not smaller:
            desk.outcome.miss(error, f"{hunter.label} hunting in {count(len(brief.paths), 'file')}", brief.paths)
        return
    desk.outcome.reviewed_paths.update(brief.paths)
    desk.outcome.strengths += (clip(squeeze(text), 300) for text in answer.strengths[:3] if text.strip())
    for defect in answer.findings:
        convert = partial(defect_to_finding, defect, brief.decisions, desk.ground, hunter.label, is_focused=is_focused)
        desk.admit(defect, hunter.label, convert)
