"""What can be said of an entry once it is in the ledger."""

from decisis._core.errors import InputError
from decisis._ledger.entry import Entry, Mark, Status


def verify(entry: Entry, mark: Mark, evidence: str, round_: int, *, text_is_unchanged: bool) -> None:
    if not evidence.strip():
        raise InputError(f"{entry.id} cannot be marked {mark} without evidence")
    if entry.status is Status.REJECTED or (entry.relitigates and not entry.is_open):
        raise InputError(f"{entry.id} is settled; `decisis ledger fix-now {entry.id}` opens it again")
    verification = {"iteration": round_, "verdict": mark, "evidence": evidence.strip()}
    entry.data["verifications"] = [*(entry.data.get("verifications") or ()), verification]
    if mark is Mark.FIXED:
        entry.data.update(disposition=None, **({} if text_is_unchanged else {"text_was_replaced": True}))
    if mark is Mark.FIXED or entry.status is not Status.DEFERRED:
        entry.data["status"] = mark.status


def defer(entry: Entry, ticket: str) -> None:
    _dispose(entry, {"action": "defer", "ticket": _needed(ticket, "--ticket")}, Status.DEFERRED)


def reject(entry: Entry, reason: str) -> None:
    _dispose(entry, {"action": "reject", "reason": _needed(reason, "--reason")}, Status.REJECTED)


def _dispose(entry: Entry, disposition: dict[str, str], status: Status) -> None:
    """An entry that remains keeps its status until the loop stops. It no longer blocks."""
    _check_unfixed(entry)
    entry.data["disposition"] = disposition
    if not entry.remains:
        entry.data["status"] = status


def fix_now(entry: Entry) -> None:
    """This also takes back a deferral or a rejection."""
    _check_unfixed(entry)
    entry.data.update(disposition="fix-now", status=entry.status if entry.is_open else Status.OPEN)


def seal(entry: Entry) -> None:
    """Carry out a pending deferral or rejection."""
    if entry.remains and not entry.is_pending:
        entry.data["status"] = Status.DEFERRED if entry.disposition == "defer" else Status.REJECTED


def _check_unfixed(entry: Entry) -> None:
    if entry.status is Status.FIXED:
        raise InputError(f"{entry.id} is fixed; if it is not, use `decisis ledger verify {entry.id} NOT-FIXED`")


def _needed(text: str, name: str) -> str:
    if not text.strip():
        raise InputError(f"{name} must not be empty")
    return text.strip()
