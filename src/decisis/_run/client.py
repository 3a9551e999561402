"""Asking a model. Every back end gets the same masking, cache, budget, retries, throttle and look-ups here."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from typing import TypeGuard

from decisis._core.depth import Effort
from decisis._core.masking.masker import Masker
from decisis._core.text import clip, digest, encodable, squeeze
from decisis._models.backends import BACKENDS
from decisis._models.backends.environment import without_keys
from decisis._models.protocol import (
    LARGEST_REPLY,
    NOTHING_SPENT,
    MalformedReplyError,
    Model,
    NoAnswerError,
    PermanentError,
    RateLimitError,
    Reply,
    Request,
    TooLongError,
    TransientError,
    Turn,
    WaitingError,
)
from decisis._models.reading import Reading, read_again, what_is_left, with_marks
from decisis._models.roles.role import A, AnswerWithLookups, Role
from decisis._models.sections import estimate_tokens, section
from decisis._run.conversation import Conversation
from decisis._run.host import HostModel
from decisis._run.run import Run
from decisis._run.usage import Budget

_PAUSES = (0.5, 2.0)
_LONGEST_PAUSE = 120
_FAILURES_TO_GIVE_UP = 3
_LONG_REPLY = 8_000
_SMALLEST_CONTEXT = 256
_AT_LEAST_A_TOKEN = re.compile(r"[A-Za-z]+|\d{1,3}|[^\w\s]+(?![A-Za-z])")
"""Tokenizers split a text into such pieces before they merge anything."""
_LONGEST_RAW_REPLY = 20_000
_FEW_JOBS = 4
_MANY_JOBS = 32


class Client:
    """One model within one run. It belongs to the event loop in which it is first asked."""

    def __init__(self, model: Model, run: Run, effort: Effort = Effort.MEDIUM, label: str = "") -> None:
        """`label` takes the place of the back end's name, where a run has that twice."""
        self.model = model
        self.label = label or model.name
        self._run = run
        self._default_effort = effort
        self._throttle = _Throttle(run.options.jobs or _default_jobs(model.name), run.budget)
        self._answered = self._unanswered = self._failures_in_a_row = 0
        self._fatal_error: str | None = None

    @property
    def has_failed(self) -> bool:
        """Whether it has failed a request, and answered none."""
        return self._unanswered > 0 and not self._answered

    async def ask(
        self,
        role: Role[A],
        text: str,
        conversation: Conversation | None = None,
        closing: str = "",
        may_reuse: Callable[[A], bool] = lambda _: True,
        paths: Sequence[str] = (),
    ) -> A:
        """The model's final answer. Raises NoAnswerError.

        `closing` ends the request, and each later turn. `may_reuse` can turn down a cached final answer.
        """
        try:
            if conversation:
                answer = await self._converse(role, text, conversation, closing, may_reuse, paths)
            else:
                answer, _ = await self._one_turn(role, self._request(role, text + closing, paths), may_reuse)
        except NoAnswerError as error:
            if not isinstance(error, WaitingError | TooLongError):
                self._unanswered += 1
            raise
        self._answered += 1
        return answer

    def recall(self, role: Role[A], text: str) -> A | None:
        """The answer that an earlier run has paid for, if there is one."""
        if answer := self._read_cache(role, self._request(role, text)):
            self._run.usage.cached += 1
        return answer

    def key(self, role: Role[A], text: str) -> str:
        """The id of a request, and its key in the cache."""
        asked = (role.name, self._effort(role), role.instructions, text, json.dumps(role.schema))
        return digest(self.model.identity, *asked)[:32]

    def _request(self, role: Role[A], text: str, paths: Sequence[str] = (), tools: Reading | None = None) -> Request:
        # Each piece was masked where it was read. This catches what is not read from a file, such as a path.
        text = self._run.mask.in_joined_pieces(text)
        key, effort = self.key(role, text), self._effort(role)
        return Request(key, role.name, role.instructions, text, role.schema, effort, tuple(paths), tools=tools)

    def _continued(self, role: Role[A], request: Request, turns: Sequence[Turn], tools: Reading | None) -> Request:
        """The start is not masked again, so that it stays the same from turn to turn."""
        text = request.start + "".join(turn.text for turn in turns)
        return replace(request, id=self.key(role, text), input=text, turns=tuple(turns), tools=tools)

    def _corrected(self, role: Role[A], request: Request, error: MalformedReplyError) -> Request:
        remark = f"\nYour last reply could not be used: {error}. Reply again.\n"
        if not request.turns:
            return self._request(role, request.input + remark, request.paths, request.tools)
        *turns, last = request.turns
        last = last._replace(results=last.results + self._run.mask(remark))
        return self._continued(role, request, [*turns, last], request.tools)

    def _effort(self, role: Role[A]) -> Effort:
        return role.effort or self._default_effort

    async def _converse(
        self,
        role: Role[A],
        text: str,
        conversation: Conversation,
        closing: str,
        may_reuse: Callable[[A], bool],
        paths: Sequence[str],
    ) -> A:
        budget = conversation.budget
        first = Reading(conversation.serve, self._run.mask, budget, lacks_confidential=conversation.lacks_confidential)
        tools = None if budget.is_spent else first
        request = self._request(role, text + what_is_left(budget) + closing, paths, tools)
        while True:
            answer, message = await self._one_turn(role, request, lambda kept: may_reuse(conversation.whole(kept)))
            if not (reading := request.tools):
                return answer
            if not _looks_up(answer, request):
                conversation.read.extend(reading.served)
                self._run.usage.lookups += len(conversation.read)
                return conversation.whole(answer)
            reading.take(answer.lookups)
            conversation.read.extend(reading.served)
            for_the_report = answer.model_validate(self._run.mask.in_data(answer.model_dump()))
            conversation.drafts.append(conversation.whole(for_the_report))
            tools = reading.next_turn()
            results = section("LOOK-UPS", reading.results) + what_is_left(tools.budget) + closing
            turn = Turn(answer.model_dump_json(exclude_defaults=True), results, message)
            request = self._continued(role, request, [*request.turns, turn], tools)

    async def _one_turn(self, role: Role[A], request: Request, may_reuse: Callable[[A], bool]) -> tuple[A, object]:
        """The answer, and the back end's own form of it."""
        answer = self._read_cache(role, request)
        goes_on = _looks_up(answer, request)
        if answer is not None and (goes_on or (not only_asks_for_lookups(answer) and may_reuse(answer))):
            self._run.usage.cached += 1
            if isinstance(self.model, HostModel) and self.model.has_reply(request):
                self._count_sent(request)  # It was answered in this run, before an earlier `resume`.
            return answer, None
        try:
            answer, message = await self._call_and_parse(role, request)
        except MalformedReplyError as error:
            try:
                (answer, _), message = await self._call_and_parse(role, self._corrected(role, request, error)), None
            except MalformedReplyError as second:
                raise MalformedReplyError(f"the reply was malformed twice: {second}", second.raw) from None
        self._count_sent(request)
        self._write_cache(role, request, answer)
        return answer, message

    def _count_sent(self, request: Request) -> None:
        """The start of a conversation counts once."""
        new = len(request.turns[-1].text) if request.turns else _characters_of(request)
        self._run.usage.sent_characters += new + (len(request.tools.results) if request.tools else 0)

    async def _call_and_parse(self, role: Role[A], request: Request) -> tuple[A, object]:
        reply = await self._call(request)
        try:
            answer = role.parse(reply.text, self._run.mask.for_guesses())
            if not _looks_up(answer, request):
                answer = role.parse(reply.text, self._run.mask)
            if not request.may_look_up and only_asks_for_lookups(answer):
                raise MalformedReplyError("it asks for look-ups when none are left")
        except MalformedReplyError as error:
            error.raw = clip(self._run.mask(encodable(reply.text[:LARGEST_REPLY])), _LONGEST_RAW_REPLY)
            raise
        return answer, reply.message

    def _read_cache(self, role: Role[A], request: Request) -> A | None:
        if role.is_cached and self._run.cache and (text := self._run.cache.get(request.id)):
            with suppress(MalformedReplyError):  # A damaged entry is a miss.
                return role.parse(text, Masker()) if read_again(text, request.tools) else None
        return None

    def _write_cache(self, role: Role[A], request: Request, answer: A) -> None:
        if role.is_cached and self._run.cache:
            served = request.tools.served if request.tools else ()
            with self._run.caching():
                self._run.cache.put(request.id, with_marks(answer.model_dump_json(), served))

    async def _call(self, request: Request) -> Reply:
        try:
            reply = await self._call_with_retries(request)
        except (WaitingError, TooLongError):
            raise
        except NoAnswerError as error:
            reason = clip(squeeze(self._run.mask(without_keys(str(error)))), 300)
            if isinstance(error, TransientError):
                self._failures_in_a_row += 1
            if isinstance(error, PermanentError) or self._failures_in_a_row >= _FAILURES_TO_GIVE_UP:
                self._fatal_error = self._fatal_error or reason
            raise NoAnswerError(reason) from None
        self._failures_in_a_row = 0
        if _was_truncated(request, reply):
            raise TooLongError(
                f"the server read only {reply.input_tokens:,} tokens of the request; raise its context size"
            )
        return reply

    async def _call_with_retries(self, request: Request) -> Reply:
        throttle, pauses = self._throttle, list(_PAUSES)
        async with throttle.slot() as slot:
            while not self._fatal_error:
                try:
                    reply = await self._call_once(request)
                except TransientError as error:
                    if not pauses or (error.retry_after or 0) > _LONGEST_PAUSE:
                        raise
                    is_limited = isinstance(error, RateLimitError)
                    # A limit that our own crowd of calls ran into does not use up a try.
                    pause = pauses[0] if is_limited and slot.was_crowded else pauses.pop(0)
                    pause = pause if error.retry_after is None else error.retry_after
                    await (throttle.back_off(slot, pause) if is_limited else asyncio.sleep(pause))
                else:
                    throttle.recover()
                    return reply
        raise NoAnswerError(self._fatal_error)

    async def _call_once(self, request: Request) -> Reply:
        run, estimate = self._run, estimate_request_tokens(request)
        with run.budget.reserve(estimate):
            run.usage.calls += 1
            if request.tools:
                request.tools.start_over()
            try:
                reply = await asyncio.wait_for(self.model.complete(request), run.options.timeout)
            except TimeoutError:
                self._failures_in_a_row += 1
                self._spend(estimate, Reply(""))
                raise NoAnswerError(f"no reply within {run.options.timeout:g} s (see --timeout)") from None
            except asyncio.CancelledError:  # As by a caller's own time limit, after which the run is still reported.
                self._spend(estimate, Reply(""))
                raise
            except WaitingError:
                run.usage.calls -= 1
                run.budget.charge(estimate, Reply(""))
                raise
            except NoAnswerError as error:
                self._spend(estimate, error.spent)
                raise
        self._spend(estimate, reply)
        return reply

    def _spend(self, estimate: int, reply: Reply) -> None:
        """A call that reached a model may be billed, though no reply came of it."""
        if reply is not NOTHING_SPENT:
            self._run.usage.add(reply)
            self._run.budget.charge(estimate, reply)


