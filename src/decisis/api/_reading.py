"""From the documented JSON to the results. Going through it keeps the two alike, and private types out."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from decisis.api import _results as public

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")
Json = Mapping[str, Any]


def context(text: str) -> public.Context:
    data = json.loads(text)
    return _build(public.Context, data, _json=text, knowledge=_knowledge(data))


def review(text: str, kind: type[T]) -> T:
    data = json.loads(text)
    return _build(
        kind,
        data,
        _json=text,
        findings=tuple(map(_finding, data["findings"])),
        files=tuple(_build(public.File, each) for each in data["files"]),
        knowledge=_knowledge(data),
    )


def explanation(text: str) -> public.Explanation:
    data = json.loads(text)
    sources = (_build(public.Source, each, quotes=_quotes(each["quotes"], each["path"])) for each in data["sources"])
    return _build(
        public.Explanation,
        data,
        _json=text,
        claims=tuple(_build(public.Claim, each) for each in data["claims"]),
        sources=tuple(sources),
        failures=(data["failure"],) if data["failure"] else (),
        warnings=data["notes"],
    )


def recorded(text: str) -> public.Recorded:
    data = json.loads(text)
    return _build(
        public.Recorded, data, _json=text, conflicts=_quotes(data["conflicts"]), related=_quotes(data["related"])
    )


def _finding(data: Json) -> public.Finding:
    source = data["rule_source"]
    rule = public.Quote(text=data["rule_quote"], path=source, line=data["rule_line"]) if source else None
    return _build(public.Finding, data, rule=rule, replacement=data.get("replacement"))


def _knowledge(data: Json) -> tuple[public.Document, ...]:
    return tuple(_build(public.Document, each, says=_quotes(each["says"], each["path"])) for each in data["knowledge"])


def _quotes(rows: Iterable[Json], path: str | None = None) -> tuple[public.Quote, ...]:
    return tuple(_build(public.Quote, {"path": path, **row}) for row in rows)


def _build(kind: type[T], data: Json, **given: object) -> T:
    values = {each.name: given[each.name] if each.name in given else data[each.name] for each in fields(kind)}
    return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in values.items()})
