"""The look-ups that `decisis lookup` serves for a waiting request, and their record in the run's folder."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from pydantic import BaseModel, ValidationError

from decisis._core.depth import LookupBudget
from decisis._core.errors import InputError
from decisis._core.files import locked, replace_file
from decisis._core.masking.masker import Masker
from decisis._models.reading import Reading, Served
from decisis._models.roles.role import Lookup
from decisis._run.host import lookups_file


class _LookupRecord(BaseModel):
    budget: LookupBudget
    served: list[Served] = []
    public: bool = False


def served_for(run_folder: Path, request_id: str) -> list[Served]:
    path = lookups_file(run_folder, request_id)
    return _read(path).served if path.exists() else []


def is_kept_from_confidential(path: Path) -> bool:
    return _read(path).public


def serve_and_record(path: Path, serve: Callable[[Lookup], str], mask: Masker, lookups: Sequence[Lookup]) -> str:
    """The slow part is done before the lock is taken, as all agents of a run share that."""
    once = cache(lambda asked: serve(Lookup.model_validate_json(asked)))

    def open_reading() -> Reading:
        record = _read(path)
        return Reading(lambda lookup: once(lookup.model_dump_json()), mask, record.budget, record.served)

    open_reading().take(lookups)
    with locked(path.parent):
        reading = open_reading()
        text = reading.look_up(lookups)
        replace_file(path, _read(path).model_copy(update={"served": reading.served}).model_dump_json().encode())
    return text


def _read(path: Path) -> _LookupRecord:
    try:
        return _LookupRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        raise InputError(f"{path} is damaged; start the review again") from None