def estimate_request_tokens(request: Request) -> int:
    return estimate_tokens(_characters_of(request))


def _characters_of(request: Request) -> int:
    return len(request.instructions) + len(request.input) + len(json.dumps(request.schema))


def only_asks_for_lookups(answer: object) -> bool:
    return isinstance(answer, AnswerWithLookups) and bool(answer.lookups) and answer.is_empty


def _looks_up(answer: object, request: Request) -> TypeGuard[AnswerWithLookups]:
    """Whether the answer asks for look-ups, and may have them."""
    return request.may_look_up and isinstance(answer, AnswerWithLookups) and bool(answer.lookups)


def _was_truncated(request: Request, reply: Reply) -> bool:
    """Some local servers drop what exceeds their context, and show it only in the token count."""
    counted = reply.input_tokens or 0
    if counted < _SMALLEST_CONTEXT:
        return False  # Not a context size: the server does not count.
    text = request.instructions + request.input
    return counted < len(text) / 5 and counted < 0.8 * len(_AT_LEAST_A_TOKEN.findall(text))


def _default_jobs(backend: str) -> int:
    """A call to an API costs this machine a socket. Any other costs it a process, or its memory."""
    return _FEW_JOBS if backend in (*BACKENDS, "host") else _MANY_JOBS


@dataclass(eq=False)
class _Slot:
    """A call's place among those in flight."""

    was_crowded: bool = False
    """Whether more than a few have been in flight since this one started."""


