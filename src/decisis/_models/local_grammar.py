"""Holding a local model to a schema, with bounds: a small model repeats itself until something stops it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from decisis._models.protocol import Request, TooLongError
from decisis._models.roles import VERIFY

MOST_ITEMS = 12
LONGEST_STRING = 600
_LARGEST_NUMBER = 9_999_999
_BY_NAME: dict[str, dict[str, Any]] = {
    # Each round of look-ups costs a laptop minutes, and small models go on asking when none are left.
    "lookups": {"maxItems": 0},
    "title": {"pattern": r"^[^\s]"},  # A blank one is malformed.
}


def grammar_of(request: Request) -> str:
    """In the syntax of LLGuidance, which xllamacpp has built in. Indentation would only cost tokens."""
    compact = _bounded(request.schema)
    compact["x-guidance"] = {"whitespace_flexible": False}
    if request.role == VERIFY.name and (numbers := re.findall(r"(?m)^Finding (\d\d?): ", request.input)):
        compact["properties"]["verdicts"] = _one_each(compact["properties"]["verdicts"]["items"], int(numbers[-1]))
    return "%llguidance {}\nstart: %json " + json.dumps(compact)


def _one_each(verdict: dict[str, Any], findings: int) -> dict[str, Any]:
    """A small model miscounts, and so would give its verdict on a finding that there is not."""
    numbered = [
        verdict | {"properties": verdict["properties"] | {"finding": {"const": number}}}
        for number in range(1, findings + 1)
    ]
    return {"type": "array", "prefixItems": numbered, "items": False, "minItems": findings}


def account_for_bounds(reply: str) -> str:
    """A reply that ran into a bound is valid JSON all the same, and must not pass for a whole one."""
    try:
        return json.dumps(json.loads(reply, object_hook=_accounted), ensure_ascii=False)
    except (ValueError, RecursionError):
        return reply  # The client says what is wrong with it.


def _accounted(fields: dict[str, Any]) -> dict[str, Any]:
    for name, value in fields.items():
        # A model that repeats an entry has run out of things to say. One that does not may have more.
        if isinstance(value, list) and len({str(each) for each in value if isinstance(each, dict)}) >= MOST_ITEMS:
            raise TooLongError(f"the reply was cut off at {MOST_ITEMS} entries of `{name}`")
        # A quote stays as it is, since the start of one still anchors.
        if isinstance(value, str) and len(value) >= LONGEST_STRING and name != "quote":
            fields[name] = None if name == "replacement" else f"{value}…"
    return fields


def _bounded(node: Mapping[str, Any]) -> dict[str, Any]:
    bounded = dict(node)
    if "anyOf" in node:
        bounded["anyOf"] = [_bounded(each) for each in node["anyOf"]]
    elif "properties" in node:
        bounded["properties"] = {
            name: _bounded(each) | _BY_NAME.get(name, {}) for name, each in node["properties"].items()
        }
    elif "items" in node:
        bounded |= {"items": _bounded(node["items"]), "maxItems": MOST_ITEMS}
    elif node.get("type") == "integer":
        bounded |= {"minimum": 0, "maximum": _LARGEST_NUMBER}
    elif node.get("type") == "string" and "enum" not in node:
        bounded["maxLength"] = LONGEST_STRING
    return bounded
