"""The knowledge lens with a model: rerank, investigate, compare."""

import asyncio
from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from typing import TypeVar

from decisis._core.depth import Depth
from decisis._core.finding import Rejected
from decisis._core.text import count
from decisis._knowledge.document import Document
from decisis._knowledge.investigate import investigate
from decisis._knowledge.quotes import overlap
from decisis._knowledge.rank import select
from decisis._knowledge.rerank import rerank_request, reranked
from decisis._knowledge.rules import Rule
from decisis._models.client import Client, Lookups
from decisis._models.lookups import LookupServer
from decisis._models.protocol import NoAnswerError, TooLongError, WaitingError
from decisis._models.roles import COMPARE, SEARCH, CompareAnswer
from decisis._review.breaches import take_breaches
from decisis._review.compare import Comparison, choose_rules, plan_comparisons
from decisis._review.ground import Ground
from decisis._review.outcome import Outcome, Progress

T = TypeVar("T")


@dataclass(frozen=True)
class Judge:
    ground: Ground
    client: Client
    depth: Depth
    outcome: Outcome
    progress: Progress

    async def run(self) -> None:
        await self._rerank()
        if self.outcome.waiting_paths:
            return
        rules = await self.gather_rules()
        # With some documents unread, the choice of rules could still change, and answers would be wasted.
        if not self.outcome.waiting_paths:
            planned = plan_comparisons(choose_rules(rules, self.ground, self.depth.rules), self.ground.change)
            answers = await self._all("Comparing rules with the diff", map(self._compare, planned))
            for comparison, answer in (each for answered in answers for each in answered):
                take_breaches(answer, comparison, self.ground, self.client.model.name, self.outcome)

    def _covered(self, thing: Document | Rule) -> list[str]:
        return [file.path for file in self.ground.change.readable if thing.covers(file.path)]

    async def _all(self, stage: str, tasks: Iterable[Awaitable[T]]) -> list[T]:
        """Side by side, with the results in their own order, so that timing never shows in a report."""
        todo, done = list(tasks), 0

        async def counted(task: Awaitable[T]) -> T:
            nonlocal done
            result = await task
            done += 1
            self.progress(f"{stage}: {done} of {len(todo)}")
            return result

        if todo:
            self.progress(f"{stage}: 0 of {len(todo)}")
        return await asyncio.gather(*map(counted, todo))

    async def _rerank(self) -> None:
        ranked, cap = self.ground.ranked, self.depth.documents
        if self.depth is Depth.DEEP and (request := rerank_request(ranked, self.ground.query, cap)):
            self.progress("Choosing documents")
            try:
                answer = await self.client.ask(SEARCH, request)
            except NoAnswerError as error:
                waits = isinstance(error, WaitingError)
                self.outcome.miss(error, "choosing documents", self.ground.query.paths if waits else ())
            else:
                self.outcome.consulted = select(reranked(ranked, answer, cap), cap, fill=True)

    async def gather_rules(self) -> list[Rule]:
        """The prose rules that cover a changed file. A rule file's word on a sentence wins over a model's."""
        library = self.ground.library
        documents = [
            each.document
            for each in self.outcome.consulted
            if each.document.yields_rules and self._covered(each.document)
        ]
        unread = [
            each
            for document in documents
            for each in library.versions_of(document)
            if each.page.hash not in library.compiled
        ]
        self.outcome.judged_documents.update(document.path for document in documents)
        rules = {rule.id: rule for rule in library.rules if not rule.check}
        for found, invented in await self._all("Reading documents for their rules", map(self._investigate, unread)):
            self.outcome.rejected += invented
            for rule in found:
                written = (entry.rule for entry in library.entries if entry.rule.source == rule.source)
                if rule.id not in library.config.disabled_rules and not any(
                    overlap(each.quote, rule.quote) for each in written
                ):
                    rules.setdefault(rule.id, rule)
        covering = [rule for rule in rules.values() if self._covered(rule)]
        self.outcome.known_rules.update(rule.id for rule in covering)
        return covering

    async def _investigate(self, document: Document) -> tuple[list[Rule], list[Rejected]]:
        span = self.ground.change.span
        try:
            return await investigate(
                self.client, document, self.ground.library, span.base.entries.keys() | span.head.entries.keys()
            )
        except NoAnswerError as error:
            self.outcome.miss(error, f"reading {document.path}", self._covered(document))
            self.outcome.judged_documents.discard(document.path)
            return [], []

    async def _compare(self, comparison: Comparison) -> list[tuple[Comparison, CompareAnswer]]:
        change = self.ground.change
        lookups = Lookups(LookupServer(self.ground.code, change.span.base_commit), self.depth.lookup_rounds)
        try:
            return [(comparison, await self.client.ask(COMPARE, comparison.request(change.description), lookups))]
        except NoAnswerError as error:
            if isinstance(error, TooLongError) and (halves := comparison.halves()):
                return [each for half in halves for each in await self._compare(half)]
            task = f"comparing {count(len(comparison.rules), 'rule')} with {count(len(comparison.paths), 'file')}"
            self.outcome.miss(error, task, comparison.paths)
            return []