class _Throttle:
    """How many calls to one model are in flight at once. When one meets a rate limit, all of them back off."""

    def __init__(self, most: int, budget: Budget) -> None:
        self._most = self._limit = most
        self._budget = budget
        self._in_flight: set[_Slot] = set()
        self._closed_until = 0.0
        self._queue = asyncio.Lock()  # It is fair, so calls start in the order in which they came.
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[_Slot]:
        slot = _Slot()
        try:
            await self._enter(slot)
            yield slot
        finally:
            self._leave(slot)

    async def back_off(self, slot: _Slot, seconds: float) -> None:
        """No call starts for so long, and then half as many as were in flight. This one queues again."""
        self._closed_until = max(self._closed_until, time.monotonic() + seconds)
        self._limit = max(1, min(self._limit, len(self._in_flight)) // 2)
        self._leave(slot)
        await self._enter(slot)

    def recover(self) -> None:
        self._limit = min(self._most, self._limit + 1)

    async def _enter(self, slot: _Slot) -> None:
        async with self._queue:
            while True:
                if (pause := self._closed_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                elif self._has_room():
                    break
                else:
                    self._freed.clear()
                    await self._freed.wait()
            self._in_flight.add(slot)
            slot.was_crowded = False
            if len(self._in_flight) > _FEW_JOBS:
                for other in self._in_flight:
                    other.was_crowded = True

    def _has_room(self) -> bool:
        """Replies are charged only when they are back, so near the end of a budget many calls would overshoot it."""
        calls = len(self._in_flight)
        return calls < self._limit and (calls < _FEW_JOBS or self._budget.has_room((calls + 1) * _LONG_REPLY))

    def _leave(self, slot: _Slot) -> None:
        self._in_flight.discard(slot)
        self._freed.set()
