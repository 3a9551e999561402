"""The hunt stage: each model reviews the whole change for defects, and sees nothing of the others."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from decisis._core.depth import Depth
from decisis._core.text import clip, count, squeeze
from decisis._findings.finding import Lens
from decisis._knowledge.rules.rule import Rule
from decisis._models.protocol import NoAnswerError, TooLongError
from decisis._models.roles.review import HUNT, HuntAnswer
from decisis._models.roles.role import ReplyClaim
from decisis._repo.change import ChangedFile
from decisis._repo.languages import is_test
from decisis._review.incremental.per_file import CachedFile, PerFileCache
from decisis._review.plan import is_sensitive
from decisis._review.requests.brief import Brief
from decisis._review.requests.parts import DiffPiece, Part, pack
from decisis._review.requests.reading import with_reading
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import Omission, StageResult, UnfinishedTask, model_claims
from decisis._review.stages.anchor import failed_ticket
from decisis._run.client import Client

_PART_SIZE = 70_000
"""Smaller than a comparison's part: a hunter must trace every line, and the surroundings come on top."""
_ROOM_FOR_DECISIONS = 1_500
"""Characters for the decisions' own words, beyond a line each. A hunter need only know of them."""
_REACHES = (25, 15, 8)
_FOCUS = "This is a large change. Report only `security`, `bug`, `runtime_error` and `tests` findings.\n"
_ONLY_TICKETS = (
    "Others hunt the defects of this change. Report only where it fails what a ticket in the DESCRIPTION asks of the "
    "code that it touches, with that ticket's exact words in `unmet_intent`.\n"
)


async def find_defects(context: StageContext, decisions: tuple[Rule, ...]) -> StageResult:
    """A hunter's words are published, so it is left to the verifier whether something confidential excuses a defect.

    Where others read the findings, a private ticket gets a hunt of its own.
    """
    inputs, hunters = context.inputs, context.hunters
    if Lens.DEFECTS not in inputs.options.lenses:
        return StageResult()
    decisions = tuple(rule for rule in decisions if not inputs.library.has_confidential_words(rule))
    if not inputs.private_tickets:
        return await _hunt(context.public, hunters, decisions)
    if not inputs.options.is_published or inputs.options.models == ("host",):
        return (await _hunt(context, hunters, decisions)).as_confidential()
    in_public, apart = await asyncio.gather(
        _hunt(context.public, hunters, decisions), _hunt(context, [context.first_model], decisions, _ONLY_TICKETS)
    )
    failing = tuple(each for each in apart.claims if failed_ticket(each.claim, inputs))
    return in_public + replace(apart, claims=failing, strengths=()).as_confidential()


async def _hunt(
    context: StageContext, hunters: Sequence[Client], decisions: tuple[Rule, ...], task: str = ""
) -> StageResult:
    """A file is not sent again while an earlier review's answer on it still holds."""
    inputs, surroundings = context.inputs, context.surroundings
    focus = _FOCUS * inputs.plan.is_focused + task
    pieces = [_piece_to_hunt(context, file) for file in inputs.change.readable]
    room = _ROOM_FOR_DECISIONS * (4 if context.inputs.plan.depth is Depth.DEEP else 1)
    caches = [PerFileCache(context.memory, hunter, HUNT) for hunter in hunters]
    results: list[StageResult] = []
    todo: list[tuple[PerFileCache[HuntAnswer], Brief]] = []
    for cache in caches:
        cache.load(pieces, focus)
        cache.known = {path: cached for path, cached in cache.known.items() if _still_holds(context, cache, cached)}
        results += _replay(cache, decisions)
        due = [piece for piece in pieces if piece.file.path not in cache.known]
        for part in pack(due, _PART_SIZE, surroundings.calls.links()):
            related, symbols = surroundings.related(part), surroundings.changed_symbols()
            brief = Brief(part, decisions, inputs, related, inputs.spec.risks, cache.message_hashes, room)
            todo.append((cache, replace(brief, symbols=symbols)))
    todo.sort(key=lambda job: _urgency(job[1].part))
    results += await context.gather("Hunting defects", (_ask(context, cache, brief, focus) for cache, brief in todo))
    if not inputs.code.warnings:  # With a file's callees unknown, nothing would tell when its answer no longer holds.
        for cache in caches:
            cache.store(lambda path: surroundings.callees(inputs.change.by_path[path]))
    return StageResult.joined(results)


