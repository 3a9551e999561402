"""Regular expressions that are compiled when first used. A run uses few of those that it imports."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern = pattern
        self._flags = flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)
        return value


def lazy(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """In place of `re.compile` at the top of a module. Call its methods: the functions of `re` will not take it."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags))
