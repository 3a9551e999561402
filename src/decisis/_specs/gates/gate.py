"""What a gate answers."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from decisis._core.finding import Severity
from decisis._core.text import count

_MOST_FAULTS = 100


class State(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNVERIFIABLE = "unverifiable"


@dataclass(frozen=True)
class Fault:
    path: str
    start: int
    end: int
    severity: Severity
    pass_name: str
    claim: str
    """Holds no line number, as the ledger knows it again by its text."""
    cited_rule: str
    evidence: str
    exit_criteria: str


@dataclass(frozen=True)
class Gate:
    name: str
    state: State
    detail: str
    faults: tuple[Fault, ...] = ()


def unverifiable(name: str, why: str) -> Gate:
    return Gate(name, State.UNVERIFIABLE, why)


def judged(name: str, looked_at: str, faults: Iterable[Fault]) -> Gate:
    """The gate that looked at something, such as "12 tasks", and found `faults`."""
    found = sorted(dict.fromkeys(faults), key=lambda fault: fault.start)
    if not found:
        return Gate(name, State.PASS, f"checked {looked_at}")
    cut = f"; the first {_MOST_FAULTS} are listed" if len(found) > _MOST_FAULTS else ""
    return Gate(name, State.FAIL, f"{count(len(found), 'fault')} in {looked_at}{cut}", tuple(found[:_MOST_FAULTS]))
