"""What every stage that asks a model works with."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TypeVar

from decisis._core.finding import Finding, Why
from decisis._models.client import Client, Lookups
from decisis._models.lookups import LookupServer
from decisis._models.roles import Claim, LookingAnswer, Role
from decisis._models.sections import in_language
from decisis._review.anchor import UnanchoredError
from decisis._review.ground import Ground
from decisis._review.options import Options
from decisis._review.outcome import Outcome, Progress
from decisis._review.plan import Plan
from decisis._review.result import Candidate
from decisis._review.surroundings import Surroundings

T = TypeVar("T")
L = TypeVar("L", bound=LookingAnswer)


@dataclass(frozen=True)
class Desk:
    ground: Ground
    options: Options
    plan: Plan
    outcome: Outcome
    progress: Progress
    _open: Counter[str] = field(default_factory=Counter)
    _done: Counter[str] = field(default_factory=Counter)

    @cached_property
    def surroundings(self) -> Surroundings:
        return Surroundings(self.ground.change, self.ground.code, self.plan.depth)

    async def ask(self, client: Client, role: Role[L], text: str) -> L:
        """With look-ups, and in the report's language. Raises NoAnswerError."""
        server = LookupServer(self.ground.code, self.ground.change.span.base_commit)
        lookups = Lookups(server, self.plan.depth.lookup_rounds)
        answer = await client.ask(role, text, lookups, closing=in_language(self.options.language))
        repeated = {claim.title for claim in answer.claims}
        for claim in {claim.title: claim for draft in lookups.drafts for claim in draft.claims}.values():
            if claim.title not in repeated:
                self.outcome.admit(_candidate(claim, client.label), (Why.WITHDRAWN, "not repeated after its look-ups"))
        return answer

    async def side_by_side(self, activity: str, tasks: Iterable[Awaitable[T]]) -> list[T]:
        async def counted(task: Awaitable[T]) -> T:
            result = await task
            self._done[activity] += 1
            self._show(activity)
            return result

        if todo := list(tasks):
            self._open[activity] += len(todo)
            self._show(activity)
        return await asyncio.gather(*map(counted, todo))

    def _show(self, latest: str) -> None:
        shown = (each for each in self._open if each == latest or self._done[each] < self._open[each])
        self.progress(
            self.outcome.stage, " · ".join(f"{each}: {self._done[each]} of {self._open[each]}" for each in shown)
        )

    def admit(self, claim: Claim, model: str, to_finding: Callable[[], Finding]) -> None:
        try:
            self.outcome.admit(_candidate(claim, model), to_finding())
        except UnanchoredError as error:
            self.outcome.admit(_candidate(claim, model), (error.kind, error.reason))


def _candidate(claim: Claim, model: str) -> Candidate:
    texts = (claim.title, claim.problem, claim.reason, claim.suggestion)
    return Candidate(model, claim.path, claim.start_line, claim.end_line, claim.severity, claim.category, *texts)
