"""How much a review takes in."""

from enum import StrEnum


class Depth(StrEnum):
    QUICK = "quick"
    STANDARD = "standard"
    DEEP = "deep"

    @property
    def documents(self) -> int:
        return {Depth.QUICK: 5, Depth.STANDARD: 12, Depth.DEEP: 25}[self]

    @property
    def rules(self) -> int:
        return {Depth.QUICK: 50, Depth.STANDARD: 100, Depth.DEEP: 250}[self]

    @property
    def lookup_rounds(self) -> int:
        return {Depth.QUICK: 0, Depth.STANDARD: 1, Depth.DEEP: 3}[self]
