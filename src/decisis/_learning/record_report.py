"""The report of `record`."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from decisis._store.record import Recorded


def as_json(recorded: Recorded) -> dict[str, Any]:
    passages = {key: [each._asdict() for each in getattr(recorded, key)] for key in ("conflicts", "related")}
    return {"schema": "decisis.record.v1", **asdict(recorded), **passages}


def as_lines(recorded: Recorded) -> Iterator[str]:
    yield {
        "create": f"Saved {recorded.path}.",
        "update": f"{recorded.path} already says this; it has the new source now.",
        "none": f"{recorded.path} already says this. Nothing was changed.",
        "conflict": "Conflict: the team has said the opposite. Nothing was saved.",
    }[recorded.action]
    if recorded.adr:
        yield f"Wrote {recorded.adr}."
    yield from (f"{each.path}:{each.line} says: “{each.text}”" for each in recorded.conflicts)
    if recorded.conflicts:
        first = recorded.conflicts[0]
        way_out = f"add `--supersedes {first.path}`" if first.is_decision else "edit that file"
        yield f"If that has changed, {way_out}. If both hold, add `--force`."
    yield from (f"Related, {each.path}:{each.line}: “{each.text}”" for each in recorded.related)
