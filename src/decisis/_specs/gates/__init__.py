"""The gates: what can be checked in a document with no model."""

from decisis._repo.codebase import Codebase
from decisis._specs.dossier import Dossier
from decisis._specs.gates.coverage import coverage
from decisis._specs.gates.gate import Fault, Gate, State

__all__ = ["Fault", "Gate", "State", "run_gates"]


def run_gates(dossier: Dossier, code: Codebase) -> list[Gate]:
    return [coverage(dossier)]
