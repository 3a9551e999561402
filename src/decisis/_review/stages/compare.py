"""The compare stage: a model holds the diff against the rules, and claims breaches."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from decisis._core.quotes import SHORTEST_STATEMENT, in_prose
from decisis._core.text import clip, count, squeeze
from decisis._findings.finding import Rejected
from decisis._knowledge.document import PassageFinder
from decisis._knowledge.ranking.documents import Ranked
from decisis._knowledge.rules.rule import Rule
from decisis._models.protocol import NoAnswerError, TooLongError
from decisis._models.roles.review import COMPARE, CompareAnswer
from decisis._models.roles.role import ReplyClaim
from decisis._review.incremental.memory import wording_of
from decisis._review.incremental.per_file import PerFileCache
from decisis._review.requests.compare import (
    Comparison,
    choose_rules,
    index_of_the_rest,
    listing_of,
    plan_comparisons,
    said_by,
)
from decisis._review.requests.listing import Listing
from decisis._review.requests.parts import DiffPiece
from decisis._review.result import Outdated
from decisis._review.stage_context import StageContext
from decisis._review.stage_result import StageResult, UnfinishedTask, model_claims


async def find_breaches(context: StageContext, rules: Sequence[Rule], best: Sequence[Ranked]) -> StageResult:
    """Confidential rules get requests of their own, so that what is said of the others can be published."""
    if context.public is context:
        return await _judge(context, rules, best)
    is_confidential = context.inputs.library.has_confidential_words
    in_public, apart = await asyncio.gather(
        _judge(context.public, [rule for rule in rules if not is_confidential(rule)], best),
        _judge(context, list(filter(is_confidential, rules)), best),
    )
    return in_public + apart.as_confidential()


async def _judge(context: StageContext, rules: Sequence[Rule], best: Sequence[Ranked]) -> StageResult:
    """A file is not held again against a rule that an earlier review judged it by."""
    inputs, depth = context.inputs, context.inputs.options.knowledge_depth
    cache = PerFileCache(context.memory, context.first_model, COMPARE)
    cache.load(DiffPiece.moved_under(file, rules) or DiffPiece.of(file) for file in inputs.change.readable)
    judged = {
        path: {stamp.wording for share in each.shares for stamp in share.given} for path, each in cache.known.items()
    }

    chosen = choose_rules(rules, inputs, best, set().union(*judged.values()))
    parts = [StageResult(message_hashes=tuple(cache.message_hashes)), *_replay(context, cache, rules)]
    for rule in chosen:
        if paths := tuple(path for path in judged if wording_of(rule) in judged[path] and rule.covers(path)):
            parts.append(StageResult(reviewed_paths=paths, judged_rule_ids=(rule.id,)))
    planned, listing = plan_comparisons(chosen, context.surroundings, judged), listing_of(chosen, inputs, depth)
    index = index_of_the_rest(rules, chosen, inputs)
    parts += await context.gather("Comparing rules", (_ask(context, cache, listing, each, index) for each in planned))
    cache.store()
    result = StageResult.joined(parts)
    answered = set(result.judged_rule_ids)
    repeated = said_by((rule for rule in chosen if rule.id in answered), rules)
    return result + StageResult(judged_rule_ids=tuple(rule.id for rule in repeated))


def _replay(context: StageContext, cache: PerFileCache[CompareAnswer], rules: Sequence[Rule]) -> Iterator[StageResult]:
    """Earlier reviews' breaches. One stays when its rule drops in the ranking, and goes when the rule does."""
    for earlier in cache.replay():
        restored = [(cached.stamp, context.memory.stamps.from_cache(cached, rules)) for cached in earlier.cited]
        cited = tuple(rule for _, rule in restored if rule)
        gone = {stamp.id for stamp, rule in restored if not rule}
        sources = {stamp.source for stamp, _ in restored} - {rule.source for rule in cited}
        left = {
            "findings": [claim for claim in earlier.answer.findings if claim.rule_id not in gone],
            "outdated": [stale for stale in earlier.answer.outdated if stale.path not in sources],
        }
        result = _result_of(context, earlier.answer.model_copy(update=left), earlier.withdrawn, cited)
        yield replace(result, earlier_rules=cited)


async def _ask(
    context: StageContext, cache: PerFileCache[CompareAnswer], listing: Listing, comparison: Comparison, index: str = ""
) -> StageResult:
    paths, rules = comparison.paths, comparison.rules
    request = comparison.request(context.inputs, listing, index, cache.message_hashes)
    try:
        exchange = await context.ask(context.first_model, COMPARE, request, paths)
    except NoAnswerError as error:
        if isinstance(error, TooLongError) and (halves := comparison.halves(listing)):
            return StageResult.joined([await _ask(context, cache, listing, half) for half in halves])
        cache.mark_unanswered(paths)
        task = f"comparing {count(len(rules), 'rule')} with {count(len(paths), 'file')}"
        return StageResult(unfinished=(UnfinishedTask.of(error, task, paths),))
    cache.add(request, paths, rules, exchange.answer, exchange.withdrawn, read=exchange.read)
    result = _result_of(context, exchange.answer, exchange.withdrawn, rules)
    return replace(result, reviewed_paths=tuple(paths), judged_rule_ids=tuple(rule.id for rule in rules))


def _result_of(
    context: StageContext, answer: CompareAnswer, withdrawn: Sequence[ReplyClaim], rules: Sequence[Rule]
) -> StageResult:
    """What an answer says about documents needs its quote too."""
    outdated, departures, rejected = [], [], []
    for stale in answer.outdated:
        document = next((rule.document for rule in rules if rule.source == stale.path), None)
        signal = clip(squeeze(stale.signal), 300)
        if document and (passage := PassageFinder(document.live).find(stale.quote)):
            outdated.append(Outdated(stale.path, signal, passage.line))
        else:
            rejected.append(Rejected(signal, "its quote is in no document that was compared"))
    for departure in answer.departures:
        if in_prose([context.inputs.change.description]).evidence(departure.quote, SHORTEST_STATEMENT):
            departures.append((departure.rule_source, departure.quote))
        else:
            title = clip(f"A departure from {departure.rule_source}", 200)
            rejected.append(Rejected(title, "its quote is not in the change's description"))
    return StageResult(
        claims=model_claims(context.first_model.label, answer.findings, withdrawn, rules),
        outdated=tuple(outdated),
        departures=tuple(departures),
        rejected=tuple(rejected),
    )
