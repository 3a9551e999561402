"""The tie between a call and the thread that reviews for it: progress goes one way, and cancelling the other."""

import asyncio
import itertools
from contextlib import suppress
from typing import Any

from mcp.server.mcpserver import Context

from decisis._mcp.replies import sendable


class Tether:
    def __init__(self, call: Context[Any, Any]) -> None:
        self._call, self._steps = call, itertools.count(1)
        self._servers_loop = asyncio.get_running_loop()
        self._reviews_loop: asyncio.AbstractEventLoop | None = None
        self._is_cut = False

    def tell(self, message: str) -> None:
        """In the review's thread. A step is told before a model is asked, from the loop in which it will be."""
        with suppress(RuntimeError):
            self._reviews_loop = asyncio.get_running_loop()
        if self._is_cut:
            raise asyncio.CancelledError
        notice = self._call.report_progress(next(self._steps), None, sendable(message))
        asyncio.run_coroutine_threadsafe(notice, self._servers_loop)

    def cut(self) -> None:
        """Unwinds the review, which ends its models' programs. Nobody should pay for an answer that nobody reads."""
        self._is_cut = True
        if self._reviews_loop:
            with suppress(RuntimeError):  # It has just closed.
                self._reviews_loop.call_soon_threadsafe(_cancel_all)


def _cancel_all() -> None:
    for task in asyncio.all_tasks():
        task.cancel()
