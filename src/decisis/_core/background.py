"""Work that goes on while the caller does something else. `concurrent.futures` takes longer to import than it saves."""

import threading
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Callable[[], T]:
    """Start `work`, and give what waits for its result, or raises its error."""
    results: list[T] = []
    errors: list[Exception] = []

    def run() -> None:
        try:
            results.append(work())
        except Exception as error:  # noqa: BLE001 - It is raised again, where the result is asked for.
            errors.append(error)

    def result() -> T:
        thread.join()
        if errors:
            raise errors[0]
        return results[0]

    (thread := threading.Thread(target=run, daemon=True)).start()
    return result
