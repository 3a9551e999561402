"""From counts to figures, each with its 95% interval."""

import math
import random
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

from decisis._evaluation.case import Case
from decisis._evaluation.matching import Matching, lens_of

T = TypeVar("T")
RESAMPLES = 2000
_Z = 1.959964


class Figure(NamedTuple):
    value: float
    low: float
    high: float


class Counts(NamedTuple):
    hits: int = 0
    unexpected: int = 0
    misses: int = 0
    traps_raised: int = 0
    traps: int = 0


class Score(NamedTuple):
    """A figure is None where there is nothing to divide by."""

    counts: Counts
    precision: Figure | None
    recall: Figure | None
    f1: Figure | None
    trap_rate: Figure | None


def counts_of(case: Case, matching: Matching, lens: str | None) -> Counts:
    """A hit goes to its label's lens, whichever lens found it."""
    hits, misses, raised, traps = (
        sum(lens in (None, lens_of(case, label)) for label in labels)
        for labels in (matching.hits, matching.misses, matching.traps, case.traps)
    )
    return Counts(hits, sum(lens in (None, each.lens) for each in matching.unexpected), misses, raised, traps)


def score(cases: Sequence[Counts]) -> Score:
    total = _total(cases)
    return Score(
        total,
        wilson(total.hits, total.hits + total.unexpected),
        wilson(total.hits, total.hits + total.misses),
        bootstrap(cases, _f1),
        wilson(total.traps_raised, total.traps),
    )


def mean(values: Sequence[float]) -> Figure | None:
    return bootstrap(values, fmean)


def wilson(successes: int, trials: int) -> Figure | None:
    if not trials:
        return None
    share, weight = successes / trials, _Z**2 / trials
    centre = (share + weight / 2) / (1 + weight)
    reach = _Z * math.sqrt((share * (1 - share) + weight / 4) / trials) / (1 + weight)
    return _figure(share, max(0.0, centre - reach), min(1.0, centre + reach))


def bootstrap(cases: Sequence[T], statistic: Callable[[Sequence[T]], float | None]) -> Figure | None:
    """Percentiles over resampled cases. The seed is fixed, so that a replay gives the same figures."""
    if not cases or (value := statistic(cases)) is None:
        return None
    chance = random.Random(0)
    samples = (statistic(chance.choices(cases, k=len(cases))) for _ in range(RESAMPLES))
    values = sorted(each for each in samples if each is not None)
    tail = len(values) // 40
    return _figure(value, values[tail], values[-1 - tail])


def _figure(*values: float) -> Figure:
    return Figure(*(round(value, 4) for value in values))


def _total(cases: Sequence[Counts]) -> Counts:
    return Counts(*map(sum, zip(*cases, strict=True)))


def _f1(cases: Sequence[Counts]) -> float | None:
    total = _total(cases)
    whole = 2 * total.hits + total.unexpected + total.misses
    return 2 * total.hits / whole if whole else None
