"""A dry run: the real stages, against a model that only takes notes."""

import json
import re
from dataclasses import dataclass, field, replace

from decisis._core.depth import Depth
from decisis._core.text import count
from decisis._knowledge.rank import Ranked
from decisis._models.client import Client, Shared, tokens_of
from decisis._models.protocol import Model, Reply, Request, WaitingError
from decisis._models.roles import COMPARE
from decisis._models.sections import estimate_tokens
from decisis._models.usage import Budget, Usage
from decisis._review.ground import Ground
from decisis._review.judge import Judge
from decisis._review.outcome import Outcome
from decisis._review.parts import pack, size_of
from decisis._review.result import PlannedRequest

_TOKENS_PER_RULE = 120
_RULES_PER_DOCUMENT = 6


@dataclass
class _NoteTaker:
    name: str
    identity: str
    planned: list[PlannedRequest] = field(default_factory=list)

    async def complete(self, request: Request) -> Reply:
        paths = re.findall(
            r"^=== (.*) \(" if request.role != "investigate" else r"^path: (.*)", request.input, re.MULTILINE
        )
        subject = paths[0] if request.role == "investigate" or len(paths) == 1 else count(len(paths), "file")
        self.planned.append(PlannedRequest(request.role, subject if paths else "the index", tokens_of(request), True))
        raise WaitingError


async def estimate(ground: Ground, model: Model, shared: Shared, depth: Depth, consulted: list[Ranked]) -> Outcome:
    notes, usage = _NoteTaker(model.name, model.identity), Usage()
    client = Client(notes, replace(shared, budget=Budget(), usage=usage))
    trial = Outcome(consulted)
    judge = Judge(ground, client, depth, trial, lambda _: None)
    await judge.run()
    if any(each.role == "search" for each in notes.planned):
        await judge.gather_rules()
    if unread := sum(each.role == "investigate" for each in notes.planned):
        notes.planned += _guess_comparisons(
            ground, min(depth.rules, len(trial.known_rules) + unread * _RULES_PER_DOCUMENT)
        )
    return Outcome(trial.consulted, planned=notes.planned, usage=Usage(cached=usage.cached))


def _guess_comparisons(ground: Ground, rules: int) -> list[PlannedRequest]:
    """Until the documents are read, the number of their rules is a guess."""
    fixed = estimate_tokens(len(COMPARE.instructions) + len(json.dumps(COMPARE.schema)))
    batches = [min(50, rules - start) for start in range(0, rules, 50)]
    return [
        PlannedRequest(
            "compare",
            count(len(part), "file"),
            fixed + batch * _TOKENS_PER_RULE + estimate_tokens(size_of(part)),
            False,
        )
        for part in pack(ground.change.readable)
        for batch in batches
    ]
