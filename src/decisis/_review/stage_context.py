"""What the stages that ask models work with: the models, a way to ask them, and what earlier reviews were told."""

import asyncio
import inspect
from collections import Counter
from collections.abc import Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from decisis._core.errors import InputError
from decisis._models.lookups import LookupServer
from decisis._models.protocol import Model
from decisis._models.reading import Served
from decisis._models.roles.role import AnswerWithLookups, ReplyClaim, Role
from decisis._models.sections import estimate_tokens, in_language
from decisis._review.incremental.memory import Memory
from decisis._review.inputs import ReviewInputs
from decisis._review.reach import lookup_server
from decisis._review.requests.surroundings import Surroundings
from decisis._review.result import FolderPhase, Progress
from decisis._review.stage_result import StageResult
from decisis._run.cache import Cache
from decisis._run.client import Client
from decisis._run.conversation import Conversation
from decisis._run.run import Run

T = TypeVar("T")
L = TypeVar("L", bound=AnswerWithLookups)


@dataclass(frozen=True)
class Exchange(Generic[L]):
    """A model's final answer, and what it said on the way."""

    answer: L
    withdrawn: list[ReplyClaim]
    """The claims that it did not repeat after its look-ups."""
    read: tuple[Served, ...]
    """All that it looked up."""


@dataclass(frozen=True)
class StageContext:
    inputs: ReviewInputs
    hunters: Sequence[Client]
    verifiers: Sequence[Client]
    memory: Memory
    progress: Progress
    surroundings: Surroundings
    _loop: asyncio.Runner
    _started: Counter[str] = field(default_factory=Counter)
    _finished: Counter[str] = field(default_factory=Counter)

    @property
    def first_model(self) -> Client:
        """The one that reranks, investigates, compares and traces. All of them hunt."""
        return self.hunters[0]

    @cached_property
    def public(self) -> "StageContext":
        """For requests whose words may be published. It shows no confidential rule, and no private ticket."""
        inputs = self.inputs.public
        return (
            self if inputs is self.inputs else replace(self, inputs=inputs, memory=replace(self.memory, inputs=inputs))
        )

    @cached_property
    def look_up(self) -> LookupServer:
        return lookup_server(self.inputs)

    def run(self, *stages: Coroutine[Any, Any, StageResult]) -> StageResult:
        """Runs the stages side by side, and waits for them all."""

        async def together() -> StageResult:
            return StageResult.joined(await asyncio.gather(*stages))

        return self.wait_for(together())

    def wait_for(self, task: Coroutine[Any, Any, T]) -> T:
        return self._loop.run(task)

    async def ask(
        self,
        client: Client,
        role: Role[L],
        text: str,
        paths: Sequence[str],
        may_reuse: Callable[[L], bool] = lambda _: True,
    ) -> Exchange[L]:
        """With look-ups, and in the report's language. `paths` are the files that it is about. Raises NoAnswerError."""
        talk = Conversation(self.look_up.serve, self.inputs.plan.depth.lookup_budget, self.inputs.lacks_confidential)
        answer = await client.ask(role, text, talk, in_language(self.inputs.options.language), may_reuse, paths)
        repeated = {claim.title for claim in answer.claims}
        drafted = {claim.title: claim for draft in talk.drafts for claim in draft.claims}
        withdrawn = [claim for title, claim in drafted.items() if title not in repeated]
        return Exchange(answer, withdrawn, tuple(talk.read))

    async def gather(
        self, activity: str, tasks: Iterable[Coroutine[Any, Any, T]], phase: FolderPhase = FolderPhase.HUNTER
    ) -> list[T]:
        """Runs the tasks side by side, and shows how many are done. The results are in the order of the tasks."""

        async def counted(task: Coroutine[Any, Any, T]) -> T:
            result = await task
            self._finished[activity] += 1
            self._show(phase, activity)
            return result

        todo = list(tasks)
        try:
            if todo:
                self._started[activity] += len(todo)
                self._show(phase, activity)
            return await asyncio.gather(*map(counted, todo))
        finally:  # Python warns of each one that a stopped review never began.
            for task in todo:
                if inspect.getcoroutinestate(task) == inspect.CORO_CREATED:
                    task.close()

    def _show(self, phase: FolderPhase, latest: str) -> None:
        started, finished = self._started, self._finished
        shown = (activity for activity in started if activity == latest or finished[activity] < started[activity])
        self.progress(phase, " · ".join(f"{each}: {finished[each]} of {started[each]}" for each in shown))


@contextmanager
def open_context(
    inputs: ReviewInputs, run: Run, progress: Progress, open_model: Callable[[str], Model] | None = None
) -> Iterator[StageContext]:
    """The answers are saved to the memory at the end, unless answers are still to come."""
    options = inputs.options
    pinned = Cache(run.folder / "recalled") if options.asks_host and not options.dry_run else None
    memory = Memory(inputs, run.usage, run.cache, pinned)
    if options.asks_host and not run.cache:
        run.cache = Cache(run.folder / "answers")  # Even with no cache, `resume` must not ask the other models again.
    clients = _open_clients(inputs, run, open_model or run.open_model)
    hunters = [clients[spec] for spec in options.models]
    verifiers = [clients[options.verifier]] if options.verifier else hunters
    if not options.dry_run:
        _check_size(inputs)
        progress(FolderPhase.HUNTER, "")
    with run.event_loop() as loop:
        surroundings = Surroundings(inputs.change, inputs.code, inputs.plan.depth)
        yield StageContext(inputs, hunters, verifiers, memory, progress, surroundings, loop)
        if not (options.dry_run or run.pending):
            with run.caching():
                memory.save()


def _open_clients(inputs: ReviewInputs, run: Run, open_model: Callable[[str], Model]) -> dict[str, Client]:
    """By spec. Two models of one back end get different labels."""
    options = inputs.options
    if repeated := [spec for spec, times in Counter(options.models).items() if times > 1]:
        raise InputError(f"--model {repeated[0]} is given twice; a model cannot be its own second opinion")
    clients = {}
    seen: Counter[str] = Counter()
    for spec in options.specs:
        model = open_model(spec)
        seen[model.name] += 1
        label = model.name if seen[model.name] == 1 else f"{model.name}-{seen[model.name]}"
        clients[spec] = Client(model, run, options.effort or inputs.plan.depth.effort, label)
    return clients


def _check_size(inputs: ReviewInputs) -> None:
    size, limit = inputs.change.size, inputs.library.config.max_diff_kb
    if size > limit * 1024 and not inputs.options.force and inputs.options.max_tokens is None:
        raise InputError(
            f"the diff is {-(-size // 1024):,} KB, about {estimate_tokens(size):,} tokens each time it is sent, "
            f"and the limit is {limit:,} KB; narrow it with --files, "
            "or review it in parts with --force or --max-tokens N"
        )
