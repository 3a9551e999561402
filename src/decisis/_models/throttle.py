"""How many calls to one model are out at once. When one of them meets a rate limit, all of them back off."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

_FEW = 4
_MANY = 32
_ON_THIS_MACHINE = ("claude", "codex", "cmd", "local", "ollama", "host")


def usual_jobs(backend: str) -> int:
    """A call to an API costs this machine a socket. Any other costs it a process, or its memory."""
    return _FEW if backend in _ON_THIS_MACHINE else _MANY


@dataclass
class Turn:
    may_crowd: Callable[[], bool]
    """More than a few calls are out only while this holds."""
    was_crowded: bool = False
    """Whether more than a few have been out since this one started."""


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = self._limit = most
        self._turns: dict[int, Turn] = {}
        self._closed_until = 0.0
        self._queue = asyncio.Lock()  # It is fair, so calls start in the order in which they came.
        self._freed = asyncio.Event()

    @property
    def out(self) -> int:
        return len(self._turns)

    @asynccontextmanager
    async def slot(self, may_crowd: Callable[[], bool]) -> AsyncIterator[Turn]:
        turn = Turn(may_crowd)
        try:
            await self._enter(turn)
            yield turn
        finally:
            self._leave(turn)

    async def back_off(self, turn: Turn, seconds: float) -> None:
        """No call starts for so long, and then half as many as were out. This one queues again."""
        self._closed_until = max(self._closed_until, time.monotonic() + seconds)
        self._limit = max(1, min(self._limit, self.out) // 2)
        self._leave(turn)
        await self._enter(turn)

    def recover(self) -> None:
        self._limit = min(self._most, self._limit + 1)

    async def _enter(self, turn: Turn) -> None:
        async with self._queue:
            while True:
                if (pause := self._closed_until - time.monotonic()) > 0:
                    await asyncio.sleep(pause)
                elif self.out < self._limit and (self.out < _FEW or turn.may_crowd()):
                    break
                else:
                    self._freed.clear()
                    await self._freed.wait()
            self._turns[id(turn)], turn.was_crowded = turn, False
            for each in self._turns.values():
                each.was_crowded |= self.out > _FEW

    def _leave(self, turn: Turn) -> None:
        self._turns.pop(id(turn), None)
        self._freed.set()