def _piece_to_hunt(context: StageContext, file: ChangedFile) -> DiffPiece:
    """The changed functions are shown whole where that is worth the room, and else as much of them as is."""
    whole, plan = context.surroundings.widened(file), context.inputs.plan
    room = 1_000 if plan.is_focused or is_test(file.path) else 2_500
    room += 0 if is_test(file.path) else len(file.text_with("+-")) // 2
    room *= 3 if plan.depth is Depth.DEEP else 1
    narrower = (whole.within(reach) for reach in _REACHES)
    return next((each for each in chain([whole], narrower) if each.context_size <= room), whole.within(3))


def _urgency(part: Part) -> tuple[bool, str]:
    """If the budget runs out, it is not the sensitive files that go unread."""
    return not any(is_sensitive(piece.file.path) for piece in part), part[0].place


def _still_holds(context: StageContext, cache: PerFileCache[HuntAnswer], earlier: CachedFile) -> bool:
    """Whether an earlier answer on a file can be used again.

    A decision that is gone may have excused a defect. A new one can only excuse, which the challenge sees to.
    If a function that the file calls has changed, the answer holds only where the function's own file is hunted again
    with its callers in view. No file of the earlier request may have left the change: this one may need its code.
    """
    change, surroundings = context.inputs.change, context.surroundings
    if any(path not in change.all_paths for share in earlier.shares for path in share.files):
        return False
    stamps = (stamp for share in earlier.shares for stamp in share.given)
    return all(map(context.memory.stamps.holds, stamps)) and all(
        surroundings.mark_of(path, name) == mark
        or (path not in cache.known and surroundings.shows_callers_of(path, name))
        for path, name, mark in earlier.callees
    )


def _replay(cache: PerFileCache[HuntAnswer], decisions: tuple[Rule, ...]) -> Iterator[StageResult]:
    model = cache.client.label
    omissions = tuple(
        Omission(f"{model} hunted", share.lacks, [path]) for path, each in cache.known.items() for share in each.shares
    )
    yield StageResult(
        reviewed_paths=tuple(cache.known), omissions=omissions, message_hashes=tuple(cache.message_hashes)
    )
    for earlier in cache.replay():
        cited = [rule for cached in earlier.cited if (rule := cache.memory.stamps.from_cache(cached, decisions))]
        result = _result_of(model, earlier.answer, earlier.withdrawn, cited)
        # Praise names no file, so it may be of code that is gone.
        yield result if earlier.is_whole else replace(result, strengths=())


async def _ask(context: StageContext, cache: PerFileCache[HuntAnswer], brief: Brief, focus: str) -> StageResult:
    model, paths, request = cache.client.label, brief.paths, brief.text + focus
    try:
        exchange = await context.ask(cache.client, HUNT, request, paths)
    except NoAnswerError as error:
        if isinstance(error, TooLongError) and (smaller := brief.smaller()):
            return StageResult.joined([await _ask(context, cache, part, focus) for part in smaller])
        cache.mark_unanswered(paths)
        return StageResult(
            unfinished=(UnfinishedTask.of(error, f"{model} hunting in {count(len(paths), 'file')}", paths),)
        )
    answer = with_reading(exchange.answer, exchange.read, request)
    cache.add(request, paths, brief.decisions, answer, exchange.withdrawn, brief.lacks, exchange.read)
    result = _result_of(model, answer, exchange.withdrawn, brief.decisions)
    return replace(result, reviewed_paths=tuple(paths), omissions=(Omission(f"{model} hunted", brief.lacks, paths),))


def _result_of(
    model: str, answer: HuntAnswer, withdrawn: Sequence[ReplyClaim], decisions: Sequence[Rule]
) -> StageResult:
    return StageResult(
        claims=model_claims(model, answer.findings, withdrawn, decisions),
        strengths=tuple(clip(squeeze(text), 300) for text in answer.strengths[:3] if text.strip()),
    )
